package postings

import "github.com/chatkeep/chatkeep/internal/rawjson"

// Block holds the lists of some neighbouring terms, in order.
type Block struct {
	// Docs has, for each list, its term's length in one byte, the term, the lengths of its Docs and of its Places,
	// and its Docs.
	Docs []byte
	// Places has each list's Places in turn. A reader that needs none may leave it empty.
	Places []byte
}

// Size returns the number of bytes in the block.
func (b *Block) Size() int { return len(b.Docs) + len(b.Places) }

// Size returns about how many bytes the list takes in a block.
func (l List) Size() int { return 3 + len(l.Term) + len(l.Docs) + len(l.Places) }

// Push adds a list at the end.
func (b *Block) Push(l List) {
	docs := append(append(b.Docs, byte(len(l.Term))), l.Term...)
	b.Docs = append(appendNumber(appendNumber(docs, int64(len(l.Docs))), int64(len(l.Places))), l.Docs...)
	b.Places = append(b.Places, l.Places...)
}

// Shift takes the first list out of the block, and reports whether there was one. The list shares the block's memory.
// If there was none and Docs is not empty, the block is damaged.
func (b *Block) Shift(l *List) bool {
	if len(b.Docs) == 0 {
		return false
	}
	termEnd := 1 + int(b.Docs[0])
	docs, at := number(b.Docs, termEnd)
	places, at := number(b.Docs, at)
	if termEnd == 1 || docs == 0 || docs > int64(len(b.Docs)-at) {
		return false
	}
	end, placesEnd := at+int(docs), min(places, int64(len(b.Places)))
	l.Term, l.Docs, l.Places = rawjson.View(b.Docs[1:termEnd]), b.Docs[at:end], b.Places[:placesEnd]
	b.Docs, b.Places = b.Docs[end:], b.Places[placesEnd:]
	return true
}

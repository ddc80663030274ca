package postings

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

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

// SkipTowards takes lists whose terms come before another out of the block, much faster than [Block.Shift] would.
// It may leave some.
func (b *Block) SkipTowards(term string) {
	start := bits.ReverseBytes64(eightBytes(rawjson.Bytes(term), 0))
	docs, at, places := b.Docs, 0, 0
	for at+9 <= len(docs) {
		size := int(docs[at])
		termEnd := at + 1 + size
		if termEnd+2 > len(docs) || bits.ReverseBytes64(binary.LittleEndian.Uint64(docs[at+1:]))&^(math.MaxUint64>>(8*uint(size))) >= start {
			break
		}
		docsSize, placesSize, next := int64(docs[termEnd]), int64(docs[termEnd+1]), termEnd+2
		if docsSize|placesSize >= 0x80 {
			docsSize, next = number(docs, termEnd)
			placesSize, next = number(docs, next)
		}
		if docsSize > int64(len(docs)-next) {
			break
		}
		at, places = next+int(docsSize), int(min(int64(places)+placesSize, int64(len(b.Places))))
	}
	b.Docs, b.Places = docs[at:], b.Places[places:]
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

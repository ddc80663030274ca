package search

import (
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/postings"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// This file reads and writes the table search_blocks. A part's lists are cut into blocks of about a page.
// Each is stored under its first term, except that a part's first block is under "", and stays when it is empty.
// A block that is too large for a row takes several in a row, each of which says whether more follow.

// block is a stored block.
type block struct {
	part int64
	term string
	postings.Block
	inPieces bool
}

// afterAllTerms sorts after any term, and after any that starts with what comes before it.
const afterAllTerms = "\U0010ffff"

const blockColumns = `SELECT part, term, more, docs, iif(?1, places, NULL) FROM search_blocks WHERE `

// readBlocks calls each for every block that a query of blockColumns gives. The block lasts only for that call.
func (x *Index) readBlocks(sql string, each func(block), args ...any) {
	var pieces postings.Block
	x.tx.Query(sql, func(r sqlite.Row) {
		b := block{r.Int(0), rawjson.View(r.Bytes(1)), postings.Block{Docs: r.Bytes(3), Places: r.Bytes(4)}, false}
		more := r.Int(2) != 0
		if more || pieces.Size() > 0 {
			pieces = postings.Block{Docs: append(pieces.Docs, b.Docs...), Places: append(pieces.Places, b.Places...)}
			b.Block, b.inPieces = pieces, true
		}
		if !more {
			pieces = postings.Block{}
			each(b)
		}
	}, args...)
}

func (b block) clone() block {
	b.term, b.Docs, b.Places = strings.Clone(b.term), slices.Clone(b.Docs), slices.Clone(b.Places)
	return b
}

// termRanges is a JSON object, with the first term of each range as a key and the last as its value.
type termRanges []byte

func (r termRanges) with(from, through string) termRanges {
	separator := byte(',')
	if len(r) == 0 {
		separator = '{'
	}
	return rawjson.AppendString(append(rawjson.AppendString(append(r, separator), from), ':'), through)
}

// blocksWith calls each once, in no order, for every block of some parts that could have a term in some ranges.
func (x *Index) blocksWith(parts []*part, ranges termRanges, withPlaces bool, each func(block)) {
	ids := make([]int64, len(parts))
	for i, p := range parts {
		ids[i] = p.id
	}
	if len(ids) > 0 && len(ranges) > 0 {
		x.readBlocks(blockColumns+`id IN (
			SELECT b.id FROM json_each(?2) j CROSS JOIN json_each(?3) p CROSS JOIN search_blocks b
			WHERE b.part = p.value AND b.term <= j.value
				AND b.term >= (SELECT term FROM search_blocks WHERE part = p.value AND term <= j.key ORDER BY term DESC LIMIT 1))
			ORDER BY id`, each, withPlaces, string(append(ranges, '}')), sqltx.Numbers(ids))
	}
}

// blocksFrom returns so many of a part's blocks, in order, starting at a term. next is the term to go on from.
func (x *Index) blocksFrom(p *part, term string, n int) (blocks []block, next string) {
	x.readBlocks(blockColumns+`part = ?2 AND term >= ?3
		AND term <= coalesce((SELECT term FROM search_blocks WHERE part = ?2 AND term >= ?3 ORDER BY term LIMIT 1 OFFSET +?4), ?5)
		ORDER BY term, id`, func(b block) { blocks = append(blocks, b.clone()) }, true, p.id, term, n-1, afterAllTerms)
	if blocks == nil {
		return nil, afterAllTerms
	}
	return blocks, blocks[len(blocks)-1].term + "\x01"
}

// shift is [postings.Block.Shift] for a block that must be sound.
func (x *Index) shift(b *block, l *postings.List) bool {
	if b.Shift(l) {
		return true
	} else if len(b.Docs) > 0 {
		x.damaged()
	}
	return false
}

// packer cuts lists into blocks.
type packer struct {
	block
	// isFirst says that the next block is the first of its part.
	isFirst bool
	emit    func(block)
}

func (k *packer) push(l postings.List) {
	if l.Docs == nil {
		return
	}
	if k.Size() > 0 && k.Size()+l.Size() > limits.IndexBlockBytes {
		k.flush()
	}
	if k.Size() == 0 && !k.isFirst {
		k.term = strings.Clone(l.Term)
	}
	k.Push(l)
}

func (k *packer) flush() {
	if k.Size() > 0 || k.isFirst {
		k.emit(k.block)
	}
	k.Docs, k.Places, k.isFirst = k.Docs[:0], k.Places[:0], false
}

// newPart returns an empty part, which is on no shelf yet, and the packer that fills it.
func (x *Index) newPart(first, last int64) (*part, *packer) {
	x.catalog().lastID++
	p := &part{id: x.catalog().lastID, first: first, last: last}
	return p, &packer{isFirst: true, emit: func(b block) { x.insertBlock(p, b) }}
}

func (x *Index) insertBlock(p *part, b block) {
	p.bytes += int64(b.Size())
	for more := true; more; {
		docs := min(len(b.Docs), limits.PartBytes)
		places := min(len(b.Places), limits.PartBytes-docs)
		more = docs+places < b.Size()
		x.tx.Exec(`INSERT INTO search_blocks (part, term, more, docs, places) VALUES (?, ?, ?, ?, ?)`, p.id, b.term, more, b.Docs[:docs], b.Places[:places])
		b.Docs, b.Places = b.Docs[docs:], b.Places[places:]
	}
}

// rewriteBlock takes some documents out of a block, and adds lists that belong in it. It writes only if that changes it.
func (x *Index) rewriteBlock(p *part, old block, drop postings.Set, add []postings.List) {
	replaced := false
	remove := func() {
		if !replaced {
			p.bytes, replaced = p.bytes-int64(old.Size()), true
			x.tx.Exec(`DELETE FROM search_blocks WHERE part = ? AND term = ?`, p.id, old.term)
		}
	}
	k := packer{block: block{Block: x.spare}, isFirst: old.term == "", emit: func(b block) {
		switch inPlace := !replaced && b.term == old.term; {
		case inPlace && string(b.Docs) == string(old.Docs) && string(b.Places) == string(old.Places):
			replaced = true
		case inPlace && b.Size() <= limits.PartBytes && !old.inPieces:
			p.bytes, replaced = p.bytes+int64(b.Size()-old.Size()), true
			x.tx.Exec(`UPDATE search_blocks SET docs = ?, places = ? WHERE part = ? AND term = ?`, b.Docs, b.Places, p.id, b.term)
		default:
			remove()
			x.insertBlock(p, b)
		}
	}}
	var l postings.List
	for rest := old; x.shift(&rest, &l); {
		for ; len(add) > 0 && add[0].Term < l.Term; add = add[1:] {
			k.push(add[0])
		}
		var same postings.List
		if len(add) > 0 && add[0].Term == l.Term {
			same, add = add[0], add[1:]
		}
		edited, sound := x.writer.Edit(l, drop, same)
		if !sound {
			x.damaged()
		}
		k.push(edited)
	}
	for _, l := range add {
		k.push(l)
	}
	k.flush()
	remove()
	x.spare = k.Block
}

package search

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/postings"
)

// This file makes, edits and merges parts. A search looks in every part and an erasure rewrites much of one,
// so a part may grow with its shelf, between two bounds.

// partLimit returns the most bytes that a merge may give a part of a shelf.
func (x *Index) partLimit(s shelf) int64 {
	const share = 6
	var total int64
	for _, p := range x.catalog().parts[s] {
		total += p.bytes
	}
	least := int64(limits.IndexPartBytes)
	if s == titleShelf {
		least /= 16 // they change more often
	}
	return min(max(total/share, least), 8*least)
}

// isFull reports whether a builder has enough for a part. It bounds the builder's memory too.
func (x *Index) isFull(s shelf, b *postings.Builder) bool {
	size, most := int64(b.Size()), 2*int64(limits.IndexPartBytes)
	if limits.Capped() {
		most /= 2
	}
	return size >= int64(limits.IndexPartBytes)/16 && size >= min(x.partLimit(s), most)
}

// addPart puts a builder's documents at the end of a shelf, and empties the builder.
func (x *Index) addPart(s shelf, b *postings.Builder) {
	if b.Size() == 0 {
		return
	}
	parts := &x.catalog().parts[s]
	if n := len(*parts); s != longShelf && n > 0 && (*parts)[n-1].bytes+int64(b.Size()) < 2*int64(limits.IndexBlockBytes) {
		x.editPart((*parts)[n-1], nil, new(postings.Builder), b)
	} else {
		if build.Full {
			limits.MakeRoom(4 * b.Size())
		}
		p, k := x.newPart(b.Keys())
		b.Lists(k.push)
		k.flush()
		if *parts = append(*parts, p); s != longShelf {
			x.mergeSome(s)
		}
	}
	b.Reset()
}

// editPart takes the documents with some keys out of a part, and then adds others. old has those that go, which
// says in what blocks they are.
func (x *Index) editPart(p *part, keys []int64, old, added *postings.Builder) {
	var ranges termRanges
	var lists []postings.List
	terms := 0
	note := func(l postings.List) { ranges, terms = ranges.with(l.Term, l.Term), terms+1 }
	old.Lists(note)
	added.Lists(func(l postings.List) {
		note(l)
		lists = append(lists, postings.List{Term: l.Term, Docs: slices.Clone(l.Docs), Places: slices.Clone(l.Places)})
	})
	if added.Size() > 0 {
		first, last := added.Keys()
		p.first, p.last = min(p.first, first), max(p.last, last)
	}
	if int64(terms*limits.IndexBlockBytes) > 4*p.bytes { // nearly every block has one
		ranges = ranges[:0].with("", afterAllTerms)
	}
	if terms > 0 {
		x.rewrite(p, ranges, keys, lists)
	}
}

// rewrite takes the documents with some keys out of the blocks that have some terms, and adds lists of such terms.
func (x *Index) rewrite(p *part, ranges termRanges, keys []int64, lists []postings.List) {
	var order []string
	blocks := map[string]*block{}
	x.blocksWith([]*part{p}, ranges, true, func(b block) {
		b = b.clone()
		order, blocks[b.term] = append(order, b.term), &b
	})
	if order == nil {
		x.damaged()
	}
	slices.Sort(order)
	drop := postings.SetOf(keys)
	for i, term := range order {
		n := 0
		for n < len(lists) && (i+1 == len(order) || lists[n].Term < order[i+1]) {
			n++
		}
		x.rewriteBlock(p, *blocks[term], drop, lists[:n])
		lists = lists[n:]
	}
}

// mergeSome merges the newest run of parts that is worth it, if there is one. A merge at least doubles
// the part that a document is in, so each is rewritten only a few times.
func (x *Index) mergeSome(s shelf) {
	const usualRun = 4
	parts, limit := x.catalog().parts[s], x.partLimit(s)
	for start := len(parts) - 3; start >= 0; start-- {
		var sum, largest int64
		end := start
		for ; end < len(parts) && parts[end].toSweep == "" && sum+parts[end].bytes <= limit; end++ {
			sum, largest = sum+parts[end].bytes, max(largest, parts[end].bytes)
		}
		// A part that would be too large to merge again waits until its run has all that fits.
		n, cannotGrow, isLast := end-start, end < len(parts), sum > limit/(usualRun-1)
		if 2*largest <= sum && (n >= usualRun && !isLast || n >= usualRun-1 && cannotGrow) {
			parts[start] = x.merge(parts[start:end])
			x.catalog().parts[s] = append(parts[:start+1], parts[end:]...)
			return
		}
	}
}

// blocksAtOnce bounds the blocks of one part that are in memory while all are read.
const blocksAtOnce = 16

// partReader reads the lists of a part in order.
type partReader struct {
	*part
	// list is the current one, and has no term at the end.
	list   postings.List
	blocks []block
	next   string
}

// advance moves a reader to its next list. With consume, it deletes the blocks that it has read.
func (x *Index) advance(r *partReader, consume bool) {
	for len(r.blocks) == 0 || !x.shift(&r.blocks[0], &r.list) {
		if len(r.blocks) > 0 {
			r.blocks = r.blocks[1:]
		} else if r.blocks, r.next = x.blocksFrom(r.part, r.next, blocksAtOnce); r.blocks == nil {
			r.list.Term = ""
			return
		} else if consume { // so that the new part takes their pages
			x.tx.Exec(`DELETE FROM search_blocks WHERE part = ? AND term < ?`, r.id, r.next)
		}
	}
}

func (x *Index) merge(parts []*part) *part {
	merged, k := x.newPart(parts[0].first, parts[len(parts)-1].last)
	readers := make([]partReader, len(parts))
	for i, p := range parts {
		readers[i].part = p
		x.advance(&readers[i], true)
	}
	for {
		least := afterAllTerms
		for i := range readers {
			if term := readers[i].list.Term; term != "" && term < least {
				least = term
			}
		}
		if least == afterAllTerms {
			k.flush()
			return merged
		}
		for i := range readers {
			if r := &readers[i]; r.list.Term == least {
				x.writer.Append(r.list)
				x.advance(r, true)
			}
		}
		k.push(x.writer.End(least))
	}
}

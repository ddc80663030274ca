package search

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/limits"
)

// FTS5 deletes a document by writing a marker for each of its words, so the words are still in the file. This file
// gets rid of them by rewriting the part. FTS5's own secure-delete option takes a hundred times as long for each document.

// markErased notes that the part for a key has erased words. They may be those of a document that was replaced earlier.
func (x *Index) markErased(g group, key int64) {
	if p := x.owner(g, key); p != nil && p.erased == 0 {
		p.erased, p.unsaved = 1, true
	}
}

// Clean takes the erased words out of one part, and reports whether another has some.
func (x *Index) Clean() (more bool) {
	x.resetIfOutdated()
	waiting := slices.DeleteFunc(x.allParts(), func(p *part) bool { return p.erased == 0 })
	if len(waiting) > 0 {
		x.clean(waiting[0])
		x.saveParts()
	}
	return len(waiting) > 1
}

func (x *Index) clean(p *part) {
	parts, usual := x.partsOf(p.group), int64(limits.IndexPartBytes)
	switch i := slices.Index(parts, p); {
	case p.documents == 0:
		x.dropPart(p)
	case i > 0 && p.bytes <= usual/4 && parts[i-1].bytes+p.bytes <= usual: // or erasures would leave many small parts
		x.fill(parts[i-1], p.first, p.last)
		parts[i-1].last = p.last
		x.dropPart(p)
	default:
		if x.command(p, "optimize"); x.mayHaveMarkers(p) {
			x.command(p, "delete-all")
			p.documents, p.bytes = 0, 0
			x.fill(p, p.first, p.last)
		}
		p.erased, p.unsaved = 0, true
	}
}

// mayHaveMarkers is for a part that has just been optimized into one segment. FTS5 drops the markers only if that segment is on
// its last level. The structure record ends with that level, which is two zeros if it is empty:
// https://sqlite.org/fts5.html#structure_record_format.
func (x *Index) mayHaveMarkers(p *part) bool {
	return x.tx.Int(`SELECT substr(block, -2) != x'0000' FROM `+p.table+`_data WHERE id = 10`) == 0
}

// fill adds the documents with a range of keys to a part.
func (x *Index) fill(p *part, first, last int64) {
	for d := range x.documents(p.group, first, last) {
		if d.group == p.group && len(d.pieces) > 0 {
			x.write(p, d, 1)
		}
	}
}

package search

import (
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Refresh has FTS5 notice what other connections have written. It does so for a query, but not for SQLite's
// check of the file, which would then take its own stale memory for damage.
func (x *Index) Refresh() {
	_ = sqltx.Catch(func() error { // the check finds real damage itself
		for _, name := range x.tx.Texts(`SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL TABLE % USING fts5(%'`) {
			x.tx.Query(`SELECT 1 FROM "`+name+`"('a') LIMIT 1`, nil)
		}
		return nil
	})
}

// Disagreements compares a checksum of each part's words and documents with one of the text that it should hold.
// It returns "messages" and "titles" if those differ.
func (x *Index) Disagreements() (names []string) {
	if x.outdated() {
		return nil // the next search rebuilds it
	}
	for g, name := range []string{messageGroup: "messages", titleGroup: "titles"} {
		parts, last := x.partsOf(group(g)), lastKey
		if group(g) == messageGroup {
			parts, last = slices.Concat(parts, x.partsOf(longGroup)), x.Through
		}
		var sum uint64
		for d := range x.documents(group(g), 1, last) {
			if p := x.owner(d.group, d.key()); p != nil && p.first <= d.key() {
				sum += d.checksum() * p.weight()
			} else {
				sum += d.checksum()
			}
		}
		for _, p := range parts {
			if p.group != longGroup || p.documents > 0 {
				sum -= x.storedChecksum(p) * p.weight()
			}
		}
		if sum != 0 {
			names = append(names, name)
		}
	}
	return names
}

// weight makes a checksum depend on which part a document is in. It is odd, so that it loses no bits.
func (p *part) weight() uint64 { return uint64(2*p.id + 1) }

// checksum is one for the document, plus the hash of each of its tokens.
func (d document) checksum() uint64 {
	sum := uint64(min(len(d.pieces), 1))
	for _, piece := range d.pieces {
		for token := range strings.FieldsFuncSeq(piece, fulltext.Separates) {
			sum += transcript.HashID(fulltext.Lower(token))
		}
	}
	return sum
}

func (x *Index) storedChecksum(p *part) uint64 {
	sum := uint64(p.documents)
	x.tx.Query(`SELECT term, cnt FROM `+p.table+`_terms`, func(r sqlite.Row) {
		sum += transcript.HashID(rawjson.View(r.Bytes(0))) * uint64(r.Int(1))
	})
	return sum
}

package search

import (
	"slices"
	"strconv"

	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/sqltx"
)

// A group is one of the three sets of documents that the index has.
type group int64

const (
	messageGroup group = iota // by seq
	titleGroup                // by the session's key
	// longGroup has the messages that are indexed in several pieces. Each is a part by itself, with a row for each piece.
	longGroup
	groups
)

// A part is one FTS5 table, with a group's documents for a range of keys. The ranges rise and do not overlap.
type part struct {
	id, first, last  int64
	documents, bytes int64
	// erased is 1 while the table may hold erased words, which [Index.Clean] removes.
	erased int64
	group  group
	// table has a companion, table_terms, that lists its words, and another, table_places, that lists their occurrences.
	table   string
	unsaved bool
}

// leastDocumentBytes is what the shortest document counts for, which bounds how many a part has.
const leastDocumentBytes = 256

func tableOf(g group, id int64) string {
	return [groups]string{"message_index_", "title_index_", "long_index_"}[g] + strconv.FormatInt(id, 10)
}

// partsOf returns a group's parts, in the order of their keys.
func (x *Index) partsOf(g group) []*part {
	if x.parts == nil {
		const width = 7
		x.parts = new([groups][]*part)
		all := x.numbers(nil, `
			SELECT group_concat(concat_ws(',', id, first, last, documents, bytes, erased, kind)) FROM (SELECT * FROM search_parts ORDER BY first)`)
		for n := range slices.Chunk(all, width) {
			if len(n) < width || n[6] >= int64(groups) {
				x.damaged()
			}
			g := group(n[6])
			x.parts[g] = append(x.parts[g], &part{n[0], n[1], n[2], n[3], n[4], n[5], g, tableOf(g, n[0]), false})
		}
	}
	return x.parts[g]
}

func (x *Index) allParts() []*part {
	return slices.Concat(x.partsOf(messageGroup), x.partsOf(titleGroup), x.partsOf(longGroup))
}

// saveParts ends every change to the index.
func (x *Index) saveParts() {
	for _, p := range x.allParts() {
		if p.unsaved {
			x.tx.Exec(`REPLACE INTO search_parts VALUES (?, ?, ?, ?, ?, ?, ?)`, p.id, int64(p.group), p.first, p.last, p.documents, p.bytes, p.erased)
			p.unsaved = false
		}
	}
}

func (x *Index) damaged() {
	x.tx.Damaged("its search index cannot be read, which reindexing mends")
}

// newPart puts an empty part at the end of a group. It takes the lowest free id, since each name has its own prepared statements.
func (x *Index) newPart(g group, key int64) *part {
	p := &part{id: 1, first: key, last: key, group: g}
	for slices.ContainsFunc(x.partsOf(g), func(other *part) bool { return other.id == p.id }) {
		p.id++
	}
	p.table = tableOf(g, p.id)
	x.tx.Exec(`CREATE VIRTUAL TABLE ` + p.table + ` USING fts5(t0, content='', columnsize=0, tokenize="` + fulltext.Tokenizer + `")`)
	// A batch of an import then makes one segment, and not several that must be merged.
	set := `INSERT INTO ` + p.table + ` (` + p.table + `, rank) VALUES (?, CAST(? AS INTEGER))`
	x.tx.Exec(set, "hashsize", 8<<20)
	// A search looks in every segment, and FTS5 would let sixteen small ones pile up before it merged them.
	x.tx.Exec(set, "crisismerge", [groups]int{4, 2, 16}[g])
	x.tx.Exec(`CREATE VIRTUAL TABLE ` + p.table + `_terms USING fts5vocab(` + p.table + `, row)`)
	x.tx.Exec(`CREATE VIRTUAL TABLE ` + p.table + `_places USING fts5vocab(` + p.table + `, instance)`)
	x.parts[g] = append(x.parts[g], p)
	return p
}

func (x *Index) dropPart(p *part) {
	for _, suffix := range []string{"_places", "_terms", ""} {
		x.tx.Exec(`DROP TABLE ` + p.table + suffix)
	}
	x.tx.Exec(`DELETE FROM search_parts WHERE id = ? AND kind = ?`, p.id, int64(p.group))
	x.parts[p.group] = slices.DeleteFunc(x.parts[p.group], func(other *part) bool { return other == p })
}

// command runs one of FTS5's special commands: https://sqlite.org/fts5.html#special_insert_commands.
func (x *Index) command(p *part, command string) {
	x.tx.Exec(`INSERT INTO `+p.table+` (`+p.table+`) VALUES (?)`, command)
}

// owner returns the part that a key belongs in, or nil if it comes after all. A key between two parts belongs in the later.
func (x *Index) owner(g group, key int64) (owner *part) {
	for _, p := range slices.Backward(x.partsOf(g)) {
		switch {
		case g == longGroup && p.first == key && p.documents > 0:
			return p
		case g == longGroup:
		case p.last < key:
			return owner
		default:
			owner = p
		}
	}
	return owner
}

// isFull reports whether a part takes no more documents. A search looks in every part and an erasure rewrites one,
// so the parts of a large index are larger, up to a bound.
func (x *Index) isFull(p *part) bool {
	const share, growth = 12, 4
	var total int64
	least := int64(limits.IndexPartBytes)
	if p.bytes < least {
		return false
	}
	for _, other := range x.partsOf(p.group) {
		total += other.bytes
	}
	return p.bytes >= min(total/share, growth*least)
}

// add puts a document in the part that it belongs in, which may be a new one.
func (x *Index) add(d document) {
	if len(d.pieces) == 0 {
		return
	}
	p, parts := x.owner(d.group, d.key()), x.partsOf(d.group)
	if p == nil && len(parts) > 0 && d.group != longGroup {
		if p = parts[len(parts)-1]; x.isFull(p) {
			x.command(p, "optimize") // a search then has one segment to look in
			p = nil
		}
	}
	if p == nil {
		p = x.newPart(d.group, d.key())
	}
	x.write(p, d, 1)
}

// remove takes a document out of searches. Its words stay in the table until that is cleaned.
func (x *Index) remove(d document) {
	if len(d.pieces) == 0 {
		return
	}
	p := x.owner(d.group, d.key())
	if p == nil || p.documents == 0 {
		x.damaged()
	} else if d.group == longGroup {
		p.documents, p.erased, p.unsaved = 0, 1, true // the table is dropped whole
	} else {
		x.write(p, d, -1)
	}
}

// write adds a document to a part, or with a count of -1 deletes it.
func (x *Index) write(p *part, d document, count int64) {
	var command any
	if count < 0 {
		command = "delete"
	}
	size := 0
	for i, piece := range d.pieces {
		// As text, a host would decode the piece and encode it again.
		x.tx.Exec(`INSERT INTO `+p.table+` (`+p.table+`, rowid, t0) VALUES (?, CAST(? AS INTEGER), ?)`, command, d.rowid+int64(i), sqltx.Blob(piece))
		size += len(piece)
	}
	p.first, p.last, p.unsaved = min(p.first, d.key()), max(p.last, d.key()), true
	p.documents, p.bytes = p.documents+count, p.bytes+count*int64(max(size, leastDocumentBytes))
}

// Package search keeps the full-text index, and finds and ranks its matches. Package fulltext has the
// tokens, queries and snippets, and package postings the lists of which the index is made.
//
// The index is kept in parts of a bounded size, each for a range of messages, so that an erasure rewrites little
// of it. It is not FTS5, which can only erase word by word from one large table, or search many tables one by one.
//
// New messages join it in batches, off the path of an append. The store records how far it has got, so a crash
// loses nothing, and a search indexes the rest first.
package search

import (
	"iter"
	"maps"
	"slices"

	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/postings"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

const (
	// Batch is how far the index may lag before upkeep is due.
	Batch = 256
	// stepRows bounds the bodies that are in memory at once.
	stepRows = 128
	// A message's rowid, which is its id in the lists, is its seq followed by sizeBits that give its size class.
	// A title's is its session's key followed by zeros.
	sizeBits = postings.TagBits
	// blockBits says how many seqs share a row of search_times. Statements spell it out.
	blockBits = 8
)

// tables makes an empty index. The files catalog.go, blocks.go and sweep.go explain the first four.
var tables = []string{
	`CREATE TABLE search_catalog (parts BLOB)`,
	`CREATE TABLE search_blocks (id INTEGER PRIMARY KEY, part INTEGER, term TEXT, more INTEGER, docs BLOB, places BLOB)`,
	`CREATE INDEX search_blocks_by_term ON search_blocks (part, term)`,
	`CREATE TABLE search_erased (part INTEGER, first INTEGER, seqs TEXT, PRIMARY KEY (part, first)) WITHOUT ROWID`,
	// For each block of seqs, the range of its timestamps.
	`CREATE TABLE search_times (block INTEGER PRIMARY KEY, oldest REAL, newest REAL)`,
	`INSERT INTO search_catalog VALUES (x'0000000000')`,
}

// Source gives the index the bodies of messages.
type Source interface {
	// Unpack puts the chunks of a packed body in place.
	Unpack(packed string) string
	// PackedBody returns the body of the row with a seq, as it is stored.
	PackedBody(seq int64) string
	// CurrentBody returns it unpacked, with a draft's logged patches.
	CurrentBody(seq int64) string
}

// Index is the search index during one transaction.
type Index struct {
	// Through is the newest seq that it holds.
	Through int64

	tx     *sqltx.Tx
	source Source
	// recipe says how its text was prepared.
	recipe string
	// cached is nil until [Index.catalog] is first called.
	cached *catalog
	// scratch holds the last document that was prepared, spare the last block that was rewritten, and writer the last list.
	scratch []byte
	spare   postings.Block
	writer  postings.Writer
	// retitled, by the session's key, waits while [Index.BatchTitles] runs.
	retitled      map[int64]retitling
	batchesTitles bool
}

// Open returns the index, given what the table chatkeep says of it.
func Open(tx *sqltx.Tx, source Source, through int64, recipe string) *Index {
	return &Index{tx: tx, source: source, Through: through, recipe: recipe}
}

// Reset makes the index afresh, with every title and no message yet.
func (x *Index) Reset() {
	// Release 0.1.0 kept FTS5 tables. Such a table takes its own tables with it, so it goes first.
	for _, name := range x.tx.Texts(`
		SELECT name FROM sqlite_schema WHERE type = 'table' AND (name GLOB 'search_*' OR name GLOB 'message_index*'
			OR name GLOB 'long_index*' OR name GLOB 'title_index*') ORDER BY rootpage > 0`) {
		x.tx.Exec(`DROP TABLE IF EXISTS "` + name + `"`)
	}
	for _, sql := range tables {
		x.tx.Exec(sql)
	}
	x.Through, x.recipe, x.cached = 0, fulltext.Recipe, new(catalog)
	x.tx.Exec(`UPDATE chatkeep SET indexed = 0, recipe = ?`, x.recipe)
	var titles postings.Builder
	for key, title := range x.titles() {
		x.addTitle(&titles, key, title)
	}
	x.addPart(titleShelf, &titles)
	x.saveCatalog()
}

// outdated reports whether another release prepared the index's text.
func (x *Index) outdated() bool { return x.recipe != fulltext.Recipe }

func (x *Index) resetIfOutdated() {
	if x.outdated() {
		x.Reset()
	}
}

// titles yields each session's key and title, in order.
func (x *Index) titles() iter.Seq2[int64, string] {
	var keys []int64
	var titles []string
	x.tx.Query(`SELECT key, title FROM sessions WHERE title IS NOT NULL ORDER BY key`, func(r sqlite.Row) {
		keys, titles = append(keys, r.Int(0)), append(titles, r.Text(1))
	})
	return func(yield func(int64, string) bool) {
		for i, key := range keys {
			if !yield(key, titles[i]) {
				return
			}
		}
	}
}

// indexedOf returns those of some rising seqs that the index has reached.
func (x *Index) indexedOf(seqs []int64) []int64 {
	x.resetIfOutdated()
	n, _ := slices.BinarySearch(seqs, x.Through+1)
	return seqs[:n]
}

// Remove takes the rows with some rising seqs out of the index at once. It must run while their bodies are as they
// were indexed, since their words say which blocks to rewrite. [Index.Forget] is cheaper for many rows.
func (x *Index) Remove(seqs ...int64) {
	if seqs = x.indexedOf(seqs); len(seqs) == 0 {
		return
	}
	seqs = slices.DeleteFunc(slices.Clone(seqs), x.dropLong)
	x.eachOwner(messageShelf, seqs, func(p *part, seqs []int64) {
		var old postings.Builder
		for _, seq := range seqs {
			old.Add(x.prepare(seq, x.source.Unpack(x.source.PackedBody(seq))))
			if x.isFull(messageShelf, &old) || seq == seqs[len(seqs)-1] {
				x.editPart(p, seqs, &old, new(postings.Builder))
				old.Reset()
			}
		}
	})
	x.saveCatalog()
}

// dropLong empties the parts of a very long message, and reports whether it has any.
func (x *Index) dropLong(seq int64) (was bool) {
	for _, p := range x.catalog().parts[longShelf] {
		if p.first == seq {
			p.bytes, was = 0, true
		}
	}
	return was
}

// Replace gives a row's new body to the index. It must run while the old one is still stored.
func (x *Index) Replace(seq int64, body string) {
	if x.resetIfOutdated(); seq > x.Through {
		return
	}
	was := x.source.Unpack(x.source.PackedBody(seq))
	// The two are alike after a thumbs-up, say.
	if kindOf(was) == kindOf(body) && slices.Equal(slices.Collect(indexedTexts(was)), slices.Collect(indexedTexts(body))) {
		return
	}
	var old, added postings.Builder
	if !x.dropLong(seq) {
		old.Add(x.prepare(seq, was))
	}
	x.addMessage(&added, seq, body)
	if len(x.eachOwner(messageShelf, []int64{seq}, func(p *part, seqs []int64) { x.editPart(p, seqs, &old, &added) })) > 0 {
		x.addPart(messageShelf, &added)
	}
	x.saveCatalog()
}

// retitling is a change of title that has yet to reach the index.
type retitling struct{ old, new string }

// Retitle changes the title of the session with a key. It must run before the new title is saved.
func (x *Index) Retitle(key int64, old, title string) {
	if title == old {
		return
	}
	if x.resetIfOutdated(); x.retitled == nil {
		x.retitled = map[int64]retitling{}
	} else if earlier, has := x.retitled[key]; has {
		old = earlier.old
	}
	if x.retitled[key] = (retitling{old, title}); !x.batchesTitles {
		x.writeTitles()
	}
}

// BatchTitles runs fn, and only then indexes the titles that it has changed, so that each block is written once.
func (x *Index) BatchTitles(fn func()) {
	x.batchesTitles = true
	fn()
	x.batchesTitles = false
	x.writeTitles()
}

func (x *Index) writeTitles() {
	if x.retitled == nil {
		return
	}
	var old, added postings.Builder
	for _, key := range x.eachOwner(titleShelf, slices.Sorted(maps.Keys(x.retitled)), func(p *part, keys []int64) {
		for _, key := range keys {
			old.Add(x.prepareTitle(key, x.retitled[key].old))
			added.Add(x.prepareTitle(key, x.retitled[key].new))
		}
		x.editPart(p, keys, &old, &added)
		old.Reset()
		added.Reset()
	}) {
		x.addTitle(&added, key, x.retitled[key].new)
	}
	x.addPart(titleShelf, &added)
	x.retitled = nil
	x.saveCatalog()
}

// RemoveTitles takes out the titles of the sessions with some rising keys, which have been erased.
func (x *Index) RemoveTitles(keys []int64) {
	x.resetIfOutdated()
	changed := false
	x.eachOwner(titleShelf, keys, func(p *part, keys []int64) {
		before := p.bytes
		x.rewrite(p, termRanges(nil).with("", afterAllTerms), keys, nil)
		changed = changed || p.bytes != before
	})
	if changed {
		x.saveCatalog()
	}
}

// addTitle adds a title that comes after all in the index. The caller makes a part of what is left in the builder.
func (x *Index) addTitle(b *postings.Builder, key int64, title string) {
	if b.Add(x.prepareTitle(key, title)); x.isFull(titleShelf, b) {
		x.addPart(titleShelf, b)
	}
}

// addMessage adds a message to a builder, unless it is so long that it gets parts of its own.
func (x *Index) addMessage(b *postings.Builder, seq int64, body string) {
	rowid, document := x.prepare(seq, body)
	if !isLong(document) {
		b.Add(rowid, document)
		return
	}
	var long postings.Builder
	for _, stretch := range stretchesOf(document) {
		long.Add(rowid, stretch)
		x.addPart(longShelf, &long)
	}
}

// bodies yields the seq and the body of each row in a range, holding few in memory at once.
func (x *Index) bodies(after, through int64) iter.Seq2[int64, string] {
	return func(yield func(int64, string) bool) {
		for more := true; more; {
			var seqs []int64
			var packed []string
			x.tx.Query(`SELECT seq, body FROM messages WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT +?`, func(r sqlite.Row) {
				seqs, packed = append(seqs, r.Int(0)), append(packed, r.Text(1))
			}, after, through, stepRows)
			for i, seq := range seqs {
				if after = seq; !yield(seq, x.source.Unpack(packed[i])) {
					return
				}
			}
			more = len(seqs) == stepRows
		}
	}
}

// CatchUp indexes a bounded number of the rows up to a position, and reports whether that was all.
// No draft may have logged patches.
func (x *Index) CatchUp(position int64) (done bool) {
	const stepBytes = 16 << 20
	x.resetIfOutdated()
	through, size := position, 0
	var batch postings.Builder
	for seq, body := range x.bodies(x.Through, position) {
		x.catalog().messages++
		if x.addMessage(&batch, seq, body); x.isFull(messageShelf, &batch) {
			x.addPart(messageShelf, &batch)
		}
		if size += len(body); size > stepBytes {
			through = seq
			break
		}
	}
	x.addPart(messageShelf, &batch)
	x.saveCatalog()
	x.tx.Exec(`
		INSERT INTO search_times SELECT seq >> 8, min(timestamp), max(timestamp) FROM messages
		WHERE seq > ? AND seq <= ? GROUP BY 1
		ON CONFLICT DO UPDATE SET oldest = min(oldest, excluded.oldest), newest = max(newest, excluded.newest)`, x.Through, through)
	x.Through = through
	x.tx.Exec(`UPDATE chatkeep SET indexed = ?`, through)
	return through == position
}

// Lags reports whether the index lacks anything.
func (x *Index) Lags() (lags bool) {
	if x.outdated() {
		return true
	}
	x.tx.Query(`SELECT parts, EXISTS (SELECT 1 FROM messages WHERE seq > ?) OR EXISTS (SELECT 1 FROM drafts) FROM search_catalog`, func(r sqlite.Row) {
		if lags = r.Int(1) != 0; x.cached == nil {
			x.readCatalog(r)
		}
	}, x.Through)
	return lags
}

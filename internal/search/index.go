// Package search keeps the full-text index, and finds and ranks its matches. Package fulltext has the
// tokens, queries and snippets.
//
// The index is FTS5 tables that keep no text. It is cut into parts of a bounded size, each a table for a range of
// messages, so that an erasure rewrites little of it.
//
// New messages join it in batches, off the path of an append. The store records how far it has got, so a crash
// loses nothing, and a search indexes the rest first.
package search

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/sqltx"
)

const (
	// Batch is how far the index may lag before upkeep is due.
	Batch = 256
	// A message's rowid is its seq followed by sizeBits that give its size class. A title's is its session's key followed by zeros.
	sizeBits = 3
	// blockBits says how many seqs share a row of search_times. Statements spell it out.
	blockBits = 8
)

// tables makes an empty index.
var tables = []string{
	`CREATE TABLE search_parts (
		id INTEGER, kind INTEGER, first INTEGER, last INTEGER, documents INTEGER, bytes INTEGER, erased INTEGER,
		PRIMARY KEY (kind, id)) WITHOUT ROWID`,
	// For each block of seqs, the range of its timestamps.
	`CREATE TABLE search_times (block INTEGER PRIMARY KEY, oldest REAL, newest REAL)`,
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
	// parts is nil until [Index.partsOf] is first called.
	parts *[groups][]*part
	// scratch holds the last document that was prepared.
	scratch []byte
	// retitled waits while [Index.BatchTitles] runs.
	retitled      []retitling
	batchesTitles bool
}

// Open returns the index, given what the table chatkeep says of it.
func Open(tx *sqltx.Tx, source Source, through int64, recipe string) *Index {
	return &Index{tx: tx, source: source, Through: through, recipe: recipe}
}

// Reset makes the index afresh, with every title and no message yet.
func (x *Index) Reset() {
	// An FTS5 table takes its own tables with it, so it goes first.
	for _, name := range x.tx.Texts(`
		SELECT name FROM sqlite_schema WHERE type = 'table' AND (name GLOB 'search_*' OR name GLOB 'message_index*'
			OR name GLOB 'long_index*' OR name GLOB 'title_index*') ORDER BY rootpage > 0`) {
		x.tx.Exec(`DROP TABLE IF EXISTS "` + name + `"`)
	}
	for _, sql := range tables {
		x.tx.Exec(sql)
	}
	x.Through, x.recipe, x.parts = 0, fulltext.Recipe, new([groups][]*part)
	x.tx.Exec(`UPDATE chatkeep SET indexed = 0, recipe = ?`, x.recipe)
	for d := range x.documents(titleGroup, 1, lastKey) {
		x.add(d)
	}
	x.saveParts()
}

// outdated reports whether another release prepared the index's text.
func (x *Index) outdated() bool { return x.recipe != fulltext.Recipe }

func (x *Index) resetIfOutdated() {
	if x.outdated() {
		x.Reset()
	}
}

// Remove takes the rows with some rising seqs out of the index, and has [Index.Clean] erase their words.
// It must run while their bodies are as they were indexed.
func (x *Index) Remove(seqs ...int64) {
	x.resetIfOutdated()
	n, _ := slices.BinarySearch(seqs, x.Through+1)
	for some := range slices.Chunk(seqs[:n], stepRows) {
		for _, m := range x.readBodies(`seq IN (SELECT value FROM json_each(?))`, sqltx.Numbers(some)) {
			x.remove(x.messageDocument(m.key, x.source.Unpack(m.text)))
			x.markErased(messageGroup, m.key)
		}
		x.saveParts()
	}
}

// Replace gives a row's new body to the index. It must run while the old one is still stored.
// With erase, it has [Index.Clean] erase the words of all the row's earlier bodies.
func (x *Index) Replace(seq int64, body string, erase bool) {
	if x.resetIfOutdated(); seq > x.Through {
		return
	}
	old := x.source.Unpack(x.source.PackedBody(seq))
	// The two are alike after a thumbs-up, say.
	if kindOf(old) != kindOf(body) || !slices.Equal(slices.Collect(indexedTexts(old)), slices.Collect(indexedTexts(body))) {
		x.remove(x.messageDocument(seq, old))
		x.add(x.messageDocument(seq, body))
	}
	if erase {
		x.markErased(messageGroup, seq)
	}
	x.saveParts()
}

// retitling is a change of title that has yet to reach the index.
type retitling struct {
	key      int64
	old, new string
}

// Retitle changes the title of the session with a key, and has [Index.Clean] erase the old one.
// It must run before the new title is saved.
func (x *Index) Retitle(key int64, old, title string) {
	if title != old {
		x.resetIfOutdated()
		if x.retitled = append(x.retitled, retitling{key, old, title}); !x.batchesTitles {
			x.writeTitles()
		}
	}
}

// BatchTitles runs fn, and only then indexes the titles that it has changed. Saving a session has FTS5 write out
// what it has gathered, so each title would otherwise get a segment to itself.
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
	for _, r := range x.retitled {
		if x.remove(x.titleDocument(r.key, r.old)); r.old != "" {
			x.markErased(titleGroup, r.key)
		}
		x.add(x.titleDocument(r.key, r.new))
	}
	x.retitled = nil
	x.saveParts()
}

// CatchUp indexes a bounded number of the rows up to a position, and reports whether that was all.
// No draft may have logged patches.
func (x *Index) CatchUp(position int64) (done bool) {
	const stepBytes = 16 << 20
	x.resetIfOutdated()
	for _, p := range slices.Clone(x.partsOf(longGroup)) {
		if p.documents == 0 { // its message was revised
			x.dropPart(p)
		}
	}
	through, size := position, 0
	for seq, body := range x.bodies(x.Through+1, position) {
		x.add(x.messageDocument(seq, body))
		if size += len(body); size > stepBytes {
			through = seq
			break
		}
	}
	x.saveParts()
	x.tx.Exec(`
		INSERT INTO search_times SELECT seq >> 8, min(timestamp), max(timestamp) FROM messages
		WHERE seq > ? AND seq <= ? GROUP BY 1
		ON CONFLICT DO UPDATE SET oldest = min(oldest, excluded.oldest), newest = max(newest, excluded.newest)`, x.Through, through)
	x.Through = through
	x.tx.Exec(`UPDATE chatkeep SET indexed = ?`, through)
	return through == position
}

// Lags reports whether the index lacks anything.
func (x *Index) Lags() bool {
	return x.outdated() ||
		x.tx.Int(`SELECT EXISTS (SELECT 1 FROM messages WHERE seq > ?) OR EXISTS (SELECT 1 FROM drafts)`, x.Through) != 0
}

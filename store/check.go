package store

import (
	"fmt"
	"strings"

	"github.com/chatkeep/chatkeep/internal/blob"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// These keep the report of a badly damaged file readable. A part is a session, the file or the like.
const (
	maxProblems     = 1000
	maxPartProblems = 15
)

// Check reads the whole store, and returns the ways in which its pages, tree, heads, counts, chunks and
// search index are damaged or disagree. It names each session that is affected, and also reports an erasure
// that waits for [Store.FinishErasure]. It changes nothing, and returns an empty list for a sound store.
func (s *Store) Check() ([]string, error) {
	c := &checker{problems: []string{}}
	_, err := callEvenIfEncrypted(s, readingLong, func(tx *tx) (any, error) {
		c.tx = tx
		c.try("the file", c.file)
		for _, id := range c.sessionIDs() {
			c.try(fmt.Sprintf("session %q", id), func() { c.session(id) })
		}
		c.try("the tables", c.tables)
		c.try("the chunks", c.chunks)
		c.try("the search index", func() {
			for _, table := range tx.index().Disagreements() {
				c.report("the search index does not agree with the text (%s); reindexing mends it and loses nothing", table)
			}
		})
		return nil, nil
	})
	// SQLite also fails the end of a transaction that has met damage.
	if err != nil && (!ErrCorrupt.Is(err) || len(c.problems) == 0) {
		return nil, err
	}
	if c.unlisted > 0 {
		c.problems = append(c.problems, fmt.Sprintf("and %d more", c.unlisted))
	}
	return c.problems, nil
}

type checker struct {
	*tx
	problems         []string
	inPart, unlisted int
}

func (c *checker) report(format string, args ...any) {
	if c.inPart++; c.inPart > maxPartProblems || len(c.problems) == maxProblems {
		c.unlisted++
	} else {
		c.problems = append(c.problems, fmt.Sprintf(format, args...))
	}
}

// try runs one part of the check, and reports damage that stops it as a problem.
func (c *checker) try(what string, check func()) {
	c.inPart = 0
	if err := sqltx.Catch(func() error { check(); return nil }); err != nil && isDamage(err) {
		c.report("%s cannot be read: %s", what, strings.TrimSuffix(err.Error(), sqltx.AdviseSalvage))
	} else {
		sqltx.Must(err)
	}
}

// isDamage tells damage from a failure that may pass. When FTS5's own tables are missing or its settings are
// garbled, it gives SQLite's general error, so only the words can tell.
func isDamage(err error) bool {
	text := err.Error()
	return ErrCorrupt.Is(AsError(err)) ||
		strings.Contains(text, "invalid fts5 file format") || strings.Contains(text, "no such ") || strings.Contains(text, "vtable constructor")
}

func (c *checker) file() {
	if c.erasurePending() {
		c.report("an erasure is unfinished, so erased text may still be in the file; upkeep, or any command that writes, finishes it")
	}
	c.index().Refresh()
	for _, found := range c.Texts(`PRAGMA quick_check`) {
		for line := range strings.SplitSeq(found, "\n") {
			if line != "ok" && !strings.HasPrefix(line, "***") { // which only names the database
				c.report("the file: %s", line)
			}
		}
	}
}

// sessionIDs reads both the table and its index, since either may lack a page.
func (c *checker) sessionIDs() (ids []string) {
	known := map[string]bool{}
	for _, sql := range []string{`SELECT id FROM sessions NOT INDEXED`, `SELECT id FROM sessions ORDER BY id`} {
		c.try("the list of sessions", func() {
			c.Query(sql, func(r sqlite.Row) {
				if id := r.Text(0); !known[id] {
					ids, known[id] = append(ids, id), true
				}
			})
		})
	}
	return ids
}

func (c *checker) tables() {
	const sessions = ` NOT IN (SELECT key FROM sessions UNION ALL SELECT session FROM purging)`
	const messages = ` NOT IN (SELECT seq FROM messages)`
	const totals = `SELECT iif(deleted_at IS NULL, archived, 2), coalesce(source, ''), count(*) FROM sessions GROUP BY 1, 2`
	const labels = `
		SELECT 't' || j.value AS label, s.pinned, s.last_active, s.version, s.key FROM sessions s, json_each(s.tags) j WHERE deleted_at IS NULL
		UNION ALL SELECT 'f' || folder, pinned, last_active, version, key FROM sessions WHERE folder IS NOT NULL AND deleted_at IS NULL`
	const labelTotals = `SELECT label, archived, count(*) FROM labelled CROSS JOIN sessions ON key = session GROUP BY 1, 2`
	for _, rule := range [][2]string{
		{"messages belong to no session", `messages WHERE session` + sessions},
		{"details belong to no session", `details WHERE session` + sessions},
		{"compactions belong to no session", `compactions WHERE session` + sessions},
		{"undo steps belong to no session", `undo WHERE session` + sessions},
		{"clients are attached to no session", `clients WHERE session` + sessions},
		{"revisions belong to no message", `revisions WHERE message` + messages},
		{"patches belong to no draft", `draft_patches WHERE message NOT IN (SELECT message FROM drafts)`},
		{"drafts belong to no message", `drafts WHERE message` + messages},
		{"chunk references belong to no message", `chunk_refs WHERE message != 0 AND message` + messages},
		{"chunks belong to no message", `chunks WHERE hash NOT IN (SELECT hash FROM chunk_refs)`},
		{"rows of the table purging remain after an erasure", `purging, chatkeep WHERE NOT erasing OR session IN (SELECT key FROM sessions)`},
		{"erased chunks are left over", `chunk_refs, chatkeep WHERE message = 0 AND NOT erasing`},
		{"chunks of encrypted entries are missing", `encrypted_refs WHERE chunk NOT IN (SELECT name FROM encrypted_chunks)`},
		{"encrypted chunks belong to no entry", `encrypted_chunks WHERE name NOT IN (SELECT chunk FROM encrypted_refs)`},
		{"entries of tags and folders are wrong", `(SELECT * FROM labelled EXCEPT SELECT * FROM (` + labels + `))`},
		{"entries of tags and folders are missing", `(` + labels + ` EXCEPT SELECT * FROM labelled)`},
		{"totals of tags and folders are wrong", `(SELECT * FROM label_totals EXCEPT ` + labelTotals + `)`},
		{"totals of tags and folders are missing", `(` + labelTotals + ` EXCEPT SELECT * FROM label_totals)`},
		{"totals of sessions are wrong", `(SELECT * FROM totals EXCEPT ` + totals + `)`},
		{"totals of sessions are missing", `(` + totals + ` EXCEPT SELECT * FROM totals)`},
	} {
		if n := c.Int(`SELECT count(*) FROM ` + rule[1]); n > 0 {
			c.report("%d %s", n, rule[0])
		}
	}
}

func (c *checker) session(id string) {
	s := c.find(id)
	if s == nil {
		c.Damaged("its details are missing")
		return
	}
	counted := s.Key > c.recountThrough()
	e, cached := c.rules().Open(s), s.Counts()
	settled := e.Settle()
	for _, o := range settled.Overlays {
		c.report("session %q: compaction %q is not marked as ending at row %d", id, o.ID, o.ThroughSeq)
	}
	for _, row := range settled.Rows {
		c.report("session %q: message %q is marked %s after row %d, but is %s after row %d",
			id, row.Now.ID, row.Was.State, row.Was.Prev, row.Now.State, row.Now.Prev)
	}
	if found := s.Counts(); counted && found != cached {
		cached.Preview, found.Preview = "", "" // a report holds no text
		c.report("session %q: its preview or its counts, %+v, are not those of its rows, %+v", id, cached, found)
	}
	for _, n := range e.Nodes() {
		if p := n.Parent(); p != nil && p.ID != transcript.GapID && p.Stamp >= n.Stamp {
			c.report("session %q: message %q is not newer than its parent", id, n.ID)
		}
		c.message(id, &n.Row, counted)
	}
}

func (c *checker) message(sessionID string, m *transcript.Row, counted bool) {
	r := reader{c.tx}
	revisions := r.storedRevisions(m)
	if len(revisions) != m.Revision {
		c.report("session %q: message %q is at revision %d, but has %d bodies", sessionID, m.ID, m.Revision, len(revisions))
	}
	if m.Progress.Open() {
		r.CurrentBody(m.Seq) // its patches must apply
	}
	want := *m
	for _, v := range revisions {
		for hash := range blob.Hashes(v.Body) {
			if c.Int(`SELECT 1 FROM chunk_refs WHERE message = ? AND hash = ?`, m.Seq, sqltx.Blob(hash)) == 0 {
				c.report("session %q: message %q has no reference to its chunk %x", sessionID, m.ID, hash)
			}
		}
		in, err := transcript.ParseMessage(r.Unpack(v.Body))
		if err != nil {
			c.report("session %q: a body of message %q cannot be read: %v", sessionID, m.ID, err)
			return
		}
		want.SetContent(in.Content)
	}
	if counted && want != *m {
		c.report("session %q: the role or the counts of message %q are not those of its body", sessionID, m.ID)
	}
}

func (c *checker) chunks() {
	for _, hash := range c.Texts(`SELECT hash FROM chunks`) {
		sound := true
		c.Query(`SELECT data FROM chunks WHERE hash = ?`, func(r sqlite.Row) { sound = blob.Hash(rawjson.View(r.Bytes(0))) == hash }, sqltx.Blob(hash))
		if !sound {
			c.report("chunk %x does not hold what was written to it; it belongs to the sessions %q", hash, c.Texts(`
				SELECT DISTINCT s.id FROM chunk_refs r JOIN messages m ON m.seq = r.message JOIN sessions s ON s.key = m.session
				WHERE r.hash = ?`, sqltx.Blob(hash)))
		}
	}
}

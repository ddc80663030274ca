package store

import (
	"cmp"
	"sort"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// unsent returns the entries after a position, without those that came from one source.
func (tx *tx) unsent(after, source int64, limit int) (entries []replica.Entry) {
	collect := func(r sqlite.Row) {
		entries = append(entries, replica.Entry{Seq: r.Int(0), SessionID: r.Text(1), Message: r.Int(2)})
	}
	tx.Query(`
		SELECT m.seq, s.id, m.seq FROM messages m CROSS JOIN sessions s ON s.key = m.session
		WHERE m.seq > ? AND m.source != ? ORDER BY m.seq LIMIT +?`, collect, after, source, limit)
	tx.Query(`SELECT seq, session_id, message FROM changes WHERE seq > ? AND source != ? ORDER BY seq LIMIT +?`, collect, after, source, limit)
	tx.Query(draftChanges+` WHERE drafts.seq > ?`, collect, after)
	sort.Slice(entries, func(i, j int) bool { return entries[i].Seq < entries[j].Seq })
	return entries[:min(len(entries), limit)]
}

// outgoing returns the next batch after a cursor, and the cursor that follows it.
func (tx *tx) outgoing(from replica.Cursor, source int64, p replica.Packing, blocks *replica.Blocks) (replica.Batch, replica.Cursor) {
	entries := tx.unsent(from.After, source, limits.BatchEntries)
	b, rest, err := replica.Outgoing(reader{tx}, from, entries, p, blocks)
	sqltx.Must(err)
	next := replica.Cursor{After: tx.position()}
	if len(entries) == limits.BatchEntries {
		next.After = entries[len(entries)-1].Seq
	}
	return b, valueOr(rest, next)
}

// resend has all of a session travel again.
func (tx *tx) resend(s *transcript.Session) {
	tx.recordChange(s.ID, 0)
	for _, seq := range tx.Ints(`SELECT seq FROM messages WHERE session = ? ORDER BY +seq`, s.Key) {
		tx.recordChange(s.ID, seq)
	}
}

func (r reader) Header(id string, since int64, blocked bool) Record {
	var s *transcript.Session
	if !blocked {
		s = r.find(id)
	}
	if s == nil || s.Hold != transcript.NotHeld {
		return replica.WithDeletions(replica.AbsentHeader(id, r.redactions(id)), r.deletions(id))
	}
	if err := chat.CleanSession(&s.Session); err != nil {
		r.Damaged("%v", err)
	}
	if r.Int(`SELECT seq FROM changes WHERE session_id = ? AND message = 0`, id) <= since {
		return replica.AppendsHeader(s)
	}
	return replica.WithDeletions(replica.HeaderOf(s, r.Overlays(s), r.redactions(id)), r.deletions(id))
}

func (r reader) Row(seq int64) (m transcript.Row, bodies []transcript.Revision) {
	r.Query(`SELECT `+rowColumns+`, (SELECT p.id FROM messages p WHERE p.seq = m.parent), body FROM messages m WHERE seq = ?`,
		func(row sqlite.Row) {
			c := scanRow(&m, row)
			m.ParentID = cmp.Or(m.ParentID, c.Text())
			bodies = []transcript.Revision{revisionOf(m.RevisedStamp, m.Progress, c.Text())}
		}, seq)
	if m.Revision > 1 || m.Progress.Open() {
		bodies = r.Revisions(&m)
	}
	return m, bodies
}

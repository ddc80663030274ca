package store

import (
	"cmp"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// unsent returns the entries after a position, without those that came from one source.
// With wholeRows, each entry of a message stands for all its bodies.
func (tx *tx) unsent(after, source int64, limit int, wholeRows bool) (entries []replica.Entry) {
	tx.Query(`
		SELECT m.seq, s.id, m.seq, 0, 0 FROM messages m CROSS JOIN sessions s ON s.key = m.session WHERE m.seq > ?1 AND m.source != ?2
		UNION ALL
		SELECT seq, session_id, message, iif(?4, 0, kept), 0 FROM changes WHERE seq > ?1 AND source != ?2
		UNION ALL
		SELECT r.change, s.id, r.message, r.kept, r.revision
		FROM revisions r CROSS JOIN messages m ON m.seq = r.message CROSS JOIN sessions s ON s.key = m.session WHERE r.change > ?1 AND NOT ?4
		UNION ALL
		SELECT *, 0, 0 FROM (`+draftChanges+` WHERE drafts.seq > ?1)
		ORDER BY 1 LIMIT +?3`,
		func(r sqlite.Row) {
			c := sqltx.Columns{Row: r}
			entries = append(entries, replica.Entry{Seq: c.Int(), SessionID: c.Text(), Message: c.Int(), Kept: c.Count(), Through: c.Count()})
		}, after, source, limit, wholeRows)
	return entries
}

// outgoing returns the next batch after a cursor, and the cursor that follows it.
func (tx *tx) outgoing(from replica.Cursor, source int64, p replica.Packing, blocks *replica.Blocks) (replica.Batch, replica.Cursor) {
	entries := tx.unsent(from.After, source, limits.BatchEntries, p.KeepsRowsWhole())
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
	// The other compactions travel with the last row that each covers.
	overlays := r.overlays(overlaysByEnd+` AND through_seq IN (0, (SELECT seq FROM messages WHERE session = ?1 AND id = ?2))`, s.Key, transcript.GapID)
	return replica.WithDeletions(replica.HeaderOf(s, overlays, r.redactions(id)), r.deletions(id))
}

// rowAndBody is rowColumns, the parent's id and the packed body, from messages m.
const rowAndBody = rowColumns + `, (SELECT p.id FROM messages p WHERE p.seq = m.parent), body`

func (r reader) Row(seq int64) Row {
	var m transcript.Row
	var bodies []transcript.Revision
	var compactedSession int64
	r.Query(`
		SELECT `+rowAndBody+`, (SELECT session FROM compactions WHERE session = m.session AND through_seq = m.seq)
		FROM messages m WHERE seq = ?`,
		func(row sqlite.Row) {
			c := scanRow(&m, row)
			m.ParentID = cmp.Or(m.ParentID, c.Text())
			bodies, compactedSession = []transcript.Revision{revisionOf(m.RevisedStamp, m.Progress, c.Text())}, c.Int()
		}, seq)
	if bodies == nil {
		r.Damaged("a change names row %d, which is missing", seq)
	} else if m.Revision > 1 || m.Progress.Open() {
		bodies = r.Revisions(&m)
	}
	row := replica.RowOf(&m, bodies)
	if compactedSession != 0 {
		replica.Carry(&row, r.overlays(overlaysByEnd+` AND through_seq = ?2`, compactedSession, seq))
	}
	return row
}

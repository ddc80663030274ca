package store

import (
	"cmp"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

const rowColumns = `
	seq, id, parent, stamp, timestamp, origin_id, home, compaction, revision, revised_stamp, removed, removed_stamp,
	redacted, state, prev, role, tool_calls, input_tokens, output_tokens, cost_usd, lost_parent, source, progress, outlives,
	cached_tokens`

// scanRow reads rowColumns, and returns the columns that follow.
func scanRow(m *transcript.Row, r sqlite.Row) sqltx.Columns {
	c := sqltx.Columns{Row: r}
	m.Seq, m.ID, m.ParentSeq, m.Stamp, m.Timestamp = c.Int(), c.Text(), c.Int(), c.Stamp(), c.Float()
	m.Origin, m.Home, m.CompactionID, m.Revision, m.RevisedStamp = c.Text(), c.Text(), c.Text(), c.Count(), c.Stamp()
	m.Removed, m.RemovedStamp, m.Redacted = c.Bool(), c.Stamp(), c.Bool()
	m.State, m.Prev, m.Role, m.ToolCalls, m.Usage = chat.StateOf(c.Int()), c.Int(), c.Text(), c.Count(), scanUsage(&c)
	m.ParentID, m.Source, m.Progress, m.KnownRedaction = c.Text(), c.Int(), transcript.Progress(c.Int()), c.Stamp()
	m.RevisedStamp, m.Usage.CachedTokens = cmp.Or(m.RevisedStamp, m.Stamp), c.Int()
	return c
}

func scanUsage(c *sqltx.Columns) transcript.Usage {
	return transcript.Usage{InputTokens: c.Int(), OutputTokens: c.Int(), CostUSD: c.Float()}
}

// storedRevisedStamp saves seven bytes in a row that has never been revised.
func storedRevisedStamp(m *transcript.Row) int64 {
	if m.RevisedStamp == m.Stamp {
		return 0
	}
	return int64(m.RevisedStamp)
}

func (tx *tx) insertRow(s *transcript.Session, c transcript.RowChange) {
	m, body := c.Now, sqltx.Blob(tx.writeBodies(c))
	// Most rows are plain, and binding a value costs about as much as storing it.
	plain := transcript.Row{
		Seq: m.Seq, ID: m.ID, ParentSeq: m.ParentSeq, ParentID: m.ParentID, Stamp: m.Stamp, RevisedStamp: m.Stamp,
		Timestamp: m.Timestamp, Prev: m.Prev, Role: m.Role, ToolCalls: m.ToolCalls, State: m.State, Revision: 1,
	}
	if *m == plain && c.LostParent == "" {
		tx.Exec(`
			INSERT INTO messages (session, seq, id, parent, stamp, timestamp, prev, role, tool_calls, state, body, revision,
				revised_stamp, removed, removed_stamp, redacted, input_tokens, output_tokens, cost_usd, source, progress, outlives)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)`,
			s.Key, m.Seq, m.ID, m.ParentSeq, int64(m.Stamp), m.Timestamp, m.Prev, m.Role, m.ToolCalls, chat.StateNumber(m.State), body)
		return
	}
	tx.Exec(`INSERT INTO messages (session, `+rowColumns+`, body)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		s.Key, m.Seq, m.ID, m.ParentSeq, int64(m.Stamp), m.Timestamp, sqltx.OrNull(m.Origin), sqltx.OrNull(m.Home),
		sqltx.OrNull(m.CompactionID), m.Revision, storedRevisedStamp(m), m.Removed, int64(m.RemovedStamp), m.Redacted,
		chat.StateNumber(m.State), m.Prev, m.Role, m.ToolCalls, m.Usage.InputTokens, m.Usage.OutputTokens, m.Usage.CostUSD,
		sqltx.OrNull(c.LostParent), m.Source, int64(m.Progress), int64(m.KnownRedaction), m.Usage.CachedTokens, body)
}

// writeBodies writes all of a row's new bodies but the last as revisions. It returns that one packed, for the row itself.
func (tx *tx) writeBodies(c transcript.RowChange) string {
	seq, last := c.Now.Seq, len(c.Bodies)-1
	for i, v := range c.Bodies[:last] {
		tx.Exec(`INSERT INTO revisions (message, revision, stamp, progress, body) VALUES (?, ?, ?, ?, ?)`, seq, c.Kept+i+1, int64(v.Stamp), int64(v.Progress), sqltx.Blob(tx.pack(seq, v.Body)))
	}
	return tx.pack(seq, c.Bodies[last].Body)
}

// moveRow gives a stored row its new seq and parent.
func (tx *tx) moveRow(s *transcript.Session, c transcript.RowChange) {
	old, m := c.Was.Seq, c.Now
	tx.index().Remove(old)
	tx.Exec(`
		UPDATE messages SET seq = ?, parent = ?, lost_parent = ?, stamp = ?, timestamp = ?,
			origin_id = ?, home = ?, compaction = ?, outlives = ?, source = ?
		WHERE seq = ?`,
		m.Seq, m.ParentSeq, sqltx.OrNull(c.LostParent), int64(m.Stamp), m.Timestamp,
		sqltx.OrNull(m.Origin), sqltx.OrNull(m.Home), sqltx.OrNull(m.CompactionID), int64(m.KnownRedaction), m.Source, old)
	for _, table := range []string{"revisions", "chunk_refs", "draft_patches"} {
		tx.Exec(`UPDATE `+table+` SET message = ? WHERE message = ?`, m.Seq, old)
	}
	tx.Exec(`UPDATE drafts SET message = ?, seq = 0 WHERE message = ?`, m.Seq, old)
	tx.Exec(`DELETE FROM changes WHERE session_id = ? AND message = ?`, s.ID, old)
}

// updateRow writes what can change in a stored row where it is.
func (tx *tx) updateRow(c transcript.RowChange) {
	m := c.Now
	update := func(body []byte) {
		tx.Exec(`
			UPDATE messages SET state = ?, prev = ?, revision = ?, revised_stamp = ?, removed = ?, removed_stamp = ?, redacted = ?,
				role = ?, tool_calls = ?, input_tokens = ?, output_tokens = ?, cached_tokens = ?, cost_usd = ?, progress = ?,
				body = coalesce(?, body)
			WHERE seq = ?`,
			chat.StateNumber(m.State), m.Prev, m.Revision, storedRevisedStamp(m), m.Removed, int64(m.RemovedStamp), m.Redacted,
			m.Role, m.ToolCalls, m.Usage.InputTokens, m.Usage.OutputTokens, m.Usage.CachedTokens, m.Usage.CostUSD, int64(m.Progress), body, m.Seq)
	}
	if c.Bodies == nil {
		placed := *c.Was
		if placed.State, placed.Prev = m.State, m.Prev; placed == *m { // as for most rows of a rewind or a compaction
			tx.Exec(`UPDATE messages SET state = ?, prev = ? WHERE seq = ?`, chat.StateNumber(m.State), m.Prev, m.Seq)
		} else {
			update(nil)
		}
		return
	}
	tx.index().Replace(m.Seq, c.Bodies[len(c.Bodies)-1].Body, tx.erased)
	if c.Was.Progress.Open() {
		tx.dropDraftLog(m.Seq)
	}
	rewrite := func() { update(sqltx.Blob(tx.writeBodies(c))) }
	if c.Kept > 0 {
		tx.Exec(`INSERT INTO revisions SELECT seq, revision, ?, progress, body, NULL, NULL FROM messages WHERE seq = ?`, int64(c.Was.RevisedStamp), m.Seq)
		rewrite()
	} else {
		tx.Exec(`DELETE FROM revisions WHERE message = ?`, m.Seq)
		tx.withChunksReleased([]int64{m.Seq}, rewrite)
	}
}

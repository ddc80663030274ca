package store

import (
	"strconv"
	"sync"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// Most of what an import or a sync brings is a run: new live rows, each under the one before. A statement
// costs more than its row, and so does binding a value, so one statement stores many rows of a run.

// runLengths are the numbers of rows that a statement can take. The first stays within 100 parameters.
var runLengths = [...]int{16, 4}

// runInserts has the statement for each length, once that has been needed.
var runInserts = sync.OnceValue(func() (statements [len(runLengths)]string) {
	for i, length := range runLengths {
		statements[i] = runInsert(length)
	}
	return statements
})

// runInsert takes the session, the first row's seq and parent, and the source, and then six values for each row.
// A failure ends the transaction anyway, and OR FAIL spares SQLite a journal by which to undo just the statement.
func runInsert(length int) string {
	sql := `INSERT OR FAIL INTO messages (session, seq, parent, prev, source, id, stamp, timestamp, role, tool_calls, body, state,
		revision, revised_stamp, removed, removed_stamp, redacted, input_tokens, output_tokens, cost_usd, progress, outlives) VALUES `
	parent := `?3`
	for i := range length {
		if i > 0 {
			sql += `, `
		}
		seq := `?2 + ` + strconv.Itoa(i)
		sql += `(?1, ` + seq + `, ` + parent + `, ` + parent + `, ?4`
		for value := range 6 {
			sql += `, ?` + strconv.Itoa(5+6*i+value)
		}
		sql += `, ` + strconv.FormatInt(int64(chat.StateNumber(chat.Live)), 10) + `, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0)`
		parent = seq
	}
	return sql
}

// insertRun stores the first of some new rows or, if that begins a run, several. It returns how many.
func (tx *tx) insertRun(s *transcript.Session, rows []transcript.RowChange) int {
	found := runAtStart(rows[:min(len(rows), runLengths[0])])
	for i, length := range runLengths {
		if found < length {
			continue
		}
		first := rows[0].Now
		args := append(make([]any, 0, 4+6*length), s.Key, first.Seq, first.ParentSeq, first.Source)
		for _, c := range rows[:length] {
			m := c.Now
			args = append(args, m.ID, int64(m.Stamp), m.Timestamp, m.Role, m.ToolCalls, sqltx.Blob(tx.writeBodies(c)))
		}
		tx.Exec(runInserts()[i], args...)
		return length
	}
	tx.insertRow(s, rows[0])
	return 1
}

// runAtStart returns how many rows at the start of a list make a run.
func runAtStart(rows []transcript.RowChange) int {
	first := rows[0].Now
	for i, c := range rows {
		m, parent := c.Now, first.ParentSeq
		if i > 0 {
			parent = m.Seq - 1
		}
		inRun := transcript.Row{
			Seq: first.Seq + int64(i), ParentSeq: parent, Prev: parent, Source: first.Source, State: chat.Live, Revision: 1,
			ID: m.ID, ParentID: m.ParentID, Stamp: m.Stamp, RevisedStamp: m.Stamp, Timestamp: m.Timestamp, Role: m.Role, ToolCalls: m.ToolCalls,
		}
		if c.Was != nil || c.LostParent != "" || *m != inRun {
			return i
		}
	}
	return len(rows)
}

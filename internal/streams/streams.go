// Package streams tracks which drafts are still growing.
package streams

import (
	"maps"

	"github.com/chatkeep/chatkeep/internal/jsonpatch"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Timeout is how long after its last patch a draft counts as streaming, in microseconds.
const Timeout = 30e6

// Tracker has the drafts that this process has seen grow.
type Tracker struct {
	// Shared says that other processes may have the file open. The table streams then tells each of the others'.
	Shared bool
	bySeq  map[int64]Stream
	// before has what the open transaction has replaced there.
	before map[int64]Stream
}

// Stream is one draft's last patch.
type Stream struct {
	Session  int64
	Client   string
	At       int64 // in Unix microseconds
	Progress transcript.Progress
	// Doc, if not nil, is the body at that progress, so that the next patch can be checked without reading it.
	Doc *jsonpatch.Document
}

// Get returns the stream of the draft with a seq, which is zero if this process has seen none.
func (t *Tracker) Get(seq int64) Stream { return t.bySeq[seq] }

// Grew records a patch.
func (t *Tracker) Grew(tx *sqltx.Tx, seq int64, st Stream) {
	if t.bySeq == nil {
		t.bySeq, t.before = map[int64]Stream{}, map[int64]Stream{}
	}
	if _, replaced := t.before[seq]; !replaced {
		t.before[seq] = t.bySeq[seq]
	}
	if _, known := t.bySeq[seq]; !known {
		maps.DeleteFunc(t.bySeq, func(_ int64, old Stream) bool { return st.At-old.At > Timeout })
		t.share(tx, `DELETE FROM streams WHERE at < ?`, st.At-Timeout)
	}
	t.bySeq[seq] = st
	t.share(tx, `REPLACE INTO streams VALUES (?, ?, ?, ?, ?)`, seq, st.Session, st.Client, st.At, processID())
}

func (t *Tracker) share(tx *sqltx.Tx, sql string, args ...any) {
	if t.Shared {
		tx.Exec(sql, args...)
	}
}

// End forgets a draft that has been sealed.
func (t *Tracker) End(tx *sqltx.Tx, seq int64) {
	delete(t.bySeq, seq)
	t.share(tx, `DELETE FROM streams WHERE message = ?`, seq)
}

// Interrupt ends the streams of a client or, with "", those of one session that named no client.
func (t *Tracker) Interrupt(tx *sqltx.Tx, client string, session int64) {
	maps.DeleteFunc(t.bySeq, func(_ int64, st Stream) bool { return st.Client == client && (client != "" || st.Session == session) })
	t.share(tx, `DELETE FROM streams WHERE client = ?1 AND (?1 != '' OR session = ?2)`, client, session)
}

// Published reports whether other processes know of streams that [Tracker.Withdraw] would end.
func (t *Tracker) Published() bool { return t.Shared && len(t.bySeq) > 0 }

// Withdraw tells other processes that this one's streams have ended.
func (t *Tracker) Withdraw(tx *sqltx.Tx) {
	for seq, st := range t.bySeq {
		tx.Exec(`DELETE FROM streams WHERE message = ? AND at = ?`, seq, st.At)
	}
}

// Commit keeps the patches that a transaction has recorded.
func (t *Tracker) Commit() { clear(t.before) }

// Rollback takes them back.
func (t *Tracker) Rollback() {
	maps.Copy(t.bySeq, t.before)
	clear(t.before)
	t.ForgetBodies()
}

// ForgetBodies drops every Doc, which a failed write may have left ahead of the table, or an erasure behind it.
func (t *Tracker) ForgetBodies() {
	for seq, st := range t.bySeq {
		st.Doc = nil
		t.bySeq[seq] = st
	}
}

// Growing reports whether an open draft has had a patch lately, from a process that still runs.
func (t *Tracker) Growing(tx *sqltx.Tx, seq, now int64) bool {
	grewAt := t.bySeq[seq].At
	if t.Shared {
		grewAt = 0
		tx.Query(`SELECT at, process FROM streams WHERE message = ?`, func(r sqlite.Row) {
			if isRunning(int(r.Int(1))) {
				grewAt = r.Int(0)
			}
		}, seq)
	}
	return max(now-grewAt, grewAt-now) <= Timeout
}

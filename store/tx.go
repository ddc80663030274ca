package store

import (
	"github.com/chatkeep/chatkeep/internal/hublog"
	"github.com/chatkeep/chatkeep/internal/schema"
	"github.com/chatkeep/chatkeep/internal/search"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// tx is one transaction: its SQL, its clock, and the sequence that orders every write.
type tx struct {
	sqltx.Tx
	clock transcript.Clock
	db    *database
	// cached is nil until [tx.state] is first called.
	cached *state

	// purpose says how much of the disk's reserve the transaction may take.
	purpose purpose
	// rescheduled says that upkeep may now be due at another time.
	rescheduled bool
	// erased says that text was erased, and must leave the disk after the commit.
	erased bool
	// wipesLater says that the caller sees to that itself.
	wipesLater bool
	// discarded says that pages were freed without being wiped, so that no other write may take them.
	discarded bool

	// limits is nil unless the caller has some. quotaChecked says that each change was held to the quota beforehand.
	limits       *Limits
	quotaChecked bool
}

// state is what a transaction keeps of the table chatkeep.
type state struct {
	closed bool
	// keyID and generation are set on the hub of an encrypted account.
	keyID      string
	generation int64
	// last is the newest number in the sequence.
	last  int64
	index *search.Index
	// firstLag is what [tx.indexLag] said at first.
	firstLag int64
}

// state reads it at the first call. That also stops a process whose file a newer release has migrated.
func (tx *tx) state() *state {
	if tx.cached == nil {
		var format int
		st := new(state)
		tx.Query(`
			SELECT format, closed, max(coalesce((SELECT max(seq) FROM messages), 0), coalesce((SELECT max(seq) FROM changes), 0),
				coalesce((SELECT max(seq) FROM drafts), 0)), indexed, recipe, key_id, generation
			FROM chatkeep`,
			func(r sqlite.Row) {
				c := sqltx.Columns{Row: r}
				format, st.closed, st.last, st.index = c.Count(), c.Bool(), c.Int(), search.Open(&tx.Tx, reader{tx}, c.Int(), c.Text())
				st.keyID, st.generation = c.Text(), c.Int()
			})
		sqltx.Must(schema.CheckFormat(format))
		if st.keyID != "" {
			st.last = hublog.Open(&tx.Tx, st.generation).Position()
		}
		tx.cached, tx.db.mayRefuse = st, st.closed || st.keyID != ""
		st.firstLag = tx.indexLag()
	}
	return tx.cached
}

// position returns the newest number of the sequence. A new message takes the next as its seq, a draft's patch as that
// of its row in drafts, and any other change as the seq of its row in changes.
func (tx *tx) position() int64 { return tx.state().last }

func (tx *tx) nextSeq() int64 {
	tx.state().last++
	return tx.position()
}

func (tx *tx) index() *search.Index { return tx.state().index }

// indexLag is how many batches of writes the search index has yet to look at.
func (tx *tx) indexLag() int64 {
	if tx.state().keyID != "" {
		return 0
	}
	return (tx.position() - tx.index().Through) / search.Batch
}

// indexBehind reports whether enough has been written for indexing to be worth a transaction.
// A draft's patches are many writes and only one message, so they may wait for longer.
func (tx *tx) indexBehind() bool {
	const longestLag = 16
	lag := tx.indexLag()
	if tx.db.syncRun.hubHasMore { // fewer and larger steps give the index less to merge
		return lag >= longestLag
	}
	return lag >= longestLag ||
		lag > 0 && tx.Int(`SELECT 1 FROM messages WHERE seq > ? LIMIT 1 OFFSET ?`, tx.index().Through, search.Batch/2) != 0
}

// rules returns what packages transcript and replica work with.
func (tx *tx) rules() transcript.Env { return transcript.Env{Read: reader{tx}, Clock: &tx.clock} }

// recordChange records a change other than a new message: to one message, or with 0 to the session.
func (tx *tx) recordChange(sessionID string, message int64) int64 {
	seq := tx.nextSeq()
	tx.Exec(`REPLACE INTO changes (seq, session_id, message) VALUES (?, ?, ?)`, seq, sessionID, message)
	return seq
}

package store

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// An erasure takes effect in one small transaction, after which nothing can reach the text. Wiping it
// writes as much log as it frees, so that follows in steps that fit the room there is: before the call
// returns or, after a crash or a failure, in [Store.Tend].

// noMessage stands for the message in a reference to a chunk that an erasure has let go.
const noMessage = 0

// noteErasure has the disk cleaned after the transaction.
func (tx *tx) noteErasure() {
	if !tx.erased {
		// A count would start again at 1, and a slow process could take this erasure for one that it has finished.
		tx.Exec(`UPDATE chatkeep SET erasing = max(erasing + 1, ?)`, tx.clock.Micros)
		tx.erased, tx.rescheduled = true, true
		tx.db.streams.ForgetBodies()
		clear(tx.db.replays)
	}
}

// eraseSession carries out a purge or an expiry. It leaves the rows to a [wiper].
func (tx *tx) eraseSession(s *transcript.Session) {
	tx.noteErasure()
	tx.index().Retitle(s.Key, s.Saved.Title, "")
	tx.Exec(`INSERT INTO purging (session) VALUES (?)`, s.Key)
	tx.Exec(`DELETE FROM clients WHERE session = ?`, s.Key)
	tx.unlabel(s)
	tx.Exec(`DELETE FROM sessions WHERE key = ?`, s.Key)
	tx.recordChange(s.ID, 0)
	tx.Exec(`DELETE FROM changes WHERE session_id = ? AND message != 0`, s.ID)
	tx.relist(s, nil)
}

// eraseRows erases some messages of a session that stays. The caller announces the change.
func (tx *tx) eraseRows(s *transcript.Session, seqs []int64) {
	if tx.noteErasure(); seqs == nil {
		return
	}
	tx.Exec(`INSERT INTO purging (session) VALUES (?)`, s.Key)
	slices.Sort(seqs)
	for batch := range slices.Chunk(seqs, limits.WipeRows) {
		tx.Exec(`DELETE FROM changes WHERE session_id = ?2 AND message`+amongSeqs, sqltx.Numbers(batch), s.ID)
		tx.deleteRows(batch)
	}
	tx.Exec(`DELETE FROM purging WHERE session = ?`, s.Key)
}

const amongSeqs = ` IN (SELECT value FROM json_each(?1))`

// deleteRows is the only code that deletes messages. Their seqs rise.
func (tx *tx) deleteRows(seqs []int64) {
	tx.index().Remove(seqs...)
	list := sqltx.Numbers(seqs)
	tx.withChunksReleased(seqs, func() {
		tx.Exec(`DELETE FROM revisions WHERE message`+amongSeqs, list)
		tx.Exec(`DELETE FROM drafts WHERE message`+amongSeqs, list)
		tx.Exec(`DELETE FROM draft_patches WHERE message`+amongSeqs, list)
		tx.Exec(`DELETE FROM messages WHERE seq`+amongSeqs, list)
	})
}

// FinishErasure completes any purge or redaction that a crash or a failure cut short, whose text no call
// can reach but is still in the file. It reports whether there was one, and runs no other upkeep.
// [Store.Tend] does this too.
func (s *Store) FinishErasure() (pending bool, err error) {
	if s.within != nil {
		return false, nil // the transaction's own erasure is finished after its commit
	}
	err = s.locked(func() error {
		if _, err := s.run(s.ctx, false, func(tx *tx) error { pending = tx.erasurePending(); return nil }); err != nil || !pending {
			return err
		}
		return s.finishErasures()
	})
	return pending, err
}

func (tx *tx) erasurePending() bool { return tx.Int(`SELECT erasing FROM chatkeep`) != 0 }

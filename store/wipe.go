package store

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// This file takes what erasures have left off the disk. Each step is short, so that other calls can run between them.

// A step's size is in rows. These say how many rows other things count for.
const (
	bytesPerRow    = 1 << 10
	rowsPerChunk   = 256
	rowsPerSession = 8
	rowsPerPage    = 8 // of the file when it shrinks
)

// wiper is one pass over all that is waiting to leave the disk.
type wiper struct {
	db *database
	// rows is the size of a step, which shrinks once the disk is found to be full.
	rows int
	full bool
}

func (db *database) newWiper() *wiper { return &wiper{db: db, rows: limits.WipeRows} }

// wipeSessions deletes some rows of the sessions that have been erased, and reports whether there were any.
func (w *wiper) wipeSessions(tx *tx) bool {
	keys := tx.Ints(`SELECT session FROM purging ORDER BY session LIMIT +?`, max(w.rows/rowsPerSession, 1))
	if keys == nil {
		return false
	}
	var seqs []int64
	list, bytesLeft := sqltx.Numbers(keys), int64(w.rows*bytesPerRow)
	tx.Query(`SELECT seq, length(body) FROM messages WHERE session`+amongSeqs+` LIMIT +?2`, func(r sqlite.Row) {
		if bytesLeft > 0 {
			seqs, bytesLeft = append(seqs, r.Int(0)), bytesLeft-r.Int(1)
		}
	}, list, w.rows)
	areAll := len(seqs) < w.rows && bytesLeft > 0
	if seqs != nil {
		slices.Sort(seqs)
		tx.deleteRows(seqs)
	}
	if areAll {
		for _, table := range []string{"compactions", "undo", "details", "purging"} {
			tx.Exec(`DELETE FROM `+table+` WHERE session`+amongSeqs, list)
		}
	}
	return true
}

// wipeTables deletes some of whatever erasures have left in the tables, and reports whether there may be more.
func (w *wiper) wipeTables(tx *tx) bool {
	if w.wipeSessions(tx) {
		return true
	}
	// A small chunk is as likely as one of a megabyte, so these count by their size.
	few := max(w.rows/rowsPerChunk, 1)
	budget := int64(few * limits.ChunkBytes)
	for _, hash := range tx.Texts(`SELECT hash FROM chunk_refs WHERE message = ? LIMIT +?`, noMessage, w.rows) {
		if budget -= tx.Int(`SELECT length(data) FROM chunks WHERE hash = ?`, sqltx.Blob(hash)); budget < 0 {
			break
		}
		tx.Exec(`DELETE FROM chunk_refs WHERE message = ? AND hash = ?`, noMessage, sqltx.Blob(hash))
		tx.dropChunk(hash)
	}
	if tx.Wrote {
		return true
	}
	if tx.state().keyID == "" && tx.index().Clean() {
		return true
	}
	// Other calls may add chunks, receipts and old titles between any two steps, so the step that takes the last must end the erasure.
	const anyArriving = `SELECT 1 FROM arriving LIMIT 1`
	if tx.Int(anyArriving) != 0 { // a sync that still needs them asks again
		tx.Exec(`DELETE FROM arriving WHERE rowid IN (SELECT rowid FROM arriving LIMIT +?)`, few)
	}
	return tx.Int(anyArriving) != 0 || tx.forgetChecksums(w.rows)
}

// write runs one step in a transaction. On a full disk it spends the reserve, then takes smaller steps, and
// as a last resort drops the search index. The caller holds the lock.
func (w *wiper) write(step func(*tx) (more bool)) (more bool, err error) {
	run := func(tx *tx) error {
		tx.state()
		tx.purpose, tx.erased = erasing, true
		more = step(tx)
		return nil
	}
	for {
		if w.full {
			_, err = w.db.withReserve(run)
		} else {
			_, err = w.db.run(uninterrupted{}, true, run)
		}
		switch {
		case !ErrStorageFull.Is(err):
			return more, err
		case !w.full:
			w.full = true
		case w.rows > 1:
			w.rows = max(w.rows/4, 1)
		case w.db.dropIndex() != nil:
			return false, err
		}
	}
}

// step takes the next step, and reports whether no erasure is left. The caller holds the lock. Other calls may
// erase between two steps, so the one that ends an erasure has itself found the tables clean.
func (w *wiper) step() (done bool, err error) {
	db, newest := w.db, int64(0)
	_, err = db.run(uninterrupted{}, false, func(tx *tx) error {
		newest = tx.Int(`SELECT erasing FROM chatkeep`)
		return nil
	})
	if err != nil || newest == 0 {
		return err == nil, err
	}
	if more, err := w.write(w.wipeTables); more || err != nil {
		return false, err
	}
	if conn, ok := db.conn.(sqlite.Shrinker); ok && !w.full && conn.Shrink(max(2*w.rows/rowsPerPage, 1)) {
		return false, nil
	}
	if err := db.readers.withoutLongReads(db.conn.Reclaim); err != nil {
		return false, AsError(err)
	}
	more, err := w.write(func(tx *tx) bool {
		tx.rescheduled = true
		tx.Exec(`UPDATE chatkeep SET erasing = 0 WHERE erasing = ?`, newest) // unless another process has erased more
		return tx.erasurePending()
	})
	return !more && err == nil, err
}

// finishErasures finishes every erasure: its text leaves the tables, the log and the free pages.
// The caller holds the lock, which is lent between the steps to any call that is waiting.
func (db *database) finishErasures() error {
	for w := db.newWiper(); ; {
		if done, err := w.step(); done || err != nil {
			return err
		}
		db.unlock()
		db.busy <- struct{}{}
	}
}

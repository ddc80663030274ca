package store

import (
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/sqltx"
)

// On a full disk even a deletion needs room. The engine therefore keeps a reserve, which an ordinary
// write must leave whole, and which the writes that lead to free space may spend.

// purpose is what a write is for.
type purpose int

const (
	storing purpose = iota
	// tidying moves sessions to the trash, or back. That frees nothing yet, so it leaves enough to purge them.
	tidying
	erasing
)

// share is how much of the reserve must be left after the write.
func (p purpose) share() float64 { return [...]float64{storing: 1, tidying: 0.5, erasing: 0}[p] }

// updateEvenIfFull is [update] for a write that must work on a full disk. There fn runs again after a rollback.
func updateEvenIfFull[T any](s *Store, p purpose, fn func(*tx) (T, error)) (T, error) {
	return update(s, func(tx *tx) (T, error) {
		tx.purpose = max(tx.purpose, p)
		return fn(tx)
	})
}

// retryOnFullDisk runs a write that found no room: with the reserve and, failing that, in the search index's place.
func (db *database) retryOnFullDisk(fn func(*tx) error) (*tx, error) {
	tx, err := db.withReserve(fn)
	if ErrStorageFull.Is(err) && db.dropIndex() == nil {
		tx, err = db.withReserve(fn)
	}
	if ErrStorageFull.Is(err) {
		err = chat.Wrap(ErrStorageFull.With("storage is too full even to record this, and nothing was changed; purge a few sessions at a time, or free some space"), err)
	}
	return tx, err
}

func (db *database) withReserve(fn func(*tx) error) (*tx, error) {
	if db.conn != nil { // the store may be closed between two steps of an erasure
		if err := db.conn.Release(); err != nil {
			return nil, AsError(err)
		}
	}
	return db.run(uninterrupted{}, true, fn)
}

// dropIndex empties the search index to make room. Until it is rebuilt, a search reads the messages.
func (db *database) dropIndex() error {
	_, err := db.withReserve(func(tx *tx) error {
		tx.purpose = erasing
		if tx.index().Through == 0 {
			return ErrStorageFull
		}
		tx.noteErasure()
		tx.discard(tx.index().Reset)
		return nil
	})
	if err != nil {
		return err
	}
	return db.readers.withoutLongReads(db.conn.Reclaim)
}

// discard runs drop, whose tables leave the disk only when the erasure that the caller notes is finished.
func (tx *tx) discard(drop func()) {
	tx.discarded = true
	sqltx.Must(tx.Conn.Discard(drop))
}

package store

import (
	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/schema"
	"github.com/chatkeep/chatkeep/internal/streams"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Info says which store this is.
type Info struct {
	// Identity is made with the store, and anew by [Store.Erase].
	Identity string
	Closed   bool
	// KeyID is set if the store is the hub of an end-to-end encrypted account. It changes with the account's key,
	// and tells nothing of that.
	KeyID string
}

// Info says which store this is. It works on a closed store too.
func (s *Store) Info() (Info, error) {
	return callEvenIfErased(s, reading, func(tx *tx) (Info, error) { return tx.info(), nil })
}

func (tx *tx) info() (info Info) {
	tx.Query(`SELECT identity, closed, key_id FROM chatkeep`, func(r sqlite.Row) {
		info = Info{Identity: r.Text(0), Closed: r.Int(1) != 0, KeyID: r.Text(2)}
	})
	return info
}

// EraseOptions adjusts [Store.Erase].
type EraseOptions struct {
	// Confirm must be set.
	Confirm bool
	// Key makes the call safe to repeat even after a restart: the store that follows is not erased.
	Key string
}

// Erase closes an account. It erases everything, the trash and the audit log included, and leaves
// only a marker. Every later call fails with [ErrClosed], until [Store.Restart].
func (s *Store) Erase(o EraseOptions) error {
	if !o.Confirm {
		return chat.Advise(ErrNeedsConfirmation, "closing the store erases every session for good, the trash included", chat.SetConfirm)
	}
	_, err := callEvenIfErased(s, writing, func(tx *tx) (any, error) {
		key := int64(transcript.HashID(o.Key) >> 11)
		if tx.state().closed || o.Key != "" && tx.Int(`SELECT closed_by FROM chatkeep`) == key {
			return nil, nil
		}
		tx.purpose = erasing
		tx.discard(func() { schema.Drop(&tx.Tx) })
		schema.Upgrade(&tx.Tx, 0, tx.clock.NewID)
		tx.Exec(`UPDATE chatkeep SET closed = 1, restarted = 1, closed_by = ?`, key)
		tx.noteErasure()
		tx.cached, tx.db.mayRefuse, tx.db.recentRedactions = nil, true, nil
		tx.db.streams = streams.Tracker{Shared: tx.db.streams.Shared}
		return nil, nil
	})
	return err
}

// Restart opens a closed store again, empty and with a new identity. It leaves an open one alone.
// It first finishes the erasure, and fails if it cannot, since a new row could keep erased text in the page that it takes.
func (s *Store) Restart() (Info, error) {
	if build.Full { // a browser's store has no other process to hold that up, and finishes it on opening
		info, err := s.Info()
		if info.Closed {
			_, err = s.FinishErasure()
		}
		if err != nil {
			return Info{}, err
		}
	}
	return callEvenIfErased(s, writing, func(tx *tx) (Info, error) {
		if tx.state().closed {
			tx.Exec(`UPDATE chatkeep SET closed = 0`)
		}
		return tx.info(), nil
	})
}

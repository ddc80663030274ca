package store

import (
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// RestoreSession takes a session out of the trash, whole. It returns one that is not in it unchanged.
// Restoring a session that a sync has held overrules its purge on every device.
func (s *Store) RestoreSession(id string) (Session, error) {
	return updateEvenIfFull(s, tidying, func(tx *tx) (Session, error) {
		found := tx.find(id)
		if found == nil && tx.purged(id) {
			return Session{}, ErrNotFound.With("session %q was purged from the trash, which is final", id)
		} else if found == nil {
			return Session{}, noSession(id)
		}
		tx.untrash(found)
		return found.Session, nil
	})
}

// RestoreSessions is [Store.RestoreSession] for many sessions, in one transaction. It returns how many left
// the trash, and passes over any that has been erased or restored meanwhile.
//
// The scope needs a token, ids or both. The token is that of a [TrashPage], for all that the trash held then,
// or from [Store.Undoable], for what one deletion took.
func (s *Store) RestoreSessions(scope Scope) (int, error) {
	return updateEvenIfFull(s, tidying, func(tx *tx) (n int, err error) {
		ids, sweep := scope.IDs, sweepTrash
		selected := func(by selector) []string { return tx.trashedOnes(by, scope.IDs) }
		if parseToken(scope.Token).Sweep == sweepUndo {
			sweep, selected = sweepUndo, tx.stillTaken
		}
		if scope.Token != "" {
			_, ids, err = tx.scoped(tx.selector(sweep, nil), selected, scope)
		} else if ids == nil {
			err = ErrInvalid.With("a restore needs a token or ids; a deletion and a listing of the trash each give a token")
		}
		for _, id := range ids {
			if found := tx.find(id); found != nil && tx.untrash(found) {
				n++
			}
		}
		return n, err
	})
}

// untrash reports whether the session was in the trash.
func (tx *tx) untrash(s *transcript.Session) bool {
	if s.Hold != transcript.NotHeld {
		tx.saveDecision(s.ID, replica.Decision{ID: tx.clock.NewID(), Kind: replica.Restored})
		tx.resend(s)
	}
	if s.DeletedAt == 0 {
		return false
	}
	s.LeaveTrash(&tx.clock, chat.ReasonUser)
	tx.saveTrashSeen(s.ID, nil)
	tx.audit(ActionRestore, chat.ReasonUser, s)
	tx.save(s)
	return true
}

// Undoable runs remove, whose calls on the store that it is given form one transaction. It returns a token with
// which [Store.RestoreSessions] brings back just the sessions that remove moved to the trash.
//
// As with [Store.Once], remove must use only that store, and runs again after a rollback if the disk is full.
func (s *Store) Undoable(remove func(*Store) error) (token string, err error) {
	err = s.transact(writing, func(tx *tx) error {
		const newest = `SELECT coalesce(max(seq), 0) FROM audit`
		after := tx.Int(newest)
		if err := remove(&Store{database: s.database, ctx: s.ctx, within: tx}); err != nil {
			return err
		}
		by := tx.selector(sweepUndo, nil)
		by.AuditAfter, by.AuditThrough = after, tx.Int(newest)
		token = by.token()
		return nil
	})
	return token, err
}

// stillTaken returns the sessions that one transaction moved to the trash and that are there for no other reason:
// none has left since, and no deletion on another device has taken this one's place.
func (tx *tx) stillTaken(by selector) []string {
	return tx.Texts(`
		SELECT s.id FROM audit a CROSS JOIN sessions s ON s.id = a.session_id
		WHERE a.seq > ?1 AND a.seq <= ?2 AND a.action = 'trash' AND a.at = ?3 AND s.deleted_at = ?3
			AND NOT EXISTS (SELECT 1 FROM audit later WHERE later.session_id = s.id AND later.seq > a.seq AND later.action != 'redact')
		ORDER BY a.seq`, by.AuditAfter, by.AuditThrough, by.Now)
}

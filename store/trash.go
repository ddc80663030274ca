package store

import (
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/cursor"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// DeleteSession moves a session to the trash, and reports whether it was outside. Its children stay.
func (s *Store) DeleteSession(id string) (bool, error) {
	return s.deleteWhere(id, chat.ReasonUser, func(*tx, *transcript.Session) bool { return true })
}

// DeleteIfEmpty is [Store.DeleteSession] for a session that is untitled, childless and without
// messages of any state. It leaves any other alone.
func (s *Store) DeleteIfEmpty(id string) (bool, error) {
	return s.deleteWhere(id, chat.ReasonIfEmpty, func(tx *tx, s *transcript.Session) bool {
		return tx.Int(`
			SELECT 1 FROM sessions s WHERE key = ? AND title IS NULL AND `+hasNoRow+`
				AND NOT EXISTS (SELECT 1 FROM sessions child WHERE child.parent_id = s.id)`, s.Key) != 0
	})
}

func (s *Store) deleteWhere(id, reason string, allowed func(*tx, *transcript.Session) bool) (bool, error) {
	return updateEvenIfFull(s, tidying, func(tx *tx) (bool, error) {
		found, err := tx.writable(id)
		if ErrTrashed.Is(err) || err == nil && !allowed(tx, found) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		tx.trash(reason, id)
		return true, nil
	})
}

// DeleteSessions moves sessions to the trash, and returns how many. It passes over unknown ids.
func (s *Store) DeleteSessions(ids []string) (int, error) {
	return updateEvenIfFull(s, tidying, func(tx *tx) (int, error) { return tx.trash(chat.ReasonUser, ids...), nil })
}

// TrashPage is one page of the trash.
type TrashPage struct {
	SessionPage
	// Token, in a [Scope], limits [Store.EmptyTrash] or [Store.RestoreSessions] to what the whole trash holds now.
	Token string
}

// Trash lists the trash, most recently deleted first. A limit of 0 means [DefaultLimit].
func (s *Store) Trash(limit int, after string) (TrashPage, error) {
	limit, err := pageLimit(limit)
	if err != nil {
		return TrashPage{}, err
	}
	key, err := cursor.Parse(after, 2)
	if err != nil {
		return TrashPage{}, err
	}
	return view(s, func(tx *tx) (TrashPage, error) {
		// One deletion gives many sessions the same time, and SQLite would pass over those on earlier pages one by one.
		page := tx.sessionPage(limit, func(s *transcript.Session) string { return cursor.Of(s.DeletedAt, float64(s.Key)) },
			`SELECT `+shownColumns+withDetails+`
			WHERE s.key IN (
				SELECT key FROM (SELECT key FROM sessions WHERE deleted_at = ?1 AND key < ?2 ORDER BY key DESC LIMIT +?3)
				UNION ALL SELECT key FROM (SELECT key FROM sessions WHERE deleted_at < ?1 ORDER BY deleted_at DESC, key DESC LIMIT +?3))
			ORDER BY s.deleted_at DESC, s.key DESC LIMIT +?3`, key[0], key[1], limit+1)
		page.Total = tx.total(shelfTrashed, shelfTrashed, "")
		return TrashPage{page, tx.selector(sweepTrash, nil).token()}, nil
	})
}

// Purge erases one session that is in the trash. This is final.
func (s *Store) Purge(id string) error {
	_, err := updateEvenIfFull(s, erasing, func(tx *tx) (any, error) {
		found := tx.find(id)
		if found == nil || found.DeletedAt == 0 {
			return nil, ErrNotFound.With("there is no session %.300q in the trash", id)
		}
		tx.purge(found)
		return nil, nil
	})
	return err
}

// purge carries out a person's erasure of a session that is in the trash. Its tombstone travels to every device.
func (tx *tx) purge(s *transcript.Session) {
	tx.audit(ActionPurge, chat.ReasonUser, s)
	tx.saveTrashSeen(s.ID, nil) // first, so that the tombstone can have its pages
	tx.overrule(replica.Void, s.ID)
	tx.saveDecision(s.ID, replica.Decision{ID: tx.clock.NewID(), Kind: replica.Purged, Stamp: tx.clock.Stamp(s), Seen: tx.seenOf(s)})
	tx.eraseSession(s)
}

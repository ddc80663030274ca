package store

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// This file has the calls that change a transcript. Package transcript has their rules.

// Guard protects a write to a transcript against a stale or careless caller.
type Guard struct {
	// ExpectedVersion, if set, must be the session's Version, or the write fails with [ErrStale].
	ExpectedVersion string
	// ConfirmEmpty allows a rewind or replace that leaves nothing live.
	ConfirmEmpty bool
}

// editing describes a call that rearranges a session's tree.
type editing struct {
	sessionID string
	// near gives the ids of the messages that the call may reach from the head. If it is nil, or gives none, that may be all.
	near func(*tx, *transcript.Session) []string
	// inputs are the messages that the call stores.
	inputs []transcript.Input
}

func around(ids ...string) func(*tx, *transcript.Session) []string {
	return func(*tx, *transcript.Session) []string { return ids }
}

// edit runs an operation on a session that is not in the trash, and writes its result.
func (s *Store) edit(call editing, operation func(*transcript.Edit) (transcript.ChangeSet, error)) (Written, error) {
	return update(s, func(tx *tx) (Written, error) { return tx.edit(call, operation) })
}

func (tx *tx) edit(call editing, operation func(*transcript.Edit) (transcript.ChangeSet, error)) (Written, error) {
	s, err := tx.writable(call.sessionID)
	if err != nil {
		return Written{}, err
	}
	var near []string
	if call.near != nil {
		near = call.near(tx, s)
	}
	changes, err := operation(tx.rules().OpenToEdit(s, near))
	if err != nil {
		return Written{}, err
	}
	return tx.noteWithheld(tx.write(changes), s, call.inputs), nil
}

// Amendment is a change that a caller made to its own copy of a transcript, which may be out of date.
type Amendment struct {
	Guard
	// After is the id of the last row that the caller left as it was, or "" if there is none.
	After string
	// Seen is what followed that row in the caller's copy, under the rows' own ids.
	Seen []json.RawMessage
	// Messages is what follows it now.
	Messages []json.RawMessage
}

// Amend applies a caller's change without undoing anything that the caller had not seen. A changed
// user turn becomes a version, any other changed message a revision, and dropped turns [Rewound].
// New turns go after those that others have added. A change that would displace what others wrote is
// stored as a branch, and the head stays.
func (s *Store) Amend(sessionID string, a Amendment) (Written, error) {
	seen, badSeen := s.parse(a.Seen, true)
	inputs, err := s.parse(a.Messages, false)
	if err = cmp.Or(badSeen, err); err != nil {
		return Written{}, err
	}
	change := transcript.Amendment{Guard: transcript.Guard(a.Guard), After: a.After, Seen: seen, Messages: inputs}
	return s.edit(editing{sessionID, around(change.Reach()...), inputs}, func(e *transcript.Edit) (transcript.ChangeSet, error) {
		return e.Amend(change)
	})
}

// Replace makes messages the live transcript, for a caller that holds the whole of it. Every row
// that matches is reused, on any branch, so saving the same list again writes nothing. Live turns
// that the list lacks become [Rewound], which needs an ExpectedVersion. A known id with a new body
// or parent becomes a version: a row with a fresh id, and the caller's as its OriginID. So does
// a turn without an id that has only moved, as when the system prompt before it changes.
func (s *Store) Replace(sessionID string, messages []json.RawMessage, g Guard) (Written, error) {
	inputs, err := s.parse(messages, false)
	if err != nil {
		return Written{}, err
	}
	return s.edit(editing{sessionID, nil, inputs}, func(e *transcript.Edit) (transcript.ChangeSet, error) {
		return e.Replace(inputs, transcript.Guard(g))
	})
}

// CompactOptions adjusts [Store.Compact].
type CompactOptions struct {
	Guard
	// Through is the last live message that the summary covers. Without it the summary covers all,
	// and ExpectedVersion is required, so that it covers no turn that its writer had not seen.
	Through string
}

// Compact lets summary, which may be empty, stand in for the start of the transcript. The covered
// turns become [Compacted], and those after them stay live.
func (s *Store) Compact(sessionID string, summary []json.RawMessage, o CompactOptions) (Written, error) {
	inputs, err := s.parse(summary, false)
	if err != nil {
		return Written{}, err
	}
	return s.edit(editing{sessionID, nil, inputs}, func(e *transcript.Edit) (transcript.ChangeSet, error) {
		return e.Compact(inputs, o.Through, transcript.Guard(o.Guard))
	})
}

// ReviseOptions adjusts [Store.Revise].
type ReviseOptions struct {
	Guard
	// ExpectedRevision, if set, must be the message's Revision, or the write fails with [ErrStale].
	ExpectedRevision int
}

// Revise gives a message a new body, as for a tool approval or a thumbs-up. Its id, timestamp and
// children stay, and so does the head. [Store.Revisions] has the earlier bodies.
func (s *Store) Revise(sessionID, messageID string, message json.RawMessage, o ReviseOptions) (Written, error) {
	in, err := s.parseOne(message)
	if err != nil {
		return Written{}, err
	}
	return s.edit(editing{sessionID, around(messageID), nil}, func(e *transcript.Edit) (transcript.ChangeSet, error) {
		return e.Revise(messageID, in, o.ExpectedRevision, transcript.Guard(o.Guard))
	})
}

// Rewind takes a live message and all after it out of the transcript. They become [Rewound].
func (s *Store) Rewind(sessionID, messageID string, g Guard) (Written, error) {
	return s.edit(editing{sessionID, around(messageID), nil}, func(e *transcript.Edit) (transcript.ChangeSet, error) {
		return e.Rewind(messageID, transcript.Guard(g))
	})
}

// RewindToTurn is [Store.Rewind] for the nth live user turn, from 0. It needs an ExpectedVersion,
// since a position means nothing in a transcript that has changed.
func (s *Store) RewindToTurn(sessionID string, ordinal int, g Guard) (Written, error) {
	return s.edit(editing{sessionID: sessionID}, func(e *transcript.Edit) (transcript.ChangeSet, error) {
		return e.RewindToTurn(ordinal, transcript.Guard(g))
	})
}

// Restore makes a message live, on the branch to its newest leaf, and lifts any compaction that
// covers it. The id names one row exactly, so that an earlier version can be restored. Only if
// [Store.RemoveMessage] took that id to mean a later version, it takes that removal back first.
func (s *Store) Restore(sessionID, messageID string, g Guard) (Written, error) {
	// The leaf is the head, or among the rows since the message that are left out. If those are many, a tail is too long.
	since := func(tx *tx, s *transcript.Session) []string {
		ids := tx.Texts(`
			SELECT id FROM messages
			WHERE session = ?1 AND state IN (3, 5) AND parent >= (SELECT seq FROM messages WHERE session = ?1 AND id = ?2)
			LIMIT +?3`, s.Key, messageID, limits.TailRows)
		if len(ids) == limits.TailRows {
			return nil
		}
		return append(ids, messageID)
	}
	return s.edit(editing{sessionID, since, nil}, func(e *transcript.Edit) (transcript.ChangeSet, error) {
		return e.Restore(messageID, transcript.Guard(g))
	})
}

// RemoveMessage takes one message out of the transcript. It becomes [Removed], and its children stay.
func (s *Store) RemoveMessage(sessionID, messageID string, g Guard) (Written, error) {
	return s.edit(editing{sessionID, around(messageID), nil}, func(e *transcript.Edit) (transcript.ChangeSet, error) {
		return e.Remove(messageID, transcript.Guard(g))
	})
}

// Undo takes back the session's last rewind, replace or compaction, and the next time the one before.
// Turns that were added after an undone rewind become [Rewound].
func (s *Store) Undo(sessionID string, g Guard) (Written, error) {
	return update(s, func(tx *tx) (Written, error) {
		found, err := tx.writable(sessionID)
		if err == nil {
			err = transcript.Guard(g).Check(found)
		}
		for err == nil {
			var step *transcript.UndoStep
			tx.Query(`
				DELETE FROM undo WHERE session = ?1 AND seq = (SELECT max(seq) FROM undo WHERE session = ?1)
				RETURNING head_id, lift, lay`,
				func(r sqlite.Row) {
					step = &transcript.UndoStep{HeadID: r.Text(0), Lift: slices.Collect(rawjson.Strings(r.Text(1))), Lay: slices.Collect(rawjson.Strings(r.Text(2)))}
				}, found.Key)
			if step == nil {
				err = ErrInvalid.With("session %q has no rewind, replace or compaction to undo; restore a message by its id instead", sessionID)
			} else if changes, undone := tx.rules().OpenToEdit(found, step.Reach()).Undo(*step); undone {
				return tx.write(changes), nil
			}
		}
		return Written{}, err
	})
}

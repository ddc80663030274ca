package store

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/chatkeep/chatkeep/internal/transcript"
)

// AppendOptions adjusts [Store.Append].
type AppendOptions struct {
	Guard
	// ParentID is the message to continue from: nil for the head, and "" for a new root.
	ParentID *string
}

// Append adds messages, each a child of the one before, and moves the head to the last.
// It reopens an ended session. A message whose id is known is skipped, which makes the call safe to
// repeat; if its body differs, the call fails with [ErrIDConflict].
func (s *Store) Append(sessionID string, messages []json.RawMessage, o AppendOptions) (Written, error) {
	if len(messages) == 0 {
		return Written{}, ErrInvalid.With("messages is empty; give at least one")
	}
	inputs, err := s.parse(messages, false)
	if err != nil {
		return Written{}, err
	}
	size := 0
	for i := range inputs {
		size += len(inputs[i].Body)
	}
	return call(s, accessToAdd(size), func(tx *tx) (Written, error) { return tx.append(sessionID, inputs, o) })
}

func (tx *tx) append(sessionID string, inputs []transcript.Input, o AppendOptions) (Written, error) {
	s := tx.findBrief(sessionID)
	if s == nil {
		return Written{}, tx.checkWritable(sessionID, s)
	}
	ids, conflict := tx.rules().FindStored(s, inputs)
	if conflict == nil && !slices.Contains(ids, "") {
		return tx.noteWithheld(writtenOf(s, ids), s, inputs), nil // a repeat
	}
	if err := cmp.Or(tx.checkWritable(sessionID, s), conflict, transcript.Guard(o.Guard).Check(s)); err != nil {
		return Written{}, err
	}
	allNew := !slices.ContainsFunc(ids, func(id string) bool { return id != "" })
	if atHead := o.ParentID == nil || *o.ParentID == s.HeadID && allNew; atHead && s.EndedAt == 0 && !inputs[0].Aside {
		return tx.noteWithheld(tx.write(tx.rules().AppendAtHead(s, inputs, ids)), s, inputs), nil
	}
	near := transcript.IDsOf(inputs)
	if o.ParentID != nil {
		if near = append(near, *o.ParentID); *o.ParentID == "" {
			near = nil
		}
	}
	return tx.edit(editing{sessionID, around(near...), inputs}, func(e *transcript.Edit) (transcript.ChangeSet, error) {
		return e.Append(inputs, ids, o.ParentID)
	})
}

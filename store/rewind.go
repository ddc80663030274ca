package store

import (
	"encoding/json"
	"slices"
)

// rearrange runs change on the tree of a session that is not in the trash.
func (s *Store) rearrange(sessionID string, change func(*edit) (Written, error)) (Written, error) {
	return update(s, func(tx *tx) (Written, error) {
		found, err := tx.writable(sessionID)
		if err != nil {
			return Written{}, err
		}
		return change(tx.edit(found))
	})
}

// Rewind takes a live message and all after it out of the transcript. They become [Rewound].
func (s *Store) Rewind(sessionID, messageID string, g Guard) (Written, error) {
	return s.rearrange(sessionID, func(e *edit) (Written, error) {
		target, err := e.lookUp(messageID)
		if err != nil {
			return Written{}, err
		}
		if target.state == Live && target.prev == 0 {
			if err := g.allowEmpty(); err != nil {
				return Written{}, err
			}
		}
		if err := g.check(e.session); err != nil {
			return Written{}, err
		}
		return e.rewind(target)
	})
}

// RewindToTurn is [Store.Rewind] for the nth live user turn, from 0. It needs an ExpectedVersion,
// since a position means nothing in a transcript that has changed.
func (s *Store) RewindToTurn(sessionID string, ordinal int, g Guard) (Written, error) {
	return s.rearrange(sessionID, func(e *edit) (Written, error) {
		live := e.layOut(e.tree.head).live()
		turns := slices.DeleteFunc(slices.Clone(live), func(n *node) bool { return n.role != "user" })
		exists := ordinal >= 0 && ordinal < len(turns)
		if exists && turns[ordinal] == live[0] {
			if err := g.allowEmpty(); err != nil {
				return Written{}, err
			}
		}
		if err := g.require(e.session, "a rewind by ordinal"); err != nil {
			return Written{}, err
		}
		if !exists {
			return Written{}, ErrInvalid.With("ordinal %d is out of range: the transcript has %d live user turns", ordinal, len(turns))
		}
		return e.rewind(turns[ordinal])
	})
}

func (e *edit) rewind(target *node) (Written, error) {
	shown := e.layOut(e.tree.head).shown
	i := slices.Index(shown, target)
	if i < 0 {
		return Written{}, notLive(target)
	}
	before := e.snapshot()
	switch {
	case i > 0:
		e.tree.head = shown[i-1]
	case target.overlay == nil:
		e.tree.head = target.parent
	default:
		e.tree.head = nil // any path through the covered turns would show this summary
	}
	return e.commitUndoably(before), nil
}

func notLive(n *node) error {
	return ErrInvalid.With("message %q is %s, not live; read the transcript again, or restore the message first", n.id, n.state)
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
	inputs, err := parseMessages(summary)
	if err != nil {
		return Written{}, err
	}
	return s.rearrange(sessionID, func(e *edit) (Written, error) {
		shown := e.layOut(e.tree.head).shown
		through, err := e.compactionEnd(shown, o)
		if err != nil {
			return Written{}, err
		}
		before := e.snapshot()
		overlay := &overlay{id: e.newID(), throughID: through.id, through: through, stamp: e.stamp(e.session)}
		e.addOverlay(overlay)
		last := through
		for _, in := range inputs {
			last = e.grow(in, last, overlay)
		}
		if through == shown[len(shown)-1] {
			e.tree.head = last
		}
		return withIDs(e.commitUndoably(before), idsOf(overlay.summary)), nil
	})
}

func (e *edit) compactionEnd(shown []*node, o CompactOptions) (*node, error) {
	if o.Through == "" {
		if err := o.require(e.session, "a compaction without through"); err != nil {
			return nil, err
		}
		if len(shown) == 0 {
			return nil, ErrInvalid.With("session %q has no live message to compact", e.ID)
		}
		return shown[len(shown)-1], nil
	}
	if err := o.check(e.session); err != nil {
		return nil, err
	}
	through, err := e.lookUp(o.Through)
	if err == nil && !slices.Contains(shown, through) {
		err = notLive(through)
	}
	return through, err
}

// Restore makes a message live, on the branch to its newest leaf, and lifts any compaction that
// covers it. The id names one row exactly, so that an earlier version can be restored.
func (s *Store) Restore(sessionID, messageID string, g Guard) (Written, error) {
	return s.rearrange(sessionID, func(e *edit) (Written, error) {
		if err := g.check(e.session); err != nil {
			return Written{}, err
		}
		n := e.byID[messageID]
		if n == nil {
			return Written{}, noMessage(e.session, messageID)
		}
		// Taking back a removal does not also switch the branch.
		if !n.removed || !slices.Contains(e.layOut(e.tree.head).shown, n) {
			e.showBranchOf(n)
		}
		e.setRemoved(n, false)
		return e.commit(), nil
	})
}

func (e *edit) showBranchOf(n *node) {
	leaf := n.newestLeaf()
	if leaf == nil {
		leaf = n.anchor().newestLeaf() // a summary stands in on every branch below what it covers
	}
	if e.tree.head = leaf; !e.reveal(n) {
		e.tree.head = n
		e.reveal(n)
	}
}

// RemoveMessage takes one message out of the transcript. It becomes [Removed], and its children stay.
func (s *Store) RemoveMessage(sessionID, messageID string, g Guard) (Written, error) {
	return s.rearrange(sessionID, func(e *edit) (Written, error) {
		if err := g.check(e.session); err != nil {
			return Written{}, err
		}
		n, err := e.lookUp(messageID)
		if err != nil {
			return Written{}, err
		}
		e.setRemoved(n, true)
		return e.commit(), nil
	})
}

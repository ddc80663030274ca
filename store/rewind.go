package store

import "slices"

// Rewind takes a live message and all after it out of the transcript. They become [Rewound].
func (s *Store) Rewind(sessionID, messageID string, g Guard) (Written, error) {
	return s.rearrange(sessionID, around(messageID), func(e *edit) (Written, error) {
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
	return s.rearrange(sessionID, anywhere, func(e *edit) (Written, error) {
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

package transcript

import (
	"cmp"
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
)

// Rewind takes a live message and all after it out of the transcript.
func (e *Edit) Rewind(id string, g Guard) (ChangeSet, error) {
	target, err := e.Find(id)
	if err == nil && target.State == chat.Live && target.Prev == 0 {
		err = g.allowEmpty()
	}
	if err = cmp.Or(err, g.Check(e.Session)); err != nil {
		return ChangeSet{}, err
	}
	return e.rewind(target)
}

// RewindToTurn is [Edit.Rewind] for the nth live user turn, from 0.
func (e *Edit) RewindToTurn(ordinal int, g Guard) (ChangeSet, error) {
	live := e.Live()
	turns := slices.DeleteFunc(slices.Clone(live), func(n *Node) bool { return n.Role != "user" })
	exists := ordinal >= 0 && ordinal < len(turns)
	var err error
	if exists && turns[ordinal] == live[0] {
		err = g.allowEmpty()
	}
	if err = cmp.Or(err, g.require(e.Session, "a rewind by ordinal")); err != nil {
		return ChangeSet{}, err
	} else if !exists {
		return ChangeSet{}, chat.ErrInvalid.With("ordinal %d is out of range: the transcript has %d live user turns", ordinal, len(turns))
	}
	return e.rewind(turns[ordinal])
}

func (e *Edit) rewind(target *Node) (ChangeSet, error) {
	shown := e.layOut(e.head).shown
	i := slices.Index(shown, target)
	if i < 0 {
		return ChangeSet{}, notLive(target)
	}
	switch {
	case i > 0:
		e.head = shown[i-1]
	case target.overlay == nil:
		e.head = target.parent
	default:
		e.head = nil // any path through the covered turns would show this summary
	}
	return e.commitUndoably(), nil
}

func notLive(n *Node) error {
	return chat.ErrInvalid.With("message %q is %s, not live; read the transcript again, or restore the message first", n.ID, n.State)
}

package transcript

import (
	"cmp"
	"slices"
)

// Restore makes a message live, on the branch to its newest leaf, and lifts any compaction that covers it.
func (e *Edit) Restore(id string, g Guard) (ChangeSet, error) {
	if err := g.Check(e.Session); err != nil {
		return ChangeSet{}, err
	}
	n := e.exactly(id)
	if n == nil {
		return ChangeSet{}, NoMessage(e.Session, id)
	}
	shown := e.layOut(e.head).shown
	if i := slices.IndexFunc(shown, func(m *Node) bool { return m.Removed && m.Origin == id }); i >= 0 {
		n = shown[i]
	}
	// Taking back a removal does not also switch the branch.
	if !n.Removed || !slices.Contains(shown, n) {
		e.showBranchOf(n)
	}
	e.setRemoved(n, false)
	return e.commit(), nil
}

func (e *Edit) showBranchOf(n *Node) {
	leaf := e.newestLeaf(n)
	if leaf == nil {
		leaf = e.newestLeaf(n.anchor()) // a summary stands in on every branch below what it covers
	}
	if e.head = leaf; !e.reveal(n) {
		e.head = n
		e.reveal(n)
	}
}

// Remove takes one message out of the transcript, and leaves its children.
func (e *Edit) Remove(id string, g Guard) (ChangeSet, error) {
	n, err := e.Find(id)
	if err == nil && n.ID == GapID {
		err = ErrGap
	}
	if err = cmp.Or(g.Check(e.Session), err); err != nil {
		return ChangeSet{}, err
	}
	e.setRemoved(n, true)
	return e.commit(), nil
}

package transcript

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
)

// Replace makes inputs the live transcript. It reuses every row that matches, on any branch.
func (e *Edit) Replace(inputs []Input, g Guard) (ChangeSet, error) {
	seen := map[string]bool{}
	for _, in := range inputs {
		if in.ID != "" && seen[in.ID] {
			return ChangeSet{}, chat.ErrInvalid.With("the id %q is in the list twice; a transcript has each message once", in.ID)
		}
		seen[in.ID] = true
	}
	old := e.Live()
	if len(inputs) == 0 && len(old) > 0 {
		if err := g.allowEmpty(); err != nil {
			return ChangeSet{}, err
		}
	}
	if err := g.Check(e.Session); err != nil {
		return ChangeSet{}, err
	}
	list, kept := e.match(inputs, old)
	if len(list) == 0 && len(inputs) > 0 {
		if first := e.known(inputs[0].ID); first != nil && !e.canStart(first.Base()) {
			return ChangeSet{}, chat.ErrInvalid.With("the list starts at message %q, in the middle of the transcript; send the whole transcript, or append", first.ID)
		}
	}
	// Rows that cannot be shown in just this order, as around a summary, are given up one by one.
	for len(list) > kept || kept < len(old) {
		if e.show(list) {
			break
		}
		e.revert()
		list, kept = list[:len(list)-1], min(kept, len(list)-1)
	}
	for _, n := range list {
		e.setRemoved(n, false)
	}
	for _, in := range e.inheritIDs(inputs[len(list):], old[kept:], list) {
		e.head = e.addMessage(in, e.head, nil)
		list = append(list, e.head)
		e.Reopen(e.env.Clock)
	}
	listed := make(map[*Node]bool, len(list))
	for _, n := range list {
		listed[n] = true
	}
	if slices.ContainsFunc(old, func(n *Node) bool { return !listed[n] }) {
		if err := g.require(e.Session, "a list that drops live turns"); err != nil {
			return ChangeSet{}, err
		}
	}
	return e.commitUndoably().withIDs(list), nil
}

// match returns the rows that already hold the start of inputs, and how many of those are the start of old.
func (e *Edit) match(inputs []Input, old []*Node) (list []*Node, kept int) {
	var last *Node
	for i, in := range inputs {
		if kept == i && i < len(old) && e.holdsMessage(old[i], in) {
			last = old[i]
			kept++
		} else if in.ID != "" && e.known(in.ID) == nil {
			break // no row can hold it, so no branch need be read
		} else if last = e.bestOf(e.successors(last), inputs[i:]); last == nil {
			break
		}
		list = append(list, last)
	}
	return list, kept
}

// bestOf returns the candidate that holds inputs[0]. Of several, as with two equal turns, it
// prefers one that goes on as the list does.
func (e *Edit) bestOf(candidates []*Node, inputs []Input) *Node {
	matches := slices.DeleteFunc(candidates, func(n *Node) bool { return !e.holdsMessage(n, inputs[0]) })
	if len(matches) == 0 {
		return nil
	}
	if len(matches) > 1 && len(inputs) > 1 {
		for _, n := range matches {
			if slices.ContainsFunc(e.successors(n), func(next *Node) bool { return e.holdsMessage(next, inputs[1]) }) {
				return n
			}
		}
	}
	return matches[0]
}

func (e *Edit) holdsMessage(n *Node, in Input) bool {
	if in.ID != "" && in.ID != n.ID && in.ID != n.Origin {
		if known := e.peek(in.ID); known == nil || known.Base() != n.Base() {
			return false
		}
	}
	return e.same(n, in)
}

// successors returns the rows that can follow n in a transcript, or with nil those that can start one.
func (e *Edit) successors(n *Node) (next []*Node) {
	var pending []*Node
	// follow queues what hangs from a row, and from whatever a summary that ends there stands in for.
	follow := func(n *Node) {
		for {
			pending = append(pending, e.childrenOf(n)...)
			o := n.overlay
			if o == nil || n != o.summary[len(o.summary)-1] {
				return
			}
			n = o.through
		}
	}
	if n != nil {
		follow(n)
	} else {
		pending = e.childrenOf(nil)
		for _, o := range e.overlays {
			if len(o.summary) > 0 {
				next = append(next, o.summary[0])
			}
			if len(o.summary) == 0 && !o.Lifted && o.through != nil {
				follow(o.through)
			}
		}
	}
	for seen := map[*Node]bool{}; len(pending) > 0; pending = pending[1:] {
		m := pending[0]
		if seen[m] {
			continue
		}
		seen[m] = true
		otherSummary := m.overlay != nil && m == m.overlay.summary[0]
		if !otherSummary {
			next = append(next, m)
		}
		if m.Removed || m.overlay != nil {
			pending = append(pending, e.childrenOf(m)...)
		}
	}
	return next
}

// canStart reports whether some version of a message can be the first of a transcript.
func (e *Edit) canStart(base string) bool {
	first := e.successors(nil)
	if live := e.Live(); len(live) > 0 {
		first = append(first, live[0])
	}
	return slices.ContainsFunc(first, func(n *Node) bool { return n.Base() == base })
}

// show moves the head and lifts overlays so that the live transcript is list, and reports whether it is.
func (e *Edit) show(list []*Node) bool {
	if len(list) == 0 {
		e.head = nil
		return true
	}
	e.head = list[len(list)-1]
	if !e.reveal(list[0]) {
		return false
	}
	i := 0
	for _, n := range e.layOut(e.head).shown {
		if i < len(list) && n == list[i] {
			i++
		} else if !n.Removed {
			return false
		}
	}
	return i == len(list)
}

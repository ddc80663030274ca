package transcript

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Amendment is a change that a caller made to its own copy of a transcript, which may be out of date.
type Amendment struct {
	Guard
	// After is the id of the last row that the caller left as it was, or "" if there is none.
	After string
	// Seen is what followed that row in the caller's copy, and Messages what follows it now.
	Seen, Messages []Input
}

// Reach returns the ids to give [Env.OpenToEdit].
func (a Amendment) Reach() []string {
	ids := IDsOf(a.Messages)
	// A message without an id may be matched with any row that follows the one before it, or that was redacted.
	if a.After == "" || slices.Contains(ids, "") && len(ids)+len(a.Seen) > 1 {
		return nil
	}
	return slices.Concat([]string{a.After}, IDsOf(a.Seen), ids)
}

// Amend applies a caller's change without undoing anything that the caller had not seen.
func (e *Edit) Amend(a Amendment) (ChangeSet, error) {
	seen, inputs := a.Seen, slices.Clone(a.Messages)
	if err := a.Check(e.Session); err != nil {
		return ChangeSet{}, err
	}
	last := e.exactly(a.After)
	if last == nil && a.After != "" {
		return ChangeSet{}, NoMessage(e.Session, a.After)
	}
	leaving := make([]*Node, len(seen))
	for i, was := range seen {
		if leaving[i] = e.exactly(was.ID); leaving[i] == nil {
			return ChangeSet{}, NoMessage(e.Session, was.ID)
		}
	}
	if len(seen) > 0 && slices.Contains(IDsOf(inputs), "") {
		inputs = e.inheritIDs(inputs, leaving, e.layOut(last).shown)
	}
	// An edit of a redacted turn is known by this, and not by its text.
	for i, in := range inputs {
		if in.Role == "user" && len(seen) > i && seen[i].ID == in.ID {
			inputs[i].edited = digest(seen[i].Body) != digest(in.Body)
		}
	}
	var list []*Node
	for _, in := range inputs {
		n := e.amendInPlace(seen, in)
		if n == nil {
			break
		}
		last, list, seen = n, append(list, n), seen[min(1, len(seen)):]
	}
	inputs = inputs[len(list):]

	last, movesHead := e.attachPoint(last, seen, inputs)
	if movesHead && last == nil && len(inputs) == 0 && len(seen) > 0 {
		if err := a.allowEmpty(); err != nil {
			return ChangeSet{}, err
		}
	}
	cutsSummary := slices.ContainsFunc(leaving[len(leaving)-len(seen):], func(n *Node) bool { return n.overlay != nil })
	grown := false
	for i, in := range inputs {
		// Reusing such a row would show something else: nothing, or a summary in its place or before it.
		unfit := func(n *Node) bool {
			hidden := n.Removed && n.ID != in.ID || n.State == chat.Compacted || n.overlay != nil && n.State != chat.Live
			return movesHead && hidden || cutsSummary && n.parent != last
		}
		var n *Node
		if !grown && e.known(in.ID) != nil {
			n = e.bestOf(slices.DeleteFunc(e.successors(last), unfit), inputs[i:])
			if n == nil && !movesHead {
				n = e.revisedSince(last, in)
			}
		}
		if n == nil {
			old := e.byID[in.ID]
			n, grown = e.addMessage(in, last, nil), true
			// A turn that has only moved does not undo its removal, which the caller had not seen.
			e.setRemoved(n, old != nil && old.Removed && slices.Contains(leaving, old) && e.same(old, in))
			e.Reopen(e.env.Clock)
		}
		last, list = n, append(list, n)
	}
	if movesHead {
		e.head = last
	}
	return e.commitUndoably().withIDs(list), nil
}

// amendInPlace returns the row that holds a message, revised if need be, or nil if it needs a new one.
func (e *Edit) amendInPlace(seen []Input, in Input) *Node {
	if len(seen) == 0 {
		// Another client, such as the app's server, may have saved this turn first.
		n, _ := e.Find(in.ID)
		if n != nil && n.State == chat.Live && (e.same(n, in) || e.env.EverHad(n, in.Body)) {
			return n
		}
		return nil
	}
	was, n := seen[0], e.byID[seen[0].ID]
	switch {
	case in.ID != was.ID || in.Role != was.Role:
		return nil
	case rawjson.Equal(in.Body, was.Body) || e.same(n, in):
		return n
	case in.Role == "user":
		return nil
	case n.Redacted:
		return n // a changed copy would bring its text back
	case e.same(n, was):
		// The caller knows the newest body, so even a return to an earlier one is meant.
		if e.revise(n, in.Content) == nil {
			return n
		}
	case e.env.EverHad(n, in.Body):
		return n // the caller passes on another's change, which has been revised since
	}
	return nil
}

// revisedSince returns the row after parent that once held a message, or nil.
func (e *Edit) revisedSince(parent *Node, in Input) *Node {
	for _, n := range e.successors(parent) {
		if (n.ID == in.ID || n.Origin == in.ID) && e.env.EverHad(n, in.Body) {
			return n
		}
	}
	return nil
}

// attachPoint returns the row that inputs hang from when they take the place of dropped, which followed
// after, and whether the head may move to them.
func (e *Edit) attachPoint(after *Node, dropped, inputs []Input) (parent *Node, movesHead bool) {
	bodies := make(map[*Node]Input, len(dropped))
	for _, was := range dropped {
		bodies[e.byID[was.ID]] = was
	}
	live := e.layOut(e.head).live()
	kept := len(live)
	for ; kept > 0; kept-- {
		if was, ok := bodies[live[kept-1]]; !ok || !e.same(live[kept-1], was) {
			break
		}
	}
	// What stays live must hold nothing that the caller dropped, and no other version of what it adds.
	clashes := make(map[string]bool, len(dropped)+len(inputs))
	for _, in := range slices.Concat(dropped, inputs) {
		if n := e.known(in.ID); n != nil {
			clashes[n.Base()] = true
		}
	}
	if slices.ContainsFunc(live[:kept], func(n *Node) bool { return clashes[n.Base()] }) {
		return after, false
	}
	if len(dropped) == 0 {
		at := after
		for at != nil && at.Removed && at.parent != nil {
			at = at.parent
		}
		if at == nil || slices.Contains(live, at) || at.leadsTo(e.head) {
			return e.head, true
		}
		return after, false
	}
	if kept > 0 {
		parent = live[kept-1]
	}
	if parent == after || kept < len(live) && live[kept].ID == dropped[0].ID {
		return parent, true
	}
	return after, false
}

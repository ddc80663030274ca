package transcript

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
)

// OpenNear is [Env.Open] for a change that concerns only the head and the messages with some ids.
// Those that the session lacks name new messages. With no ids it reads the whole tree.
func (env Env) OpenNear(s *Session, ids []string) *Edit {
	if e := env.OpenTail(s, ids); e != nil {
		return e
	}
	return env.Open(s)
}

// OpenToEdit reads the least that one of an [Edit]'s operations needs: a tail, as for [Env.OpenNear], or else a window.
func (env Env) OpenToEdit(s *Session, ids []string) *Edit {
	if e := env.OpenTail(s, ids); e != nil {
		return e
	}
	return env.OpenLive(s, nil, nil)
}

// OpenTail reads a tail, or returns nil if the change may need more of the tree.
//
// Most edits are to the last few turns. A tail is the part of a tree that such an edit can reach: the
// paths from the head, and from each message that the call names, up to the live turn where they meet.
// The rules run on it as on a whole tree, at a cost that does not grow with what lies above.
func (env Env) OpenTail(s *Session, ids []string) *Edit {
	e := env.openPart(s)
	if len(ids) == 0 || e == nil {
		return nil
	}
	nodes := env.Read.Tail(s, ids)
	if len(nodes) < 2 || nodes[0].State != chat.Live || slices.ContainsFunc(nodes, func(n *Node) bool { return n.CompactionID != "" }) {
		return nil
	}
	e.top, e.before = nodes[0], nodes[0].Prev
	e.add(nodes[0])
	e.link(nodes[1:])
	for _, n := range nodes {
		e.outside.subtract(n)
	}
	if !e.outside.plausible() {
		return nil
	}
	return e
}

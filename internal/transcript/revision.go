package transcript

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Revisions is [Reader.Revisions] with the changes of an edit.
func (env Env) Revisions(n *Node) []Revision {
	switch {
	case n.bodies == nil:
		return env.Read.Revisions(n.stored())
	case n.kept == 0:
		return n.bodies
	}
	return append(env.Read.Revisions(n.stored())[:n.kept], n.bodies...)
}

// WholeRevisions is [Env.Revisions], unpacked and with all that the store reads from a body.
func (env Env) WholeRevisions(n *Node) []Revision { return env.Whole(env.Revisions(n)) }

// Whole unpacks and reads revisions.
func (env Env) Whole(revisions []Revision) []Revision {
	list := slices.Clone(revisions)
	for i, v := range list {
		list[i].Content = ContentOf(env.Read.Unpack(v.Body))
	}
	return list
}

// foldedBody returns a row's newest body, without a draft's logged patches.
func (env Env) foldedBody(n *Node) string {
	if n.bodies != nil {
		return env.Read.Unpack(n.bodies[len(n.bodies)-1].Body)
	}
	return env.Read.Unpack(env.Read.PackedBody(n.stored().Seq))
}

// CurrentBody returns a row's newest body, with all that has been streamed into it.
func (env Env) CurrentBody(n *Node) string {
	if !n.Progress.Open() {
		return env.foldedBody(n)
	}
	all := env.Revisions(n)
	return env.Read.Unpack(all[len(all)-1].Body)
}

// EverHad reports whether a row has, or once had, a body.
func (env Env) EverHad(n *Node, body string) bool {
	return slices.ContainsFunc(env.Revisions(n), func(v Revision) bool { return rawjson.Equal(env.Read.Unpack(v.Body), body) })
}

// same reports whether a row holds the message that a caller gave. A redacted row stands for whatever
// may be the text that was erased from it.
func (env Env) same(s *Session, n *Node, in Input) bool {
	if n.Role != in.Role {
		return false
	}
	if n.Redacted {
		// Without an id, a new turn would otherwise pass for any redacted one that had been rewound.
		r := env.Read.Redaction(n.NameIn(s))
		if r.erased(in.Body) || (in.ID != "" || n.State == chat.Live) && env.mayBeErasedText(s, r, in) {
			return true
		}
	}
	return (!in.timed || in.Timestamp == n.Timestamp) && rawjson.Equal(env.CurrentBody(n), in.Body)
}

func (e *Edit) same(n *Node, in Input) bool { return e.env.same(e.Session, n, in) }

// setRevisions gives a row the bodies that follow the first kept of its stored ones.
func (n *Node) setRevisions(kept int, bodies []Revision) {
	m, last := n.Changing(), bodies[len(bodies)-1]
	n.kept, n.bodies = kept, bodies
	m.Revision, m.RevisedStamp, m.Progress = kept+len(bodies), last.Stamp, last.Progress
	if m.Redacted {
		m.RevisedStamp = m.Stamp
	}
	m.SetContent(last.Content)
}

// AddRevisions gives a stored row that is not an open draft some newer bodies.
func (e *Edit) AddRevisions(n *Node, bodies []Revision) {
	n.setRevisions(n.Revision-len(n.bodies), append(n.bodies, bodies...))
	e.Touched = true
}

// SetRevisions replaces all the bodies of a stored row.
func (e *Edit) SetRevisions(n *Node, bodies []Revision) {
	n.setRevisions(0, bodies)
	e.Touched = true
}

// addRevision gives a row a new body, and keeps the old.
func (e *Edit) addRevision(n *Node, v Revision) {
	if n.Progress.Open() { // its logged patches belong to the old body
		n.setRevisions(0, e.env.WholeRevisions(n))
	}
	e.AddRevisions(n, []Revision{v})
}

// Revise gives a message a new body. If revision is not 0, the message must be at that one.
func (e *Edit) Revise(id string, in Input, revision int, g Guard) (ChangeSet, error) {
	n, err := e.Find(id)
	switch {
	case err != nil:
	case in.ID != "" && in.ID != n.ID && in.ID != n.Origin:
		err = chat.ErrInvalid.With("the message has the id %q, but the call revises %q", in.ID, id)
	case revision != 0 && revision != n.Revision:
		err = chat.ErrStale.With("message %q is at revision %d, not %d; read it again, then retry", id, n.Revision, revision)
	default:
		err = g.Check(e.Session)
	}
	if err == nil {
		err = e.revise(n, in.Content)
	}
	if err != nil {
		return ChangeSet{}, err
	}
	return e.commit().withIDs([]*Node{n}), nil
}

func (e *Edit) revise(n *Node, c Content) error {
	if !n.Progress.Open() && rawjson.Equal(e.env.foldedBody(n), c.Body) {
		return nil
	}
	if err := e.checkChangeable(n, c.Body); err != nil {
		return err
	}
	e.addRevision(n, Revision{Stamp: e.stamp(), Content: c})
	return nil
}

func (e *Edit) checkChangeable(n *Node, body string) error {
	switch {
	case n.ID == GapID:
		return ErrGap
	case n.Redacted:
		return chat.ErrStale.With("message %q has been redacted, so it cannot be changed; add a new message instead", n.ID)
	case n.KnownRedaction != 0 && e.env.mayBeErasedText(e.Session, e.env.Read.Redaction(n.NameIn(e.Session)), Input{Content: Content{Body: body}}):
		return chat.ErrStale.With("another version of message %q has been redacted, and this may be its text; add a new message instead", n.ID)
	}
	return nil
}

package transcript

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
)

// Edit is a session with its tree in memory. An append at the head does without one.
type Edit struct {
	*Session
	tree
	env Env
	// Touched says that the session must be saved, even if no row changes its place.
	Touched bool
	// erased has the seqs of the rows that a merge has taken out, and erases says that any text is to go.
	erased []int64
	erases bool
	// followsSummary says that the head moves only because a compaction is laid or lifted, and chooses no branch.
	followsSummary bool
	// outside is set if the tree is a tail or a window. It has the preview, and what the other rows add to the counts.
	outside *Counts
	window  *window
}

// Open reads the whole tree of a session. It reads no bodies.
func (env Env) Open(s *Session) *Edit {
	if s.IsNew() {
		return &Edit{Session: s, env: env, tree: newTree(nil)}
	}
	e := &Edit{Session: s, env: env, tree: newTree(env.Read.Overlays(s, 0))}
	e.link(env.Read.Rows(s))
	return e
}

// link adds stored rows to the tree, and finds its head.
func (e *Edit) link(nodes []*Node) {
	for _, n := range nodes {
		n.parent = e.BySeq(n.ParentSeq)
		e.add(n)
	}
	e.findOverlayEnds()
	e.head = e.BySeq(e.HeadSeq)
}

// Nodes returns the rows, parents first.
func (e *Edit) Nodes() []*Node { return e.nodes }

// Live returns the live transcript.
func (e *Edit) Live() []*Node { return e.layOut(e.head).live() }

// ByID returns the row with exactly an id, or nil.
func (e *Edit) ByID(id string) *Node { return e.byID[id] }

// BySeq returns the row with a seq, or nil for 0.
func (e *Edit) BySeq(seq int64) *Node {
	if seq == 0 {
		return nil
	}
	i, found := FindSeq(e.nodes, seq)
	if !found {
		e.grow([]int64{seq}, nil)
		if i, found = FindSeq(e.nodes, seq); !found {
			e.lacks(seq)
		}
	}
	return e.nodes[i]
}

func (e *Edit) lacks(seq int64) {
	e.env.Read.Damaged("session %q refers to row %d, which it does not have", e.ID, seq)
}

// Find returns the row that a caller means by an id. See [Env.Resolve].
func (e *Edit) Find(id string) (*Node, error) {
	n, err := e.env.Resolve(e.Session, id)
	if err != nil {
		return nil, err
	}
	return e.BySeq(n.Seq), nil
}

// known returns the row with an id or, as in a fork that copied only a later version, a version of it.
// The row need not be in the tree.
func (e *Edit) known(id string) *Node {
	if n := e.byID[id]; n != nil || id == "" {
		return n
	}
	return e.env.Read.FirstVersion(e.Session, id)
}

func (e *Edit) stamp() chat.Stamp { return e.env.Clock.Stamp(e.Session) }

// addMessage adds a message under parent, as a row of the overlay o's summary if that is not nil.
// If the id is taken, the message becomes a version of the one that has it.
func (e *Edit) addMessage(in Input, parent *Node, o *Overlay) *Node {
	n := e.env.newNode(e.Session, in, e.known(in.ID))
	if n.parent = parent; o != nil {
		n.CompactionID = o.ID
	}
	e.add(n)
	return n
}

func (e *Edit) setRemoved(n *Node, removed bool) {
	if n.Removed != removed {
		m := n.Changing()
		m.Removed, m.RemovedStamp = removed, e.stamp()
	}
}

// commit stamps what a caller has rearranged, and settles it.
func (e *Edit) commit() ChangeSet {
	for _, o := range e.overlays {
		if o.stored != nil && o.stored.Lifted != o.Lifted {
			o.LiftedStamp = e.stamp()
		}
	}
	moved := e.head != e.BySeq(e.HeadSeq)
	// While the wanted head is missing, the newest row stands in for it, which a new row would change.
	replacesStandIn := e.HeadWanted != "" && slices.ContainsFunc(e.nodes, func(n *Node) bool { return n.isNew })
	switch {
	case moved && e.followsSummary && e.HeadWanted == "":
		// The stamp rises by just one: enough for the move to sync, and too little to beat a head that
		// another device or a later export has chosen.
		e.Stamps.Head++
		e.NewestStamp = max(e.NewestStamp, e.Stamps.Head)
	case moved || replacesStandIn:
		e.Stamps.Head, e.HeadWanted = e.stamp(), ""
	}
	changes := e.Settle()
	if changes.Extent != Nothing {
		e.DetachedAt = 0 // somebody is using it
	}
	return changes
}

// Settle works out each row's state and the session's counts from the tree's shape, and returns all that
// now differs from what is stored.
func (e *Edit) Settle() ChangeSet {
	if e.keepSound(); e.window != nil && e.hangsFromTop(e.head) && !e.hangsFromTop(e.BySeq(e.HeadSeq)) {
		e.growToRoots() // where the preview is to be found
	}
	live, placeOf := e.places()
	before := e.Counts()
	e.count(live)
	c := ChangeSet{Session: e.Session, Erased: e.erased, Erases: e.erases, LiveChanged: e.erased != nil || e.HeadSeq != before.headSeq}
	for _, o := range e.overlays {
		c.addOverlay(o)
	}
	for _, n := range e.nodes {
		if p := placeOf(n); p != (place{n.State, n.Prev}) {
			m := n.Changing()
			m.State, m.Prev = p.state, p.prev
		}
		if n.bodies != nil || n.was != nil && *n.was != n.Row {
			c.addRow(n)
		}
	}
	if e.Touched || c.LiveChanged || c.Rows != nil || c.Overlays != nil || e.Counts() != before {
		c.Extent = WholeSession
	}
	return c
}

// Summaries returns the ids of the summary rows of each compaction.
// rows must hold those, and the last row that each covers, in the order of their seqs.
func Summaries(overlays []OverlayRow, rows []*Node) (ids [][]string) {
	t := newTree(overlays)
	for _, n := range rows {
		if i, found := FindSeq(t.nodes, n.ParentSeq); found {
			n.parent = t.nodes[i]
		}
		t.add(n)
	}
	for _, o := range t.overlays {
		ids = append(ids, idsOf(o.summary))
	}
	return ids
}

// OverlayRows returns the compactions, oldest first.
func (t *tree) OverlayRows() (rows []OverlayRow) {
	for _, o := range t.overlays {
		rows = append(rows, o.OverlayRow)
	}
	return rows
}

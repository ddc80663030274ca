package transcript

import (
	"cmp"
	"slices"

	"github.com/chatkeep/chatkeep/internal/limits"
)

// A long session has stored far more than is live. A window is the part of its tree that decides the live
// transcript: the paths from the head, and from the newest compactions, up to a floor.
//
// The floor is the last turn that a compaction covers. While that compaction is laid, and is newer than those
// outside the window and older than those inside, it hides all that lies above. No change inside the window
// can then alter the state of a row outside it. A window without a floor has all the compactions, and paths
// that reach the roots.
//
// The rules run on a window as on a whole tree. When one asks for a row or a branch that has not been read, or
// undoes what the floor relies on, the window grows.

// window is what an [Edit] knows of its own extent.
type window struct {
	// floor is the seq of that turn, or 0.
	floor int64
	// dangling has the seqs of the parents that have not been read, the floor's aside.
	dangling []int64
}

// PastEveryRow is a seq that no row has reached.
const PastEveryRow = 1 << 52

// OpenLive is [Env.Open] at the cost of the live transcript. [Edit.ByID] and [Edit.Overlay] find the messages and
// compactions with the given ids, but need not find others.
func (env Env) OpenLive(s *Session, ids, compactionIDs []string) *Edit {
	if s.StoredCount-s.MessageCount <= limits.SpareRows {
		return env.Open(s)
	}
	e := env.openPart(s)
	if e == nil {
		return env.Open(s)
	}
	e.window = &window{floor: PastEveryRow}
	seqs := e.endsOf(compactionIDs)
	for _, n := range env.Read.Named(s, ids) {
		seqs = append(seqs, n.Seq)
	}
	e.grow(append(seqs, s.HeadSeq), compactionIDs)
	if e.head = e.BySeq(s.HeadSeq); !e.outside.plausible() {
		return env.Open(s)
	}
	return e
}

// IsWhole reports whether the edit has all of the tree, and not a tail or a window.
func (e *Edit) IsWhole() bool { return e.outside == nil }

// endsOf returns the seqs of the last rows that some stored compactions cover.
func (e *Edit) endsOf(compactionIDs []string) (seqs []int64) {
	for _, o := range e.env.Read.NamedOverlays(e.Session, compactionIDs) {
		seqs = append(seqs, o.ThroughSeq)
	}
	return seqs
}

// grow lowers the floor until the window is sound and has some rows, and the summaries of some compactions
// that are not stored yet. It passes over a seq of 0.
func (e *Edit) grow(seqs []int64, summaries []string) {
	w, read := e.window, e.env.Read
	if w == nil {
		return
	}
	bound := w.floor
	for _, seq := range seqs {
		bound = min(bound, cmp.Or(seq, bound))
	}
	// Each try goes twice as far back, so that all together cost about as much as the last.
	for skip := 0; ; skip = 2*skip + 1 {
		if e.top != nil {
			seqs = append(seqs, e.top.ParentSeq)
		}
		w.floor = read.Floor(e.Session, bound, skip)
		for _, row := range read.Overlays(e.Session, w.floor) {
			if e.overlayByID[row.ID] == nil {
				e.addOverlay(row).stored = &row
			}
		}
		e.sortOverlays()
		ends, ids := append(w.dangling, seqs...), slices.Clone(summaries)
		for _, o := range e.overlays {
			ends, ids = append(ends, o.ThroughSeq), append(ids, o.ID)
		}
		e.extend(read.Paths(e.Session, w.floor, ends, ids))
		if w.floor == 0 && w.dangling != nil {
			e.lacks(w.dangling[0])
		} else if e.isSound() {
			return
		}
	}
}

// growToRoots leaves the window without a floor.
func (e *Edit) growToRoots() {
	if e.window != nil && e.window.floor != 0 {
		e.window.floor = 0
		e.grow(nil, nil)
	}
}

// keepSound grows the window if an operation has undone what its floor relies on.
func (e *Edit) keepSound() {
	if e.window != nil && !e.isSound() {
		e.grow(nil, nil)
	}
}

func (e *Edit) isSound() bool {
	if e.window.floor == 0 {
		return true
	}
	var oldest *Overlay
	for _, o := range e.overlays {
		if o.through == nil && o.ThroughSeq != 0 {
			return false // it is newer than the floor's, and ends above the floor
		} else if oldest == nil && o.through != nil {
			oldest = o
		}
	}
	if e.window.dangling != nil || oldest == nil || oldest.through != e.top {
		return false
	}
	return oldest.wasLaid() && !oldest.Lifted && e.top.CompactionID == "" && !e.top.Removed
}

// extend adds the rows that are new to the window, and links the tree again.
func (e *Edit) extend(rows []*Node) {
	nodes := e.nodes
	for _, n := range rows {
		if e.byID[n.ID] == nil {
			nodes = append(nodes, n)
			e.outside.subtract(n)
		}
	}
	slices.SortFunc(nodes, compareSeqs)
	e.reset()
	e.top, e.window.dangling = nil, nil
	for _, n := range nodes {
		i, found := FindSeq(e.nodes, n.ParentSeq)
		if n.children = nil; found {
			n.parent = e.nodes[i]
		}
		if n.Seq == e.window.floor {
			e.top = n
		} else if !found && n.ParentSeq != 0 {
			e.window.dangling = append(e.window.dangling, n.ParentSeq)
		}
		e.add(n)
	}
	e.findOverlayEnds()
}

// childrenOf returns the rows that hang from n or, with nil, the roots, in the order of their seqs.
func (e *Edit) childrenOf(n *Node) (children []*Node) {
	if n != nil {
		if e.window != nil && !n.isNew && !n.hasAllChildren {
			e.readBranches(n, n.Seq)
			slices.SortFunc(n.children, compareSeqs)
			n.hasAllChildren = true
		}
		return n.children
	}
	if e.growToRoots(); e.window != nil {
		e.readBranches(nil, 0)
	}
	for _, root := range e.nodes {
		if root.parent == nil {
			children = append(children, root)
		}
	}
	return children
}

// readBranches adds the children that the window may lack. It has those that are live or compacted.
func (e *Edit) readBranches(parent *Node, seq int64) {
	for _, n := range e.env.Read.Branches(e.Session, seq) {
		if at, known := FindSeq(e.nodes, n.Seq); !known {
			n.parent = parent
			e.add(n)
			e.outside.subtract(n)
			copy(e.nodes[at+1:], e.nodes[at:])
			e.nodes[at] = n
		}
	}
}

// peek returns the row with exactly an id, or nil. The row need not be in the tree.
func (e *Edit) peek(id string) *Node {
	if n := e.byID[id]; n != nil || e.window == nil || id == "" {
		return n
	}
	for _, n := range e.env.Read.Named(e.Session, []string{id}) {
		return n
	}
	return nil
}

// exactly is peek for a row that must be in the tree.
func (e *Edit) exactly(id string) *Node {
	n := e.peek(id)
	if n != nil && e.byID[id] == nil {
		return e.BySeq(n.Seq)
	}
	return n
}

package transcript

import (
	"slices"
)

// This file lets a merge change a tree in ways that no caller can: it adds rows in any order, gives them
// other parents, and erases them. [Edit.Relink] then makes a tree of them again.

// AddRow adds a row from another store, which names its parent by ParentID.
func (e *Edit) AddRow(m Row, bodies []Revision) {
	n := &Node{Row: m, isNew: true, needsSeq: true}
	n.setRevisions(0, bodies)
	e.nodes, e.byID[n.ID] = append(e.nodes, n), n
}

// Move is [Node.Changing] for a stored row whose parent or stamp is to change.
func (n *Node) Move() *Row {
	n.needsSeq = true
	return n.Changing()
}

// EraseRevisions leaves each of some rows just the given bodies, and erases those that are left none.
func (e *Edit) EraseRevisions(left map[*Node][]Revision) {
	e.nodes = slices.DeleteFunc(e.nodes, func(n *Node) bool {
		bodies, listed := left[n]
		if len(bodies) > 0 {
			e.SetRevisions(n, e.env.Whole(bodies))
		} else if listed {
			e.erased = append(e.erased, n.Seq)
			delete(e.byID, n.ID)
		}
		return listed && len(bodies) == 0
	})
	e.erases, e.Touched = true, true
}

// Overlay returns the compaction with an id, or nil. The caller may change its row.
func (e *Edit) Overlay(id string) *Overlay { return e.overlayByID[id] }

// AddOverlay adds a compaction from another store.
func (e *Edit) AddOverlay(row OverlayRow) { e.addOverlay(row) }

// HeadTurn returns the head or, if that is a summary, the last turn that it covers. It may be nil.
func (e *Edit) HeadTurn() *Node { return e.head.anchor() }

// Relink links the tree again, gives a seq to each row that is new or has moved, and sets the head.
// A row hangs from its parent if that is present and older, and otherwise from the gap. Stamps thus
// rise along every path, and no mix of two devices' parents can make a cycle.
func (e *Edit) Relink(headID string) {
	nodes, byID := e.nodes, e.byID
	gap := func(timestamp float64) *Node {
		if byID[GapID] == nil {
			n := &Node{Row: Row{ID: GapID, Stamp: 1, Timestamp: timestamp}, isNew: true, needsSeq: true}
			const body = `{"role":"system","content":"Earlier messages were deleted.","gap":true}`
			n.setRevisions(0, []Revision{{Stamp: 1, Content: Content{Role: "system", Body: body}}})
			byID[GapID] = n
		}
		return byID[GapID]
	}
	e.sortOverlays()
	if e.reset(); e.top != nil {
		e.top.children = nil
		e.add(e.top) // which stays where it is
	}
	var attach func(n *Node)
	attach = func(n *Node) {
		if e.byID[n.ID] != nil {
			return
		}
		parent := byID[n.ParentID]
		if n.ParentID == GapID || n.ParentID != "" && (parent == nil || parent.Stamp >= n.Stamp) {
			parent = gap(n.Timestamp)
		}
		var parentSeq int64
		if parent != nil {
			attach(parent)
			parentSeq = parent.Seq
		}
		n.parent, n.children = parent, nil
		// A new seq keeps the row after its parent, and has a stored one sync again.
		if n.needsSeq || parentSeq != n.ParentSeq {
			m := n.Changing()
			if m.Seq, m.ParentSeq = e.env.Clock.NextSeq(), parentSeq; !n.isNew {
				m.Source, e.Touched = 0, true
			}
		}
		e.add(n)
	}
	for _, n := range nodes {
		attach(n)
	}
	if headID == GapID && len(nodes) > 0 {
		attach(gap(0))
	}
	slices.SortFunc(e.nodes, compareSeqs)
	e.findOverlayEnds()

	// Until the head arrives, or if it was purged, the newest row stands in for it.
	e.head, e.HeadWanted = e.byID[headID], ""
	if e.head == nil && headID != "" {
		if e.HeadWanted = headID; len(e.nodes) > 0 {
			e.head = slices.MaxFunc(e.nodes, CompareAges)
		}
	}
}

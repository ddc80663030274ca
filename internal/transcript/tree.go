package transcript

import (
	"cmp"
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
)

// tree is the shape of one session's messages. This file holds the rule that decides their states.
type tree struct {
	nodes       []*Node // parents before children
	byID        map[string]*Node
	overlays    []*Overlay // oldest first
	overlayByID map[string]*Overlay
	head        *Node // nil when nothing is live
	top         *Node // in a tail or a window: the row at which the paths are cut off
	before      int64 // in a tail: the live row before its first
}

// Overlay is a compaction. Its summary rows hang from the last covered row in a chain, so a later turn may be
// a child of either: both paths show the summary, and both show the original turns once it is lifted.
type Overlay struct {
	OverlayRow
	through *Node // nil while that row is missing, when the overlay does nothing
	summary []*Node
	// stored is what the table holds, or nil if the overlay is new.
	stored *OverlayRow
}

// OverlayRow is what is stored of a compaction.
type OverlayRow struct {
	ID          string
	ThroughID   string // of the last message that it covers
	Stamp       chat.Stamp
	Lifted      bool // it was undone
	LiftedStamp chat.Stamp
	// ThroughSeq is the seq of that message, or 0 while it is missing. [Edit.Settle] keeps it right.
	ThroughSeq int64
}

// newTree returns a tree with stored overlays, and no nodes yet.
func newTree(overlays []OverlayRow) tree {
	t := tree{byID: map[string]*Node{}}
	for i, stored := range overlays {
		t.addOverlay(stored).stored = &overlays[i]
	}
	return t
}

// reset empties the tree of its nodes, and keeps its overlays.
func (t *tree) reset() {
	t.nodes, t.byID = make([]*Node, 0, len(t.nodes)), make(map[string]*Node, len(t.nodes))
	for _, o := range t.overlays {
		o.summary = nil
	}
}

// add takes a node whose parent it has. A summary row whose chain is broken counts as an ordinary one.
func (t *tree) add(n *Node) {
	t.nodes = append(t.nodes, n)
	t.byID[n.ID], n.overlay = n, nil
	if n.parent == nil {
		return
	}
	n.ParentSeq, n.ParentID = n.parent.Seq, cmp.Or(n.ParentID, n.parent.ID)
	n.parent.children = append(n.parent.children, n)
	if o := t.overlayByID[n.CompactionID]; o != nil {
		if last := len(o.summary) - 1; last < 0 && n.parent.ID == o.ThroughID || last >= 0 && n.parent == o.summary[last] {
			n.overlay, o.summary = o, append(o.summary, n)
		}
	}
}

func (t *tree) addOverlay(row OverlayRow) *Overlay {
	o := &Overlay{OverlayRow: row}
	if t.overlayByID == nil {
		t.overlayByID = map[string]*Overlay{}
	}
	t.overlays, t.overlayByID[o.ID] = append(t.overlays, o), o
	return o
}

// CompareOverlays orders compactions, oldest first.
func CompareOverlays(a, b OverlayRow) int {
	return cmp.Or(cmp.Compare(a.Stamp, b.Stamp), cmp.Compare(a.ID, b.ID))
}

func (t *tree) sortOverlays() {
	slices.SortFunc(t.overlays, func(a, b *Overlay) int { return CompareOverlays(a.OverlayRow, b.OverlayRow) })
}

// hangsFromTop reports whether the path to n goes on above the rows that were read.
func (t *tree) hangsFromTop(n *Node) bool { return t.top != nil && t.top.leadsTo(n) }

func (t *tree) findOverlayEnds() {
	for _, o := range t.overlays {
		o.through = t.byID[o.ThroughID]
	}
}

// lostParent is the id of the missing parent of a row that hangs from the gap, and otherwise "".
func (n *Node) lostParent() string {
	if n.parent == nil || n.parent.ID == n.ParentID {
		return ""
	}
	return n.ParentID
}

// layout is the transcript that ends at one head.
type layout struct {
	// shown is the transcript in order, removed rows included.
	shown []*Node
	// hiddenBy has the rows on the path that an overlay covers.
	hiddenBy map[*Node]*Overlay
	applied  map[*Overlay]bool
}

// layOut takes the path to head, and applies each overlay in turn whose last covered row is still in it.
func (e *Edit) layOut(head *Node) layout {
	e.keepSound()
	var stack []*Node // the start of the transcript is on top
	for n := head; n != nil; n = n.parent {
		stack = append(stack, n)
	}
	var l layout
	if len(e.overlays) > 0 {
		l.hiddenBy, l.applied = map[*Node]*Overlay{}, map[*Overlay]bool{}
		present := make(map[*Node]bool, len(stack))
		for _, n := range stack {
			present[n] = true
		}
		for _, o := range e.overlays {
			if !o.Lifted && present[o.through] {
				stack = l.apply(o, stack, present)
			}
		}
	}
	stack = slices.DeleteFunc(stack, l.unused)
	slices.Reverse(stack)
	l.shown = stack
	return l
}

func (l *layout) apply(o *Overlay, stack []*Node, present map[*Node]bool) []*Node {
	l.applied[o] = true
	for present[o.through] {
		n := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		delete(present, n)
		if !l.unused(n) {
			l.hiddenBy[n] = o
		}
	}
	// A path through the summary already has as much of it as it should show.
	if len(o.summary) > 0 && !present[o.summary[0]] {
		for _, n := range slices.Backward(o.summary) {
			stack, present[n] = append(stack, n), true
		}
	}
	return stack
}

// unused reports whether n is the summary of an overlay that does not apply.
func (l *layout) unused(n *Node) bool { return n.overlay != nil && !l.applied[n.overlay] }

// live returns the transcript without its removed rows.
func (l layout) live() []*Node {
	return slices.DeleteFunc(slices.Clone(l.shown), func(n *Node) bool { return n.Removed })
}

// place is what the table caches of a row's position.
type place struct {
	state chat.State
	prev  int64
}

// places returns the live transcript, and a function that gives any node's place.
func (e *Edit) places() ([]*Node, func(*Node) place) {
	l := e.layOut(e.head)
	placed := make(map[*Node]place, len(l.shown))
	for n := range l.hiddenBy {
		placed[n] = place{state: chat.Compacted}
	}
	live := l.live()
	prev := e.before
	for _, n := range live {
		placed[n], prev = place{chat.Live, prev}, n.Seq
	}
	// What a compaction covers stays compacted when the head moves to another branch.
	for _, o := range slices.Backward(e.overlays) {
		if o.Lifted || placed[o.through].state != "" {
			continue
		}
		for n := range e.layOut(o.through).hiddenBy {
			if placed[n].state == "" {
				placed[n] = place{state: chat.Compacted}
			}
		}
	}
	return live, func(n *Node) place {
		if n.Removed {
			return place{state: chat.Removed}
		}
		if p, ok := placed[n]; ok {
			return p
		}
		return place{state: chat.Rewound}
	}
}

// reveal lifts the overlays that keep n out of the transcript, and reports whether it is now in it.
// For a summary row, it also brings back the overlays that the row needs.
func (e *Edit) reveal(n *Node) bool {
	needed := map[*Overlay]bool{}
	for m := n; m.overlay != nil; m = m.overlay.through {
		m.overlay.Lifted, needed[m.overlay] = false, true
	}
	e.liftAfter(n.anchor())
	for {
		l := e.layOut(e.head)
		if slices.Contains(l.shown, n) {
			return true
		}
		m := n
		for l.hiddenBy[m] == nil || needed[l.hiddenBy[m]] {
			if m.overlay == nil {
				return false
			}
			m = m.overlay.through
		}
		l.hiddenBy[m].Lifted = true
	}
}

// liftAfter lifts, in one pass, the overlays that end at a turn between n and the head.
func (t *tree) liftAfter(n *Node) {
	if n == nil || len(t.overlays) == 0 || !n.leadsTo(t.head) {
		return
	}
	later := map[*Node]bool{}
	for m := t.head; m != n; m = m.parent {
		later[m] = m.overlay == nil
	}
	for _, o := range t.overlays {
		o.Lifted = o.Lifted || later[o.through]
	}
}

// anchor returns the nearest row at or above n that is not a summary.
func (n *Node) anchor() *Node {
	for n != nil && n.overlay != nil {
		n = n.parent
	}
	return n
}

// newestLeaf returns the newest turn at or below n. That is a leaf, summaries aside.
// It returns nil if there are only summary rows.
func (e *Edit) newestLeaf(n *Node) (leaf *Node) {
	for pending := []*Node{n}; len(pending) > 0; {
		m := pending[len(pending)-1]
		pending = append(pending[:len(pending)-1], e.childrenOf(m)...)
		if m.overlay == nil && (leaf == nil || CompareAges(m, leaf) > 0) {
			leaf = m
		}
	}
	return leaf
}

// leadsTo reports whether n is m or one of its ancestors.
func (n *Node) leadsTo(m *Node) bool {
	for m != nil && m.Seq > n.Seq {
		m = m.parent
	}
	return m == n
}

// CompareAges is an order of a session's rows that is the same on every device, parents first.
func CompareAges(a, b *Node) int {
	return cmp.Or(cmp.Compare(a.Stamp, b.Stamp), cmp.Compare(a.ID, b.ID))
}

func compareSeqs(a, b *Node) int { return cmp.Compare(a.Seq, b.Seq) }

// FindSeq searches nodes that are in the order of their seqs.
func FindSeq(nodes []*Node, seq int64) (at int, found bool) {
	return slices.BinarySearchFunc(nodes, seq, func(n *Node, seq int64) int { return cmp.Compare(n.Seq, seq) })
}

package store

import (
	"cmp"
	"slices"
)

// tree is the shape of one session's messages. This file holds the rule that decides their states,
// and touches no database.
type tree struct {
	nodes       []*node // parents before children
	byID        map[string]*node
	overlays    []*overlay // oldest first
	overlayByID map[string]*overlay
	head        *node // nil when nothing is live
	before      int64 // in a tail: the live row before its first
}

// node is a message in a tree.
type node struct {
	row
	parent   *node
	children []*node
	overlay  *overlay // set on a summary row

	// unwritten is the packed body of a row that is not in the table yet.
	unwritten string
	// dirty says that removed has changed.
	dirty bool
}

// overlay is a compaction. Its summary rows hang from through in a chain, so a later turn may be a
// child of either: both paths show the summary, and both show the original turns once it is lifted.
type overlay struct {
	id          string
	throughID   string
	through     *node // nil while that row is missing, when the overlay does nothing
	summary     []*node
	stamp       Stamp
	lifted      bool
	liftedStamp Stamp

	// stored is what the table holds, or nil if the overlay is new.
	stored *liftState
}

type liftState struct {
	lifted bool
	stamp  Stamp
}

// reset empties the tree of its nodes, and keeps its overlays.
func (t *tree) reset() {
	t.nodes, t.byID = make([]*node, 0, len(t.nodes)), make(map[string]*node, len(t.nodes))
	for _, o := range t.overlays {
		o.summary = nil
	}
}

// add takes a node whose parent it has. A summary row whose chain is broken counts as an ordinary one.
func (t *tree) add(n *node) {
	t.nodes = append(t.nodes, n)
	t.byID[n.id], n.overlay = n, nil
	if n.parent == nil {
		return
	}
	n.parentSeq, n.parentID = n.parent.seq, cmp.Or(n.parentID, n.parent.id)
	n.parent.children = append(n.parent.children, n)
	if o := t.overlayByID[n.compactionID]; o != nil {
		if last := len(o.summary) - 1; last < 0 && n.parent.id == o.throughID || last >= 0 && n.parent == o.summary[last] {
			n.overlay, o.summary = o, append(o.summary, n)
		}
	}
}

func (t *tree) addOverlay(o *overlay) {
	if t.overlayByID == nil {
		t.overlayByID = map[string]*overlay{}
	}
	t.overlays, t.overlayByID[o.id] = append(t.overlays, o), o
}

func (t *tree) findOverlayEnds() {
	for _, o := range t.overlays {
		o.through = t.byID[o.throughID]
	}
}

func (n *node) lostParent() string {
	if n.parent == nil || n.parent.id == n.parentID {
		return ""
	}
	return n.parentID
}

// layout is the transcript that ends at one head.
type layout struct {
	// shown is the transcript in order, removed rows included.
	shown []*node
	// hiddenBy has the rows on the path that an overlay covers.
	hiddenBy map[*node]*overlay
	applied  map[*overlay]bool
}

// layOut takes the path to head, and applies each overlay in turn whose last covered row is still in it.
func (t *tree) layOut(head *node) layout {
	var stack []*node // the start of the transcript is on top
	for n := head; n != nil; n = n.parent {
		stack = append(stack, n)
	}
	var l layout
	if len(t.overlays) > 0 {
		l.hiddenBy, l.applied = map[*node]*overlay{}, map[*overlay]bool{}
		present := make(map[*node]bool, len(stack))
		for _, n := range stack {
			present[n] = true
		}
		for _, o := range t.overlays {
			if !o.lifted && present[o.through] {
				stack = l.apply(o, stack, present)
			}
		}
	}
	stack = slices.DeleteFunc(stack, l.unused)
	slices.Reverse(stack)
	l.shown = stack
	return l
}

func (l *layout) apply(o *overlay, stack []*node, present map[*node]bool) []*node {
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
func (l *layout) unused(n *node) bool { return n.overlay != nil && !l.applied[n.overlay] }

// live returns the transcript without its removed rows.
func (l layout) live() []*node {
	return slices.DeleteFunc(slices.Clone(l.shown), func(n *node) bool { return n.removed })
}

// place is what the table caches of a row's position.
type place struct {
	state State
	prev  int64
}

// places returns the live transcript, and a function that gives any node's place.
func (t *tree) places() ([]*node, func(*node) place) {
	l := t.layOut(t.head)
	placed := make(map[*node]place, len(l.shown))
	for n := range l.hiddenBy {
		placed[n] = place{state: Compacted}
	}
	live := l.live()
	prev := t.before
	for _, n := range live {
		placed[n], prev = place{Live, prev}, n.seq
	}
	// What a compaction covers stays compacted when the head moves to another branch.
	for _, o := range slices.Backward(t.overlays) {
		if o.lifted || placed[o.through].state != "" {
			continue
		}
		for n := range t.layOut(o.through).hiddenBy {
			if placed[n].state == "" {
				placed[n] = place{state: Compacted}
			}
		}
	}
	return live, func(n *node) place {
		if n.removed {
			return place{state: Removed}
		}
		if p, ok := placed[n]; ok {
			return p
		}
		return place{state: Rewound}
	}
}

// reveal lifts the overlays that keep n out of the transcript, and reports whether it is now in it.
// For a summary row, it also brings back the overlays that the row needs.
func (t *tree) reveal(n *node) bool {
	needed := map[*overlay]bool{}
	for m := n; m.overlay != nil; m = m.overlay.through {
		m.overlay.lifted, needed[m.overlay] = false, true
	}
	t.liftAfter(n.anchor())
	for {
		l := t.layOut(t.head)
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
		l.hiddenBy[m].lifted = true
	}
}

// liftAfter lifts, in one pass, the overlays that end at a turn between n and the head.
func (t *tree) liftAfter(n *node) {
	if n == nil || len(t.overlays) == 0 || !n.leadsTo(t.head) {
		return
	}
	later := map[*node]bool{}
	for m := t.head; m != n; m = m.parent {
		later[m] = m.overlay == nil
	}
	for _, o := range t.overlays {
		o.lifted = o.lifted || later[o.through]
	}
}

// anchor returns the nearest row at or above n that is not a summary.
func (n *node) anchor() *node {
	for n != nil && n.overlay != nil {
		n = n.parent
	}
	return n
}

// newestLeaf returns the newest turn at or below n. That is a leaf, summaries aside.
// It returns nil if there are only summary rows.
func (n *node) newestLeaf() (leaf *node) {
	for pending := []*node{n}; len(pending) > 0; {
		m := pending[len(pending)-1]
		pending = append(pending[:len(pending)-1], m.children...)
		if m.overlay == nil && (leaf == nil || compareAges(m, leaf) > 0) {
			leaf = m
		}
	}
	return leaf
}

// leadsTo reports whether n is m or one of its ancestors.
func (n *node) leadsTo(m *node) bool {
	for m != nil && m.seq > n.seq {
		m = m.parent
	}
	return m == n
}

package transcript

// Fork gives a new session its own copy of the rows and overlays that make up the transcript, up to a
// message or with "" to the head. The edited session does not change.
//
// With liveOnly, the copy starts at the last turn that a compaction covers, from which the summary hangs.
// A window is then enough. Otherwise the edit must have the whole tree.
func (e *Edit) Fork(child *Session, messageID string, liveOnly bool) (_ ChangeSet, err error) {
	if messageID != "" {
		if e.head, err = e.Find(messageID); err != nil {
			return ChangeSet{}, err
		}
		e.reveal(e.head)
	}
	l := e.layOut(e.head)
	wanted := map[*Node]bool{}
	var first *Node
	if liveOnly {
		for first = e.head; first != nil && (first.overlay != nil || l.hiddenBy[first] == nil); {
			first = first.parent
		}
		wanted[first] = true
	}
	want := func(n *Node) {
		for ; n != nil && !wanted[n]; n = n.parent {
			wanted[n] = true
		}
	}
	want(e.head)
	for _, n := range l.shown {
		want(n)
	}
	for o := range l.applied {
		if first == nil || o.through.anchor() == first {
			want(o.through)
		}
	}

	to := e.env.Open(child)
	to.Forked, to.Touched = true, true
	for _, o := range e.overlays {
		if l.applied[o] && wanted[o.through] || len(o.summary) > 0 && wanted[o.summary[0]] {
			to.addOverlay(OverlayRow{ID: o.ID, ThroughID: o.ThroughID, Stamp: to.stamp(), Lifted: !l.applied[o]})
		}
	}
	copies := map[*Node]*Node{}
	for _, n := range e.nodes {
		if !wanted[n] {
			continue
		}
		c := &Node{Row: n.Row, parent: copies[n.parent], isNew: true}
		c.Seq, c.Stamp, c.Home = e.env.Clock.NextSeq(), to.stamp(), n.NameIn(e.Session).Home
		c.Source, c.ParentSeq, c.ParentID, c.RemovedStamp = 0, 0, "", 0
		// The body stays packed, so the two sessions share its chunks.
		body := Revision{Progress: n.Progress, Content: Content{Body: e.env.Read.PackedBody(n.Seq), Role: n.Role, ToolCalls: n.ToolCalls}}
		if n.Progress.Open() {
			all := e.env.WholeRevisions(n)
			body = all[len(all)-1]
		}
		body.Stamp = c.Stamp
		c.setRevisions(0, []Revision{body})
		to.add(c)
		copies[n] = c
	}
	to.findOverlayEnds()
	to.head = copies[e.head]
	return to.commit(), nil
}

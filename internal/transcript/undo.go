package transcript

import "slices"

// UndoStep is what to put back to undo one rewind, replace or compaction.
type UndoStep struct {
	// HeadID is the head before. It is empty if the step did not drop any of the path.
	HeadID string
	// Lift has the ids of the overlays that the step laid, and Lay of those that it lifted.
	Lift, Lay []string
}

// Reach returns the ids to give [Env.OpenToEdit].
func (step UndoStep) Reach() []string {
	if step.Lift != nil || step.Lay != nil {
		return nil
	}
	return []string{step.HeadID}
}

// wasLaid reports whether the overlay was in force before the edit.
func (o *Overlay) wasLaid() bool { return o.stored != nil && !o.stored.Lifted }

// revert puts the head and the overlays back as they are stored.
func (e *Edit) revert() {
	e.head = e.BySeq(e.HeadSeq)
	for _, o := range e.overlays {
		o.Lifted = !o.wasLaid()
	}
}

// commitUndoably is commit for a change that [Edit.Undo] can take back.
func (e *Edit) commitUndoably() ChangeSet {
	var step UndoStep
	added := false
	for _, o := range e.overlays {
		if o.wasLaid() && o.Lifted {
			step.Lay = append(step.Lay, o.ID)
		} else if !o.wasLaid() && !o.Lifted {
			step.Lift = append(step.Lift, o.ID)
		}
		added = added || o.stored == nil
	}
	// A new compaction is undone by lifting it alone, which keeps the turns that came after.
	if old := e.BySeq(e.HeadSeq); old != nil && !added && !e.stillShows(old) {
		step.HeadID = old.ID
	}
	changes := e.commit()
	if step.HeadID != "" || step.Lift != nil || step.Lay != nil {
		changes.Undo = &step
	}
	return changes
}

// stillShows reports whether the transcript still has all that it showed when old was its head.
func (e *Edit) stillShows(old *Node) bool {
	if !old.leadsTo(e.head) {
		return false
	}
	// The head may have moved from a covered turn into its summary, and so cut the summary short.
	was := e.layOut(old).shown
	if len(was) == 0 {
		return true
	}
	l := e.layOut(e.head)
	last := was[len(was)-1]
	return l.hiddenBy[last] != nil || len(l.shown) >= len(was) && l.shown[len(was)-1] == last
}

// Undo takes a step back. It reports false if a restore has done that already.
func (e *Edit) Undo(step UndoStep) (changes ChangeSet, undone bool) {
	if ids := slices.Concat(step.Lift, step.Lay); e.window != nil && ids != nil {
		e.grow(e.endsOf(ids), nil)
	}
	for _, o := range e.overlays {
		if o.Lifted && slices.Contains(step.Lay, o.ID) || !o.Lifted && slices.Contains(step.Lift, o.ID) {
			o.Lifted, undone = !o.Lifted, true
		}
	}
	if old := e.exactly(step.HeadID); old != nil && !e.stillShows(old) {
		e.head, undone = old, true
	}
	for e.head != nil && e.head.overlay != nil && e.head.overlay.Lifted {
		e.head = e.head.overlay.through
	}
	if !undone {
		return ChangeSet{}, false
	}
	e.followsSummary = step.HeadID == ""
	return e.commit(), true
}

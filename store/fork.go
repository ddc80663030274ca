package store

// ForkOptions adjusts [Store.Fork].
type ForkOptions struct {
	// MessageID is the last message to copy. Without it, the fork has the whole live transcript.
	MessageID string
	// ID and Title are the fork's. It gets a fresh id and its parent's title without them.
	ID, Title string
}

// Fork starts a child session with its own rows for the path up to a message, so that either
// session can be changed or purged without the other. Only chunks are shared.
func (s *Store) Fork(sessionID string, o ForkOptions) (Session, error) {
	return update(s, func(tx *tx) (Session, error) {
		parent, err := tx.writable(sessionID)
		if err != nil {
			return Session{}, err
		}
		if o.ID != "" && (tx.find(o.ID) != nil || tx.purged(o.ID)) {
			return Session{}, ErrIDConflict.With("the id %q is taken; give the fork another, or none", o.ID)
		}
		from := tx.edit(parent)
		if o.MessageID != "" {
			if from.tree.head, err = from.lookUp(o.MessageID); err != nil {
				return Session{}, err
			}
			from.reveal(from.tree.head) // in memory only: the parent is not committed
		}
		if o.Title == "" {
			o.Title = parent.Title
		}
		child, err := tx.create(NewSession{
			ID: o.ID, Title: o.Title, Source: parent.Source, Model: parent.Model,
			SystemPrompt: parent.SystemPrompt, Metadata: parent.Metadata, ParentSessionID: parent.ID,
		})
		if err != nil {
			return Session{}, err
		}
		child.forked = true
		to := tx.edit(child)
		to.copyPath(from)
		to.touched = true
		to.commit()
		return child.Session, nil
	})
}

// copyPath copies the rows and overlays that make up another session's transcript.
func (e *edit) copyPath(from *edit) {
	l := from.layOut(from.tree.head)
	wanted := map[*node]bool{}
	want := func(n *node) {
		for ; n != nil && !wanted[n]; n = n.parent {
			wanted[n] = true
		}
	}
	want(from.tree.head)
	for _, n := range l.shown {
		want(n)
	}
	for o := range l.applied {
		want(o.through)
	}
	for _, o := range from.overlays {
		if l.applied[o] || len(o.summary) > 0 && wanted[o.summary[0]] {
			e.addOverlay(&overlay{id: o.id, throughID: o.throughID, stamp: e.stamp(e.session), lifted: !l.applied[o]})
		}
	}
	copies := map[*node]*node{}
	for _, n := range from.nodes {
		if !wanted[n] {
			continue
		}
		c := &node{row: n.row, parent: copies[n.parent], unwritten: e.packed(n.seq)}
		c.seq, c.stamp, c.home = e.tick(), e.stamp(e.session), n.homeIn(from.session)
		c.revision, c.revisedStamp, c.removedStamp, c.usage = 1, c.stamp, 0, usage{}
		c.source, c.parentID = 0, ""
		e.refer(c.seq, c.unwritten)
		e.add(c)
		copies[n] = c
	}
	e.findOverlayEnds()
	e.tree.head = copies[from.tree.head]
}

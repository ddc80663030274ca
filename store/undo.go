package store

import (
	"encoding/json"

	"github.com/chatkeep/chatkeep/store/sqlite"
)

// undoStep is what to put back to undo one rewind, replace or compaction.
type undoStep struct {
	// Head is the head before. It is nil if the step did not drop any of the path.
	Head *int64 `json:"head,omitempty"`
	// Lifted says, for each overlay that the step changed, whether it was lifted before.
	Lifted map[string]bool `json:"lifted,omitempty"`
}

// snapshot is the shape of a transcript before a change.
type snapshot struct {
	head   *node
	active map[*overlay]bool
}

func (t *tree) snapshot() snapshot {
	s := snapshot{t.head, make(map[*overlay]bool, len(t.overlays))}
	for _, o := range t.overlays {
		s.active[o] = !o.lifted
	}
	return s
}

// commitUndoably is commit for a change that [Store.Undo] can take back.
func (e *edit) commitUndoably(before snapshot) Written {
	step := undoStep{Lifted: map[string]bool{}}
	added := false
	for _, o := range e.overlays {
		if before.active[o] == o.lifted {
			step.Lifted[o.id] = !o.lifted
		}
		added = added || o.stored == nil
	}
	// A new compaction is undone by lifting it alone, which keeps the turns that came after.
	if before.head != nil && !added && !e.holds(before.head) {
		step.Head = &before.head.seq
	}
	written := e.commit()
	if step.Head != nil || len(step.Lifted) > 0 {
		encoded, _ := json.Marshal(step) // cannot fail
		e.exec(`INSERT INTO undo (session, seq, step) VALUES (?, ?, ?)`, e.key, e.position(), string(encoded))
	}
	return written
}

// holds reports whether the transcript still has all that it showed when old was its head.
func (t *tree) holds(old *node) bool {
	if !old.leadsTo(t.head) {
		return false
	}
	// The head may have moved from a covered turn into its summary, and so cut the summary short.
	was := t.layOut(old).shown
	if len(was) == 0 {
		return true
	}
	l := t.layOut(t.head)
	last := was[len(was)-1]
	return l.hiddenBy[last] != nil || len(l.shown) >= len(was) && l.shown[len(was)-1] == last
}

// Undo takes back the session's last rewind, replace or compaction, and the next time the one before.
// Turns that were added after an undone rewind become [Rewound].
func (s *Store) Undo(sessionID string, g Guard) (Written, error) {
	return s.rearrange(sessionID, func(e *edit) (Written, error) {
		if err := g.check(e.session); err != nil {
			return Written{}, err
		}
		for {
			var encoded string
			e.query(`
				DELETE FROM undo WHERE session = ?1 AND seq = (SELECT max(seq) FROM undo WHERE session = ?1)
				RETURNING step`, func(r sqlite.Row) { encoded = r.Text(0) }, e.key)
			if encoded == "" {
				return Written{}, ErrInvalid.With("session %q has no rewind, replace or compaction to undo; restore a message by its id instead", e.ID)
			}
			var step undoStep
			if err := json.Unmarshal([]byte(encoded), &step); err != nil {
				damaged("an undo step of session %q cannot be read", e.ID)
			}
			// A step that a restore has already taken back is passed over.
			if e.undo(step) {
				return e.commit(), nil
			}
		}
	})
}

func (e *edit) undo(step undoStep) (changed bool) {
	for _, o := range e.overlays {
		if was, ok := step.Lifted[o.id]; ok && o.lifted != was {
			o.lifted, changed = was, true
		}
	}
	if step.Head != nil {
		if old := e.node(*step.Head); !e.holds(old) {
			e.tree.head, changed = old, true
		}
	}
	for e.tree.head != nil && e.tree.head.overlay != nil && e.tree.head.overlay.lifted {
		e.tree.head = e.tree.head.overlay.through
	}
	return changed
}

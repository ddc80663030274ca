package store

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// undoStep is what to put back to undo one rewind, replace or compaction.
type undoStep struct {
	// head is the head before. It is empty if the step did not drop any of the path.
	head string
	// lift and lay list the overlays that the step laid, and those that it lifted, in JSON.
	lift, lay string
}

// snapshot is where the head and the overlays stood before a change.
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

func (t *tree) revert(to snapshot) {
	t.head = to.head
	for _, o := range t.overlays {
		o.lifted = !to.active[o]
	}
}

// commitUndoably is commit for a change that [Store.Undo] can take back.
func (e *edit) commitUndoably(before snapshot) Written {
	var laid, lifted []string
	added := false
	for _, o := range e.overlays {
		if before.active[o] && o.lifted {
			lifted = append(lifted, o.id)
		} else if !before.active[o] && !o.lifted {
			laid = append(laid, o.id)
		}
		added = added || o.stored == nil
	}
	// A new compaction is undone by lifting it alone, which keeps the turns that came after.
	head := ""
	if before.head != nil && !added && !e.holds(before.head) {
		head = before.head.id
	}
	written := e.commit()
	if head != "" || laid != nil || lifted != nil {
		e.exec(`INSERT INTO undo VALUES (?, ?, ?, ?, ?)`, e.key, e.position(), head,
			string(rawjson.AppendStrings(nil, laid)), string(rawjson.AppendStrings(nil, lifted)))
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
	oldHead := func(tx *tx, s *session) []string {
		return tx.texts(`
			SELECT head_id FROM undo
			WHERE session = ?1 AND seq = (SELECT max(seq) FROM undo WHERE session = ?1) AND lift = '[]' AND lay = '[]'`, s.key)
	}
	return s.rearrange(sessionID, oldHead, func(e *edit) (Written, error) {
		if err := g.check(e.session); err != nil {
			return Written{}, err
		}
		for {
			var step *undoStep
			e.query(`
				DELETE FROM undo WHERE session = ?1 AND seq = (SELECT max(seq) FROM undo WHERE session = ?1)
				RETURNING head_id, lift, lay`, func(r sqlite.Row) { step = &undoStep{r.Text(0), r.Text(1), r.Text(2)} }, e.key)
			if step == nil {
				return Written{}, ErrInvalid.With("session %q has no rewind, replace or compaction to undo; restore a message by its id instead", e.ID)
			}
			// A step that a restore has already taken back is passed over.
			if e.undo(*step) {
				e.followsSummary = step.head == ""
				return e.commit(), nil
			}
			if e.above != nil {
				e = e.edit(e.session)
			}
		}
	})
}

func (e *edit) undo(step undoStep) (changed bool) {
	lift, lay := slices.Collect(rawjson.Strings(step.lift)), slices.Collect(rawjson.Strings(step.lay))
	for _, o := range e.overlays {
		if o.lifted && slices.Contains(lay, o.id) || !o.lifted && slices.Contains(lift, o.id) {
			o.lifted, changed = !o.lifted, true
		}
	}
	if old := e.byID[step.head]; old != nil && !e.holds(old) {
		e.tree.head, changed = old, true
	}
	for e.tree.head != nil && e.tree.head.overlay != nil && e.tree.head.overlay.lifted {
		e.tree.head = e.tree.head.overlay.through
	}
	return changed
}

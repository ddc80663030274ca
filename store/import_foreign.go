package store

import (
	"cmp"
	"math"
	"slices"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// changedAt is when the record's source last changed it, or 0 if it has no times.
func (r *Record) changedAt() float64 {
	at := max(r.Session.StartedAt, r.Session.EndedAt)
	if r.Session.LastActive > at { // not max: this one is unchecked, and may be NaN
		at = r.Session.LastActive
	}
	for i := range r.Rows {
		at = max(at, r.Rows[i].Timestamp)
	}
	return at
}

// stampForeign gives another tool's record the stamps under which a merge does what an import
// should: fill in what is missing, and replace only what an earlier export had set.
func (tx *tx) stampForeign(r *Record, s *session, erased seen) {
	f := &r.Session
	at := r.changedAt()
	if s == nil {
		s = &session{Session: r.origin()}
		s.StartedAt = cmp.Or(f.StartedAt, tx.seconds())
	}
	f.StartedAt, f.Source, f.SessionKey, f.ParentSessionID, r.forked = s.StartedAt, s.Source, s.SessionKey, s.ParentSessionID, s.forked
	now := importedStamp(min(cmp.Or(at, s.StartedAt), tx.seconds()+day))
	// stamp is 0, which changes nothing, for a value that the user or a later export has set.
	stamp := func(same bool, current Stamp) Stamp {
		if current/1000 > now/1000 || same && current >= now {
			return 0
		}
		return max(now, current+1)
	}
	r.Stamps = &Stamps{
		Title:        stamp(f.Title == s.Title, s.stamps.Title),
		Model:        stamp(f.Model == s.Model, s.stamps.Model),
		SystemPrompt: stamp(f.SystemPrompt == s.SystemPrompt, s.stamps.SystemPrompt),
		Metadata:     stamp(rawjson.Equal(string(f.Metadata), string(s.Metadata)), s.stamps.Metadata),
		Archived:     stamp(f.Archived == s.Archived, s.stamps.Archived),
		Pinned:       stamp(f.Pinned == s.Pinned, s.stamps.Pinned),
		End:          stamp(f.EndedAt == s.EndedAt && f.EndReason == s.EndReason, s.stamps.End),
	}
	e := tx.edit(s)
	// An export with no rows says nothing of the head: Hermes's leaves out those that are not live.
	if len(r.Rows) > 0 {
		turn := e.tree.head.anchor() // a summary here stands for the export's head
		same := f.HeadID == cmp.Or(s.headWanted, s.HeadID) || s.headWanted == "" && turn != nil && f.HeadID == turn.id
		r.Stamps.Head = stamp(same, s.stamps.Head)
	} else {
		f.HeadID = ""
	}
	f.DeletedAt, r.redactions = 0, nil

	r.Compactions = slices.DeleteFunc(slices.Clone(r.Compactions), func(c Compaction) bool { return e.overlayByID[c.ID] != nil })
	for i := range r.Compactions {
		r.Compactions[i].stamp, r.Compactions[i].liftedStamp = now+Stamp(i), 0
	}
	e.stampRows(r, now, stamp, erased)
}

// stampRows stamps the record's new rows, turns a known row's new text into a revision, and drops the rest.
func (e *edit) stampRows(r *Record, now Stamp, stamp func(same bool, current Stamp) Stamp, erased seen) {
	type born struct {
		stamp     Stamp
		timestamp float64
	}
	births := make(map[string]born, len(r.Rows))
	rows, next := r.Rows[:0], now
	for _, n := range e.nodes {
		if r.Partial && n.stamp < firstOwnStamp {
			next = max(next, n.stamp+1) // after the parts before
		}
	}
	// The earlier account of a birth stands, so a record that fills in the past is stamped before all that is here.
	oldest, fills := e.fillsPast(r, erased)
	if fills {
		next = oldest - Stamp(len(r.Rows))
	}
	for _, m := range r.Rows {
		m.removedStamp, m.outlives, m.home, m.redacted = 0, 0, "", false
		if n := e.byID[m.ID]; n != nil {
			revision := e.revisionIn(&m, n, stamp(false, n.revisedStamp))
			if fills {
				row := n.record(append(e.opened(e.storedVersions(&n.row)), revision...))
				row.stamp, row.ParentID = next, m.ParentID
				rows, births[m.ID] = append(rows, row), born{next, n.timestamp}
				next++
			} else if revision != nil {
				rows = append(rows, n.record(revision))
			}
			continue
		} else if erased.hasID(m.ID) {
			continue
		}
		parent, known := births[m.ParentID]
		if n := e.byID[m.ParentID]; n != nil && !known {
			parent = born{n.stamp, n.timestamp}
		} else if !known {
			parent.timestamp = e.StartedAt
		}
		m.stamp, m.Timestamp = max(next, parent.stamp+1), cmp.Or(m.Timestamp, parent.timestamp)
		m.bodies[0].stamp, births[m.ID] = max(m.stamp, now), born{m.stamp, m.Timestamp}
		next++
		rows = append(rows, m)
	}
	r.Rows = rows
}

// revisionIn returns m's body under a stamp, if it is news to the stored row n and the stamp is not 0.
func (e *edit) revisionIn(m *Row, n *node, at Stamp) []version {
	if at == 0 || m.Incomplete || n.redacted || e.wasEver(&n.row, m.bodies[0].body) {
		return nil
	}
	m.bodies[0].stamp = at
	return m.bodies
}

// fillsPast reports whether the record has rows that came before those of an earlier import, as Hermes's
// database has after an export of its live rows, and otherwise agrees with that import's tree.
// It also returns the oldest stamp of the rows that they share.
func (e *edit) fillsPast(r *Record, erased seen) (oldest Stamp, fills bool) {
	if len(e.nodes) == 0 || r.Partial || erased != nil {
		return 0, false
	}
	oldest = firstOwnStamp
	earliestNew, listed := math.MaxFloat64, map[string]bool{"": true}
	for _, m := range r.Rows {
		switch n := e.byID[m.ID]; {
		case !listed[m.ParentID]:
			return 0, false
		case n == nil:
			earliestNew = min(earliestNew, cmp.Or(m.Timestamp, earliestNew))
		case n.stamp >= firstOwnStamp || n.parentID != "" && n.parentID != m.ParentID:
			return 0, false
		default:
			oldest = min(oldest, n.stamp)
			fills = fills || n.parentID != m.ParentID || earliestNew < n.timestamp
		}
		listed[m.ID] = true
	}
	return oldest, fills && oldest > Stamp(len(r.Rows)+1)
}

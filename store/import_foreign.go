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
	// An export with no rows says nothing of the head: Hermes's leaves out those that are not live.
	if len(r.Rows) > 0 {
		r.Stamps.Head = stamp(f.HeadID == cmp.Or(s.headWanted, s.HeadID), s.stamps.Head)
	} else {
		f.HeadID = ""
	}
	f.DeletedAt, r.redactions = 0, nil

	e := tx.edit(s)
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
	oldest, fills := e.fillsPast(r)
	if fills = fills && erased == nil; fills {
		next = oldest - Stamp(len(r.Rows))
	}
	for _, m := range r.Rows {
		m.removedStamp, m.outlives, m.home, m.redacted = 0, 0, "", false
		if n := e.byID[m.ID]; n != nil {
			at := stamp(false, n.revisedStamp)
			revised := at != 0 && !m.Incomplete && !n.redacted && !e.wasEver(&n.row, m.bodies[0].body)
			if m.bodies[0].stamp = at; !revised && !fills {
				continue
			} else if !revised {
				m.bodies = e.opened(e.storedVersions(&n.row))
			}
			row := n.record(m.bodies)
			if fills {
				row.stamp, row.ParentID, births[m.ID] = next, m.ParentID, born{next, n.timestamp}
				next++
			}
			rows = append(rows, row)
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
		m.bodies[0].stamp, births[m.ID] = m.stamp, born{m.stamp, m.Timestamp}
		next++
		rows = append(rows, m)
	}
	r.Rows = rows
}

// fillsPast reports whether the record has rows that came before those of an earlier import, as Hermes's
// database has after an export of its live rows, and otherwise agrees with that import's tree.
// It also returns the oldest stamp of the rows that they share.
func (e *edit) fillsPast(r *Record) (oldest Stamp, fills bool) {
	if len(e.nodes) == 0 || r.Partial {
		return 0, false
	}
	oldest, earliestNew, listed := firstOwnStamp, math.MaxFloat64, map[string]bool{"": true}
	for _, m := range r.Rows {
		n := e.byID[m.ID]
		if !listed[m.ParentID] || n != nil && (n.stamp >= firstOwnStamp || n.parentID != "" && n.parentID != m.ParentID) {
			return 0, false
		}
		if listed[m.ID] = true; n == nil {
			earliestNew = min(earliestNew, cmp.Or(m.Timestamp, earliestNew))
		} else {
			oldest, fills = min(oldest, n.stamp), fills || n.parentID != m.ParentID || earliestNew < n.timestamp
		}
	}
	return oldest, fills && oldest > Stamp(len(r.Rows)+1)
}

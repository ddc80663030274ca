package replica

import (
	"cmp"
	"math"
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/transcript"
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
func (l Local) stampForeign(r *Record) {
	f, s, today := &r.Session, l.Session, l.Clock.Seconds()
	at := r.changedAt()
	if s == nil {
		s = &transcript.Session{Session: origin(f)}
		s.StartedAt = cmp.Or(f.StartedAt, today)
	}
	e := importer{l.OpenNear(s, r.reach()), l.Env, l.Deletions.Erased()}
	if r.Corrects = r.Corrects && e.misread(r); r.Corrects {
		at = max(at, s.StartedAt) // a record that seemed to have no times was stamped with the day of its import
	}
	if !r.Corrects || f.StartedAt == 0 {
		f.StartedAt, f.Source = s.StartedAt, s.Source
	}
	f.SessionKey, f.ParentSessionID, r.forked = s.SessionKey, s.ParentSessionID, s.Forked
	now := chat.ImportedStamp(min(cmp.Or(at, s.StartedAt), today+chat.Day))
	// stamp is 0, which changes nothing, for a value that the user or a later export has set.
	stamp := func(same bool, current chat.Stamp) chat.Stamp {
		if current/1000 > now/1000 || same && current >= now {
			return 0
		}
		return max(now, current+1)
	}
	if r.Partial { // another part may have what this one lacks
		f.Title, f.Model, f.SystemPrompt = cmp.Or(f.Title, s.Title), cmp.Or(f.Model, s.Model), cmp.Or(f.SystemPrompt, s.SystemPrompt)
		if f.Metadata == nil {
			f.Metadata, f.Folder = s.Metadata, cmp.Or(f.Folder, s.Folder)
			if len(f.Tags) == 0 {
				f.Tags = s.Tags
			}
		}
	}
	r.Stamps = &chat.Stamps{
		Title:        stamp(f.Title == s.Title, s.Stamps.Title),
		Model:        stamp(f.Model == s.Model, s.Stamps.Model),
		SystemPrompt: stamp(f.SystemPrompt == s.SystemPrompt, s.Stamps.SystemPrompt),
		Archived:     stamp(f.Archived == s.Archived, s.Stamps.Archived),
		Pinned:       stamp(f.Pinned == s.Pinned, s.Stamps.Pinned),
		End:          stamp(f.EndedAt == s.EndedAt && f.EndReason == s.EndReason, s.Stamps.End),
	}
	if stampForeignKeys(r, s, stamp); f.Folder != "" || s.Folder != "" {
		r.Stamps.Folder = stamp(f.Folder == s.Folder, s.Stamps.Folder)
	}
	// An export with no rows says nothing of the head: Hermes's leaves out those that are not live.
	if len(r.Rows) > 0 {
		turn := e.HeadTurn() // a summary here stands for the export's head
		same := f.HeadID == cmp.Or(s.HeadWanted, s.HeadID) || s.HeadWanted == "" && turn != nil && f.HeadID == turn.ID
		r.Stamps.Head = stamp(same, s.Stamps.Head)
	} else {
		f.HeadID = ""
	}
	f.DeletedAt, r.redactions = 0, nil

	r.Compactions = slices.DeleteFunc(slices.Clone(r.Compactions), func(c Compaction) bool { return e.Overlay(c.ID) != nil })
	next := now
	for _, o := range e.OverlayRows() {
		if r.Partial && o.Stamp < chat.FirstOwnStamp {
			next = max(next, o.Stamp+1) // after the parts before
		}
	}
	for i := range r.Compactions {
		r.Compactions[i].stamp, r.Compactions[i].liftedStamp = next+chat.Stamp(i), 0
	}
	e.stampRows(r, now, stamp)
}

// reach returns the ids of the rows that a part of a session concerns, so that adding a turn to a long
// session reads only its tail. It returns nil if the record may need the whole tree.
func (r *Record) reach() (ids []string) {
	if !r.Partial || len(r.Compactions) > 0 || r.Session.HeadID == "" {
		return nil
	}
	listed := make(map[string]bool, len(r.Rows))
	for _, m := range r.Rows {
		if m.ParentID == "" {
			return nil
		}
		if ids, listed[m.ID] = append(ids, m.ID), true; !listed[m.ParentID] {
			ids = append(ids, m.ParentID)
		}
	}
	return append(ids, r.Session.HeadID)
}

// importer compares another tool's record with the tree that is stored.
type importer struct {
	*transcript.Edit
	env    transcript.Env
	erased Seen
}

// misread reports whether an earlier import stored the record with a later start, or with other parents.
func (e importer) misread(r *Record) (differs bool) {
	for _, m := range r.Rows {
		if n := e.ByID(m.ID); n != nil && n.Stamp >= chat.FirstOwnStamp {
			return false
		} else if n != nil {
			differs = differs || n.ParentID != m.ParentID || r.Session.StartedAt != 0 && r.Session.StartedAt < e.StartedAt
		}
	}
	return differs
}

// stampRows stamps the record's new rows, turns a known row's new text into a revision, and drops the rest.
func (e importer) stampRows(r *Record, now chat.Stamp, stamp func(same bool, current chat.Stamp) chat.Stamp) {
	type creation struct {
		stamp     chat.Stamp
		timestamp float64
	}
	created := make(map[string]creation, len(r.Rows))
	rows, next := r.Rows[:0], now
	for _, n := range e.Nodes() {
		if r.Partial && n.Stamp < chat.FirstOwnStamp {
			next = max(next, n.Stamp+1) // after the parts before
		}
	}
	// Of two accounts of a row the earlier stands, so a record that fills in the past is stamped before all that is here.
	oldest, fills := e.fillsPast(r)
	if fills {
		next = oldest - chat.Stamp(len(r.Rows))
	}
	for _, m := range r.Rows {
		m.removedStamp, m.knownRedaction, m.home, m.redacted = 0, 0, "", false
		if n := e.ByID(m.ID); n != nil {
			revision := e.revisionIn(&m, n, e.revisionStamp(n, stamp))
			if fills {
				row := RowOf(&n.Row, append(e.env.WholeRevisions(n), revision...))
				row.stamp, row.ParentID = next, m.ParentID
				if r.Corrects {
					row.Timestamp = cmp.Or(m.Timestamp, created[m.ParentID].timestamp, r.Session.StartedAt)
				}
				rows, created[m.ID] = append(rows, row), creation{next, row.Timestamp}
				next++
			} else if revision != nil {
				rows = append(rows, RowOf(&n.Row, revision))
			}
			continue
		} else if e.erased.hasID(m.ID) {
			continue
		}
		parent, known := created[m.ParentID]
		if n := e.ByID(m.ParentID); n != nil && !known {
			parent = creation{n.Stamp, n.Timestamp}
		} else if !known {
			parent.timestamp = e.StartedAt
		}
		m.stamp, m.Timestamp = max(next, parent.stamp+1), cmp.Or(m.Timestamp, parent.timestamp)
		m.bodies[0].Stamp, created[m.ID] = max(m.stamp, now), creation{m.stamp, m.Timestamp}
		next++
		rows = append(rows, m)
	}
	r.Rows = rows
}

// revisionStamp returns the stamp for a new body of a stored row, or 0 if the record is older than the row's body.
// Each row's stamp is one more than the last, so every thousand rows put it a second ahead of its source's time.
func (e importer) revisionStamp(n *transcript.Node, stamp func(same bool, current chat.Stamp) chat.Stamp) chat.Stamp {
	ahead := chat.Stamp(e.StoredCount+n.Revision) / 1000 * 1000
	if at := stamp(false, n.RevisedStamp-ahead); at != 0 {
		return max(at, n.RevisedStamp+1)
	}
	return 0
}

// revisionIn returns m's body under a stamp, if it is news to the stored row n and the stamp is not 0.
func (e importer) revisionIn(m *Row, n *transcript.Node, at chat.Stamp) []transcript.Revision {
	if at == 0 || m.Incomplete || n.Redacted || e.env.EverHad(n, m.bodies[0].Body) {
		return nil
	}
	m.bodies[0].Stamp = at
	return m.bodies
}

// fillsPast reports whether the record has rows that came before those of an earlier import, as Hermes's
// database has after an export of its live rows, and otherwise agrees with that import's tree.
// It also returns the oldest stamp of the rows that they share.
func (e importer) fillsPast(r *Record) (oldest chat.Stamp, fills bool) {
	if len(e.Nodes()) == 0 || r.Partial || e.erased != nil {
		return 0, false
	}
	oldest = chat.FirstOwnStamp
	earliestNew, listed := math.MaxFloat64, map[string]bool{"": true}
	for _, m := range r.Rows {
		switch n := e.ByID(m.ID); {
		case !listed[m.ParentID]:
			return 0, false
		case n == nil:
			earliestNew = min(earliestNew, cmp.Or(m.Timestamp, earliestNew))
		case n.Stamp >= chat.FirstOwnStamp || n.ParentID != "" && n.ParentID != m.ParentID && !r.Corrects:
			return 0, false
		default:
			oldest = min(oldest, n.Stamp)
			fills = fills || r.Corrects || n.ParentID != m.ParentID || earliestNew < n.Timestamp
		}
		listed[m.ID] = true
	}
	return oldest, fills && oldest > chat.Stamp(len(r.Rows)+1)
}

package store

import (
	"math"
	"slices"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Import merges records into the store in one transaction, and returns an outcome for each.
// An invalid record is [Skipped] and the others go on.
//
// Importing twice adds nothing. A later export adds the rows that are missing, and sets the fields
// and the head that the user has not set here. A session that the user deleted stays deleted unless
// the record holds messages that they had not seen.
func (s *Store) Import(records []Record, o ImportOptions) ([]Outcome, error) {
	return update(s, func(tx *tx) ([]Outcome, error) {
		outcomes := make([]Outcome, len(records))
		for i, record := range records {
			inputs, err := record.clean()
			if err != nil {
				outcomes[i] = Outcome{Status: Skipped, Reason: err.Error()}
				continue
			}
			outcomes[i] = tx.importRecord(&record, inputs, o)
		}
		return outcomes, nil
	})
}

// clean checks a record, so that merging it cannot fail, and returns its bodies taken apart.
func (r *Record) clean() ([]input, error) {
	if err := r.Session.clean(); err != nil {
		return nil, err
	}
	if u := r.Session.usage(); u.input < 0 || u.output < 0 || !(u.cost >= 0) || u.input > maxAmount || u.output > maxAmount || u.cost > maxAmount {
		return nil, ErrInvalid.With("the session's token counts or cost are out of range")
	}
	inputs := make([]input, len(r.Rows))
	parents := make(map[string]string, len(r.Rows))
	for i, m := range r.Rows {
		_, twice := parents[m.ID]
		_, placed := parents[m.ParentID]
		err := checkID("its id", m.ID)
		switch {
		case err != nil:
		case twice:
			err = ErrInvalid.With("its id is used twice")
		case m.ParentID != "" && !placed:
			err = ErrInvalid.With("its parent %.300q does not come before it", m.ParentID)
		case math.IsNaN(m.Timestamp) || math.IsInf(m.Timestamp, 0):
			err = ErrInvalid.With("its timestamp is not a number")
		default:
			inputs[i], err = parseMessage(rawjson.View(m.Body))
		}
		if err != nil {
			return nil, AsError(err).With("message %.300q: %v", m.ID, err)
		}
		parents[m.ID] = m.ParentID
	}
	if _, ok := parents[r.Session.HeadID]; !ok && r.Session.HeadID != "" {
		return nil, ErrInvalid.With("the head %.300q is not one of the session's messages", r.Session.HeadID)
	}
	return inputs, checkCompactions(r.Compactions, parents)
}

func checkCompactions(compactions []Compaction, parents map[string]string) error {
	ids, summaries := map[string]bool{}, map[string]bool{}
	for _, c := range compactions {
		if _, ok := parents[c.Through]; !ok || ids[c.ID] || checkID("", c.ID) != nil {
			return ErrInvalid.With("compaction %.300q needs an id of its own, and a message that it covers", c.ID)
		}
		ids[c.ID] = true
		parent := c.Through
		for _, id := range c.Summary {
			if parents[id] != parent || summaries[id] {
				return ErrInvalid.With("the summary of compaction %q is not a chain of its own below message %q", c.ID, c.Through)
			}
			parent, summaries[id] = id, true
		}
	}
	return nil
}

func (tx *tx) importRecord(r *Record, inputs []input, o ImportOptions) Outcome {
	s, gone := tx.find(r.Session.ID), tx.tombstone(r.Session.ID)
	if o.RestoreDeleted && gone.stamp != 0 {
		tx.exec(`DELETE FROM tombstones WHERE session_id = ?`, r.Session.ID)
		gone.seen = nil
	}
	outcome := Outcome{Status: Merged}
	deleted := s == nil && gone.stamp != 0 || s != nil && s.DeletedAt != 0
	if s == nil {
		f := r.Session
		if f.StartedAt == 0 {
			f.StartedAt = tx.seconds()
		}
		s = tx.adopt(Session{ID: f.ID, Source: f.Source, SessionKey: f.SessionKey, ParentSessionID: f.ParentSessionID, StartedAt: f.StartedAt})
		s.clock, outcome.Status = gone.stamp, Imported
	}
	m := &merge{edit: tx.edit(s), gone: gone, stamp: importedStamp(min(r.changedAt(s), tx.seconds()+day))}
	unseen := slices.ContainsFunc(r.Rows, func(row Row) bool { return m.byID[row.ID] == nil && !gone.covers(row.ID) })
	if deleted && !unseen && !o.RestoreDeleted {
		return Outcome{Status: Skipped, Deleted: true, Reason: "it was deleted here; import with restore_deleted to bring it back"}
	}
	outcome.Added = m.rows(r, inputs)
	m.fields(&r.Session)
	if !m.settle() && !deleted && outcome.Status == Merged {
		return Outcome{Status: Unchanged}
	}
	if deleted && o.RestoreDeleted {
		tx.untrash(s, reasonImport)
	} else if deleted {
		tx.untrash(s, reasonUnseen)
	}
	s.arrivedAt = tx.seconds()
	tx.save(s)
	return outcome
}

// changedAt is when the record's source last changed it.
func (r *Record) changedAt(s *session) float64 {
	at := max(r.Session.StartedAt, r.Session.EndedAt)
	if r.Session.LastActive > at {
		at = r.Session.LastActive
	}
	for _, m := range r.Rows {
		at = max(at, m.Timestamp)
	}
	if at == 0 {
		return s.StartedAt
	}
	return at
}

// merge is one record being merged into a session.
type merge struct {
	*edit
	gone  tombstone
	stamp Stamp // of the record's values
}

// gapID is the row that stands for purged messages above those that came back.
const gapID = "chatkeep-gap"

func (m *merge) gap() *node {
	if m.byID[gapID] == nil {
		c := content{role: "system", body: `{"role":"system","content":"Earlier messages were deleted.","gap":true}`}
		m.plant(row{id: gapID, stamp: m.stamp, timestamp: m.StartedAt}, c, nil, nil)
	}
	return m.byID[gapID]
}

func (m *merge) plant(r row, c content, parent *node, o *overlay) {
	r.seq, r.revision = m.tick(), 1
	r.setContent(c)
	m.add(&node{row: r, parent: parent, overlay: o, unwritten: m.pack(r.seq, c.body)})
}

// rows adds the record's new rows and overlays, and returns how many rows.
func (m *merge) rows(r *Record, inputs []input) (added int) {
	overlays := m.overlaysOf(r)
	redacted := m.texts(`SELECT id FROM redactions WHERE home = ?`, m.ID)
	for i, in := range r.Rows {
		c := inputs[i].content
		if known := m.byID[in.ID]; known != nil {
			m.mergeBody(known, c)
			continue
		} else if m.gone.covers(in.ID) {
			continue
		}
		next := row{id: in.ID, stamp: m.stamp, timestamp: in.Timestamp, removed: in.Removed}
		parent, o := m.byID[in.ParentID], overlays[in.ID]
		if parent == nil && (in.ParentID != "" || len(m.gone.seen) > 0) {
			parent, o = m.gap(), nil
		}
		if next.timestamp == 0 {
			next.timestamp = m.StartedAt
			if parent != nil {
				next.timestamp = parent.timestamp
			}
		}
		if o != nil && parent != o.through && (len(o.summary) == 0 || parent != o.summary[len(o.summary)-1]) && o.through != nil {
			o = nil
		} else if o != nil && o.through == nil {
			o.through, m.overlays = parent, append(m.overlays, o)
		}
		if slices.Contains(redacted, in.ID) {
			next.redacted, c = true, redactedContent(c.role)
		}
		m.plant(next, c, parent, o)
		added++
	}
	for i, c := range r.Compactions {
		known := slices.ContainsFunc(m.overlays, func(o *overlay) bool { return o.id == c.ID })
		if through := m.byID[c.Through]; !known && len(c.Summary) == 0 && through != nil {
			m.overlays = append(m.overlays, &overlay{id: c.ID, through: through, stamp: m.stamp + Stamp(min(i, 999)), lifted: c.Lifted})
		}
	}
	m.sortOverlays()
	if head := m.byID[r.Session.HeadID]; head != nil || r.Session.HeadID == "" && len(r.Rows) > 0 {
		mergeField(m, &m.tree.head, &m.stamps.Head, head)
	}
	return added
}

// overlaysOf returns the overlay of each summary row in the record. A new one covers nothing yet.
func (m *merge) overlaysOf(r *Record) map[string]*overlay {
	overlays := map[string]*overlay{}
	for i, c := range r.Compactions {
		o := &overlay{id: c.ID, stamp: m.stamp + Stamp(min(i, 999)), lifted: c.Lifted}
		if j := slices.IndexFunc(m.overlays, func(o *overlay) bool { return o.id == c.ID }); j >= 0 {
			o = m.overlays[j]
		}
		for _, id := range c.Summary {
			overlays[id] = o
		}
	}
	return overlays
}

// mergeBody takes a later export's text for a known row, unless the user has revised or redacted it.
func (m *merge) mergeBody(n *node, c content) {
	if n.redacted || n.unwritten != "" || max(n.stamp, n.revisedStamp)/1000 > m.stamp/1000 {
		return
	}
	old := m.packed(n.seq)
	if !rawjson.Equal(m.unpack(old), c.body) && !m.wasOnce(&n.row, input{content: c}) {
		m.supersede(n, old, c, max(m.stamp, n.revisedStamp+1))
	}
}

func (m *merge) fields(from *Session) {
	s, t := m.session, &m.stamps
	mergeField(m, &s.Title, &t.Title, from.Title)
	mergeField(m, &s.Model, &t.Model, from.Model)
	mergeField(m, &s.SystemPrompt, &t.SystemPrompt, from.SystemPrompt)
	mergeField(m, &s.Archived, &t.Archived, from.Archived)
	mergeField(m, &s.Pinned, &t.Pinned, from.Pinned)
	if metadata := string(s.Metadata); !rawjson.Equal(metadata, string(from.Metadata)) {
		mergeField(m, &metadata, &t.Metadata, string(from.Metadata))
		s.Metadata = blob(metadata)
	}
	type end struct {
		at     float64
		reason string
	}
	ended := end{s.EndedAt, s.EndReason}
	mergeField(m, &ended, &t.End, end{from.EndedAt, from.EndReason})
	s.EndedAt, s.EndReason = ended.at, ended.reason
	u := from.usage()
	s.base = usage{max(s.base.input, u.input), max(s.base.output, u.output), max(s.base.cost, u.cost)}
}

// mergeField takes a record's value, unless the user or a later export has set the field.
func mergeField[T comparable](m *merge, field *T, stamp *Stamp, value T) {
	if *field == value {
		*stamp = max(*stamp, m.stamp)
	} else if *stamp/1000 <= m.stamp/1000 {
		*field, *stamp, m.touched = value, max(m.stamp, *stamp+1), true
	}
}

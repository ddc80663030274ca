package store

import (
	"cmp"
	"slices"
)

// merge joins a record that has stamps with what the store has of its session. An import and a sync
// both end here. The result depends only on which records were merged: not on their order, and not
// on how often. Each field takes the value with the newest stamp, and messages are united.
type merge struct {
	*edit
	r       *Record
	deleted deletions
	// source marks the rows that come unchanged from a sync's other side, so that they are not sent back.
	source int64
	// syncing says that the record comes from a device that may still be writing, and not from a file.
	syncing bool
	// resend says that another device may lack this session's rows, though it was sent them before.
	resend bool

	added int
	// pending has the bodies of the rows that are new, which are written once they have a place.
	pending map[*node][]version
	// moved has the stored rows whose parent or stamp has changed.
	moved map[*node]bool
}

// merge returns how many rows were new, and whether anything changed. r must be clean.
func (tx *tx) merge(r *Record, source int64) (added int, changed bool) {
	id := r.Session.ID
	for _, x := range r.redactions {
		changed = tx.mergeRedaction(x) || changed
	}
	s := tx.find(id)
	m := &merge{r: r, deleted: tx.deletions(id), source: source, syncing: source != 0, moved: map[*node]bool{}}
	m.pending = make(map[*node][]version, len(r.Rows))
	tell := m.mergePurges(tx, s)
	changed = changed || tell

	if m.deleted.purges != nil {
		m.source = 0 // a late request may hold rows that its sender has since lost to a purge that was then voided
	}
	erased := m.deleted.erased()
	tell = r.dropSeen(erased) || tell // the sender has yet to hear of the purge
	if s == nil && (r.absent || erased != nil && len(r.Rows) == 0) {
		if tell {
			tx.announce(id, 0)
		}
		return 0, changed
	}
	revived := s == nil && erased != nil
	if s == nil {
		s = tx.adopt(r.origin())
		s.forked = r.forked
	}
	s.clock = max(s.clock, r.newestStamp())
	for _, p := range m.deleted.purges {
		s.clock = max(s.clock, p.stamp)
	}
	if m.edit = m.reach(tx, s); m.edit == nil {
		m.edit = tx.edit(s)
	}
	m.touched = tell || s.counted == nil
	wasTrashed := s.DeletedAt != 0
	headID := cmp.Or(s.headWanted, s.HeadID)
	if erased != nil && s.counted != nil {
		var gone bool
		if gone, revived = m.applyPurges(erased); gone {
			return 0, true
		}
	}

	m.rows()
	m.overlays()
	headMoved := false
	if !r.absent {
		m.fields()
		headMoved = mergeField(&headID, &s.stamps.Head, r.Session.HeadID, r.Stamps.Head, cmp.Compare)
	}
	m.replant(headID)
	// New rows carry their head to other devices, as after an append. Anything else is announced.
	quiet := !m.touched && m.added > 0
	m.touched = m.touched || headMoved
	if !m.settle() {
		return 0, changed
	}
	if m.added > 0 {
		s.detachedAt = 0 // another device is using it
	}
	if m.judge(wasTrashed, revived) || !quiet {
		s.arrivedAt = tx.seconds()
		tx.save(s)
	} else {
		tx.rescheduled = true
		tx.saveTranscript(s)
	}
	return m.added, true
}

// origin returns the fields that are set when a session starts, and never change.
func (r *Record) origin() Session {
	f := &r.Session
	return Session{ID: f.ID, Source: f.Source, SessionKey: f.SessionKey, ParentSessionID: f.ParentSessionID, StartedAt: f.StartedAt}
}

// dropSeen takes out of the record what a purge has taken, and reports whether there was any.
func (r *Record) dropSeen(erased seen) (dropped bool) {
	if erased == nil {
		return false
	}
	for i := range r.Rows {
		m := &r.Rows[i]
		left := erased.unseen(m.ID, m.redacted, m.bodies)
		m.bodies, dropped = left, dropped || len(left) < len(m.bodies)
	}
	r.Rows = slices.DeleteFunc(r.Rows, func(m Row) bool { return len(m.bodies) == 0 })
	return dropped
}

// mergePurges takes the record's tombstones, and reports whether any was news.
func (m *merge) mergePurges(tx *tx, s *session) (news bool) {
	for _, p := range m.r.purges {
		i := slices.IndexFunc(m.deleted.purges, func(known purge) bool { return known.id == p.id })
		switch {
		case i < 0:
			// A restore beats an automatic purge that had not heard of it.
			p.void = p.void || p.automatic && s != nil && s.stamps.Trash > p.trashStamp
			m.deleted.purges = append(m.deleted.purges, p)
		case p.void && !m.deleted.purges[i].void:
			m.deleted.purges[i].void = true
			p = m.deleted.purges[i]
		default:
			continue
		}
		tx.savePurge(m.r.Session.ID, p)
		news, m.resend = true, true
	}
	return news
}

// applyPurges erases what a purge elsewhere had seen. It reports whether that was the whole session,
// or else whether it erased anything.
func (m *merge) applyPurges(erased seen) (gone, some bool) {
	left := map[*node][]version{}
	survivors := len(m.r.Rows)
	for _, n := range m.nodes {
		if n.id == gapID {
			continue
		} else if !erased.hasID(n.id) {
			survivors++
			continue
		}
		bodies := m.storedVersions(&n.row)
		unseen := erased.unseen(n.id, n.redacted, bodies)
		if len(unseen) < len(bodies) {
			left[n] = unseen
		}
		survivors += min(len(unseen), 1)
	}
	if survivors > 0 && len(left) == 0 {
		return false, false
	}
	reason := reasonUser
	if !slices.ContainsFunc(m.deleted.purges, func(p purge) bool { return !p.automatic && !p.void }) {
		reason = reasonExpired
	}
	m.audit(ActionPurge, reason, m.session)
	if survivors == 0 {
		m.eraseSession(m.session)
		return true, true
	}
	var seqs []int64
	m.nodes = slices.DeleteFunc(m.nodes, func(n *node) bool {
		unseen, hit := left[n]
		if len(unseen) > 0 {
			m.setVersions(n, m.opened(unseen))
		} else if hit {
			seqs = append(seqs, n.seq)
			delete(m.byID, n.id)
		}
		return hit && len(unseen) == 0
	})
	m.eraseRows(m.session, seqs)
	m.touched, m.liveTouched = true, true
	return false, true
}

func (m *merge) overlays() {
	for _, c := range m.r.Compactions {
		o := m.overlayByID[c.ID]
		if o == nil {
			o = &overlay{id: c.ID, throughID: c.Through, stamp: c.stamp, lifted: c.Lifted, liftedStamp: c.liftedStamp}
			m.addOverlay(o)
			m.touched = true
		} else if cmp.Or(cmp.Compare(c.stamp, o.stamp), cmp.Compare(c.Through, o.throughID)) < 0 {
			o.stamp, o.throughID, o.stored, m.touched = c.stamp, c.Through, nil, true
		}
		m.touched = mergeField(&o.lifted, &o.liftedStamp, c.Lifted, c.liftedStamp, compareBools) || m.touched
	}
	m.sortOverlays()
}

// event is a time with a reason: an end, or a move to the trash.
type event struct {
	at     float64
	reason string
	seen   string // for the trash
}

func compareEvents(a, b event) int {
	return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.reason, b.reason), cmp.Compare(a.seen, b.seen))
}

func compareBools(a, b bool) int { return cmp.Compare(number(a), number(b)) }

// mergeField takes the value with the newer stamp or, at equal stamps, the greater.
func mergeField[T any](field *T, stamp *Stamp, value T, at Stamp, compare func(a, b T) int) bool {
	if at < *stamp || at == *stamp && compare(value, *field) <= 0 {
		return false
	}
	*field, *stamp = value, at
	return true
}

func (m *merge) fields() {
	s, from := m.session, &m.r.Session
	ours, theirs := &s.stamps, m.r.Stamps
	metadata := string(s.Metadata)
	end := event{at: s.EndedAt, reason: s.EndReason}
	changes := []bool{
		mergeField(&s.Title, &ours.Title, from.Title, theirs.Title, cmp.Compare),
		mergeField(&s.Model, &ours.Model, from.Model, theirs.Model, cmp.Compare),
		mergeField(&s.SystemPrompt, &ours.SystemPrompt, from.SystemPrompt, theirs.SystemPrompt, cmp.Compare),
		mergeField(&metadata, &ours.Metadata, string(from.Metadata), theirs.Metadata, cmp.Compare),
		mergeField(&s.Archived, &ours.Archived, from.Archived, theirs.Archived, compareBools),
		mergeField(&s.Pinned, &ours.Pinned, from.Pinned, theirs.Pinned, compareBools),
		mergeField(&end, &ours.End, event{at: from.EndedAt, reason: from.EndReason}, theirs.End, compareEvents),
	}
	s.Metadata, s.EndedAt, s.EndReason = blob(metadata), end.at, end.reason

	if theirs.Trash >= ours.Trash && theirs.Trash != 0 {
		trash := event{s.DeletedAt, s.trashReason, m.deleted.trashSeen.encode()}
		if mergeField(&trash, &ours.Trash, event{from.DeletedAt, m.r.trashReason, m.r.trashSeen.encode()}, theirs.Trash, compareEvents) {
			s.DeletedAt, s.trashReason, m.deleted.trashSeen, m.touched = trash.at, trash.reason, m.r.trashSeen, true
			m.saveTrashSeen(s, m.r.trashSeen)
		}
	}
	// Two devices may each have started a session under one id. The earlier start stands.
	if cmp.Or(cmp.Compare(from.StartedAt, s.StartedAt), cmp.Compare(from.Source, s.Source), cmp.Compare(from.SessionKey, s.SessionKey),
		cmp.Compare(from.ParentSessionID, s.ParentSessionID), compareBools(m.r.forked, s.forked)) < 0 {
		s.StartedAt, s.Source, s.SessionKey, s.ParentSessionID = from.StartedAt, from.Source, from.SessionKey, from.ParentSessionID
		s.forked, m.touched = m.r.forked, true
	}
	u := from.usage()
	base := usage{max(s.base.input, u.input), max(s.base.output, u.output), max(s.base.cost, u.cost)}
	m.touched = m.touched || base != s.base || slices.Contains(changes, true)
	s.base = base
}

// judge takes back a deletion or a reaping that was decided without knowing of this device's use of
// the session, and audits what became of it. It reports whether it changed the session.
func (m *merge) judge(wasTrashed, revived bool) (changed bool) {
	s := m.session
	attached := func() bool { return m.int(`SELECT 1 FROM clients WHERE session = ? LIMIT 1`, s.key) != 0 }
	if s.EndReason == ReasonReaped && s.stamps.End >= firstOwnStamp && (s.stamps.Head > s.stamps.End || attached()) {
		changed = m.reopen(s)
	}
	trashed := s.DeletedAt != 0
	if trashed && !wasTrashed && !revived {
		m.audit(ActionTrash, s.trashReason, s)
	}
	switch {
	case trashed && m.holdsUnseen():
		m.untrash(s, reasonUnseen)
	case trashed && (s.trashReason == reasonGhost || s.trashReason == reasonNeverActive) && attached():
		m.untrash(s, reasonInUse)
	case trashed:
		s.detachedAt = 0
		m.exec(`DELETE FROM clients WHERE session = ?`, s.key)
		return changed
	case revived:
		m.audit(ActionRestore, reasonUnseen, s)
		return changed
	case wasTrashed:
		m.audit(ActionRestore, s.trashReason, s)
		return changed
	default:
		return changed
	}
	return true
}

// holdsUnseen reports whether the session has anything that its move to the trash had not seen.
func (m *merge) holdsUnseen() bool {
	return slices.ContainsFunc(m.nodes, func(n *node) bool {
		return n.id != gapID && len(m.deleted.trashSeen.unseen(n.id, n.redacted, m.storedVersions(&n.row))) > 0
	})
}

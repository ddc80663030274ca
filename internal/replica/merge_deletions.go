package replica

import (
	"cmp"
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// This file has the part of a merge that concerns the trash, purges and restores.

// mergeDecisions takes the record's purges and restores, and reports whether a purge was news.
func (m *merge) mergeDecisions() (purge bool) {
	all := &m.Deletions
	for _, d := range m.r.decisions {
		switch i := slices.IndexFunc(all.Decisions, func(known Decision) bool { return known.ID == d.ID }); {
		case i < 0:
			all.Decisions = append(all.Decisions, d)
		case d.Kind > all.Decisions[i].Kind:
			all.Decisions[i] = d
		default:
			continue
		}
		m.Decisions, m.Announce, purge = append(m.Decisions, d), true, purge || d.Kind == Purged
		m.peersNeedRows = m.peersNeedRows || d.Kind == Purged || d.Kind == Void
	}
	if all.has(Purged, Void) {
		m.source = 0 // a late request may hold rows that its sender has since erased, and wants back
	}
	return purge
}

// dropSeen takes out of the record what a purge has taken, and reports whether there was any. It judges a row as
// that would be stored, redacted or not. Otherwise one merge would bring back what the next one erases.
func (m *merge) dropSeen() (dropped bool) {
	if m.erased == nil {
		return false
	}
	for i := range m.r.Rows {
		in := &m.r.Rows[i]
		left := m.erased.unseen(in.ID, in.redacted || m.redactsOnArrival(new(in.row())), in.bodies)
		in.bodies, dropped = left, dropped || len(left) < len(in.bodies)
	}
	m.r.Rows = slices.DeleteFunc(m.r.Rows, func(in Row) bool { return len(in.bodies) == 0 })
	return dropped
}

// purgedRows returns the rows that lose a body to the purges, each with the bodies that it keeps, and
// whether anything of the session is left.
func (m *merge) purgedRows() (hit map[*transcript.Node][]transcript.Revision, survives bool) {
	hit, survives = map[*transcript.Node][]transcript.Revision{}, len(m.r.Rows) > 0
	for _, n := range m.edit.Nodes() {
		if n.ID == transcript.GapID {
			continue
		} else if !m.erased.hasID(n.ID) {
			survives = true
			continue
		}
		bodies := m.Revisions(n)
		unseen := m.erased.unseen(n.ID, n.Redacted, bodies)
		if len(unseen) < len(bodies) {
			hit[n] = unseen
		}
		survives = survives || len(unseen) > 0
	}
	return hit, survives
}

// applyPurges erases or holds what a purge elsewhere had seen, and reports whether that was the whole
// session. again says that the record brought a new purge.
//
// A store that was put back from a copy meets, at its next sync, the very purges that the copy was meant
// to undo. So a session that this store never saw in the trash is first put on hold there. To other
// stores a held session is purged, until a person restores it.
func (m *merge) applyPurges(again bool) (whole bool) {
	s := m.Session
	hit, survives := m.purgedRows()
	if survives && len(hit) == 0 {
		return false
	}
	hold := s.Hold
	if neverSeenInTrash := s.DeletedAt == 0 || s.TrashUnseen && s.Hold == transcript.NotHeld; m.from.Holds && neverSeenInTrash && len(hit) > 0 {
		hold = transcript.HoldUndecided
	} else if hold == transcript.Held && again {
		hold = transcript.NotHeld // this time the store has seen it in the trash
	}
	switch {
	case survives:
		if hold != transcript.NotHeld {
			m.HeldCopy, m.CopyHold = m.copyOfSession(), hold
		}
		m.Purges = true
		m.edit.EraseRevisions(hit)
	case hold == transcript.NotHeld:
		m.Purges, m.ErasesAll, m.TrashSeen, m.Announce = true, true, Seen{}, false
	case s.Hold == transcript.NotHeld:
		m.Edit, m.Announce = PutOnHold(s, hold, m.Clock), false
	}
	return !survives
}

// PutOnHold moves a session to the trash without a stamp, so that the move does not travel.
func PutOnHold(s *transcript.Session, hold transcript.Hold, c *transcript.Clock) transcript.ChangeSet {
	s.Hold, s.DeletedAt, s.DetachedAt = hold, c.Seconds(), 0
	s.RestartTimers(c)
	return transcript.ChangeSet{Session: s, Extent: transcript.WholeSession}
}

func (m *merge) copyOfSession() *Record {
	r := HeaderOf(m.Session, m.edit.OverlayRows(), nil)
	r.Session.ID, r.Session.DeletedAt, r.Stamps.Trash = m.Clock.NewID(), 0, 0
	for _, n := range m.edit.Nodes() {
		if n.ID != transcript.GapID {
			row := RowOf(&n.Row, m.WholeRevisions(n))
			row.home = n.NameIn(m.Session).Home // so that a redaction reaches it
			r.Rows = append(r.Rows, row)
		}
	}
	return &r
}

// mergeTrashMove takes the record's move to or from the trash, if that is the newer.
func (m *merge) mergeTrashMove() {
	s, r := m.Session, m.r
	if r.Stamps.Trash < s.Stamps.Trash || r.Stamps.Trash == 0 {
		return
	}
	move := event{s.DeletedAt, s.TrashReason, m.Deletions.TrashSeen.Encode()}
	if mergeField(&move, &s.Stamps.Trash, event{r.Session.DeletedAt, r.trashReason, r.trashSeen.Encode()}, r.Stamps.Trash, compareEvents) {
		s.TrashUnseen = !m.from.Live && (s.TrashUnseen || s.DeletedAt == 0)
		s.DeletedAt, s.TrashReason, m.edit.Touched = move.at, move.reason, true
		m.TrashSeen = Seen{}
		m.TrashSeen.AddAll(r.trashSeen)
		m.Deletions.TrashSeen = m.TrashSeen
	}
}

// reconsiderRemoval takes back a deletion or a reaping that was decided without knowing of this device's
// use of the session, and audits what became of it. It reports whether it changed the session.
func (m *merge) reconsiderRemoval(wasTrashed, revived bool) (changed bool) {
	s := m.Session
	reapedByAStore := s.EndReason == chat.ReasonReaped && s.Stamps.End >= chat.FirstOwnStamp
	if reapedByAStore && (s.Stamps.Head > s.Stamps.End || m.Attached()) {
		changed = s.Reopen(m.Clock)
	}
	if s.DeletedAt == 0 {
		if revived {
			m.audit(chat.ActionRestore, chat.ReasonUnseen)
		} else if wasTrashed {
			m.auditAt(chat.OwnTimeOf(m.r.Stamps.Trash), chat.ActionRestore, cmp.Or(s.TrashReason, chat.ReasonImport))
		}
		return changed
	}
	if !wasTrashed && !revived {
		m.auditAt(s.DeletedAt, chat.ActionTrash, s.TrashReason)
	}
	reason := m.reasonToRestore()
	if reason == "" {
		s.DetachedAt, m.Trashed = 0, !wasTrashed && !s.IsNew()
		return changed
	}
	s.LeaveTrash(m.Clock, reason)
	m.TrashSeen = Seen{}
	m.audit(chat.ActionRestore, reason)
	return true
}

// reasonToRestore says why a session may not stay in the trash, or returns "".
func (m *merge) reasonToRestore() string {
	unseen := func(n *transcript.Node) bool {
		return n.ID != transcript.GapID && len(m.Deletions.TrashSeen.unseen(n.ID, n.Redacted, m.Revisions(n))) > 0
	}
	switch {
	case m.Deletions.has(Restored):
		return chat.ReasonImport
	case slices.ContainsFunc(m.edit.Nodes(), unseen):
		return chat.ReasonUnseen
	case wasTakenAsUnused(m.Session) && m.Attached():
		return chat.ReasonInUse
	}
	return ""
}

// wasTakenAsUnused reports whether a session went to the trash because its deleter knew of no client that had it open.
func wasTakenAsUnused(s *transcript.Session) bool {
	why := s.TrashReason
	return why == chat.ReasonGhost || why == chat.ReasonNeverActive || why == chat.ReasonPrune && s.EndedAt == 0
}

func (m *merge) audit(action chat.Action, reason string) { m.auditAt(0, action, reason) }

func (m *merge) auditAt(at float64, action chat.Action, reason string) {
	m.Audit = append(m.Audit, AuditEvent{action, reason, at})
}

package replica

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// CleanForImport is [Clean] for a record from a file, which has no say in purges and restores.
func CleanForImport(r *Record, clock *transcript.Clock) error {
	r.decisions, r.trashSeen, r.absent = nil, nil, false
	return Clean(r, clock)
}

// WasDeleted reports whether the user has deleted here all that an imported record would bring.
func (l Local) WasDeleted(r *Record) bool {
	s := l.Session
	// A backup's own trash may stay there: importing it again is no attempt to bring it back.
	deleted := s == nil && l.Deletions.Gone() || s != nil && s.DeletedAt != 0 && r.Session.DeletedAt == 0
	return deleted && !r.holdsUnseen(l.Deletions.Erased(), l.Deletions.TrashSeen)
}

// holdsUnseen reports whether the record has a message that neither kind of deletion had seen.
func (r *Record) holdsUnseen(erased, trashed Seen) bool {
	return slices.ContainsFunc(r.Rows, func(m Row) bool {
		if r.Stamps == nil {
			return !erased.hasID(m.ID) && !trashed.hasID(m.ID)
		}
		return len(trashed.unseen(m.ID, m.redacted, erased.unseen(m.ID, m.redacted, m.bodies))) > 0
	})
}

// PrepareImport readies a clean record for [Merge], so that it trashes and erases nothing that is here.
// hasText reports whether a message still has text in any session.
//
// If the session is in this trash and in the export's, which has more of it, all of that is to stay
// there. The result is then what the export has, which the move to the trash must count as seen.
func (l Local) PrepareImport(r *Record, hasText func(transcript.MessageName) bool) (alsoSeen Seen) {
	if build.Full && r.Stamps == nil {
		l.stampForeign(r)
		return nil
	}
	s := l.Session
	r.Stamps = new(*r.Stamps)
	r.redactions = slices.DeleteFunc(slices.Clone(r.redactions), func(x transcript.Redaction) bool { return hasText(x.MessageName) })
	if s != nil {
		r.Rows = slices.DeleteFunc(r.Rows, func(m Row) bool {
			return m.redacted && slices.ContainsFunc(l.Read.Named(s, []string{m.ID}), func(ours *transcript.Node) bool { return !ours.Redacted })
		})
	}
	trashedThere, trashedHere := r.Session.DeletedAt != 0, s != nil && s.DeletedAt != 0
	if !trashedThere && !trashedHere && l.Deletions.Expiry == nil {
		return nil
	}
	if newHere := s == nil && !l.Deletions.Gone(); !trashedThere || !trashedHere && !newHere {
		r.Stamps.Trash = 0
		return nil
	}
	r.trashSeen = Seen{}
	for _, m := range r.Rows {
		for _, v := range m.bodies {
			r.trashSeen.Add(m.ID, v.Stamp, v.Progress)
		}
	}
	if s == nil {
		r.Stamps.Trash = max(r.Stamps.Trash, 1)
		return nil
	}
	if r.Stamps.Trash = 0; !r.holdsUnseen(nil, l.Deletions.TrashSeen) {
		return nil
	}
	return r.trashSeen
}

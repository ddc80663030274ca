package replica

import (
	"cmp"
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// Local is what a store has of one session.
type Local struct {
	transcript.Env
	Session   *transcript.Session // nil if it has none
	Deletions Deletions
	// Attached reports whether a client has the session open.
	Attached func() bool
	// Redactions returns those of the messages that were first written in a session.
	Redactions func(home string) []transcript.Redaction
}

// Sender says where a record comes from.
type Sender struct {
	// Source names the other side of a sync. It is 0 for a file.
	Source int64
	// Holds says that a purge only puts a session on hold, unless this store has seen it go to the trash.
	Holds bool
	// Live says that the record tells of changes as they happen: it is from neither a file nor a device that refills a hub.
	Live bool
}

// ChangeSet is all that a merge has changed. The store writes it in the order of the fields.
type ChangeSet struct {
	Decisions []Decision
	// ForgetExpiry says that a session which had expired here is coming back.
	ForgetExpiry bool
	// TrashSeen, if not nil, replaces what the move to the trash had seen.
	TrashSeen Seen
	// HeldCopy, if not nil, is to be stored and put on CopyHold. It is the session as it was, under a new id,
	// for when the session itself goes on with just the messages that a purge had not seen.
	HeldCopy *Record
	CopyHold transcript.Hold
	// Purges says that a purge takes some of the session, and ErasesAll that it takes everything.
	Purges, ErasesAll bool
	// Edit has the changes to the session itself.
	Edit transcript.ChangeSet
	// Audit has the entries for the log, apart from the purge's.
	Audit []AuditEvent
	// Announce says that the session's other holders must hear from this store, though Edit changes nothing.
	Announce bool
	// Resend says that they may lack its rows, though they were sent them before.
	Resend bool
	// Refetch says that this store has erased or passed over what it was sent before, and now needs it.
	Refetch bool

	// Added counts the rows that are new. Trashed says that the session has just entered the trash.
	Added   int
	Trashed bool
}

// AuditEvent is an entry for the audit log.
type AuditEvent struct {
	Action chat.Action
	Reason string
	// At is when another device did it, in Unix seconds, or 0 if this merge does.
	At float64
}

// merge is one call of [Merge].
type merge struct {
	Local
	ChangeSet
	r    *Record
	from Sender
	edit *transcript.Edit
	// erased is what the purges that count had seen, or nil.
	erased Seen
	// redactions has those that have been read, by their home.
	redactions map[string][]transcript.Redaction
	// source marks the rows that come unchanged from a sync's other side, so that they are not sent back.
	source int64
	// peersNeedRows becomes Resend, if the merge changes the session.
	peersNeedRows bool
}

// Merge joins a clean record that has stamps with what a store has of its session. An import and a sync
// both end here. The result depends only on which records were merged: not on their order, and not
// on how often. Each field takes the value with the newest stamp, and messages are united.
func Merge(local Local, r *Record, from Sender) ChangeSet {
	m := &merge{Local: local, r: r, source: from.Source, from: from, redactions: map[string][]transcript.Redaction{}}
	wasErased, wasDeleted := m.Deletions.purgesCount(), m.Deletions.has(Purged, Void) || m.Deletions.Expiry != nil
	purgedAgain := m.mergeDecisions()
	m.erased = m.Deletions.Erased()
	m.Refetch = wasErased && m.erased == nil
	m.Announce = m.dropSeen() || m.Announce // the sender has yet to hear of the purge

	revived := m.Session == nil && m.erased != nil
	if m.Session == nil {
		if m.Session = m.start(); m.Session == nil {
			return m.ChangeSet
		}
		m.Refetch = wasDeleted
	}
	s := m.Session
	s.NewestStamp = max(s.NewestStamp, r.newestStamp())
	for _, d := range m.Deletions.Decisions {
		m.Clock.Observe(s, d.Stamp)
	}
	if m.edit = m.openPart(); m.edit == nil {
		m.edit = m.Open(s)
	}
	wasTrashed, trashStamp := s.DeletedAt != 0, s.Stamps.Trash
	if m.erased != nil && !s.IsNew() {
		if m.applyPurges(purgedAgain) {
			return m.ChangeSet
		}
		revived = m.Purges
	}
	m.touchIf(m.Announce || s.IsNew())
	if m.Announce = false; s.Hold != transcript.NotHeld {
		// A restore has overruled the purge, or there are messages that it had not seen.
		if m.erased != nil {
			m.askAgain()
		}
		s.Hold, s.DeletedAt, m.edit.Touched, m.peersNeedRows, m.Refetch = transcript.NotHeld, 0, true, true, true
	}

	m.mergeRows()
	m.mergeOverlays()
	m.mergeTrashMove()
	headID, headMoved := cmp.Or(s.HeadWanted, s.HeadID), false
	if !r.absent {
		m.mergeFields()
		headMoved = mergeField(&headID, &s.Stamps.Head, r.Session.HeadID, r.Stamps.Head, cmp.Compare)
	}
	m.edit.Relink(headID)
	m.touchIf(s.DeletedAt != 0 && m.Deletions.has(Restored))
	onlyAppends := !m.edit.Touched && m.Added > 0
	m.touchIf(headMoved)
	if m.Edit = m.edit.Settle(); m.Edit.Extent == transcript.Nothing {
		return m.ChangeSet
	}
	if m.Added > 0 {
		s.DetachedAt = 0 // another device is using it
	}
	reconsidered := m.reconsiderRemoval(wasTrashed, revived)
	if staysInTrash := wasTrashed && s.DeletedAt != 0 && s.Stamps.Trash == trashStamp; onlyAppends && !reconsidered {
		m.Edit.Extent = transcript.NewRowsOnly
	} else if !staysInTrash {
		s.RestartTimers(m.Clock)
	}
	m.Resend = m.peersNeedRows
	return m.ChangeSet
}

func (m *merge) touchIf(changed bool) { m.edit.Touched = m.edit.Touched || changed }

// start returns a session for a record that the store has none for, or nil if it is to stay without.
func (m *merge) start() *transcript.Session {
	r, expiry := m.r, m.Deletions.Expiry
	onlyPurged := m.erased != nil && len(r.Rows) == 0
	switch {
	case r.absent || onlyPurged && expiry == nil:
		return nil
	case expiry != nil && !m.revivesExpired():
		m.Announce = m.Announce || r.Stamps.Trash < expiry.Stamp // the sender may not have heard of the deletion
		return nil
	case m.Deletions.Gone():
		m.askAgain()
		m.ForgetExpiry, m.source, m.Announce, m.peersNeedRows = true, 0, true, true
	}
	if onlyPurged {
		m.TrashSeen = Seen{}
		return nil // until some row turns out to have survived
	}
	s := transcript.NewSession(origin(&r.Session), m.Clock)
	if s.Forked = r.forked; expiry != nil {
		s.Stamps.Trash, s.DeletedAt, s.TrashReason, s.NewestStamp = expiry.Stamp, expiry.DeletedAt, expiry.Reason, expiry.Stamp
	}
	return s
}

// askAgain has every other store send all that it holds of the session, since this one has erased or passed
// over what they sent before. A new decision asks them, unless the record has brought one.
func (m *merge) askAgain() {
	if !m.peersNeedRows {
		m.Decisions = append(m.Decisions, Decision{ID: m.Clock.NewID(), Kind: Void})
	}
}

// revivesExpired reports whether the record has something that the deletion which expired here had not seen.
func (m *merge) revivesExpired() bool {
	return m.r.Stamps.Trash > m.Deletions.Expiry.Stamp || m.Deletions.has(Restored) || m.r.holdsUnseen(nil, m.Deletions.TrashSeen)
}

func (m *merge) mergeOverlays() {
	for _, c := range m.r.Compactions {
		o := m.edit.Overlay(c.ID)
		if o == nil {
			m.edit.AddOverlay(c.overlay())
			m.edit.Touched = true
			continue
		}
		if cmp.Or(cmp.Compare(c.stamp, o.Stamp), cmp.Compare(c.Through, o.ThroughID)) < 0 {
			o.Stamp, o.ThroughID, m.edit.Touched = c.stamp, c.Through, true
		}
		m.touchIf(mergeField(&o.Lifted, &o.LiftedStamp, c.Lifted, c.liftedStamp, compareBools))
	}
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

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// mergeField takes the value with the newer stamp or, at equal stamps, the greater.
func mergeField[T any](field *T, stamp *chat.Stamp, value T, at chat.Stamp, compare func(a, b T) int) bool {
	if at < *stamp || at == *stamp && compare(value, *field) <= 0 {
		return false
	}
	*field, *stamp = value, at
	return true
}

func (m *merge) mergeFields() {
	s, from := m.Session, &m.r.Session
	ours, theirs := &s.Stamps, m.r.Stamps
	end := event{at: s.EndedAt, reason: s.EndReason}
	m.touchIf(slices.Contains([]bool{
		mergeField(&s.Title, &ours.Title, from.Title, theirs.Title, cmp.Compare),
		mergeField(&s.Model, &ours.Model, from.Model, theirs.Model, cmp.Compare),
		mergeField(&s.SystemPrompt, &ours.SystemPrompt, from.SystemPrompt, theirs.SystemPrompt, cmp.Compare),
		mergeField(&s.Folder, &ours.Folder, from.Folder, theirs.Folder, cmp.Compare),
		mergeField(&s.Archived, &ours.Archived, from.Archived, theirs.Archived, compareBools),
		mergeField(&s.Pinned, &ours.Pinned, from.Pinned, theirs.Pinned, compareBools),
		mergeField(&end, &ours.End, event{at: from.EndedAt, reason: from.EndReason}, theirs.End, compareEvents),
	}, true))
	s.EndedAt, s.EndReason = end.at, end.reason
	m.mergeTags()
	m.mergeMetadata()

	// Two devices may each have started a session under one id. The earlier start stands.
	if cmp.Or(cmp.Compare(from.StartedAt, s.StartedAt), cmp.Compare(from.Source, s.Source), cmp.Compare(from.SessionKey, s.SessionKey),
		cmp.Compare(from.ParentSessionID, s.ParentSessionID), compareBools(m.r.forked, s.Forked)) < 0 {
		s.StartedAt, s.Source, s.SessionKey, s.ParentSessionID = from.StartedAt, from.Source, from.SessionKey, from.ParentSessionID
		s.Forked, m.edit.Touched = m.r.forked, true
	}
	was := s.BaseUsage
	s.BaseUsage = transcript.Usage{
		InputTokens: max(was.InputTokens, from.InputTokens), OutputTokens: max(was.OutputTokens, from.OutputTokens), CostUSD: max(was.CostUSD, from.CostUSD),
	}
	m.touchIf(s.BaseUsage != was)
}

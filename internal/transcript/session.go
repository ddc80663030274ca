package transcript

import (
	"strconv"

	"github.com/chatkeep/chatkeep/internal/chat"
)

// Session is a session's public fields, and what the store keeps beside them.
type Session struct {
	chat.Session
	// Key names it in the tables. It is 0 until the session is first written.
	Key    int64
	Forked bool
	// ArrivedAt is when maintenance counts from, ExpiresAt the earliest that it may erase the session
	// from the trash, and DetachedAt when the last client left.
	ArrivedAt, ExpiresAt, DetachedAt float64
	Hold                             Hold
	TrashReason                      string
	// TrashUnseen says that it came into this trash with an import or a refill, so nobody here saw it go.
	TrashUnseen bool

	HeadSeq int64
	// HeadWanted is the id of a head that has not arrived, or was purged.
	HeadWanted string
	// LastLive is the seq of the last live row.
	LastLive int64
	// PreviewSeq is the seq of the preview's turn if that is on the path to the head, so that an append leaves it.
	// Otherwise it is 0. It is -1 where an older release did not say which turn that is.
	PreviewSeq int64
	// BaseUsage is what an import reported and no message accounts for.
	BaseUsage Usage

	NewestStamp chat.Stamp
	Stamps      chat.Stamps
	KeyStamps   KeyStamps
	// VersionSeq is Version as a number, and ChangedSeq the store's sequence at the last change of any kind.
	VersionSeq, ChangedSeq int64
	// ListedSeq is the version by which lists order it. A draft's patches do not move that.
	ListedSeq int64
	// HasRedactions says that a message first written here has been redacted.
	HasRedactions bool
	// LacksCompactedTurn says that the last turn that some compaction covers was purged, or has not arrived.
	LacksCompactedTurn bool
	// Saved is how the lists and the search index know the session. It is nil if the session is new, or if
	// only what an append needs was read.
	Saved *Listing
	// HadTimer is what [Session.HasTimer] said when the session was read.
	HadTimer bool
}

// HasTimer reports whether maintenance may be waiting for the session.
func (s *Session) HasTimer() bool { return s.StoredCount == 0 || s.DetachedAt != 0 || s.DeletedAt != 0 }

// Listing is the fields by which a session is counted and found.
type Listing struct {
	Title, Source     string
	Archived, Trashed bool
	Labels            []string
}

// Hold says whether a session is in the trash because it was purged elsewhere.
type Hold int

// The kinds of hold.
const (
	NotHeld Hold = iota
	// HoldUndecided lasts until a sync has brought everything, since the purges may come in several batches.
	HoldUndecided
	Held
)

// NewSession returns a session with checked fields, which has yet to be written.
func NewSession(fields chat.Session, c *Clock) *Session {
	fields.LastActive = fields.StartedAt
	return &Session{Session: fields, ArrivedAt: c.Seconds()}
}

// IsNew reports whether the session has yet to be written.
func (s *Session) IsNew() bool { return s.Key == 0 }

// Listing returns the session's present listing.
func (s *Session) Listing() *Listing {
	return &Listing{s.Title, s.Source, s.Archived, s.DeletedAt != 0, chat.LabelsOf(&s.Session)}
}

// SetVersion sets Version and VersionSeq.
func (s *Session) SetVersion(seq int64) { s.VersionSeq, s.Version = seq, strconv.FormatInt(seq, 10) }

// RestartTimers starts the waits of maintenance again.
func (s *Session) RestartTimers(c *Clock) { s.ArrivedAt, s.ExpiresAt = c.Seconds(), 0 }

// Reopen undoes the session's end, and reports whether it had one.
func (s *Session) Reopen(c *Clock) bool {
	if s.EndedAt == 0 {
		return false
	}
	s.EndedAt, s.EndReason, s.Stamps.End, s.ArrivedAt = 0, "", c.Stamp(s), c.Seconds()
	return true
}

// LeaveTrash takes the session out of the trash.
func (s *Session) LeaveTrash(c *Clock, reason string) {
	s.DeletedAt, s.Stamps.Trash, s.TrashReason, s.Hold = 0, c.Stamp(s), reason, NotHeld
	s.RestartTimers(c)
}

// Guard protects a write against a stale or careless caller. Package store documents its fields.
type Guard struct {
	ExpectedVersion string
	ConfirmEmpty    bool
}

// Check fails if the caller expects another version of the transcript.
func (g Guard) Check(s *Session) error {
	if g.ExpectedVersion != "" && g.ExpectedVersion != s.Version {
		return chat.ErrStale.With("the transcript of session %q has changed since version %.40q; read it again, then retry", s.ID, g.ExpectedVersion)
	}
	return nil
}

// require is Check for a write that is unsafe without a version.
func (g Guard) require(s *Session, what string) error {
	if g.ExpectedVersion == "" {
		return chat.Advise(chat.ErrInvalid, what+" needs a version", chat.SetExpectedVersion)
	}
	return g.Check(s)
}

func (g Guard) allowEmpty() error {
	if !g.ConfirmEmpty {
		return chat.Advise(chat.ErrNeedsConfirmation, "this would leave nothing live", chat.SetConfirmEmpty)
	}
	return nil
}

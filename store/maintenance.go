package store

import (
	"time"

	"github.com/chatkeep/chatkeep/internal/chat"
)

// Policy says how long maintenance waits before each of its steps. A wait counts from the later of
// the event and the session's arrival or restoration in this store, so an import never triggers one.
type Policy struct {
	// Reap ends a session that its last client has left, with [ReasonReaped].
	Reap time.Duration
	// Ghost trashes a session that is ended, untitled and without messages.
	Ghost time.Duration
	// NeverActive trashes a session that is open, keyed, untitled, unattached and without messages.
	NeverActive time.Duration
	// Trash erases a session from this store's trash, and from no other store. Under the default of
	// 30 days, a session whose time is found to be up, or nearly, always has a week left. A jump of the
	// clock therefore erases nothing.
	Trash time.Duration
}

// DefaultPolicy returns the policy that [Store.Tend] applies.
func DefaultPolicy() Policy {
	const day = 24 * time.Hour
	return Policy{Reap: 20 * time.Second, Ghost: day, NeverActive: 30 * day, Trash: trashDays * day}
}

// Maintained lists the sessions that each step of maintenance took.
type Maintained struct {
	Reaped      []string `json:"reaped"`
	Ghosts      []string `json:"ghosts"`
	NeverActive []string `json:"never_active"`
	Purged      []string `json:"purged"`
}

// step is one step of maintenance. The same SQL says what it takes and when it is next due.
type step struct {
	from  string // the sessions that it waits for
	since string // when each began to wait
	wait  time.Duration
	// dueColumn, unless it is "", is an indexed column that is the time when each is due, so that few rows need be read.
	dueColumn string
}

func (p Policy) steps() [4]step {
	const untitled = `sessions s INDEXED BY sessions_maybe_empty WHERE ` + sweepable + ` AND title IS NULL`
	expiry := step{`sessions s WHERE deleted_at IS NOT NULL`, `0`, p.Trash, ""}
	if p.Trash == DefaultPolicy().Trash {
		expiry = noticedExpiry
	}
	return [...]step{
		{`sessions s WHERE detached_at IS NOT NULL AND ended_at IS NULL AND +deleted_at IS NULL`, `detached_at`, p.Reap, ""},
		{untitled + ` AND ended_at IS NOT NULL`, `ended_at`, p.Ghost, ""},
		{untitled + ` AND ended_at IS NULL AND session_key IS NOT NULL
			AND NOT EXISTS (SELECT 1 FROM clients c WHERE c.session = s.key)`, `max(started_at, coalesce(detached_at, 0))`, p.NeverActive, ""},
		expiry,
	}
}

func (c step) dueAt() string { return `max(` + c.since + `, arrived_at) + ?1` }

// nextDue is the query for the time when the step next has work.
func (c step) nextDue() string {
	if c.dueColumn == "" {
		return `SELECT min(` + c.dueAt() + `) FROM ` + c.from
	}
	return `SELECT ` + c.dueAt() + ` FROM ` + c.from + ` ORDER BY ` + c.dueColumn + ` LIMIT 1`
}

func (tx *tx) overdue(p Policy) (Maintained, error) {
	var ids [4][]string
	for i, c := range p.steps() {
		if c.wait < 0 {
			return Maintained{}, ErrInvalid.With("maintenance cannot wait for a negative time")
		}
		if c.dueColumn != "" {
			c.from += ` AND ` + c.dueColumn + ` <= ?2 + 1`
		}
		ids[i] = tx.Texts(`SELECT id FROM `+c.from+` AND `+c.dueAt()+` <= ?2 ORDER BY +key`, c.wait.Seconds(), tx.clock.Seconds())
	}
	return Maintained{ids[0], ids[1], ids[2], ids[3]}, nil
}

// PreviewMaintenance returns what [Store.Maintain] would take.
func (s *Store) PreviewMaintenance(p Policy) (Maintained, error) {
	return view(s, func(tx *tx) (Maintained, error) { return tx.overdue(p) })
}

// Maintain runs every step of maintenance. It never trashes a session that has a message, or one
// that is pinned or archived. A session takes one step a run, so none is trashed and purged at once.
func (s *Store) Maintain(p Policy) (Maintained, error) {
	return updateEvenIfFull(s, tidying, func(tx *tx) (Maintained, error) {
		m, err := tx.overdue(p)
		if len(m.Purged) > 0 {
			tx.purpose = erasing
		}
		for _, id := range m.Reaped {
			s := tx.find(id)
			// The smallest stamp lets any use of the session on another device outrank the reaping.
			s.NewestStamp = max(s.NewestStamp+1, chat.FirstOwnStamp)
			s.EndedAt, s.EndReason, s.Stamps.End, s.DetachedAt = tx.clock.Seconds(), ReasonReaped, s.NewestStamp, 0
			tx.save(s)
		}
		tx.trash(chat.ReasonGhost, m.Ghosts...)
		tx.trash(chat.ReasonNeverActive, m.NeverActive...)
		for _, id := range m.Purged {
			tx.expire(tx.find(id))
		}
		tx.giveNotice()
		return m, err
	})
}

package store

import (
	"strconv"
	"time"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// Expiry is each store's own housekeeping: it erases a session from this store's trash and from no other.
// What stays is the move to the trash, which travels as it always did. If the session is restored or
// continued elsewhere, the store asks for the whole of it again.

const (
	trashDays = 30
	// noticeDays is the least time from the upkeep that finds a session's days nearly up to the one that
	// erases it. A store cannot tell a month's absence from a clock that has jumped, but a wrong clock is
	// soon put right, which withdraws the notice.
	noticeDays = 7
)

// expiring is the trash, in the order in which upkeep must look at it.
const expiring = `sessions INDEXED BY sessions_expiring WHERE deleted_at IS NOT NULL AND `

// noticedExpiry is the step of the default policy, which waits for the notice to run out too.
var noticedExpiry = step{
	expiring + `expires_at IS NOT NULL`,
	`expires_at - ` + strconv.Itoa(trashDays*chat.Day),
	trashDays * chat.Day * time.Second,
	`expires_at`,
}

// Each says when a session in the trash needs [tx.giveNotice]. ?1 is the time now.
var (
	untilNotice = strconv.Itoa((trashDays - noticeDays) * chat.Day)
	noticeIsDue = `arrived_at <= ?1 - ` + untilNotice
	// A notice that was given more than an hour from now shows that the clock has gone back.
	noticeIsEarly = `expires_at > ?1 + ` + strconv.Itoa(noticeDays*chat.Day+3600)

	nextNotice = `
		SELECT (SELECT arrived_at + ` + untilNotice + ` FROM ` + expiring + `expires_at IS NULL ORDER BY arrived_at LIMIT 1)
		UNION ALL SELECT (SELECT ?1 - 1 FROM ` + expiring + noticeIsEarly + `)`
)

// giveNotice sets the day on which each session whose time is nearly up may be erased.
func (tx *tx) giveNotice() {
	for _, which := range []string{noticeIsEarly, `expires_at IS NULL AND ` + noticeIsDue} {
		if tx.Int(`SELECT 1 FROM `+expiring+which+` LIMIT 1`, tx.clock.Seconds()) != 0 {
			tx.Exec(`UPDATE sessions SET expires_at = iif(`+noticeIsDue+`, ?1 + ?2, NULL) WHERE key IN (SELECT key FROM `+expiring+which+`)`,
				tx.clock.Seconds(), noticeDays*chat.Day)
			tx.rescheduled = true
		}
	}
}

// expire erases a session whose time in the trash has run out.
func (tx *tx) expire(s *transcript.Session) {
	tx.audit(ActionPurge, chat.ReasonExpired, s)
	if s.Hold == transcript.NotHeld { // one that is held has its purge's tombstone
		tx.Exec(`REPLACE INTO expired VALUES (?, ?, ?, ?)`, s.ID, int64(s.Stamps.Trash), s.DeletedAt, s.TrashReason)
	}
	tx.eraseSession(s)
}

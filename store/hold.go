package store

import (
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// When a sync would erase many sessions that this store never saw in the trash, it holds them in this trash
// instead. A merge only marks each as undecided, since it cannot know how many more will come.

// keepHeld records that a session stays in the trash.
func (tx *tx) keepHeld(s *transcript.Session) {
	if !tx.purged(s.ID) { // it is a copy, and every held session needs a purge to overrule
		tx.saveDecision(s.ID, replica.Decision{ID: tx.clock.NewID(), Kind: replica.Purged, Seen: tx.seenOf(s)})
	}
	tx.Exec(`UPDATE sessions SET hold = ? WHERE key = ?`, int(transcript.Held), s.Key)
	tx.recordChange(s.ID, 0)
	tx.rescheduled = true
	tx.audit(ActionTrash, chat.ReasonHeld, s)
}

// settleHolds ends a sync's count of the sessions that it would erase: a few are erased, and many are held.
func (tx *tx) settleHolds(from *mergeRun, blocks *replica.Blocks) {
	ids := tx.Texts(`SELECT id FROM sessions WHERE hold = 1`)
	for _, id := range ids {
		if !blocks.Enter(id) {
			continue
		}
		s := tx.find(id)
		if len(ids) > limits.FewErasures {
			tx.keepHeld(s)
			from.held++
			continue
		}
		if tx.purged(id) { // a copy's original has been audited
			tx.auditAt(tx.deletions(id).PurgedAt(), ActionPurge, chat.ReasonUser, s)
			from.erased++
		}
		tx.eraseSession(s)
	}
	blocks.Leave()
}

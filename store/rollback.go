package store

import (
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// rollBack imports a clean record, and then edits its session to be as the record has it.
func (tx *tx) rollBack(r *Record, local replica.Local, o ImportOptions) Outcome {
	if !o.RestoreDeleted && local.WasErased(r) {
		return skippedAsDeleted
	}
	was := replica.EarlierOf(r)
	local.DropErased(was)
	reverted := chat.RevertedSession
	var live []string
	if local.Session != nil {
		e := tx.rules().Open(local.Session)
		reverted = e.Differences(was)
		for _, n := range e.Live() {
			live = append(live, n.ID)
		}
	}

	outcome := tx.mergeImported(r, local)
	s := tx.find(r.Session.ID)
	if s == nil {
		return skippedAsDeleted
	}
	if reverted == 0 && outcome.Status == Unchanged && tx.justRolledBack(s) {
		return outcome // the call was sent again
	}
	e := tx.rules().Open(s)
	tx.write(e.RollBack(was))
	tx.rollBackTrash(s, was.Session.DeletedAt != 0)

	for _, id := range live {
		if n := e.ByID(id); n != nil && n.State == Rewound {
			outcome.Rewound++
		}
	}
	if outcome.Reverted = reverted; outcome.Status == Unchanged && reverted != 0 {
		outcome.Status = Merged
	}
	return outcome
}

// justRolledBack reports whether a rollback, which alone stamps all the tags, was made in the last minute.
func (tx *tx) justRolledBack(s *transcript.Session) bool {
	const minute = 60e6
	return int64(s.KeyStamps[transcript.AllTags]) > tx.clock.Micros-minute
}

// rollBackTrash stamps a session's place, in the trash or out of it, even if it does not move.
func (tx *tx) rollBackTrash(s *transcript.Session, inTrash bool) {
	switch {
	case inTrash && s.DeletedAt == 0:
		tx.trash(chat.ReasonRollback, s.ID)
		return
	case inTrash:
		s.Stamps.Trash = tx.clock.Stamp(s)
		tx.saveTrashSeen(s.ID, tx.seenOf(s))
	default:
		if s.DeletedAt != 0 {
			tx.saveTrashSeen(s.ID, nil)
			tx.audit(ActionRestore, chat.ReasonRollback, s)
		}
		s.LeaveTrash(&tx.clock, chat.ReasonRollback)
	}
	tx.save(s)
}

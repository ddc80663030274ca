package store

import (
	"cmp"
	"time"

	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/hublog"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Tend does whatever upkeep is due, and writes nothing if none is. A long-lived host calls it when
// it starts, and again at [Store.NextDue].
func (s *Store) Tend() error {
	var due int64
	var unfinished, checkpointed error
	err := s.forUpkeep(func() (err error) {
		due, err = s.findDue()
		if checkpointed = s.checkpoint(); due != 0 && due <= s.now() {
			if s.dueKnown = false; !s.isEmptying() {
				unfinished = s.finishErasures()
			}
		} else {
			due = 0
		}
		return err
	})
	if err != nil || due == 0 {
		return cmp.Or(err, checkpointed)
	}
	var logged error
	if build.Full {
		logged = s.tendEncrypted()
	}
	// Each part runs whatever became of the one before: on a full disk it may be the one that makes room.
	_, maintained := s.Maintain(DefaultPolicy())
	_, indexed := update(s, func(tx *tx) (any, error) { tx.indexIfBehind(); tx.recountSome(); return nil, nil })
	if ErrClosed.Is(maintained) {
		return unfinished
	} else if ErrEncrypted.Is(maintained) {
		return cmp.Or(unfinished, logged, checkpointed)
	}
	return cmp.Or(unfinished, logged, maintained, indexed, checkpointed)
}

// NextDue returns when [Store.Tend] next has work, or the zero time if it has none. It is cheap
// enough to call after every request. It does not notice another process's writes until Tend runs.
func (s *Store) NextDue() (next time.Time, err error) {
	err = s.forUpkeep(func() (err error) {
		due := s.due
		if !s.dueKnown {
			due, err = s.findDue()
		}
		if due = s.orCheckpoint(due); due != 0 {
			next = time.UnixMicro(due)
		}
		return err
	})
	return next, err
}

func (s *Store) forUpkeep(fn func() error) error {
	if s.within != nil {
		return ErrInvalid.With("upkeep cannot run inside a transaction")
	}
	return s.locked(fn)
}

// isEmptying reports whether an [Emptying] will finish the erasures. A clock that has gone back ends its lease too.
func (db *database) isEmptying() bool {
	left := db.emptyingUntil - db.now()
	return left > 0 && left <= emptyingLease
}

// findDue returns when the tables next need upkeep, in Unix microseconds, or 0 for never.
func (s *Store) findDue() (due int64, err error) {
	_, err = s.run(s.ctx, false, func(tx *tx) error {
		sooner := func(r sqlite.Row) {
			// Rounding up makes sure that the work is due when a host's millisecond timer fires.
			if at := (int64(r.Float(0)*1000) + 1) * 1000; !r.Null(0) && (due == 0 || at < due) {
				due = at
			}
		}
		for _, c := range DefaultPolicy().steps() {
			tx.Query(c.nextDue(), sooner, c.wait.Seconds())
		}
		tx.Query(nextNotice, sooner, tx.clock.Seconds())
		if build.Full {
			tx.Query(hublog.NextLeaving+` UNION ALL `+staleMove, sooner)
		}
		past := tx.clock.Seconds() - 1
		wipeAt := past
		if s.isEmptying() {
			wipeAt = float64(s.emptyingUntil) / 1e6
		}
		tx.Query(`SELECT CASE WHEN recount OR ? THEN ? WHEN erasing THEN ? END FROM chatkeep`, sooner, tx.indexBehind(), past, wipeAt)
		return nil
	})
	s.due, s.dueKnown = due, err == nil
	return due, err
}

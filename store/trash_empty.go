package store

import (
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// EmptyTrash erases the sessions in the trash, and returns how many. This is final.
//
// A large trash is erased a batch at a time, so that other calls need not wait. It spares a session that is
// restored or changed meanwhile. After a failure, the count says how many are gone, and the rest are whole.
func (s *Store) EmptyTrash(scope Scope) (int, error) {
	e := s.EmptyTrashInSteps(scope, "", nil)
	for {
		if done, err := e.Step(); done || err != nil {
			return e.Purged, err
		}
	}
}

// Emptying is [Store.EmptyTrash] under way, for a host that has other work to do between its steps.
// If it is abandoned, [Store.Tend] takes the text of the sessions that it has erased off the disk.
type Emptying struct {
	// Purged is how many sessions it has erased.
	Purged int

	store *Store
	// scope has a token from the first step on, so that no later step takes more, or runs on another store.
	scope   Scope
	key     string
	request [][]byte
	// position is the sequence at which the sessions were chosen. wiper is nil before the first step.
	position int64
	wiper    *wiper
	// hasRows says that the last batch still has rows, and allPurged that no batch follows it.
	hasRows, allPurged bool
}

// EmptyTrashInSteps returns an emptying that has yet to take a step. A key, unless it is "", and a request are as for
// [Store.Once]: a repeat goes on with the sessions that the first call chose, and counts those that it erased.
func (s *Store) EmptyTrashInSteps(scope Scope, key string, request [][]byte) *Emptying {
	return &Emptying{store: s, scope: scope, key: key, request: request}
}

// emptyingLease is how long after a step upkeep leaves the disk to the emptying, in microseconds.
const emptyingLease = 10_000_000

// Step does a short piece of the work, and reports whether that was the last.
func (e *Emptying) Step() (done bool, err error) {
	if !e.hasRows && !e.allPurged {
		return e.purgeBatch()
	}
	db := e.store.database
	err = e.store.locked(func() error {
		// The erasure is committed, so a failure here is not the call's. Tend tries again until it has left the disk.
		var failed error
		if e.hasRows {
			e.hasRows, failed = e.wiper.write(e.wiper.wipeSessions)
			e.hasRows = e.hasRows && failed == nil
		} else if done, failed = e.wiper.step(); done || failed != nil {
			done, db.emptyingUntil, db.dueKnown = true, 0, false
			return nil
		}
		db.emptyingUntil = db.now() + emptyingLease
		return nil
	})
	return done, err
}

// purgeBatch erases the next sessions. It reports whether those were all, and so few that they have left the disk too.
func (e *Emptying) purgeBatch() (done bool, err error) {
	// The transaction may run twice, so it changes a copy.
	next, err := updateEvenIfFull(e.store, erasing, func(tx *tx) (next Emptying, err error) {
		next = *e
		by, err := selectorOf(tx.selector(sweepTrash, nil), e.scope.Token)
		if err != nil {
			return next, err
		} else if next.scope.Token, next.position = by.token(), by.Position; e.wiper == nil {
			next.wiper = tx.db.newWiper()
		}
		repeated := false
		if e.key != "" {
			var receipt []byte
			if receipt, repeated, err = tx.findReceipt(e.key, e.request); err != nil {
				return next, err
			} else if r := rawjson.Read(rawjson.View(receipt), 0); repeated {
				next.Purged, next.position = int(r.Count("purged")), r.Count("position")
			}
		}
		rowsLeft, before := limits.WipeRows, next.Purged
		tx.index().BatchTitles(func() {
			for !next.allPurged && (rowsLeft > 0 || e.store.within != nil) {
				rowsLeft -= next.purgeSome(tx, rowsLeft)
			}
		})
		if e.key != "" && (!repeated || next.Purged > before) {
			w := rawjson.Begin(nil)
			w.Int("purged", int64(next.Purged))
			w.Int("position", next.position)
			tx.Exec(`DELETE FROM receipts WHERE key = ?`, e.key)
			tx.saveReceipt(e.key, checksumOf(e.request), w.End())
		}
		isSmall := e.wiper == nil && next.allPurged && rowsLeft > 0 && (!repeated || !tx.erasurePending())
		if done = isSmall || e.store.within != nil; !done {
			tx.wipesLater, tx.db.emptyingUntil = true, tx.clock.Micros+emptyingLease
			next.hasRows = true
		}
		return next, nil
	})
	if err == nil {
		*e = next
	}
	return done && err == nil, err
}

// purgeSome erases sessions that have about so many rows, or fewer, and returns how many rows they count for.
func (e *Emptying) purgeSome(tx *tx, rows int) (taken int) {
	const rowsPerPurge = 16
	ids := e.scope.IDs
	if ids == nil {
		ids = tx.Texts(`SELECT id FROM sessions INDEXED BY sessions_trashed WHERE deleted_at IS NOT NULL AND changed <= ? LIMIT +?`,
			e.position, max(rows/rowsPerPurge, 1))
	}
	e.allPurged = len(ids) == 0
	for ; len(ids) > 0 && (taken == 0 || taken < rows); ids = ids[1:] {
		if s := tx.trashedBy(ids[0], e.position); s != nil {
			tx.purge(s)
			e.Purged, taken = e.Purged+1, taken+rowsPerPurge+s.StoredCount
		} else if taken++; e.scope.IDs == nil {
			tx.Damaged("session %.300q is in the trash, but cannot be read", ids[0])
		}
	}
	if e.scope.IDs != nil {
		e.scope.IDs = ids
	}
	return taken
}

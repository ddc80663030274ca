package store

import (
	"cmp"

	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// access is what a call needs of the database.
type access int

const (
	// reading may use any connection that is free.
	reading access = iota
	// readingLong leaves the main connection to others, if it can.
	readingLong
	// readingOnMain needs what the store remembers.
	readingOnMain
	writing
	// writingShared may share its transaction with others that are waiting, and then may run twice.
	writingShared
)

// accepts is the least usual kind of store that a call works on.
type accepts int

const (
	ordinaryStore accepts = iota
	// encryptedHub is the hub of an encrypted account, which has no sessions.
	encryptedHub
	erasedStore
)

// view runs fn in a transaction that only reads.
func view[T any](s *Store, fn func(*tx) (T, error)) (T, error) {
	return callOn(s, ordinaryStore, reading, fn)
}

// update runs fn in a transaction that is committed if fn succeeds.
func update[T any](s *Store, fn func(*tx) (T, error)) (T, error) {
	return callOn(s, ordinaryStore, writing, fn)
}

var errEncryptedHub = ErrEncrypted.With("this account is end-to-end encrypted, so the hub cannot read or change its sessions; sync a device with its key")

// call runs fn unless the store has been erased, or is the hub of an encrypted account.
func call[T any](s *Store, a access, fn func(*tx) (T, error)) (T, error) {
	return callOn(s, ordinaryStore, a, fn)
}

func callEvenIfEncrypted[T any](s *Store, a access, fn func(*tx) (T, error)) (T, error) {
	return callOn(s, encryptedHub, a, fn)
}

func callEvenIfErased[T any](s *Store, a access, fn func(*tx) (T, error)) (T, error) {
	return callOn(s, erasedStore, a, fn)
}

// callOn is compiled once for each type of result, so it leaves all that it can to other functions.
func callOn[T any](s *Store, kind accepts, a access, fn func(*tx) (T, error)) (T, error) {
	var result, none T
	err := s.transact(a, func(tx *tx) (err error) {
		if err = tx.refusal(kind, a); err == nil {
			result, err = fn(tx)
		}
		return err
	})
	if err != nil {
		return none, err
	}
	return result, nil
}

// refusal is never made from memory, since another process may have restarted the store.
func (tx *tx) refusal(kind accepts, a access) error {
	switch {
	case kind == erasedStore || a < writing && !tx.db.mayRefuse:
		return nil
	case tx.state().closed:
		return chat.Advise(ErrClosed, "this store has been closed and erased", chat.CallRestart)
	case kind == ordinaryStore && tx.state().keyID != "":
		return errEncryptedHub
	}
	return nil
}

func (s *Store) transact(a access, fn func(*tx) error) error {
	if s.within != nil {
		return fn(s.within)
	}
	if a < readingOnMain && s.readers != nil {
		return s.read(a, fn)
	}
	if build.Full && s.limits != nil {
		fn = s.limits.limited(fn)
	} else if build.Full && a == writingShared { // the browser's first module has one goroutine
		return s.writeShared(fn)
	}
	return s.locked(func() error { return s.runOnMain(a >= writing, fn) })
}

// runOnMain runs a transaction and what must follow it, for a caller that has the lock.
func (s *Store) runOnMain(write bool, fn func(*tx) error) error {
	tx, err := s.run(s.ctx, write, fn)
	if ErrStorageFull.Is(err) && tx.purpose != storing {
		tx, err = s.retryOnFullDisk(fn)
	}
	if build.Full && err == nil && tx.discarded { // the browser's first module has one goroutine
		_ = s.readers.withoutLongReads(s.conn.Reclaim) // before the steps below let other calls in
	}
	if err == nil && tx.erased && !tx.wipesLater {
		_ = s.finishErasures() // the erasure is committed; Tend tries again until it has left the disk
	}
	return err
}

// locked runs fn while no other call uses the main connection.
func (s *Store) locked(fn func() error) error {
	select {
	case s.busy <- struct{}{}:
		defer s.unlock()
		return fn()
	case <-s.ctx.Done():
		return AsError(s.ctx.Err())
	}
}

func (db *database) unlock() { <-db.busy }

// run makes one attempt at a transaction, for a caller that has the connection to itself.
func (db *database) run(ctx sqlite.Context, write bool, fn func(*tx) error) (*tx, error) {
	tx := &tx{Tx: sqltx.Tx{Conn: db.conn, Context: ctx}, db: db}
	if db.conn == nil {
		return tx, ErrUnavailable.With("this program has closed its connection to the store")
	}
	// The context may stop the wait for another process, and any statement but a commit or a rollback.
	resume := func() {}
	if conn, ok := db.conn.(sqlite.Interrupter); ok && ctx.Done() != nil {
		resume = conn.InterruptOn(ctx)
		defer resume()
	}
	err := db.conn.Transact(write, func() error {
		tx.clock = transcript.Clock{Micros: db.now(), NewID: db.newID, NextSeq: tx.nextSeq}
		err := sqltx.Catch(func() error { return fn(tx) })
		if resume(); err == nil && tx.Wrote {
			err = db.conn.Reserve(tx.purpose.share())
		}
		return err
	})
	if err != nil {
		if db.streams.Rollback(); ErrUnavailable.Is(AsError(err)) {
			err = cmp.Or(ctx.Err(), err)
		}
		return tx, AsError(err)
	}
	db.streams.Commit()
	if tx.rescheduled || tx.cached != nil && tx.cached.firstLag != tx.indexLag() {
		db.dueKnown = false
	}
	return tx, nil
}

// uninterrupted is [context.Background] as a [sqlite.Context].
type uninterrupted struct{}

func (uninterrupted) Done() <-chan struct{} { return nil }
func (uninterrupted) Err() error            { return nil }

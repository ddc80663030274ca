package store

import "github.com/chatkeep/chatkeep/internal/limits"

// A flush can take longer than all the rest of a write, so writes that are ready at the same time share one
// transaction. If any of them fails, that is rolled back and each runs again alone. None then fails because of
// another, and no engine needs savepoints.

// Together runs calls in order, with one flush for them all, and returns the error of each.
// Each succeeds or fails as it would have alone. A call may run twice, so it must use only the store that
// it is given, and return that store's errors.
func (s *Store) Together(calls []func(*Store) error) []error {
	errs := make([]error, len(calls))
	if s.within == nil && s.transact(writing, func(tx *tx) error {
		for _, call := range calls {
			if err := call(s.inside(tx)); err != nil {
				return err
			}
		}
		return nil
	}) == nil {
		return errs
	}
	for i, call := range calls {
		errs[i] = call(s)
	}
	return errs
}

// inside returns a view of the store whose calls join a transaction.
func (s *Store) inside(tx *tx) *Store { return &Store{database: s.database, ctx: s.ctx, within: tx} }

// waitingWrite is a write that another goroutine may take into its transaction.
type waitingWrite struct {
	fn        func(*tx) error
	committed chan bool
}

// accessToAdd is the access for a write that adds so many bytes, and whose function can run twice.
func accessToAdd(bytes int) access {
	if bytes <= limits.SharedWriteBytes {
		return writingShared
	}
	return writing
}

// writeShared joins the transaction of the goroutine that has the connection, or starts one that others may join.
func (s *Store) writeShared(fn func(*tx) error) error {
	own := waitingWrite{fn, make(chan bool, 1)}
	select {
	case s.waiting <- own:
		if <-own.committed {
			return nil
		}
		return s.transact(writing, fn)
	case s.busy <- struct{}{}:
		defer s.unlock()
	case <-s.ctx.Done():
		return AsError(s.ctx.Err())
	}
	if joined, err := s.lead(fn); err == nil || !joined {
		return err
	}
	return s.runOnMain(true, fn)
}

// lead runs a write and those that are waiting in one transaction, and tells them whether it was committed.
func (s *Store) lead(fn func(*tx) error) (joined bool, err error) {
	var others []waitingWrite
	committed := false
	defer func() {
		for _, other := range others {
			other.committed <- committed
		}
	}()
	err = s.runOnMain(true, func(tx *tx) error {
		err := fn(tx)
		for err == nil && len(others) < limits.SharedWrites {
			select {
			case other := <-s.waiting:
				others = append(others, other)
				err = other.fn(tx)
			default:
				return nil
			}
		}
		return err
	})
	committed = err == nil
	return others != nil, err
}

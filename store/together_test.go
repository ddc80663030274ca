package store_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/chatkeep/chatkeep/internal/faultvfs"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

// atOnce makes calls from a goroutine each, all of which are waiting when the store comes free.
func atOnce(s *storetest.Store, calls ...func() error) []error {
	errs := make([]error, len(calls))
	var all sync.WaitGroup
	duringAWrite(s.Store, func() {
		for i, call := range calls {
			all.Go(func() { errs[i] = call() })
			synctest.Wait()
		}
	})
	all.Wait()
	return errs
}

func appending(s *storetest.Store, session, words string) func() error {
	return func() error {
		_, err := s.Append(session, turns(words), store.AppendOptions{})
		return err
	}
}

func patching(s *storetest.Store, seq int, text string) func() error {
	return func() error {
		_, err := s.PatchDraft("t", "r", store.DraftPatch{Seq: seq, Ops: []store.Op{store.AppendText("/content", text)}})
		return err
	}
}

// withTwoChats gives the sessions "s" and "t", on a disk that calls onFlush before each flush from then on.
func withTwoChats(t *testing.T, onFlush func() error) (*storetest.Store, *faultvfs.Disk) {
	disk := new(faultvfs.Disk)
	s := mount(t, disk, "id")
	s.Chat("s", "a")
	s.Chat("t", "b")
	disk.Before = func(op faultvfs.Op) error {
		if op == faultvfs.Sync {
			return onFlush()
		}
		return nil
	}
	return s, disk
}

func TestWritesThatAreWaitingShareOneFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flushes := 0
		s, _ := withTwoChats(t, func() error { flushes++; return nil })
		errs := atOnce(s, appending(s, "s", "1"), patching(s, 1, "so "), appending(s, "s", "2"), patching(s, 2, "far"))
		equal(t, errors.Join(errs...), nil)
		equal(t, flushes, 2) // the first is that of the write which they waited for
		equal(t, []string{s.Live("s"), s.Live("t")}, []string{"a uncommitted 1 2", "b so far"})
	})
}

func TestAWriteThatFailsTakesNoOtherWithIt(t *testing.T) {
	for failing := range 3 {
		synctest.Test(t, func(t *testing.T) {
			s, _ := withTwoChats(t, func() error { return nil })
			must(0, patching(s, 1, "so ")())
			calls := []func() error{appending(s, "s", "1"), patching(s, 2, "far")}
			calls = append(calls[:failing:failing], append([]func() error{appending(s, "nowhere", "x")}, calls[failing:]...)...)
			for i, err := range atOnce(s, calls...) {
				equal(t, []bool{err != nil, store.ErrNotFound.Is(err)}, []bool{i == failing, i == failing})
			}
			equal(t, []string{s.Live("s"), s.Live("t")}, []string{"a uncommitted 1", "b so far"})
		})
	}
}

func TestNoSharedWriteIsAcknowledgedBeforeItsFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flushes := 0
		s, disk := withTwoChats(t, func() error {
			if flushes++; flushes > 1 {
				return errors.New("the disk is failing")
			}
			return nil
		})
		errs := atOnce(s, appending(s, "s", "1"), appending(s, "s", "2"), appending(s, "t", "3"))
		disk.Before = nil
		for i, err := range errs {
			equal(t, fmt.Sprint(i, store.ErrUnavailable.Is(err)), fmt.Sprint(i, true))
		}
		equal(t, []string{s.Live("s"), s.Live("t")}, []string{"a uncommitted", "b"})
	})
}

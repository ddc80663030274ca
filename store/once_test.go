package store_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

func TestUpkeepInsideOnceIsRefusedAndDoesNotHang(t *testing.T) {
	s := storetest.New(t)
	_, _, err := s.Once("key", nil, func(within *store.Store) ([]byte, error) { return nil, within.Tend() })
	equal(t, errors.Is(err, store.ErrInvalid), true)
}

func TestEachErasureLeavesNoChecksumOfARequest(t *testing.T) {
	setLimit(t, &limits.WipeRows, 4)
	s := storetest.New(t)
	for round, requests := range []int{1, 0, 3, 4, 5, 37} {
		for i := range requests {
			_, _, err := s.Once(fmt.Sprint(round, "-", i), [][]byte{[]byte("secret")}, func(*store.Store) ([]byte, error) { return []byte("done"), nil })
			must(0, err)
		}
		must(0, s.SQL(`DELETE FROM receipts WHERE seq % 7 = 3`)) // which leaves gaps
		id := fmt.Sprint("s", round)
		s.Chat(id, "q")
		must(s.DeleteSession(id))
		must(0, s.Purge(id))
		equal(t, s.Texts(`SELECT DISTINCT '' || request FROM receipts`), []string{"-1"})
	}
}

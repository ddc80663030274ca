package store_test

import (
	"errors"
	"testing"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

func TestUpkeepInsideOnceIsRefusedAndDoesNotHang(t *testing.T) {
	s := storetest.New(t)
	_, _, err := s.Once("key", nil, func(within *store.Store) ([]byte, error) { return nil, within.Tend() })
	equal(t, errors.Is(err, store.ErrInvalid), true)
}

package store_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

const day = 24 * time.Hour

var turns = storetest.Turns

func must[V any](value V, err error) V { return storetest.Must(value, err) }

func errOf[V any](_ V, err error) error { return err }

func equal[V any](t testing.TB, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %.600s\nwant %.600s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// refuses checks that a call fails in one way, and changes nothing.
func refuses(t testing.TB, s *storetest.Store, want *store.Error, call func() error) {
	t.Helper()
	before := s.Dump()
	if err := call(); !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %s", err, want.Code)
	}
	if s.Dump() != before {
		t.Fatal("a refused call changed the store")
	}
}

func ids(sessions []store.Session) string {
	var list []string
	for _, s := range sessions {
		list = append(list, s.ID)
	}
	return strings.Join(list, " ")
}

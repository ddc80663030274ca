package store_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

func amendment(after, seen, messages string) store.Amendment {
	turns := func(words string) []json.RawMessage {
		if strings.HasPrefix(after, "u") {
			return storetest.Turns(after + " " + words)[1:] // so that they start with a reply
		}
		return storetest.Turns(words)
	}
	return store.Amendment{After: after, Seen: turns(seen), Messages: turns(messages)}
}

func TestAnAmendmentUndoesNothingThatItsWriterHadNotSeen(t *testing.T) {
	for name, c := range map[string]struct {
		change store.Amendment
		live   string
		stored int
	}{
		"a current rewind":       {amendment("a1", "u2 a2", ""), "u1 a1", 4},
		"a current regeneration": {amendment("u2", "a2", "a3"), "u1 a1 u2 a3", 5},
		"a stale addition":       {amendment("a1", "", "u3"), "u1 a1 u2 a2 u3", 5},
		"a stale rewind":         {amendment("u1", "a1", ""), "u1 a1 u2 a2", 4},
		"a stale regeneration":   {amendment("u1", "a1", "a3"), "u1 a1 u2 a2", 5},
		"a turn saved twice":     {amendment("a1", "", "u2"), "u1 a1 u2 a2", 4},
	} {
		t.Run(name, func(t *testing.T) {
			s := storetest.New(t)
			s.Chat("s", "u1 a1 u2 a2")
			written := must(s.Amend("s", c.change))
			equal(t, []any{s.Live("s"), written.StoredCount}, []any{c.live, c.stored})
		})
	}
}

func TestAnAmendmentDoesNotUndoARewind(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "u1 a1 u2 a2")
	must(s.Rewind("s", "u2", store.Guard{}))
	written := must(s.Amend("s", amendment("a2", "", "u3")))
	equal(t, []any{s.Live("s"), written.StoredCount}, []any{"u1 a1", 5})
}

func TestAnAmendmentThatEmptiesOrNamesUnknownRowsIsRefused(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "u1 a1")
	refuses(t, s, store.ErrNeedsConfirmation, func() error { return errOf(s.Amend("s", amendment("", "u1 a1", ""))) })
	refuses(t, s, store.ErrNotFound, func() error { return errOf(s.Amend("s", amendment("a9", "", "u2"))) })
	refuses(t, s, store.ErrNotFound, func() error { return errOf(s.Amend("s", amendment("u1", "a9", "a2"))) })
}

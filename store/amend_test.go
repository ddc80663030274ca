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

func TestARedactionReachesATurnThatAnAmendmentMovesWithoutItsID(t *testing.T) {
	for _, redactFirst := range []bool{true, false} {
		s := storetest.New(t)
		s.Chat("s", "u1 a1 u2=secret")
		redact := func() {
			must(s.Redact("s", s.Read("s", store.ReadOptions{})[2].ID, store.RedactOptions{Confirm: true}))
		}
		if redactFirst {
			redact()
		}
		change := amendment("u1", "a1 u2=secret", "")
		change.Messages = []json.RawMessage{store.Text("assistant", "changed"), store.Text("user", "secret")}
		must(s.Amend("s", change))
		if !redactFirst {
			redact()
		}
		equal(t, []string{found(s, "secret"), s.Read("s", store.ReadOptions{})[1].Text()}, []string{"", "changed"})
	}
}

func TestAnAmendmentDropsOneRowOfASummary(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "u1 a1")
	must(s.Compact("s", storetest.Turns("u2 a2"), store.CompactOptions{Through: "a1"}))
	must(s.Append("s", storetest.Turns("u3"), store.AppendOptions{}))
	change := amendment("u2", "a2 u3", "")
	change.Messages = change.Seen[1:]
	must(s.Amend("s", change))
	equal(t, s.Live("s"), "u2 u3")
}

func TestAnAmendmentLeavesRemovedWhatAnotherHasRemoved(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "u1 a1 u2 a2")
	must(s.RemoveMessage("s", "a1", store.Guard{}))
	must(s.Amend("s", amendment("", "u1 a1 u2 a2", "u1=edited a1 u2 a2")))
	equal(t, s.Live("s"), "edited u2 a2")

	s.Chat("t", "u1 a1 u2 a2")
	must(s.RemoveMessage("t", "u2", store.Guard{}))
	must(s.Amend("t", amendment("u2", "a2", "")))
	must(s.Amend("t", amendment("u2", "", "a3")))
	equal(t, s.Live("t"), "u1 a1 a3")
}

func TestAnAmendmentThatReturnsToCompactedTurnsShowsThem(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "u1 a1")
	must(s.Compact("s", storetest.Turns("summary"), store.CompactOptions{Through: "a1"}))
	must(s.Replace("s", storetest.Turns("u2"), s.Seen("s")))
	must(s.Amend("s", amendment("", "u2", "u1 a1")))
	equal(t, s.Live("s"), "u1 a1")
}

func TestAnAmendmentDoesNotSwapALiveTurnForItsRemovedVersion(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "u1 a1")
	moved := must(s.Replace("s", append(storetest.Turns("u1 a2"), storetest.Turns("u1 a1")[1]), s.Seen("s"))).IDs[2]
	must(s.Undo("s", store.Guard{}))
	must(s.RemoveMessage("s", "a1", store.Guard{}))
	must(s.Restore("s", moved, store.Guard{}))
	turn := storetest.Turns("u1 " + moved + "=a1")[1]
	must(s.Amend("s", store.Amendment{After: "u1", Seen: []json.RawMessage{storetest.Turns("u1 a2")[1], turn}, Messages: []json.RawMessage{turn}}))
	equal(t, s.Live("s"), "u1 a1")
}

func TestAnAmendmentDoesNotSwapALiveTurnForALiftedSummary(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "u1 a1")
	must(s.Compact("s", storetest.Turns("u2 a2"), store.CompactOptions{Through: "a1"}))
	moved := must(s.Replace("s", storetest.Turns("u2 a3 u3 a2"), s.Seen("s"))).IDs[3]
	must(s.Restore("s", "a1", store.Guard{}))
	seen := storetest.Turns("u2 a3 u3 " + moved + "=a2")[1:]
	must(s.Amend("s", store.Amendment{After: "a1", Seen: seen, Messages: seen[2:]}))
	equal(t, s.Live("s"), "u1 a1 a2")
}

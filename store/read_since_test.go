package store_test

import (
	"errors"
	"testing"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

// The model test and the sync simulation check that such a read never misses a change.
func TestAReadSinceAVersionGivesOnlyWhatWasAddedOrRevised(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "a b c d")
	step := func(want string, change func()) {
		t.Helper()
		version := must(s.Session("s")).Version
		change()
		page, err := s.Messages("s", store.ReadOptions{Since: version, Limit: 2})
		got := "stale"
		if !errors.Is(err, store.ErrStale) {
			got = ""
			for _, m := range must(page, err).Messages {
				got += m.ID
			}
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	add := func(words string) { must(s.Append("s", storetest.Turns(words), store.AppendOptions{})) }

	step("", func() { must(s.UpdateSession("s", store.Patch{Title: new("Renamed")})) })
	step("e", func() { add("e") })
	step("f", func() { s.Chat("other", "1 2 3 4 5 6 7 8 9"); add("f") })
	step("bg", func() { add("g"); must(s.Revise("s", "b", store.Text("assistant", "new"), store.ReviseOptions{})) })
	for seq := range 2 {
		step("h", func() {
			must(s.PatchDraft("s", "h", store.DraftPatch{Seq: seq, Ops: []store.Op{store.AppendText("/content", "more")}}))
		})
	}
	step("h", func() { must(s.SealDraft("s", "h", nil, store.Guard{})) })
	step("stale", func() { add("i j k") })
	step("stale", func() { must(s.Rewind("s", "j", store.Guard{})) })
	step("l", func() { add("l") })
	step("stale", func() { must(s.Compact("s", storetest.Turns("summary"), store.CompactOptions{Through: "b"})) })
	step("m", func() { add("m") })

	for _, o := range []store.ReadOptions{{Since: "soon"}, {Since: "1", IDs: []string{"a"}}} {
		if _, err := s.Messages("s", o); !errors.Is(err, store.ErrInvalid) {
			t.Errorf("%+v gave %v", o, err)
		}
	}
}

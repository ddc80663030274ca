package store_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

// withSpareRows runs a call that reads a window wherever it can or, with a large number, nowhere.
func withSpareRows[V any](rows int, call func() (V, error)) string {
	defer func(usual int) { limits.SpareRows = usual }(limits.SpareRows)
	limits.SpareRows = rows
	return fmt.Sprint(call())
}

// agentEdit is [randomEdit] for a session that is often compacted, and whose caller may give no ids.
func agentEdit(random *rand.Rand, s *storetest.Store) func(*storetest.Store) (store.Written, error) {
	live, all := s.Read("s", store.ReadOptions{}), s.Read("s", store.ReadOptions{All: true})
	cut, target := random.IntN(len(live)+1), all[random.IntN(len(all))]
	var list []json.RawMessage
	for _, m := range slices.Concat(live[:cut], all[random.IntN(len(all)):][:1]) {
		list = append(list, m.Body)
	}
	summary := list[max(0, len(list)-random.IntN(3)):]
	switch how := random.IntN(14); {
	case how == 0:
		return func(s *storetest.Store) (store.Written, error) { return s.Replace("s", list, s.Seen("s")) }
	case how == 1:
		return func(s *storetest.Store) (store.Written, error) { return s.RewindToTurn("s", cut/2, s.Seen("s")) }
	case how == 2 && random.IntN(2) == 0:
		return func(s *storetest.Store) (store.Written, error) {
			return s.Redact("s", target.ID, store.RedactOptions{Confirm: true})
		}
	case how < 6:
		o := store.CompactOptions{}
		if cut < len(live) {
			o.Through = live[cut].ID
		}
		return func(s *storetest.Store) (store.Written, error) {
			o.Guard = s.Seen("s")
			return s.Compact("s", summary, o)
		}
	}
	return randomEdit(random, s, []string{"user", "assistant", "tool"})
}

func TestAnEditThroughAWindowLeavesWhatOneOfTheWholeTreeWould(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			part, whole := storeOn(t, &reader{}), storeOn(t, &reader{blind: true})
			part.Chat("s", "a b c d e f")
			whole.Chat("s", "a b c d e f")
			for range 70 {
				edit := agentEdit(random, part)
				equal(t, withSpareRows(0, func() (store.Written, error) { return edit(part) }),
					withSpareRows(math.MaxInt, func() (store.Written, error) { return edit(whole) }))
				equal(t, part.Dump(), whole.Dump())
			}
		})
	}
}

func TestAForkOfOnlyWhatIsLiveShowsWhatAWholeOneDoes(t *testing.T) {
	defer func(usual int) { limits.SpareRows = usual }(limits.SpareRows)
	limits.SpareRows = 0
	saved := 0
	for seed := range uint64(8) {
		random, s := rand.New(rand.NewPCG(seed, 4)), storetest.New(t)
		s.Chat("s", "a b c d e f")
		for range 40 {
			_, _ = agentEdit(random, s)(s) // a refusal changes nothing
			all := s.Read("s", store.ReadOptions{All: true})
			at := []string{"", all[random.IntN(len(all))].ID}[random.IntN(2)]
			whole, live := must(s.Fork("s", store.ForkOptions{MessageID: at})), must(s.Fork("s", store.ForkOptions{MessageID: at, LiveOnly: true}))
			equal(t, s.Live(live.ID), s.Live(whole.ID))
			saved += whole.StoredCount - live.StoredCount
		}
	}
	if saved == 0 {
		t.Error("no fork left anything out")
	}
}

func TestAMergeThroughAWindowLeavesWhatOneIntoTheWholeTreeWould(t *testing.T) {
	for seed := range uint64(16) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 3))
			source, part, whole := storetest.On(t, must(native.Open(native.Memory)), "source"), storeOn(t, &reader{}), storeOn(t, &reader{blind: true})
			source.Chat("s", "a b c d e f")
			sent := 0
			for round := range 50 {
				_, _ = agentEdit(random, source)(source) // a refusal changes nothing
				// Rows come in order but behind the head, as in a first sync, and compactions early or late.
				snapshot := must(source.Snapshot("s"))
				record, place := snapshot.Record, 0
				through := sent + random.IntN(4)
				for row, err := range snapshot.Rows() {
					if place++; round == 0 || place > sent && place <= through || random.IntN(80) == 0 && place <= sent {
						record.Rows, sent = append(record.Rows, must(row, err)), max(sent, place)
					}
				}
				record.Compactions = slices.DeleteFunc(record.Compactions, func(store.Compaction) bool { return random.IntN(3) == 0 })
				into := func(s *storetest.Store, spareRows int) string {
					return withSpareRows(spareRows, func() ([]store.Outcome, error) { return s.Import([]store.Record{record}, store.ImportOptions{}) })
				}
				equal(t, into(part, 0), into(whole, math.MaxInt))
				equal(t, part.Dump(), whole.Dump())
				if round > 0 && random.IntN(10) == 0 { // the receiver writes too
					edit := agentEdit(random, part)
					equal(t, fmt.Sprint(edit(part)), fmt.Sprint(edit(whole)))
				}
			}
		})
	}
}

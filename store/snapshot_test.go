package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
)

// contents returns all that a snapshot yields, up to its first error.
func contents(snapshot *store.Snapshot) (string, error) {
	var text []byte
	for row, err := range snapshot.Rows() {
		if err != nil {
			return "", err
		}
		text = append(row.AppendJSON(text), '\n')
	}
	for _, all := range []bool{false, true} {
		for m, err := range snapshot.Messages(all) {
			if err != nil {
				return "", err
			}
			text = fmt.Appendln(m.AppendJSON(text), m.Role)
		}
	}
	return string(text), nil
}

func TestASnapshotThatIsReadLateHasTheSessionAsItWas(t *testing.T) {
	defer func(usual int) { limits.SnapshotBytes = usual }(limits.SnapshotBytes)
	for seed := range uint64(8) {
		limits.SnapshotBytes = int(seed) * 300
		random, s := rand.New(rand.NewPCG(seed, 5)), storetest.New(t)
		s.Chat("s", "a b c d e f")
		taken := map[*store.Snapshot]string{}
		for step := range 40 {
			_, _ = randomEdit(random, s, []string{"user", "assistant"})(s) // a refusal changes nothing
			if _, _ = s.PatchDraft("s", fmt.Sprint("d", step/4), store.DraftPatch{Seq: step % 4, Ops: []store.Op{store.AppendText("/content", "x")}}); step%8 == 3 {
				_, _ = s.SealDraft("s", fmt.Sprint("d", step/4), nil, store.Guard{})
			}
			if step%3 == 0 {
				taken[must(s.Snapshot("s"))] = must(contents(must(s.Snapshot("s"))))
			}
		}
		for snapshot, want := range taken {
			equal(t, must(contents(snapshot)), want)
		}
	}
}

func TestASnapshotFailsRatherThanLeaveOutWhatWasErasedMeanwhile(t *testing.T) {
	defer func(usual int) { limits.SnapshotBytes = usual }(limits.SnapshotBytes)
	limits.SnapshotBytes = 0
	s := storetest.New(t)
	s.Chat("s", "a b c")
	for _, erase := range []func(){
		func() { must(s.Redact("s", "c", store.RedactOptions{Confirm: true})) },
		func() { must(s.DeleteSession("s")); must(0, s.Purge("s")) },
	} {
		snapshot := must(s.Snapshot("s"))
		erase()
		if _, err := contents(snapshot); !errors.Is(err, store.ErrStale) {
			t.Errorf("got the error %v", err)
		}
	}
}

func TestASnapshotReadsNothingOfAPurgedSessionWhoseRowsHaveYetToGo(t *testing.T) {
	setLimit(t, &limits.SnapshotBytes, 0)
	setLimit(t, &limits.WipeRows, 2)
	s := storetest.New(t)
	s.Chat("s", "a b c d e f")
	must(s.DeleteSession("s"))
	snapshot, emptying := must(s.Snapshot("s")), s.EmptyTrashInSteps(store.Scope{}, "", nil)
	for !must(emptying.Step()) {
		if text, err := contents(snapshot); !errors.Is(err, store.ErrStale) {
			t.Errorf("got the error %v, and %.100q", err, text)
		}
	}
}

func TestAStalledExportHoldsLittleOfALargeSession(t *testing.T) {
	s := storetest.New(t)
	s.Damaged = true // too large to check
	s.Chat("s", "")
	for range 8 {
		must(s.Append("s", turns(strings.Repeat("="+strings.Repeat(".", 10_000)+" ", 100)), store.AppendOptions{}))
	}
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for _, format := range []string{"jsonl", "hermes", "markdown"} {
		before := heap()
		res := api.New(s.Store).Handle(storetest.Request("GET /api/export?format="+format, nil))
		for range 10 {
			res = res.Rest.Next()
		}
		if held := heap() - before; held > 2<<20 {
			t.Errorf("a %s export of 8 MB holds %d bytes", format, held)
		}
		res.Rest.Close()
	}
}

package store_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

var benchTurns = flag.Int("turns", 5000, "the length of the long session to benchmark")

// BenchmarkLongSession builds a session that is compacted every 100 turns, and edits it. bench/long-session.mjs runs it.
func BenchmarkLongSession(b *testing.B) {
	const repeats = 10
	spent := map[string]time.Duration{}
	for b.Loop() {
		s := must(store.Open(must(native.Open(filepath.Join(b.TempDir(), "long.db"))), nil))
		must(s.CreateSession(store.NewSession{ID: "s"}))
		var g store.Guard
		write := func(w store.Written, err error) { g.ExpectedVersion = must(w, err).Version }
		added := 0
		turn := func() json.RawMessage {
			added++
			return store.Text([]string{"assistant", "user"}[added%2], fmt.Sprint("turn ", added, strings.Repeat(" word", 90)))
		}
		compact := func() {
			write(s.Compact("s", []json.RawMessage{store.Text("system", "So far.")}, store.CompactOptions{Guard: g}))
		}
		timed := func(name string, share time.Duration, run func()) {
			began := time.Now()
			run()
			spent[name] += time.Since(began) / share
		}
		timed("build", 1, func() {
			for added < *benchTurns {
				if added > 0 && added%100 == 0 {
					compact()
				}
				var ten []json.RawMessage
				for range 10 {
					ten = append(ten, turn())
				}
				write(s.Append("s", ten, store.AppendOptions{}))
			}
		})
		var live []json.RawMessage
		for _, m := range must(s.Messages("s", store.ReadOptions{})).Messages {
			live = append(live, m.AppendJSON(nil))
		}
		for range repeats {
			for name, edit := range map[string]func(){
				"compact":           compact,
				"replace":           func() { write(s.Replace("s", append(live[:len(live)-1], turn()), g)) },
				"rewind-by-ordinal": func() { write(s.RewindToTurn("s", 45, g)) },
			} {
				timed(name, repeats, edit)
				write(s.Undo("s", g))
			}
			timed("fork-of-what-is-live", repeats, func() { must(s.Fork("s", store.ForkOptions{LiveOnly: true})) })
		}
		timed("fork-of-everything", 1, func() { must(s.Fork("s", store.ForkOptions{})) })
		must(0, s.Close())
	}
	for name, total := range spent {
		b.ReportMetric(total.Seconds()*1000/float64(b.N), "ms/"+name)
	}
}

package store_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

// meter counts the rows that statements return and the steps that SQLite takes, which include the rows that it
// passes over. It leaves out the search index, whose merges come when they will.
type meter struct {
	sqlite.Conn
	db    *sqlite3.Conn
	total *work
}

type work struct{ rows, steps, bytes int }

func (m meter) Query(sql string, args []any, each func(sqlite.Row)) error {
	if strings.Contains(sql, "_index") {
		return m.Conn.Query(sql, args, each)
	}
	return m.Conn.Query(sql, args, func(row sqlite.Row) {
		if m.total.rows++; each != nil {
			each(row)
		}
	})
}

func (m meter) collect() {
	for statement := range m.db.Stmts() {
		if steps := statement.Status(sqlite3.STMTSTATUS_VM_STEP, true); !strings.Contains(statement.SQL(), "_index") {
			m.total.steps += steps
		}
	}
}

// agentRun is a session that is compacted every 20 turns, and the stores that it reaches.
type agentRun struct {
	*storetest.Store
	t      *testing.T
	meters []meter
	total  work
	turns  int
	// keeps is how many turns a compaction leaves live.
	keeps int
	costs map[string]work
}

func (a *agentRun) newStore() *storetest.Store {
	db := must(sqlite3.Open(native.Memory))
	m := meter{must(native.Adopt(db, false)), db, &a.total}
	a.meters = append(a.meters, m)
	s := storetest.On(a.t, m, fmt.Sprint("store", len(a.meters), "-"))
	s.Damaged = true // checking every copy would take longer than the test
	return s
}

func (a *agentRun) measure(what string, run func()) {
	collect := func() {
		for _, m := range a.meters {
			m.collect()
		}
	}
	collect()
	a.total = work{}
	run()
	collect()
	a.costs[what] = a.total
}

func (a *agentRun) add(count int) {
	var list []json.RawMessage
	for range count {
		// Every user's turn says the same, so the preview's text cannot tell which of them it is.
		list = append(list, fmt.Appendf(nil, `{"id":"m%05d","role":%q,"content":"go on"}`, a.turns, []string{"user", "assistant"}[a.turns%2]))
		a.turns++
	}
	must(a.Append("s", list, store.AppendOptions{}))
}

// back returns the id of the turn so many before the newest.
func (a *agentRun) back(turns int) string { return fmt.Sprintf("m%05d", a.turns-1-turns) }

func (a *agentRun) compact() {
	o := store.CompactOptions{Guard: a.Seen("s")}
	if a.keeps > 0 {
		o.Through = a.back(a.keeps)
	}
	must(a.Compact("s", []json.RawMessage{json.RawMessage(`{"id":"prompt","role":"system","content":"Be brief"}`), store.Text("system", "so far")}, o))
}

func (a *agentRun) sync(device, hub *storetest.Store, key string) {
	must(0, device.Sync(store.SyncOptions{URL: "https://hub.example", Key: key}, func(request []byte) ([]byte, error) {
		reply, err := hub.ServeSync(request, "me")
		a.total.bytes += len(request) + len(reply)
		return reply, err
	}, nil))
}

// costsOfARun returns what each call costs, under a name that starts with "whole" if it handles every turn.
func costsOfARun(t *testing.T, turns, keeps int) map[string]work {
	a := &agentRun{t: t, keeps: keeps, costs: map[string]work{}}
	a.Store = a.newStore()
	a.Chat("s", "")
	a.measure("whole build", func() {
		for a.add(20); a.turns < turns; a.add(20) {
			if keeps >= 0 {
				a.compact()
			}
		}
	})
	a.measure("whole paging", func() { equal(t, len(a.Read("s", store.ReadOptions{All: true, Limit: 10})) >= turns, true) })
	var snapshot *store.Snapshot
	var rows []store.Row
	a.measure("whole export", func() {
		snapshot = must(a.Snapshot("s"))
		for row, err := range snapshot.Rows() {
			rows = append(rows, must(row, err))
		}
	})
	a.measure("whole import", func() {
		s, record := a.newStore(), snapshot.Record
		for record.Rows = range slices.Chunk(rows, 200) {
			must(s.Import([]store.Record{record}, store.ImportOptions{}))
		}
		equal(t, s.Live("s"), a.Live("s"))
	})
	for mode, key := range map[string]string{"plain": "", "encrypted": store.GenerateSyncKey()} {
		first, hub, second := a.newStore(), a.newStore(), a.newStore()
		record := snapshot.Record
		record.Rows = rows
		must(first.Import([]store.Record{record}, store.ImportOptions{}))
		a.measure("whole upload, "+mode, func() { a.sync(first, hub, key) })
		must(first.Revise("s", "m00001", store.Text("assistant", "revised long after"), store.ReviseOptions{}))
		a.sync(first, hub, key)
		a.measure("whole download, "+mode, func() { a.sync(second, hub, key) })
		equal(t, must(second.Session("s")).StoredCount, len(rows)) // no row came before its parent, which would leave a gap
		own := a.Store
		a.Store = first
		both := func() {
			a.sync(first, hub, key)
			a.sync(second, hub, key)
		}
		both()
		a.add(1)
		a.measure("sync of a turn, "+mode, both)
		if keeps >= 0 {
			a.compact()
			a.measure("sync of a compaction, "+mode, both)
		}
		equal(t, second.Live("s"), first.Live("s"))
		a.Store, a.turns = own, a.turns-1
	}
	if keeps < 0 {
		return a.costs
	}

	replace := func(keep int, last string) func() {
		return func() {
			var list []json.RawMessage
			for _, m := range a.Read("s", store.ReadOptions{})[:keep] {
				list = append(list, m.Body)
			}
			must(a.Replace("s", append(list, json.RawMessage(last)), a.Seen("s")))
		}
	}
	undo := func() { must(a.Undo("s", a.Seen("s"))) }
	a.measure("compact", a.compact)
	a.measure("undo a compaction", undo)
	a.measure("replace", replace(10, `{"role":"user","content":"other"}`))
	a.measure("undo a replace", undo)
	a.measure("rewind by ordinal", func() { must(a.RewindToTurn("s", 1, a.Seen("s"))) })
	a.measure("restore", func() { must(a.Restore("s", a.back(0), store.Guard{})) })
	a.measure("restore a compacted turn", func() { must(a.Restore("s", a.back(30), store.Guard{})) })
	a.add(10)
	a.compact()
	a.add(2)
	a.measure("amend", func() {
		must(a.Amend("s", store.Amendment{After: a.back(0), Messages: []json.RawMessage{store.Text("user", "x"), store.Text("assistant", "y")}}))
	})
	a.measure("remove a summary", func() { must(a.RemoveMessage("s", a.Read("s", store.ReadOptions{})[1].ID, store.Guard{})) })
	a.measure("context", func() { must(a.Context("s", store.ContextOptions{})) })
	a.measure("fork", func() { must(a.Fork("s", store.ForkOptions{LiveOnly: true})) })
	a.measure("replace all", replace(0, `{"id":"anew","role":"user","content":"other"}`))
	a.measure("replace again", replace(1, `{"role":"assistant","content":"other"}`))
	a.MustBeSound()
	return a.costs
}

func TestALongSessionCostsWhatItsLiveTranscriptDoesAndCopiesInLinearTime(t *testing.T) {
	defer func(entries, rows int) { limits.BatchEntries, limits.SpareRows = entries, rows }(limits.BatchEntries, limits.SpareRows)
	limits.BatchEntries, limits.SpareRows = 50, 10
	for name, keeps := range map[string]int{"compacted whole": 0, "compacted in part": 4, "never compacted": -1} {
		t.Run(name, func(t *testing.T) {
			const short, times = 400, 4
			small, large := costsOfARun(t, short, keeps), costsOfARun(t, times*short, keeps)
			for _, what := range slices.Sorted(maps.Keys(small)) {
				a, b, most := small[what], large[what], 1.05
				if strings.HasPrefix(what, "whole") {
					most = 1.25 * times
				}
				if what == "whole import" { // each part of a backup lists every compaction, and a real part has 20,000 rows
					b.rows = 0
				}
				t.Logf("%s: %+v, then %+v", what, a, b)
				if a.rows == 0 || float64(b.rows) > most*float64(a.rows) || float64(b.steps) > most*float64(a.steps) || float64(b.bytes) > most*float64(a.bytes) {
					t.Errorf("%s: %+v, and with %d times the turns %+v", what, a, times, b)
				}
			}
		})
	}
}

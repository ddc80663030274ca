package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/chatkeep/chatkeep/internal/faultvfs"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

// fillTrash puts the chats t0, t1 and so on in the trash. The title and the message of each have the secret and its number.
func fillTrash(s *storetest.Store, chats int) (ids []string) {
	var records []store.Record
	for i := range chats {
		ids = append(ids, fmt.Sprint("t", i))
		text := fmt.Sprint(secret, i, "z")
		records = append(records, store.Record{
			Session: store.Session{ID: ids[i], Title: text, HeadID: "m"}, Rows: []store.Row{{ID: "m", Body: store.Text("user", text)}},
		})
	}
	must(s.Import(records, store.ImportOptions{}))
	hitCount(s, "anything")
	must(s.DeleteSessions(ids))
	return ids
}

func TestOtherCallsRunBetweenTheStepsOfEmptyingTheTrash(t *testing.T) {
	setLimit(t, &limits.WipeRows, 64)
	disk := new(faultvfs.Disk)
	s := mount(t, disk, "id")
	s.Chat("kept", "a")
	fillTrash(s, 20)
	req := storetest.Request("DELETE /api/trash", nil)
	req.IdempotencyKey = "key"
	first := api.New(s.Store).Handle(req)
	equal(t, first.Status, api.StatusProgress)

	must(s.RestoreSession("t19"))
	must(s.RestoreSession("t18"))
	must(s.DeleteSessions([]string{"t18", "kept"})) // neither was in the trash, as it is now, when the call began
	equal(t, first.Rest.Next().Status, api.StatusProgress)
	must(0, s.Tend())
	s.MustBeSound()
	first.Rest.Close()

	// The caller hung up, and sends the call again.
	for range 2 {
		equal(t, string(s.Handle(req).Body), `{"ok":true,"purged":18}`)
	}
	equal(t, ids(must(s.Trash(0, "")).Sessions), "t18 kept")
	for i := range 20 {
		equal(t, bytes.Contains(disk.Bytes(), fmt.Append(nil, secret, i, "z")), i >= 18)
	}
	equal(t, must(s.Check()), []string{})
}

func TestUpkeepFinishesAnEmptyingThatWasAbandoned(t *testing.T) {
	setLimit(t, &limits.WipeRows, 64)
	disk := new(faultvfs.Disk)
	s := mount(t, disk, "id")
	fillTrash(s, 20)
	e := s.EmptyTrashInSteps(store.Scope{}, "", nil)
	equal(t, must(e.Step()), false)
	s.Wait(time.Minute)
	equal(t, must(s.NextDue()).Before(s.Now), true)
	must(0, s.Tend())
	equal(t, []int{must(s.Trash(0, "")).Total, min(e.Purged, 1)}, []int{20 - e.Purged, 1})
	for i := range 20 {
		equal(t, bytes.Contains(disk.Bytes(), fmt.Append(nil, secret, i, "z")), i >= e.Purged)
	}

	// Nor does it go on in the store that takes this one's place.
	must(0, s.Erase(store.EraseOptions{Confirm: true}))
	must(s.Restart())
	fillTrash(s, 20)
	var err error
	for done := false; !done && err == nil; {
		done, err = e.Step()
	}
	equal(t, []any{errors.Is(err, store.ErrStale), must(s.Trash(0, "")).Total}, []any{true, 20})
}

func TestAnEmptyingEndsAndLeavesNoTextThoughAWriteFollowsEachStep(t *testing.T) {
	setLimit(t, &limits.IndexPartBytes, 4000)
	setLimit(t, &limits.WipeRows, 64)
	for seed := range uint64(soak()) {
		w := newScribe(t, seed)
		for round := range 3 {
			for range 30 {
				w.write(w.someSession())
			}
			hitCount(w.Store, "common")
			for range 4 {
				id := w.someSession()
				must(w.DeleteSession(id))
				for _, mark := range append(w.messages[id], id) {
					w.erased[mark] = true
				}
				delete(w.messages, id)
			}
			e := w.EmptyTrashInSteps(store.Scope{}, "", nil)
			for steps := 0; !must(e.Step()); steps++ {
				if steps == 200 {
					t.Fatal("the emptying does not end")
				}
				id := w.someSession()
				w.write(id)
				w.send("PATCH /api/sessions/"+id, object{"title": w.text(id, 5)})
			}
			w.scanFiles(round)
			w.MustBeSound()
		}
		w.findAll()
	}
}

// meddled is a connection on which a test can interfere with an erasure.
type meddled struct {
	sqlite.Conn
	// afterReclaim runs once. isFull has one write find the disk full, and isBusy has every Reclaim fail.
	afterReclaim   func()
	isFull, isBusy bool
	// order has an S for each Shrink and an R for each Reclaim.
	order string
}

func (c *meddled) Shrink(pages int) bool {
	c.order += "S"
	return c.Conn.(sqlite.Shrinker).Shrink(pages)
}

func (c *meddled) Reclaim() error {
	if c.order += "R"; c.isBusy {
		return sqlite.ErrBusy
	}
	err := c.Conn.Reclaim()
	if run := c.afterReclaim; run != nil {
		c.afterReclaim = nil
		run()
	}
	return err
}

func (c *meddled) Reserve(share float64) error {
	if c.isFull {
		c.isFull = false
		return sqlite.ErrFull
	}
	return c.Conn.Reserve(share)
}

func TestASlowProcessDoesNotTakeALaterErasureForTheOneThatItFinished(t *testing.T) {
	setLimit(t, &limits.WipeRows, 16)
	path := filepath.Join(t.TempDir(), "chats.db")
	quick, conn := storetest.Open(t, path), &meddled{Conn: must(native.Open(path))}
	slow := storetest.On(t, conn, "slow")
	fillTrash(quick, 2)
	beginErasure := func(id string) {
		quick.Wait(time.Millisecond)
		equal(t, must(quick.EmptyTrashInSteps(store.Scope{IDs: []string{id}}, "", nil).Step()), false)
	}
	beginErasure("t0")
	conn.afterReclaim = func() {
		must(quick.FinishErasure())
		beginErasure("t1")
	}
	must(slow.FinishErasure())
	must(quick.FinishErasure())
	equal(t, strings.Contains(quick.Dump(), secret), false)
}

func TestAnEmptyingOnAFullDiskFailsOnceTheStoreIsClosed(t *testing.T) {
	setLimit(t, &limits.WipeRows, 64)
	conn := &meddled{Conn: must(native.Open(native.Memory))}
	s := storetest.On(t, conn, "id")
	fillTrash(s, 20)
	e := s.EmptyTrashInSteps(store.Scope{}, "", nil)
	must(e.Step())
	conn.isFull, s.Damaged = true, true
	must(e.Step())
	must(0, s.Close())
	var err error
	for done := false; !done && err == nil; {
		done, err = e.Step()
	}
	equal(t, errors.Is(err, store.ErrUnavailable), true)
}

// meteredStore returns a store, and a function that gives how many instructions SQLite runs during another.
func meteredStore(t *testing.T) (*storetest.Store, func(func()) int) {
	db := must(sqlite3.Open(native.Memory))
	taken := func() (n int) {
		for statement := range db.Stmts() {
			n += statement.Status(sqlite3.STMTSTATUS_VM_STEP, true)
		}
		return n
	}
	return storetest.On(t, must(native.Adopt(db, false)), "id"), func(work func()) int {
		taken()
		work()
		return taken()
	}
}

func TestNoEverydayCallCostsMoreWithALargeTrash(t *testing.T) {
	calls := []string{
		`POST /api/sessions {"id":"new","title":"New","session_key":"k"}`, `POST /api/sessions/new/messages {"messages":[{"role":"user","content":"heron"}]}`,
		`PATCH /api/sessions/new {"title":"Renamed"}`, `GET /api/sessions`, `GET /api/sessions?source=cli`, `GET /api/sessions/search?q=heron`,
		`GET /api/sessions/search?q=heron&source=cli`, `GET /api/sessions/search?q=heron&state=rewound`, `GET /api/recall?q=heron`,
		`GET /api/sessions/empty`, `GET /api/trash?limit=5`, `GET /api/trash?limit=5&cursor=CURSOR`, `GET /api/audit?limit=5`, `GET /api/changes`,
		`GET /api/store`, `GET /api/sessions?model=m`, `POST /api/sessions/prune {"dry_run":true}`,
		`GET /api/sync`, `POST /api/maintenance`, `POST /api/trash/t0/restore`, `DELETE /api/trash/t1`,
		`DELETE /api/trash {"ids":["t2"]}`, `POST /api/trash/restore {"ids":["t3"],"token":"TOKEN"}`, `DELETE /api/sessions/new`,
	}
	costs := func(chats int, notice bool) (list []int) {
		s, meter := meteredStore(t)
		if fillTrash(s, chats); notice {
			s.Wait(24 * day)
		}
		must(0, s.Tend())
		page := must(s.Trash(chats-8, "")) // the cursor is near the end
		for _, call := range calls {
			words := append(strings.Fields(strings.NewReplacer("TOKEN", page.Token, "CURSOR", page.NextCursor).Replace(call)), "")
			list = append(list, meter(func() {
				if res := s.Handle(storetest.Request(words[0]+" "+words[1], words[2])); res.Status != 200 {
					t.Fatalf("%s: %s", call, res.Body)
				}
				must(s.NextDue())
				must(0, s.Tend())
			}))
		}
		return list
	}
	for _, notice := range []bool{false, true} {
		small, large := costs(20, notice), costs(500, notice)
		for i, call := range calls {
			if large[i] > small[i]+500 {
				t.Errorf("%s takes %d instructions with 500 chats in the trash, and %d with 20", call, large[i], small[i])
			}
		}
	}
}

func TestEmptyingTheTrashIsLinearAndEachStepIsShort(t *testing.T) {
	setLimit(t, &limits.WipeRows, 128)
	cost := func(chats int) (total, longest int) {
		s, meter := meteredStore(t)
		fillTrash(s, chats)
		e := s.EmptyTrashInSteps(store.Scope{}, "", nil)
		for done := false; !done; {
			step := meter(func() { done = must(e.Step()) })
			total, longest = total+step, max(longest, step)
		}
		equal(t, e.Purged, chats)
		return total, longest
	}
	total, longest := cost(100)
	if more, longer := cost(800); more > 9*total || longer > longest*3/2 {
		t.Errorf("100 chats take %d instructions, at most %d in a step, and 800 take %d and %d", total, longest, more, longer)
	}
}

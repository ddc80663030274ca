package store_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/faultvfs"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

const mib = 1 << 20

// prose returns a turn of about so many bytes, which starts with a word of the caller's.
func prose(random *rand.Rand, first string, size int) json.RawMessage {
	text := []byte(first)
	for len(text) < size {
		text = strconv.AppendInt(append(text, " w"...), int64(random.IntN(1+random.IntN(20_000))), 36)
	}
	return must(json.Marshal(map[string]string{"role": "user", "content": string(text)}))
}

// fillUp appends to a session until not even a short turn fits, and returns how many turns did.
func fillUp(t *testing.T, s *storetest.Store, id string) (n int) {
	t.Helper()
	random := rand.New(rand.NewPCG(5, 6))
	for _, batch := range []int{64, 64, 8, 8, 1, 1, 1} {
		for {
			var messages []json.RawMessage
			for range batch {
				messages = append(messages, prose(random, "filler", 2000))
			}
			if _, err := s.Append(id, messages, store.AppendOptions{}); errors.Is(err, store.ErrStorageFull) {
				break
			} else if n += batch; err != nil {
				t.Fatal(err)
			}
		}
	}
	return n
}

func staysFull(t *testing.T, s *storetest.Store) {
	t.Helper()
	before := must(s.Changes(-1)).Position
	_, err := s.Append("kept", []json.RawMessage{prose(rand.New(rand.NewPCG(7, 8)), "late", 300_000)}, store.AppendOptions{})
	equal(t, store.AsError(err).Code, store.ErrStorageFull.Code)
	equal(t, must(s.Changes(-1)).Position, before)
}

func hitCount(s *storetest.Store, query string) int {
	return len(must(s.Search(store.SearchOptions{Query: query})).Results)
}

// crowded returns a disk on which nearly all is one session, "large", several times the size of the reserve.
func crowded(t *testing.T) *faultvfs.Disk {
	disk, random := new(faultvfs.Disk), rand.New(rand.NewPCG(9, 10))
	must(0, try(func(r *trial) {
		s := mount(r, disk, "old")
		s.Chat("kept", "a b")
		s.Chat("large", "")
		var messages []json.RawMessage
		for range 2000 * soak() {
			messages = append(messages, prose(random, secret, 1500))
		}
		picture := make([]byte, 3*mib)
		_, _ = rand.NewChaCha8([32]byte{}).Read(picture)
		messages = append(messages, must(json.Marshal(map[string]any{"id": "picture", "role": "user", "content": "look", "image": picture, "note": "quuxquux"})))
		must(s.Append("large", messages, store.AppendOptions{}))
		hitCount(s, "a")
		s.Damaged = true // it is checked later
	}))
	return disk
}

func TestAFullDiskRefusesWritesAndStillLetsTheUserMakeRoom(t *testing.T) {
	base := crowded(t)
	ways := map[string]struct {
		free func(*storetest.Store)
		gone string
	}{
		"purge": {func(s *storetest.Store) {
			must(s.DeleteSession("large"))
			must(s.RestoreSession("large"))
			must(s.DeleteSessions([]string{"large"}))
			must(0, write{target: "DELETE /api/trash/large"}.send(s))
		}, secret},
		"expiry": {func(s *storetest.Store) {
			must(s.DeleteSession("large"))
			s.Wait(31 * day)
			_ = s.Tend() // it gives a week's notice, and has no room to index
			s.Wait(8 * day)
			must(0, s.Tend())
		}, secret},
		"redaction": {func(s *storetest.Store) { must(s.Redact("large", "picture", store.RedactOptions{Confirm: true})) }, "quuxquux"},
		"closing": {func(s *storetest.Store) {
			must(0, s.Erase(store.EraseOptions{Confirm: true}))
			must(s.Restart())
			s.Chat("kept", "a b")
		}, secret},
	}
	disk := base.Copy()
	disk.Capacity = disk.Used() + 2*mib
	s := mount(t, disk, "id")
	stored := must(s.Session("large")).StoredCount + fillUp(t, s, "large")
	staysFull(t, s)
	must(s.Append("kept", turns("a b"), store.AppendOptions{})) // a resend is still recognised
	equal(t, hitCount(s, "filler"), store.DefaultLimit)
	equal(t, bytes.Count(s.Handle(storetest.Request("GET /api/export", nil)).Body, []byte(`"type":"message"`)), stored+2)
	killed := disk.Copy()
	must(0, s.Close())
	s.Damaged = true

	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The store was killed or closed, and other programs have taken every byte that is left.
			disk := map[bool]*faultvfs.Disk{true: killed, false: disk}[name == "purge" || name == "redaction"].Copy()
			disk.Capacity = disk.Used()
			s := mount(t, disk, "later")
			equal(t, must(s.Session("large")).StoredCount, stored)
			staysFull(t, s)
			way.free(s)
			equal(t, bytes.Contains(disk.Bytes(), []byte(way.gone)), false)
			must(s.Append("kept", []json.RawMessage{prose(rand.New(rand.NewPCG(1, 1)), "again", 300_000)}, store.AppendOptions{}))
			equal(t, hitCount(s, "again OR a"), 2)
		})
	}
}

func TestTrashingGivesNoneOfTheReserveAwayWhileThereIsRoom(t *testing.T) {
	disk := crowded(t)
	s := mount(t, disk, "id")
	must(s.Append("kept", turns("c"), store.AppendOptions{}))
	before := disk.Used()
	must(s.DeleteSession("kept"))
	equal(t, disk.Used() >= before, true)
}

func TestAPurgeOnAnotherDeviceMakesRoomOnAFullOne(t *testing.T) {
	for _, fullIsHub := range []bool{true, false} {
		disk := new(faultvfs.Disk)
		full, other := mount(t, disk, "full"), storetest.New(t)
		hub, client := full, other
		if !fullIsHub {
			hub, client = other, full
		}
		sync := func() {
			post := func(request []byte) ([]byte, error) { return hub.ServeSync(request, "me") }
			must(0, client.Sync(store.SyncOptions{URL: "hub"}, post, nil))
		}
		full.Chat("kept", "a")
		other.Chat("large", strings.Repeat("="+strings.Repeat("x", 2000)+" ", 300))
		sync()
		disk.Capacity = disk.Used()
		fillUp(t, full, "kept")
		sync()

		must(other.DeleteSession("large"))
		must(0, other.Purge("large"))
		sync()
		must(full.Append("kept", turns("fits="+strings.Repeat("y", 100_000)), store.AppendOptions{}))
	}
}

func TestAPurgeInStepsIsNeverSeenHalfDone(t *testing.T) {
	disk := crowded(t)
	s := mount(t, disk, "id")
	must(s.DeleteSession("large"))
	disk.Capacity = disk.Used()
	var killed []*faultvfs.Disk
	syncs := 0
	disk.Before = func(op faultvfs.Op) error {
		// Early, midway and late, without knowing how many steps there are.
		if op == faultvfs.Sync {
			if syncs++; syncs > 2 && syncs&(syncs-1) == 0 {
				killed = append(killed, disk.Copy())
			}
		}
		return nil
	}
	must(0, s.Purge("large"))
	disk.Before = nil
	unfinished := 0
	for _, disk := range killed {
		must(0, try(func(r *trial) {
			s := mount(r, disk, "later")
			if whole, err := s.Session("large"); err == nil { // killed before the commit
				equal(t, len(s.Read("large", store.ReadOptions{All: true})), whole.StoredCount)
				return
			}
			unfinished += len(s.Texts(`SELECT session FROM purging UNION ALL SELECT id FROM search_parts WHERE erased LIMIT 1`))
			equal(t, visible(s), visible(mount(r, killed[len(killed)-1].Copy(), "last")))
			capacity := disk.Capacity
			disk.Capacity = 0
			s.Chat("new", "c") // which must not inherit the rows that are left
			equal(t, s.States("new"), "c:live")
			disk.Capacity = max(capacity, disk.Used())
			equal(t, hitCount(s, secret), 0)
			s.MustBeSound()
			must(0, s.Tend())
			equal(t, bytes.Contains(disk.Bytes(), []byte(secret)), false)
		}))
	}
	if unfinished < 2 {
		t.Fatalf("only %d of %d kills came between the steps", unfinished, len(killed))
	}
}

func TestTrashingNeverSpendsWhatAPurgeNeeds(t *testing.T) {
	disk := new(faultvfs.Disk)
	s := mount(t, disk, "id")
	s.Chat("s", "a="+secret)
	must(0, s.SQL(`PRAGMA wal_checkpoint(TRUNCATE)`))
	disk.Capacity = disk.Used()
	var err error
	for i := 0; err == nil; i++ { // each adds to the audit log, and to the receipts
		_, _, err = s.Once(fmt.Sprint(i), nil, func(s *store.Store) ([]byte, error) {
			return make([]byte, 3000), errors.Join(errOf(s.RestoreSession("s")), errOf(s.DeleteSession("s")))
		})
	}
	equal(t, errors.Is(err, store.ErrStorageFull), true)
	must(0, s.Purge("s"))
	equal(t, bytes.Contains(disk.Bytes(), []byte(secret)), false)
}

// capped is a database whose host limits its pages, as a Durable Object's does.
type capped struct {
	sqlite.Managed
	file sqlite.Conn
}

func (c capped) Transact(write bool, fn func() error) error { return c.file.Transact(write, fn) }
func (c capped) Close() error                               { return c.file.Close() }

func TestAStoreAtItsHostsLimitCanStillBeTrashedAndPurged(t *testing.T) {
	conn := must(native.Open(native.Memory))
	size := func() (n int64) {
		must(0, conn.Query(`SELECT (page_count - freelist_count) * 4096 FROM pragma_page_count, pragma_freelist_count`, nil, func(r sqlite.Row) { n = r.Int(0) }))
		return n
	}
	s := storetest.On(t, capped{sqlite.Managed{Querier: conn, Size: size, From: mib}, conn}, "id")
	s.Chat("kept", "a b")
	s.Chat("large", "")
	equal(t, s.Texts(`SELECT name FROM sqlite_schema WHERE name = '_reserve'`), nil)
	must(0, s.SQL(`PRAGMA max_page_count = 1000`))
	fillUp(t, s, "large")
	staysFull(t, s)
	must(s.DeleteSession("large"))
	must(0, s.Purge("large"))
	equal(t, s.Texts(`SELECT rowid FROM _reserve`), nil)
	s.Chat("again", "")
	if n := fillUp(t, s, "again"); n < 800 {
		t.Fatalf("only %d turns fit after the purge", n)
	}
}

func TestTheReserveIsSmallPrivateAndMadeOnlyByAWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chat.db")
	s := storetest.Open(t, path)
	s.Chat("s", "a b")
	info := must(os.Stat(path + "-reserve"))
	if info.Size() > mib || info.Mode().Perm() != 0o600 {
		t.Fatalf("the reserve has %d bytes and the mode %v", info.Size(), info.Mode())
	}
	must(s.Append("s", turns("c="+strings.Repeat("x", 15*mib)), store.AppendOptions{}))
	if size := must(os.Stat(path + "-reserve")).Size(); size > 4*mib {
		t.Fatalf("a large write has left a reserve of %d bytes", size)
	}
	must(0, os.Remove(path+"-reserve"))
	storetest.Open(t, path).Live("s")
	equal(t, errors.Is(errOf(os.Stat(path+"-reserve")), os.ErrNotExist), true)
}

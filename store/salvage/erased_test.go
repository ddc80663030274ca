package salvage_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/salvage"
	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

// dying is a connection whose program is killed as soon as an erasure has been committed.
type dying struct {
	sqlite.Conn
	revived bool
}

var errKilled = errors.New("killed")

func (d *dying) Transact(write bool, fn func() error) error {
	pending := false
	if _ = d.Query(`SELECT 1 FROM chatkeep WHERE erasing`, nil, func(sqlite.Row) { pending = true }); pending && !d.revived {
		return errKilled
	}
	return d.Conn.Transact(write, fn)
}

func (*dying) Reclaim() error { return errKilled }

// erasing returns a store in which an erasure of the session "private" is committed, and no more than that.
func erasing(t *testing.T, erase func(*storetest.Store)) (onDisk, *dying) {
	s := newOnDisk(t, "")
	s.Chat("kept", "pin=hunter2 b")
	var words []string
	for i := range 30 {
		words = append(words, fmt.Sprint("p", i, "=", strings.Repeat(secret, 30)))
	}
	s.Chat("private", strings.Join(words, " "))
	must(s.UpdateSession("private", store.Patch{Title: new(secret), SystemPrompt: new(secret)}))
	s.Chat("later", "c d")
	s.Damaged = true
	must(0, s.Close())
	conn := &dying{Conn: must(native.Open(s.path))}
	s.Store = storetest.On(t, conn, "more")
	s.Damaged = true
	erase(s.Store)
	return s, conn
}

func purge(s *storetest.Store) {
	must(s.DeleteSession("private"))
	must(0, s.Purge("private"))
}

// keepsOut checks that a file still holds the secret, and that its salvage does not.
func keepsOut(t *testing.T, what string, database, log []byte) string {
	t.Helper()
	var out strings.Builder
	report, _ := salvage.Write(&out, salvage.Source{Database: section(database), Log: section(log)})
	if !bytes.Contains(database, []byte(secret)) {
		t.Fatalf("%s: the file has nothing to keep out", what)
	} else if strings.Contains(fmt.Sprint(out.String(), report), secret) {
		t.Fatalf("%s: erased text is back", what)
	}
	return out.String()
}

func TestAPurgeThatWasCutShortStaysPurgedWhicheverPagesAreLost(t *testing.T) {
	s, _ := erasing(t, purge)
	database, log := s.files()
	if backup := keepsOut(t, "in the log", database, log); len(messagesOf(backup)) != 4 || strings.Contains(backup, "private") {
		t.Errorf("got %s", backup)
	}
	data := s.checkpointed()
	f := &sample{data: data, owners: s.Owners(data)}
	// Any one page goes with any of those that say that there is a purge, or how to find it.
	state, purging := f.pagesOf("chatkeep")[0], f.pagesOf("purging")[0]
	for page := 1; page < len(f.owners); page++ {
		for _, others := range [][]int{nil, {purging}, {state}, {purging, state}, {1, 2, state}} {
			keepsOut(t, fmt.Sprint("without pages ", page, others), f.zeroed(append(others, page)...), nil)
		}
	}
	if backup, _ := run(f.zeroed(purging, f.pagesOf("sessions")[0]), nil); len(messagesOf(backup)) != 4 {
		t.Errorf("the sessions that the index vouches for were not saved: %s", backup)
	}
}

func TestTheFreePagesOfAClosedAccountAreNeverRead(t *testing.T) {
	s, conn := erasing(t, func(s *storetest.Store) { must(0, s.Erase(store.EraseOptions{Confirm: true})) })
	conn.revived = true
	must(0, s.SQL(`UPDATE chatkeep SET closed = 0`)) // release 0.1.0 restarted a store whose erasure was unfinished
	s.Chat("new", "e")
	data := s.checkpointed()
	f := &sample{data: data, owners: s.Owners(data)}
	messages, sessions := f.pagesOf("messages")[0], f.pagesOf("sessions")[0]
	for page := 1; page < len(f.owners); page++ {
		// With the roots lost, every page that looks like one of messages is of interest.
		for _, others := range [][]int{{messages, sessions}, {messages, sessions, 1}, {messages, sessions, 2}} {
			if lost := append(others, page); page > 2 {
				keepsOut(t, fmt.Sprint("without pages ", lost), f.zeroed(lost...), nil)
			}
		}
	}
	keepsOut(t, "without the header and the pointer map", f.zeroed(1, 2, messages, sessions), nil)
}

const frameBytes = 24 + pageBytes

func TestAnErasureHoldsWhicheverPartOfTheLogIsLost(t *testing.T) {
	for name, erase := range map[string]func(*storetest.Store){
		"purge": purge,
		"redaction": func(s *storetest.Store) {
			must(s.Redact("kept", "pin", store.RedactOptions{Confirm: true}))
		},
	} {
		s, conn := erasing(t, erase)
		conn.revived = true
		for _, word := range []string{"e", "f", "g"} {
			must(s.Append("later", storetest.Turns(word), store.AppendOptions{}))
		}
		database, log := s.files()
		for at := 0; at < len(log); at += pageBytes {
			damaged := bytes.Clone(log)
			clear(damaged[at:min(at+pageBytes, len(log))])
			if backup, _ := run(database, damaged); strings.Contains(backup, map[string]string{"purge": secret, "redaction": "hunter2"}[name]) {
				t.Errorf("%s: without the log's bytes from %d of %d, erased text is back", name, at, len(log))
			}
		}
	}
}

func TestTheCommitsAfterADamagedPartOfTheLogAreSaved(t *testing.T) {
	for _, passphrase := range []string{"", passphrase} {
		s := newOnDisk(t, passphrase)
		s.Chat("s", "")
		s.checkpointed()
		for i := range 10 {
			must(s.Append("s", storetest.Turns(fmt.Sprint("m", i)), store.AppendOptions{}))
		}
		database, log := s.files()
		for _, at := range []int{0, 7 * pageBytes} {
			damaged := bytes.Clone(log)
			clear(damaged[at:][:pageBytes])
			if backup, report := run(database, damaged); backup != export(s.Store) || !strings.Contains(report.Lost[0].Detail, "-wal") {
				t.Errorf("without the bytes from %d: %+v\n%s", at, report, backup)
			}
		}
	}
}

func TestCommitsThatAStoreAbandonedAndWroteOverStayAbandoned(t *testing.T) {
	s := newOnDisk(t, "")
	s.Chat("s", "")
	s.checkpointed()
	for i := range 10 {
		must(s.UpdateSession("s", store.Patch{Title: new(fmt.Sprint("old ", i))}))
	}
	database, log := s.files()
	log[bytes.Index(log, []byte("old 2"))] ^= 1
	path := filepath.Join(t.TempDir(), "chat.db")
	must(0, errors.Join(os.WriteFile(path, database, 0o600), os.WriteFile(path+"-wal", log, 0o600)))
	s = onDisk{storetest.Open(t, path), path}
	must(s.UpdateSession("s", store.Patch{Title: new("new")}))
	must(s.Append("s", storetest.Turns("a"), store.AppendOptions{}))
	if backup, _ := run(s.files()); backup != export(s.Store) {
		t.Errorf("got %s", backup)
	}
}

func TestOnlyWhatTheLogHasCommittedLastIsSaved(t *testing.T) {
	s := newOnDisk(t, "")
	s.Chat("s", "")
	for i := range 20 {
		must(s.UpdateSession("s", store.Patch{Title: new(fmt.Sprint("old ", i))}))
	}
	must(0, s.SQL(`PRAGMA wal_checkpoint(RESTART)`)) // new frames go over the old, and the rest stay
	must(s.UpdateSession("s", store.Patch{Title: new("new")}))
	want := export(s.Store)
	database, log := s.files()
	equalsExport(t, database, log, want)

	must(s.Append("s", storetest.Turns("torn"), store.AppendOptions{}))
	database, log = s.files()
	equalsExport(t, database, bytes.Replace(log, []byte("torn"), []byte("TORN"), 1), want)

	// With the start of the log gone, what is left is its earlier run.
	clear(log[:30*frameBytes])
	if backup, report := run(database, log); !strings.Contains(backup, "old 19") || len(report.Lost) == 0 {
		t.Errorf("got %+v\n%s", report, backup)
	}
}

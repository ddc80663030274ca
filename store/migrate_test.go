package store_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

func openFile(path string) (*store.Store, error) {
	conn, err := native.Open(path)
	if err != nil {
		return nil, err
	}
	return store.Open(conn, nil)
}

func TestAMigrationIsWholeOrAbsentAndAnOlderReleaseThenRefusesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chat.db")
	s := storetest.Open(t, path)
	s.Chat("s", "a b")
	before := s.Dump()

	t.Run("failing", func(t *testing.T) {
		store.AddMigration(t, `UPDATE sessions SET source = 'half'`, `CREATE TABLE next (x)`, `SELECT * FROM missing`)
		equal(t, errOf(openFile(path)) != nil, true)
		equal(t, s.Dump(), before)
	})
	t.Run("succeeding", func(t *testing.T) {
		store.AddMigration(t, `CREATE TABLE next (x)`)
		equal(t, storetest.Open(t, path).Live("s"), "a b")
	})

	s.Damaged = true // Check refuses it too
	if _, err := openFile(path); !errors.Is(err, store.ErrUnavailable) || !strings.Contains(err.Error(), "newer release") {
		t.Fatalf("opening a newer file: %v", err)
	}
	refuses(t, s, store.ErrUnavailable, func() error { return errOf(s.Append("s", turns("c"), store.AppendOptions{})) })
}

func TestAnotherProgramsFileIsLeftAlone(t *testing.T) {
	database, text := filepath.Join(t.TempDir(), "state.db"), filepath.Join(t.TempDir(), "notes.txt")
	conn := must(native.Open(database))
	must(0, errors.Join(conn.Query(`CREATE TABLE sessions (id)`, nil, nil), conn.Close()))
	must(0, os.WriteFile(text, []byte(strings.Repeat("not a database\n", 100)), 0o600))
	for path, want := range map[string]*store.Error{database: store.ErrInvalid, text: store.ErrCorrupt} {
		before := must(os.ReadFile(path))
		equal(t, store.AsError(errOf(openFile(path))).Code, want.Code)
		equal(t, must(os.ReadFile(path)), before)
	}
}

func TestConnectionsThatCreateAndWriteOneFileAtOnceLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chat.db")
	var writers sync.WaitGroup
	for w := range 3 {
		writers.Go(func() {
			s := must(openFile(path))
			must(s.CreateSession(store.NewSession{ID: "s"}))
			for i := range 30 {
				must(s.Append("s", turns(fmt.Sprintf("%d-%d", w, i)), store.AppendOptions{}))
			}
			must(0, s.Close())
		})
	}
	writers.Wait()
	equal(t, len(strings.Fields(storetest.Open(t, path).Live("s"))), 90)
}

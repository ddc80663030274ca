package store_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/faultvfs"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

// soundFile is a store's file that tests damage copies of.
type soundFile struct {
	data   []byte
	owners []storetest.Owner
	export string
}

func exportOf(s *storetest.Store) string {
	return string(s.Handle(storetest.Request("GET /api/export", nil)).Body)
}

// newSoundFile has 40 sessions of 15 messages. Only the session "s7" has the secret.
func newSoundFile(t *testing.T) soundFile {
	path, random := filepath.Join(t.TempDir(), "chat.db"), rand.New(rand.NewPCG(11, 12))
	s := storetest.Open(t, path)
	for i := range 40 {
		id, word := fmt.Sprint("s", i), fmt.Sprint("word", i)
		if i == 7 {
			word = secret
		}
		var messages []json.RawMessage
		for range 15 {
			messages = append(messages, prose(random, word, 300))
		}
		must(s.CreateSession(store.NewSession{ID: id, Title: word}))
		must(s.Append(id, messages, store.AppendOptions{}))
	}
	must(s.Append("s3", []json.RawMessage{prose(random, "chunked", 20_000)}, store.AppendOptions{}))
	hitCount(s, "word1")
	must(0, s.SQL(`PRAGMA wal_checkpoint(TRUNCATE)`))
	data := must(os.ReadFile(path))
	return soundFile{data, s.Owners(data), exportOf(s)}
}

// pagesOf returns the pages of the tables and indexes whose names fit.
func (f soundFile) pagesOf(fits func(name string) bool) (pages []int) {
	for n, owner := range f.owners {
		if n > 0 && fits(owner.Name) {
			pages = append(pages, n)
		}
	}
	return pages
}

func named(want string) func(string) bool { return func(name string) bool { return name == want } }

func (f soundFile) open(t *testing.T, damage func(file []byte)) (s *storetest.Store, path string) {
	path, data := filepath.Join(t.TempDir(), "damaged.db"), bytes.Clone(f.data)
	damage(data)
	must(0, os.WriteFile(path, data, 0o600))
	s = storetest.Open(t, path)
	s.Damaged = true
	return s, path
}

func zeroing(page int) func([]byte) { return func(file []byte) { clear(storetest.Page(file, page)) } }

func onDisk(path, text string) bool {
	log, _ := os.ReadFile(path + "-wal")
	return bytes.Contains(append(must(os.ReadFile(path)), log...), []byte(text))
}

// mends checks that reindexing leaves a sound store with the same history, in which erasing works.
func (f soundFile) mends(t *testing.T, s *storetest.Store, path string) {
	t.Helper()
	if len(must(s.Check())) == 0 {
		t.Fatal("Check finds nothing wrong")
	}
	must(0, s.Reindex())
	equal(t, must(s.Check()), []string{})
	equal(t, s.Texts(`PRAGMA integrity_check`), []string{"ok"})
	equal(t, exportOf(s), f.export)
	equal(t, hitCount(s, secret), 16)
	must(s.DeleteSession("s7"))
	must(0, s.Purge("s7"))
	equal(t, onDisk(path, secret[1:]), false) // the index may leave out the start of a word
	equal(t, must(s.Check()), []string{})
}

func TestReindexingMendsAZeroedPageOfAnyIndex(t *testing.T) {
	t.Parallel()
	f := newSoundFile(t)
	s, _ := f.open(t, func([]byte) {})
	names := s.Texts(`SELECT name FROM sqlite_schema WHERE type = 'index' OR (name GLOB '*_index_*' OR name GLOB 'search_*') AND rootpage > 0`)
	for _, name := range append(names, "pointer map") {
		pages := f.pagesOf(named(name))
		if soak() == 1 { // the root, the page next to the roots, which a new table would move, and the last
			pages = slices.Compact([]int{pages[0], pages[min(1, len(pages)-1)], pages[len(pages)-1]})
		}
		for _, page := range pages {
			t.Run(fmt.Sprint(name, " ", page), func(t *testing.T) {
				s, path := f.open(t, zeroing(page))
				f.mends(t, s, path)
			})
		}
	}
}

func TestReindexingMendsGarbledTablesOfTheSearchIndex(t *testing.T) {
	t.Parallel()
	f := newSoundFile(t)
	for _, damage := range []string{
		`UPDATE message_index_1_data SET block = randomblob(length(block))`,
		`DELETE FROM message_index_1_data`,
		`UPDATE message_index_1_idx SET pgno = pgno + 1000`,
		`DELETE FROM message_index_1_config`,
		`UPDATE title_index_1_config SET v = 99`,
		`DROP TABLE message_index_1_data`,
		`DROP TABLE message_index_1_idx`,
		`DROP TABLE title_index_1_config`,
		`DROP TABLE search_parts`,
		`DELETE FROM search_parts`,
		`UPDATE search_parts SET documents = 0`,
		`UPDATE search_parts SET kind = kind + 7`,
		`DROP TABLE title_index_1`,
		`DROP TABLE title_index_1_terms`,
	} {
		t.Run(damage, func(t *testing.T) {
			s, path := f.open(t, func([]byte) {})
			must(0, errors.Join(s.SQL(damage), s.Close()))
			f.mends(t, storetest.Open(t, path), path)
		})
	}
}

func TestReindexingFollowsNoPointerFromAnIndexIntoTheMessages(t *testing.T) {
	f := newSoundFile(t)
	index, messages := f.pagesOf(named("message_index_1_data"))[0], f.pagesOf(named("messages"))[0]
	s, path := f.open(t, func(file []byte) { copy(storetest.Page(file, index), storetest.Page(file, messages)) })
	f.mends(t, s, path)
}

func TestReindexingFinishesAnErasureThatADamagedIndexHeldUp(t *testing.T) {
	f := newSoundFile(t)
	s, path := f.open(t, zeroing(f.pagesOf(named("message_index_1_idx"))[0]))
	must(s.DeleteSession("s7"))
	must(0, s.Purge("s7"))
	equal(t, onDisk(path, secret), true)
	equal(t, strings.Contains(must(s.Check())[0], "an erasure is unfinished"), true)
	must(0, s.Reindex())
	equal(t, onDisk(path, secret[1:]), false)
	equal(t, must(s.Check()), []string{})
}

func TestReindexingLeavesADamagedTableForSalvage(t *testing.T) {
	f := newSoundFile(t)
	pages := f.pagesOf(named("messages"))
	for _, damage := range []func([]byte){
		zeroing(pages[5]),
		zeroing(f.pagesOf(named("chunks"))[0]),
		func(file []byte) { storetest.Page(file, pages[0])[4]-- }, // the root forgets a leaf, and SQLite reads on
	} {
		s, path := f.open(t, damage)
		before := must(os.ReadFile(path))
		if err := s.Reindex(); !errors.Is(err, store.ErrCorrupt) || !strings.Contains(err.Error(), "chatkeep salvage") {
			t.Fatalf("got %v", err)
		}
		must(0, s.Close())
		equal(t, bytes.Equal(must(os.ReadFile(path)), before), true)
	}
}

func TestARebuildThatFailsOrLosesPowerLosesNothingAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	base := history(t)
	var before string
	must(0, try(func(r *trial) {
		s := mount(r, base, "id")
		before, s.Damaged = visible(s), true
		must(0, s.SQL(`UPDATE message_index_1_data SET block = x'ffffffff'`))
	}))
	mended := func(what string, s *storetest.Store) {
		if err := s.Reindex(); err != nil || visible(s) != before || hitCount(s, "a") != 1 {
			t.Fatalf("%s: reindexing again gave %v, and\n%s", what, err, visible(s))
		}
	}
	random := rand.New(rand.NewPCG(13, 14))
	for n, reached := 1, true; reached; n += 1 + 10/soak() {
		must(0, try(func(r *trial) {
			disk, left := base.Copy(), n
			s, cut := mount(r, disk, "id"), disk
			disk.Before = func(faultvfs.Op) error {
				if left--; left != 0 {
					return nil
				}
				cut = disk.PowerCut(random, []float64{0, 0.97, 1}[n%3])
				return faultvfs.ErrIO
			}
			_ = s.Reindex()
			if reached, disk.Before = left <= 0, nil; reached {
				mended(fmt.Sprint("power cut at I/O ", n), mount(r, cut, "id"))
			}
			equal(t, s.Texts(`SELECT strict FROM pragma_table_list('messages')`), []string{"1"}) // the true schema is back
			mended(fmt.Sprint("failure of I/O ", n), s)
		}))
	}
}

func TestARebuildOnAFullDiskChangesNothingAndKeepsTheReserve(t *testing.T) {
	disk := crowded(t)
	s := mount(t, disk, "id")
	must(0, s.SQL(`UPDATE message_index_1_config SET v = 99`))
	must(0, s.SQL(`UPDATE message_index_1_data SET block = x'ffffffff' WHERE id = 10`))
	must(0, s.SQL(`PRAGMA wal_checkpoint(TRUNCATE)`))
	before, size := exportOf(s), len(disk.Bytes())
	disk.Capacity = disk.Used()
	equal(t, store.AsError(s.Reindex()).Code, store.ErrStorageFull.Code)
	equal(t, exportOf(s), before)
	equal(t, len(disk.Bytes()), size)
	equal(t, disk.Used() > int64(size+2*mib+size/16), true)
	disk.Capacity = 0
	must(0, s.Reindex())
}

func TestCheckNamesTheSessionsThatADamagedPageTouches(t *testing.T) {
	f := newSoundFile(t)
	for _, table := range []string{"messages", "sessions", "details", "chunks"} {
		pages := f.pagesOf(named(table))
		s, _ := f.open(t, zeroing(pages[len(pages)/2]))
		problems, unreadable := strings.Join(must(s.Check()), "\n"), 0
		for i := range 40 {
			id := fmt.Sprint("s", i)
			failed := s.Handle(storetest.Request("GET /api/sessions/"+id+"/export", nil)).Status != 200
			if failed {
				unreadable++
			}
			if strings.Contains(problems, fmt.Sprintf("session %q", id)) != failed {
				t.Errorf("%s: session %s fails to export: %t, but Check says\n%s", table, id, failed, problems)
			}
		}
		equal(t, unreadable > 0, true)
	}
}

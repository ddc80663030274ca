package store_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/faultvfs"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

func TestClosingErasesEverythingAndRefusesAllUntilARestart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chat.db")
	s, other := storetest.Open(t, path), storetest.Open(t, path)
	s.Chat("zebrafish", "zebrafish")
	equal(t, found(s, "zebrafish"), "zebrafish")
	must(s.DeleteSession("zebrafish"))
	before := must(s.Info())

	refuses(t, s, store.ErrNeedsConfirmation, func() error { return s.Erase(store.EraseOptions{}) })
	must(0, s.Erase(store.EraseOptions{Confirm: true, Key: "first"}))
	must(0, s.Erase(store.EraseOptions{Confirm: true}))
	must(0, s.Tend())
	for _, name := range must(filepath.Glob(path + "*")) {
		equal(t, strings.Contains(string(must(os.ReadFile(name))), "zebrafish"), false)
	}
	refuses(t, s, store.ErrClosed, func() error { return errOf(other.CreateSession(store.NewSession{})) })
	refuses(t, s, store.ErrClosed, func() error { return errOf(storetest.Open(t, path).Sessions(store.ListOptions{})) })

	equal(t, must(s.Restart()).Identity != before.Identity, true)
	other.Chat("zebrafish", "again")
	must(0, s.Erase(store.EraseOptions{Confirm: true, Key: "first"})) // a late repeat
	equal(t, must(s.Restart()).Closed, false)
	equal(t, found(s, "again"), "again")
}

func TestChangesNameEverySessionThatWasWrittenOrPurged(t *testing.T) {
	s := storetest.New(t)
	for _, id := range []string{"appended", "idle", "purged", "renamed"} {
		s.Chat(id, "a")
	}
	must(s.DeleteSession("purged"))
	since := must(s.Changes(-1)).Position
	must(s.Append("appended", turns("b"), store.AppendOptions{}))
	must(s.UpdateSession("renamed", store.Patch{Title: new("new")}))
	must(0, s.Purge("purged"))
	changes := must(s.Changes(since))
	equal(t, changes.Sessions, []string{"appended", "purged", "renamed"})
	equal(t, must(s.Changes(changes.Position)).Sessions, []string{})
	equal(t, must(s.Changes(changes.Position+1)).All, true)
}

// Dropped pages are not wiped, and a row that took one over would keep the end of its old text.
func TestNoWriteTakesOverThePagesOfAnErasedStore(t *testing.T) {
	disk := new(faultvfs.Disk)
	conn := &meddled{Conn: must(disk.Connect())}
	s := storetest.On(t, conn, "id")
	fill := func(word string, messages int) {
		s.Chat("s", "")
		for i := range messages {
			text := strings.Repeat(word+" ", (4300+i*37%900)/(len(word)+1))
			must(s.Append("s", []json.RawMessage{store.Text("user", text)}, store.AppendOptions{}))
		}
	}
	fill(secret, 100)
	conn.isBusy = true
	must(0, s.Erase(store.EraseOptions{Confirm: true}))
	equal(t, conn.order[:1], "R") // since other calls run between the steps that shrink
	_, err := s.Restart()
	equal(t, errors.Is(err, store.ErrUnavailable), true)
	conn.isBusy = false
	must(s.Restart())
	fill("plain", 150)
	equal(t, bytes.Contains(disk.Bytes(), []byte(secret)), false)
}

package releasetest

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

// From format 2 on, a folder also has the hub of the encrypted account that plainFile syncs with, and its backup.
const (
	hubFile       = "hub.db"
	hubExportFile = "hub.jsonl"
	syncKey       = "CQAR-10DH-V400-FBFE-N5NJ-Y0N4-Q6MM-3KFK-H6BQ-QNW1-6FAZ-P09V-KACF-D0QW"
)

func inMemory(t *testing.T, name string) *storetest.Store {
	return storetest.On(t, must(native.Open(native.Memory)), name)
}

func syncWithKey(s, hub *storetest.Store) {
	must(0, s.Sync(store.SyncOptions{URL: "https://hub.example", Key: syncKey},
		func(request []byte) ([]byte, error) { return hub.ServeSync(request, "") }, nil))
}

func TestTheEncryptedAccountOfEveryReleaseOpensWholeAndSyncsOn(t *testing.T) {
	hubs := must(filepath.Glob(filepath.Join("testdata", "*", hubFile)))
	if len(hubs) == 0 {
		t.Fatal("no release has left a hub")
	}
	for _, hub := range hubs {
		t.Run(filepath.Base(filepath.Dir(hub)), func(t *testing.T) { encryptedAccountOpensWhole(t, filepath.Dir(hub)) })
	}
}

func encryptedAccountOpensWhole(t *testing.T, folder string) {
	read := func(name string) []byte { return must(os.ReadFile(filepath.Join(folder, name))) }
	openCopy := func(name string) *storetest.Store {
		path := filepath.Join(t.TempDir(), name)
		must(0, os.WriteFile(path, read(name), 0o600))
		return storetest.On(t, must(native.Open(path)), name)
	}
	// A new device gets neither the audit log, nor the clients, nor the numbers behind versions, nor a held chat.
	newDeviceGetsAll := func(where string, hub *storetest.Store, but ...string) {
		want := without("version", decode(read(contentsFile)).(map[string]any))
		for _, part := range append(but, "/api/audit", "/api/clients", "/held") {
			maps.DeleteFunc(want, func(target string, _ any) bool { return strings.Contains(target, part) })
		}
		s := inMemory(t, where)
		syncWithKey(s, hub)
		s.Wait(time.Minute) // until a draft that has just arrived counts as interrupted
		compare(t, where, want, decode(must(json.Marshal(contents(s)))))
		stillRemembers(t, s)
	}

	hub, restored := openCopy(hubFile), inMemory(t, "restored")
	if res := restored.Handle(storetest.Request("POST /api/import?rollback=true", string(read(hubExportFile)))); res.Status != 200 {
		t.Fatalf("restoring the hub's backup: %s", res.Body)
	}
	unsent := []string{"/streaming", "search heron"}
	newDeviceGetsAll(hubFile, hub, unsent...)
	newDeviceGetsAll(hubExportFile, restored, unsent...)

	s := openCopy(plainFile)
	syncWithKey(s, hub) // it needs no consent, and sends what it had not
	newDeviceGetsAll(plainFile, hub)
	if _, err := s.CreateSession(store.NewSession{ID: "expired"}); !errors.Is(err, store.ErrTrashed) {
		t.Errorf("the expiry is forgotten: %v", err)
	}
}

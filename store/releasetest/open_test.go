package releasetest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

// The files of one release. The two stores hold the same, and contentsFile what the API says of them.
const (
	plainFile     = "plain.db"
	encryptedFile = "encrypted.db"
	exportFile    = "export.jsonl"
	contentsFile  = "contents.txt"
	passphrase    = "correct horse battery staple"
)

func must[V any](value V, err error) V { return storetest.Must(value, err) }

func open(t *testing.T, path string) *storetest.Store {
	if filepath.Base(path) == encryptedFile {
		return storetest.On(t, must(native.OpenEncrypted(path, passphrase)), "id")
	}
	return storetest.Open(t, path)
}

func TestWhatEveryReleaseWroteOpensWhole(t *testing.T) {
	for _, folder := range must(os.ReadDir("testdata")) {
		t.Run(folder.Name(), func(t *testing.T) { opensWhole(t, filepath.Join("testdata", folder.Name())) })
	}
}

func opensWhole(t *testing.T, folder string) {
	read := func(name string) []byte { return must(os.ReadFile(filepath.Join(folder, name))) }
	want := decode(read(contentsFile)).(map[string]any)

	for _, name := range []string{plainFile, encryptedFile} {
		path := filepath.Join(t.TempDir(), name)
		must(0, os.WriteFile(path, read(name), 0o600))
		s := open(t, path)
		compare(t, name, want, decode(must(json.Marshal(contents(s)))))
		stillRemembers(t, s)
		must(s.Undo("rewound", store.Guard{}))
		if live := s.Live("rewound"); live != "heron b" {
			t.Errorf("%s: undoing the rewind gave %q", name, live)
		}
		if _, err := s.CreateSession(store.NewSession{ID: "purged"}); !errors.Is(err, store.ErrTrashed) {
			t.Errorf("%s: the purge is forgotten: %v", name, err)
		}
	}

	s := storetest.New(t)
	if res := s.Handle(storetest.Request("POST /api/import", string(read(exportFile)))); res.Status != 200 {
		t.Fatalf("importing the export: %s", res.Body)
	}
	// An export has neither the audit log, nor the clients, nor the numbers behind versions.
	delete(want, "/api/audit")
	delete(want, "/api/clients")
	compare(t, exportFile, without("version", want), decode(must(json.Marshal(contents(s)))))
	stillRemembers(t, s)
}

func stillRemembers(t *testing.T, s *storetest.Store) {
	must(s.Replace("versions", storetest.Turns("q=first k=secret"), s.Seen("versions")))
	if live := s.Live("versions"); live != "first " {
		t.Errorf("the redaction is forgotten: %q", live)
	}
}

// contents returns the reply to every read, by its target.
func contents(s *storetest.Store) map[string]json.RawMessage {
	replies := map[string]json.RawMessage{}
	get := func(target string) { replies[target] = s.Handle(storetest.Request("GET "+target, nil)).Body }
	for _, id := range must(s.SessionIDs("", 100)) {
		path := "/api/sessions/" + id
		get(path)
		get(path + "/messages")
		get(path + "/messages?include=all")
		for _, m := range s.Read(id, store.ReadOptions{All: true}) {
			get(path + "/messages/" + m.ID + "/revisions")
		}
	}
	get("/api/audit")
	get("/api/clients")
	get("/api/tags")
	for _, query := range []string{"heron", "数据"} {
		var hits []string
		for _, h := range must(s.Search(store.SearchOptions{Query: query})).Results {
			hits = append(hits, h.SessionID+"/"+h.MessageID)
		}
		slices.Sort(hits)
		replies["search "+query] = must(json.Marshal(hits))
	}
	return replies
}

func decode(data []byte) (value any) {
	// The standard library would replace half a surrogate pair, and so hide its loss.
	decoder := json.NewDecoder(bytes.NewReader(bytes.ReplaceAll(data, []byte(`\ud83d`), []byte("(half a pair)"))))
	decoder.UseNumber()
	must(0, decoder.Decode(&value))
	return value
}

func without(key string, replies map[string]any) map[string]any {
	for _, reply := range replies {
		if object, ok := reply.(map[string]any); ok {
			delete(object, key)
		}
	}
	return replies
}

// compare allows a later release to add members to an object, and nothing else.
func compare(t *testing.T, where string, want, got any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, value := range want {
			compare(t, where+" "+key, value, object[key])
		}
		for key := range object {
			if _, known := want[key]; !known && strings.HasPrefix(key, "/api/sessions/") {
				t.Errorf("%s: %s is new", where, key)
			}
		}
	case []any:
		list, _ := got.([]any)
		if len(list) != len(want) {
			t.Errorf("%s: got %.300v, want %.300v", where, fmt.Sprint(got), fmt.Sprint(want))
			return
		}
		for i := range want {
			compare(t, fmt.Sprint(where, " ", i), want[i], list[i])
		}
	default:
		if want != got {
			t.Errorf("%s: got %v, want %v", where, got, want)
		}
	}
}

// Its reader may have a version from before the upgrade.
func TestAReadSinceAVersionMissesNoRewindThatAnEarlierReleaseMade(t *testing.T) {
	path := filepath.Join(t.TempDir(), plainFile)
	must(0, os.WriteFile(path, must(os.ReadFile(filepath.Join("testdata", "format1", plainFile))), 0o600))
	s := open(t, path)
	beforeRewind := s.Texts(`SELECT '' || min(seq) FROM messages WHERE state = 3 AND session = (SELECT key FROM sessions WHERE id = 'rewound')`)[0]
	if _, err := s.Messages("rewound", store.ReadOptions{Since: beforeRewind}); !errors.Is(err, store.ErrStale) {
		t.Errorf("got the error %v", err)
	}
	must(s.Append("rewound", storetest.Turns("later"), store.AppendOptions{}))
	must(s.Messages("rewound", store.ReadOptions{Since: s.Seen("rewound").ExpectedVersion}))
}

// Both have had every migration, or none.
func TestAMigratedStoreHasTheTablesOfANewOne(t *testing.T) {
	columns := func(s *storetest.Store) []string {
		must(s.Search(store.SearchOptions{Query: "any"})) // which rebuilds an older release's index
		// Which numbered parts the index has depends on the text.
		return s.Texts(`
			SELECT t.name || ' ' || coalesce(c.name || ' ' || c.type || ' ' || c."notnull", '')
			FROM sqlite_schema t LEFT JOIN pragma_table_info(t.name) c WHERE t.name NOT GLOB '*_index_[0-9]*'
			ORDER BY t.name, c.cid`)
	}
	for _, folder := range must(os.ReadDir("testdata")) {
		path := filepath.Join(t.TempDir(), plainFile)
		must(0, os.WriteFile(path, must(os.ReadFile(filepath.Join("testdata", folder.Name(), plainFile))), 0o600))
		if got, want := columns(open(t, path)), columns(storetest.New(t)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", folder.Name(), got, want)
		}
	}
}

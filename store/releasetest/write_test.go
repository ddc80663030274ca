package releasetest

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/schema"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

var write = flag.Bool("write", false, "write the newest format's folder in testdata anew; never once a release has had that format")

func TestWritingTheFilesOfThisRelease(t *testing.T) {
	folder := t.TempDir()
	if *write {
		folder = filepath.Join("testdata", fmt.Sprint("format", schema.Newest()))
		must(0, os.MkdirAll(folder, 0o755))
	}
	save := func(name string, data []byte) { must(0, os.WriteFile(filepath.Join(folder, name), data, 0o644)) }
	for _, name := range []string{encryptedFile, plainFile} { // the hub that is kept is the last one's
		scratch := t.TempDir()
		s, hub := open(t, filepath.Join(scratch, name)), open(t, filepath.Join(scratch, hubFile))
		fill(t, s, hub)
		save(exportFile, export(s))
		save(hubExportFile, export(hub))
		for name, s := range map[string]*storetest.Store{name: s, hubFile: hub} {
			s.Damaged = true // it is checked as a copy
			must(0, s.Close())
			save(name, must(os.ReadFile(filepath.Join(scratch, name))))
		}
	}
	// These come from a store of their own, since a search changes the index.
	s := storetest.New(t)
	fill(t, s, inMemory(t, "hub"))
	save(contentsFile, must(json.MarshalIndent(contents(s), "", " ")))
	opensWhole(t, folder)
	encryptedAccountOpensWhole(t, folder)
}

func export(s *storetest.Store) []byte {
	return s.Handle(storetest.Request("GET /api/export", nil)).Body
}

// fill stores one of everything that the format can hold, and syncs most of it with an encrypted account.
func fill(t *testing.T, s, hub *storetest.Store) {
	fillWithDeletions(t, s, hub)
	turns := func(words string) []json.RawMessage {
		s.Wait(time.Minute)
		return storetest.Turns(words)
	}
	must(s.CreateSession(store.NewSession{
		ID: "everything", Title: "Héron 数据 \xed\xa0\xbd", Source: "test", Model: "model", SessionKey: "key",
		SystemPrompt: "Be brief.\x00", Metadata: []byte(`{"big":12345678901234567890}`),
		Tags: []string{"birds", "dropped"}, Folder: "Nature",
	}))
	must(s.Append("everything", append(turns("a=heron b c d"),
		[]byte(`{"id":"tool","role":"assistant","content":null,"tool_calls":[{"function":{"name":"find","arguments":"{\"q\":\"数据库\"}"}}],"usage":{"input_tokens":7,"output_tokens":3,"cached_tokens":2,"cost":0.25}}`),
		[]byte(`{"id":"picture","role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,`+strings.Repeat("QUJD", 600)+`"}}]}`),
	), store.AppendOptions{}))
	must(s.Revise("everything", "b", store.Text("assistant", "revised"), store.ReviseOptions{}))
	must(s.RemoveMessage("everything", "d", store.Guard{}))
	must(s.Compact("everything", turns("summary"), store.CompactOptions{Through: "b"}))
	must(s.Fork("everything", store.ForkOptions{ID: "fork"}))
	must(s.UpdateSession("everything", store.Patch{
		Pinned: new(true), AddTags: []string{"数据"}, RemoveTags: []string{"dropped"}, Folder: new("Nature/Birds"),
		Metadata: []byte(`{"big":12345678901234567890,"added":true}`),
	}))
	must(s.Attach("everything", "tab"))

	s.Chat("versions", "q=first k=secret")
	must(s.Redact("versions", "k", store.RedactOptions{Confirm: true}))
	must(s.Replace("versions", turns("q=edited"), s.Seen("versions")))
	must(s.UpdateSession("versions", store.Patch{Archived: new(true)}))

	s.Chat("rewound", "a=heron b")
	must(s.Rewind("rewound", "a", s.Seen("rewound")))
	must(s.EndSession("rewound", store.ReasonReaped))
	s.Chat("blank", "")
	must(s.EndSession("blank", "done"))
	for _, id := range []string{"trashed", "purged"} {
		s.Chat(id, "a=heron")
		must(s.DeleteSession(id))
	}
	must(0, s.Purge("purged"))
	must(s.Import([]store.Record{{
		Session: store.Session{ID: "imported", StartedAt: 1_700_000_000, HeadID: "1", InputTokens: 100},
		Rows:    []store.Row{{ID: "1", Body: store.Text("user", "from elsewhere")}},
	}}, store.ImportOptions{}))

	syncWithKey(s, hub)

	// What follows has neither synced nor joined the index, and the draft has a patch that is not folded.
	must(s.Search(store.SearchOptions{Query: "heron"}))
	s.Chat("streaming", "late=heron")
	for seq, text := range []string{"Half ", "a heron"} {
		must(s.PatchDraft("streaming", "reply", store.DraftPatch{Seq: seq, Ops: []store.Op{store.AppendText("/content", text)}}))
	}
	s.Wait(time.Minute)
}

// fillWithDeletions stores a chat that has expired, one that is held, and one that a backup has brought back.
func fillWithDeletions(t *testing.T, s, hub *storetest.Store) {
	const day = 24 * time.Hour
	s.Wait(-40 * day)
	s.Chat("expired", "a")
	must(s.DeleteSession("expired"))
	for range 40 {
		s.Wait(day)
		must(0, s.Tend())
	}

	s.Chat("restored", "a=heron")
	backup := export(s)
	must(s.DeleteSession("restored"))
	must(0, s.Purge("restored"))
	s.Handle(storetest.Request("POST /api/import?restore_deleted=true", string(backup)))

	defer func(usual int) { limits.FewErasures = usual }(limits.FewErasures)
	limits.FewErasures = 0
	s.Chat("held", "a")
	other := inMemory(t, "other")
	syncWithKey(s, hub)
	syncWithKey(other, hub)
	must(other.DeleteSession("held"))
	must(0, other.Purge("held"))
	syncWithKey(other, hub)
	syncWithKey(s, hub)
	if s.Live("restored") != "heron" || must(s.Session("held")).DeletedAt == 0 {
		t.Fatal("the chats were not restored and held")
	}
}

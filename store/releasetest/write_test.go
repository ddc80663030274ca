package releasetest

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

var newFolder = flag.String("write", "", "write this release's files to a new `folder` under testdata")

func TestWritingTheFilesOfThisRelease(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "files")
	if *newFolder != "" {
		folder = filepath.Join("testdata", *newFolder)
	}
	must(0, os.Mkdir(folder, 0o755))
	for _, name := range []string{plainFile, encryptedFile} {
		path := filepath.Join(t.TempDir(), name)
		s := open(t, path)
		fill(s)
		must(0, os.WriteFile(filepath.Join(folder, exportFile), s.Handle(storetest.Request("GET /api/export", nil)).Body, 0o644))
		s.Damaged = true // it is checked as a copy
		must(0, s.Close())
		must(0, os.WriteFile(filepath.Join(folder, name), must(os.ReadFile(path)), 0o644))
	}
	// These come from a store of their own, since a search changes the index.
	s := storetest.New(t)
	fill(s)
	must(0, os.WriteFile(filepath.Join(folder, contentsFile), must(json.MarshalIndent(contents(s), "", " ")), 0o644))
	opensWhole(t, folder)
}

// fill stores one of everything that the format can hold.
func fill(s *storetest.Store) {
	turns := func(words string) []json.RawMessage {
		s.Wait(time.Minute)
		return storetest.Turns(words)
	}
	must(s.CreateSession(store.NewSession{
		ID: "everything", Title: "Héron 数据 \xed\xa0\xbd", Source: "test", Model: "model", SessionKey: "key",
		SystemPrompt: "Be brief.\x00", Metadata: []byte(`{"big":12345678901234567890}`),
	}))
	must(s.Append("everything", append(turns("a=heron b c d"),
		[]byte(`{"id":"tool","role":"assistant","content":null,"tool_calls":[{"function":{"name":"find","arguments":"{\"q\":\"数据库\"}"}}],"usage":{"input_tokens":7,"output_tokens":3,"cost":0.25}}`),
		[]byte(`{"id":"picture","role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,`+strings.Repeat("QUJD", 600)+`"}}]}`),
	), store.AppendOptions{}))
	must(s.Revise("everything", "b", store.Text("assistant", "revised"), store.ReviseOptions{}))
	must(s.RemoveMessage("everything", "d", store.Guard{}))
	must(s.Compact("everything", turns("summary"), store.CompactOptions{Through: "b"}))
	must(s.Fork("everything", store.ForkOptions{ID: "fork"}))
	must(s.UpdateSession("everything", store.Patch{Pinned: new(true)}))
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

	// What follows the search has not joined the index, and the draft has a patch that is not folded.
	must(s.Search(store.SearchOptions{Query: "heron"}))
	s.Chat("streaming", "late=heron")
	for seq, text := range []string{"Half ", "a heron"} {
		must(s.PatchDraft("streaming", "reply", store.DraftPatch{Seq: seq, Ops: []store.Op{store.AppendText("/content", text)}}))
	}
	s.Wait(time.Minute)
}

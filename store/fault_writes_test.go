package store_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/faultvfs"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
)

const secret = "xyzzyplugh"

// history returns a disk with something for every kind of write to work on.
func history(t *testing.T) *faultvfs.Disk {
	disk := new(faultvfs.Disk)
	must(0, try(func(r *trial) {
		s := mount(r, disk, "old")
		s.Chat("s", "a b c d")
		must(s.Rewind("s", "d", s.Seen("s")))
		must(s.Attach("s", "tab"))
		s.Chat("ended", "e")
		s.Chat("blank", "")
		for _, id := range []string{"ended", "blank"} {
			must(s.EndSession(id, "done"))
		}
		s.Chat("private", "p="+secret)
		must(s.Search(store.SearchOptions{Query: "a"}))
	}))
	return disk
}

// write is one kind of write.
type write struct {
	target, body string
	setUp        func(*storetest.Store)
	// run takes the place of a request.
	run func(*storetest.Store) error
	// erases says that the secret must leave the disk, and unseen that no caller can tell that it was made.
	erases, unseen bool
	// readsBack says that another transaction follows, which can fail after the write is made.
	readsBack bool
	// closing has the faults go on while the store is closed, which moves the log into the file.
	closing bool
}

func (w write) send(s *storetest.Store) error {
	if w.run != nil {
		return w.run(s)
	}
	req := storetest.Request(w.target, w.body)
	req.IdempotencyKey = "key"
	if res := s.Handle(req); res.Status != 200 {
		failure := new(store.Error)
		must(0, json.Unmarshal(res.Body, failure))
		return failure
	}
	return nil
}

func trashPrivate(s *storetest.Store) { must(s.DeleteSession("private")) }

func label(s *storetest.Store) {
	must(s.UpdateSession("s", store.Patch{AddTags: []string{"work", "old"}, Folder: new("Trips")}))
}

func compactTwice(s *storetest.Store) {
	for _, through := range []string{"a", "b"} {
		must(s.Compact("s", turns("=summary"), store.CompactOptions{Through: through}))
	}
}

func revise(s *storetest.Store) {
	must(s.Revise("s", "b", store.Text("assistant", "first"), store.ReviseOptions{}))
}

func startDraft(s *storetest.Store) {
	for seq := range 2 {
		must(s.PatchDraft("s", "r", store.DraftPatch{Seq: seq, Ops: []store.Op{store.AppendText("/content", "so far ")}}))
	}
}

func unindexed(s *storetest.Store) {
	startDraft(s)
	s.Chat("new", "f g")
}

// appendTwice sends one append twice in a request, so that the write is made if either succeeds.
func appendTwice(s *storetest.Store) error {
	line := `{"session_id":"s","messages":[` + turnX + "]}\n"
	var reply struct{ Results []struct{ Body store.Error } }
	must(0, json.Unmarshal(s.Handle(storetest.Request("POST /api/appends", line+line)).Body, &reply))
	if first, second := &reply.Results[0].Body, &reply.Results[1].Body; first.Code != "" && second.Code != "" {
		return first
	}
	return nil
}

// syncWithPeer syncs with a new store that has one session.
func syncWithPeer(s *storetest.Store, asHub bool) error {
	return withPeer(func(device *storetest.Store) error {
		hub := s
		if device.Chat("remote", "x y"); !asHub {
			device, hub = hub, device
		}
		return syncWith(device, hub, store.SyncOptions{URL: "https://hub.example", Consent: true})
	})
}

const (
	sessionS = "/api/sessions/s"
	turnX    = `{"id":"x","role":"user","content":"x"}`
	more     = `"ops":[{"op":"append","path":"/content","text":"more"}]`
)

var writes = []write{
	{target: "POST " + sessionS + "/messages", body: `{"messages":[` + turnX + `]}`, closing: true},
	{target: "POST /api/appends", run: appendTwice},
	{target: "POST " + sessionS + "/messages?parent_id=a",
		body: `{"messages":[{"id":"x","role":"user","content":"data:image/png;base64,` + strings.Repeat("A", 9000) + `"}]}`},
	{target: "PUT " + sessionS + "/messages", body: `{"expected_version":"VERSION","messages":[{"id":"a","role":"user","content":"a"},` + turnX + `]}`},
	{target: "PATCH " + sessionS + "/messages", body: `{"after":"a","seen":[{"id":"b","role":"assistant","content":"b"}],
		"messages":[{"id":"b","role":"assistant","content":"revised"},` + turnX + `]}`},
	{target: "POST " + sessionS + "/rewind", body: `{"message_id":"b"}`},
	{target: "POST " + sessionS + "/compact", body: `{"through":"b","messages":[` + turnX + `]}`},
	{target: "POST " + sessionS + "/restore"},
	{target: "POST " + sessionS + "/restore", setUp: compactTwice},
	{target: "PUT " + sessionS + "/messages/b", body: `{"message":{"role":"assistant","content":"revised"}}`, setUp: revise},
	{target: "DELETE " + sessionS + "/messages/b"},
	{target: "POST /api/sessions/private/messages/p/redact", body: `{"confirm":true}`, erases: true},
	{target: "PATCH " + sessionS + "/drafts/first", body: `{"seq":0,` + more + `}`},
	{target: "PATCH " + sessionS + "/drafts/late", body: `{"seq":0,"seen_head_id":"a",` + more + `}`},
	{target: "PATCH " + sessionS + "/drafts/r", body: `{"seq":2,` + more + `}`, setUp: startDraft},
	{target: "POST " + sessionS + "/drafts/r/seal", setUp: startDraft},

	{target: "POST /api/sessions", body: `{"id":"new","title":"A title"}`},
	{target: "PATCH " + sessionS, body: `{"title":"A title","pinned":true}`},
	{target: "PATCH " + sessionS, body: `{"add_tags":["work","new"],"folder":"Trips","metadata":{"k":1}}`},
	{target: "PATCH " + sessionS, body: `{"remove_tags":["work"],"folder":""}`, setUp: label},
	{target: "DELETE " + sessionS, setUp: label},
	{target: "POST " + sessionS + "/end", body: `{"reason":"done"}`},
	{target: "POST /api/sessions/ended/reopen"},
	{target: "POST " + sessionS + "/fork", body: `{"id":"child"}`},
	{target: "POST " + sessionS + "/fork", body: `{"id":"child","live_only":true}`, setUp: compactTwice},
	{target: "POST /api/sessions/ended/attach", body: `{"client":"other"}`},
	{target: "POST /api/clients/tab/detach"},

	{target: "DELETE " + sessionS},
	{target: "DELETE /api/sessions/empty"},
	{target: "POST /api/sessions/bulk-delete", body: `{"ids":["s","ended"]}`},
	{target: "POST /api/sessions/prune", body: `{"older_than_days":0}`},
	{target: "POST /api/sessions/prune", body: `{"older_than_days":0,"include_open":true}`},
	{target: "POST /api/trash/restore", body: `{"ids":["private","gone","ended"]}`,
		setUp: func(s *storetest.Store) { must(s.DeleteSessions([]string{"private", "ended"})) }},
	{target: "POST /api/trash/private/restore", setUp: trashPrivate},
	{target: "DELETE /api/trash/private", setUp: trashPrivate, erases: true},
	{target: "DELETE /api/trash", erases: true, setUp: func(s *storetest.Store) { must(s.DeleteSessions([]string{"private", "ended"})) }},
	{target: "POST /api/maintenance", body: `{"ghost_after_hours":0,"trash_after_days":0}`, setUp: trashPrivate, erases: true},
	{target: "DELETE /api/store", body: `{"confirm":true}`, erases: true, readsBack: true},
	{target: "POST /api/store", setUp: func(s *storetest.Store) { must(0, s.Erase(store.EraseOptions{Confirm: true})) }},

	{target: "POST /api/import", body: fmt.Sprintf(`{"messages":[%s]}`+"\n"+`{"messages":[%[1]s,{"role":"assistant","content":"y"}]}`, turnX)},
	{target: "POST /api/import?restore_deleted=true", setUp: trashPrivate,
		body: `{"id":"private","source":"cli","started_at":1,"messages":[{"id":"p","role":"user","content":"` + secret + `"}]}`},
	{target: "POST /api/import?rollback=true", setUp: label, body: `{"type":"chatkeep","version":1}
{"type":"session","id":"s","title":"Earlier","started_at":1800000000,"head_id":"a","stamps":{}}
{"type":"message","id":"a","timestamp":1800000000,"stamp":1800000000000001,"body":{"role":"user","content":"earlier"}}
{"type":"session","id":"private","started_at":1800000000,"deleted_at":1800000000,"stamps":{}}
{"type":"end","sessions":2,"messages":1}`},
	{target: "POST /api/sync", readsBack: true, run: func(s *storetest.Store) error { return syncWithPeer(s, true) }},
	{target: "POST /api/sync/reply", readsBack: true, run: func(s *storetest.Store) error { return syncWithPeer(s, false) }},
	{target: "POST /api/reindex", unseen: true},
	{target: "an operator's entry", run: func(s *storetest.Store) error {
		// Each call is an entry, so it takes a key to be sent again.
		_, _, err := s.Once("key", nil, func(within *store.Store) ([]byte, error) { return nil, within.AuditOperator(store.ActionExport) })
		return err
	}},
	{target: "checkpoint", run: func(s *storetest.Store) error {
		_, err := s.Append("s", turns("x"), store.AppendOptions{})
		return cmp.Or(err, s.Tend())
	}, readsBack: true},
	{target: "finishing an erasure", setUp: trashPrivate, erases: true, readsBack: true, run: func(s *storetest.Store) error {
		_, err := s.EmptyTrash(store.Scope{})
		return cmp.Or(err, errOf(s.FinishErasure()))
	}},
	{target: "indexing", setUp: unindexed, unseen: true, run: func(s *storetest.Store) error {
		page, err := s.Search(store.SearchOptions{Query: "g OR far OR a"})
		if err == nil && len(page.Results) != 3 {
			return fmt.Errorf("the search found %v", page.Results)
		}
		return err
	}},
}

func TestEveryRouteThatWritesIsPutThroughFaults(t *testing.T) {
	for _, r := range api.Routes {
		want := strings.Split(r.Method+" "+r.Path, "/")
		tested := slices.ContainsFunc(writes, func(w write) bool {
			return slices.EqualFunc(want, strings.Split(w.target, "/"), func(a, b string) bool { return a == b || a[0] == '{' })
		})
		onlyReads := r.Method == "GET" || slices.Contains([]string{"/api/export", "/api/parts", "/api/sync/request", "/api/sync/ahead"}, r.Path)
		if !tested && !onlyReads {
			t.Errorf("add %s %s to the writes", r.Method, r.Path)
		}
	}
}

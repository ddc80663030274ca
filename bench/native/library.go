package main

import (
	"encoding/json"
	"log"
	"time"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

// library is chatkeep, as a Go program uses it.
type library struct{ store *store.Store }

func openLibrary(path string) library {
	l := library{must(store.Open(must(native.Open(path)), nil))}
	check(l.store.Tend())
	return l
}

func (l library) Close() { check(l.store.Close()) }

// follow takes every step of a long response, and returns the last body and the length of them all.
func (l library) follow(req api.Request) (last []byte, length int) {
	for res := api.New(l.store).Handle(req); ; res = res.Rest.Next() {
		if res.Status != 200 && res.Status != api.StatusProgress {
			log.Fatalf("%s: %s", req.Target, res.Body)
		}
		if length += len(res.Body); res.Rest == nil {
			return res.Body, length
		}
	}
}

func (l library) Import(file []byte) int {
	report, _ := l.follow(api.Request{Method: "POST", Target: "/api/import", Body: file})
	return decode[struct{ Messages int }](report).Messages
}

func (l library) Export() int {
	_, length := l.follow(api.Request{Method: "GET", Target: "/api/export"})
	return length
}

func (l library) Append(session string, message json.RawMessage) {
	must(l.store.Append(session, []json.RawMessage{message}, store.AppendOptions{}))
	if due := must(l.store.NextDue()); !due.IsZero() && due.Before(time.Now()) {
		check(l.store.Tend())
	}
}

func (l library) Stream(session, id string, pieces []string) {
	for i, text := range pieces {
		ops := []store.Op{store.AppendText("/content", text)}
		must(l.store.PatchDraft(session, id, store.DraftPatch{Seq: i + 1, Ops: ops}))
	}
	must(l.store.SealDraft(session, id, nil, store.Guard{}))
}

func (l library) Load(session string, limit int) func() any {
	found := must(l.store.Messages(session, store.ReadOptions{Limit: limit}))
	return func() any {
		var messages []entry
		for _, m := range found.Messages {
			messages = append(messages, entry{m.ID, decode[entry](m.Body).Content})
		}
		return messages
	}
}

func (l library) List(limit int, cursor json.RawMessage) func() any {
	found := must(l.store.Sessions(store.ListOptions{Limit: limit, Cursor: decode[string](cursor)}))
	return func() any {
		p := page{Cursor: found.NextCursor}
		for _, s := range found.Sessions {
			p.Sessions = append(p.Sessions, entry{ID: s.ID})
		}
		return p
	}
}

func (l library) Search(query string, limit int) func() any {
	found := must(l.store.Search(store.SearchOptions{Query: query, Limit: limit}))
	return func() any {
		var hits []hit
		for _, h := range found.Results {
			hits = append(hits, hit{h.MessageID, h.Snippet})
		}
		return hits
	}
}

func (l library) Rewind(session, id string) { must(l.store.Rewind(session, id, store.Guard{})) }

func (l library) Sweep() int {
	return must(l.store.SweepEmpty(store.Scope{Token: must(l.store.EmptySessions()).Token}))
}

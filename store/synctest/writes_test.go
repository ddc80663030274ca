package synctest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

// This file has the writes that the people of the simulation make.

// text returns a word that was never used before. Some are long enough for chunks.
func (w *world) text() string {
	if w.n++; w.IntN(12) == 0 {
		return fmt.Sprintf("w%dx%s", w.n, strings.Repeat(".", w.longText))
	}
	return fmt.Sprintf("w%dx", w.n)
}

var edits = strings.Fields(`append append append together branch rewind ordinal compact restore undo revise revise version
	amend amend remove rename label label end reopen fork draft draft redraft redact import rollback work work rework`)

func (w *world) edit(d *device, session string) {
	all := []store.Message{{ID: "none", Role: "user"}}
	if page, err := d.Messages(session, store.ReadOptions{All: true}); err != nil && session != "f1" {
		_, _ = d.CreateSession(store.NewSession{ID: session, Source: d.name}) // fails for a purged id
	} else if len(page.Messages) > 0 {
		all = page.Messages
	}
	target, text := pick(w, all), w.text()
	// Few ids, so that devices give the same one to different messages.
	id := pick(w, []string{fmt.Sprint("m", w.n), fmt.Sprint("m", w.n), fmt.Sprint("shared", w.IntN(4))})
	fresh := turns(id + "=" + text)
	var seen store.Guard
	if s, err := d.Session(session); err == nil {
		seen = store.Guard{ExpectedVersion: s.Version, ConfirmEmpty: true}
	}
	var err error
	op := pick(w, edits)
	switch op {
	case "append":
		_, err = d.Append(session, fresh, store.AppendOptions{})
	case "together":
		appendTo := func(id string) func(*store.Store) error {
			return func(s *store.Store) error { _, err := s.Append(id, fresh, store.AppendOptions{}); return err }
		}
		err = d.Together([]func(*store.Store) error{appendTo(session), appendTo(pick(w, []string{session, "nowhere"}))})[0]
	case "branch":
		_, err = d.Append(session, fresh, store.AppendOptions{ParentID: &target.ParentID})
	case "rewind":
		_, err = d.Rewind(session, target.ID, seen)
	case "ordinal":
		_, err = d.RewindToTurn(session, w.IntN(3), seen)
	case "compact":
		_, err = d.Compact(session, fresh[:w.IntN(2)], store.CompactOptions{Through: target.ID})
	case "work": // as an agent does, so that a session has many compactions
		if _, err = d.Append(session, fresh, store.AppendOptions{}); err == nil {
			_, err = d.Compact(session, turns("="+w.text()), store.CompactOptions{Guard: d.Seen(session)})
		}
	case "rework": // so that several revisions await a sync
		for i := w.IntN(3); i >= 0 && err == nil; i-- {
			_, err = d.Revise(session, all[0].ID, store.Text("tool", w.text()), store.ReviseOptions{})
		}
	case "restore":
		_, err = d.Restore(session, target.ID, seen)
	case "undo":
		_, err = d.Undo(session, seen)
	case "revise":
		_, err = d.Revise(session, target.ID, store.Text(pick(w, []string{"user", "tool"}), text), store.ReviseOptions{})
	case "version":
		_, err = d.Replace(session, turns(all[0].ID+"="+text), seen)
	case "amend":
		_, err = d.Amend(session, w.amendment(target, text, fresh))
	case "remove":
		_, err = d.RemoveMessage(session, target.ID, seen)
	case "rename":
		_, err = d.UpdateSession(session, store.Patch{Title: new(fmt.Sprint("title", w.n)), Pinned: new(w.IntN(4) == 0)})
	case "label":
		_, err = d.UpdateSession(session, w.labelling(d, session))
	case "end":
		_, err = d.EndSession(session, d.name)
	case "reopen":
		_, err = d.ReopenSession(session)
	case "fork":
		_, err = d.Fork(session, store.ForkOptions{ID: "f1", MessageID: pick(w, []string{"", target.ID}), LiveOnly: w.n%2 == 0})
	case "draft":
		err = w.stream(d, draft{session: session, id: fmt.Sprint("draft", w.n)}, text)
	case "redraft":
		err = w.stream(d, draft{session: session, id: target.ID}, text)
	case "redact":
		if _, err = d.Redact(session, target.ID, store.RedactOptions{Confirm: true}); err == nil {
			w.redactedOn(d)
		}
	case "import":
		w.load(d)
	case "rollback":
		w.rollBack(d)
	}
	w.note("%s: %s in %s at %s, %s=%.8s: %v", d.name, op, session, target.ID, id, text, err)
	if code := failure(err); code == store.ErrCorrupt.Code || code == store.ErrUnavailable.Code {
		w.t.Fatal(err)
	}
	w.observe(d, nil)
}

// labelling changes a tag, the folder and a key of the metadata, each from a few, so that devices often clash.
func (w *world) labelling(d *device, session string) store.Patch {
	name := func() string { return pick(w, []string{"x", "y", "z"}) }
	known, _ := d.Session(session)
	metadata := map[string]int{}
	_ = json.Unmarshal(known.Metadata, &metadata) // there may be none
	if metadata[name()] = w.n; w.IntN(3) == 0 {
		delete(metadata, name())
	}
	return store.Patch{AddTags: []string{name()}, RemoveTags: []string{name()}, Folder: pick(w, []*string{nil, new(""), new(name())}), Metadata: must(json.Marshal(metadata))}
}

// amendment changes, replaces or drops one message, from a copy of the transcript that may be out of date.
func (w *world) amendment(target store.Message, text string, fresh []json.RawMessage) store.Amendment {
	a := store.Amendment{Guard: store.Guard{ConfirmEmpty: true}, After: target.ParentID}
	if target.Body != nil {
		a.Seen = []json.RawMessage{must(target.MarshalJSON())}
	}
	changed := fmt.Appendf(nil, `{"id":%q,"role":%q,"content":%q}`, target.ID, target.Role, text)
	a.Messages = pick(w, [][]json.RawMessage{nil, fresh, {changed}, append(a.Seen, fresh...)})
	return a
}

type draft struct {
	session, id string
	seq         int
}

// stream grows or seals the device's draft or, if it has none, starts the next.
func (w *world) stream(d *device, next draft, text string) error {
	if w.drafts[d] == nil {
		w.drafts[d] = &next
	}
	open := w.drafts[d]
	if open.seq++; open.seq > 1 && w.IntN(3) == 0 {
		delete(w.drafts, d)
		_, err := d.SealDraft(open.session, open.id, nil, store.Guard{})
		return err
	}
	patch := store.DraftPatch{Seq: open.seq, Ops: []store.Op{store.AppendText("/content", " "+text+" ")}}
	if len(text)%2 == 0 {
		patch.SeenHeadID = new("") // a late reply, unless the session is empty
	}
	_, err := d.PatchDraft(open.session, open.id, patch)
	if err != nil {
		delete(w.drafts, d)
	}
	return err
}

// load imports an earlier backup of any device, or another tool's export of s2 at some length.
func (w *world) load(d *device) {
	var rows []string
	for i := range 1 + w.IntN(4) {
		rows = append(rows, fmt.Sprintf(`{"id":%d,"role":"user","content":"w900%[1]dx","timestamp":%d}`, i+1, 1_700_000_000+i))
	}
	file := `{"id":"s2","source":"cli","started_at":1700000000,"messages":[` + strings.Join(rows, ",") + "]}"
	if len(w.exports) > 0 && w.IntN(3) > 0 {
		file = pick(w, w.exports)
	}
	restore := w.restores && w.IntN(2) == 0
	res := d.Handle(storetest.Request(fmt.Sprint("POST /api/import?restore_deleted=", restore), file))
	w.note("%s imports %.100q, restoring %v: %.200s", d.name, file, restore, res.Body)
	if res.Status >= 500 {
		w.t.Fatalf("%s", res.Body)
	}
	for _, id := range sessions {
		if restore && strings.Contains(file, `"id":"`+id+`"`) {
			w.restoredOn(d, id)
		}
	}
}

var tidyings = strings.Fields("delete delete delete delete restore restore restore purge purge empty expire expire tend sweep prune attach restore-all undone")

func (w *world) tidy(d *device, session string) {
	op := pick(w, tidyings)
	w.note("%s: %s %s", d.name, op, session)
	switch op {
	case "delete":
		_, _ = d.DeleteSession(session) // it may not be there
		w.trashedOn(d)
	case "prune":
		must(d.Prune(store.PruneFilter{OlderThanDays: new(0.0), IncludeOpen: w.IntN(2) == 0}, store.Scope{}))
		w.trashedOn(d)
	case "restore":
		held := d.isHeld(session)
		if _, err := d.RestoreSession(session); err == nil && held {
			w.restoredOn(d, session)
		}
	case "restore-all":
		held := slices.DeleteFunc(slices.Clone(sessions), func(id string) bool { return !d.isHeld(id) })
		must(d.RestoreSessions(store.Scope{Token: must(d.Trash(0, "")).Token, IDs: sessions}))
		for _, id := range held {
			w.restoredOn(d, id)
		}
	case "undone":
		w.deleteAndUndo(d)
	case "purge":
		_ = d.Purge(session) // it may not be in the trash
		w.purgedOn(d)
	case "empty":
		// Some are abandoned, so that syncs and crashes meet an erasure that is under way.
		e := d.EmptyTrashInSteps(store.Scope{}, "", nil)
		for steps := 0; !must(e.Step()) && (w.n%2 == 0 || steps < w.n%7); steps++ {
		}
		w.purgedOn(d)
	case "expire":
		policy := store.Policy{Trash: pick(w, []time.Duration{0, 0, 10 * time.Second})}
		must(d.Maintain(policy))
		w.observe(d, func(c *chat) bool { return c.waited(d.Now, policy.Trash) })
	case "tend":
		w.tend(d)
	case "sweep":
		must(d.SweepEmpty(store.Scope{}))
	case "attach":
		if _, err := d.Attach(session, "tab"); err == nil && w.IntN(2) == 0 {
			must(d.Detach("tab"))
		}
	}
	w.observe(d, nil)
}

// deleteAndUndo deletes every session, and undoes that. What was in the trash before must stay there.
func (w *world) deleteAndUndo(d *device) {
	before := d.shelves()
	undo := must(d.Undoable(func(st *store.Store) error {
		_, err := st.DeleteSessions(sessions)
		return err
	}))
	w.trashedOn(d)
	if must(d.RestoreSessions(store.Scope{Token: undo})); d.shelves() != before {
		w.t.Fatalf("%s had %v sessions outside the trash and in it, and after an undo %v", d.name, before, d.shelves())
	}
}

// tend runs the upkeep that a host's timer does. The first run to find a chat's time nearly up never erases it.
func (w *world) tend(d *device) {
	must(0, d.Tend())
	w.observe(d, func(c *chat) bool { return c.waited(d.Now, 30*day) && c.warned })
	for _, c := range w.stores[d] {
		c.warned = c.warned || c.waited(d.Now, 23*day)
	}
}

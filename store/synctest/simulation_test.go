package synctest

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chatkeep/chatkeep/store"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the simulation")
	seeds     = flag.Uint64("seeds", 200, "how many seeds to simulate; with 1, a failure prints every step")
	steps     = flag.Int("steps", 120, "the steps in each")
)

func TestFiveReplicasConvergeAndLoseNothingOverABadNetwork(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, seed)
			defer func() {
				if t.Failed() && *seeds == 1 {
					t.Log("\n" + strings.Join(w.log, "\n"))
				}
			}()
			for range *steps {
				w.step()
			}
			converge(w.hub, w.devices[1:]...)
			w.judge()
		})
	}
}

// fact is one text in one session.
type fact struct{ session, text string }

type world struct {
	*rand.Rand
	t       *testing.T
	hub     *device
	devices []*device // the hub first
	log     []string
	n       int

	// inFlight has requests and replies that may arrive at any time, or twice.
	inFlight []func()
	backup   []byte

	// written has the id that the versions of each acknowledged text share.
	written map[fact]string
	// excused is what may be missing, trashed what a user saw go to the trash, and erased what must be gone.
	excused, trashed, erased map[fact]bool
	redacted                 map[string]bool // by that id
	drafts                   map[*device]*draft
}

type draft struct {
	session, id string
	seq         int
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		Rand: rand.New(rand.NewPCG(seed, 0)), t: t, written: map[fact]string{}, redacted: map[string]bool{},
		excused: map[fact]bool{}, trashed: map[fact]bool{}, erased: map[fact]bool{}, drafts: map[*device]*draft{},
	}
	for _, name := range []string{"hub", "a", "b", "c", "d"} {
		d := newDevice(t, name)
		d.Wait(pick(w, []time.Duration{0, 0, 0, time.Minute, -time.Hour, 365 * day, -365 * day}))
		w.devices = append(w.devices, d)
	}
	w.hub = w.devices[0]
	w.backup = w.hub.backup()
	return w
}

func pick[T any](w *world, from []T) T { return from[w.IntN(len(from))] }

func (w *world) note(format string, args ...any) { w.log = append(w.log, fmt.Sprintf(format, args...)) }

var word = regexp.MustCompile(`w\d+x`)

// facts returns what a device holds of a session, revisions included.
func (w *world) facts(d *device, session string) (facts []fact) {
	snap, err := d.Snapshot(session)
	if err != nil {
		return nil
	}
	for row, err := range snap.Rows() {
		must(0, err)
		for _, text := range word.FindAllString(string(row.AppendJSON(nil)), -1) {
			facts = append(facts, fact{session, text})
		}
	}
	return facts
}

var sessions = []string{"s1", "s2", "f1"}

func (w *world) step() {
	for _, d := range w.devices {
		d.Wait(time.Duration(1+w.IntN(900_000)) * time.Microsecond)
	}
	d := pick(w, w.devices)
	switch roll := w.IntN(100); {
	case roll < 48:
		w.edit(d, pick(w, sessions))
	case roll < 60:
		w.tidy(d, pick(w, sessions))
	case roll < 78 && d != w.hub:
		w.note("%s syncs", d.name)
		d.sync(w.hub)
	case roll < 86 && d != w.hub:
		w.send(d)
	case roll < 95 && len(w.inFlight) > 0:
		pick(w, w.inFlight[max(len(w.inFlight)-4, 0):])()
	case roll == 95 || roll == 96:
		w.note("%s crashes", d.name)
		d.restart()
	case roll == 97:
		w.note("the hub is backed up")
		w.backup = w.hub.backup()
	case roll == 98:
		w.note("the hub is restored")
		w.overwrite(w.hub, w.backup)
	case roll == 99 && d != w.hub:
		from := pick(w, w.devices[1:])
		w.note("%s becomes a copy of %s", d.name, from.name)
		w.overwrite(d, from.backup())
	}
}

// overwrite replaces a device's file, which loses whatever was only there.
func (w *world) overwrite(d *device, file []byte) {
	d.restore(file)
	delete(w.drafts, d)
	held := map[fact]bool{}
	for _, other := range w.devices {
		for _, session := range sessions {
			for _, f := range w.facts(other, session) {
				held[f] = true
			}
		}
	}
	for f := range w.written {
		w.excused[f] = w.excused[f] || !held[f]
	}
	clear(w.erased) // so may its tombstones have been
}

func (w *world) send(d *device) {
	request, sender := must(d.SyncRequest(home)), d.Store
	w.note("%s sends a request", d.name)
	w.inFlight = append(w.inFlight, func() {
		w.note("a request of %s arrives", d.name)
		reply := must(w.hub.ServeSync(request, "me"))
		w.inFlight = append(w.inFlight, func() {
			if d.Store == sender {
				w.note("a reply to %s arrives", d.name)
				must(d.SyncReply(reply))
			}
		})
	})
}

func (w *world) text() string {
	if w.n++; w.IntN(25) == 0 {
		return fmt.Sprintf("w%dx%s", w.n, strings.Repeat(".", 17<<10))
	}
	return fmt.Sprintf("w%dx", w.n)
}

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
	op := pick(w, strings.Fields("append append append append branch rewind compact restore undo revise version remove rename end fork draft draft redact"))
	switch op {
	case "append":
		_, err = d.Append(session, fresh, store.AppendOptions{})
	case "branch":
		_, err = d.Append(session, fresh, store.AppendOptions{ParentID: &target.ParentID})
	case "rewind":
		_, err = d.Rewind(session, target.ID, seen)
	case "compact":
		_, err = d.Compact(session, fresh[:w.IntN(2)], store.CompactOptions{Through: target.ID})
	case "restore":
		_, err = d.Restore(session, target.ID, seen)
	case "undo":
		_, err = d.Undo(session, seen)
	case "revise":
		_, err = d.Revise(session, target.ID, store.Text(pick(w, []string{"user", "tool"}), text), store.ReviseOptions{})
	case "version":
		_, err = d.Replace(session, []json.RawMessage{turns(all[0].ID + "=" + text)[0]}, seen)
	case "remove":
		_, err = d.RemoveMessage(session, target.ID, seen)
	case "rename":
		_, err = d.UpdateSession(session, store.Patch{Title: new(fmt.Sprint("title", w.n)), Pinned: new(w.IntN(4) == 0)})
	case "end":
		_, err = d.EndSession(session, d.name)
	case "fork":
		_, err = d.Fork(session, store.ForkOptions{ID: "f1"})
		session = "f1"
	case "draft":
		session, err = w.stream(d, session, text)
	case "redact":
		err = w.redact(d, session, target)
	}
	w.note("%s: %s in %s at %s, %s=%.8s: %v", d.name, op, session, target.ID, id, text, err)
	if code := failure(err); code == store.ErrCorrupt.Code || code == store.ErrUnavailable.Code {
		w.t.Fatal(err)
	}
	if snap, err := d.Snapshot(session); err == nil {
		for row := range snap.Rows() {
			for _, text := range word.FindAllString(string(row.AppendJSON(nil)), -1) {
				if _, known := w.written[fact{session, text}]; !known {
					w.written[fact{session, text}] = base(row.ID, row.OriginID)
				}
			}
		}
	}
}

func failure(err error) string {
	if err == nil {
		return ""
	}
	return store.AsError(err).Code
}

func base(id, origin string) string {
	if origin != "" {
		return origin
	}
	return id
}

// stream starts, grows or seals the device's draft.
func (w *world) stream(d *device, session, text string) (string, error) {
	open := w.drafts[d]
	if open == nil {
		open = &draft{session: session, id: fmt.Sprint("draft", w.n)}
		w.drafts[d] = open
	}
	if open.seq++; open.seq > 1 && w.IntN(3) == 0 {
		delete(w.drafts, d)
		_, err := d.SealDraft(open.session, open.id, nil, store.Guard{})
		return open.session, err
	}
	_, err := d.PatchDraft(open.session, open.id, store.DraftPatch{Seq: open.seq, Ops: []store.Op{store.AppendText("/content", text+" ")}})
	if err != nil {
		delete(w.drafts, d)
	}
	return open.session, err
}

func (w *world) redact(d *device, session string, target store.Message) error {
	before := w.facts(d, session)
	_, err := d.Redact(session, target.ID, store.RedactOptions{Confirm: true})
	if err == nil {
		w.redacted[base(target.ID, target.OriginID)] = true
		after := fmt.Sprint(w.facts(d, session))
		for _, f := range before {
			// A fork that two devices made under one id may hold another's copy as well.
			w.erased[f] = w.erased[f] || !strings.Contains(after, f.text) && session != "f1"
		}
	}
	return err
}

func (w *world) tidy(d *device, session string) {
	held := map[string][]fact{}
	for _, id := range sessions {
		held[id] = w.facts(d, id)
	}
	mark := func(set map[fact]bool, id string) {
		for _, f := range held[id] {
			set[f] = true
		}
	}
	op := pick(w, strings.Fields("delete delete delete restore restore purge purge expire sweep attach"))
	w.note("%s: %s %s", d.name, op, session)
	switch op {
	case "delete":
		if deleted, _ := d.DeleteSession(session); deleted {
			mark(w.trashed, session)
		}
	case "restore":
		_, _ = d.RestoreSession(session) // it may not be there
	case "purge":
		if d.Purge(session) == nil {
			mark(w.excused, session)
			mark(w.erased, session)
		}
	case "expire":
		for _, id := range must(d.Maintain(store.Policy{})).Purged {
			mark(w.excused, id)
		}
	case "sweep":
		must(d.SweepEmpty(store.Scope{}))
	case "attach":
		if _, err := d.Attach(session, "tab"); err == nil && w.IntN(2) == 0 {
			must(d.Detach("tab"))
		}
	}
}

func (w *world) judge() {
	held := map[fact]bool{}
	for _, session := range sessions {
		s, _ := w.hub.Session(session)
		for _, f := range w.facts(w.hub, session) {
			held[f] = true
			if s.DeletedAt != 0 && !w.trashed[f] {
				w.t.Errorf("%v is in the trash, and no deleter had seen it", f)
			}
			// A draft that grew after its purge comes back whole.
			if w.erased[f] && session != "f1" && !strings.HasPrefix(w.written[f], "draft") {
				w.t.Errorf("%v was erased, and is back", f)
			}
		}
	}
	for f, id := range w.written {
		if !held[f] && !w.excused[f] && !w.redacted[id] {
			w.t.Errorf("%v is lost", f)
		}
	}
}

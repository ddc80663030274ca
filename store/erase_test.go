package store_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chatkeep/chatkeep/internal/faultvfs"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

// A scribe writes at random, and marks every word with the session or the message that it belongs to.
// A word has its mark at both ends: the search index keeps the ends of words in its leaves, and their
// starts in the keys above those.
type scribe struct {
	*storetest.Store
	t      *testing.T
	disk   *faultvfs.Disk
	random *rand.Rand
	count  int
	// messages has each session's message ids, which are their marks. A session's id is its own mark.
	messages map[string][]string
	erased   map[string]bool
}

var marks = regexp.MustCompile(`zq[0-9]{5}`)

func (w *scribe) mark() string {
	w.count++
	return fmt.Sprintf("%05d", w.count*7919%100_000)
}

func (w *scribe) text(mark string, words int) string {
	var text strings.Builder
	for range 1 + w.random.IntN(1+w.random.IntN(words)) {
		fmt.Fprintf(&text, "zq%s%czq%[1]s common ", mark, 'a'+w.random.IntN(26))
	}
	return text.String()
}

// body is mostly short, and sometimes long enough for overflow pages or for chunks.
func (w *scribe) body(id string) map[string]any {
	words := []int{4, 4, 20, 20, 20, 60, 60, 400, 3000}[w.random.IntN(9)]
	return map[string]any{"id": id, "role": []string{"user", "assistant"}[w.random.IntN(2)], "content": w.text(id, words)}
}

func (w *scribe) send(target string, body map[string]any) {
	w.count++
	req := storetest.Request(target, body)
	req.IdempotencyKey = fmt.Sprint("key", w.count) // so that receipts are kept
	if res := w.Handle(req); res.Status != 200 {
		w.t.Fatalf("%s: %s", target, res.Body)
	}
}

func (w *scribe) write(id string) {
	path, mids := "/api/sessions/"+id, w.messages[id]
	choice := w.random.IntN(12)
	if len(mids) == 0 {
		choice = 11
	}
	some := func() string { return mids[w.random.IntN(len(mids))] }
	fresh := func() string {
		w.messages[id] = append(w.messages[id], w.mark())
		return w.messages[id][len(w.messages[id])-1]
	}
	switch choice {
	case 0, 1, 2:
		for range 4 {
			mid := some()
			w.send("PUT "+path+"/messages/"+mid, map[string]any{"message": w.body(mid)})
		}
	case 3:
		mid := fresh()
		for seq := range 4 {
			w.send("PATCH "+path+"/drafts/"+mid, map[string]any{"seq": seq, "ops": []json.RawMessage{store.AppendText("/content", w.text(mid, 200))}})
		}
		if w.random.IntN(2) == 0 {
			w.send("POST "+path+"/drafts/"+mid+"/seal", map[string]any{})
		}
	case 4:
		w.send("PATCH "+path, map[string]any{"title": w.text(id, 5), "system_prompt": w.text(id, 600), "metadata": map[string]string{"note": w.text(id, 40)}})
	case 5:
		w.send("POST "+path+"/restore", map[string]any{"message_id": some()})
	case 6:
		hitCount(w.Store, "common") // indexes what lags, in a part that will be merged
	default:
		var messages []any
		for range 1 + w.random.IntN(12) {
			messages = append(messages, w.body(fresh()))
		}
		w.send("POST "+path+"/messages", map[string]any{"messages": messages})
	}
}

// erase purges a session or redacts a message. Half of the time the program dies just after the commit.
func (w *scribe) erase(id string) {
	var killed *faultvfs.Disk
	mids, purging := w.messages[id], len(w.messages[id]) == 0 || w.random.IntN(4) == 0
	if purging {
		w.send("DELETE /api/sessions/"+id, map[string]any{})
	}
	if w.random.IntN(2) == 0 {
		disk := w.disk
		disk.Before = func(op faultvfs.Op) error {
			// The commit's is the first sync that leaves the erasure in a log that is replayed.
			if op == faultvfs.Sync && killed == nil {
				if after := disk.Copy(); try(func(r *trial) {
					s := mount(r, after.Copy(), "probe")
					s.Damaged = true
					if s.Texts(`SELECT 1 FROM chatkeep WHERE erasing`) != nil {
						killed = after
					}
				}) != nil {
					w.t.Fatal("the store does not open after a kill")
				}
			}
			return nil
		}
	}
	if purging {
		w.send("DELETE /api/trash/"+id, map[string]any{})
		delete(w.messages, id)
		for _, mark := range append(mids, id) {
			w.erased[mark] = true
		}
	} else {
		i := w.random.IntN(len(mids))
		w.erased[mids[i]] = true
		w.send("POST /api/sessions/"+id+"/messages/"+mids[i]+"/redact", map[string]any{"confirm": true})
		w.messages[id] = slices.Delete(mids, i, i+1)
	}
	if w.disk.Before = nil; killed != nil {
		w.Damaged = true
		must(0, w.Close())
		w.disk, w.Store = killed, mount(w.t, killed, w.mark())
		must(0, w.Tend())
	}
}

var erasures atomic.Int64

func TestErasedTextIsNowhereInTheBytesOfTheFiles(t *testing.T) {
	t.Cleanup(func() {
		t.Logf("soak: %d purges and redactions, each followed by a scan of the files", erasures.Load())
	})
	for seed := range uint64(2 * soak()) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			eraseAndScan(t, seed, 500)
		})
	}
}

// eraseAndScan writes and erases at random for so many steps, and reads all bytes of the files after each erasure.
func eraseAndScan(t *testing.T, seed uint64, steps int) {
	w := newScribe(t, seed)
	for step := range steps {
		id := w.someSession()
		if step < 100 || w.random.IntN(8) > 0 {
			w.write(id)
			continue
		}
		w.erase(id)
		erasures.Add(1)
		w.scanFiles(step)
	}
	w.findAll()
}

func newScribe(t *testing.T, seed uint64) *scribe {
	w := &scribe{t: t, disk: new(faultvfs.Disk), random: rand.New(rand.NewPCG(seed, 0)), messages: map[string][]string{}, erased: map[string]bool{}}
	w.Store = mount(t, w.disk, "id")
	return w
}

// someSession picks one of six sessions, and first replaces any that have gone.
func (w *scribe) someSession() string {
	for len(w.messages) < 6 {
		id := w.mark()
		w.send("POST /api/sessions", map[string]any{"id": id, "title": w.text(id, 5)})
		w.messages[id] = nil
	}
	return slices.Sorted(maps.Keys(w.messages))[w.random.IntN(len(w.messages))]
}

// scanFiles checks that the bytes on the disk have every message that was kept, and nothing that was erased.
func (w *scribe) scanFiles(step int) {
	files, found := w.disk.Bytes(), map[string]bool{}
	for _, at := range marks.FindAllIndex(files, -1) {
		mark := string(files[at[0]+2 : at[1]])
		if found[mark] = true; w.erased[mark] {
			w.t.Fatalf("step %d: erased text is at byte %d: %q", step, at[0], files[max(at[0]-40, 0):min(at[1]+40, len(files))])
		}
	}
	for _, mids := range w.messages {
		if i := slices.IndexFunc(mids, func(mid string) bool { return !found[mid] }); i >= 0 {
			w.t.Fatalf("step %d: the scan does not find message %s, which was not erased", step, mids[i])
		}
	}
}

// findAll searches for every message and title. Erasing rewrites the index's parts, which must still lead to every word.
func (w *scribe) findAll() {
	equal(w.t, w.Texts(`PRAGMA integrity_check`), []string{"ok"})
	for id, mids := range w.messages {
		for _, mark := range append(mids, id) {
			equal(w.t, hitCount(w.Store, "zq"+mark+"*"), 1)
		}
	}
}

package synctest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/store"
)

func revise(d *device, texts ...string) {
	for _, text := range texts {
		d.Wait(time.Second)
		must(d.Revise("s", "m", store.Text("assistant", text), store.ReviseOptions{}))
	}
}

func numbered(count int) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprint("earlier", i))
	}
	return texts
}

func TestOneMoreRevisionTravelsAlone(t *testing.T) {
	hub, a, b := newDevice(t, "hub"), newDevice(t, "a"), newDevice(t, "b")
	a.Chat("s", "q m")
	revise(a, numbered(300)...)
	converge(hub, a, b)
	revise(a, "newest")
	up, echo := a.sync(hub)
	back, down := b.sync(hub)
	if all := up + echo + back + down; !strings.Contains(down, "newest") || strings.Contains(all, "earlier") {
		t.Errorf("%d bytes travelled: %.600s", len(all), all)
	}
	must(a.Compact("s", nil, store.CompactOptions{Through: "m"}))
	if up, _ = a.sync(hub); strings.Contains(up, "earlier") {
		t.Errorf("a compaction that ends at the message took %d bytes", len(up))
	}
	converge(hub, a, b)
}

func TestRevisionsThatAwaitASyncOutlastTheFoldingOfADraft(t *testing.T) {
	hub, a := newDevice(t, "hub"), newDevice(t, "a")
	a.Chat("s", "q m")
	a.sync(hub)
	revise(a, "x", "y")
	for seq := range 2 {
		must(a.PatchDraft("s", "m", store.DraftPatch{Seq: seq, Ops: []store.Op{store.AppendText("/content", " more")}}))
	}
	must(a.RemoveMessage("s", "m", store.Guard{}))
	must(a.Search(store.SearchOptions{Query: "more"})) // which folds it
	converge(hub, a)
}

func TestADeviceGetsEveryRevisionThatItLacksWhereverTheBatchesEnd(t *testing.T) {
	defer func(entries, bytes int) { limits.BatchEntries, limits.BatchLineBytes = entries, bytes }(limits.BatchEntries, limits.BatchLineBytes)
	for _, size := range [][2]int{{1, 1 << 20}, {3, 1 << 20}, {100, 500}, {100, 1 << 20}} {
		limits.BatchEntries, limits.BatchLineBytes = size[0], size[1]
		hub, a, often, seldom, late := newDevice(t, "hub"), newDevice(t, "a"), newDevice(t, "often"), newDevice(t, "seldom"), newDevice(t, "late")
		a.Chat("s", "q m")
		converge(hub, a, often, seldom)
		// A return to an earlier text is lost if it arrives before what came between.
		for i, text := range strings.Fields("x y x z x y w x") {
			revise(a, text)
			if a.Chat(fmt.Sprint("other", i), "p q r"); i%3 > 0 {
				a.sync(hub)
				often.sync(hub)
			}
		}
		converge(hub, a, often, seldom, late)
		if got := len(must(seldom.Revisions("s", "m"))); got != 8 {
			t.Errorf("with batches of %v, a device has %d earlier bodies", size, got)
		}
	}
}

// A merge drops a body that repeats the one before it. The simulation never repeats a text, so it cannot see that go wrong.
func TestDevicesAgreeOnRevisionsThatRepeatEachOther(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds/10; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			t.Cleanup(limits.Shrink(random.IntN))
			hub, devices := newDevice(t, "hub"), []*device{newDevice(t, "a"), newDevice(t, "b"), newDevice(t, "c")}
			devices[0].Chat("s", "q m")
			converge(hub, devices...)
			for range 60 {
				d := devices[random.IntN(len(devices))]
				if random.IntN(5) < 2 {
					revise(d, fmt.Sprint("text", random.IntN(3)))
				} else if reply := must(hub.ServeSync(must(d.SyncRequest(d.options)), "me")); random.IntN(5) > 0 {
					must(d.SyncReply(reply))
				}
			}
			converge(hub, devices...)
		})
	}
}

func TestARedactedRevisionDoesNotBringBackAPurgedChat(t *testing.T) {
	hub, laptop, phone := pair(t, "q m")
	revise(phone, "secret")
	must(laptop.Redact("s", "m", store.RedactOptions{Confirm: true}))
	must(laptop.DeleteSession("s"))
	must(0, laptop.Purge("s"))
	laptop.sync(hub)
	request := must(phone.SyncRequest(phone.options))
	must(hub.ServeSync(request, "me"))
	if _, err := hub.Session("s"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the hub has the chat again: %v", err)
	}
	converge(hub, laptop, phone)
}

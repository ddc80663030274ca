package synctest

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/store"
)

// longPull returns a hub that needs many batches to fill a new device, and the device that filled the hub.
func longPull(t *testing.T, key, text string) (hub, laptop, fresh *device) {
	usual := limits.BatchEntries
	limits.BatchEntries = 6
	t.Cleanup(func() { limits.BatchEntries = usual })
	hub, laptop = newDevice(t, "hub"), withKey(t, "laptop", key)
	for i := range 12 {
		laptop.Chat(fmt.Sprint("s", i), fmt.Sprintf("a b c d e=%s%d", text, i))
	}
	laptop.sync(hub)
	return hub, laptop, withKey(t, "fresh", key)
}

// syncAhead syncs as a browser does, and counts the requests that were sent ahead. The hub answers each of those
// before meanwhile runs, and before the device takes the reply that came first.
func (d *device) syncAhead(hub *device, meanwhile func()) (used, dropped int) {
	var reply []byte
	var p store.SyncProgress
	for exchanges := 0; !p.Done; exchanges++ {
		if exchanges > 200 {
			d.t.Fatalf("%s does not finish syncing", d.name)
		}
		if !p.Ahead {
			reply = must(hub.ServeSync(must(d.SyncRequest(d.options)), "me"))
		}
		var next []byte
		if request := must(d.SyncAhead(reply[:bytes.IndexByte(reply, '\n')+1])); request != nil {
			next = must(hub.ServeSync(request, "me"))
			meanwhile()
		}
		if p, reply = must(d.SyncReply(reply)), next; p.Ahead {
			used++
		} else if next != nil {
			dropped++
		}
	}
	return used, dropped
}

func eachMode(t *testing.T, test func(t *testing.T, key string)) {
	t.Run("plain", func(t *testing.T) { test(t, "") })
	t.Run("encrypted", func(t *testing.T) { test(t, store.GenerateSyncKey()) })
}

func TestALongPullAsksAheadAndStillSendsWhatIsWrittenMeanwhile(t *testing.T) {
	eachMode(t, func(t *testing.T, key string) {
		hub, laptop, fresh := longPull(t, key, "text")
		written := 0
		used, dropped := fresh.syncAhead(hub, func() {
			if written++; written%3 == 0 {
				fresh.Chat(fmt.Sprint("own", written), "x y")
			}
		})
		if used < 8 || dropped > 0 {
			t.Errorf("%d requests that were sent ahead were used, and %d dropped", used, dropped)
		}
		laptop.sync(hub)
		equal(t, difference(laptop.export(), fresh.export()), "")
		equal(t, laptop.Live("own3"), "x y")
	})
}

func TestAPullThatLacksChunksDropsOneRequestAndSkipsNoBatch(t *testing.T) {
	eachMode(t, func(t *testing.T, key string) {
		hub, laptop, fresh := longPull(t, key, strings.Repeat("x", limits.StringBytes))
		_, dropped := fresh.syncAhead(hub, func() {})
		equal(t, difference(fresh.export(), laptop.export()), "")
		equal(t, dropped, 1)
	})
}

func TestAReplyThatComesBeforeItsTurnIsPassedOver(t *testing.T) {
	hub, laptop, fresh := longPull(t, "", "text")
	fresh.exchange(hub, home)
	first := must(hub.ServeSync(must(fresh.SyncRequest(home)), "me"))
	second := must(hub.ServeSync(must(fresh.SyncAhead(first)), "me"))
	equal(t, must(fresh.SyncReply(second)), store.SyncProgress{})
	equal(t, must(fresh.SyncAhead(second)), nil)
	equal(t, must(fresh.SyncReply(first)).Ahead, true)
	fresh.sync(hub)
	equal(t, difference(fresh.export(), laptop.export()), "")
}

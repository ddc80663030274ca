package synctest

import (
	"errors"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/store"
)

// exchange runs one step, and returns the request too.
func (d *device) exchange(hub *device, o store.SyncOptions) (store.SyncProgress, string) {
	request := must(d.SyncRequest(o))
	return must(d.SyncReply(must(hub.ServeSync(request, "me")))), string(request)
}

func TestANewAddressIsNotToldWhichHubToClaimToBe(t *testing.T) {
	hub, laptop, _ := pair(t, "old")
	laptop.say("new")
	moved := store.SyncOptions{URL: "https://elsewhere.example"}
	if _, request := laptop.exchange(hub, moved); strings.Contains(request, must(hub.Info()).Identity) {
		t.Fatalf("the first request was %s", request)
	}
	// The real hub at that address needs no consent, and is sent only what it lacks.
	up, _, err := laptop.syncAs(hub, moved, "me")
	equal(t, []any{err, strings.Contains(up, `"content":"old"`), hub.States("s")}, []any{nil, false, "old:live new:live"})
}

func TestAGreetingUploadsNothing(t *testing.T) {
	hub, laptop, _ := pair(t, "a")
	laptop.say("secret")
	p, request := laptop.exchange(hub, store.SyncOptions{URL: home.URL, Greet: true})
	equal(t, []bool{p.Done, strings.Contains(request, "secret")}, []bool{false, false})
	p, _ = laptop.exchange(hub, home)
	equal(t, p, store.SyncProgress{Done: true, Pushed: 1, HubPosition: must(hub.Changes(-1)).Position})
}

func TestOnlyAGrowingDraftMayWait(t *testing.T) {
	hub, laptop, phone := pair(t, "a")
	patch := func(seq int) {
		must(laptop.PatchDraft("s", "d", store.DraftPatch{Seq: seq, Ops: []store.Op{[]byte(`{"op":"append","path":"/content","text":"x"}`)}}))
	}
	streams := func() []bool {
		waits := must(laptop.SyncState()).Streaming
		laptop.sync(hub)
		var p store.SyncProgress
		for !p.Done {
			p, _ = phone.exchange(hub, home)
		}
		return []bool{waits, p.Streaming}
	}
	for seq := 1; seq < 4; seq++ {
		patch(seq)
		equal(t, streams(), []bool{true, true})
	}
	patch(4)
	must(laptop.SealDraft("s", "d", nil, store.Guard{}))
	equal(t, streams(), []bool{false, false})
}

func TestAHubThatKeepsNothingEndsTheSync(t *testing.T) {
	_, laptop, _ := pair(t, "a")
	hub := newDevice(t, "forgetful")
	blank := hub.backup()
	err := laptop.Sync(home, func(request []byte) ([]byte, error) {
		if hub.restore(blank); hub.runs > 100 {
			t.Fatal("the sync does not end")
		}
		return hub.ServeSync(request, "me")
	}, nil)
	equal(t, errors.Is(err, store.ErrUnavailable), true)
}

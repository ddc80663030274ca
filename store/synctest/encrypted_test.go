package synctest

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

func withKey(t testing.TB, name, key string) *device {
	d := newDevice(t, name)
	d.options.Key = key
	return d
}

// blindPair is [pair] for an encrypted account.
func blindPair(t testing.TB, words string) (hub, laptop, phone *device) {
	key := store.GenerateSyncKey()
	hub, laptop, phone = newDevice(t, "hub"), withKey(t, "laptop", key), withKey(t, "phone", key)
	laptop.Chat("s", words)
	agree(hub, laptop, phone)
	return hub, laptop, phone
}

// agree settles, and checks that the devices and a new one then export the same bytes.
func agree(hub *device, devices ...*device) {
	hub.t.Helper()
	fresh := newDevice(hub.t, "new")
	fresh.options = devices[0].options
	settle(hub, append(devices, fresh)...)
	for _, d := range devices {
		if got, want := d.export(), fresh.export(); got != want {
			hub.t.Fatalf("%s differs from a new device:\n%s", d.name, difference(got, want))
		}
	}
}

// refused syncs, and checks that it fails so without having uploaded the word "private".
func (d *device) refused(hub *device, o store.SyncOptions, want error) {
	d.t.Helper()
	o.URL, o.Greet = home.URL, true
	before := hub.export()
	if up, _, err := d.syncAs(hub, o, "me"); !errors.Is(err, want) || strings.Contains(up, "private") || hub.export() != before {
		d.t.Fatalf("got %v, and not %v, after sending %q", err, want, up)
	}
}

func photo(marker string) []json.RawMessage {
	return []json.RawMessage{store.Text("user", "data:image/png;base64,"+strings.Repeat(marker, 3<<20/len(marker)))}
}

func TestTheHubLearnsNoTextTitleTagOrID(t *testing.T) {
	key := store.GenerateSyncKey()
	hub, laptop, phone := newDevice(t, "hub"), withKey(t, "laptop", key), withKey(t, "phone", key)
	must(laptop.CreateSession(store.NewSession{ID: "zebra-id", Title: "zebra", Tags: []string{"zebra"}, Folder: "zebra", SystemPrompt: strings.Repeat("zebra", 9000)}))
	must(laptop.Append("zebra-id", append(turns("zebra-1=zebra"), photo("zebra")...), store.AppendOptions{}))
	laptop.Chat("zebra-gone", "zebra")
	must(laptop.DeleteSession("zebra-gone"))
	must(0, laptop.Purge("zebra-gone"))
	up, down := laptop.sync(hub)
	up2, down2 := phone.sync(hub)
	equal(t, phone.export(), laptop.export())
	seen := up + down + up2 + down2 + string(hub.backup())
	for _, secret := range append(laptop.Texts(`SELECT hash FROM chunks`), "zebra", key, strings.ReplaceAll(key, "-", "")[:20]) {
		equal(t, strings.Contains(seen, secret), false)
	}
	equal(t, strings.Contains(hub.decrypted(key), "zebra-1"), true)
}

func TestAnAccountIsPlainOrHasOneKey(t *testing.T) {
	hub, laptop, _ := blindPair(t, "a")
	stranger := newDevice(t, "stranger")
	stranger.Chat("theirs", "private")
	key := laptop.options.Key
	slip := key[:5] + map[bool]string{true: "B", false: "A"}[key[5] == 'A'] + key[6:]
	stranger.refused(hub, store.SyncOptions{}, store.ErrEncrypted)
	stranger.refused(hub, store.SyncOptions{Key: store.GenerateSyncKey(), Consent: true}, store.ErrWrongKey)
	stranger.refused(hub, store.SyncOptions{Key: store.GenerateSyncKey(), MoveFrom: store.FromPlaintext}, store.ErrWrongKey)
	stranger.refused(hub, store.SyncOptions{Key: slip}, store.ErrWrongKey)
	for _, route := range []string{"GET /api/sessions", "POST /api/sessions", "GET /api/sessions/s/messages", "GET /api/sessions/search?q=a"} {
		res := hub.Handle(storetest.Request(route, nil))
		equal(t, []any{res.Status, strings.Contains(string(res.Body), "account_encrypted")}, []any{409, true})
	}
	equal(t, must(hub.Info()).KeyID != "", true)

	plain, _, _ := pair(t, "a")
	stranger.refused(plain, store.SyncOptions{Key: key}, store.ErrPlaintext)

	// A hub cannot talk a device out of its key, by seeming wiped or plain.
	laptop.say("private")
	for _, other := range []*device{newDevice(t, "wiped"), plain} {
		laptop.refused(other, store.SyncOptions{Consent: true}, store.ErrPlaintext)
		laptop.refused(other, store.SyncOptions{Plaintext: true}, store.ErrNeedsConfirmation)
	}
	stranger.options.Key = strings.ToLower(strings.NewReplacer("-", " ", "0", "O", "1", "l").Replace(key))
	agree(hub, stranger, laptop)
}

func TestAWipedHubIsRefilledWithoutConsentThoughANewDeviceCameFirst(t *testing.T) {
	_, laptop, phone := blindPair(t, "a")
	phone.Chat("phone's", "b")
	wiped, blank := newDevice(t, "wiped"), withKey(t, "blank", laptop.options.Key)
	agree(wiped, blank, laptop, phone)
	equal(t, blank.shelves(), [2]int{2, 0})
}

func TestAStoreWithAPassphraseStartsNoPlaintextLinkUnlessAllowed(t *testing.T) {
	hub, other := newDevice(t, "hub"), newDevice(t, "other")
	locked := &device{t: t, options: home, Store: storetest.On(t, must(native.OpenEncrypted(filepath.Join(t.TempDir(), "db"), "passphrase")), "id")}
	locked.Chat("s", "private")
	locked.refused(hub, store.SyncOptions{Consent: true}, store.ErrPlaintext)
	_, _, err := locked.syncAs(hub, store.SyncOptions{URL: home.URL, Plaintext: true}, "me")
	equal(t, err, nil)

	locked.say("more") // the link goes on, through a wipe too
	converge(hub, locked)
	converge(newDevice(t, "wiped"), locked)
	other.Chat("theirs", "a")
	locked.refused(other, store.SyncOptions{Consent: true}, store.ErrPlaintext)
}

func TestAnEntryThatWasTamperedWithIsRefusedAndNamed(t *testing.T) {
	const victim = `(SELECT max(seq) FROM encrypted_entries WHERE kind = %d AND slot = (SELECT slot FROM encrypted_entries ORDER BY seq DESC LIMIT 1))`
	for name, data := range map[string]string{
		"altered":              `unhex(substr(hex(data), 1, 60) || iif(substr(hex(data), 61, 1) = '0', '1', '0') || substr(hex(data), 62))`,
		"cut off":              `substr(data, 1, length(data) - 1)`,
		"from another session": `(SELECT data FROM encrypted_entries other WHERE kind = encrypted_entries.kind ORDER BY seq LIMIT 1)`,
		"from another account": `unhex(?)`,
	} {
		for _, kind := range []int{0, 2} {
			t.Run(fmt.Sprint(name, kind), func(t *testing.T) {
				hub, laptop, phone := blindPair(t, "a")
				twinHub, twin := newDevice(t, "twin hub"), withKey(t, "twin", laptop.options.Key)
				twin.Chat("t", "foreign")
				twin.sync(twinHub)
				laptop.Chat("t", "b c")
				laptop.sync(hub)
				var args []any
				if strings.Contains(data, "?") {
					args = append(args, twinHub.Texts(`SELECT hex(data) FROM encrypted_entries WHERE kind = ?`, kind)[0])
				}
				must(0, hub.SQL(`UPDATE encrypted_entries SET data = `+data+` WHERE seq = `+fmt.Sprintf(victim, kind), args...))
				laptop.say("later")
				laptop.sync(hub)

				_, _, err := phone.syncAs(hub, phone.options, "me")
				blocked := must(phone.BlockedSessions())
				equal(t, []any{failure(err), len(blocked), strings.Contains(err.Error(), "altered, cut off or moved")}, []any{"blocked", 1, true})
				equal(t, blocked[0].SessionID == "t", kind == 2) // without a header it has only the hub's name for it
				equal(t, []any{phone.Live("s"), strings.Contains(phone.Dump(), "foreign")}, []any{"a later", false})

				// The next attempt has a device with the chat replace the entry.
				for _, d := range []*device{phone, laptop, phone, laptop} {
					d.restart()
					d.sync(hub, mayBeBlocked)
				}
				agree(hub, laptop, phone)
				equal(t, phone.Live("t"), "b c")
			})
		}
	}
}

func TestARevisionThatOutlivesAPurgeIsNotLostWithAnEntryThatThePurgerCouldNotRead(t *testing.T) {
	hub, laptop, phone := blindPair(t, "a")
	must(phone.Revise("s", "a", store.Text("user", "unseen"), store.ReviseOptions{}))
	phone.sync(hub)
	must(laptop.DeleteSession("s"))
	must(0, laptop.Purge("s"))
	agree(hub, laptop, phone)

	// A new device gets that entry cut off, and so takes the message for purged.
	tablet := withKey(t, "tablet", laptop.options.Key)
	must(0, hub.SQL(`UPDATE encrypted_entries SET data = substr(data, 2) WHERE kind = 2`))
	tablet.sync(hub, mayBeBlocked)
	phone.sync(hub)
	tablet.restart()
	agree(hub, tablet, phone, laptop)
	equal(t, tablet.Live("s"), "unseen")
}

func TestAChunkThatIsAlteredOrMissingCostsOnlyItsMessage(t *testing.T) {
	for _, damage := range []string{`UPDATE encrypted_chunks SET data = substr(data, 2)`, `DELETE FROM encrypted_chunks`} {
		hub, laptop, phone := blindPair(t, "a")
		must(laptop.Append("s", append(photo("x"), turns("b")...), store.AppendOptions{}))
		laptop.sync(hub)
		must(0, hub.SQL(damage))
		hub.Damaged = true
		_, _, err := phone.syncAs(hub, phone.options, "me")
		equal(t, []any{failure(err), must(phone.BlockedSessions())[0].SessionID, phone.Live("s")}, []any{"blocked", "s", "Earlier messages were deleted. b"})
	}
}

func TestReplayingOldEntriesChangesNothing(t *testing.T) {
	hub, laptop, phone := blindPair(t, "k=secret b")
	laptop.Chat("gone", "purged")
	laptop.Chat("back", "c")
	must(laptop.DeleteSession("back"))
	agree(hub, laptop, phone)
	must(0, hub.SQL(`CREATE TEMP TABLE old AS SELECT * FROM encrypted_entries`))
	must(laptop.Redact("s", "k", store.RedactOptions{Confirm: true}))
	must(laptop.UpdateSession("s", store.Patch{Title: new("Renamed")}))
	must(laptop.Rewind("s", "b", store.Guard{}))
	must(laptop.RestoreSession("back"))
	must(laptop.DeleteSession("gone"))
	must(0, laptop.Purge("gone"))
	agree(hub, laptop, phone)

	want := laptop.export()
	must(0, hub.SQL(`REPLACE INTO encrypted_entries SELECT seq + 1000, slot, kind, name, erases, chunk_bytes, NULL, data FROM old`))
	agree(hub, phone, laptop)
	equal(t, phone.export(), want)
	readable := hub.decrypted(laptop.options.Key)
	equal(t, strings.Contains(readable, "secret") || strings.Contains(readable, "purged"), false)
}

func TestAfterAnErasureTheKeyCannotGetTheTextFromTheHub(t *testing.T) {
	hub, laptop, phone := blindPair(t, "k=redacted-text b")
	must(laptop.Revise("s", "k", photo("redacted-text")[0], store.ReviseOptions{}))
	laptop.Chat("gone", "")
	must(laptop.CreateSession(store.NewSession{ID: "titled", Title: "purged-text"}))
	must(laptop.Append("gone", append(turns("=purged-text"), photo("purged-text")...), store.AppendOptions{}))
	agree(hub, laptop, phone)
	must(phone.Fork("s", store.ForkOptions{ID: "fork"}))
	must(phone.Append("gone", turns("unseen"), store.AppendOptions{}))
	phone.sync(hub)
	old := hub.Texts(`SELECT substr(data, 1, 24) FROM encrypted_chunks`)

	must(laptop.Redact("s", "k", store.RedactOptions{Confirm: true}))
	must(laptop.DeleteSessions([]string{"gone", "titled"}))
	must(laptop.EmptyTrash(store.Scope{}))
	laptop.sync(hub) // and the phone stays away
	readable := hub.decrypted(laptop.options.Key)
	equal(t, []bool{strings.Contains(readable, "-text"), strings.Contains(readable, "unseen")}, []bool{false, true})
	for _, nonce := range old {
		equal(t, strings.Contains(string(hub.backup()), nonce), false)
	}
}

func TestAnExpiredChatLeavesTheHubAndNoOtherDevice(t *testing.T) {
	hub, laptop, phone := blindPair(t, "zebrafish")
	tablet := withKey(t, "tablet", laptop.options.Key)
	tablet.sync(hub)
	atHubAfter := func(days int) bool {
		hub.Wait(day * time.Duration(days))
		must(0, hub.Tend())
		return strings.Contains(hub.decrypted(laptop.options.Key), "zebrafish")
	}
	must(laptop.DeleteSession("s"))
	settle(hub, laptop, phone)
	equal(t, atHubAfter(100), true) // the hub cannot see a trash
	laptop.letExpire()
	laptop.sync(hub)
	equal(t, []bool{atHubAfter(29), must(hub.NextDue()).IsZero(), atHubAfter(2)}, []bool{true, false, false})

	// The phone's own days have not run out, and it can still restore the chat for all.
	must(phone.RestoreSession("s"))
	agree(hub, phone, laptop)
	equal(t, laptop.Live("s"), "zebrafish")

	must(laptop.DeleteSession("s"))
	settle(hub, laptop, phone)
	laptop.letExpire()
	phone.letExpire()
	settle(hub, laptop, phone)
	equal(t, atHubAfter(31), false)
	tablet.sync(hub) // it has been away all along
	equal(t, []any{tablet.lastAudit(), tablet.Live("s")}, []any{"trash user", "zebrafish"})
}

func TestADeviceReplacesNothingAtTheHubThatItHasNotMerged(t *testing.T) {
	hub, laptop, phone := blindPair(t, "a")
	must(phone.Revise("s", "a", store.Text("user", "phone's"), store.ReviseOptions{}))
	must(phone.UpdateSession("s", store.Patch{Title: new("Kept")}))
	phone.sync(hub) // and is never seen again
	must(laptop.Revise("s", "a", store.Text("user", "laptop's"), store.ReviseOptions{}))
	laptop.exchange(hub, laptop.options) // and neither is the laptop, after this one request
	fresh := withKey(t, "new", laptop.options.Key)
	fresh.sync(hub)
	equal(t, []string{fresh.Live("s"), must(fresh.Session("s")).Title}, []string{"phone's", "Kept"})
}

func TestAChatThatExpiredHereComesBackWholeFromTheHubAlone(t *testing.T) {
	hub, laptop, phone := blindPair(t, "a b")
	must(phone.UpdateSession("s", store.Patch{Title: new("Kept")}))
	agree(hub, phone, laptop)
	must(laptop.DeleteSession("s"))
	laptop.letExpire()
	phone.say("c")
	phone.sync(hub) // and is never seen again
	agree(hub, laptop)
	equal(t, []string{laptop.Live("s"), must(laptop.Session("s")).Title}, []string{"a b c", "Kept"})
}

func TestADeviceThatOnlyReadsUploadsNothing(t *testing.T) {
	hub, laptop, phone := blindPair(t, "a b c")
	for i, change := range []func(){
		func() { laptop.say("d") },
		func() { must(laptop.UpdateSession("s", store.Patch{Title: new("Renamed"), AddTags: []string{"x"}})) },
		func() { must(laptop.Revise("s", "a", store.Text("user", "again"), store.ReviseOptions{})) },
		func() {
			must(laptop.PatchDraft("s", "r", store.DraftPatch{Ops: []store.Op{store.AppendText("/content", "x")}}))
		},
		func() {
			must(laptop.PatchDraft("s", "r", store.DraftPatch{Ops: []store.Op{store.AppendText("/content", strings.Repeat("x", 1e5))}}))
		},
		func() { must(laptop.SealDraft("s", "r", nil, store.Guard{})) },
		func() { must(laptop.Compact("s", turns("summary"), store.CompactOptions{Through: "b"})) },
		func() { must(laptop.Redact("s", "c", store.RedactOptions{Confirm: true})) },
		func() { must(laptop.DeleteSession("s")) },
		func() { must(0, laptop.Purge("s")) },
	} {
		change()
		laptop.sync(hub)
		position := must(hub.Changes(-1)).Position
		phone.sync(hub)
		if agree(hub, phone, laptop); must(hub.Changes(-1)).Position != position {
			t.Errorf("change %d was sent back to the hub", i)
		}
	}
}

func TestTheHubKeepsOneCopyHoweverOftenAChatIsEdited(t *testing.T) {
	hub, laptop, phone := blindPair(t, strings.Repeat("=a-few-words-of-text ", 50))
	for i := range 300 {
		d, id := []*device{laptop, phone}[i%2], fmt.Sprint("r", i/10)
		must(d.UpdateSession("s", store.Patch{Title: new(fmt.Sprint(i)), SystemPrompt: new(strings.Repeat("prompt ", 100+i))}))
		must(laptop.PatchDraft("s", id, store.DraftPatch{Ops: []store.Op{store.AppendText("/content", "more words ")}}))
		d.sync(hub)
	}
	agree(hub, laptop, phone)
	var held int
	must(fmt.Sscan(hub.Texts(`SELECT sum(length(data) + length(slot) + length(name)) FROM encrypted_entries`)[0], &held))
	if backup := len(laptop.export()); held > backup*3/2 {
		t.Errorf("the hub holds %d bytes for a backup of %d", held, backup)
	}
}

func TestAnAttachmentTravelsOnceAndAnyNumberOfRevisionsArrive(t *testing.T) {
	hub, laptop, phone := blindPair(t, "a")
	must(laptop.Append("s", photo("x1"), store.AppendOptions{}))
	for i := range 100 {
		must(laptop.Revise("s", "a", store.Text("user", fmt.Sprint(i, strings.Repeat(".", []int{15_000, 200_000}[i%2]))), store.ReviseOptions{}))
	}
	settle(hub, laptop, phone)
	equal(t, len(must(phone.Revisions("s", "a"))), 100)
	must(phone.Append("s", photo("x1"), store.AppendOptions{}))
	up, _ := phone.sync(hub)
	_, down := laptop.sync(hub)
	equal(t, []any{len(up)+len(down) < 5000, laptop.export() == phone.export()}, []any{true, true})
}

package synctest

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/store"
)

func TestACompactionKeepsLiveWhatAnotherDeviceHadAdded(t *testing.T) {
	hub, laptop, phone := pair(t, "a b")
	laptop.say("c d")
	must(phone.Compact("s", turns("summary"), store.CompactOptions{Through: "b"}))
	converge(hub, laptop, phone)
	equal(t, phone.Live("s"), "summary c d")
	must(phone.Undo("s", store.Guard{}))
	converge(hub, laptop, phone)
	equal(t, laptop.Live("s"), "a b c d")
}

func TestARestoreFindsTheSameNewestLeafOnEveryDevice(t *testing.T) {
	hub, laptop, phone := pair(t, "a")
	laptop.say("older")
	phone.say("newer")
	converge(hub, laptop, phone)
	for _, d := range []*device{laptop, phone} {
		must(d.Restore("s", "a", store.Guard{}))
		equal(t, d.Live("s"), "a newer")
	}
}

func TestTheGapCannotBeChangedSinceItDoesNotTravel(t *testing.T) {
	hub, laptop, phone := pair(t, "a")
	must(laptop.DeleteSession("s"))
	must(0, laptop.Purge("s"))
	phone.say("b")
	converge(hub, laptop, phone)
	gap := laptop.Read("s", store.ReadOptions{})[0].ID
	_, revised := laptop.Revise("s", gap, store.Text("system", "recap"), store.ReviseOptions{})
	_, removed := laptop.RemoveMessage("s", gap, store.Guard{})
	_, redacted := laptop.Redact("s", gap, store.RedactOptions{Confirm: true})
	for _, err := range []error{revised, removed, redacted} {
		equal(t, errors.Is(err, store.ErrInvalid), true)
	}
}

func TestACompactionOfPurgedTurnsDoesNotHideANewOneWithTheSameID(t *testing.T) {
	for _, write := range []func(*device){
		func(d *device) { must(d.Append("s", slices.Repeat(turns("b=again"), 2), store.AppendOptions{})) },
		func(d *device) {
			must(d.Append("s", slices.Repeat(turns("b=again"), 2), store.AppendOptions{ParentID: new("c")}))
		},
		func(d *device) { must(d.Amend("s", store.Amendment{After: "c", Messages: turns("b=again")})) },
	} {
		hub, laptop, phone := pair(t, "a b")
		must(laptop.DeleteSession("s"))
		must(0, laptop.Purge("s"))
		phone.say("c")
		must(phone.Compact("s", nil, store.CompactOptions{Through: "b"}))
		converge(hub, laptop, phone)
		want := phone.Live("s") + " again"
		write(phone)
		phone.say("b=again") // a repeat
		converge(hub, laptop, phone)
		equal(t, laptop.Live("s"), want)
	}
}

func TestALaterRestoreOfASummaryBeatsAnEarlierRewind(t *testing.T) {
	hub, laptop, phone := pair(t, "a b")
	must(laptop.Compact("s", turns("summary"), store.CompactOptions{Through: "b"}))
	converge(hub, laptop, phone)
	must(laptop.Rewind("s", "summary", store.Guard{ConfirmEmpty: true}))
	must(phone.Restore("s", "a", store.Guard{}))
	converge(hub, laptop, phone)
	equal(t, laptop.Live("s"), "a b")
}

func TestADraftThatIsOpenElsewhereDoesNotWidenARedaction(t *testing.T) {
	hub, laptop, phone := pair(t, "a")
	must(laptop.PatchDraft("s", "b", store.DraftPatch{Ops: []store.Op{store.Op(`{"op":"append","path":"/content","text":"secret"}`)}}))
	converge(hub, laptop, phone)
	must(laptop.SealDraft("s", "b", nil, store.Guard{}))
	must(laptop.Redact("s", "b", store.RedactOptions{Confirm: true}))
	must(laptop.Replace("s", turns("a b=harmless"), laptop.Seen("s")))
	converge(hub, laptop, phone)
	equal(t, phone.Live("s"), "a harmless")
}

func TestARedactionTakesAnEditedVersionFromEveryDeviceEvenInTheTrash(t *testing.T) {
	hub, laptop, phone := pair(t, "a b first=hunter2")
	must(laptop.Append("s", turns("second=hunter2,sorry"), store.AppendOptions{ParentID: new("b")}))
	must(laptop.DeleteSession("s"))
	converge(hub, laptop, phone)
	must(phone.Redact("s", "second", store.RedactOptions{Confirm: true}))
	converge(hub, phone, laptop)
	equal(t, []any{strings.Contains(hub.Dump()+laptop.Dump(), "hunter2"), laptop.shelves()}, []any{false, [2]int{0, 1}})
}

func TestADraftThatTwoDevicesContinueKeepsBothEndings(t *testing.T) {
	hub, laptop, phone := pair(t, "a")
	patch := func(d *device, seq int, text string) {
		must(d.PatchDraft("s", "r", store.DraftPatch{Seq: seq, Ops: []store.Op{store.AppendText("/content", text)}}))
	}
	patch(laptop, 1, "so")
	converge(hub, laptop, phone)
	patch(phone, 2, "-phone")
	patch(laptop, 2, "-lap")
	patch(laptop, 3, "top")
	converge(hub, laptop, phone)
	equal(t, []string{hub.Live("s"), must(hub.Revisions("s", "r"))[0].Text()}, []string{"a so-phone", "so-laptop"})
}

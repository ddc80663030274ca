package synctest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

// hermesLine has a row for each letter of states: live, compacted or rewound. A dash leaves its row out.
func hermesLine(states string) string {
	var rows []string
	for i, state := range states {
		if state != '-' {
			rows = append(rows, fmt.Sprintf(`{"id":%d,"role":"user","content":"%[1]d","timestamp":%d,"active":%t,"compacted":%t}`,
				i+1, 1_700_000_000+i, state == 'l', state == 'c'))
		}
	}
	return `{"id":"s","source":"cli","started_at":1700000000,"messages":[` + strings.Join(rows, ",") + "]}"
}

func (d *device) load(file string) { d.Handle(storetest.Request("POST /api/import", file)) }

// shape gives each row's parent and state, in the order of an export.
func (d *device) shape() (shape string) {
	for m, err := range must(d.Snapshot("s")).Messages(true) {
		shape += fmt.Sprint(must(m, err).ID, "<", m.ParentID, " ", m.State, ", ")
	}
	return shape
}

func TestAFullerExportGivesTheTreeThatItWouldAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		var states string
		for _, letters := range []string{"ccr", "llr"} {
			for range random.IntN(6) {
				states += string(letters[random.IntN(3)])
			}
		}
		states += "l"
		hub, laptop, phone, alone := newDevice(t, "hub"), newDevice(t, "laptop"), newDevice(t, "phone"), newDevice(t, "alone")
		liveOnly := hermesLine(strings.NewReplacer("c", "-", "r", "-").Replace(states))
		laptop.load(liveOnly)
		converge(hub, laptop, phone)
		laptop.load(hermesLine(states))
		alone.load(hermesLine(states))
		converge(hub, laptop, phone)
		equal(t, phone.shape(), alone.shape())

		backup := laptop.export()
		laptop.load(hermesLine(states))
		laptop.load(liveOnly)
		equal(t, laptop.export(), backup)
		restored := newDevice(t, "restored")
		restored.load(backup)
		equal(t, restored.export(), backup)
	}
}

func TestFillingInThePastKeepsTheUsersEditsAndJoinsEarlierImports(t *testing.T) {
	d := newDevice(t, "laptop")
	d.load(hermesLine("ll"))
	d.load(hermesLine("--ll"))
	must(d.Revise("s", "3", store.Text("user", "mine"), store.ReviseOptions{}))
	d.say("more")
	d.load(hermesLine("ccll"))
	equal(t, d.States("s"), "1:compacted 2:compacted mine:live 4:live more:live")
	must(d.Restore("s", "1", store.Guard{}))
	equal(t, d.Live("s"), "1 2 mine 4 more")
}

func TestAnOlderExportDoesNotReviseWhatAFullerOneBrought(t *testing.T) {
	d := newDevice(t, "laptop")
	d.load(hermesLine("--ll"))
	d.load(strings.Replace(hermesLine("ccllll"), `"content":"5"`, `"content":"new"`, 1))
	d.load(hermesLine("--lll"))
	equal(t, d.Live("s"), "3 4 new 6")
}

func TestALaterExportGoesOnAfterACompaction(t *testing.T) {
	hub, laptop, phone := newDevice(t, "hub"), newDevice(t, "laptop"), newDevice(t, "phone")
	laptop.load(hermesLine("ll"))
	must(laptop.Compact("s", turns("summary"), store.CompactOptions{Through: "2"}))
	converge(hub, laptop, phone)
	compacted := phone.export()
	phone.load(hermesLine("ll"))
	equal(t, phone.export(), compacted)
	phone.load(hermesLine("llll"))
	converge(hub, laptop, phone)
	equal(t, laptop.Live("s"), "summary 3 4")
}

func TestAnotherExportOfTheSameMessagesDoesNotUndoADeletion(t *testing.T) {
	for _, purge := range []bool{false, true} {
		hub, laptop, phone := newDevice(t, "hub"), newDevice(t, "laptop"), newDevice(t, "phone")
		laptop.load(hermesLine("llll"))
		must(laptop.DeleteSession("s"))
		if purge {
			must(0, laptop.Purge("s"))
		}
		phone.load(hermesLine("ll"))
		converge(hub, laptop, phone)
		equal(t, len(must(phone.Sessions(store.ListOptions{})).Sessions), 0)
	}
}

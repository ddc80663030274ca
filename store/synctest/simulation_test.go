package synctest

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/store"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the simulation")
	seeds     = flag.Uint64("seeds", 200, "how many seeds to simulate; with 1, a failure prints every step")
	steps     = flag.Int("steps", 120, "the steps in each")
)

func TestFiveReplicasConvergeAndLoseNothingOverABadNetwork(t *testing.T) { simulate(t, false) }

func TestFiveReplicasConvergeAndLoseNothingThroughAHubThatCannotRead(t *testing.T) { simulate(t, true) }

func simulate(t *testing.T, encrypted bool) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, seed)
			if encrypted {
				w.encrypt()
			}
			defer func() {
				if t.Failed() && *seeds == 1 {
					t.Log("\n" + strings.Join(w.log, "\n"))
				}
			}()
			for i := range *steps {
				if i+1 == w.moveAt {
					w.startMove()
				}
				w.step()
				if d := w.devices[1]; i%2 == 0 {
					d.MustBeFollowable(sessions[0])
				} else if i%6 == 1 { // which fills its index, so that merges must keep that right
					w.devices[2].MustFindAll("w")
				}
			}
			w.finish()
		})
	}
}

// world is a hub, four devices and the network between them. This file moves it, writes_test.go has what
// its people do, and ledger_test.go says what may go missing.
type world struct {
	*rand.Rand
	*ledger
	t       *testing.T
	hub     *device
	devices []*device // the hub first, unless it cannot read
	// key is that of an encrypted account, and moveAt the step at which the account gets it, or 0 if it starts with it.
	key    string
	moveAt int
	log    []string
	n      int
	// longText is how long a text must be to fill chunks.
	longText int
	// restores says whether people import with restore_deleted, which overrules purges.
	restores bool

	// inFlight has requests and replies that may arrive at any time, or twice.
	inFlight []func()
	// files has an earlier copy of each device's file, and exports the backups that were made.
	files   map[*device][]byte
	exports []string
	drafts  map[*device]*draft
}

var sessions = []string{"s1", "s2", "f1"}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), ledger: newLedger(t), t: t, files: map[*device][]byte{}, drafts: map[*device]*draft{}}
	if seed%8 != 0 {
		t.Cleanup(limits.Shrink(w.IntN))
	}
	w.longText, w.restores = min(limits.StringBytes, limits.InlineBytes, 20*limits.ChunkBytes)+100, w.IntN(2) == 0
	for _, name := range []string{"hub", "a", "b", "c", "d"} {
		d := newDevice(t, name)
		d.Wait(pick(w, []time.Duration{0, 0, 0, time.Minute, -time.Hour, 365 * day, -365 * day}))
		w.devices, w.files[d] = append(w.devices, d), d.backup()
	}
	w.hub = w.devices[0]
	return w
}

func pick[T any](w *world, from []T) T { return from[w.IntN(len(from))] }

func (w *world) note(format string, args ...any) { w.log = append(w.log, fmt.Sprintf(format, args...)) }

// all returns the hub and the devices.
func (w *world) all() []*device { return slices.Compact(append([]*device{w.hub}, w.devices...)) }

func (w *world) step() {
	for _, d := range w.all() {
		d.Wait(time.Duration(1+w.IntN(900_000)) * time.Microsecond)
	}
	d := pick(w, w.devices)
	switch roll := w.IntN(110); {
	case roll < 48:
		w.edit(d, pick(w, sessions))
	case roll < 64:
		w.tidy(d, pick(w, sessions))
	case roll < 82 && d != w.hub:
		w.sync(d)
	case roll < 90 && d != w.hub:
		w.send(d)
	case roll < 99 && len(w.inFlight) > 0:
		pick(w, w.inFlight[max(len(w.inFlight)-4, 0):])()
	case roll < 99:
	case roll < 103:
		jump := pick(w, []time.Duration{8 * day, 31 * day, 31 * day, -31 * day})
		d = pick(w, w.all())
		w.note("the clock of %s jumps by %v", d.name, jump)
		d.Wait(jump)
		w.tend(d)
	case roll < 105:
		d = pick(w, w.all())
		w.note("%s crashes", d.name)
		d.restart()
	case roll < 107:
		w.note("%s is backed up", d.name)
		if w.key != "" && d == w.devices[0] {
			w.files[w.hub] = w.hub.backup()
		}
		w.files[d], w.exports = d.backup(), append(w.exports, d.export())
	case roll == 107:
		w.note("the file of %s is put back", d.name)
		w.overwrite(d, w.files[d])
	case roll == 108:
		w.note("the file of the hub is put back")
		w.overwrite(w.hub, w.files[w.hub])
	case d != w.hub:
		from := pick(w, w.devices[1:])
		w.note("%s becomes a copy of %s", d.name, from.name)
		w.overwrite(d, from.backup())
	}
}

// sync runs to the end. Now and then one side cannot read one session meanwhile.
func (w *world) sync(d *device) {
	if w.key != "" && w.IntN(6) == 0 {
		w.syncWithTrouble(d)
	} else if w.IntN(8) > 0 {
		w.note("%s syncs", d.name)
		w.syncWithConsent(d)
	} else {
		side := pick(w, []*device{d, w.hub})
		side.unreadable = pick(w, sessions)
		w.note("%s syncs while %s cannot read %s", d.name, side.name, side.unreadable)
		w.syncWithConsent(d)
		side.unreadable = ""
	}
	w.observe(d, nil)
	w.observe(w.hub, nil)
}

// startAhead begins a sync as a browser does, which sends each request before it takes the last reply.
func (w *world) startAhead(d *device) {
	var reply []byte
	var p store.SyncProgress
	serve := func(request []byte, err error) []byte {
		if !w.check(d, err) || request == nil {
			return nil
		}
		reply, err := w.hub.ServeSync(request, "me")
		w.check(d, err)
		return reply
	}
	for i := 0; !p.Done && (i < 3 || p.Ahead); i++ {
		if !p.Ahead {
			reply = serve(d.SyncRequest(d.options))
		}
		if reply == nil {
			return
		}
		next := serve(d.SyncAhead(reply))
		var err error
		if p, err = d.SyncReply(reply); !w.check(d, err) {
			return
		}
		reply = next
	}
}

func (w *world) syncWithConsent(d *device) {
	if w.IntN(2) == 0 {
		w.startAhead(d)
	}
	o := d.options
	for range 3 {
		_, _, err := d.syncAs(w.hub, o, "me")
		if w.check(d, err); !errors.Is(err, store.ErrNeedsConfirmation) {
			return
		}
		o.Consent = true
	}
	w.t.Fatalf("%s keeps asking for consent", d.name)
}

// check fails the test at an error that this world does not allow, and reports whether there was none.
func (w *world) check(d *device, err error) bool {
	if err != nil {
		w.note("%s: %v", d.name, err)
	}
	if !w.mayFail(err) {
		w.t.Fatalf("%s: %v", d.name, err)
	}
	return err == nil
}

// overwrite replaces a device's file, which loses whatever was only there.
func (w *world) overwrite(d *device, file []byte) {
	d.restore(file)
	delete(w.drafts, d)
	w.replaced(d)
}

func (w *world) send(d *device) {
	if request, err := d.SyncRequest(d.options); w.check(d, err) {
		w.post(d, request)
	}
}

func (w *world) post(d *device, request []byte) {
	sender := d.Store
	w.note("%s sends a request", d.name)
	w.inFlight = append(w.inFlight, func() {
		w.note("a request of %s arrives", d.name)
		reply, err := w.hub.ServeSync(request, "me")
		if !w.check(d, err) {
			return
		}
		w.observe(w.hub, nil)
		w.inFlight = append(w.inFlight, func() {
			if d.Store == sender {
				w.note("a reply to %s arrives", d.name)
				if w.IntN(4) > 0 {
					if ahead, err := d.SyncAhead(reply); w.check(d, err) && ahead != nil {
						w.post(d, ahead)
					}
				}
				_, err := d.SyncReply(reply)
				w.check(d, err)
				w.observe(d, nil)
			}
		})
	})
}

// finish syncs until nothing moves, and has the ledger check the outcome.
func (w *world) finish() {
	for _, d := range w.devices {
		d.restart() // which tries blocked sessions again
	}
	clients := w.all()[1:]
	for _, d := range clients {
		w.syncWithConsent(d)
	}
	settle(w.hub, clients...)
	for _, d := range w.devices {
		w.observe(d, nil)
	}
	if w.checkOutcome(w.devices[0]); w.key != "" {
		w.checkBlindHub()
	}
}

func failure(err error) string {
	if err == nil {
		return ""
	}
	return store.AsError(err).Code
}

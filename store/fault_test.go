package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chatkeep/chatkeep/internal/faultvfs"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

// soak is how many times longer the fault tests run.
func soak() int {
	n, _ := strconv.Atoi(os.Getenv("CHATKEEP_SOAK"))
	return max(n, 1)
}

// trial is one run of a program on a disk. Its first failure ends it.
type trial struct{ cleanups []func() }

type failure struct{ error }

func (*trial) Helper()                             {}
func (r *trial) Cleanup(f func())                  { r.cleanups = append(r.cleanups, f) }
func (r *trial) Errorf(format string, args ...any) { r.Fatalf(format, args...) }
func (*trial) Fatalf(format string, args ...any)   { panic(failure{fmt.Errorf(format, args...)}) }

func try(run func(*trial)) (err error) {
	r := new(trial)
	defer func() {
		switch p := recover().(type) {
		case nil:
		case failure:
			err = p.error
		case *store.Error:
			err = p
		default:
			panic(p)
		}
	}()
	run(r)
	for _, cleanup := range r.cleanups {
		cleanup()
	}
	return nil
}

func mount(t storetest.T, disk *faultvfs.Disk, ids string) *storetest.Store {
	conn, err := disk.Connect()
	if err != nil {
		t.Fatalf("connecting: %v", err)
	}
	return storetest.On(t, conn, ids)
}

// visible returns all that a caller can learn of a store without writing to it.
func visible(s *storetest.Store) string {
	var all []byte
	if must(s.Info()).KeyID != "" {
		return string(decrypted(s))
	}
	for _, target := range []string{"/api/export", "/api/sessions?archived=include", "/api/audit"} {
		all = append(all, s.Handle(storetest.Request("GET "+target, nil)).Body...)
	}
	if !must(s.Info()).Closed {
		all = fmt.Append(all, s.Texts(`SELECT client FROM clients`), s.Texts(`SELECT DISTINCT key FROM receipts`))
	}
	return string(all)
}

// ordeal puts one write through every fault.
type ordeal struct {
	write
	disk          *faultvfs.Disk // before the write
	before, after string
	// onConnect is run on the connection that writes.
	onConnect string
}

var failedIOs, powerCuts atomic.Int64

func newOrdeal(t *testing.T, base *faultvfs.Disk, w write) *ordeal {
	o, disk := &ordeal{write: w}, base.Copy()
	s := mount(t, disk, "setup")
	if w.setUp != nil {
		w.setUp(s)
	}
	s.Damaged, o.before = true, visible(s)
	if strings.Contains(w.body, "VERSION") {
		o.body = strings.Replace(w.body, "VERSION", s.Seen("s").ExpectedVersion, 1)
	}
	must(0, s.Close())
	o.disk = disk.Copy()
	s = mount(t, disk, "id")
	if err := o.send(s); err != nil {
		t.Fatal(err)
	}
	s.Damaged, o.after = true, visible(s)
	if (o.after == o.before) != w.unseen || w.erases && !bytes.Contains(o.disk.Bytes(), []byte(secret)) {
		t.Fatal("the write does not do what its test assumes")
	}
	return o
}

// judge checks that the write is whole or absent, and whole if it was acknowledged.
func (o *ordeal) judge(r *trial, s *storetest.Store, acknowledged bool) (whole bool) {
	now := visible(s)
	switch {
	case now != o.after && now != o.before:
		r.Fatalf("the write is half made:\n%s\nwant\n%s", now, o.after)
	case now != o.after && acknowledged:
		r.Fatalf("an acknowledged write is lost")
	}
	if found := s.Texts(`PRAGMA integrity_check`); found[0] != "ok" {
		r.Fatalf("the file is damaged: %v", found)
	}
	s.Damaged = must(s.Info()).Closed // which Check refuses
	return now == o.after
}

// finish checks that upkeep completes an erasure that was cut short.
func (o *ordeal) finish(r *trial, s *storetest.Store, disk *faultvfs.Disk) {
	if !o.erases {
		return
	}
	if !s.Damaged {
		s.MustBeSound()
	}
	if must(0, s.Tend()); bytes.Contains(disk.Bytes(), []byte(secret)) {
		r.Fatalf("erased text is still on the disk after upkeep")
	}
}

// cutPower cuts the power before each I/O that changes the disk, and after the last.
func (o *ordeal) cutPower() error {
	var verdict error
	random, seen, n := rand.New(rand.NewPCG(1, 2)), map[uint64]bool{}, 0
	examine := func(disk *faultvfs.Disk, acknowledged bool) {
		chances := []float64{0, []float64{1, 0.5, 0.97}[n%3]}
		for len(chances) <= soak() {
			chances = append(chances, []float64{1, 0.5, 0.97, 0.999}[len(chances)%4])
		}
		for _, chance := range chances {
			after := disk.PowerCut(random, chance)
			sum := after.Sum()
			if verdict != nil || seen[sum] && !acknowledged {
				continue
			}
			seen[sum] = true
			powerCuts.Add(1)
			if err := try(func(r *trial) {
				if s := mount(r, after, "id"); o.judge(r, s, acknowledged) {
					o.finish(r, s, after)
				}
			}); err != nil {
				verdict = fmt.Errorf("power cut at I/O %d, keeping %v of what was not synced: %w", n, chance, err)
			}
		}
	}
	err := try(func(r *trial) {
		disk := o.disk.Copy()
		s := mount(r, disk, "id")
		if o.onConnect != "" {
			must(0, s.SQL(o.onConnect))
		}
		acknowledged := false
		disk.Before = func(op faultvfs.Op) error {
			if n++; op != faultvfs.Read {
				examine(disk, acknowledged)
			}
			return nil
		}
		must(0, o.send(s))
		s.Damaged, acknowledged = true, true
		examine(disk, true)
		if !o.closing {
			disk.Before = nil
		}
	})
	return errors.Join(err, verdict)
}

// failEach fails the first I/O, then the second, and so on: alone or, in turn, with all that follow it.
func (o *ordeal) failEach() error {
	for round := range min(soak(), 3) {
		for n, reached := 1, true; reached; n++ {
			lasting, cause := (n+round)%3 != 0, []error{faultvfs.ErrIO, faultvfs.ErrNoSpace}[(n+round)%3%2]
			if err := try(func(r *trial) { reached = o.fail(r, n, lasting, cause) }); err != nil {
				return fmt.Errorf("I/O %d fails with %q, lasting %v: %w", n, cause.Error(), lasting, err)
			}
		}
	}
	return nil
}

func (o *ordeal) fail(r *trial, n int, lasting bool, cause error) (reached bool) {
	disk := o.disk.Copy()
	s := mount(r, disk, "id")
	disk.Before = func(op faultvfs.Op) error {
		if n--; n > 0 || n < 0 && !lasting {
			return nil
		} else if op != faultvfs.Write {
			return faultvfs.ErrIO
		}
		return cause
	}
	err := o.send(s)
	disk.Before = nil
	if err != nil && !errors.Is(err, store.ErrUnavailable) && !errors.Is(err, store.ErrStorageFull) {
		r.Fatalf("the caller is told %q", err)
	}
	if n <= 0 {
		failedIOs.Add(1)
	}
	// The same store goes on.
	if o.judge(r, s, err == nil) && err != nil && !o.unseen && !o.readsBack {
		r.Fatalf("the write failed with %q, and yet was made", err)
	}
	if o.run == nil {
		s.RestartIDs()
	}
	must(0, o.send(s))
	o.judge(r, s, true)
	o.finish(r, s, disk)
	return n <= 0
}

func TestEveryWriteIsWholeOrAbsentWhereverTheDiskFailsOrLosesPower(t *testing.T) {
	base, usual := history(t), limits.SpareRows
	limits.SpareRows = 0 // so that these short sessions are read as long ones are
	t.Cleanup(func() {
		limits.SpareRows = usual
		t.Logf("soak: %d failed I/Os and %d power cuts in %d kinds of write", failedIOs.Load(), powerCuts.Load(), len(writes))
	})
	for _, w := range slices.Concat(writes, encryptedWrites()) {
		t.Run(strings.ReplaceAll(w.target, "/", " "), func(t *testing.T) {
			t.Parallel()
			o := newOrdeal(t, base, w)
			if err := errors.Join(o.cutPower(), o.failEach()); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestPowerCutsLoseAnAcknowledgedWriteOnceTheFlushIsRemoved(t *testing.T) {
	o := newOrdeal(t, history(t), writes[0])
	o.onConnect = `PRAGMA synchronous = NORMAL` // in WAL mode: no flush at a commit
	if err := o.cutPower(); err == nil || !strings.Contains(err.Error(), "an acknowledged write is lost") {
		t.Fatalf("got %v", err)
	}
}

// openThrough opens a store on a disk while each I/O in turn fails, or is the last before a power cut.
// It then has check look at the store.
func openThrough(t *testing.T, base *faultvfs.Disk, check func(*storetest.Store)) {
	random, seen, count := rand.New(rand.NewPCG(3, 4)), map[uint64]bool{}, 0
	examine := func(what string, disk *faultvfs.Disk) {
		if seen[disk.Sum()] {
			return
		}
		seen[disk.Sum()] = true
		count++
		if err := try(func(r *trial) {
			s := mount(r, disk, "id")
			equal(t, s.Texts(`SELECT * FROM pragma_journal_mode, pragma_auto_vacuum WHERE auto_vacuum = 2`), []string{"wal"})
			check(s)
		}); err != nil {
			t.Fatalf("%s: %v", what, err)
		}
	}
	for n, reached := 1, true; reached; n++ {
		disk, left := base.Copy(), n
		disk.Before = func(faultvfs.Op) error {
			if left--; left != 0 {
				return nil
			}
			for i := range 1 + soak() {
				examine(fmt.Sprintf("power cut at I/O %d", n), disk.PowerCut(random, []float64{0, 0.97, 1, 0.5}[i%4]))
			}
			return faultvfs.ErrIO
		}
		var s *store.Store
		conn, err := disk.Connect()
		if err == nil {
			s, err = store.Open(conn, nil)
		}
		reached, disk.Before = left <= 0, nil
		if err == nil {
			must(0, s.Close())
		} else if code := store.AsError(err).Code; code != store.ErrUnavailable.Code {
			t.Fatalf("I/O %d fails, and the caller is told %q", n, err)
		}
		examine(fmt.Sprintf("I/O %d fails", n), disk.Copy())
	}
	t.Logf("soak: %d states of the disk in %s", count, t.Name())
}

func TestAStoreWhoseCreationWasCutShortOpens(t *testing.T) {
	openThrough(t, new(faultvfs.Disk), func(s *storetest.Store) { s.Chat("s", "a b") })
}

func TestAMigrationThatWasCutShortRunsOnceAndLosesNothing(t *testing.T) {
	base := history(t)
	var before string
	must(0, try(func(r *trial) { before = visible(mount(r, base.Copy(), "id")) }))
	store.AddMigration(t, `ALTER TABLE messages ADD COLUMN migrated INTEGER NOT NULL DEFAULT 0`,
		`UPDATE messages SET migrated = migrated + 1`, `CREATE TABLE copies AS SELECT * FROM messages`)
	openThrough(t, base, func(s *storetest.Store) {
		equal(t, visible(s), before)
		equal(t, s.Texts(`SELECT migrated || '' FROM messages UNION SELECT migrated || '' FROM copies`), []string{"1"})
	})
}

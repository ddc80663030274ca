package sqlite

import (
	"errors"
	"fmt"
	"strconv"
	"time"
)

// BusyTimeout is how long a call waits for another process to finish writing.
const BusyTimeout = 30 * time.Second

// FlushDrive has macOS flush the drive's own cache, as a plain fsync does on other systems. It covers
// checkpoints as well as commits: https://sqlite.org/pragma.html#pragma_checkpoint_fullfsync.
const FlushDrive = `PRAGMA fullfsync = ON`

// Querier is the part of [Conn] that [File] and [Managed] build on.
type Querier interface {
	Query(sql string, args []any, each func(Row)) error
}

// Room is an engine's way to take disk space before it is needed.
type Room interface {
	// Hold makes sure that the database file can grow to one size and its log to another, whatever
	// else fills the disk. It fails with [ErrFull] if it cannot.
	Hold(database, log int64) error
	// Release makes all that is held available to the two files.
	Release() error
}

// File is most of a [Conn], for the engines that own a database file and may run pragmas and BEGIN,
// which a Durable Object may not.
type File struct {
	q         Querier
	room      Room // nil where no disk can fill
	pageBytes int64
	// size is the database's at the last Reserve, and mustRefill says that the reserve must be held again after the commit.
	size       int64
	mustRefill bool
	// held is what [Room.Hold] last granted, and trusted for how many more writes it need not be asked the same.
	held    [2]int64
	trusted int
	// released says that the reserve is being spent. Until then every write leaves all of it.
	released bool
}

// NewFile makes a fresh connection durable and its deletes real. room may be nil.
// An engine without shared memory must be exclusive: https://sqlite.org/wal.html#noshm.
func NewFile(q Querier, exclusive bool, room Room) (*File, error) {
	if exclusive {
		if err := run(q, `PRAGMA locking_mode = EXCLUSIVE`); err != nil {
			return nil, err
		}
	}
	tables, err := number(q, `SELECT count(*) FROM sqlite_schema`)
	if err == nil {
		err = run(q, `PRAGMA synchronous = FULL`, `PRAGMA secure_delete = ON`, `PRAGMA temp_store = MEMORY`)
	}
	if err == nil && tables == 0 {
		// These stay with the file. Setting them is a write, which another program's database must be spared.
		err = run(q, `PRAGMA page_size = 4096`, `PRAGMA auto_vacuum = INCREMENTAL`, `PRAGMA journal_mode = WAL`)
	}
	if err == nil {
		err = run(q, `PRAGMA cache_size = -16384`)
	}
	f := &File{q: q}
	if err == nil {
		f.pageBytes, err = number(q, `PRAGMA page_size`)
	}
	if err != nil {
		return nil, err
	}
	return f, q.Query(`SELECT journal_mode FROM pragma_journal_mode`, nil, func(r Row) {
		if r.Text(0) == "wal" { // and so not in memory
			f.room = room
		}
	})
}

const reloadSchema = `PRAGMA writable_schema = RESET`

// Transact implements [Conn.Transact] with BEGIN and COMMIT.
func (f *File) Transact(write bool, fn func() error) (err error) {
	begin := `BEGIN`
	if write {
		begin = `BEGIN IMMEDIATE`
	}
	if err := run(f.q, begin); err != nil {
		return err
	}
	committing := false
	defer func() {
		if (!committing || err != nil) && run(f.q, `ROLLBACK`) != nil {
			// SQLite rolled back by itself, perhaps in the middle of FTS5, which then trusts counts that
			// it failed to read. Loading the schema again gives it a fresh start.
			_ = run(f.q, reloadSchema)
		}
		// A commit that failed may be whole in the log, where a crash would bring it back. One that ran
		// out of room has also filled the log.
		failed := write && err != nil && (committing || errors.Is(err, ErrFull))
		if failed {
			_ = f.emptyLog()
		}
		if failed || f.mustRefill {
			f.refill()
		}
	}()
	if err := fn(); err != nil {
		return err
	}
	committing = true
	return run(f.q, `COMMIT`)
}

// Reserve implements [Conn.Reserve]. A commit only reaches the log, so it also holds the room that
// the database file needs to take that commit in. The log can therefore always be emptied.
func (f *File) Reserve(share float64) error {
	if f.room == nil {
		return nil
	}
	pages, err := number(f.q, `PRAGMA page_count`)
	if err != nil {
		return err
	}
	size := pages * f.pageBytes
	f.size, f.mustRefill = size, f.size != 0 && size > f.size+mib
	if !f.released {
		share = 1 // or other programs could take what a lesser share gives up
	}
	f.mustRefill = f.mustRefill || share > 0 && share < 1
	growth, log := reserveFor(size)
	want := [2]int64{inSteps(size + part(growth, share)), inSteps(part(log, share))}
	if f.trusted--; f.trusted >= 0 && want == f.held {
		return nil
	}
	f.held, f.trusted = want, 0
	if err = f.room.Hold(want[0], want[1]); err == nil {
		f.trusted = 16 // an automatic checkpoint or another process may give some of it back
	}
	return err
}

// refill holds the reserve again, as far as there is room, and no more than the database now needs.
func (f *File) refill() {
	f.trusted, f.released = 0, false
	_ = f.Reserve(1) // the next write asks again
	f.mustRefill = false
}

// Release implements [Conn.Release].
func (f *File) Release() error {
	f.released = true
	if f.room != nil {
		if err := f.room.Release(); err != nil {
			return err
		}
	}
	return f.checkpoint()
}

// Discard implements [Conn.Discard].
func (f *File) Discard(drop func()) (err error) {
	if err := run(f.q, `PRAGMA secure_delete = FAST`); err != nil {
		return err
	}
	defer func() { err = run(f.q, `PRAGMA secure_delete = ON`) }()
	drop()
	return nil
}

// Reclaim implements [Conn.Reclaim].
func (f *File) Reclaim() error {
	defer f.refill()
	if err := f.vacuum(); err != nil {
		return err
	}
	// A cached page may have erased text in its unused part, and would take that into the log again.
	return run(f.q, `PRAGMA shrink_memory`)
}

// Shrink implements [Shrinker]. It leaves any failure for Reclaim to deal with.
func (f *File) Shrink(pages int) bool {
	const countFree = `PRAGMA freelist_count`
	before, err := number(f.q, countFree)
	if err != nil || before <= int64(pages) || run(f.q, `PRAGMA incremental_vacuum(`+strconv.Itoa(pages)+`)`) != nil {
		return false
	}
	after, err := number(f.q, countFree)
	return err == nil && after < before
}

// vacuum gives every free page back. Moving a page takes log, so it moves no more at once than fit.
func (f *File) vacuum() error {
	tight := false
	for pages, before := 4096, int64(-1); ; {
		if err := f.emptyLog(); err != nil {
			return err
		}
		free, err := number(f.q, `PRAGMA freelist_count`)
		if err != nil || free == 0 || free == before { // a file that was made without auto_vacuum never shrinks
			return err
		}
		switch err := run(f.q, `PRAGMA incremental_vacuum(`+strconv.Itoa(pages)+`)`); {
		case err == nil:
			before = free
		case !errors.Is(err, ErrFull) || pages == 1:
			return err
		case tight:
			pages /= 4
		default:
			if err := f.Release(); err != nil {
				return err
			}
			tight = true
		}
	}
}

func (f *File) emptyLog() error {
	err := f.checkpoint()
	if errors.Is(err, ErrFull) {
		return f.Release()
	}
	return err
}

// EmptyLog is the statement that waits for other processes, copies the whole log and cuts it to nothing.
const EmptyLog = `PRAGMA wal_checkpoint(TRUNCATE)`

func (f *File) checkpoint() error {
	f.trusted = 0
	blocked, err := number(f.q, EmptyLog)
	if err == nil && blocked != 0 {
		return fmt.Errorf("%w: another process is reading the log", ErrBusy)
	}
	return err
}

func number(q Querier, sql string) (n int64, err error) {
	err = q.Query(sql, nil, func(r Row) { n = r.Int(0) })
	return n, err
}

func run(q Querier, statements ...string) error {
	for _, sql := range statements {
		if err := q.Query(sql, nil, nil); err != nil {
			return err
		}
	}
	return nil
}

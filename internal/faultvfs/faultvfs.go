// Package faultvfs is a disk in memory for SQLite that fails, fills up and loses power on demand.
package faultvfs

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
	"github.com/chatkeep/chatkeep/store/sqlite/seal"
)

// Op is a kind of I/O.
type Op string

// The kinds of I/O.
const (
	Open     Op = "open"
	Read     Op = "read"
	Write    Op = "write"
	Truncate Op = "truncate"
	Sync     Op = "sync"
	Delete   Op = "delete"
)

// Disk holds one database, for one connection at a time. The zero value is an empty disk that works.
type Disk struct {
	// Before is called ahead of each I/O, and fails it by returning an error. A failed write is half made.
	Before func(Op) error
	// Capacity, unless it is 0, limits the sum of the files' sizes.
	Capacity int64
	// Secrets, if there are any, encrypt the files.
	Secrets *seal.Secrets

	files   map[string]*file
	reserve int64
}

// ErrIO is a failure that names no cause.
var ErrIO = errors.New("injected I/O error")

// ErrNoSpace is what a write to a full disk returns.
var ErrNoSpace = vfs.SystemError(syscall.ENOSPC, sqlite3.FULL)

const sectorBytes = 512

type file struct {
	disk *Disk
	// data is what a read sees, and durable what it was at the last sync.
	data, durable []byte
	unsynced      []change
}

// change is a write or, with no data, a truncation.
type change struct {
	offset int64
	data   []byte
}

func (c change) apply(to []byte) []byte {
	end := int(c.offset) + len(c.data)
	to = append(to, make([]byte, max(end-len(to), 0))...)
	if copy(to[c.offset:], c.data); c.data == nil {
		return to[:end]
	}
	return to
}

// Connect opens the disk's database.
func (d *Disk) Connect() (sqlite.Conn, error) {
	name := fmt.Sprint("fault", connections.Add(1))
	var files vfs.VFS = system{d}
	uri := "file:/chat.db?vfs=" + name
	if d.Secrets != nil {
		files, uri = seal.Wrap(files), fmt.Sprintf("%s&hexkey=%x", uri, d.Secrets.Key)
	}
	vfs.Register(name, native.Scrubbing(files))
	db, err := sqlite3.Open(uri)
	if err != nil {
		return nil, err
	}
	c, err := native.AdoptWithBallast(db, true, reserve{d})
	if err != nil {
		return nil, err
	}
	return conn{c.(engine), name}, nil
}

var connections atomic.Int64

// engine is all that a native connection can do.
type engine interface {
	sqlite.Conn
	sqlite.Checkpointer
	sqlite.Rebuilder
	sqlite.Shrinker
}

type conn struct {
	engine
	vfs string
}

func (c conn) Close() error {
	defer vfs.Unregister(c.vfs)
	return c.engine.Close()
}

// Used returns the sum of the files' sizes.
func (d *Disk) Used() int64 {
	used := d.reserve
	for _, f := range d.files {
		used += int64(len(f.data))
	}
	return used
}

// Bytes returns all that the files hold.
func (d *Disk) Bytes() (all []byte) {
	for _, name := range slices.Sorted(maps.Keys(d.files)) {
		all = append(all, d.files[name].data...)
	}
	return all
}

var seed = maphash.MakeSeed()

// Sum tells disks with different contents apart.
func (d *Disk) Sum() uint64 { return maphash.Bytes(seed, d.Bytes()) }

// Copy returns the disk as it would be if the program were killed now.
func (d *Disk) Copy() *Disk { return d.after(func() bool { return true }) }

// PowerCut returns the disk as it might be if power failed now. Each sector that was written since
// its file's last sync, and each truncation, has reached the disk with some probability.
func (d *Disk) PowerCut(random *rand.Rand, probability float64) *Disk {
	return d.after(func() bool { return random.Float64() < probability })
}

func (d *Disk) after(survives func() bool) *Disk {
	later := &Disk{Capacity: d.Capacity, Secrets: d.Secrets, reserve: d.reserve, files: map[string]*file{}}
	for _, name := range slices.Sorted(maps.Keys(d.files)) {
		data := bytes.Clone(d.files[name].durable)
		for _, c := range d.files[name].unsynced {
			if c.data == nil && survives() {
				data = c.apply(data)
			}
			for len(c.data) > 0 {
				n := min(int64(len(c.data)), sectorBytes-c.offset%sectorBytes)
				if survives() {
					data = change{c.offset, c.data[:n]}.apply(data)
				}
				c = change{c.offset + n, c.data[n:]}
			}
		}
		later.files[name] = &file{disk: later, data: data, durable: bytes.Clone(data)}
	}
	return later
}

func (d *Disk) before(op Op) error {
	if d.Before == nil {
		return nil
	}
	return d.Before(op)
}

// fit returns how much of a write there is room for.
func (d *Disk) fit(size, offset int64, n int) (int, error) {
	if end := size + max(d.Capacity-d.Used(), 0); d.Capacity != 0 && offset+int64(n) > end {
		return int(max(end-offset, 0)), ErrNoSpace
	}
	return n, nil
}

type system struct{ *Disk }

func (s system) Open(name string, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if err := s.before(Open); err != nil {
		return nil, flags, err
	}
	if name == "" { // a temporary file, which is on another disk
		return &file{disk: new(Disk)}, flags, nil
	}
	if s.files == nil {
		s.files = map[string]*file{}
	}
	if s.files[name] == nil {
		s.files[name] = &file{disk: s.Disk}
	}
	return s.files[name], flags, nil
}

func (s system) Delete(name string, _ bool) error {
	err := s.before(Delete)
	if err == nil {
		delete(s.files, name)
	}
	return err
}

func (s system) Access(name string, _ vfs.AccessFlag) (bool, error) { return s.files[name] != nil, nil }

func (system) FullPathname(name string) (string, error) { return name, nil }

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.disk.before(Read); err != nil {
		return 0, err
	}
	if n := copy(p, f.data[min(offset, int64(len(f.data))):]); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.disk.fit(int64(len(f.data)), offset, len(p))
	if failure := f.disk.before(Write); failure != nil {
		n, err = n/2, failure
	}
	if n > 0 {
		f.change(change{offset, bytes.Clone(p[:n])})
	}
	return n, err
}

func (f *file) Truncate(size int64) error {
	err := f.disk.before(Truncate)
	if err == nil {
		f.change(change{offset: size})
	}
	return err
}

func (f *file) change(c change) { f.data, f.unsynced = c.apply(f.data), append(f.unsynced, c) }

func (f *file) Sync(vfs.SyncFlag) error {
	if err := f.disk.before(Sync); err != nil {
		return err
	}
	for _, c := range f.unsynced {
		f.durable = c.apply(f.durable)
	}
	f.unsynced = nil
	return nil
}

func (f *file) Size() (int64, error)           { return int64(len(f.data)), nil }
func (*file) Close() error                     { return nil }
func (*file) Lock(vfs.LockLevel) error         { return nil }
func (*file) Unlock(vfs.LockLevel) error       { return nil }
func (*file) CheckReservedLock() (bool, error) { return false, nil }
func (*file) SectorSize() int                  { return sectorBytes }

func (*file) DeviceCharacteristics() vfs.DeviceCharacteristic { return vfs.IOCAP_POWERSAFE_OVERWRITE }

// reserve takes space, and keeps no bytes.
type reserve struct{ disk *Disk }

func (b reserve) WriteAt(p []byte, offset int64) (int, error) {
	n, err := b.disk.fit(b.disk.reserve, offset, len(p))
	if b.disk.reserve = max(b.disk.reserve, offset+int64(n)); err != nil {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func (b reserve) Truncate(size int64) error {
	b.disk.reserve = size
	return nil
}

func (b reserve) Size() (int64, error) { return b.disk.reserve, nil }

//go:build wasip1

package hostfiles

import (
	"errors"
	"slices"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/chatkeep/chatkeep/internal/lent"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// forDriver gives a full disk the error by which the driver knows it.
func forDriver(err error) error {
	if errors.Is(err, sqlite.ErrFull) {
		return sqlite3.FULL
	}
	return err
}

// file is the host's number for a file, which is its place in names. The host keeps all others
// away from it, so there is nothing to lock.
type file lent.File

var names = []string{
	"store", "store-wal", "store-journal", "store-reserve",
	"target", "target-wal", "target-journal", "target-reserve",
}

const (
	store  = file(lent.Database)
	log    = file(lent.Log)
	target = file(lent.Target)
)

func (f file) ReadAt(p []byte, at int64) (int, error) {
	n, err := lent.File(f).ReadAt(p, at)
	return n, forDriver(err)
}

func (f file) WriteAt(p []byte, at int64) (int, error) {
	n, err := lent.File(f).WriteAt(p, at)
	return n, forDriver(err)
}

func (f file) Size() (int64, error) {
	size, err := lent.File(f).Size()
	return size, forDriver(err)
}

func (f file) Truncate(size int64) error      { return forDriver(lent.File(f).Truncate(size)) }
func (f file) Sync(vfs.SyncFlag) error        { return forDriver(lent.File(f).Flush()) }
func (file) Close() error                     { return nil }
func (file) Lock(vfs.LockLevel) error         { return nil }
func (file) Unlock(vfs.LockLevel) error       { return nil }
func (file) CheckReservedLock() (bool, error) { return false, nil }
func (file) SectorSize() int                  { return 4096 }

func (file) DeviceCharacteristics() vfs.DeviceCharacteristic {
	return vfs.IOCAP_POWERSAFE_OVERWRITE | vfs.IOCAP_SUBPAGE_READ
}

// system is the VFS.
type system struct{}

func find(name string) (file, error) {
	if i := slices.Index(names, name); i >= 0 {
		return file(i), nil
	}
	return 0, sqlite3.CANTOPEN
}

func (system) Open(name string, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if name == "" {
		return new(vfsutil.SliceFile), flags, nil // a temporary file is in memory, but outside SQLite's small heap
	}
	f, err := find(name)
	return f, flags, err
}

func (system) Delete(name string, _ bool) error {
	f, err := find(name)
	if err != nil {
		return err
	}
	return forDriver(lent.File(f).Remove())
}

// Access is how SQLite finds a log or a hot journal to recover.
func (system) Access(name string, _ vfs.AccessFlag) (bool, error) {
	f, err := find(name)
	if err != nil {
		return false, err
	}
	size, err := f.Size()
	return size > 0, err
}

func (system) FullPathname(name string) (string, error) { return name, nil }

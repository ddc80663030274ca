package native

import (
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Scrubbing wraps a VFS so that the unused middle of each page reaches the database file as zeros.
// When the driver's SQLite, 3.54, moves rows between pages, it leaves copies of them there, which
// secure_delete never finds. The browser's 3.55 does not. A VFS that encrypts goes inside this one.
func Scrubbing(inner vfs.VFS) vfs.VFS { return scrubbingVFS{inner} }

const scrubbingOS = "chatkeep"

func init() { vfs.Register(scrubbingOS, Scrubbing(vfs.Find("os"))) }

// Reclaim implements [sqlite.Conn.Reclaim], and also scrubs the pages that Node has written.
func (c *conn) Reclaim() error {
	if err := c.File.Reclaim(); err != nil || !c.shared || c.secrets != nil {
		return err
	}
	if unscrubbed, err := c.Unscrubbed(); err != nil || !unscrubbed {
		return err
	}
	file, err := databaseFile(c.db)
	if err != nil {
		return Classify(err)
	}
	log := c.db.Filename("main").WAL()
	return Classify(c.Scrub(rawFile{file}, func() (int64, error) { return sizeOf(log) }))
}

type rawFile struct{ vfs.File }

func (f rawFile) Flush() error { return f.Sync(vfs.SYNC_FULL) }

type scrubbingVFS struct{ vfs.VFS }

func (s scrubbingVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, granted, err := vfsutil.WrapOpenFilename(s.VFS, name, flags)
	if err == nil && flags&vfs.OPEN_MAIN_DB != 0 {
		file = &scrubbingFile{File: file}
	}
	return file, granted, err
}

type scrubbingFile struct {
	vfs.File
	page []byte
	// hasReservedBytes says that pages end in bytes of some other program's, such as a checksum.
	hasReservedBytes bool
}

func (f *scrubbingFile) ReadAt(p []byte, offset int64) (int, error) {
	const reservedBytes = 20
	n, err := f.File.ReadAt(p, offset)
	if offset == 0 && n > reservedBytes {
		f.hasReservedBytes = p[reservedBytes] != 0
	}
	return n, err
}

func (f *scrubbingFile) WriteAt(p []byte, offset int64) (int, error) {
	if from, to := sqlite.Unallocated(p); from < to && !f.hasReservedBytes {
		f.page = append(f.page[:0], p...)
		clear(f.page[from:to])
		p = f.page
	}
	return f.File.WriteAt(p, offset)
}

// The driver looks for these on the outermost file.

func (f *scrubbingFile) Unwrap() vfs.File               { return f.File }
func (f *scrubbingFile) SharedMemory() vfs.SharedMemory { return vfsutil.WrapSharedMemory(f.File) }
func (f *scrubbingFile) LockState() vfs.LockLevel       { return vfsutil.WrapLockState(f.File) }
func (f *scrubbingFile) HasMoved() (bool, error)        { return vfsutil.WrapHasMoved(f.File) }
func (f *scrubbingFile) SizeHint(size int64) error      { return vfsutil.WrapSizeHint(f.File, size) }

func (f *scrubbingFile) Pragma(name, value string) (string, error) {
	return vfsutil.WrapPragma(f.File, name, value)
}

func (f *scrubbingFile) DeviceCharacteristics() vfs.DeviceCharacteristic {
	return f.File.DeviceCharacteristics() &^ vfs.IOCAP_BATCH_ATOMIC // whose methods are not passed on
}

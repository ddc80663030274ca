package seal

import (
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
	"github.com/ncruces/go-sqlite3/vfs/adiantum"
)

// Wrap encrypts a VFS's databases, logs and journals. A database must have been through [Unlock].
func Wrap(inner vfs.VFS) vfs.VFS { return adiantum.Wrap(headedVFS{inner}, nil) }

type headedVFS struct{ vfs.VFS }

func (h headedVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, granted, err := vfsutil.WrapOpenFilename(h.VFS, name, flags)
	if err == nil && flags&vfs.OPEN_MAIN_DB != 0 {
		file = headedFile{file}
	}
	return file, granted, err
}

// headedFile hides the header.
type headedFile struct{ vfs.File }

func (f headedFile) ReadAt(p []byte, at int64) (int, error) { return f.File.ReadAt(p, at+HeaderBytes) }
func (f headedFile) WriteAt(p []byte, at int64) (int, error) {
	return f.File.WriteAt(p, at+HeaderBytes)
}
func (f headedFile) Truncate(size int64) error { return f.File.Truncate(size + HeaderBytes) }

func (f headedFile) Size() (int64, error) {
	size, err := f.File.Size()
	return max(size-HeaderBytes, 0), err
}

func (f headedFile) SharedMemory() vfs.SharedMemory { return vfsutil.WrapSharedMemory(f.File) }
func (f headedFile) LockState() vfs.LockLevel       { return vfsutil.WrapLockState(f.File) }
func (f headedFile) HasMoved() (bool, error)        { return vfsutil.WrapHasMoved(f.File) }

package seal

import (
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
	"github.com/ncruces/go-sqlite3/vfs/adiantum"
)

// blockBytes is how much the cipher takes at once.
const blockBytes = 4096

// Wrap encrypts a VFS's databases, logs and journals. A database must have been through [Unlock].
func Wrap(inner vfs.VFS) vfs.VFS { return adiantum.Wrap(blockVFS{inner}, nil) }

type blockVFS struct{ vfs.VFS }

func (b blockVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, granted, err := vfsutil.WrapOpenFilename(b.VFS, name, flags)
	switch {
	case err != nil:
		return nil, granted, err
	case flags&vfs.OPEN_MAIN_DB != 0:
		return blocks{file, HeaderBytes}, granted, nil
	}
	return blocks{file, 0}, granted, nil
}

// blocks is the part of a file that the cipher sees.
type blocks struct {
	vfs.File
	start int64
}

func (f blocks) ReadAt(p []byte, at int64) (int, error)  { return f.File.ReadAt(p, f.start+at) }
func (f blocks) WriteAt(p []byte, at int64) (int, error) { return f.File.WriteAt(p, f.start+at) }
func (f blocks) Truncate(size int64) error               { return f.File.Truncate(f.start + size) }

// Size leaves out a last block that a power cut or a full disk has cut short. It cannot be decrypted, and
// SQLite gives up on a log that it cannot read to its end.
func (f blocks) Size() (int64, error) {
	size, err := f.File.Size()
	return max(size-f.start, 0) / blockBytes * blockBytes, err
}

func (f blocks) SharedMemory() vfs.SharedMemory { return vfsutil.WrapSharedMemory(f.File) }
func (f blocks) LockState() vfs.LockLevel       { return vfsutil.WrapLockState(f.File) }
func (f blocks) HasMoved() (bool, error)        { return vfsutil.WrapHasMoved(f.File) }

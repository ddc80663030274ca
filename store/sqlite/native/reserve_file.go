package native

import (
	"errors"
	"io/fs"
	"os"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Ballast is a file beside the database that holds its reserve of disk space. Its bytes mean nothing.
// A [vfs.File] is one.
type Ballast = sqlite.Ballast

// reserveSpace gives the failures of a [sqlite.BallastRoom] their class.
type reserveSpace struct{ room sqlite.BallastRoom }

func roomIn(ballast Ballast, db *sqlite3.Conn) reserveSpace {
	return reserveSpace{sqlite.BallastRoom{Ballast: ballast, DatabaseSize: func() (int64, error) {
		file, err := databaseFile(db)
		if err != nil {
			return 0, err
		}
		return file.Size()
	}}}
}

func (r reserveSpace) Hold(database, log int64) error { return Classify(r.room.Hold(database, log)) }
func (r reserveSpace) Release() error                 { return Classify(r.room.Release()) }

func databaseFile(db *sqlite3.Conn) (vfs.File, error) {
	file, err := db.FileControl("main", sqlite3.FCNTL_FILE_POINTER)
	if err != nil {
		return nil, err
	}
	return file.(vfs.File), nil
}

// reserveFile is made by the first write, so that reading, or opening another program's file, leaves nothing.
type reserveFile struct{ path string }

func (b reserveFile) WriteAt(p []byte, offset int64) (int, error) {
	file, err := os.OpenFile(b.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := file.WriteAt(p, offset)
	return n, errors.Join(err, file.Close())
}

func (b reserveFile) Truncate(size int64) error { return unlessMissing(os.Truncate(b.path, size)) }

func (b reserveFile) Size() (int64, error) { return sizeOf(b.path) }

// sizeOf gives 0 for a file that is missing.
func sizeOf(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, unlessMissing(err)
	}
	return info.Size(), nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

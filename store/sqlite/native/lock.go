//go:build unix

package native

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ncruces/go-sqlite3"

	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Between native processes, SQLite's own locks are enough. Node needs more, for two reasons: its engine for an
// encrypted database can neither take nor see those locks, and its locks on a plain one end as soon as the app
// reads or copies the file. So there are lock files beside a database:
//
//   - .NAME.ID.native-lock is an empty file, on which its process holds SQLite's read lock. Node makes one for a
//     plain database, so that this package, as it closes, does not take itself for the last and remove the log.
//     This package makes one for an encrypted database, to keep Node out.
//   - .NAME.ID.node-lock is a listening socket, which Node makes for an encrypted database to keep all others out.
//     No reading or copying can end that.
//
// A process first makes its own, and only then looks for those of others: of two that start together, at least
// one sees the other. A lock file is seen to be dead from the moment that its process ends, however it ends.
// Release 0.1.0 made a pipe or a socket for every database. client/node/lock-files.ts is the other half.
const (
	nativeSuffix = ".native-lock"
	nodeSuffix   = ".node-lock"
	idLength     = 8
	// maxAddress is the longest path of a socket that every system takes.
	maxAddress = 103
	// longestPause ends the wait for a Node process that is only trying, and will withdraw.
	longestPause = 640 * time.Millisecond
)

var (
	errHeldByNode = fmt.Errorf("%w: a Node process has it open, and Node shares no file that is encrypted or "+
		"that chatkeep 0.1 has opened; close the store there, or stop that process", sqlite.ErrBusy)
	errHeldByOlder = fmt.Errorf("%w: chatkeep 0.1 has it open, and could not read it after this release; "+
		"stop that process", sqlite.ErrBusy)
)

// announce fails if a process that cannot share the database at path has it open.
// It keeps Node away from an encrypted one until release is called.
func announce(path string, encrypted bool) (release func(), err error) {
	database, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	release = func() {}
	if encrypted {
		// A folder that takes no file takes no socket, so Node opens nothing encrypted in it.
		if held, err := createLockFile(path, database); err == nil {
			release = held
		} else if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.EROFS) {
			return nil, Classify(err)
		}
	}
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		if _, err = lookForOthers(filepath.Dir(path), database); err == nil {
			return release, nil
		} else if !errors.Is(err, errHeldByNode) || pause > longestPause {
			release()
			return nil, err
		}
		time.Sleep(pause)
	}
}

func createLockFile(path string, database fs.FileInfo) (release func(), err error) {
	folder, name := filepath.Split(path)
	id := rand.Text()[:idLength]
	// It gets its name once it is locked, since until then it would pass for a dead process's.
	temporary, lockFile := folder+".chatkeep-"+id, folder+"."+name+"."+id+nativeSuffix
	if err := os.WriteFile(temporary, nil, 0o600); err != nil {
		return nil, err
	}
	// Whoever may write the database may test the lock file, even one that root has left.
	owner := database.Sys().(*syscall.Stat_t)
	_ = os.Chown(temporary, int(owner.Uid), int(owner.Gid))
	_ = os.Chmod(temporary, database.Mode().Perm()|0o600)
	db, err := lockWith(temporary, `BEGIN; SELECT 1 FROM sqlite_schema`)
	if err == nil {
		err = os.Rename(temporary, lockFile)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close(), os.Remove(temporary))
	}
	return func() {
		_ = os.Remove(lockFile) // or the next to open the database will
		_ = db.Close()
	}, nil
}

// lockWith opens a lock file as an empty database, and runs sql to take a lock. Close the result in any case.
func lockWith(path, sql string) (*sqlite3.Conn, error) {
	db, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE)
	if err == nil {
		err = db.BusyTimeout(0)
	}
	if err == nil {
		err = db.Exec(sql)
	}
	return db, err
}

// sharedWithNode reports whether a Node process has the plain database at path open.
func sharedWithNode(path string) bool {
	database, err := os.Stat(path)
	if err != nil {
		return false
	}
	sharers, _ := lookForOthers(filepath.Dir(path), database) // without an answer, SQLite's locks decide
	return sharers > 0
}

// lookForOthers counts the live lock files of processes that share the database, and fails at that of one that
// cannot. It also removes those of processes that have ended.
func lookForOthers(folder string, database fs.FileInfo) (sharers int, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return 0, err
	}
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		end := len(entry.Name()) - len(suffix) - idLength - 1
		if suffix != nodeSuffix && suffix != nativeSuffix || end < 2 {
			continue
		}
		// The file system knows which spellings of a name are one file.
		named, err := os.Stat(filepath.Join(folder, entry.Name()[1:end]))
		if err != nil || !os.SameFile(named, database) {
			continue
		}
		lockFile := filepath.Join(folder, entry.Name())
		var dead bool
		var held error // stays nil for a process that shares the file with this one
		switch {
		case suffix == nodeSuffix:
			dead, held = errors.Is(callSocket(lockFile), unix.ECONNREFUSED), errHeldByNode
		case entry.Type() == fs.ModeNamedPipe:
			dead, held = errors.Is(callPipe(lockFile), unix.ENXIO), errHeldByOlder
		default:
			dead = isUnlocked(lockFile)
		}
		if dead {
			_ = os.Remove(lockFile)
		} else if held == nil {
			sharers++
		} else if _, gone := os.Lstat(lockFile); !errors.Is(gone, fs.ErrNotExist) {
			return sharers, held
		}
	}
	return sharers, nil
}

func isUnlocked(path string) bool {
	db, err := lockWith(path, `PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE`)
	return errors.Join(err, db.Close()) == nil
}

func callPipe(path string) error {
	pipe, err := os.OpenFile(path, os.O_WRONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	return pipe.Close()
}

func callSocket(path string) error {
	if len(path) > maxAddress {
		link := "/tmp/chatkeep-" + rand.Text()
		if err := os.Symlink(path, link); err != nil {
			return err
		}
		defer func() { _ = os.Remove(link) }()
		path = link
	}
	conn, err := net.Dial("unix", path)
	if err != nil {
		return err
	}
	return conn.Close()
}

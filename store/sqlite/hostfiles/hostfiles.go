//go:build wasip1

// Package hostfiles is the engine that brings its own SQLite into the WebAssembly module, and asks
// the host only for files, which may be encrypted. Every function works on the files that the host is
// lending to the call under way. wasm/files.ts is the other half.
package hostfiles

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/chatkeep/chatkeep/internal/lent"
	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
	"github.com/chatkeep/chatkeep/store/sqlite/seal"
)

// maxHeapBytes is the most that SQLite may take. It fits the indexing of the largest message.
const maxHeapBytes = 192 << 20

func init() {
	vfs.Register("plain", native.Scrubbing(system{}))
	vfs.Register("encrypted", native.Scrubbing(seal.Wrap(system{})))
}

// Unlock is [seal.Unlock] for the store.
func Unlock(passphrase string) (*seal.Secrets, error) {
	secrets, err := seal.Unlock(store, passphrase)
	return secrets, native.Classify(err)
}

// Open connects to the store.
func Open() (sqlite.Conn, error) {
	db, err := connect(store)
	if err != nil {
		return nil, err
	}
	// The driver copies SQLite's heap each time that grows, and the module's memory keeps the holes.
	// One large value makes room in one go for the page cache and for a batch of the index.
	if err := db.Exec(`SELECT substr(zeroblob(36 << 20), 1, 1)`); err != nil {
		return nil, errors.Join(native.Classify(err), db.Close())
	}
	if lent.Database.GrowsInPlace() {
		conn, err := native.AdoptWithRoom(db, true, inPlace{})
		if err != nil {
			return nil, err
		}
		return private{conn, conn.(sqlite.Rebuilder), conn.(sqlite.Shrinker), conn.(sqlite.Encrypter)}, nil
	}
	return native.AdoptWithBallast(db, true, lent.Reserve)
}

// private is a browser's connection. Nobody can copy its file, so it is no [sqlite.Checkpointer].
type private struct {
	sqlite.Conn
	sqlite.Rebuilder
	sqlite.Shrinker
	sqlite.Encrypter
}

// Checkpoint moves the store's log into its database.
func Checkpoint() error {
	return using(store, func(db *sqlite3.Conn) error { return db.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`) })
}

// Verify reads every page of the store, and fails if their structure is damaged.
func Verify() error { return using(store, verify) }

// Copy writes every page of the store to the target, under the target's key, and reads them back.
func Copy() error {
	to, err := uri(target)
	if err == nil {
		// The host throws away a copy that is cut short, so it needs no journal.
		err = using(store, func(db *sqlite3.Conn) error { return db.Backup("main", to+"&_pragma=journal_mode(off)") })
	}
	if err == nil {
		err = native.Classify(target.Sync(vfs.SYNC_FULL))
	}
	if err != nil {
		return err
	}
	return using(target, verify)
}

func verify(db *sqlite3.Conn) error {
	check, _, err := db.Prepare(`PRAGMA quick_check(1)`)
	if err != nil {
		return err
	}
	if check.Step() && check.ColumnText(0) != "ok" {
		err = fmt.Errorf("%w: %s", sqlite.ErrCorrupt, check.ColumnText(0))
	}
	return errors.Join(err, check.Close())
}

func using(database file, use func(*sqlite3.Conn) error) error {
	db, err := connect(database)
	if err != nil {
		return err
	}
	return native.Classify(errors.Join(use(db), db.Close()))
}

func connect(database file) (*sqlite3.Conn, error) {
	name, err := uri(database)
	if err != nil {
		return nil, err
	}
	db, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(context.Background(), maxHeapBytes), name)
	if err == nil {
		// A log that is part of the reserve stays when the database is closed.
		_, err = db.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, lent.File(database).GrowsInPlace())
	}
	return db, native.Classify(err)
}

func uri(database file) (string, error) {
	name := "file:" + names[database] + "?_pragma=locking_mode(exclusive)"
	var key [len(seal.Secrets{}.Key)]byte
	if encrypted, err := lent.File(database).Key(key[:]); err != nil {
		return "", err
	} else if !encrypted {
		return name + "&vfs=plain", seal.RefuseSealed(database)
	}
	return name + "&vfs=encrypted&hexkey=" + hex.EncodeToString(key[:]), nil
}

// inPlace holds room as spare length in the database and its log, which SQLite never reads.
type inPlace struct{}

func (inPlace) Hold(databaseBytes, logBytes int64) error {
	err := extend(log, logBytes)
	if err == nil {
		err = extend(store, seal.HeaderBytes+databaseBytes)
	}
	return native.Classify(err)
}

func (inPlace) Release() error { return nil }

func extend(f file, size int64) error {
	if now, err := f.Size(); err != nil || now >= size {
		return err
	}
	return f.Truncate(size)
}

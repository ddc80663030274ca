package native

import (
	"errors"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/seal"
)

const sealedOS = "chatkeep-sealed"

func init() { vfs.Register(sealedOS, Scrubbing(seal.Wrap(vfs.Find("os")))) }

// OpenEncrypted is [Open] for a database that is encrypted, or is to be made so.
// It fails with one of package seal's errors if the passphrase does not fit the file.
func OpenEncrypted(path, passphrase string) (sqlite.Conn, error) {
	if passphrase == "" {
		return nil, seal.ErrEmptyPassphrase
	}
	return openFile(path, passphrase)
}

// unlock returns the secrets of a database, or nil for a plain one that is given no passphrase.
func unlock(path, passphrase string) (secrets *seal.Secrets, err error) {
	// SQLite opens the file, since it knows how to close one without dropping this process's locks.
	db, err := openOn("os", path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(Classify(err), db.Close()) }()
	file, err := db.FileControl("main", sqlite3.FCNTL_FILE_POINTER)
	if err != nil {
		return nil, err
	}
	if passphrase == "" {
		return nil, seal.RefuseSealed(file.(vfs.File))
	}
	return seal.Unlock(file.(vfs.File), passphrase)
}

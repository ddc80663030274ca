package native

import (
	"errors"
	"strings"

	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/seal"
)

const encryptedOS = "chatkeep-encrypted"

func init() { vfs.Register(encryptedOS, Scrubbing(seal.Wrap(vfs.Find("os")))) }

// OpenEncrypted is [Open] for a database that is encrypted, or is to be made so.
// It fails with one of package seal's errors if the passphrase does not fit the file.
func OpenEncrypted(path, passphrase string) (sqlite.Conn, error) {
	if passphrase == "" {
		return nil, seal.ErrEmptyPassphrase
	}
	return openFile(path, passphrase)
}

// Encrypted implements [sqlite.Encrypter]. An adopted connection counts if the name of its VFS ends in "encrypted".
func (c *conn) Encrypted() bool {
	name := c.db.Filename("main")
	return name != nil && strings.HasSuffix(name.URIParameter("vfs"), "encrypted")
}

// unlock returns the secrets of a database, or nil for a plain one that is given no passphrase.
func unlock(path, passphrase string) (secrets *seal.Secrets, err error) {
	err = onDisk(path, func(file vfs.File) (err error) {
		if passphrase == "" {
			return seal.RefuseSealed(file)
		}
		secrets, err = seal.Unlock(file, passphrase)
		return err
	})
	return secrets, err
}

// onDisk lends a database's file as it is on the disk. SQLite opens it, since it knows how to close one
// without dropping this process's locks.
func onDisk(path string, use func(vfs.File) error) error {
	db, err := openOn("os", path)
	if err != nil {
		return err
	}
	file, err := databaseFile(db)
	if err == nil {
		err = use(file)
	}
	return errors.Join(Classify(err), db.Close())
}

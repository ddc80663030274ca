// Package native is the engine for ordinary programs: SQLite as Go code, from
// github.com/ncruces/go-sqlite3, with no cgo.
package native

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/seal"
)

// Memory is the path of a database that lives only as long as its connection.
const Memory = ":memory:"

// Open opens the database at path, and creates it, readable by its owner only, if there is none.
// Any number of processes may have it open. Its [Ballast] is the file path + "-reserve".
func Open(path string) (sqlite.Conn, error) {
	if path == Memory {
		db, err := sqlite3.Open(path)
		if err != nil {
			return nil, Classify(err)
		}
		return Adopt(db, false)
	}
	return openFile(path, "")
}

func openFile(path, passphrase string) (sqlite.Conn, error) {
	// Closing any descriptor of a file drops the process's locks on it, so an existing file is left unopened.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, Classify(err)
	}
	if path, err = filepath.EvalSymlinks(path); err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, err
	}
	release, err := announce(path, passphrase != "")
	if err != nil {
		return nil, err
	}
	// SQLite does not wait for every lock that two connections need when they set up one new file.
	c, err := openAnnounced(path, passphrase)
	for deadline := time.Now().Add(sqlite.BusyTimeout); errors.Is(err, sqlite.ErrBusy) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
		c, err = openAnnounced(path, passphrase)
	}
	if err != nil {
		release()
		return nil, err
	}
	c.afterClose = append(c.afterClose, release)
	return c, nil
}

func openAnnounced(path, passphrase string) (*conn, error) {
	secrets, err := unlock(path, passphrase)
	if err != nil {
		return nil, err
	}
	ballast := reserveFile{path + "-reserve"}
	var c *conn
	repay, err := sqlite.OpenWithLoan(ballast, func() (err error) {
		c, err = open(path, secrets, ballast)
		return err
	})
	if err != nil {
		return nil, err
	}
	c.afterClose = append(c.afterClose, repay)
	return c, nil
}

func uriOf(system, path string) string {
	// The driver would make the log and its index readable by everyone.
	escape := strings.NewReplacer("%", "%25", "?", "%3f", "#", "%23", "&", "%26", "=", "%3d").Replace
	return "file:" + escape(filepath.ToSlash(path)) + "?vfs=" + system + "&modeof=" + escape(path)
}

func openOn(system, path string) (*sqlite3.Conn, error) {
	db, err := sqlite3.OpenFlags(uriOf(system, path), sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE|sqlite3.OPEN_URI)
	return db, Classify(err)
}

// connect opens a file through the VFS that its secrets, which may be nil, call for.
func connect(path string, secrets *seal.Secrets) (*sqlite3.Conn, error) {
	system := scrubbingOS
	if secrets != nil {
		system = encryptedOS
	}
	db, err := openOn(system, path)
	if err != nil {
		return nil, err
	}
	if secrets != nil {
		if err := db.Exec(secrets.Pragma()); err != nil {
			return nil, errors.Join(Classify(err), db.Close())
		}
	}
	return db, nil
}

func open(path string, secrets *seal.Secrets, ballast Ballast) (*conn, error) {
	db, err := connect(path, secrets)
	if err != nil {
		return nil, err
	}
	c, err := adopt(db, false, roomIn(ballast, db))
	if err != nil {
		return nil, err
	}
	c.secrets, c.shared = secrets, true
	if info, err := os.Stat(path); err == nil {
		_ = os.Chmod(path+"-shm", info.Mode()) // it holds no text, and may be another user's
	}
	return c, nil
}

// Adopt configures a connection that the caller opened, on a VFS of its own for example, and takes
// it over. A VFS without shared memory needs exclusive. Erasure needs one that is [Scrubbing].
// The connection keeps no reserve for a full disk.
func Adopt(db *sqlite3.Conn, exclusive bool) (sqlite.Conn, error) {
	return AdoptWithBallast(db, exclusive, nil)
}

// AdoptWithBallast is [Adopt] with a reserve. The ballast stays the caller's to close.
func AdoptWithBallast(db *sqlite3.Conn, exclusive bool, ballast Ballast) (sqlite.Conn, error) {
	if ballast == nil {
		return AdoptWithRoom(db, exclusive, nil)
	}
	return AdoptWithRoom(db, exclusive, roomIn(ballast, db))
}

// AdoptWithRoom is [Adopt] with a reserve that the caller knows how to hold.
func AdoptWithRoom(db *sqlite3.Conn, exclusive bool, space sqlite.Room) (sqlite.Conn, error) {
	c, err := adopt(db, exclusive, space)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func adopt(db *sqlite3.Conn, exclusive bool, space sqlite.Room) (*conn, error) {
	c := &conn{db: db, prepared: map[string]*sqlite3.Stmt{}}
	err := db.BusyTimeout(sqlite.BusyTimeout)
	if err == nil {
		err = Classify(db.Exec(sqlite.FlushDrive))
	}
	if err == nil {
		c.File, err = sqlite.NewFile(c, exclusive, space)
	}
	if err == nil {
		err = c.Query(sqlite.LimitPages, nil, nil)
	}
	if err == nil {
		err = Classify(fts5.Register(db))
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

type conn struct {
	*sqlite.File
	db       *sqlite3.Conn
	prepared map[string]*sqlite3.Stmt

	secrets *seal.Secrets // nil unless this package opened an encrypted file
	// shared says that other processes may have the file open.
	shared     bool
	afterClose []func()

	// checkpointed is how many rows this connection had changed at its last checkpoint, and blocked
	// says that the checkpoint left something in the log.
	checkpointed int64
	blocked      bool
}

func (c *conn) Query(sql string, args []any, each func(sqlite.Row)) (err error) {
	defer catchNoMemory(&err)
	stmt := c.prepared[sql]
	if stmt == nil {
		if stmt, _, err = c.db.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT); err != nil {
			return Classify(err)
		}
		c.prepared[sql] = stmt
	}
	defer func() { _ = stmt.ClearBindings() }() // frees the arguments, and cannot fail
	defer func() {
		if failed := stmt.Reset(); err == nil {
			err = failed
		}
		err = Classify(err)
	}()
	for i, arg := range args {
		if err := bind(stmt, i+1, arg); err != nil {
			return err
		}
	}
	for stmt.Step() {
		if each != nil {
			each(row{stmt})
		}
	}
	return stmt.Err()
}

// catchNoMemory turns the driver's panic at the limit of a connection's heap into an error. SQLite has
// returned by then, so the connection is sound. The driver does not export the value to compare with.
func catchNoMemory(err *error) {
	panicked := recover()
	if cause, ok := panicked.(error); ok && cause.Error() == "sqlite3: out of memory" {
		*err = cause
	} else if panicked != nil {
		panic(panicked)
	}
}

func bind(stmt *sqlite3.Stmt, i int, arg any) error {
	switch v := arg.(type) {
	case nil:
		return stmt.BindNull(i)
	case bool:
		return stmt.BindBool(i, v)
	case int:
		return stmt.BindInt(i, v)
	case int64:
		return stmt.BindInt64(i, v)
	case float64:
		return stmt.BindFloat(i, v)
	case string:
		return stmt.BindText(i, v)
	case []byte:
		if v == nil {
			return stmt.BindNull(i)
		}
		return stmt.BindBlob(i, v)
	}
	return fmt.Errorf("cannot bind a %T", arg)
}

func (c *conn) Close() error {
	if c.shared && c.LogPending() {
		_ = c.Checkpoint() // SQLite does so only for the last connection; what fails here is safe in the log
	}
	if c.shared && c.secrets == nil && sharedWithNode(c.db.Filename("main").String()) {
		_, _ = c.db.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true) // which also leaves the log; it cannot fail
	}
	afterClose := c.afterClose
	c.shared, c.afterClose = false, nil
	defer func() {
		for _, step := range afterClose {
			step()
		}
	}()
	for _, stmt := range c.prepared {
		_ = stmt.Close() // repeats the statement's last error, which was reported
	}
	clear(c.prepared)
	return Classify(c.db.Close())
}

// Classify wraps an error of the driver or the system in the one of package sqlite that fits, if any does.
func Classify(err error) error {
	if err == nil {
		return nil
	}
	var code sqlite3.ErrorCode
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, sqlite3.IOERR_SHMSIZE) {
		code = sqlite3.FULL
	} else if !errors.As(err, &code) {
		return err
	}
	if kind := sqlite.Classify(int(code)); kind != nil {
		return fmt.Errorf("%w: %w", kind, err)
	}
	return err
}

type row struct{ stmt *sqlite3.Stmt }

func (r row) Null(col int) bool     { return r.stmt.ColumnType(col) == sqlite3.NULL }
func (r row) Int(col int) int64     { return r.stmt.ColumnInt64(col) }
func (r row) Float(col int) float64 { return r.stmt.ColumnFloat(col) }
func (r row) Text(col int) string   { return string(r.stmt.ColumnRawBlob(col)) }
func (r row) Bytes(col int) []byte  { return r.stmt.ColumnRawBlob(col) }

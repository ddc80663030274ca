// Package sqlite is the little that the store asks of a SQLite engine.
// Each engine lives in a package below this one.
package sqlite

import (
	"errors"
)

// Conn is one connection to one database. It need not be safe for concurrent use.
type Conn interface {
	// Query runs one statement and calls each for every result row. If each is nil, a [Managed] engine
	// may stop at the first.
	// An argument is nil, a bool, int, int64, float64, string or []byte; a nil []byte is NULL.
	// The set of statements is finite, so an engine may keep them all prepared.
	// each must not use the connection.
	Query(sql string, args []any, each func(Row)) error

	// Transact runs fn in a transaction, which is durable when Transact returns nil
	// and leaves no trace when fn fails or panics. Transactions do not nest.
	Transact(write bool, fn func() error) error

	// Reserve ends a transaction that has written. It fails with [ErrFull] unless a share, from 0 to 1,
	// of the reserve will still be there after the commit. The reserve is room that is set aside so
	// that a full database can be made smaller.
	Reserve(share float64) error

	// Release lets the next transaction spend the reserve. It runs outside a transaction.
	Release() error

	// Discard runs statements that drop tables, without the log that wiping their pages would take.
	// Their contents leave the disk at the next Reclaim.
	Discard(drop func()) error

	// Reclaim gives free pages back and empties the log, so that erased text leaves the disk.
	// It runs outside a transaction, and cannot do that where the host owns the file.
	Reclaim() error

	// Close releases the database.
	Close() error
}

// Checkpointer is a [Conn] whose database is a file that someone may copy without its log.
type Checkpointer interface {
	// LogPending reports whether the log may hold commits that the database file lacks. It does no I/O,
	// so it knows of another process's only from the last Checkpoint.
	LogPending() bool

	// Checkpoint copies the log into the database file, and waits for nobody: what another process's
	// reader still needs stays pending. It runs outside a transaction.
	Checkpoint() error
}

// Rebuilder is a [Conn] that can get rid of damaged pages, which no DROP or REINDEX can.
type Rebuilder interface {
	// Rebuild writes the database afresh from the rows of its tables, without reading any index. It makes
	// the ordinary indexes again, and leaves the tables of the search index empty, without their FTS5 tables.
	// If it fails, no other table has changed. It runs outside a transaction.
	Rebuild() error
}

// Shrinker is a [Conn] that can do the long part of Reclaim ahead, a little at a time.
type Shrinker interface {
	// Shrink gives so many free pages back, if there are more than that, and reports whether it did.
	// It runs outside a transaction.
	Shrink(pages int) bool
}

// Sizer is a [Conn] whose host refuses the pragmas that count pages.
type Sizer interface {
	// UsedBytes returns the size of the database without its free pages.
	UsedBytes() int64
}

// Sharer is a [Conn] whose database can have more connections.
type Sharer interface {
	// Opener returns a function, safe for concurrent use, that opens one for reading. It returns nil if this
	// database can have none.
	Opener() func() (Conn, error)
}

// Encrypter is a [Conn] whose database may have a passphrase.
type Encrypter interface {
	Encrypted() bool
}

// Context is a [context.Context], of which the store needs only these. Naming its Deadline would link the
// formatting of times into the browser's module.
type Context interface {
	Done() <-chan struct{}
	Err() error
}

// Interrupter is a [Conn] that can stop in the middle of a statement, or of a wait for another process.
type Interrupter interface {
	// InterruptOn makes statements fail once ctx is done, until resume is called.
	InterruptOn(ctx Context) (resume func())
}

// Row is one result row, valid until the callback returns. NULL reads as the zero value.
type Row interface {
	Null(col int) bool
	Int(col int) int64
	Float(col int) float64
	// Text copies a text or blob column. The copy may share its memory with the rest of the row.
	Text(col int) string
	// Bytes lends a text or blob column; copy it to keep it.
	Bytes(col int) []byte
}

// Engines wrap these errors, so that the store can tell a caller what to do about a failure.
var (
	ErrFull    = errors.New("storage is full")
	ErrCorrupt = errors.New("the database is damaged")
	ErrBusy    = errors.New("the database is in use")
)

// Classify returns the error above for a SQLite result code, or nil for any other code.
// See https://sqlite.org/rescode.html.
func Classify(code int) error {
	switch code & 0xff {
	case 5, 6: // BUSY, LOCKED
		return ErrBusy
	case 11, 26: // CORRUPT, NOTADB
		return ErrCorrupt
	case 13: // FULL
		return ErrFull
	}
	return nil
}

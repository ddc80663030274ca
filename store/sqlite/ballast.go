package sqlite

import (
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
)

// Ballast is a file beside the database that holds its reserve of disk space. Its bytes mean nothing.
// It stays when the database is closed and its log is gone.
type Ballast interface {
	io.WriterAt
	Truncate(size int64) error
	Size() (int64, error)
}

// BallastRoom implements [Room] with a ballast, whose methods must fail with [ErrFull] on a full disk.
type BallastRoom struct {
	Ballast Ballast
	// DatabaseSize returns the length of the database file.
	DatabaseSize func() (int64, error)
}

// Hold implements [Room.Hold].
func (r BallastRoom) Hold(database, log int64) error {
	const slack = mib
	written, err := r.DatabaseSize()
	if err != nil {
		return err
	}
	held, err := r.Ballast.Size()
	want := log + max(database-written, 0)
	if err != nil || held >= want && held <= want+slack {
		return err
	} else if held > want {
		return r.Ballast.Truncate(want)
	}
	return grow(r.Ballast, held, want)
}

// Release implements [Room.Release].
func (r BallastRoom) Release() error { return r.Ballast.Truncate(0) }

func grow(b Ballast, from, to int64) (err error) {
	const piece = 128 * kib
	// A file system that compresses would keep no room for zeros.
	filler := make([]byte, 0, piece)
	for int64(len(filler)) < min(to-from, piece) {
		filler = binary.LittleEndian.AppendUint64(filler, rand.Uint64())
	}
	for ; err == nil && from < to; from += piece {
		_, err = b.WriteAt(filler[:min(to-from, piece)], from)
	}
	return err
}

// OpenWithLoan calls open, and again with space from the ballast while it finds the disk full. Even to read,
// SQLite needs space for the file that indexes the log. Call repay once the connection has been closed.
func OpenWithLoan(b Ballast, open func() error) (repay func(), err error) {
	if err = open(); !errors.Is(err, ErrFull) {
		return func() {}, err
	}
	held, _ := b.Size()
	for loan := int64(32 * kib); errors.Is(err, ErrFull) && loan <= held && b.Truncate(held-loan) == nil; loan *= 2 {
		err = open()
	}
	return func() {
		if left, err := b.Size(); err == nil && left < held {
			_ = grow(b, left, held) // the next write asks again
		}
	}, err
}

//go:build wasip1

// Package lent reaches the files that the module's host lends to the call under way.
// wasm/files.ts is the other half.
package lent

import (
	"errors"
	"io"
	"unsafe"

	"github.com/chatkeep/chatkeep/store/sqlite"
)

// File is the host's number for a file. A method fails with [sqlite.ErrFull] when storage is full.
type File uint32

// A store's files, and the database that a copy or a salvage writes.
const (
	Database File = 0
	Log      File = 1
	Reserve  File = 3
	Target   File = 4
)

// Each of these gives a negative number when it fails.

//go:wasmimport files read
func read(f File, out unsafe.Pointer, size uint32, at float64) float64

//go:wasmimport files write
func write(f File, from unsafe.Pointer, size uint32, at float64) float64

//go:wasmimport files size
func size(f File) float64

//go:wasmimport files truncate
func truncate(f File, size float64) float64

//go:wasmimport files flush
func flush(f File) float64

//go:wasmimport files delete
func remove(f File) float64

//go:wasmimport files grows_in_place
func growsInPlace(f File) float64

//go:wasmimport files key
func key(f File, out unsafe.Pointer, size uint32) float64

// lastFailure writes why the last of the calls above failed.
//
//go:wasmimport files failure
func lastFailure(out unsafe.Pointer, size uint32) uint32

// Available reports whether the host lends any files to this call.
//
//go:wasmimport files available
func Available() bool

//go:wasmimport files disconnect
func disconnect(f File) float64

// Disconnect has the host close its own SQLite connection to the files, which stay lent.
func Disconnect() error { return failure(disconnect(Database)) }

func result(n float64) (int64, error) {
	const full = -2
	switch {
	case n >= 0:
		return int64(n), nil
	case n == full:
		return 0, sqlite.ErrFull
	}
	text := make([]byte, 512)
	return 0, errors.New(string(text[:lastFailure(address(text), uint32(len(text)))]))
}

func failure(n float64) error {
	_, err := result(n)
	return err
}

func address(p []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(p)) }

// ReadAt implements [io.ReaderAt].
func (f File) ReadAt(p []byte, at int64) (int, error) {
	n, err := result(read(f, address(p), uint32(len(p)), float64(at)))
	if err == nil && int(n) < len(p) {
		err = io.EOF
	}
	return int(n), err
}

// WriteAt implements [io.WriterAt].
func (f File) WriteAt(p []byte, at int64) (int, error) {
	n, err := result(write(f, address(p), uint32(len(p)), float64(at)))
	return int(n), err
}

// Size returns the file's length, which is 0 if it is missing.
func (f File) Size() (int64, error) { return result(size(f)) }

// Truncate sets the file's length.
func (f File) Truncate(size int64) error { return failure(truncate(f, float64(size))) }

// Flush makes the file durable.
func (f File) Flush() error { return failure(flush(f)) }

// Remove deletes the file, or empties it.
func (f File) Remove() error { return failure(remove(f)) }

// GrowsInPlace reports whether a longer Truncate takes real space.
func (f File) GrowsInPlace() bool { return growsInPlace(f) > 0 }

// Key writes a database's key into out, and reports whether it has one.
func (f File) Key(out []byte) (bool, error) {
	n, err := result(key(f, address(out), uint32(len(out))))
	return n > 0, err
}

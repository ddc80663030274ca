package sqlite

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
)

// Before version 3.55, when SQLite moves rows between pages it leaves copies of them in the unused middle of
// a page, where secure_delete never finds them. The native engine clears that part as each page goes to the
// database file. Node's SQLite has no place for such a step. So it marks the files that it has had open, and
// each erasure in a marked file, by any engine, ends with a pass over all its pages.

// LimitPages keeps the first byte of every page number under 2. A page that starts with a number, as an
// overflow page does, can then never pass for one of a b-tree. The limit is 128 GiB.
const LimitPages = `PRAGMA max_page_count = 33554431`

// MarkUnscrubbed records that pages may reach the database file with old rows in their unused part.
// It is a write, and runs in a transaction.
func (f *File) MarkUnscrubbed() error {
	return run(f.q, `CREATE TABLE IF NOT EXISTS _unscrubbed (unused INTEGER)`)
}

// Unscrubbed reports whether [File.MarkUnscrubbed] has ever run on this database.
func (f *File) Unscrubbed() (bool, error) {
	marks, err := number(f.q, `SELECT 1 FROM sqlite_schema WHERE name = '_unscrubbed'`)
	return marks != 0, err
}

// RawFile is a database file as it is on the disk.
type RawFile interface {
	io.ReaderAt
	io.WriterAt
	Flush() error
}

var errLogInUse = errors.New("another process keeps writing")

// Scrub clears the unused middle of every page. It follows [File.Reclaim], outside a transaction.
//
// While it has the write lock and the log is empty, no process can write to the database file. Others may go on
// reading, and a crash does no harm, since SQLite gives no meaning to the bytes that change.
func (f *File) Scrub(database RawFile, logSize func() (int64, error)) error {
	scrub := func() error {
		if size, err := logSize(); err != nil {
			return err
		} else if size > 0 {
			return errLogInUse
		}
		if changed, err := clearPages(database, int(f.pageBytes)); err != nil || !changed {
			return err
		}
		// A commit makes other processes drop the pages that they have cached, which they might write back.
		version, err := number(f.q, `PRAGMA user_version`)
		if err != nil {
			return err
		}
		return run(f.q, `PRAGMA user_version = `+strconv.FormatInt(version, 10))
	}
	const tries = 50
	for range tries {
		err := f.Transact(true, scrub)
		if errors.Is(err, ErrFull) && f.Release() == nil {
			err = f.Transact(true, scrub)
			f.refill()
		}
		if err == nil {
			return run(f.q, `PRAGMA shrink_memory`)
		} else if !errors.Is(err, errLogInUse) {
			return err
		}
		if err := f.emptyLog(); err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: %w", ErrBusy, errLogInUse)
}

func clearPages(database RawFile, pageBytes int) (changed bool, err error) {
	// SQLite never uses the page that it locks, and Windows lets nobody read that one.
	const lockPage, atReservedBytes = 1 << 30, 20
	piece, zeros := make([]byte, 256*kib), make([]byte, pageBytes)
	for at, ended := int64(0), false; !ended; at += int64(len(piece)) {
		start := 0
		if at == lockPage {
			start = pageBytes
		}
		n, err := database.ReadAt(piece[start:], at+int64(start))
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return changed, err
		}
		if at == 0 && piece[atReservedBytes] != 0 {
			return false, nil // pages end in bytes of some other program's, such as a checksum
		}
		for end := start + n; start+pageBytes <= end; start += pageBytes {
			page := piece[start : start+pageBytes]
			from, to := Unallocated(page)
			if from >= to || bytes.Equal(page[from:to], zeros[from:to]) || !cellsFollow(page, from, to) {
				continue
			}
			if _, err := database.WriteAt(zeros[from:to], at+int64(start+from)); err != nil {
				return changed, err
			}
			changed = true
		}
	}
	// Also if nothing changed, since a pass that was killed may have left its work unflushed.
	return changed, database.Flush()
}

// cellsFollow reports whether every cell lies after the unused part. A damaged page is left for a salvage.
func cellsFollow(page []byte, from, to int) bool {
	cells := int(binary.BigEndian.Uint16(page[3:]))
	for at := from - 2*cells; at < from; at += 2 {
		if int(binary.BigEndian.Uint16(page[at:])) < to {
			return false
		}
	}
	return true
}

// Unallocated returns the range between a page's cell pointers and its cells, if it can have held text.
// See https://sqlite.org/fileformat.html#b_tree_pages.
func Unallocated(page []byte) (from, to int) {
	const indexInterior, indexLeaf, tableLeaf = 2, 10, 13
	if len(page) < 512 {
		return 0, 0
	}
	cells, content := int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	switch {
	case content > len(page):
	case page[0] == indexLeaf || page[0] == tableLeaf:
		return 8 + 2*cells, content
	case page[0] == indexInterior && cells > 0: // a pointer map may start with 2 as well, but then zeros follow
		return 12 + 2*cells, content
	}
	return 0, 0
}

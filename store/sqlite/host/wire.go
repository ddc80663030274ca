//go:build wasip1

package host

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Results are a run of tags, each followed by its little-endian operands.
// The first five, which are SQLite's own type codes, also mark arguments.
const (
	tagInt    = 1 + iota // int64
	tagFloat             // float64
	tagText              // uint32 length, bytes
	tagBlob              // uint32 length, bytes
	tagNull              // no operand
	tagRow               // ends a row
	tagDone              // ends the results
	tagMore              // uint32 size of a buffer that holds the next row
	tagFailed            // uint32 SQLite result code, uint32 length, message
)

// argument is a bound value. For text and blobs, bits is the address of the bytes.
type argument struct {
	tag, size uint32
	bits      uint64
}

func pack(packed []argument, args []any) ([]argument, error) {
	for i, arg := range args {
		a := argument{tag: tagNull}
		switch v := arg.(type) {
		case nil:
		case bool:
			a.tag = tagInt
			if v {
				a.bits = 1
			}
		case int:
			a = argument{tag: tagInt, bits: uint64(v)}
		case int64:
			a = argument{tag: tagInt, bits: uint64(v)}
		case float64:
			a = argument{tag: tagFloat, bits: math.Float64bits(v)}
		case string:
			a = argument{tagText, uint32(len(v)), uint64(uintptr(unsafe.Pointer(unsafe.StringData(v))))}
		case []byte:
			if v != nil {
				a = argument{tagBlob, uint32(len(v)), uint64(uintptr(address(v)))}
			}
		default:
			return packed, fmt.Errorf("argument %d is a %T, which SQLite cannot bind", i+1, arg)
		}
		packed = append(packed, a)
	}
	return packed, nil
}

// row implements [sqlite.Row] over the host's buffer.
type row struct {
	buf []byte
	// cells holds where each column's tag is.
	cells []int
	// end is where the row ends, and copied its bytes once a text has been asked for.
	end    int
	copied string
}

// scan calls each for the rows in buf. If more are to come, need is the room that the next one takes.
func (r *row) scan(buf []byte, each func(sqlite.Row)) (need int, err error) {
	r.buf, r.cells = buf, r.cells[:0]
	for at := 0; ; {
		cell := at
		at++
		switch buf[cell] {
		case tagInt, tagFloat:
			at += 8
		case tagText, tagBlob:
			at += 4 + r.size(at)
		case tagNull:
		case tagRow:
			if r.end, r.copied = cell, ""; each != nil {
				each(r)
			}
			r.cells = r.cells[:0]
			continue
		case tagDone:
			r.copied = ""
			return 0, nil
		case tagMore:
			return r.size(at), nil
		default:
			return 0, failure(r.size(at), string(r.bytes(at+4)))
		}
		r.cells = append(r.cells, cell)
	}
}

func failure(code int, message string) error {
	if class := sqlite.Classify(code); class != nil {
		return fmt.Errorf("%w: %s", class, message)
	}
	return errors.New(message)
}

func (r *row) size(at int) int     { return int(binary.LittleEndian.Uint32(r.buf[at:])) }
func (r *row) bits(col int) uint64 { return binary.LittleEndian.Uint64(r.buf[r.cells[col]+1:]) }
func (r *row) tag(col int) byte    { return r.buf[r.cells[col]] }

func (r *row) bytes(at int) []byte {
	end := at + 4 + r.size(at)
	return r.buf[at+4 : end : end]
}

func (r *row) Null(col int) bool { return r.tag(col) == tagNull }

func (r *row) Int(col int) int64 {
	switch r.tag(col) {
	case tagInt:
		return int64(r.bits(col))
	case tagFloat:
		return int64(math.Float64frombits(r.bits(col)))
	}
	return 0
}

func (r *row) Float(col int) float64 {
	switch r.tag(col) {
	case tagInt:
		return float64(int64(r.bits(col)))
	case tagFloat:
		return math.Float64frombits(r.bits(col))
	}
	return 0
}

// Text copies the whole row at the first call, since an allocation costs more than a row's other bytes.
func (r *row) Text(col int) string {
	if tag := r.tag(col); tag != tagText && tag != tagBlob {
		return ""
	}
	if r.copied == "" {
		r.copied = string(r.buf[r.cells[0]:r.end])
	}
	start := r.cells[col] + 5 - r.cells[0]
	return r.copied[start : start+r.size(r.cells[col]+1)]
}

func (r *row) Bytes(col int) []byte {
	if tag := r.tag(col); tag == tagText || tag == tagBlob {
		return r.bytes(r.cells[col] + 1)
	}
	return nil
}

package api

import (
	"errors"
	"io"
	"runtime"

	"github.com/chatkeep/chatkeep/store/formats"
)

// A batch is one transaction. It ends at so many records, or at [batchBytes].
const batchRecords = 2000

// batchBytes is small in a module, whose memory never shrinks. A larger batch gives the index fewer
// segments to merge.
func batchBytes() int {
	if runtime.GOARCH == "wasm" {
		return 2 << 20
	}
	return 8 << 20
}

// batch is the next items of a file, and where the reading stands after them.
type batch struct {
	items  []formats.Item
	format string
	offset int64
	atEnd  bool
	// failure has ended the reading after the items.
	failure error
}

// batchReader reads a file in batches. Where there are threads, it reads the next while the caller stores one.
type batchReader struct {
	file *formats.Reader
	// ahead, unless nil, gives the result of the reading that is under way.
	ahead chan readAhead
}

type readAhead struct {
	batch
	panicked any
}

func (r *batchReader) next() batch {
	if runtime.GOARCH == "wasm" {
		return r.read()
	}
	b, found := r.wait()
	if !found {
		b = r.read()
	}
	if !b.atEnd && b.failure == nil {
		ahead := make(chan readAhead, 1)
		r.ahead = ahead
		go func() {
			var result readAhead
			defer func() { result.panicked = recover(); ahead <- result }()
			result.batch = r.read()
		}()
	}
	return b
}

// wait returns once nothing is reading the file, with the batch that was read ahead, if any.
func (r *batchReader) wait() (b batch, found bool) {
	if runtime.GOARCH == "wasm" || r.ahead == nil {
		return b, false
	}
	result := <-r.ahead
	if r.ahead = nil; result.panicked != nil {
		panic(result.panicked) // here the caller can recover, as a server does
	}
	return result.batch, true
}

func (r *batchReader) read() (b batch) {
	for size := 0; len(b.items) < batchRecords && size < batchBytes(); {
		item, err := r.file.Next()
		if err != nil {
			if b.atEnd = errors.Is(err, io.EOF); !b.atEnd {
				b.failure = err
			}
			break
		}
		b.items, size = append(b.items, item), size+item.Size
	}
	b.format, b.offset = r.file.Format(), r.file.Offset()
	return b
}

//go:build wasip1

// Command wasm is chatkeep as a WebAssembly library, built with -buildmode=c-shared.
// It borrows SQLite from its host or, with the tag "embedded", has its own and borrows only files.
//
// Every export is synchronous and leaves no timer behind. One instance serves any number of
// stores, and a store any number of long responses; the host numbers both. instance.ts is the
// other side of these exports.
package main

import (
	"errors"
	"io"
	"runtime"
	"runtime/debug"
	"strings"
	"time"
	"unsafe"

	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
)

func main() {}

type served struct {
	store   *store.Store
	handler *api.Handler
	jobs    map[uint32]api.Steps
}

var stores = map[uint32]*served{}

// LimitMemory sets the size of heap at which the collector works harder. Below it the collector
// runs rarely, because with one thread its time lands on requests. capped says that the memory
// has a ceiling, as in a Worker.
//
//go:wasmexport limit_memory
func LimitMemory(bytes uint32, capped bool) {
	if build.Full && capped {
		// A limit would have the collector run without a pause once more than that is live.
		limits.FitWorker()
		debug.SetGCPercent(25)
		return
	}
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(int64(bytes))
}

// Open opens a store on the database that the host is lending.
//
//go:wasmexport open
func Open(id uint32, managed bool) unsafe.Pointer {
	conn, err := connect(managed)
	if err != nil {
		return send(refusal(err))
	}
	st, err := store.Open(conn, &store.Options{Exclusive: !shared()})
	if err != nil {
		return send(api.Failure(err))
	}
	stores[id] = &served{store: st, handler: api.New(st), jobs: map[uint32]api.Steps{}}
	return send(api.Response{Status: 200})
}

// Close forgets a store and its jobs.
//
//go:wasmexport close
func Close(id uint32) {
	s := stores[id]
	if s == nil {
		return
	}
	delete(stores, id)
	for _, job := range s.jobs {
		job.Close()
	}
	_ = s.store.Close() // every write is durable already
}

// input is where the host writes a request.
var input []byte

// keptInputBytes is the size of the buffer that small requests share.
const keptInputBytes = 256 << 10

// Reserve allocates a buffer for the next request.
//
//go:wasmexport reserve
func Reserve(size uint32) unsafe.Pointer {
	if int(size) > len(input) {
		if build.Full && limits.Capped() {
			limits.MakeRoom(int(size))
		} else if size > keptInputBytes {
			// Memory never shrinks, and on one thread the collector falls behind a series of large
			// requests, such as a sync's. Between two of them little is live.
			runtime.GC()
		}
		input = make([]byte, max(size, keptInputBytes))
	}
	return unsafe.Pointer(unsafe.SliceData(input))
}

// Call serves the request in input: a body, then the method, account, denied scopes, audited action, key and
// target on a line each. When fileSize is not negative, the host has a file in place of the body.
//
//go:wasmexport call
func Call(id, job, bodySize, headSize uint32, fileSize, quota float64) unsafe.Pointer {
	req := api.Request{Body: input[:bodySize:bodySize]}
	method, rest, _ := strings.Cut(string(input[bodySize:bodySize+headSize]), "\n")
	req.Method = method
	req.Account, rest, _ = strings.Cut(rest, "\n")
	denied, rest, _ := strings.Cut(rest, "\n")
	audit, rest, _ := strings.Cut(rest, "\n")
	if build.Full { // only a browser runs the first module, for its one user
		req.Limits, req.Audit = store.Limits{Denied: store.ParsePermission(denied), QuotaBytes: int64(quota)}, store.Action(audit)
	}
	req.IdempotencyKey, req.Target, _ = strings.Cut(rest, "\n")
	if fileSize >= 0 {
		req.File = io.NewSectionReader(hostFile{}, 0, int64(fileSize))
	}
	s := stores[id]
	response := s.handler.Handle(req)
	if response.Rest != nil || len(input) > keptInputBytes {
		input = nil // the job still reads it, or it is too large to keep
	}
	return s.step(job, response)
}

// Next takes a job's next step.
//
//go:wasmexport next
func Next(id, job uint32) unsafe.Pointer {
	if build.Full {
		limits.MakeRoom(0)
	}
	s := stores[id]
	return s.step(job, s.jobs[job].Next())
}

func (s *served) step(job uint32, response api.Response) unsafe.Pointer {
	if response.Rest == nil {
		delete(s.jobs, job)
	} else {
		s.jobs[job] = response.Rest
	}
	return send(response)
}

// Abandon gives up a job.
//
//go:wasmexport abandon
func Abandon(id, job uint32) {
	s := stores[id]
	s.jobs[job].Close()
	delete(s.jobs, job)
}

// Tend runs the upkeep that is due.
//
//go:wasmexport tend
func Tend(id uint32) unsafe.Pointer {
	if err := stores[id].store.Tend(); err != nil {
		return send(api.Failure(err))
	}
	return send(api.Response{Status: 200})
}

// NextDue gives when to call Tend, in Unix milliseconds, or 0 for never.
//
//go:wasmexport next_due
func NextDue(id uint32) float64 {
	due, err := stores[id].store.NextDue()
	switch {
	case err != nil:
		due = time.Now().Add(time.Minute) // Tend will report the cause
	case due.IsZero():
		return 0
	}
	return float64(due.UnixMilli())
}

// output is the last response. The host reads it before it calls again, and until then the
// collector cannot run, so plain addresses are enough.
var output struct {
	status, more          uint32
	contentType, typeSize uint32
	body, bodySize        uint32
}

func send(response api.Response) unsafe.Pointer {
	output.status, output.more = uint32(response.Status), 0
	if response.Rest != nil {
		output.more = 1
	}
	output.contentType = uint32(uintptr(unsafe.Pointer(unsafe.StringData(response.ContentType))))
	output.typeSize = uint32(len(response.ContentType))
	output.body = uint32(uintptr(unsafe.Pointer(unsafe.SliceData(response.Body))))
	output.bodySize = uint32(len(response.Body))
	return unsafe.Pointer(&output)
}

// readFile fills a buffer from the file of the request being served, and reports whether it could.
//
//go:wasmimport chatkeep read_file
func readFile(out unsafe.Pointer, size uint32, offset float64) bool

// hostFile is read through an [io.SectionReader], which keeps every read inside the file.
type hostFile struct{}

func (hostFile) ReadAt(p []byte, offset int64) (int, error) {
	if !readFile(unsafe.Pointer(unsafe.SliceData(p)), uint32(len(p)), float64(offset)) {
		return 0, errUnreadable
	}
	return len(p), nil
}

var errUnreadable = errors.New("the file cannot be read; if it was changed or moved, choose it again")

package limits

import (
	"math"
	"runtime"
)

// The bounds on what a call holds in memory. See [FitWorker].
var (
	// HeldBytes is the most that the JSON of a request, or of one conversation in a file, may be expected to
	// take once it is parsed.
	HeldBytes = math.MaxInt
	// RecordBytes is the most JSON of one conversation that an import reads.
	RecordBytes = 1 << 30
	// ItemBytes is the size past which an import stores a session in several transactions.
	ItemBytes = 8 << 20
	// SnapshotBytes is how much of a session's bodies an export reads at a time.
	SnapshotBytes = 256 << 10
	// IndexedBytes is how much text the index takes of one message that has to be decoded for it.
	IndexedBytes = math.MaxInt
	// ListItems is how many messages or ids one request may list.
	ListItems = math.MaxInt
)

// FitWorker lowers those for a module whose memory has a ceiling of 80 MiB, so that a call which cannot
// fit is refused before it has grown.
func FitWorker() {
	HeldBytes, RecordBytes, ItemBytes = 52<<20, 25<<20, 2<<20
	IndexedBytes, ListItems = 8<<20, 20_000
}

// Capped reports whether [FitWorker] has been called.
func Capped() bool { return HeldBytes != math.MaxInt }

// live is the size of the heap after the last collection by [MakeRoom].
var live uint64

// MakeRoom collects garbage under a ceiling, if much has gathered or so many bytes are about to be needed. Left
// to itself, the collector falls behind on one thread, and starts only after a large allocation.
func MakeRoom(needed int) {
	const slack = 6 << 20
	if !Capped() {
		return
	}
	var stats runtime.MemStats
	if runtime.ReadMemStats(&stats); stats.HeapAlloc+uint64(needed) > live+slack || needed > slack/2 {
		runtime.GC()
		runtime.ReadMemStats(&stats)
		live = stats.HeapAlloc
	}
	live = min(live, stats.HeapAlloc)
}

// Package limits holds the sizes at which the store cuts its work into pieces. They are variables only
// so that a random test can shrink them, and reach with a few short messages the code that large
// histories reach.
package limits

// The sizes of a message's stored form.
var (
	// ChunkBytes is the most that one chunk holds. A Durable Object's row holds 2 MB.
	ChunkBytes = 1 << 20
	// MediaBytes is the length from which a data URL gets chunks of its own, so that it is stored once.
	MediaBytes = 2 << 10
	// StringBytes is the same for any other string.
	StringBytes = 16 << 10
	// InlineBytes is the most of a body that stays in its row. If more is left, that goes into chunks too.
	InlineBytes = 32 << 10
	// DraftBytes is how much of a draft's newest patches stays in the row that each patch writes again.
	DraftBytes = 16 << 10
	// PartBytes is the most that one row holds of a draft's patch, a receipt, what a deletion had seen or the search index.
	PartBytes = 1_000_000
)

// The bounds of a sync's batch. A single body may pass the two in bytes, up to the size of a message.
var (
	BatchEntries    = 2000
	BatchLineBytes  = 1 << 20
	BatchChunkBytes = 6 << 20
)

// SharedWrites is how many waiting writes may join one transaction, and SharedWriteBytes the most that each may add.
var SharedWrites, SharedWriteBytes = 64, 64 << 10

// FewErasures is how many chats a sync may erase that this store never saw in the trash.
// If there are more, it holds them all in the trash.
var FewErasures = 5

// ErasureRoomBytes is how far past twice its quota an encrypted account may still grow by purges and redactions.
var ErasureRoomBytes = 64 << 20

// TrashBatch is how many sessions one statement moves to the trash.
var TrashBatch = 500

// WipeRows is how many erased rows one transaction deletes, where there is room.
var WipeRows = 1024

// The sizes of the search index.
var (
	// IndexPartBytes is how much text a part of a small index holds. A part of a large one may hold four times as much.
	IndexPartBytes = 3 << 20
	// IndexPieceBytes is under the 2 MB that a Durable Object binds in one value. A message with more tokens is not ranked.
	IndexPieceBytes = 1_900_000
)

// The sizes of a search.
var (
	// CommonMessages is how many messages a word must be in, besides a quarter of all, to be too common to rank by.
	CommonMessages = 10_000
	// RankWindow is how many matches of a query of only such words are ranked together.
	RankWindow = 1000
	// Postings is how many matches one statement looks up. As text they fit a Durable Object's 2 MB.
	Postings = 100_000
	// NarrowFilter is how many messages a filter may pass for a search to list them first.
	NarrowFilter = 10_000
)

// RecountRows is about how many rows of an older release's sessions one transaction counts again.
var RecountRows = 20_000

// ExportPageBytes is the size after which a page of an export ends with the session that it is in.
var ExportPageBytes = 16 << 20

// TailRows is how many rows an edit reads one by one before it reads the session's whole tree instead.
var TailRows = 200

// SpareRows is how many rows that are not live a session may have for an edit to read its whole tree, which is
// then quicker than choosing what to read.
var SpareRows = 200

// Shrink gives each limit a small value or leaves it, as intN decides, and returns a function that puts
// them all back. intN returns a number from 0 to n-1. No store may be in use during either call.
func Shrink(intN func(n int) int) (restore func()) {
	usual := map[*int]int{}
	for _, l := range []struct {
		limit       *int
		least, most int
	}{
		{&ChunkBytes, 64, 300}, {&MediaBytes, 20, 60}, {&StringBytes, 60, 200}, {&InlineBytes, 100, 300}, {&PartBytes, 20, 100},
		{&BatchEntries, 1, 8}, {&BatchLineBytes, 200, 2500}, {&BatchChunkBytes, 100, 1000},
		{&FewErasures, 0, 1}, {&WipeRows, 1, 4}, {&TailRows, 1, 4}, {&RecountRows, 1, 4},
		{&CommonMessages, 1, 20}, {&RankWindow, 1, 8}, {&Postings, 1, 8}, {&NarrowFilter, 1, 20},
		{&DraftBytes, 1, 200}, {&SharedWrites, 1, 4}, {&SharedWriteBytes, 1, 200}, {&SnapshotBytes, 0, 200}, {&SpareRows, 0, 1},
		{&IndexPartBytes, 500, 4000}, {&TrashBatch, 1, 3},
	} {
		if usual[l.limit] = *l.limit; intN(3) > 0 {
			*l.limit = l.least + intN(l.most-l.least+1)
		}
	}
	return func() {
		for limit, value := range usual {
			*limit = value
		}
	}
}

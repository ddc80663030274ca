package replica

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/blob"
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// maxBatchBytes is what a batch may come to with its chunks in place.
const maxBatchBytes = 2 * chat.MaxMessageBytes

// Batch is the changes that travel in one direction of one exchange.
type Batch struct {
	records []Record
	// Chunks are those that the other side asked for, by hash. A body travels packed, so a chunk
	// that the other side has already does not travel at all.
	Chunks map[string]string
}

// Messages counts the batch's rows.
func (b Batch) Messages() (n int) {
	for i := range b.records {
		n += len(b.records[i].Rows)
	}
	return n
}

// SessionIDs returns those of the batch's records.
func (b Batch) SessionIDs() (ids []string) {
	for i := range b.records {
		ids = append(ids, b.records[i].Session.ID)
	}
	return ids
}

// Adds reports whether the batch has any row.
func (b Batch) Adds() bool { return b.Messages() > 0 }

// OnlyDrafts reports whether every row is a draft that is still open.
func (b Batch) OnlyDrafts() bool {
	for _, r := range b.records {
		for _, m := range r.Rows {
			if len(m.bodies) == 0 || !m.bodies[len(m.bodies)-1].Progress.Open() {
				return false
			}
		}
	}
	return true
}

// MayErase reports whether the batch tells of a session that its sender no longer has.
func (b Batch) MayErase() bool {
	return slices.ContainsFunc(b.records, func(r Record) bool { return r.absent })
}

// bodies yields every body in the batch.
func (b Batch) bodies(yield func(*string) bool) {
	for _, r := range b.records {
		for _, m := range r.Rows {
			for i := range m.bodies {
				if !yield(&m.bodies[i].Body) {
					return
				}
			}
		}
	}
}

// Chunks gives a sync the chunks that a store has.
type Chunks interface {
	// ChunkSize is 0 for a chunk that it lacks.
	ChunkSize(hash string) int
	AppendChunk(dst []byte, hash string) []byte
}

// chunkSize and appendChunk read a chunk that has come with a batch, or else is stored.
func chunkSize(hash string, came map[string]string, stored Chunks) int {
	if data, ok := came[hash]; ok {
		return len(data)
	}
	return stored.ChunkSize(hash)
}

func appendChunk(dst []byte, hash string, came map[string]string, stored Chunks) []byte {
	if data, ok := came[hash]; ok {
		return append(dst, data...)
	}
	return stored.AppendChunk(dst, hash)
}

// Received is a batch that has been taken apart.
type Received struct {
	records []Record
	// Sizes has the size of each chunk that the batch refers to.
	Sizes map[string]int
	// Missing lists those that are neither in the batch nor in the store. Until they come, nothing can be merged.
	Missing []string
}

// Receive puts the chunks of a batch in place, and leaves the batch as it was for another attempt.
func Receive(b Batch, stored Chunks, blocks *Blocks) (got Received, err error) {
	b.records = slices.Clone(b.records)
	for i := range b.records {
		r := &b.records[i]
		if r.malformed != nil {
			blocks.add(r.Session.ID, r.malformed)
		}
		if blocks.has(r.Session.ID) {
			*r = r.deletionsOnly()
		}
		r.Rows = slices.Clone(r.Rows)
		for j := range r.Rows {
			r.Rows[j].bodies = slices.Clone(r.Rows[j].bodies)
		}
	}
	got.Sizes = map[string]int{}
	size := func(hash string) int {
		n, known := got.Sizes[hash]
		if !known {
			n = chunkSize(hash, b.Chunks, stored)
			if got.Sizes[hash] = n; n == 0 {
				got.Missing = append(got.Missing, hash)
			}
		}
		return n
	}
	total := 0
	var packed []*string
	for body := range b.bodies {
		if total += len(*body); blob.IsPacked(*body) {
			packed = append(packed, body)
		}
	}
	for _, body := range packed {
		for hash := range blob.Hashes(*body) {
			total += size(hash)
		}
	}
	if total > maxBatchBytes {
		return got, chat.ErrTooLarge.With("a sync batch comes to %d bytes, and the limit is %d", total, maxBatchBytes)
	} else if got.Missing != nil {
		return got, nil
	}
	for _, body := range packed {
		*body = blob.Unpack(*body, size, func(dst []byte, hash string) []byte { return appendChunk(dst, hash, b.Chunks, stored) })
	}
	got.records = b.records
	return got, nil
}

// Each passes every record to merge, clean. Of a session that turns out to be invalid, it passes only the deletions.
func (got Received) Each(clock *transcript.Clock, blocks *Blocks, merge func(*Record)) {
	for i := range got.records {
		r := &got.records[i]
		if !blocks.Enter(r.Session.ID) {
			continue
		}
		if err := cleanForSync(r, clock); err != nil {
			blocks.add(r.Session.ID, err)
			if *r = r.deletionsOnly(); cleanForSync(r, clock) != nil {
				continue
			}
		}
		merge(r)
	}
	blocks.Leave()
}

// deletionsOnly returns just the purges, restores and redactions, which must travel whatever else is wrong.
func (r *Record) deletionsOnly() Record {
	return Record{Session: chat.Session{ID: r.Session.ID}, Stamps: new(chat.Stamps), absent: true, decisions: r.decisions, redactions: r.redactions}
}

package hublog

import (
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// pull is one batch in the making.
type pull struct {
	replica.EncryptedBatch
	// index has each slot's place in the batch, and headed the slots whose headers are in it.
	index  map[string]int
	headed map[string]bool
	// lines and chunks count bytes, as for a plain batch.
	lines, chunks int
}

func (p *pull) add(slot string, kind replica.EntryKind, chunkBytes int, data string) {
	i, known := p.index[slot]
	if !known {
		i, p.index[slot] = len(p.Slots), len(p.Slots)
		p.Slots = append(p.Slots, replica.Slot{Name: slot})
	}
	p.Slots[i].Entries = append(p.Slots[i].Entries, replica.EncryptedEntry{Kind: kind, Data: data})
	p.lines, p.chunks = p.lines+len(data), p.chunks+chunkBytes
}

// Pull returns the next batch after a position, with the wanted chunks that fit, and the position that follows it.
// Rows come with their session's newest header, so that a device never merges them under an outdated one.
func (l *Log) Pull(after int64, wanted []string) (b *replica.EncryptedBatch, next int64) {
	p := &pull{index: map[string]int{}, headed: map[string]bool{}}
	after = max(after, Start(l.generation))
	next = after
	entries, last := l.entries(after)
	for i, e := range entries {
		if p.lines >= limits.BatchLineBytes || p.chunks >= limits.BatchChunkBytes {
			last = false
			break
		}
		if next = e.seq; e.kind <= replica.RowEntry && !p.headed[e.slot] {
			p.headed[e.slot] = true
			if l.addHeaders(p, e.slot, after); i == 0 {
				p.lines, p.chunks = 0, 0 // or a long header would leave room for one message a batch
			}
		}
		if e.kind >= replica.RowEntry {
			p.add(e.slot, e.kind, e.chunkBytes, e.data)
		}
	}
	if last {
		next = l.position
	}
	p.Chunks = l.chunks(wanted)
	return &p.EncryptedBatch, next
}

type storedEntry struct {
	seq        int64
	slot, data string
	kind       replica.EntryKind
	chunkBytes int
}

// placesAfter is a query for some columns of each place in the log after ?1 and up to ?2, in order. An entry has
// two places if it has replaced a message, and the second is left out if the first is among them.
func placesAfter(columns string) string {
	return `
		SELECT first_seq, ` + columns + ` FROM encrypted_entries WHERE first_seq > ?1 AND first_seq <= ?2
		UNION ALL
		SELECT seq, ` + columns + ` FROM encrypted_entries WHERE seq > ?1 AND seq <= ?2 AND coalesce(first_seq, 0) <= ?1
		ORDER BY 1`
}

// entries reads about a batch of those after a position, and reports whether they are the last.
func (l *Log) entries(after int64) (entries []storedEntry, last bool) {
	through, size := after, int64(0)
	l.tx.Query(placesAfter(`length(data)`)+` LIMIT +?3`, func(r sqlite.Row) {
		if size < int64(limits.BatchLineBytes) {
			through, size = r.Int(0), size+r.Int(1)
		}
	}, after, l.position, limits.BatchEntries)
	if through > after {
		l.tx.Query(placesAfter(`slot, kind, chunk_bytes, data`), func(r sqlite.Row) {
			entries = append(entries, storedEntry{r.Int(0), r.Text(1), r.Text(4), replica.EntryKind(r.Int(2)), int(r.Int(3))})
		}, after, through)
	}
	return entries, through == after || through == l.position
}

// addHeaders adds a session's head, and its whole header unless the head is all that the device lacks.
func (l *Log) addHeaders(p *pull, slot string, after int64) {
	hasHead := false
	l.tx.Query(`SELECT kind, seq, chunk_bytes, data FROM encrypted_entries WHERE slot = ? AND kind <= ? ORDER BY kind DESC`, func(r sqlite.Row) {
		if !hasHead || r.Int(1) > after {
			p.add(slot, replica.EntryKind(r.Int(0)), int(r.Int(2)), r.Text(3))
		}
		hasHead = true
	}, sqltx.Blob(slot), int(replica.HeadEntry))
}

func (l *Log) chunks(wanted []string) map[string]string {
	chunks, size := map[string]string{}, 0
	for _, name := range wanted {
		if size < limits.BatchChunkBytes {
			chunks[name] = l.chunk(name)
			size += len(chunks[name])
		}
	}
	return chunks
}

func (l *Log) chunk(name string) string {
	return l.tx.Text(`SELECT data FROM encrypted_chunks WHERE name = ? AND generation = ?`, sqltx.Blob(name), l.generation)
}

// Resend moves a session's entries to the end of the log, so that every device pulls them again.
func (l *Log) Resend(slot string) {
	for _, seq := range l.tx.Ints(`SELECT seq FROM encrypted_entries WHERE slot = ? AND kind != ? AND +seq <= ? ORDER BY coalesce(first_seq, seq)`,
		sqltx.Blob(slot), int(replica.LeftEntry), l.position) {
		l.renumber(seq)
	}
}

func (l *Log) renumber(seq int64) {
	l.tx.Exec(`UPDATE encrypted_entries SET seq = ?, first_seq = NULL WHERE seq = ?`, l.nextSeq(), seq)
}

package hublog

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/arriving"
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// ChangedSince reports whether any session of a batch has an entry after a position.
// Its sender must then pull and merge before the hub can take the batch.
func (l *Log) ChangedSince(b *replica.EncryptedBatch, after int64) bool {
	// Rows need no look, since a header or a note always follows them.
	return after < l.position && slices.ContainsFunc(b.Slots, func(s replica.Slot) bool {
		return l.tx.Int(`SELECT 1 FROM encrypted_entries WHERE slot = ? AND kind IN (0, 1, 3, 4) AND +seq > ? LIMIT 1`, sqltx.Blob(s.Name), after) != 0
	})
}

// Check refuses a batch that no device makes. One that repeats a name would have its [Log.Effect] miscounted.
func Check(b *replica.EncryptedBatch) error {
	slots := map[string]bool{}
	for _, s := range b.Slots {
		if len(s.Entries) == 0 || s.Entries[len(s.Entries)-1].Kind == replica.RowEntry {
			return chat.ErrInvalid.With("the encrypted entries of a session do not end with its header")
		}
		items := make(map[Item]bool, len(s.Drop)+len(s.Entries))
		for _, name := range s.Drop {
			items[Item{replica.RowEntry, name}] = true
		}
		for _, e := range s.Entries {
			if err := replica.CheckEntry(e); err != nil {
				return err
			}
			items[Item{e.Kind, e.Name}] = true
		}
		if slots[s.Name] || len(items) < len(s.Drop)+len(s.Entries) {
			return chat.ErrInvalid.With("an encrypted batch names a session or an entry twice")
		}
		slots[s.Name] = true
	}
	return nil
}

// Push stores a batch that has passed [Check]. If chunks are missing, it keeps those that came, stores no entry,
// and returns the names to ask for. now is in Unix seconds.
func (l *Log) Push(b *replica.EncryptedBatch, now float64) (missing []string) {
	sizes, missing := l.findChunks(b)
	if missing != nil {
		arriving.Keep(l.tx, b.Chunks, func(name string) bool { return sizes[name] > 0 && b.Chunks[name] != "" }, now)
		return missing
	}
	for name := range sizes {
		l.keepChunk(name, b.Chunks[name])
	}
	var released []string
	for _, s := range b.Slots {
		released = append(released, l.pushSlot(s, sizes, now)...)
	}
	l.dropChunks(released)
	return nil
}

// findChunks returns the size of each chunk that a batch refers to, and the names of those that are nowhere.
func (l *Log) findChunks(b *replica.EncryptedBatch) (sizes map[string]int, missing []string) {
	sizes = map[string]int{}
	for _, s := range b.Slots {
		for _, e := range s.Entries {
			for _, name := range e.Chunks {
				if _, known := sizes[name]; known {
					continue
				}
				if sizes[name] = len(b.Chunks[name]); sizes[name] == 0 {
					sizes[name] = int(l.tx.Int(`
						SELECT length(data) FROM encrypted_chunks WHERE name = ?1
						UNION ALL SELECT length(data) FROM arriving WHERE hash = ?1 LIMIT 1`, sqltx.Blob(name)))
				}
				if sizes[name] == 0 {
					missing = append(missing, name)
				}
			}
		}
	}
	return sizes, missing
}

// keepChunk stores a chunk that has come now or, without data, earlier.
func (l *Log) keepChunk(name, data string) {
	if data != "" {
		l.tx.Exec(`INSERT OR IGNORE INTO encrypted_chunks VALUES (?, ?, ?)`, sqltx.Blob(name), l.generation, sqltx.Blob(data))
	} else {
		l.tx.Exec(`INSERT OR IGNORE INTO encrypted_chunks SELECT hash, ?2, data FROM arriving WHERE hash = ?1`, sqltx.Blob(name), l.generation)
	}
	arriving.Drop(l.tx, name)
}

// dropsRows is the column erases of a header that came with a purge's list of rows.
const dropsRows = 2

// pushSlot returns the chunks that the entries which it replaces had referred to.
func (l *Log) pushSlot(s replica.Slot, sizes map[string]int, now float64) (released []string) {
	slot := sqltx.Blob(s.Name)
	isNew := !l.Has(s.Name)
	remove := func(where string, args ...any) (removed, erasing bool) {
		if isNew {
			return false, false
		}
		removed, erasing, chunks := l.remove(`slot = ? AND `+where, append([]any{slot}, args...)...)
		released = append(released, chunks...)
		return removed, erasing
	}
	const named = `kind = ? AND name = ?`
	dropped := false
	for _, name := range s.Drop {
		removed, _ := remove(named, int(replica.RowEntry), []byte(name))
		l.Erased, dropped = l.Erased || removed, dropped || removed
	}
	for _, e := range s.Entries {
		// A message also keeps its first place, or a new device would get its children long before it.
		var firstSeq int64
		if e.Kind == replica.RowEntry && !isNew {
			firstSeq = l.tx.Int(`SELECT coalesce(first_seq, seq) FROM encrypted_entries WHERE slot = ? AND `+named, slot, int(e.Kind), []byte(e.Name))
		}
		if removed, wasErasing := remove(named, int(e.Kind), []byte(e.Name)); removed && e.Erases && !wasErasing {
			l.Erased = true
		}
		if e.Kind == replica.HeaderEntry {
			remove(`kind IN (1, 3)`)
		}
		if e.Kind <= replica.HeadEntry && !isNew {
			l.tx.Exec(`DELETE FROM encrypted_leaving WHERE slot = ?`, slot)
		}
		if l.insert(s.Name, e, sizes); firstSeq != 0 {
			l.tx.Exec(`UPDATE encrypted_entries SET first_seq = ? WHERE seq = ?`, firstSeq, l.position)
		}
	}
	if s.Drop != nil {
		l.tx.Exec(`UPDATE encrypted_entries SET erases = ? WHERE seq = ?`, dropsRows, l.position)
	}
	if dropped && s.Unsure { // so that a device which has outlived the purge sends its rows again
		l.insert(s.Name, replica.EncryptedEntry{Kind: replica.LeftEntry}, nil)
	}
	if s.Expired {
		l.tx.Exec(`
			INSERT OR IGNORE INTO encrypted_leaving
			SELECT slot, ?2, ?3 FROM encrypted_entries WHERE slot = ?1 AND kind <= 2 LIMIT 1`, slot, l.generation, now+graceDays*chat.Day)
	}
	return released
}

func (l *Log) insert(slot string, e replica.EncryptedEntry, sizes map[string]int) {
	chunkBytes := 0
	for _, name := range e.Chunks {
		chunkBytes += sizes[name]
		l.tx.Exec(`INSERT OR IGNORE INTO encrypted_refs VALUES (?, ?, ?, ?)`, sqltx.Blob(slot), int(e.Kind), []byte(e.Name), sqltx.Blob(name))
	}
	l.tx.Exec(`REPLACE INTO encrypted_entries VALUES (?, ?, ?, ?, ?, ?, NULL, ?)`,
		l.nextSeq(), sqltx.Blob(slot), int(e.Kind), []byte(e.Name), e.Erases, chunkBytes, []byte(e.Data))
}

// remove deletes entries. It reports whether there were any, and whether one had itself erased something.
func (l *Log) remove(where string, args ...any) (removed, erasing bool, chunks []string) {
	hasChunks := false
	l.tx.Wrote = true
	l.tx.Query(`DELETE FROM encrypted_entries WHERE `+where+` RETURNING erases, chunk_bytes`, func(r sqlite.Row) {
		removed, erasing, hasChunks = true, erasing || r.Int(0) != 0, hasChunks || r.Int(1) > 0
	}, args...)
	if hasChunks {
		chunks = l.tx.Texts(`DELETE FROM encrypted_refs WHERE `+where+` RETURNING chunk`, args...)
	}
	return removed, erasing, chunks
}

// dropChunks deletes those that nothing refers to.
func (l *Log) dropChunks(names []string) {
	for _, name := range names {
		l.tx.Exec(`DELETE FROM encrypted_chunks WHERE name = ?1 AND NOT EXISTS (SELECT 1 FROM encrypted_refs WHERE chunk = ?1)`, sqltx.Blob(name))
	}
}

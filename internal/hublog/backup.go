package hublog

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/arriving"
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// A backup of an encrypted account is in the ordinary export format, so that all that pages, splits and checks a
// backup serves it too. Each slot stands as a session, and each entry and chunk as one of its messages.

// BackupSource is the source of such a session. Its session key is the account's key id.
const BackupSource = "chatkeep-encrypted"

// Slots returns up to limit slots that sort after another.
func (l *Log) Slots(after string, limit int) (slots []string) {
	for len(slots) < limit {
		after = l.tx.Text(`SELECT slot FROM encrypted_entries WHERE slot > ? AND +seq <= ? AND kind != ? ORDER BY slot LIMIT 1`,
			[]byte(after), l.position, int(replica.LeftEntry))
		if after == "" {
			break
		}
		slots = append(slots, after)
	}
	return slots
}

// Item is an entry or a chunk that a backup is to hold.
type Item struct {
	kind replica.EntryKind
	name string
}

// IsSuperseded reports whether a backup is whole without the item, should it go meanwhile. A chunk goes only
// with its entries, and a header takes the place of the head and the notes.
func (i Item) IsSuperseded() bool { return i.kind != replica.HeaderEntry && i.kind != replica.RowEntry }

// chunkItem is the kind of an item that is a chunk.
const chunkItem = replica.LeftEntry + 1

// Items lists a slot's: the chunks, the headers, and then the rest as they were written.
func (l *Log) Items(slot string) (items []Item) {
	for _, name := range l.tx.Texts(`SELECT DISTINCT chunk FROM encrypted_refs WHERE slot = ?`, sqltx.Blob(slot)) {
		items = append(items, Item{chunkItem, name})
	}
	l.tx.Query(`SELECT kind, name FROM encrypted_entries WHERE slot = ? AND kind != ? ORDER BY kind, coalesce(first_seq, seq)`, func(r sqlite.Row) {
		items = append(items, Item{replica.EntryKind(r.Int(0)), r.Text(1)})
	}, sqltx.Blob(slot), int(replica.LeftEntry))
	return items
}

// Row returns an item as a message, or reports that it has gone. listed is the slot's [Log.Items]. An entry that
// has since come to need a chunk which is not listed counts as gone.
func (l *Log) Row(slot string, item Item, listed []Item) (m replica.Row, found bool) {
	var data string
	var chunks []string
	var erases, hasChunks bool
	if item.kind == chunkItem {
		data = l.chunk(item.name)
	} else {
		const where = ` WHERE slot = ? AND kind = ? AND name = ?`
		args := []any{sqltx.Blob(slot), int(item.kind), []byte(item.name)}
		l.tx.Query(`SELECT data, erases, chunk_bytes FROM encrypted_entries`+where, func(r sqlite.Row) {
			data, erases, hasChunks = r.Text(0), r.Int(1) != 0, r.Int(2) > 0
		}, args...)
		if hasChunks {
			chunks = l.tx.Texts(`SELECT chunk FROM encrypted_refs`+where, args...)
		}
	}
	w := rawjson.Begin(nil)
	w.String("role", "encrypted")
	w.OmitZero()
	w.Bool("erases", erases)
	w.String("chunks", base64.StdEncoding.EncodeToString([]byte(strings.Join(chunks, ""))))
	w.String("data", base64.StdEncoding.EncodeToString(rawjson.Bytes(data)))
	unlisted := func(name string) bool { return !slices.Contains(listed, Item{chunkItem, name}) }
	m = replica.Row{ID: hex.EncodeToString(append([]byte{byte(item.kind)}, item.name...)), Body: w.End()}
	return m, data != "" && !slices.ContainsFunc(chunks, unlisted)
}

// Restored says what [Log.Restore] found.
type Restored struct {
	// Added counts the entries that the hub lacked, and Differing those that it has in another version.
	Added, Differing int
	// IsNew says that it had none of the session, and Erased that it has erased some since.
	IsNew, Erased bool
}

// Restore adds those of a backup's entries that the hub lacks. It cannot merge, so it replaces none.
// With dryRun, chunks that an earlier part of the backup would have brought are not missed.
func (l *Log) Restore(slot string, rows []replica.Row, now float64, dryRun bool) (r Restored, err error) {
	b := &replica.EncryptedBatch{Slots: []replica.Slot{{Name: slot}}, Chunks: map[string]string{}}
	r.IsNew = !l.Has(slot)
	var outdated []string // chunks, which may hold what a redaction has since erased
	for _, m := range rows {
		e, err := entryOf(m)
		if err != nil {
			return r, chat.Prefix(err, "entry %.100q", m.ID)
		}
		if e.Kind == chunkItem {
			b.Chunks[e.Name] = e.Data
		} else if ours := l.tx.Text(`SELECT data FROM encrypted_entries WHERE slot = ? AND kind = ? AND name = ?`,
			sqltx.Blob(slot), int(e.Kind), []byte(e.Name)); ours == "" {
			b.Slots[0].Entries = append(b.Slots[0].Entries, e)
		} else if ours != e.Data {
			r.Differing, outdated = r.Differing+1, append(outdated, e.Chunks...)
		}
	}
	if r.Erased = l.erasedSinceBackup(slot); r.Erased {
		return r, nil
	}
	for name, data := range b.Chunks { // their entries may be in the next part
		if l.chunk(name) == "" {
			arriving.Put(l.tx, name, data, now)
		}
	}
	b.Chunks = nil
	sizes, missing := l.findChunks(b)
	if missing != nil && !dryRun {
		return r, chat.ErrInvalid.With("the backup lacks a chunk of it")
	}
	for name := range sizes {
		l.keepChunk(name, "")
	}
	for _, name := range outdated {
		arriving.Drop(l.tx, name)
	}
	for _, e := range b.Slots[0].Entries {
		l.insert(slot, e, sizes)
		r.Added++
	}
	if r.Added > 0 { // headers and notes follow their rows
		for _, seq := range l.tx.Ints(`SELECT seq FROM encrypted_entries WHERE slot = ? AND kind IN (0, 1, 3) ORDER BY kind`, sqltx.Blob(slot)) {
			l.renumber(seq)
		}
	}
	return r, nil
}

// erasedSinceBackup reports whether a device has purged the session, so that a backup could bring erased text back.
func (l *Log) erasedSinceBackup(slot string) bool {
	return l.tx.Int(`SELECT 1 FROM encrypted_entries WHERE slot = ? AND (kind = ? AND erases = ? OR kind = ?) LIMIT 1`,
		sqltx.Blob(slot), int(replica.HeaderEntry), dropsRows, int(replica.LeftEntry)) != 0
}

func entryOf(m replica.Row) (e replica.EncryptedEntry, err error) {
	id, err := hex.DecodeString(m.ID)
	if err != nil || len(id) == 0 {
		return e, chat.ErrInvalid.With("its id is not that of an encrypted entry")
	}
	f := rawjson.Read(rawjson.View(m.Body), 0)
	e = replica.EncryptedEntry{Kind: replica.EntryKind(id[0]), Name: string(id[1:]), Data: f.Base64("data"), Erases: f.Bool("erases")}
	for name := range slices.Chunk([]byte(f.Base64("chunks")), replica.ChunkNameBytes) {
		e.Chunks = append(e.Chunks, string(name))
	}
	if f.Err() != nil {
		return e, f.Err()
	} else if e.Kind == chunkItem {
		return e, replica.CheckEntry(replica.EncryptedEntry{Data: e.Data})
	}
	return e, replica.CheckEntry(e)
}

package replica

import (
	"cmp"
	"slices"

	"github.com/chatkeep/chatkeep/internal/blob"
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// Both sides of a sync choose what to send in the same way, which this file holds.

// maxHeaderBytes leaves room in a request for the rest of a batch. It fits the deletion of half a million messages.
const maxHeaderBytes = 14 << 20

// Cursor is how far one side has sent its sequence.
type Cursor struct {
	After int64
	// Part counts the bodies sent of the entry just after, when they did not fit one batch.
	Part int
}

// Entry is one place in a store's sequence: a message, or with 0 the session itself.
type Entry struct {
	Seq       int64
	SessionID string
	Message   int64
	// Kept counts the message's first bodies, which earlier entries have. Through, if not 0, is the last that this one has.
	Kept, Through int
}

// Outbox gives a sync what a store has to send.
type Outbox interface {
	Chunks
	// Header returns a session's record without rows, for a side that has all changes up to a position.
	Header(id string, since int64, blocked bool) Record
	// Row returns a row with its packed bodies, and the compactions that it carries.
	Row(seq int64) Row
	// Damaged reports that the rows contradict one another, and does not return.
	Damaged(format string, args ...any)
}

// AppendsHeader is the header of a session in which only appends have happened. It has just what they change: the head.
func AppendsHeader(s *transcript.Session) Record {
	r := Record{Session: origin(&s.Session), Stamps: &chat.Stamps{Head: s.Stamps.Head}, forked: s.Forked, onlyHead: true}
	r.Session.HeadID = cmp.Or(s.HeadWanted, s.HeadID)
	return r
}

// AbsentHeader is the header of a session that is blocked, held or gone.
func AbsentHeader(id string, redactions []transcript.Redaction) Record {
	return Record{Session: chat.Session{ID: id}, Stamps: new(chat.Stamps), absent: true, redactions: redactions}
}

// WithDeletions adds to a header what the store remembers of the session's deletion.
func WithDeletions(r Record, deleted Deletions) Record {
	r.decisions = deleted.Decisions
	if e := deleted.Expiry; e != nil {
		r.Stamps.Trash, r.Session.DeletedAt, r.trashReason, r.expired = e.Stamp, e.DeletedAt, e.Reason, true
	}
	if r.Stamps.Trash != 0 {
		r.trashSeen = deleted.TrashSeen
	}
	return r
}

// Packing says how to fill a batch.
type Packing struct {
	// Wanted has the chunks that the other side has asked for.
	Wanted []string
	// wholeRows keeps a message's revisions in one batch, however many they are.
	wholeRows bool
}

// WholeRows is the packing of a batch for [Encrypt].
var WholeRows = Packing{wholeRows: true}

// KeepsRowsWhole reports whether a message travels with all its revisions, whichever of them are new.
func (p Packing) KeepsRowsWhole() bool { return p.wholeRows }

// packedRow is a message of which a batch has the bodies from one index up to another.
type packedRow struct {
	Row
	from, to int
	// at is its place among its record's rows, once it has a body.
	at int
}

// Outgoing makes a batch of the entries that follow a cursor.
// If not all of them fit, it also returns where to go on. Each entry is sent as it stands now, so a thing
// that changed many times travels once.
func Outgoing(box Outbox, from Cursor, entries []Entry, p Packing, blocks *Blocks) (b Batch, rest *Cursor, err error) {
	b.Chunks = map[string]string{}
	size := batchSize{box: box, wanted: p.Wanted, sending: b.Chunks}
	records, sent := map[string]int{}, map[int64]*packedRow{}
	for _, e := range entries {
		if e.Seq == from.After+1 {
			e.Kept = max(e.Kept, from.Part)
		}
		// A batch has a message once, with one run of its bodies. Any others must come in the next.
		m := sent[e.Message]
		if size.full() || m != nil && (e.Kept < m.from || e.Kept > m.to) {
			return b, &Cursor{After: e.Seq - 1}, nil
		}
		if !blocks.Enter(e.SessionID) {
			continue
		}
		i, known := records[e.SessionID]
		if !known {
			i, records[e.SessionID] = len(b.records), len(b.records)
			b.records = append(b.records, box.Header(e.SessionID, from.After, blocks.has(e.SessionID)))
			if err := size.addHeader(&b.records[i], i == 0); err != nil {
				return b, nil, err
			}
		}
		r := &b.records[i]
		if e.Message == 0 || r.absent {
			continue
		} else if m == nil {
			m = &packedRow{Row: box.Row(e.Message), from: e.Kept, to: e.Kept}
			sent[e.Message] = m
		}
		had, end := m.to, min(cmp.Or(e.Through, len(m.bodies)), len(m.bodies))
		for m.to < end && size.admit(m.bodies[m.to].Body, p.wholeRows && m.to > 0) {
			m.to++
		}
		if m.to > had && m.ID != transcript.GapID {
			if had == m.from {
				m.at, r.Rows = len(r.Rows), append(r.Rows, m.Row)
			}
			r.Rows[m.at].bodies, r.Rows[m.at].Body = m.bodies[m.from:m.to], rawjson.Bytes(m.bodies[m.to-1].Body)
		}
		if m.to < end {
			return b, &Cursor{e.Seq - 1, m.to}, nil
		}
	}
	return b, nil, nil
}

// batchSize counts what a batch holds so far, and gathers the chunks that go with it.
type batchSize struct {
	bodies, lines, chunks int

	box Outbox
	// wanted are the chunks that the other side has asked for, and sending those that fit.
	wanted       []string
	sending      map[string]string
	sendingBytes int
}

func (s *batchSize) full() bool {
	return s.lines >= limits.BatchLineBytes || s.chunks >= limits.BatchChunkBytes
}

// addHeader counts a session's line. The first is free, or a long one would leave room for one message a batch.
func (s *batchSize) addHeader(r *Record, first bool) error {
	size := len(r.AppendHeader(nil))
	if !first {
		s.lines += size
	}
	return chat.CheckSize("the record of its deletion", size, maxHeaderBytes)
}

// admit counts a packed body, unless the batch has others and no room for it, and it need not.
func (s *batchSize) admit(packed string, must bool) bool {
	grown := batchSize{lines: s.lines + len(packed) + 200, chunks: s.chunks}
	for hash := range blob.Hashes(packed) {
		size := s.box.ChunkSize(hash)
		if grown.chunks += size; size == 0 {
			s.box.Damaged("chunk %x is missing", hash)
		}
	}
	if !must && s.bodies > 0 && grown.full() {
		return false
	}
	s.bodies, s.lines, s.chunks = s.bodies+1, grown.lines, grown.chunks
	for hash := range blob.Hashes(packed) {
		if s.sendingBytes < limits.BatchChunkBytes && s.sending[hash] == "" && slices.Contains(s.wanted, hash) {
			s.sending[hash] = soundChunk(s.box, hash)
			s.sendingBytes += len(s.sending[hash])
		}
	}
	return true
}

func soundChunk(box Outbox, hash string) string {
	data := rawjson.View(box.AppendChunk(nil, hash))
	if blob.Hash(data) != hash {
		box.Damaged("chunk %x does not hold what was written to it", hash)
	}
	return data
}

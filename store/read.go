package store

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/cursor"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// The sizes of a page of messages. A page also ends once it holds about 8 MiB.
const (
	DefaultMessageLimit = 500
	MaxMessageLimit     = 100_000
)

// ReadOptions chooses a page of a transcript.
type ReadOptions struct {
	// All includes the messages that are not live.
	All    bool
	Limit  int    // 0 for [DefaultMessageLimit]
	Cursor string // from the page after this one
	// IDs, if not nil, reads only these messages, whatever their state. Unknown ones are passed over.
	IDs []string
	// Since, if not empty, is the Version of an earlier read. The page then has only the messages, of any state,
	// that were added or revised after it. If more than that has changed, or they overfill the page, the read
	// fails with [ErrStale].
	Since string
	// Outline reads the tree's shape: messages of every state, with bodies that hold only the role.
	Outline bool
	// FileLinks puts a short link in the place of each data URL of 2 KiB or more. [Store.File] gives the file,
	// and a message that is saved with its links keeps its files.
	FileLinks bool
}

// MessagePage is one page of a transcript.
type MessagePage struct {
	// Messages are in the transcript's order or, with All, in the order stored: parents before children.
	Messages []Message
	// NextCursor leads to older messages. It is empty on the oldest page.
	NextCursor string
	// Version and HeadID are the session's, as of this read.
	Version, HeadID string
	// Compactions is set with All or Outline but not with IDs or Since, so that a reader can tell summary rows from turns.
	// The newest page has them all. An older one has those whose summary or last covered message is on it.
	Compactions []Compaction
	// FormerHeadID is set with Outline, to the head before the last rewind or replace that [Store.Undo] can take back.
	FormerHeadID string
	// FirstArrivalID is set on the newest page of an Outline, to the first rewound message that was stored after the
	// live transcript last changed. It has never been live here, as when an import adds to a session that was edited.
	FirstArrivalID string
}

// Messages returns the newest page of a transcript, or the page that a cursor names.
// It reads a session in the trash too.
func (s *Store) Messages(sessionID string, o ReadOptions) (MessagePage, error) {
	if o.Limit == 0 {
		o.Limit = DefaultMessageLimit
	}
	if o.Limit < 0 || o.Limit > MaxMessageLimit {
		return MessagePage{}, ErrInvalid.With("limit must be from 1 to %d, not %d", MaxMessageLimit, o.Limit)
	}
	key, err := cursor.Parse(o.Cursor, 1)
	if err != nil {
		return MessagePage{}, err
	}
	return view(s, func(tx *tx) (MessagePage, error) {
		var page MessagePage
		s := transcript.Session{Session: Session{ID: sessionID}}
		tx.Query(`SELECT key, last_live, `+sessionVersion+`, head_id FROM sessions s WHERE id = ?`, func(r sqlite.Row) {
			s.Key, s.LastLive = r.Int(0), r.Int(1)
			s.SetVersion(r.Int(2))
			page.Version, page.HeadID = s.Version, r.Text(3)
		}, sessionID)
		if s.Key == 0 {
			return page, noSession(sessionID)
		}
		var rows []pageRow
		switch from := int64(key[0]); {
		case o.Since != "":
			return tx.pageSince(&s, page, o)
		case o.IDs != nil:
			rows = tx.storedRows(&s, from, o)
		case o.All || o.Outline:
			rows = tx.storedRows(&s, from, o)
			page.Compactions = tx.compactions(&s, rows, o.Cursor == "")
		case o.Cursor == "":
			rows = tx.liveRows(s.LastLive, o.Limit)
		case tx.Int(`SELECT state FROM messages WHERE seq = ? AND session = ?`, from, s.Key) == int64(chat.StateNumber(Live)):
			rows = tx.liveRows(from, o.Limit)
		default:
			return page, ErrStale.With("the transcript of session %q no longer has the page that the cursor names; read it again from the start", sessionID)
		}
		if o.Outline {
			page.FormerHeadID = tx.formerHead(&s)
		}
		if o.Outline && o.Cursor == "" {
			// The plus signs make SQLite read the index of this session's rewound rows, and not every message stored since.
			tx.Query(`SELECT id FROM messages WHERE session = ? AND +seq > ? AND state = 3 AND state IN (3, 5) ORDER BY +seq LIMIT 1`,
				func(r sqlite.Row) { page.FirstArrivalID = r.Text(0) }, s.Key, s.VersionSeq)
		}
		tx.fill(&page, rows, o)
		return page, nil
	})
}

func (tx *tx) formerHead(s *transcript.Session) string {
	return tx.Text(`SELECT head_id FROM undo WHERE session = ? AND head_id != '' ORDER BY seq DESC LIMIT 1`, s.Key)
}

// pageRow is a message with its body still packed.
type pageRow struct {
	Message
	seq, parent int64
	// next is the row that comes before it in the page's order, or 0.
	next     int64
	progress transcript.Progress
}

const pageColumns = `m.seq, m.parent, m.prev, m.id, m.origin_id, m.role, m.timestamp, m.revision, m.state, m.progress`

func scanPageRows(rows *[]pageRow) func(sqlite.Row) {
	return func(r sqlite.Row) {
		*rows = append(*rows, pageRow{})
		m := &(*rows)[len(*rows)-1]
		m.seq, m.parent, m.next, m.ID, m.OriginID, m.Role = r.Int(0), r.Int(1), r.Int(2), r.Text(3), r.Text(4), r.Text(5)
		m.Timestamp, m.Revision, m.State, m.progress = r.Float(6), int(r.Int(7)), chat.StateOf(r.Int(8)), transcript.Progress(r.Int(9))
		m.Body = rawjson.Bytes(r.Text(10))
	}
}

// liveRows follows the live transcript back from a row.
func (tx *tx) liveRows(from int64, limit int) []pageRow {
	rows := make([]pageRow, 0, min(limit, 64))
	tx.Query(`
		WITH RECURSIVE page (seq, n, bytes) AS (
			SELECT ?1, 1, 0
			UNION ALL
			SELECT m.prev, n + 1, bytes + length(m.body) FROM page JOIN messages m ON m.seq = page.seq
			WHERE n < ?2 AND bytes < ?3
		)
		SELECT `+pageColumns+`, m.body FROM page CROSS JOIN messages m ON m.seq = page.seq`,
		scanPageRows(&rows), from, limit, maxPageBytes)
	return rows
}

// storedRows returns rows of every state, from one back.
func (tx *tx) storedRows(s *transcript.Session, from int64, o ReadOptions) []pageRow {
	body, named, args := `body`, ``, []any{s.Key}
	if o.Outline {
		body = `x''`
	}
	if o.IDs != nil {
		named = ` AND id IN (SELECT value FROM json_each(?))`
		args = append(args, sqltx.Strings(o.IDs))
	}
	var seqs []int64
	var next, size int64
	take := func(r sqlite.Row) {
		if len(seqs) < o.Limit && size < maxPageBytes {
			seqs, size = append(seqs, r.Int(0)), size+r.Int(1)
		} else if next == 0 {
			next = r.Int(0)
		}
	}
	// A session's index is not in the order of seqs, so a page would read all of it. For a long session, it is quicker
	// to go back through the table, unless that passes over more rows than the index has.
	if o.IDs == nil {
		tx.Query(`
			SELECT seq, length(`+body+`) FROM sessions s CROSS JOIN messages m NOT INDEXED
			WHERE key = ?1 AND stored_count > 2 * ?3 AND seq <= min(?2, changed) AND seq > min(?2, changed) - stored_count AND session = ?1
			ORDER BY seq DESC LIMIT +?3`, take, s.Key, from, o.Limit+1)
	}
	if next == 0 {
		seqs, size = nil, 0
		tx.Query(`
			SELECT seq, length(`+body+`) FROM messages
			WHERE seq IN (SELECT seq FROM messages WHERE session = ?`+named+` AND +seq <= ? ORDER BY +seq DESC LIMIT +?)
			ORDER BY seq DESC`, take, append(args, from, o.Limit+1)...)
	}
	rows := make([]pageRow, 0, len(seqs))
	tx.Query(`SELECT `+pageColumns+`, `+body+` FROM messages m WHERE seq IN (SELECT value FROM json_each(?)) ORDER BY seq DESC`,
		scanPageRows(&rows), sqltx.Numbers(seqs))
	for i := len(rows) - 1; i >= 0; i-- {
		rows[i].next, next = next, rows[i].seq
	}
	return rows
}

// fill makes a page of rows, which are newest first.
func (tx *tx) fill(page *MessagePage, rows []pageRow, o ReadOptions) {
	page.Messages = make([]Message, 0, len(rows))
	size := 0
	for i := range rows {
		m := &rows[i]
		if o.Outline {
			m.Body = append(rawjson.AppendString([]byte(`{"role":`), m.Role), '}')
		} else if o.FileLinks && !m.progress.Open() {
			m.Body = rawjson.Bytes(tx.withLinks(rawjson.View(m.Body)))
		} else {
			m.Body = rawjson.Bytes(tx.wholeBody(m))
		}
		if m.progress.Open() {
			m.Draft = tx.draftState(m.seq, m.progress)
		}
		m.ParentID = tx.parentID(rows[i:])
		page.Messages = append(page.Messages, m.Message)
		if size += len(m.Body); size >= maxPageBytes {
			break
		}
	}
	if n := len(page.Messages); n > 0 && rows[n-1].next != 0 {
		page.NextCursor = cursor.Of(float64(rows[n-1].next))
	}
	slices.Reverse(page.Messages)
}

// wholeBody returns a row's body unpacked, and with all that has been streamed into it.
func (tx *tx) wholeBody(m *pageRow) string {
	body := reader{tx}.Unpack(rawjson.View(m.Body))
	if m.progress.Open() {
		body, _ = reader{tx}.withPatches(m.seq, body)
	}
	return body
}

// parentID returns the id of the first row's parent, which is usually the second row.
func (tx *tx) parentID(rows []pageRow) string {
	if len(rows) > 1 && rows[1].seq == rows[0].parent {
		return rows[1].ID
	}
	return tx.idOf(rows[0].parent)
}

// idOf returns a row's id, or "" for 0.
func (tx *tx) idOf(seq int64) string {
	if seq == 0 {
		return ""
	}
	return tx.Text(`SELECT id FROM messages WHERE seq = ?`, seq)
}

// compactions returns a session's overlays, oldest first: all, or those that concern some rows. It is never nil.
func (tx *tx) compactions(s *transcript.Session, rows []pageRow, all bool) []Compaction {
	r, list := reader{tx}, []Compaction{}
	var overlays []transcript.OverlayRow
	if all {
		overlays = r.Overlays(s, 0)
	} else if len(rows) > 0 {
		seqs := make([]int64, len(rows))
		for i := range rows {
			seqs[i] = rows[i].seq
		}
		overlays = r.overlays(overlaysByEnd+` AND through_seq`+amongValues+` UNION `+
			overlayColumns+` WHERE session = ?1 AND id IN (SELECT compaction FROM messages WHERE seq`+amongValues+`)`, s.Key, sqltx.Numbers(seqs))
	}
	if overlays == nil {
		return list
	}
	var ids []string
	var ends []int64
	for _, o := range overlays {
		ids, ends = append(ids, o.ID), append(ends, o.ThroughSeq)
	}
	nodes := r.nodes(allRows+` AND compaction`+amongValues+` UNION SELECT `+rowColumns+` FROM messages WHERE seq IN (SELECT value FROM json_each(?3))`,
		s.Key, sqltx.Strings(ids), sqltx.Numbers(ends))
	for i, summary := range transcript.Summaries(overlays, nodes) {
		list = append(list, Compaction{ID: overlays[i].ID, Through: overlays[i].ThroughID, Summary: summary, Lifted: overlays[i].Lifted})
	}
	return list
}

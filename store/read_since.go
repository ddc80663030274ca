package store

import (
	"strconv"

	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// pageSince fills a page with the messages that were added or revised after the version o.Since.
func (tx *tx) pageSince(s *transcript.Session, page MessagePage, o ReadOptions) (MessagePage, error) {
	since, err := strconv.ParseInt(o.Since, 10, 64)
	if err != nil || o.IDs != nil || o.Cursor != "" {
		return page, ErrInvalid.With("since must be a session's version, and cannot go with ids or a cursor")
	}
	var rearranged, stored int64
	tx.Query(`SELECT rearranged, stored_count FROM sessions WHERE key = ?`,
		func(r sqlite.Row) { rearranged, stored = r.Int(0), r.Int(1) }, s.Key)
	stale := ErrStale.With("too much of session %q has changed since version %d; read it again without since", s.ID, since)
	if since < rearranged || since > tx.position() {
		return page, stale
	}

	// SQLite reads either all that the store has gained since, or all that the session has. A plus sign rules one out.
	bySession, bySeq := `+`, ``
	if tx.position()-since > stored {
		bySession, bySeq = ``, `+`
	}
	o.IDs = append([]string{}, tx.Texts(`
		SELECT id FROM messages WHERE seq IN (
			SELECT seq FROM messages WHERE `+bySession+`session = ?1 AND `+bySeq+`seq > ?2
			UNION ALL SELECT message FROM changes WHERE `+bySession+`session_id = ?3 AND `+bySeq+`seq > ?2
			UNION ALL SELECT message FROM drafts WHERE session = ?1 AND seq > ?2
		) LIMIT +?4`, s.Key, since, s.ID, o.Limit+1)...)
	rows := tx.storedRows(s, tx.position(), o)
	if tx.fill(&page, rows, o); page.NextCursor != "" {
		return MessagePage{}, stale
	}
	if o.Outline {
		page.FormerHeadID = tx.formerHead(s)
		for i := range rows { // newest first
			if rows[i].seq > s.VersionSeq && rows[i].State == Rewound {
				page.FirstArrivalID = rows[i].ID
			}
		}
	}
	return page, nil
}

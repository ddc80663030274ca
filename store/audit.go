package store

import "github.com/chatkeep/chatkeep/store/sqlite"

// Action is what an [AuditEntry] records.
type Action string

// The audited actions.
const (
	ActionTrash   Action = "trash"
	ActionRestore Action = "restore"
	ActionPurge   Action = "purge"
	ActionRedact  Action = "redact"
)

// AuditEntry records one removal or its reversal. It holds no title and no text.
type AuditEntry struct {
	At          float64 `json:"at"`
	Action      Action  `json:"action"`
	Reason      string  `json:"reason"`
	SessionID   string  `json:"session_id"`
	StoredCount int     `json:"stored_count"`
}

// AuditOptions chooses a page of the audit log.
type AuditOptions struct {
	SessionID string // empty for all
	Limit     int    // 0 for 100
	Cursor    string
}

// AuditPage is one page of the audit log, newest first.
type AuditPage struct {
	Entries    []AuditEntry
	NextCursor string
}

// Audit reads the audit log, which is never trimmed.
func (s *Store) Audit(o AuditOptions) (AuditPage, error) {
	if o.Limit == 0 {
		o.Limit = 100
	}
	limit, err := pageLimit(o.Limit)
	if err != nil {
		return AuditPage{}, err
	}
	before, err := parseCursor(o.Cursor, 1)
	if err != nil {
		return AuditPage{}, err
	}
	where := `session_id = ?1`
	if o.SessionID == "" {
		where = `?1 = ''`
	}
	return view(s, func(tx *tx) (AuditPage, error) {
		page := AuditPage{Entries: []AuditEntry{}}
		var last int64
		tx.query(`
			SELECT seq, at, action, reason, session_id, stored_count FROM audit
			WHERE `+where+` AND seq < ?2 ORDER BY seq DESC LIMIT +?3`,
			func(r sqlite.Row) {
				if len(page.Entries) == limit {
					page.NextCursor = cursorOf(float64(last))
					return
				}
				c := columns{row: r}
				last = c.int()
				page.Entries = append(page.Entries, AuditEntry{c.float(), Action(c.text()), c.text(), c.text(), c.count()})
			}, o.SessionID, int64(before[0]), limit+1)
		return page, nil
	})
}

func (tx *tx) audit(action Action, reason string, s *session) {
	tx.exec(`
		INSERT INTO audit (at, action, reason, session_id, stored_count)
		VALUES (?, ?, ?, ?, (SELECT count(*) FROM messages WHERE session = ?))`,
		tx.seconds(), string(action), reason, s.ID, s.key)
}

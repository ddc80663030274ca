package store

import (
	"strings"

	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// Written is the state of a transcript after a write.
type Written struct {
	Version      string
	HeadID       string
	MessageCount int
	StoredCount  int
	// IDs has the id of each message given, in order. It is nil if the call takes none.
	IDs []string
	// Redacted has those of IDs whose text was not stored, because that message has been redacted.
	// To store new text, give it a new id.
	Redacted []string
}

func writtenOf(s *transcript.Session, ids []string) Written {
	for i := range ids {
		ids[i] = strings.Clone(ids[i]) // which may be part of the caller's message
	}
	return Written{Version: s.Version, HeadID: strings.Clone(s.HeadID), MessageCount: s.MessageCount, StoredCount: s.StoredCount, IDs: ids}
}

// write stores the result of an edit or a merge. It is the only code that adds or changes a message,
// or a count of messages.
func (tx *tx) write(c transcript.ChangeSet) Written {
	s := c.Session
	if c.Extent == transcript.Nothing {
		return writtenOf(s, c.IDs)
	}
	rearranged := s.IsNew() || c.Rearranges() // a new session may take the place of a purged one
	if s.IsNew() {
		s.Key = 1 + tx.Int(`SELECT max(coalesce((SELECT max(key) FROM sessions), 0), coalesce((SELECT max(session) FROM purging), 0))`)
	}
	if c.Erases {
		tx.eraseRows(s, c.Erased)
	}
	for _, o := range c.Overlays {
		tx.Exec(`REPLACE INTO compactions VALUES (?, ?, ?, ?, ?, ?, ?)`,
			s.Key, o.ID, o.ThroughID, int64(o.Stamp), o.Lifted, int64(o.LiftedStamp), o.ThroughSeq)
	}
	for i := 0; i < len(c.Rows); i++ {
		switch row := c.Rows[i]; {
		case row.Was == nil:
			i += tx.insertRun(s, c.Rows[i:]) - 1
		case row.Was.Seq != row.Now.Seq: // the new seq tells others of it
			tx.moveRow(s, row)
			tx.updateRow(row)
		default:
			if tx.updateRow(row); row.IsNews() && c.Extent != transcript.CachesOnly {
				tx.recordRowChange(s.ID, row)
			}
		}
	}
	for _, seq := range c.Carriers {
		tx.recordMark(s.ID, seq)
	}
	tx.unlabel(s)
	if c.Extent == transcript.WholeSession {
		tx.saveFields(s)
	}
	if c.Extent != transcript.CachesOnly {
		if s.ChangedSeq = tx.position(); c.LiveChanged || s.VersionSeq == 0 {
			s.SetVersion(s.ChangedSeq)
		}
	}
	tx.saveCounts(s, rearranged)
	tx.label(s)
	if u := c.Undo; u != nil {
		tx.Exec(`INSERT INTO undo VALUES (?, ?, ?, ?, ?)`, s.Key, tx.position(), u.HeadID, sqltx.Strings(u.Lift), sqltx.Strings(u.Lay))
	}
	return writtenOf(s, c.IDs)
}

// save writes a session whose own fields have changed.
func (tx *tx) save(s *transcript.Session) {
	tx.write(transcript.ChangeSet{Session: s, Extent: transcript.WholeSession})
}

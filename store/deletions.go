package store

import (
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

func (tx *tx) deletions(sessionID string) (all replica.Deletions) {
	tx.Query(`SELECT id, kind, stamp, seen FROM deletions WHERE session_id = ? ORDER BY id, part`, func(r sqlite.Row) {
		d := replica.Decision{ID: r.Text(0), Kind: replica.DecisionKind(r.Int(1)), Stamp: Stamp(r.Int(2)), Seen: replica.DecodeSeen(r.Text(3))}
		switch n := len(all.Decisions); {
		case d.ID == "" && all.TrashSeen == nil:
			all.TrashSeen = d.Seen
		case d.ID == "":
			all.TrashSeen.AddAll(d.Seen)
		case n > 0 && all.Decisions[n-1].ID == d.ID:
			all.Decisions[n-1].Seen.AddAll(d.Seen)
		default:
			all.Decisions = append(all.Decisions, d)
		}
	}, sessionID)
	tx.Query(`SELECT trash_stamp, deleted_at, reason FROM expired WHERE session_id = ?`, func(r sqlite.Row) {
		all.Expiry = &replica.Expiry{Stamp: Stamp(r.Int(0)), DeletedAt: r.Float(1), Reason: r.Text(2)}
	}, sessionID)
	return all
}

// seenOf returns all that a session holds now.
func (tx *tx) seenOf(s *transcript.Session) replica.Seen {
	all := replica.Seen{}
	tx.Query(`
		SELECT id, iif(revised_stamp, revised_stamp, stamp),
			iif(progress, coalesce((SELECT d.progress FROM drafts d WHERE d.message = messages.seq), progress), 0)
		FROM messages WHERE session = ?1 AND id != ?2
		UNION ALL
		SELECT m.id, r.stamp, r.progress FROM messages m CROSS JOIN revisions r ON r.message = m.seq
		WHERE m.session = ?1 AND m.revision > 1`,
		func(r sqlite.Row) { all.Add(r.Text(0), Stamp(r.Int(1)), transcript.Progress(r.Int(2))) }, s.Key, transcript.GapID)
	return all
}

// saveDecision writes a decision. With no id, it writes what the move to the trash had seen instead.
func (tx *tx) saveDecision(sessionID string, d replica.Decision) {
	tx.Exec(`DELETE FROM deletions WHERE session_id = ? AND id = ?`, sessionID, d.ID)
	encoded := rawjson.Bytes(d.Seen.Encode())
	if d.ID == "" && len(encoded) == 0 {
		return
	}
	for i, part := range parts(encoded) {
		tx.Exec(`INSERT INTO deletions VALUES (?, ?, ?, ?, ?, ?)`, sessionID, d.ID, i, int64(d.Stamp), int64(d.Kind), part)
	}
}

func (tx *tx) saveTrashSeen(sessionID string, all replica.Seen) {
	tx.saveDecision(sessionID, replica.Decision{Seen: all})
}

// overrule moves every restore of some sessions on to a later kind, for a deletion that knows of them.
func (tx *tx) overrule(to replica.DecisionKind, sessionIDs ...string) {
	tx.Exec(`UPDATE deletions SET kind = ?2 WHERE session_id IN (SELECT value FROM json_each(?1)) AND kind > ?3 AND kind < ?2`,
		sqltx.Strings(sessionIDs), int64(to), int64(replica.Purged))
}

// purged reports whether a session that the store lacks was purged or has expired.
func (tx *tx) purged(id string) bool { return chat.CheckID("", id) == nil && tx.deletions(id).Gone() }

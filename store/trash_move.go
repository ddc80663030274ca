package store

import (
	"slices"
	"strconv"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// trash is the one way out: every removal of a session comes through here, and is audited. It moves those of ids
// that exist outside the trash, and returns how many. A clean-up takes thousands, so each statement serves a batch.
func (tx *tx) trash(reason string, ids ...string) (n int) {
	for batch := range slices.Chunk(ids, limits.TrashBatch) {
		sessions := tx.findToTrash(batch)
		if n += len(sessions); sessions != nil {
			tx.trashBatch(reason, sessions)
		}
	}
	return n
}

// findToTrash returns the sessions outside the trash that have some ids, each once, with the few fields that trashBatch needs.
func (tx *tx) findToTrash(ids []string) (sessions []*transcript.Session) {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return chat.CheckLabel("", id, MaxIDBytes) != nil })
	tx.Query(`
		SELECT s.key, s.id, clock, source, archived, tags, folder, (SELECT count(*) FROM messages WHERE session = s.key)
		FROM (SELECT value, min(key) AS place FROM json_each(?) GROUP BY value) j CROSS JOIN sessions s ON s.id = j.value
		WHERE deleted_at IS NULL ORDER BY place`,
		func(r sqlite.Row) {
			s, c := new(transcript.Session), sqltx.Columns{Row: r}
			s.Key, s.ID, s.NewestStamp, s.Source, s.Archived = c.Int(), c.Text(), c.Stamp(), c.Text(), c.Bool()
			s.Tags, s.Folder, s.StoredCount = scanTags(&c), c.Text(), c.Count()
			s.Saved, sessions = s.Listing(), append(sessions, s)
		}, sqltx.Strings(ids))
	return sessions
}

func (tx *tx) trashBatch(reason string, sessions []*transcript.Session) {
	now, first := tx.clock.Seconds(), tx.position()+1
	ids, stamps := make([]string, len(sessions)), rawjson.Begin(nil)
	for i, s := range sessions {
		ids[i] = s.ID
		stamps.Int(strconv.FormatInt(s.Key, 10), int64(tx.clock.Stamp(s)))
		tx.nextSeq()
	}
	list, stampByKey := sqltx.Strings(ids), string(stamps.End())

	tx.Exec(`DELETE FROM deletions WHERE id = '' AND session_id IN (SELECT value FROM json_each(?))`, list)
	tx.overrule(replica.RestoredThenTrashed, ids...)
	moved := 0
	for i, s := range sessions {
		if s.StoredCount > 0 {
			tx.saveTrashSeen(s.ID, tx.seenOf(s))
		}
		tx.unlabel(s)
		tx.recountLabels(s.Saved, nil)
		if moved++; i+1 == len(sessions) || !sameTotal(s.Saved, sessions[i+1].Saved) {
			tx.addToTotal(shelfOf(s.Saved), s.Source, -moved)
			tx.addToTotal(shelfTrashed, s.Source, moved)
			moved = 0
		}
	}
	tx.Exec(`REPLACE INTO changes (seq, session_id, message) SELECT ?2 + key, value, 0 FROM json_each(?1)`, list, first)
	tx.Exec(`DELETE FROM clients WHERE session IN (SELECT key + 0 FROM json_each(?))`, stampByKey)
	tx.Exec(`UPDATE details SET trash_stamp = j.value, trash_reason = ?2 FROM json_each(?1) j WHERE session = j.key + 0`, stampByKey, reason)
	tx.Exec(`
		UPDATE sessions SET deleted_at = ?3, arrived_at = ?3, expires_at = NULL, detached_at = NULL, changed = ?2 + j.key,
			clock = (SELECT trash_stamp FROM details WHERE session = sessions.key)
		FROM json_each(?1) j WHERE sessions.id = j.value`, list, first, now)
	tx.Exec(`
		INSERT INTO audit (at, action, reason, session_id, stored_count)
		SELECT ?2, ?3, ?4, s.id, (SELECT count(*) FROM messages WHERE session = s.key)
		FROM json_each(?1) j CROSS JOIN sessions s ON s.id = j.value`, list, now, string(ActionTrash), reason)
	tx.rescheduled = true
}

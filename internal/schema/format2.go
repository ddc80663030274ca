package schema

import "github.com/chatkeep/chatkeep/internal/sqltx"

// migrateToFormat2 upgrades a store of release 0.1.0.
func migrateToFormat2(tx *sqltx.Tx) {
	create(tx, "blocked", "streams", "expired", "labelled", "label_totals", "drafts")
	createWhere(tx, isEncrypted)
	for _, sql := range []string{
		`ALTER TABLE chatkeep ADD COLUMN history TEXT NOT NULL DEFAULT ''`,
		`ALTER TABLE chatkeep ADD COLUMN recount INTEGER NOT NULL DEFAULT 0`,
		`UPDATE chatkeep SET recount = coalesce((SELECT max(key) FROM sessions), 0)`,
		`ALTER TABLE link ADD COLUMN history TEXT NOT NULL DEFAULT ''`,
		`ALTER TABLE link ADD COLUMN refilling INTEGER NOT NULL DEFAULT 0`,
		`ALTER TABLE link ADD COLUMN key_id TEXT NOT NULL DEFAULT ''`,
		`UPDATE link SET history = hub`,
		`ALTER TABLE chatkeep ADD COLUMN key_id TEXT NOT NULL DEFAULT ''`,
		`ALTER TABLE chatkeep ADD COLUMN generation INTEGER NOT NULL DEFAULT 0`,
		`ALTER TABLE changes ADD COLUMN source INTEGER NOT NULL DEFAULT 0`,
		`ALTER TABLE audit ADD COLUMN recorded_at REAL`,
		`ALTER TABLE sessions ADD COLUMN expires_at REAL`,
		`ALTER TABLE sessions ADD COLUMN hold INTEGER NOT NULL DEFAULT 0`,
		`ALTER TABLE sessions ADD COLUMN trash_unseen INTEGER NOT NULL DEFAULT 0`,
		`ALTER TABLE sessions ADD COLUMN tags TEXT`,
		`ALTER TABLE sessions ADD COLUMN folder TEXT`,
		`ALTER TABLE sessions ADD COLUMN cached_tokens INTEGER NOT NULL DEFAULT 0`,
		`ALTER TABLE sessions ADD COLUMN rearranged INTEGER NOT NULL DEFAULT 0`,
		`UPDATE sessions SET rearranged = changed`,
		`ALTER TABLE details ADD COLUMN folder_stamp INTEGER NOT NULL DEFAULT 0`,
		`ALTER TABLE details ADD COLUMN key_stamps BLOB`,
		`ALTER TABLE messages ADD COLUMN cached_tokens INTEGER NOT NULL DEFAULT 0`,
		`ALTER TABLE changes ADD COLUMN kept INTEGER NOT NULL DEFAULT 0`,
		`ALTER TABLE revisions ADD COLUMN change INTEGER`,
		`ALTER TABLE revisions ADD COLUMN kept INTEGER`,
		`UPDATE sessions SET preview_live = -1 WHERE preview_live`,
		`ALTER TABLE compactions ADD COLUMN through_seq INTEGER NOT NULL DEFAULT 0`,
		`UPDATE compactions SET through_seq = coalesce((SELECT seq FROM messages m WHERE m.session = compactions.session AND m.id = through), 0)`,
		// A compaction used to travel with its session, and now does with the last row that it covers. It may not have been sent.
		`REPLACE INTO changes (seq, session_id, message)
			SELECT row_number() OVER () + max((SELECT max(seq) FROM messages), (SELECT max(seq) FROM changes)), id, through_seq
			FROM (SELECT DISTINCT s.id, through_seq FROM compactions JOIN sessions s ON key = session WHERE through_seq != 0)`,
		`INSERT INTO drafts
			SELECT message, session, 0, 0, max(p.progress), '', x'' FROM draft_patches p JOIN messages ON seq = message GROUP BY message`,
		`UPDATE sessions SET arrived_at = deleted_at WHERE deleted_at > arrived_at`,

		// An expiry used to leave a tombstone that erased the session on other stores too. Where the session
		// is gone, it becomes a record of the move to the trash. The tombstone itself becomes void, which has
		// other stores send whatever they still hold.
		`INSERT INTO expired
			SELECT session_id, max(max(trash_stamp), 1), max(max(trash_stamp) / 1e6, 1), 'user' FROM deletions
			WHERE automatic AND NOT void AND session_id NOT IN (SELECT id FROM sessions) GROUP BY session_id`,
		`INSERT INTO deletions (session_id, id, part, stamp, trash_stamp, automatic, void, seen)
			SELECT session_id, '', rowid, 0, 0, 0, 0, seen FROM deletions
			WHERE automatic AND NOT void AND session_id IN (SELECT session_id FROM expired)`,
		`DELETE FROM deletions WHERE automatic AND part > 0`,
		`UPDATE deletions SET void = 3, seen = x'' WHERE void OR automatic`,
		`ALTER TABLE deletions RENAME COLUMN void TO kind`,
	} {
		tx.Exec(sql)
	}
	for _, id := range tx.Texts(`SELECT DISTINCT session_id FROM deletions WHERE automatic`) {
		tx.Exec(`
			REPLACE INTO changes (seq, session_id, message)
			SELECT 1 + max(coalesce((SELECT max(seq) FROM messages), 0), coalesce((SELECT max(seq) FROM changes), 0)), ?, 0`, id)
	}
	// The marks and the receipts' checksums could confirm a guess at an erased text.
	if tx.Int(`SELECT EXISTS (SELECT 1 FROM redactions) OR EXISTS (SELECT 1 FROM deletions WHERE id != '')`) != 0 {
		tx.Exec(`UPDATE chatkeep SET erasing = erasing + 1`)
	}
	tx.Exec(`ALTER TABLE deletions DROP COLUMN trash_stamp`)
	tx.Exec(`ALTER TABLE deletions DROP COLUMN automatic`)
	tx.Exec(`ALTER TABLE redactions DROP COLUMN marks`)
	create(tx, "sessions_expiring", "sessions_on_hold", "messages_opening")
	create(tx, "messages_in_summary", "messages_left_out", "messages_redacted", "compactions_by_end", "compactions_by_age", "revisions_by_change")
}

package store

import (
	"maps"

	"github.com/chatkeep/chatkeep/internal/order"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// RedactOptions adjusts [Store.Redact].
type RedactOptions struct {
	Guard
	// Confirm must be set: a redaction cannot be undone.
	Confirm bool
}

// Redact erases a message for good, as for a secret pasted by mistake: from every revision, version
// and fork, and from the disk. Each row stays, with its role, an empty content and "redacted": true.
// No import or stale save brings the text back. A title or a reply that quotes it is not changed.
func (s *Store) Redact(sessionID, messageID string, o RedactOptions) (Written, error) {
	return freeing(s, erasing, func(tx *tx) (Written, error) {
		found, err := tx.writable(sessionID)
		if err != nil {
			return Written{}, err
		}
		m, err := tx.resolve(found, messageID)
		if err != nil {
			return Written{}, err
		}
		if m.id == gapID {
			return Written{}, errGap
		} else if !o.Confirm {
			return Written{}, ErrNeedsConfirmation.With("a redaction erases the message for good, in every version and fork; send confirm: true to go on")
		}
		if err := o.check(found); err != nil {
			return Written{}, err
		}
		r := tx.redaction(m.homeIn(found), m.base())
		if copies := tx.copiesOf(r); len(copies) > 0 {
			for id := range copies {
				r.stamp = max(r.stamp+1, tx.stamp(tx.find(id)))
			}
			if m.progress.open() {
				r.remember(unfinished)
			}
			tx.redact(r, copies)
		}
		return tx.find(sessionID).written(), nil
	})
}

func redactedContent(role string) content {
	w := rawjson.Begin(nil)
	w.String("role", role)
	w.String("content", "")
	w.Bool("redacted", true)
	return content{body: string(w.End()), role: role}
}

// copiesOf returns the rows of every version of a message that still have text, by session.
func (tx *tx) copiesOf(r redaction) map[string][]int64 {
	rows := map[string][]int64{}
	tx.query(`
		SELECT s.id, m.seq FROM sessions s JOIN messages m ON m.session = s.key
		WHERE s.id = ?1 AND m.home IS NULL AND coalesce(m.origin_id, m.id) = ?2 AND NOT m.redacted
		UNION ALL
		SELECT s.id, m.seq FROM messages m JOIN sessions s ON s.key = m.session
		WHERE m.home = ?1 AND coalesce(m.origin_id, m.id) = ?2 AND NOT m.redacted`,
		func(row sqlite.Row) { rows[row.Text(0)] = append(rows[row.Text(0)], row.Int(1)) }, r.home, r.id)
	return rows
}

// redact erases the copies that a redaction reaches, and saves it.
func (tx *tx) redact(r redaction, copies map[string][]int64) {
	for _, id := range order.Sorted(maps.Keys(copies)) {
		e := tx.edit(tx.find(id))
		e.clock = max(e.clock, r.stamp)
		for _, seq := range copies[id] {
			n := e.node(seq)
			bodies := e.opened(e.storedVersions(&n.row))
			if !r.reaches(&n.row, func() []version { return bodies }) {
				continue
			}
			for _, v := range bodies {
				r.remember(r.mark(v.body))
			}
			tx.noteErasure()
			n.redacted = true
			e.setVersions(n, []version{{content: redactedContent(n.role)}})
		}
		if e.touched {
			e.commit()
			tx.audit(ActionRedact, reasonUser, e.session)
		}
	}
	tx.exec(`REPLACE INTO redactions VALUES (?, ?, ?, ?)`, r.home, r.id, int64(r.stamp), []byte(r.marks))
	tx.announce(r.home, 0)
}

// mergeRedaction applies another device's redaction, and reports whether it was news.
func (tx *tx) mergeRedaction(theirs redaction) bool {
	ours := tx.redaction(theirs.home, theirs.id)
	united := ours
	united.stamp = max(ours.stamp, theirs.stamp, 1)
	if united.remember(theirs.marks); united != ours {
		tx.redact(united, tx.copiesOf(united))
	}
	return united != ours
}

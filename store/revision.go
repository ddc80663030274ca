package store

import "github.com/chatkeep/chatkeep/internal/transcript"

// recordRowChange is [tx.recordChange] for a stored row. If that has kept its bodies and gained more, the change is
// just the new ones. The change that it replaces may not have reached everyone, so it moves to the last body that it had.
func (tx *tx) recordRowChange(sessionID string, c transcript.RowChange) {
	if c.Bodies == nil {
		tx.recordMark(sessionID, c.Now.Seq)
		return
	} else if c.Kept == 0 {
		tx.recordChange(sessionID, c.Now.Seq)
		return
	}
	tx.Exec(`
		UPDATE revisions SET (change, kept) = (SELECT seq, kept FROM changes WHERE session_id = ?1 AND message = ?2)
		WHERE message = ?2 AND revision = ?3`, sessionID, c.Now.Seq, c.Kept)
	tx.Exec(`UPDATE changes SET kept = ? WHERE seq = ?`, c.Kept, tx.recordChange(sessionID, c.Now.Seq))
}

// recordMark is [tx.recordChange] for a row whose bodies are as they were. The change has no more of them than the one
// that it replaces. An open draft's has all, since folding its patches writes its revisions again, without their changes.
func (tx *tx) recordMark(sessionID string, message int64) {
	kept := tx.Int(`
		SELECT kept FROM changes CROSS JOIN messages m ON m.seq = message
		WHERE session_id = ? AND message = ? AND (progress = 0 OR progress % 2)`, sessionID, message)
	if seq := tx.recordChange(sessionID, message); kept > 0 {
		tx.Exec(`UPDATE changes SET kept = ? WHERE seq = ?`, kept, seq)
	}
}

// Revisions returns the earlier bodies of a message, oldest first.
func (s *Store) Revisions(sessionID, messageID string) ([]Message, error) {
	return view(s, func(tx *tx) ([]Message, error) {
		found, err := tx.readable(sessionID)
		if err != nil {
			return nil, err
		}
		m, err := tx.rules().Resolve(found, messageID)
		if err != nil {
			return nil, err
		}
		list, parentID := []Message{}, tx.idOf(m.ParentSeq)
		stored := reader{tx}.storedRevisions(&m.Row)
		for i, v := range tx.rules().Whole(stored[:len(stored)-1]) {
			list = append(list, Message{
				ID: m.ID, ParentID: parentID, OriginID: m.Origin, Role: v.Role,
				Timestamp: m.Timestamp, Revision: i + 1, State: m.State, Body: []byte(v.Body),
			})
		}
		return list, nil
	})
}

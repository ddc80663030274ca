package store

// mergeAppend is [tx.merge] for the usual case in a sync: new turns at the head, and nothing else.
// It reads no tree, so it costs the same however long the transcript is. It reports false, having
// changed nothing, for any other record.
func (tx *tx) mergeAppend(r *Record, source int64) bool {
	if !r.onlyAppends() {
		return false
	}
	s := tx.find(r.Session.ID)
	if s == nil || !tx.takesAppend(s, r) {
		return false
	}
	for i := range r.Rows {
		in := &r.Rows[i]
		m := row{seq: tx.tick(), id: in.ID, stamp: in.stamp, timestamp: in.Timestamp, source: source, state: Live}
		tx.insertAtHead(s, &m, in.bodies[0].body, tx.writeVersions(&m, in.bodies))
	}
	s.stamps.Head, s.clock, s.detachedAt = r.Stamps.Head, max(s.clock, r.newestStamp()), 0
	s.setVersion(tx.position())
	tx.saveTranscript(s)
	tx.rescheduled = true
	return true
}

// onlyAppends reports whether the record is a chain of plain messages that ends at its head.
func (r *Record) onlyAppends() bool {
	if r.absent || *r.Stamps != (Stamps{Head: r.Stamps.Head}) || r.Session.usage() != (usage{}) ||
		len(r.Compactions)+len(r.purges)+len(r.redactions) > 0 {
		return false
	}
	for i := range r.Rows {
		m := &r.Rows[i]
		plain := len(m.bodies) == 1 && m.bodies[0].progress == 0 && !m.Removed && !m.redacted &&
			m.removedStamp+m.outlives == 0 && m.OriginID+m.home+m.CompactionID == ""
		if !plain || i > 0 && (m.ParentID != r.Rows[i-1].ID || m.stamp <= r.Rows[i-1].stamp) {
			return false
		}
	}
	return len(r.Rows) > 0 && r.Session.HeadID == r.Rows[len(r.Rows)-1].ID
}

// takesAppend reports whether such a chain starts at the session's head, and nothing here has a say in it.
func (tx *tx) takesAppend(s *session, r *Record) bool {
	from, first := &r.Session, &r.Rows[0]
	sameOrigin := from.StartedAt == s.StartedAt && from.Source == s.Source && from.SessionKey == s.SessionKey &&
		from.ParentSessionID == s.ParentSessionID && r.forked == s.forked
	settled := s.DeletedAt == 0 && s.EndedAt == 0 && s.headWanted == "" && !s.hasRedactions
	if !sameOrigin || !settled || first.ParentID != s.HeadID || r.Stamps.Head <= s.stamps.Head {
		return false
	}
	// A deletion may cover these rows, and a row under the gap may be waiting for one of them.
	if tx.int(`
		SELECT EXISTS (SELECT 1 FROM deletions WHERE session_id = ?1)
			OR EXISTS (SELECT 1 FROM messages WHERE session = ?2 AND id = ?3)
			OR EXISTS (SELECT 1 FROM messages WHERE seq = ?4 AND stamp >= ?5)`,
		s.ID, s.key, gapID, s.head, int64(first.stamp)) != 0 {
		return false
	}
	for i := range r.Rows {
		if tx.int(`
			SELECT EXISTS (SELECT 1 FROM messages WHERE session = ?1 AND id = ?2)
				OR EXISTS (SELECT 1 FROM compactions WHERE session = ?1 AND through = ?2)`, s.key, r.Rows[i].ID) != 0 {
			return false
		}
	}
	return true
}

package store

// total names an entry of the table totals.
type total struct {
	shelf  int
	source string
}

const (
	shelfListed = iota
	shelfArchived
	shelfTrashed
)

func (s *session) total() *total {
	switch {
	case s.DeletedAt != 0:
		return &total{shelfTrashed, s.Source}
	case s.Archived:
		return &total{shelfArchived, s.Source}
	}
	return &total{shelfListed, s.Source}
}

// recount moves a session to another total, or with nil out of all.
func (tx *tx) recount(s *session, to *total) {
	from := s.counted
	if from != nil && to != nil && *from == *to {
		return
	}
	if from != nil {
		tx.exec(`UPDATE totals SET n = n - 1 WHERE shelf = ? AND source = ?`, from.shelf, from.source)
		tx.exec(`DELETE FROM totals WHERE shelf = ? AND source = ? AND n <= 0`, from.shelf, from.source)
	}
	if to != nil {
		tx.exec(`INSERT INTO totals VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET n = n + 1`, to.shelf, to.source)
	}
	s.counted = to
}

// total counts the sessions on a range of shelves, from one source or with "" from all.
func (tx *tx) total(from, to int, source string) int {
	return int(tx.int(`SELECT sum(n) FROM totals WHERE shelf BETWEEN ?1 AND ?2 AND (?3 = '' OR source = ?3)`, from, to, source))
}

package store

import "github.com/chatkeep/chatkeep/internal/transcript"

// The table totals counts the sessions on each shelf, by source.
const (
	shelfListed = iota
	shelfArchived
	shelfTrashed
)

func shelfOf(l *transcript.Listing) int {
	switch {
	case l.Trashed:
		return shelfTrashed
	case l.Archived:
		return shelfArchived
	}
	return shelfListed
}

// relist moves a session to the total for a listing, or with nil out of all.
func (tx *tx) relist(s *transcript.Session, to *transcript.Listing) {
	from := s.Saved
	tx.recountLabels(from, to)
	if s.Saved = to; from != nil && to != nil && sameTotal(from, to) {
		return
	}
	if from != nil {
		tx.addToTotal(shelfOf(from), from.Source, -1)
	}
	if to != nil {
		tx.addToTotal(shelfOf(to), to.Source, 1)
	}
}

func sameTotal(a, b *transcript.Listing) bool {
	return shelfOf(a) == shelfOf(b) && a.Source == b.Source
}

func (tx *tx) addToTotal(shelf int, source string, n int) {
	tx.Exec(`INSERT INTO totals VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET n = n + ?3`, shelf, source, n)
	if n < 0 {
		tx.Exec(`DELETE FROM totals WHERE shelf = ? AND source = ? AND n <= 0`, shelf, source)
	}
}

// total counts the sessions on a range of shelves, from one source or with "" from all.
func (tx *tx) total(from, to int, source string) int {
	return int(tx.Int(`SELECT sum(n) FROM totals WHERE shelf BETWEEN ?1 AND ?2 AND (?3 = '' OR source = ?3)`, from, to, source))
}

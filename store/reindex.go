package store

import "github.com/chatkeep/chatkeep/store/sqlite"

// indexSome brings the search index a step nearer to the newest write, and reports whether it has arrived.
func (tx *tx) indexSome() (done bool) {
	tx.foldDrafts()
	return tx.index().CatchUp(tx.position())
}

func (tx *tx) indexIfBehind() {
	if tx.indexBehind() {
		tx.indexSome()
	}
}

func (s *Store) indexAll() error {
	for {
		done, err := update(s, func(tx *tx) (bool, error) { return tx.indexSome(), nil })
		if done || err != nil {
			return err
		}
	}
}

// Reindex builds the search index again from the messages, as when [Store.Check] finds it damaged.
// If pages of the file are damaged, it first writes the file afresh from its tables, which mends every
// other index too, and needs room for two more copies. It fails with [ErrCorrupt] if a table is damaged.
func (s *Store) Reindex() error {
	if s.within == nil {
		if err := s.locked(s.dropDamagedPages); err != nil {
			return err
		}
	}
	if _, err := update(s, func(tx *tx) (any, error) { tx.index().Reset(); return nil, nil }); err != nil {
		return err
	}
	// An erasure cannot be finished while the index is damaged.
	if _, err := s.FinishErasure(); err != nil {
		return err
	}
	return s.indexAll()
}

// dropDamagedPages comes before any DROP, which would fail at a damaged page, or follow a wrong pointer
// out of the index and wipe a table's pages.
func (s *Store) dropDamagedPages() error {
	conn, ok := s.conn.(sqlite.Rebuilder)
	if !ok {
		return nil // the host owns the pages
	}
	sound := false
	_, err := s.run(s.ctx, false, func(tx *tx) error {
		tx.index().Refresh()
		sound = tx.Texts(`PRAGMA integrity_check(1)`)[0] == "ok"
		return nil
	})
	if sound || err != nil && !isDamage(err) {
		return err
	}
	if _, err = s.run(s.ctx, false, (*tx).checkNoneMissing); err == nil {
		err = s.readers.withoutLongReads(conn.Rebuild)
	}
	if err != nil {
		return AsError(err)
	}
	return nil
}

// checkNoneMissing keeps a rebuild from dropping pages that a table has lost, and a salvage could still find.
func (tx *tx) checkNoneMissing() error {
	const kept = ` NOT INDEXED WHERE session NOT IN purging)`
	if tx.Int(`
		SELECT total(stored_count) = (SELECT count(*) FROM messages`+kept+` AND count(*) = (SELECT count(*) FROM details`+kept+`
		FROM sessions NOT INDEXED`) == 0 {
		tx.Damaged("it lacks messages or sessions, which reindexing cannot bring back")
	}
	return nil
}

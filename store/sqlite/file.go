package sqlite

import "fmt"

// Querier is the part of [Conn] that the helpers in this file build on. They serve the engines
// that own a database file and may run pragmas and BEGIN, which a Durable Object may not.
type Querier interface {
	Query(sql string, args []any, each func(Row)) error
}

// Configure makes a fresh connection durable and its deletes real.
// An engine without shared memory must be exclusive: https://sqlite.org/wal.html#noshm.
func Configure(q Querier, exclusive bool) error {
	if exclusive {
		if err := run(q, `PRAGMA locking_mode = EXCLUSIVE`); err != nil {
			return err
		}
	}
	empty := true
	if err := q.Query(`SELECT 1 FROM sqlite_schema LIMIT 1`, nil, func(Row) { empty = false }); err != nil {
		return err
	}
	if empty {
		// These stay with the file. Setting them is a write, which another program's database must be spared.
		if err := run(q, `PRAGMA page_size = 4096`, `PRAGMA auto_vacuum = INCREMENTAL`, `PRAGMA journal_mode = WAL`); err != nil {
			return err
		}
	}
	return run(q,
		`PRAGMA synchronous = FULL`,
		`PRAGMA secure_delete = ON`,
		`PRAGMA temp_store = MEMORY`,
		`PRAGMA cache_size = -16384`,
	)
}

// Transact implements [Conn.Transact] with BEGIN and COMMIT.
func Transact(q Querier, write bool, fn func() error) error {
	begin := `BEGIN`
	if write {
		begin = `BEGIN IMMEDIATE`
	}
	if err := run(q, begin); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_ = run(q, `ROLLBACK`) // fails only when SQLite has already rolled back
		}
	}()
	if err := fn(); err != nil {
		return err
	}
	err := run(q, `COMMIT`)
	committed = err == nil
	return err
}

// Reclaim implements [Conn.Reclaim] for a file in WAL mode.
func Reclaim(q Querier) error {
	// The first checkpoint frees the log's space, which the vacuum needs on a full disk.
	if err := checkpoint(q); err != nil {
		return err
	}
	if err := run(q, `PRAGMA incremental_vacuum`); err != nil {
		return err
	}
	return checkpoint(q)
}

func checkpoint(q Querier) error {
	blocked := false
	err := q.Query(`PRAGMA wal_checkpoint(TRUNCATE)`, nil, func(r Row) { blocked = r.Int(0) != 0 })
	if err == nil && blocked {
		return fmt.Errorf("%w: another process is reading the log", ErrBusy)
	}
	return err
}

func run(q Querier, statements ...string) error {
	for _, sql := range statements {
		if err := q.Query(sql, nil, nil); err != nil {
			return err
		}
	}
	return nil
}

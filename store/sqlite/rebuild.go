package sqlite

import "errors"

// fts5Table is the pattern of the definition of an FTS5 table.
const fts5Table = `'CREATE VIRTUAL TABLE % USING fts5(%'`

// hideIndexes rewrites the schema so that it leads to no page of an index. VACUUM copies a table's indexes
// as they are only if its source and its copy are defined alike; otherwise it inserts the rows one by one.
// Without STRICT, no table is defined like its copy. The tables behind FTS5, and the search
// index's others, become views with no rows.
var hideIndexes = []string{
	`PRAGMA writable_schema = ON`,
	`UPDATE sqlite_schema SET type = 'view', rootpage = 0,
		sql = 'CREATE VIEW ' || name || ' AS SELECT ' || (SELECT group_concat(0) FROM pragma_table_info(sqlite_schema.name)) || ' WHERE 0'
	WHERE type = 'table' AND name GLOB 'search_*' OR name IN (
		SELECT s.name || j.value FROM sqlite_schema s, json_each('["_data", "_idx", "_config", "_times"]') j WHERE s.sql LIKE ` + fts5Table + `)`,
	`UPDATE sqlite_schema SET sql = replace(replace(sql, ') STRICT,', ')'), ') STRICT', ')')`,
	`DELETE FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL`,
	reloadSchema,
	`SELECT 1 FROM sqlite_schema`,
}

// forgetFTS5 takes the place of a DROP, which FTS5 refuses without its settings. Such a table has no pages.
var forgetFTS5 = []string{`PRAGMA writable_schema = ON`, `DELETE FROM sqlite_schema WHERE sql LIKE ` + fts5Table}

// errHidden rolls back hideIndexes.
var errHidden = errors.New("the indexes are hidden")

// Rebuild implements [Rebuilder] with a VACUUM, which defines its copy by the schema in the file, and reads
// the source by the schema in memory. The one in memory is loaded inside a transaction that hides the
// indexes and is then rolled back, so the file never holds that schema.
// The copy is a temporary database, and then passes through the log.
func (f *File) Rebuild() error {
	err := f.Transact(true, func() error {
		if err := run(f.q, hideIndexes...); err != nil {
			return err
		}
		return errHidden
	})
	if errors.Is(err, errHidden) {
		err = run(f.q, `VACUUM`)
	}
	// A write under the wrong schema would pass the indexes by.
	err = errors.Join(err, run(f.q, reloadSchema))
	_ = f.emptyLog() // it is as large as the database, or has filled the disk
	if err == nil {
		err = errors.Join(run(f.q, forgetFTS5...), run(f.q, reloadSchema))
	}
	f.refill()
	return err
}

// RebuildOnDisk is [File.Rebuild] with the copy in a temporary file, so that it need not fit in memory.
// The file has no name, and is encrypted if the database is.
func (f *File) RebuildOnDisk() error {
	if err := run(f.q, `PRAGMA temp_store = FILE`); err != nil {
		return err
	}
	return errors.Join(f.Rebuild(), run(f.q, `PRAGMA temp_store = MEMORY`))
}

package sqlitefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// engine is a database that SQLite itself writes.
type engine struct {
	testing.TB
	conn *sqlite3.Conn
	path string
}

func newEngine(t testing.TB, sql string) engine {
	e := engine{TB: t, path: filepath.Join(t.TempDir(), "test.db")}
	e.conn = must(sqlite3.Open(e.path))
	t.Cleanup(func() { _ = e.conn.Close() })
	e.exec("PRAGMA synchronous=OFF;" + sql)
	return e
}

func (e engine) exec(sql string) {
	if err := e.conn.Exec(sql); err != nil {
		e.Fatal(err)
	}
}

func (e engine) files() (db, wal []byte) {
	wal, _ = os.ReadFile(e.path + "-wal")
	return must(os.ReadFile(e.path)), wal
}

// rows returns what SQLite reads in the table t.
func (e engine) rows() (columns []string, rows []Row) {
	query, _, err := e.conn.Prepare("SELECT rowid, * FROM t ORDER BY rowid")
	if err != nil {
		e.Fatal(err)
	}
	defer query.Close()
	for i := 1; i < query.ColumnCount(); i++ {
		columns = append(columns, query.ColumnName(i))
	}
	for query.Step() {
		values := make([]any, query.ColumnCount())
		if err := query.Columns(values...); err != nil {
			e.Fatal(err)
		}
		rows = append(rows, Row{values[0].(int64), values[1:]})
	}
	return columns, rows
}

func section(b []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(b), 0, int64(len(b)))
}

// read returns the sound rows of the table t, each of which Get must find too.
func read(db, wal []byte) (columns []string, rows []Row, err error) {
	f, err := Open(section(db), section(wal))
	if err != nil {
		return nil, nil, err
	}
	t, err := f.Table("t")
	if t == nil {
		return nil, nil, err
	}
	for row, failure := range t.Scan(min(2, len(t.Columns))) {
		if failure == nil {
			row, failure = t.Get(row.ID)
		}
		if failure != nil {
			err = failure
			continue
		}
		rows = append(rows, row)
	}
	return t.Columns, rows, err
}

func (e engine) agrees(db, wal []byte) {
	e.Helper()
	wantColumns, want := e.rows()
	columns, got, err := read(db, wal)
	if err != nil || !reflect.DeepEqual(columns, wantColumns) || !reflect.DeepEqual(got, want) {
		e.Fatalf("read %q and %d rows (%v), unlike SQLite's %q and %d rows", columns, len(got), err, wantColumns, len(want))
	}
}

const table = `CREATE TABLE t ( -- a comment, with (brackets
	id INTEGER PRIMARY KEY AUTOINCREMENT, "odd "" name" TEXT DEFAULT 'a,b' CHECK (1 IN (1, 2)), /* , x */
	[n] DECIMAL(10, 2), r, b BLOB, UNIQUE (id, n));`

func fill(rows, longest int) string {
	return fmt.Sprintf(`WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM s WHERE i < %d)
		INSERT INTO t ("odd "" name", n, r, b)
		SELECT char(0, 233) || printf('%%.*c', i * 7919 %% %d, char(97 + i %% 26)), (i %% 3 - 1) << (i %% 63), i / 3.0, iif(i %% 2, NULL, x'00ff') FROM s;`, rows, longest)
}

func TestRowsAreThoseThatSQLiteReads(t *testing.T) {
	for _, pageSize := range []int{512, 4096, 65536} {
		for _, vacuum := range []string{"NONE", "FULL"} {
			e := newEngine(t, fmt.Sprintf("PRAGMA page_size=%d; PRAGMA auto_vacuum=%s;", pageSize, vacuum)+table+fill(1500, 1200)+fill(20, 150_000)+`
				INSERT INTO t (id) VALUES (-5), (1 << 62); DELETE FROM t WHERE id % 7 = 0;
				ALTER TABLE t ADD COLUMN active INTEGER NOT NULL DEFAULT 1; ALTER TABLE t ADD later TEXT DEFAULT 'it''s';
				ALTER TABLE t ADD less DEFAULT -2.5; ALTER TABLE t ADD sum DEFAULT (3); ALTER TABLE t ADD absent;`+fill(5, 10))
			e.agrees(e.files())
		}
	}
}

func TestTheLogCountsUpToItsLastCommit(t *testing.T) {
	e := newEngine(t, "PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0; PRAGMA cache_size=5;"+table+fill(300, 9000))
	e.agrees(e.files())
	// The log starts again over its old frames.
	e.exec(`PRAGMA wal_checkpoint(RESTART); UPDATE t SET r = 'new' WHERE id < 9;` + fill(3, 9000))
	e.agrees(e.files())

	e.exec("BEGIN; UPDATE t SET r = 'never committed';")
	db, wal := e.files()
	e.exec("ROLLBACK")
	if !bytes.Contains(wal, []byte("never committed")) {
		t.Fatal("the open transaction has not reached the log")
	}
	e.agrees(db, wal)

	e.exec("UPDATE t SET r = 'torn' WHERE id = 1")
	db, wal = e.files()
	e.exec("UPDATE t SET r = 'new' WHERE id = 1")
	e.agrees(db, bytes.Replace(wal, []byte("torn"), []byte("TORN"), 1))
}

func TestAWriteDuringTheReadIsNoticed(t *testing.T) {
	for _, mode := range []string{"WAL", "DELETE"} {
		e := newEngine(t, "PRAGMA journal_mode="+mode+";"+table+fill(3, 10))
		open := func(path string) *io.SectionReader {
			file, err := os.Open(path)
			if err != nil {
				return nil
			}
			t.Cleanup(func() { _ = file.Close() })
			return io.NewSectionReader(file, 0, must(file.Stat()).Size())
		}
		f := must(Open(open(e.path), open(e.path+"-wal")))
		before := f.Changed()
		if e.exec(fill(1, 10)); before || !f.Changed() {
			t.Errorf("%s: changed is %t before the write and %t after", mode, before, f.Changed())
		}
	}
}

func TestADamagedPageCostsOnlyItsRows(t *testing.T) {
	db, _ := newEngine(t, table+fill(400, 200)).files()
	at := bytes.LastIndex(db, []byte("\x00é")) &^ 4095
	clear(db[at : at+4096])
	if _, rows, err := read(db, nil); !errors.Is(err, ErrDamaged) || len(rows) < 350 || len(rows) == 400 {
		t.Errorf("%d rows, %v", len(rows), err)
	}
	be.PutUint32(db[4096+8:], 2) // the root becomes its own last child
	if _, rows, err := read(db, nil); !errors.Is(err, ErrDamaged) || len(rows) >= 400 {
		t.Errorf("with a cycle: %d rows, %v", len(rows), err)
	}
}

func TestWhatCannotBeReadRightIsRefused(t *testing.T) {
	for sql, want := range map[string]string{
		"CREATE TABLE t (a PRIMARY KEY) WITHOUT ROWID":    "not an ordinary",
		"CREATE TABLE t (a, b AS (a + 1), c)":             "not an ordinary",
		"PRAGMA encoding='UTF-16le'; CREATE TABLE t (a);": "UTF-16",
	} {
		db, _ := newEngine(t, sql).files()
		if strings.Contains(sql, "encoding") {
			db[59] = 2 // this build of SQLite writes only UTF-8
		}
		if _, _, err := read(db, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", sql, err)
		}
	}
}

func FuzzNoFileBreaksTheReader(f *testing.F) {
	for _, sql := range []string{table + fill(6, 700), "PRAGMA journal_mode=WAL; CREATE TABLE t (a); INSERT INTO t VALUES (1.5)"} {
		db, wal := newEngine(f, "PRAGMA page_size=512;"+sql).files()
		f.Add(db, wal)
	}
	f.Fuzz(func(t *testing.T, db, wal []byte) {
		columns, rows, _ := read(db, wal)
		for _, row := range rows {
			if len(row.Values) != len(columns) {
				t.Fatalf("%d values for %d columns", len(row.Values), len(columns))
			}
		}
	})
}

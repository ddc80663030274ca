package formats

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
)

// hermesDB has SQLite write a database, and returns it and its log as they are while it is open.
func hermesDB(t testing.TB, sql string) (db, wal string) {
	path := filepath.Join(t.TempDir(), "state.db")
	conn, err := sqlite3.Open(path)
	if err == nil {
		defer conn.Close()
		err = conn.Exec("PRAGMA page_size=512; PRAGMA synchronous=OFF;" + sql)
	}
	if err != nil {
		t.Fatal(err)
	}
	file, _ := os.ReadFile(path)
	log, _ := os.ReadFile(path + "-wal")
	return string(file), string(log)
}

// hermesFirst is Hermes's first schema, in part.
const hermesFirst = `
	CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT NOT NULL, system_prompt TEXT, started_at REAL NOT NULL);
	CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id TEXT, role TEXT, content TEXT, tool_calls TEXT, timestamp REAL);
	INSERT INTO sessions VALUES ('s', 'cli', 'Old prompt', 10);
	INSERT INTO messages VALUES (1, 's', 'user', char(0) || 'json:[{"type":"text","text":"\u4f60"}]', 'not JSON', 11.5);`

const hermesMigrated = hermesFirst + `
	ALTER TABLE messages ADD active INTEGER DEFAULT 1; ALTER TABLE messages ADD compacted INTEGER NOT NULL DEFAULT 0;
	ALTER TABLE sessions ADD system_prompt_hash TEXT; ALTER TABLE sessions ADD pinned INTEGER DEFAULT 0;
	CREATE TABLE system_prompts (hash TEXT PRIMARY KEY, prompt TEXT); INSERT INTO system_prompts VALUES ('h', 'New prompt');
	INSERT INTO sessions VALUES ('t', 'tui', NULL, 20, 'h', 1);
	INSERT INTO messages VALUES (2, 't', 'user', '[1]', NULL, 21, 0, 1), (3, 's', 'assistant', NULL, '[{"id":"c"}]', 12, NULL, 0), (4, 't', 'user', 'a' || char(0), NULL, 22, 0, 0);`

func TestAHermesDatabaseReadsLikeItsExport(t *testing.T) {
	const first = `{"id":"s","source":"cli","system_prompt":"Old prompt","started_at":10,"messages":[` +
		`{"id":1,"role":"user","content":[{"type":"text","text":"\u4f60"}],"tool_calls":"not JSON","timestamp":11.5}`
	db, _ := hermesDB(t, hermesFirst)
	equal(t, "the first schema", records(t, db), records(t, first+"]}"))
	db, _ = hermesDB(t, hermesMigrated)
	equal(t, "a migrated one", records(t, db), records(t, first+`,{"id":3,"role":"assistant","content":null,"tool_calls":[{"id":"c"}],"timestamp":12}]}
		{"id":"t","source":"tui","system_prompt":"New prompt","started_at":20,"pinned":1,"messages":[
		{"id":2,"role":"user","content":"[1]","timestamp":21,"active":0,"compacted":1},{"id":4,"role":"user","content":"a\u0000","timestamp":22,"active":0}]}`))
}

func TestHermesMessagesThatAreOnlyInTheLogOrHaveNoSessionAreRead(t *testing.T) {
	db, wal := hermesDB(t, hermesFirst+`PRAGMA journal_mode=WAL; INSERT INTO messages VALUES (2, 'orphan', 'user', 'x', NULL, 12);`)
	outcomesAre(t, db, "s")
	r, err := NewReaderWithWAL(section(db), section(wal))
	var got []string
	for err == nil {
		var item Item
		if item, err = r.Next(); err == nil {
			got = append(got, item.Record.Session.ID+" "+shape(item.Record))
		}
	}
	equal(t, "sessions", got, []string{"s >1 head=1", "orphan >2 head=2"})
	equal(t, "end", err, io.EOF)
}

func TestADamagedHermesDatabaseGivesWhatIsSoundAndSaysSo(t *testing.T) {
	db, _ := hermesDB(t, hermesMigrated+`UPDATE messages SET content = printf('%.2000c', 'x') WHERE id = 1;`)
	outcomesAre(t, db[:len(db)-512], "s! session 1: the database is damaged or cut off", "t")
	other, _ := hermesDB(t, "CREATE TABLE sessions (name)")
	if _, err := readAll(other); err == nil || !strings.Contains(err.Error(), "without Hermes's sessions") {
		t.Errorf("another database: %v", err)
	}
	own, _ := hermesDB(t, "CREATE TABLE chatkeep (format)")
	if _, err := readAll(own); err == nil || !strings.Contains(err.Error(), "a chatkeep store") {
		t.Errorf("a store: %v", err)
	}
}

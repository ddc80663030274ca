package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// bare is the tuned store of bench/stores/sql.mjs, on go-sqlite3.
type bare struct {
	mu                        sync.Mutex
	db                        *sqlite3.Conn
	sql                       map[string]string
	prepared                  map[string]*sqlite3.Stmt
	indexed, lastSeq, lastKey int
}

func openBare(path string, statements map[string]string) *bare {
	b := &bare{db: must(sqlite3.Open(path)), sql: statements, prepared: map[string]*sqlite3.Stmt{}}
	b.sql["begin"], b.sql["commit"] = `BEGIN IMMEDIATE`, `COMMIT`
	check(fts5.Register(b.db))
	check(b.db.Exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16384`))
	if b.rows("exists", nil) == 0 {
		check(b.db.Exec(b.sql["schema"] + ";" + b.sql["tunedIndex"]))
	}
	b.rows("position", func(s *sqlite3.Stmt) {
		b.indexed, b.lastSeq, b.lastKey = s.ColumnInt(0), s.ColumnInt(1), s.ColumnInt(2)
	})
	return b
}

func (b *bare) Close() {
	for _, s := range b.prepared {
		check(s.Close())
	}
	check(b.db.Close())
}

// rows runs a named statement, and returns how many rows it gave.
func (b *bare) rows(name string, each func(*sqlite3.Stmt), args ...any) (count int) {
	s := b.prepared[name]
	if s == nil {
		var err error
		s, _, err = b.db.PrepareFlags(b.sql[name], sqlite3.PREPARE_PERSISTENT)
		b.prepared[name] = must(s, err)
	}
	for i, arg := range args {
		switch v := arg.(type) {
		case int:
			check(s.BindInt(i+1, v))
		case float64:
			check(s.BindFloat(i+1, v))
		case string:
			check(s.BindText(i+1, v))
		}
	}
	for ; s.Step(); count++ {
		if each != nil {
			each(s)
		}
	}
	check(s.Reset())
	return count
}

func (b *bare) transact(body func()) {
	b.rows("begin", nil)
	body()
	b.rows("commit", nil)
}

func (b *bare) key(session string) (key int) {
	b.rows("key", func(s *sqlite3.Stmt) { key = s.ColumnInt(0) }, session)
	return key
}

func member(object, key string) string { return rawjson.Unquote(rawjson.Member(object, key)) }

func textOf(body string) string {
	if text := member(body, "content"); text != "" {
		return text
	}
	return rawjson.Member(body, "tool_calls")
}

// paired turns each run of Chinese into overlapping pairs.
func paired(text string) string {
	chinese := func(r rune) bool { return r >= 0x4e00 && r <= 0x9fff }
	if !strings.ContainsFunc(text, chinese) {
		return text
	}
	var out []rune
	last := ' '
	for _, r := range text {
		if !chinese(r) {
			out = append(out, r)
		} else if chinese(last) {
			out = append(out, ' ', last, r, ' ')
		}
		last = r
	}
	return string(out)
}

func (b *bare) Import(file []byte) int {
	before := b.lastSeq
	b.catchUp()
	b.transact(func() {
		for line := range bytes.Lines(file) {
			chat := rawjson.View(line)
			messages := slices.Collect(rawjson.Elements(rawjson.Member(chat, "messages")))
			preview, active := "", 0.0
			if len(messages) > 0 {
				preview, active = textOf(messages[0]), must(strconv.ParseFloat(rawjson.Member(messages[len(messages)-1], "timestamp"), 64))
			}
			b.lastKey++
			b.rows("addSession", nil, b.lastKey, member(chat, "id"), member(chat, "title"), preview[:min(100, len(preview))], active, len(messages))
			for _, m := range messages {
				b.lastSeq++
				b.rows("addMessage", nil, b.lastSeq, b.lastKey, member(m, "id"), m)
				b.rows("addWords", nil, b.lastSeq, paired(textOf(m)))
			}
		}
		b.indexed = b.lastSeq
		b.rows("setIndexed", nil, b.indexed)
	})
	return b.lastSeq - before
}

func (b *bare) catchUp() {
	if b.indexed == b.lastSeq {
		return
	}
	b.transact(func() {
		b.rows("after", func(s *sqlite3.Stmt) { b.rows("addWords", nil, s.ColumnInt(0), paired(textOf(s.ColumnText(1)))) }, b.indexed)
		b.indexed = b.lastSeq
		b.rows("setIndexed", nil, b.indexed)
	})
}

func (b *bare) Append(session string, message json.RawMessage) {
	b.append(session, string(message), false)
}

func (b *bare) append(session, message string, streamed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	id := member(message, "id")
	b.transact(func() {
		key := b.key(session)
		b.lastSeq++
		b.rows("addMessage", nil, b.lastSeq, key, id, message)
		b.rows("touch", nil, float64(time.Now().UnixMicro())/1e6, key)
		if streamed {
			b.rows("dropPieces", nil, id)
		}
	})
	if b.lastSeq-b.indexed >= 256 {
		b.catchUp()
	}
}

func (b *bare) Stream(session, id string, pieces []string) {
	for _, text := range pieces {
		b.rows("addPiece", nil, id, text)
	}
	b.append(session, string(must(json.Marshal(entry{id, strings.Join(pieces, "")}))), true)
}

func (b *bare) Load(session string, limit int) func() any {
	var bodies []json.RawMessage
	b.rows("load", func(s *sqlite3.Stmt) { bodies = append(bodies, s.ColumnBlob(0, nil)) }, session, limit)
	slices.Reverse(bodies)
	return func() any { return bodies }
}

func (b *bare) List(limit int, cursor json.RawMessage) func() any {
	var p page
	b.rows("list", func(s *sqlite3.Stmt) {
		p.Sessions, p.Cursor = append(p.Sessions, entry{s.ColumnText(0), s.ColumnText(1) + s.ColumnText(2)}), s.ColumnFloat(3)
	}, cmp.Or(decode[float64](cursor), 1<<53), limit)
	return func() any { return p }
}

func (b *bare) Search(query string, limit int) func() any {
	b.catchUp()
	var hits []hit
	statement := "search"
	if query == "the" {
		statement = "commonSearch"
	}
	b.rows(statement, func(s *sqlite3.Stmt) {
		body := s.ColumnText(2)
		text := textOf(body)
		start := max(0, strings.Index(strings.ToLower(text), strings.TrimSuffix(query, "*"))-60)
		hits = append(hits, hit{member(body, "id"), text[start:min(start+200, len(text))]})
	}, query, limit)
	return func() any { return hits }
}

func (b *bare) Rewind(session, id string) {
	b.transact(func() {
		key := b.key(session)
		b.rows("rewind", nil, key, id)
		b.rows("uncount", nil, key)
	})
}

func (b *bare) Sweep() int {
	b.rows("countEmpty", nil)
	return b.rows("sweep", nil)
}

func (b *bare) Export() (length int) {
	var lines []byte
	for after, more := 0, true; more; length += len(lines) {
		lines = lines[:0]
		more = 0 < b.rows("after", func(s *sqlite3.Stmt) { after, lines = s.ColumnInt(0), append(s.ColumnBlob(1, lines), '\n') }, after)
	}
	return length
}

package store_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

// recorder notes each statement that a store runs, with its number of arguments.
type recorder struct {
	sqlite.Conn
	statements map[string]int
}

func (r *recorder) Query(sql string, args []any, each func(sqlite.Row)) error {
	r.statements[sql] = len(args)
	return r.Conn.Query(sql, args, each)
}

// scans returns the steps of a statement's plan that read the whole of a table or index which grows
// with the history, or that build an index for the occasion.
func scans(conn sqlite.Conn, sql string, args int) (found []string) {
	bounded := regexp.MustCompile(`^SCAN (` + strings.Join([]string{
		`CONSTANT ROW`, `page`, `tail`, `(json_each|j)( .*)?`, `\(subquery-\d+\)`, // what the statement itself makes
		`chatkeep`, `purging`, `drafts`, `draft_patches`, `streams`, // one row, or what is under way
		`search_parts`, `search_times`, // a row for thousands of messages, and for 256
		`\w+_places VIRTUAL TABLE INDEX 25[79]:.*`,                            // one word's places
		`\w+ VIRTUAL TABLE INDEX \d+:M.*`,                                     // a full-text match
		`\w+ USING (COVERING )?INDEX sessions_(maybe_empty|detached|trashed)`, // only the candidates
	}, "|") + `)$`)
	oldestFew := strings.Contains(sql, "FROM receipts ORDER BY seq LIMIT")
	err := conn.Query("EXPLAIN QUERY PLAN "+sql, make([]any, args), func(r sqlite.Row) {
		step := r.Text(3)
		if strings.HasPrefix(step, "SCAN") && !bounded.MatchString(step) && !oldestFew || strings.Contains(step, "AUTOMATIC") {
			found = append(found, step)
		}
	})
	return must(found, err)
}

func TestHotRoutesScanNoTableAndAreCompiledOnce(t *testing.T) {
	db := must(sqlite3.Open(native.Memory))
	conn := must(native.Adopt(db, false))
	r := &recorder{conn, map[string]int{}}
	s := must(store.Open(r, nil))
	t.Cleanup(func() { _ = s.Close() })
	calls := 0
	call := func(route, body string) string {
		req := storetest.Request(route, nil)
		calls++
		req.Body, req.IdempotencyKey = []byte(body), fmt.Sprint(calls)
		res := api.New(s).Handle(req)
		for res.Status == api.StatusProgress {
			res = res.Rest.Next()
		}
		if res.Status != 200 {
			t.Fatalf("%s: %s", route, res.Body)
		}
		return string(res.Body)
	}
	member := func(reply, key string) string { return rawjson.Unquote(rawjson.Member(reply, key)) }
	call("POST /api/import", `{"id":"first","title":"x","source":"cli","started_at":1,"messages":[{"role":"user","content":"x"}]}`)
	call("GET /api/sessions/search?q=word", "") // which makes the index's first parts
	clear(r.statements)
	for statement := range db.Stmts() {
		statement.Status(sqlite3.STMTSTATUS_REPREPARE, true) // making the schema had them compiled again
	}

	call("POST /api/import", `{"id":"empty","source":"cli","started_at":1,"ended_at":2,"messages":[]}
		{"id":"old","source":"cli","started_at":1,"messages":[{"role":"user","content":"a word"}]}`)
	call("POST /api/sessions", `{"id":"s","title":"a word","tags":["t"],"folder":"f"}`)
	call("POST /api/sessions/s/attach", `{"client":"tab"}`)
	for _, id := range []string{"a", "b", "c", "c"} {
		call("POST /api/sessions/s/messages", `{"messages":[{"id":"`+id+`","role":"user","content":"a word"}]}`)
	}
	for _, seq := range []string{"1", "2"} {
		call("PATCH /api/sessions/s/drafts/d", `{"seq":`+seq+`,"ops":[{"op":"append","path":"/content","text":"a word"}]}`)
	}
	call("POST /api/sessions/s/drafts/d/seal", "")
	for _, paged := range []string{
		"GET /api/sessions?limit=1", "GET /api/sessions/s/messages?limit=1", "GET /api/sessions/s/messages?limit=1&include=all",
		"GET /api/sessions/search?limit=1&q=word", "GET /api/sessions/search?limit=1&q=wo*&sort=newest&session_id=s",
	} {
		call(paged+"&cursor="+member(call(paged, ""), "next_cursor"), "")
	}
	call("GET /api/sessions/s", "")
	for _, filter := range []string{"tag=t", "folder=f", "parent_session_id=s"} {
		call("GET /api/sessions?"+filter, "")
	}
	call("GET /api/sessions/search?q=word&tag=t", "")
	call("GET /api/changes?since=1", "")
	call("POST /api/sessions/s/rewind", `{"message_id":"b"}`)
	call("POST /api/sessions/s/restore", "")
	call("POST /api/sessions/s/messages", `{"parent_id":"b","messages":[{"id":"e","role":"user","content":"a word"}]}`)
	call("POST /api/sessions/s/restore", `{"message_id":"c"}`)
	call("DELETE /api/sessions/empty?token="+member(call("GET /api/sessions/empty", ""), "token"), "")
	call("POST /api/clients/tab/detach", "")
	must(s.NextDue())

	// SQLite compiles a statement again whenever a value is bound that its plan may depend on.
	for statement := range db.Stmts() {
		sql := statement.SQL()
		if _, ours := r.statements[sql]; ours && statement.Status(sqlite3.STMTSTATUS_REPREPARE, false) > 1 {
			t.Errorf("each run compiles %s", strings.Join(strings.Fields(sql), " "))
		}
	}
	if len(r.statements) < 40 || !slices.Contains(scans(conn, `SELECT 1 FROM messages WHERE role = ?`, 1), "SCAN messages") {
		t.Fatalf("the test cannot see a scan among its %d statements", len(r.statements))
	}
	for sql, args := range r.statements {
		if found := scans(conn, sql, args); found != nil {
			t.Errorf("%q in the plan of %s", found, strings.Join(strings.Fields(sql), " "))
		}
	}
}

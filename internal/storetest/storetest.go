// Package storetest gives tests a store with a clock that they move, and checks it when they end.
package storetest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

// T is what *testing.T and *rapid.T share.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
}

// Store is a store under test.
type Store struct {
	*store.Store
	// Now is the store's clock. It stands still unless the test moves it.
	Now time.Time
	// Damaged turns off the check at the end.
	Damaged bool

	t      T
	conn   sqlite.Conn
	ids    int
	widths map[string]int // of each table

	followed map[string]followed // by the session's id
}

// New returns an empty store in memory.
func New(t T) *Store { return Open(t, native.Memory) }

// Open returns the store in a file.
func Open(t T, path string) *Store {
	t.Helper()
	conn, err := native.Open(path)
	if err != nil {
		t.Fatalf("opening the database: %v", err)
	}
	return On(t, conn, "id")
}

// On returns the store on a connection. The ids that it makes count up after a prefix.
func On(t T, conn sqlite.Conn, prefix string) *Store {
	t.Helper()
	s := &Store{t: t, conn: conn, widths: map[string]int{}, followed: map[string]followed{}, Now: time.Unix(1_800_000_000, 0)}
	var err error
	s.Store, err = store.Open(conn, &store.Options{
		Now:   func() time.Time { return s.Now },
		NewID: func() string { s.ids++; return fmt.Sprintf("%s%d", prefix, s.ids) },
	})
	if err != nil {
		t.Fatalf("opening the store: %v", err)
	}
	t.Cleanup(func() {
		if !s.Damaged {
			s.MustBeSound()
		}
		if err := s.Close(); err != nil {
			t.Errorf("closing the store: %v", err)
		}
	})
	return s
}

// MustBeSound fails the test if Check finds a problem, other than an erasure that upkeep has yet to finish.
func (s *Store) MustBeSound() {
	s.t.Helper()
	problems, err := s.Check()
	problems = slices.DeleteFunc(problems, func(p string) bool { return strings.HasPrefix(p, "an erasure is unfinished") })
	if err != nil || len(problems) > 0 {
		s.t.Errorf("Check: %v\n%s", err, strings.Join(problems, "\n"))
	}
}

// MustFindAll fails the test unless a search for a prefix finds just the messages with a word that starts so.
func (s *Store) MustFindAll(prefix string) {
	s.t.Helper()
	var got, want []string
	for _, hit := range Must(s.Search(store.SearchOptions{Query: prefix + "*", Limit: store.MaxLimit})).Results {
		if hit.MessageID != "" {
			got = append(got, hit.SessionID+" "+hit.MessageID)
		}
	}
	for _, id := range s.Texts(`SELECT id FROM sessions WHERE deleted_at IS NULL`) {
		for _, m := range s.Read(id, store.ReadOptions{All: true}) {
			if strings.Contains(" "+m.Text(), " "+prefix) {
				want = append(want, id+" "+m.ID)
			}
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		s.t.Fatalf("a search for %s* finds %q, want %q", prefix, got, want)
	}
}

// RestartIDs has the store make the same ids again, as for a write that is tried again after a rollback.
func (s *Store) RestartIDs() { s.ids = 0 }

// Wait moves the clock on.
func (s *Store) Wait(d time.Duration) { s.Now = s.Now.Add(d) }

// SQL runs a statement behind the store's back.
func (s *Store) SQL(sql string, args ...any) error { return s.conn.Query(sql, args, nil) }

// Texts returns the first column of a query's rows.
func (s *Store) Texts(sql string, args ...any) (texts []string) {
	s.t.Helper()
	if err := s.conn.Query(sql, args, func(r sqlite.Row) { texts = append(texts, r.Text(0)) }); err != nil {
		s.t.Fatalf("%s: %v", sql, err)
	}
	return texts
}

// Dump returns every row of every table, so that a test can tell that nothing changed, or that a word is gone.
func (s *Store) Dump() string {
	s.t.Helper()
	var dump strings.Builder
	for _, table := range s.Texts(`SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0 ORDER BY name`) {
		if s.widths[table] == 0 {
			s.widths[table] = len(s.Texts(`SELECT name FROM pragma_table_info(?)`, table))
		}
		width := s.widths[table]
		err := s.conn.Query(`SELECT * FROM `+table, nil, func(r sqlite.Row) {
			dump.WriteString("\n" + table)
			for i := range width {
				dump.WriteString("|" + r.Text(i))
			}
		})
		if err != nil {
			s.t.Fatalf("reading %s: %v", table, err)
		}
	}
	return dump.String()
}

// Request returns a call to the route table. A body that is not a string is marshalled.
func Request(methodAndTarget string, body any) api.Request {
	var req api.Request
	req.Method, req.Target, _ = strings.Cut(methodAndTarget, " ")
	if text, ok := body.(string); ok {
		req.Body = []byte(text)
	} else if body != nil {
		req.Body = Must(json.Marshal(body))
	}
	return req
}

// Handle answers a request to its end, and joins the steps of a stream.
func (s *Store) Handle(req api.Request) api.Response {
	res := api.New(s.Store).Handle(req)
	for res.Rest != nil {
		next := res.Rest.Next()
		if res.Status == 200 && next.Status == 200 {
			next.Body = append(res.Body, next.Body...)
		}
		res = next
	}
	return res
}

// Chat creates a session with a turn for each word, the user's first. A word is its turn's id and text.
func (s *Store) Chat(id, words string) {
	s.t.Helper()
	Must(s.CreateSession(store.NewSession{ID: id}))
	if words != "" {
		Must(s.Append(id, Turns(words), store.AppendOptions{}))
	}
}

// Turns returns a message for each word, as for [Store.Chat]. "id=text" gives the two apart.
func Turns(words string) (messages []json.RawMessage) {
	for i, word := range strings.Fields(words) {
		id, text, apart := strings.Cut(word, "=")
		if !apart {
			text = id
		}
		message := map[string]string{"role": []string{"user", "assistant"}[i%2], "content": text}
		if id != "" {
			message["id"] = id
		}
		messages = append(messages, Must(json.Marshal(message)))
	}
	return messages
}

// Read returns a whole transcript, following its cursors.
func (s *Store) Read(id string, o store.ReadOptions) (messages []store.Message) {
	for {
		page := Must(s.Messages(id, o))
		if messages, o.Cursor = append(page.Messages, messages...), page.NextCursor; o.Cursor == "" {
			return messages
		}
	}
}

// Live returns the text of each live message, joined by spaces.
func (s *Store) Live(id string) string {
	var words []string
	for _, m := range s.Read(id, store.ReadOptions{}) {
		words = append(words, m.Text())
	}
	return strings.Join(words, " ")
}

// States returns "text:state" for each stored message, joined by spaces.
func (s *Store) States(id string) string {
	var words []string
	for _, m := range s.Read(id, store.ReadOptions{All: true}) {
		words = append(words, m.Text()+":"+string(m.State))
	}
	return strings.Join(words, " ")
}

// Seen returns the guard of a caller who has just read a session, and confirms anything.
func (s *Store) Seen(id string) store.Guard {
	return store.Guard{ExpectedVersion: Must(s.Session(id)).Version, ConfirmEmpty: true}
}

// Must returns a call's result, and panics on its error.
func Must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

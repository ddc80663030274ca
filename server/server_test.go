package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tidwall/gjson"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

const token = "open-sesame"

func open(t *testing.T, path string, opts Options) *Server {
	t.Helper()
	conn, err := native.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	st, err := store.Open(conn, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = st.Close() })
	opts.Token, opts.Hosts = token, append(opts.Hosts, "example.com") // httptest's name
	s, err := New(st, opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func tempDB(t *testing.T) string { return filepath.Join(t.TempDir(), "chatkeep.db") }

func request(method, target, body string) *http.Request {
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	return r
}

func expect(t *testing.T, s *Server, r *http.Request, status int) gjson.Result {
	t.Helper()
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	if w.Code != status {
		t.Fatalf("%s %s: got %d %.200s, want %d", r.Method, r.URL, w.Code, w.Body, status)
	}
	return gjson.Parse(w.Body.String())
}

func sessions(t *testing.T, s *Server) int64 {
	t.Helper()
	return expect(t, s, request("GET", "/api/sessions", ""), 200).Get("total").Int()
}

func TestAServerNeedsAToken(t *testing.T) {
	for _, bad := range []string{"", "two words", "line\n"} {
		if _, err := New(nil, Options{Token: bad}); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestOnlyTheTokenOpensTheAPI(t *testing.T) {
	s := open(t, ":memory:", Options{})
	for _, header := range []string{"", "Bearer", "Bearer ", token, "Basic " + token, "Bearer " + token + "x", "Bearer " + token[1:]} {
		r := request("POST", "/api/sessions?token="+token, "{}")
		r.Header.Set("Authorization", header)
		if code := expect(t, s, r, 401).Get("code").Str; code != "unauthorized" {
			t.Errorf("%q: code %q", header, code)
		}
	}
	if n := sessions(t, s); n != 0 {
		t.Errorf("refused requests made %d sessions", n)
	}
	r := request("GET", "/api/sessions", "")
	r.Header.Set("Authorization", "bearer "+token)
	expect(t, s, r, 200)
}

func TestEscapedIDsAndIdempotencyKeysReachTheAPI(t *testing.T) {
	s := open(t, ":memory:", Options{})
	expect(t, s, request("POST", "/api/sessions", `{"id":"a/b c%?"}`), 200)
	expect(t, s, request("GET", "/api/sessions/a%2Fb%20c%25%3F", ""), 200)
	for range 2 {
		r := request("POST", "/api/sessions", "{}")
		r.Header.Set("Idempotency-Key", "once")
		expect(t, s, r, 200)
	}
	if n := sessions(t, s); n != 2 {
		t.Errorf("%d sessions, want 2", n)
	}
}

func TestABodyPastTheLimitIsRefused(t *testing.T) {
	s := open(t, ":memory:", Options{})
	full := "{}" + strings.Repeat(" ", api.MaxRequestBytes-2)
	declared, chunked := request("POST", "/api/sessions", "{}"), request("POST", "/api/sessions", full+" ")
	declared.ContentLength, chunked.ContentLength = api.MaxRequestBytes+1, -1
	expect(t, s, declared, 413)
	expect(t, s, chunked, 413)
	expect(t, s, request("POST", "/api/sessions", full), 200)
	if n := sessions(t, s); n != 1 {
		t.Errorf("%d sessions, want 1", n)
	}
}

func TestAnImportAnswersWithItsReportAlone(t *testing.T) {
	s := open(t, ":memory:", Options{})
	report := expect(t, s, request("POST", "/api/import", `{"messages":[{"role":"user","content":"hi"}]}`), 200)
	if !gjson.Valid(report.Raw) || report.Get("imported").Int() != 1 {
		t.Errorf("got %s", report.Raw)
	}
}

// script is a long response with a step for each status.
type script struct {
	statuses []int
	closed   bool
}

func (s *script) Close() { s.closed = true }

func (s *script) Next() api.Response {
	step := api.Response{Status: s.statuses[0], ContentType: "text/plain", Body: []byte(strings.Repeat("x", 10_000))}
	if s.statuses = s.statuses[1:]; len(s.statuses) > 0 {
		step.Rest = s
	}
	return step
}

func TestAFailedStreamDoesNotLookComplete(t *testing.T) {
	for _, last := range []int{200, 503} {
		ts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			send(w, r, (&script{statuses: []int{200, 200, last}}).Next())
		}))
		response, err := http.Get(ts.URL)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		if whole := err == nil; whole != (last == 200) || whole && len(body) != 30_000 {
			t.Errorf("ending in %d: read %d bytes, error %v", last, len(body), err)
		}
		_ = response.Body.Close()
		ts.Close()
	}
}

func TestWorkStopsWhenTheCallerHangsUp(t *testing.T) {
	ctx, hangUp := context.WithCancel(t.Context())
	hangUp()
	steps := &script{statuses: []int{102, 102, 200}}
	defer func() {
		if err, _ := recover().(error); !errors.Is(err, http.ErrAbortHandler) || !steps.closed || len(steps.statuses) != 2 {
			t.Errorf("the work was left as %+v", steps)
		}
	}()
	send(httptest.NewRecorder(), request("POST", "/", "").WithContext(ctx), steps.Next())
}

func TestTheSiteNeedsNoTokenAndShowsOnlyItsFiles(t *testing.T) {
	page := &fstest.MapFile{Data: []byte("1")}
	s := open(t, ":memory:", Options{Site: fstest.MapFS{"index.html": page, "lib/chatkeep.wasm": page, ".env": page}})
	for target, status := range map[string]int{
		"/": 200, "/lib/chatkeep.wasm": 200, "/lib": 404, "/lib/": 404, "/.env": 404, "/missing": 404, "/api": 401, "/api/": 401,
	} {
		expect(t, s, httptest.NewRequest("GET", target, nil), status)
	}
	expect(t, s, httptest.NewRequest("POST", "/", nil), 405)
}

func TestAServerWithoutASiteSaysHowToGetOne(t *testing.T) {
	w := httptest.NewRecorder()
	open(t, ":memory:", Options{}).ServeHTTP(w, httptest.NewRequest("GET", "/", nil))
	if w.Code != 404 || !strings.Contains(w.Body.String(), "build.sh") {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
}

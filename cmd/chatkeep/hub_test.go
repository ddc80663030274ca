package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/server"
)

// listen serves on loopback until the test ends, and gives the shell the token.
func (s *shell) listen(h http.Handler) string {
	listener := httptest.NewServer(h)
	s.Cleanup(listener.Close)
	s.env["CHATKEEP_TOKEN"] = "the-token"
	return listener.URL
}

// hub starts a real server behind a proxy, which is told the number of each request, from 1.
func (s *shell) hub(proxy func(n int64, w http.ResponseWriter, r *http.Request, hub http.Handler)) (string, *storetest.Store) {
	st := storetest.New(s.T)
	hub := storetest.Must(server.New(st.Store, server.Options{Token: "the-token"}))
	if proxy == nil {
		return s.listen(hub), st
	}
	var n atomic.Int64
	return s.listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { proxy(n.Add(1), w, r, hub) })), st
}

// bulky is a session of some rows of a kilobyte each, with every state in it.
func bulky(id string, rows int) string {
	list := make([]string, rows)
	for i := range list {
		flags := map[bool]string{true: `,"active":0`}[i%7 == 3] + map[bool]string{true: `,"active":0,"compacted":1`}[i < 3 || i == rows/2]
		list[i] = fmt.Sprintf(`{"id":%d,"role":"user","timestamp":1e9,"content":"w%d %s"%s}`, i, i, strings.Repeat(".", 1000), flags)
	}
	return ended(id, list...)
}

func sendInPartsAbove(t *testing.T, bytes int) {
	usual := requestBytes
	requestBytes = bytes
	t.Cleanup(func() { requestBytes = usual })
}

func TestAHubAndAFileAnswerAlike(t *testing.T) {
	s := newShell(t)
	url, _ := s.hub(nil)
	sendInPartsAbove(t, 8<<10)
	refused := `{"id":"huge","source":"cli","started_at":1,"messages":[],"x":"` + strings.Repeat("x", 600<<10) + `"}`
	file := s.file(ended("a", liveRow, rewoundRow), "{oops", bulky("long", 30), refused, ended("b", liveRow))
	both := func(code int, args ...string) {
		t.Helper()
		local, _ := s.run(code, args...)
		if remote, _ := s.run(code, append(args, "--url", url)...); remote != local {
			t.Error(strings.ReplaceAll(fmt.Sprintf("%q: the hub gave\n%s\nand the file\n%s", args, remote, local), "....", ""))
		}
	}
	both(exitProblems, "import", file, "--json")
	both(exitProblems, "import", file)
	both(0, "export", "a", "b")
	both(0, "export", "long", "-f", "markdown")
	both(0, "search", "w29 OR taken", "--sort", "newest")
	both(0, "check", "--reindex")
	both(0, "prune", "--older-than-days", "0", "--yes")
	both(exitProblems, "import", file, "--json")
	both(exitProblems, "import", file, "--restore-deleted")
	both(0, "show", "long", "--all")
}

func TestAnImportPassesAProxyWithALowerLimit(t *testing.T) {
	s := newShell(t)
	url, st := s.hub(func(_ int64, w http.ResponseWriter, r *http.Request, hub http.Handler) {
		if r.ContentLength > 16<<10 {
			_, _ = io.Copy(io.Discard, r.Body)
			http.Error(w, "too large", http.StatusRequestEntityTooLarge)
			return
		}
		hub.ServeHTTP(w, r)
	})
	s.says(exitProblems, "skipped line 3", "import", "--url", url, s.file(bulky("a", 9), bulky("b", 9), bulky("c", 20), bulky("d", 9)))
	if got := storetest.Must(st.SessionIDs("", 9)); !slices.Equal(got, []string{"a", "b", "d"}) {
		t.Errorf("the hub holds %q", got)
	}
}

func TestAnInterruptedUploadLeavesWholeSessions(t *testing.T) {
	s := newShell(t)
	ctx, interrupt := context.WithCancel(t.Context())
	url, st := s.hub(func(_ int64, w http.ResponseWriter, r *http.Request, hub http.Handler) {
		interrupt()
		hub.ServeHTTP(w, r)
	})
	sendInPartsAbove(t, 8<<10)
	code := s.app(io.Discard, io.Discard).run(ctx, []string{"import", "--url", url, s.file(bulky("a", 30), bulky("b", 30))})
	if ids := storetest.Must(st.SessionIDs("", 9)); code != exitInterrupted || len(ids) != 1 || storetest.Must(st.Session("a")).StoredCount != 30 {
		t.Errorf("it exited with %d, and the hub holds %q", code, ids)
	}
}

func TestRetriesWaitAsLongAsTheHubAsksAndAddNothingTwice(t *testing.T) {
	s := newShell(t)
	url, st := s.hub(func(n int64, w http.ResponseWriter, r *http.Request, hub http.Handler) {
		switch n {
		case 1:
			w.Header().Set("Retry-After", "7")
			http.Error(w, "slow down", http.StatusTooManyRequests)
		case 2:
			hub.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler) // stored, and the answer is lost
		default:
			hub.ServeHTTP(w, r)
		}
	})
	s.says(0, "trying again in 7s", "import", "--url", url, s.file(ended("a", liveRow)))
	if got := st.States("a"); got != "still here:live" || s.waited[0] != 7*time.Second {
		t.Errorf("the hub holds %q, after pauses of %v", got, s.waited)
	}
}

func TestAHubThatCannotBeUsedIsNamed(t *testing.T) {
	s := newShell(t)
	file := s.file(ended("a", liveRow))
	for want, handler := range map[string]http.HandlerFunc{
		"not as a chatkeep hub": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Log in") },
		"redirects to /login":   func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"no answer from":        func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"left alone for 24h": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "86400")
			w.WriteHeader(http.StatusServiceUnavailable)
		},
	} {
		url := s.listen(handler)
		s.says(exitFailed, want, "import", "--url", url, file)
		s.says(exitFailed, want, "export", "--url", url)
	}
	url, _ := s.hub(nil)
	for _, token := range []string{"", "wrong"} {
		s.env["CHATKEEP_TOKEN"] = token
		s.says(exitFailed, "CHATKEEP_TOKEN", "search", "x", "--url", url)
	}
	for _, line := range []string{"list --url=", "list --url 127.0.0.1:1", "list --db x --url " + url, "serve --url " + url} {
		s.says(exitUsage, "--url", strings.Fields(line)...)
	}
}

package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
)

// pipes is a listener without a network, so that a test's clock can run ahead.
type pipes struct {
	conns chan net.Conn
	done  chan struct{}
	once  sync.Once
}

func (p *pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p *pipes) Close() error {
	p.once.Do(func() { close(p.done) })
	return nil
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.done:
		return nil, net.ErrClosed
	}
}

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	p.conns <- theirs
	return ours, nil
}

// running serves s. stop returns once Serve has.
func running(t *testing.T, s *Server) (p *pipes, stop func()) {
	p = &pipes{conns: make(chan net.Conn), done: make(chan struct{})}
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- s.Serve(ctx, p) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-result; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return p, stop
}

// listen opens the change feed, and reads its first message.
func listen(t *testing.T, p *pipes, client string) *websocket.Conn {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), "ws://localhost/api/changes?client="+client, &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
		HTTPClient: &http.Client{Transport: &http.Transport{DialContext: p.dial}},
		HTTPHeader: http.Header{"Authorization": {"Bearer " + token}},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	if _, first, err := conn.Read(t.Context()); err != nil || !gjson.GetBytes(first, "all").Bool() {
		t.Fatalf("got %s, %v", first, err)
	}
	return conn
}

func attached(t *testing.T, s *Server, client string) {
	t.Helper()
	expect(t, s, request("POST", "/api/sessions", `{"id":"s"}`), 200)
	expect(t, s, request("POST", "/api/sessions/s/attach", `{"client":"`+client+`"}`), 200)
}

const postHead = "POST /api/sessions HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + token + "\r\nContent-Length: 2\r\n\r\n"

func TestAStalledRequestIsCutOff(t *testing.T) {
	for _, sent := range []string{"", "GET /api/sess", postHead + "{", strings.Replace(postHead, token, "wrong", 1)} {
		synctest.Test(t, func(t *testing.T) {
			p, _ := running(t, open(t, ":memory:", Options{}))
			conn, _ := p.dial(t.Context(), "", "")
			defer func() { _ = conn.Close() }()
			_ = conn.SetDeadline(time.Now().Add(time.Minute))
			_, _ = fmt.Fprint(conn, sent)
			if reply, err := io.ReadAll(conn); err != nil || strings.Contains(string(reply), "200 OK") {
				t.Errorf("after %q: got %q, %v", sent, reply, err)
			}
		})
	}
}

func TestStoppingFinishesRequestsAndLeavesClientsAttached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, ":memory:", Options{})
		attached(t, s, "tab")
		p, stop := running(t, s)
		feed := listen(t, p, "tab")
		conn, _ := p.dial(t.Context(), "", "")
		_, _ = fmt.Fprint(conn, postHead+"{")
		synctest.Wait()
		go stop()
		time.Sleep(time.Second)
		_, _ = fmt.Fprint(conn, "}")
		if reply, _ := io.ReadAll(conn); !strings.Contains(string(reply), "200 OK") {
			t.Errorf("got %q", reply)
		}
		var err error
		for err == nil {
			_, _, err = feed.Read(t.Context())
		}
		if websocket.CloseStatus(err) != websocket.StatusGoingAway {
			t.Errorf("the feed ended with %v", err)
		}
		stop()
		if n, err := s.store.Detach("tab"); n != 1 {
			t.Errorf("the client had %d sessions, %v", n, err)
		}
	})
}

func TestTheFeedOutlastsTheTimeoutsAndHearsAnotherProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := tempDB(t)
		p, _ := running(t, open(t, path, Options{}))
		feed, other := listen(t, p, ""), open(t, path, Options{})
		time.AfterFunc(6*time.Minute, func() { record(other, request("POST", "/api/sessions", `{"id":"s"}`)) })
		if _, message, err := feed.Read(t.Context()); gjson.GetBytes(message, "sessions").Raw != `["s"]` {
			t.Errorf("got %s, %v", message, err)
		}
	})
}

func TestAPeerThatVanishesIsDetached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, ":memory:", Options{})
		attached(t, s, "tab")
		p, _ := running(t, s)
		listen(t, p, "tab") // and never reads again, so it answers no ping
		time.Sleep(2 * time.Minute)
		if got := expect(t, s, request("GET", "/api/sessions/s", ""), 200).Get("end_reason").Str; got != "ws_orphan_reap" {
			t.Errorf("the end reason is %q", got)
		}
	})
}

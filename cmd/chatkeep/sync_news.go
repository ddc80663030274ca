package main

import (
	"context"
	"encoding/base64"
	"math"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
)

// hubNews follows a hub's change feed.
type hubNews struct {
	// position is the furthest that the hub has announced since it was last taken.
	position atomic.Int64
	heard    chan struct{}
}

// follow connects again after every drop, until the context ends.
func (n *hubNews) follow(ctx context.Context, h *hub) {
	for failures := 0; ; failures++ {
		if n.listen(ctx, h) {
			failures = 0
			n.announce(math.MaxInt64) // the hub may have closed the account, or the token may have expired
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pauseAfter(failures)):
		}
	}
}

// listen reads one connection to its end, and reports whether it brought anything.
func (n *hubNews) listen(ctx context.Context, h *hub) (worked bool) {
	dialing, cancel := context.WithTimeout(ctx, longestBackOff)
	defer cancel()
	conn, _, err := websocket.Dial(dialing, h.base+"/api/changes", &websocket.DialOptions{ //nolint:bodyclose // Dial does
		HTTPClient:   hubClient,
		Subprotocols: []string{"chatkeep", "bearer." + base64.RawURLEncoding.EncodeToString([]byte(h.token))},
	})
	if err != nil {
		return false
	}
	defer func() { _ = conn.CloseNow() }() // it was only read
	conn.SetReadLimit(2 << 20)             // a thousand of the longest ids, escaped
	for ; ; worked = true {
		_, change, err := conn.Read(ctx)
		if err != nil {
			return worked
		}
		if gjson.GetBytes(change, "all").Bool() {
			n.announce(math.MaxInt64) // after a gap, the position may be another hub's
		} else {
			n.announce(gjson.GetBytes(change, "position").Int())
		}
	}
}

func (n *hubNews) announce(position int64) {
	n.position.Store(max(position, n.position.Load()))
	select {
	case n.heard <- struct{}{}:
	default:
	}
}

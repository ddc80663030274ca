package api

import (
	"strings"

	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/formats"
)

func syncMessage(body []byte, err error) (Response, error) {
	if replica.IsEncrypted(body) {
		return Response{Status: 200, ContentType: "application/octet-stream", Body: body}, err
	}
	return Response{Status: 200, ContentType: "application/x-ndjson", Body: body}, err
}

// serveSync is the hub's side of a sync. The routes below it are a client's own steps, for a
// host that carries the bytes itself.
func serveSync(c *call) (Response, error) {
	if !build.Full {
		return Response{}, formats.ErrOmitted
	}
	return syncMessage(c.store.ServeSync(c.req.Body, c.req.Account))
}

func syncRequest(c *call) (Response, error) {
	if !build.Full && c.has("key") {
		return Response{}, formats.ErrOmitted
	} else if c.has("key") && c.text("key") == "" {
		return Response{}, store.ErrInvalid.With("the sync key is empty")
	}
	return syncMessage(c.store.SyncRequest(store.SyncOptions{
		URL: c.text("url"), Consent: c.bool("consent"), Greet: c.bool("greet"),
		Key: strings.Clone(c.text("key")), MoveFrom: strings.Clone(c.text("move_from")), Plaintext: c.bool("plaintext"),
	}))
}

func syncAhead(c *call) (Response, error) { return syncMessage(c.store.SyncAhead(c.req.Body)) }

func syncReply(c *call) (Response, error) {
	p, err := c.store.SyncReply(c.req.Body)
	return object(err, func(w *rawjson.Writer) {
		w.Bool("done", p.Done)
		w.Int("pushed", int64(p.Pushed))
		w.Int("pulled", int64(p.Pulled))
		w.Int("trashed", int64(p.Trashed))
		w.Int("held", int64(p.Held))
		w.Int("erased", int64(p.Erased))
		w.Int("blocked", int64(p.Blocked))
		w.Bool("streaming", p.Streaming)
		w.Int("hub_position", p.HubPosition)
		w.OmitZero()
		w.Bool("ahead", p.Ahead)
	})
}

func syncState(c *call) (Response, error) {
	state, err := c.store.SyncState()
	if err != nil {
		return Response{}, err
	}
	blocked, err := c.store.BlockedSessions()
	return object(err, func(w *rawjson.Writer) {
		w.StringOrNull("url", state.URL)
		w.Bool("pending", state.Pending)
		w.Bool("streaming", state.Streaming)
		rawjson.Objects(w, "blocked", blocked, func(w *rawjson.Writer, b store.BlockedSession) {
			w.String("session_id", b.SessionID)
			w.String("reason", b.Reason)
		})
	})
}

func changes(c *call) (Response, error) {
	since := int64(-1)
	if c.has("since") {
		since = int64(c.number("since"))
	}
	changes, err := c.store.Changes(since)
	return object(err, func(w *rawjson.Writer) {
		w.Int("position", changes.Position)
		w.Strings("sessions", changes.Sessions)
		w.Bool("all", changes.All)
	})
}

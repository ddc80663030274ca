package api

import (
	"bytes"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store"
)

// maxAppends is how many appends one request may have.
const maxAppends = 1000

// appendLine has the parameters of one of them.
var appendLine = route("POST /api/appends", nil, messages, guarded, of(String, "session_id", "parent_id"))

// appendMany takes an append on each line, and gives the status and the reply that each would have had alone.
func appendMany(c *call) (Response, error) {
	var replies []Response
	var calls []func(*store.Store) error
	for line := range bytes.Lines(c.req.Body) {
		if rawjson.Trim(rawjson.View(line)) == "" {
			continue
		} else if len(calls) == maxAppends {
			return Response{}, store.ErrTooLarge.With("a request may have %d appends; send fewer at once", maxAppends)
		}
		i := len(calls)
		replies = append(replies, Response{})
		calls = append(calls, func(st *store.Store) (err error) {
			replies[i], err = appendOne(&call{store: st, req: Request{Body: line}})
			return err
		})
	}
	errs := c.store.Together(calls)
	w := rawjson.Begin(nil)
	w.List("results", len(calls), func(dst []byte, i int) []byte {
		if errs[i] != nil {
			replies[i] = Failure(errs[i])
		}
		result := rawjson.Begin(dst)
		result.Int("status", int64(replies[i].Status))
		result.Raw("body", rawjson.View(replies[i].Body))
		return result.End()
	})
	return ok(w.End()), nil
}

func appendOne(c *call) (Response, error) {
	if err := c.parse(&appendLine, ""); err != nil {
		return Response{}, err
	} else if err := c.require("session_id"); err != nil {
		return Response{}, err
	}
	c.ids = []string{c.text("session_id")}
	return appendMessages(c)
}

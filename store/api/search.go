package api

import (
	"cmp"
	"strconv"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store"
)

func search(c *call) (Response, error) {
	limit, err := c.positive("limit")
	if err != nil {
		return Response{}, err
	}
	page, err := c.store.Search(store.SearchOptions{
		Query: c.text("q"), Limit: limit, Cursor: c.text("cursor"), Sort: store.Sort(c.text("sort")),
		SessionID: c.text("session_id"), Role: c.text("role"), Source: c.text("source"), State: store.State(c.text("state")),
		After: c.number("after"), Before: c.number("before"), Tag: c.text("tag"), Folder: c.text("folder"),
		Model: c.text("model"), Archived: store.Archived(c.text("archived")),
	})
	w := rawjson.Begin(make([]byte, 0, 64+512*len(page.Results)))
	w.List("results", len(page.Results), func(dst []byte, i int) []byte { return appendHit(dst, &page.Results[i]) })
	w.StringOrNull("next_cursor", page.NextCursor)
	if page.Suggestion != "" {
		w.String("suggestion", page.Suggestion)
	}
	return ok(w.End()), err
}

func appendHit(dst []byte, h *store.Hit) []byte {
	w := rawjson.Begin(dst)
	w.String("session_id", h.SessionID)
	w.StringOrNull("message_id", h.MessageID)
	w.StringOrNull("title", h.Title)
	w.StringOrNull("role", h.Role)
	w.StringOrNull("state", string(h.State))
	w.Float("timestamp", h.Timestamp)
	w.String("snippet", h.Snippet)
	w.List("matches", len(h.Matches), func(dst []byte, i int) []byte {
		return rawjson.AppendList(dst, 2, func(dst []byte, j int) []byte { return strconv.AppendInt(dst, int64(h.Matches[i][j]), 10) })
	})
	return w.End()
}

func recall(c *call) (Response, error) {
	limit, limitErr := c.positive("limit")
	maxTokens, tokensErr := c.positive("max_tokens")
	if err := cmp.Or(limitErr, tokensErr); err != nil {
		return Response{}, err
	}
	recalled, err := c.store.Recall(store.RecallOptions{
		Query: c.text("q"), Limit: limit, MaxTokens: maxTokens,
		SessionID: c.text("session_id"), Role: c.text("role"), Source: c.text("source"), State: store.State(c.text("state")),
		After: c.number("after"), Before: c.number("before"), Tag: c.text("tag"), Folder: c.text("folder"),
		Model: c.text("model"), Archived: store.Archived(c.text("archived")),
	})
	return ok(recalled.AppendJSON(nil)), err
}

func reindex(c *call) (Response, error) { return ok([]byte(`{"ok":true}`)), c.store.Reindex() }

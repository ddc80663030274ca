package api

import (
	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store"
)

// sessionBytes is room for a typical session as JSON.
const sessionBytes = 768

// session replies with a session. A repeat reads it afresh, so that no receipt holds its title.
func (c *call) session(s store.Session, err error) (Response, error) {
	c.receipt = rawjson.AppendString(nil, s.ID)
	if build.Full && !c.req.Limits.Allows(store.MayRead) { // or an empty update would read it
		s = store.Session{ID: s.ID, Version: s.Version, HeadID: s.HeadID, MessageCount: s.MessageCount, StoredCount: s.StoredCount}
	}
	return ok(s.AppendJSON(make([]byte, 0, sessionBytes))), err
}

// beginSessions starts an object with a list of sessions.
func beginSessions(sessions []store.Session) rawjson.Writer {
	w := rawjson.Begin(make([]byte, 0, (len(sessions)+1)*sessionBytes))
	w.List("sessions", len(sessions), func(dst []byte, i int) []byte { return sessions[i].AppendJSON(dst) })
	return w
}

func beginPage(page store.SessionPage) rawjson.Writer {
	w := beginSessions(page.Sessions)
	w.Int("total", int64(page.Total))
	w.StringOrNull("next_cursor", page.NextCursor)
	return w
}

func createSession(c *call) (Response, error) {
	if err := c.notEmpty("id"); err != nil {
		return Response{}, err
	}
	return c.session(c.store.CreateSession(store.NewSession{
		ID: c.text("id"), Title: c.text("title"), Source: c.text("source"), Model: c.text("model"),
		SystemPrompt: c.text("system_prompt"), SessionKey: c.text("session_key"),
		ParentSessionID: c.text("parent_session_id"), Metadata: c.json("metadata"), StartedAt: c.number("started_at"),
		Tags: c.texts("tags"), Folder: c.text("folder"),
	}))
}

func listSessions(c *call) (Response, error) {
	limit, err := c.positive("limit")
	if err != nil {
		return Response{}, err
	}
	page, err := c.store.Sessions(store.ListOptions{
		Limit: limit, Cursor: c.text("cursor"), Offset: c.int("offset"),
		Archived: store.Archived(c.text("archived")), Source: c.text("source"), Model: c.text("model"),
		Tag: c.text("tag"), Folder: c.text("folder"), ParentSessionID: c.text("parent_session_id"),
	})
	w := beginPage(page)
	return ok(w.End()), err
}

func getSession(c *call) (Response, error) { return c.session(c.store.Session(c.ids[0])) }

func updateSession(c *call) (Response, error) {
	return c.session(c.store.UpdateSession(c.ids[0], store.Patch{
		Title: c.nullable("title"), Model: c.nullable("model"), SystemPrompt: c.nullable("system_prompt"),
		Archived: optional(c.params, "archived", c.bool), Pinned: optional(c.params, "pinned", c.bool),
		Metadata: c.json("metadata"), Folder: c.nullable("folder"), AddTags: c.texts("add_tags"), RemoveTags: c.texts("remove_tags"),
	}))
}

func endSession(c *call) (Response, error) {
	return c.session(c.store.EndSession(c.ids[0], c.text("reason")))
}

func reopenSession(c *call) (Response, error) { return c.session(c.store.ReopenSession(c.ids[0])) }

func fork(c *call) (Response, error) {
	if err := c.notEmpty("message_id", "id"); err != nil {
		return Response{}, err
	}
	return c.session(c.store.Fork(c.ids[0], store.ForkOptions{
		MessageID: c.text("message_id"), ID: c.text("id"), Title: c.text("title"), MarkTitle: c.bool("mark_title"),
		LiveOnly: c.bool("live_only"),
	}))
}

func attach(c *call) (Response, error) {
	if err := c.require("client"); err != nil {
		return Response{}, err
	}
	return c.session(c.store.Attach(c.ids[0], c.text("client")))
}

func detach(c *call) (Response, error) {
	n, err := c.store.Detach(c.ids[0])
	return object(err, func(w *rawjson.Writer) { w.Int("detached", int64(n)) })
}

func listClients(c *call) (Response, error) {
	clients, err := c.store.Clients()
	return object(err, func(w *rawjson.Writer) { w.Strings("clients", clients) })
}

func recoverable(c *call) (Response, error) {
	return c.session(c.store.Recoverable(c.text("session_key")))
}

func listLabels(c *call) (Response, error) {
	labels, err := c.store.Labels()
	return object(err, func(w *rawjson.Writer) {
		for i, list := range [][]store.Label{labels.Tags, labels.Folders} {
			w.List([]string{"tags", "folders"}[i], len(list), func(dst []byte, j int) []byte {
				w := rawjson.Begin(dst)
				w.String("name", list[j].Name)
				w.Int("count", int64(list[j].Count))
				return w.End()
			})
		}
	})
}

func usage(c *call) (Response, error) {
	u, err := c.store.Usage(c.ids[0], c.bool("children"))
	return object(err, func(w *rawjson.Writer) {
		w.Int("sessions", int64(u.Sessions))
		w.Int("input_tokens", u.InputTokens)
		w.Int("output_tokens", u.OutputTokens)
		w.Int("cached_tokens", u.CachedTokens)
		w.Float("cost_usd", u.CostUSD)
	})
}

func countBy(c *call) (Response, error) {
	counts, err := c.store.CountBy(c.text("by"), store.CountOptions{
		Archived: store.Archived(c.text("archived")),
		Source:   c.text("source"), Model: c.text("model"), Tag: c.text("tag"), Folder: c.text("folder"),
	})
	return object(err, func(w *rawjson.Writer) { w.Counts("counts", counts) })
}

func stats(c *call) (Response, error) {
	stats, err := c.store.Stats()
	return object(err, func(w *rawjson.Writer) {
		w.Int("total", int64(stats.Total))
		w.Int("archived", int64(stats.Archived))
		w.Int("trashed", int64(stats.Trashed))
		w.Int("messages", int64(stats.Messages))
		w.Int("live_messages", int64(stats.LiveMessages))
		w.Int("input_tokens", stats.InputTokens)
		w.Int("output_tokens", stats.OutputTokens)
		w.Int("cached_tokens", stats.CachedTokens)
		w.Float("cost_usd", stats.CostUSD)
		w.Counts("by_source", stats.BySource)
		w.Counts("by_model", stats.ByModel)
		rawjson.Objects(w, "by_day", stats.ByDay, func(w *rawjson.Writer, d store.Day) {
			w.String("day", d.Day)
			w.Int("sessions", int64(d.Sessions))
			w.Int("messages", int64(d.Messages))
		})
	})
}

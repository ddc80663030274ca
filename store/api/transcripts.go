package api

import (
	"cmp"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/message"
	"github.com/chatkeep/chatkeep/store"
)

func written(result store.Written, err error) (Response, error) {
	w := rawjson.Begin(make([]byte, 0, 192))
	w.String("version", result.Version)
	w.StringOrNull("head_id", result.HeadID)
	w.Int("message_count", int64(result.MessageCount))
	w.Int("stored_count", int64(result.StoredCount))
	if result.IDs != nil {
		w.Strings("ids", result.IDs)
	}
	if result.Redacted != nil {
		w.Strings("redacted", result.Redacted)
	}
	return ok(w.End()), err
}

func (c *call) guard() store.Guard {
	g := store.Guard{ExpectedVersion: c.text("expected_version"), ConfirmEmpty: c.bool("confirm_empty_truncate")}
	if c.raw("expected_version") == `""` {
		g.ExpectedVersion = `""` // a guard that was asked for is never dropped; this one matches no version
	}
	return g
}

// beginMessages starts an object with a list of messages. Their parts go in a list of their own, where
// they can neither clash with a key of a body nor be stored when a message is sent back.
func beginMessages(key string, messages []store.Message, withParts bool) rawjson.Writer {
	size := 256
	for i := range messages {
		size += len(messages[i].Body) + 256
	}
	if withParts {
		size *= 2
	}
	w := rawjson.Begin(make([]byte, 0, size))
	w.List(key, len(messages), func(dst []byte, i int) []byte { return messages[i].AppendJSON(dst) })
	if withParts {
		w.List("parts", len(messages), func(dst []byte, i int) []byte { return appendParts(dst, messages[i].Body) })
	}
	return w
}

func appendParts(dst, body []byte) []byte {
	parts := message.Body(rawjson.View(body)).Parts()
	return rawjson.AppendList(dst, len(parts), func(dst []byte, i int) []byte { return parts[i].AppendJSON(dst) })
}

// readParts reads a message that is not stored.
func readParts(c *call) (Response, error) {
	if err := c.require("message"); err != nil {
		return Response{}, err
	}
	return ok(append(appendParts([]byte(`{"parts":`), c.json("message")), '}')), nil
}

func appendMessages(c *call) (Response, error) {
	if err := cmp.Or(c.require("messages"), c.notEmpty("parent_id")); err != nil {
		return Response{}, err
	}
	return written(c.store.Append(c.ids[0], c.objects("messages"), store.AppendOptions{Guard: c.guard(), ParentID: c.nullable("parent_id")}))
}

func readMessages(c *call) (Response, error) {
	limit, err := c.positive("limit")
	if err != nil {
		return Response{}, err
	}
	include := cmp.Or(c.text("include"), "live")
	if include != "live" && include != "all" {
		return Response{}, store.ErrInvalid.With("include must be live or all, not %.50q", include)
	}
	files := cmp.Or(c.text("files"), "inline")
	if files != "inline" && files != "links" {
		return Response{}, store.ErrInvalid.With("files must be inline or links, not %.50q", files)
	}
	if c.bool("parts") && c.bool("outline") {
		return Response{}, store.ErrInvalid.With("an outline has no bodies to read parts from; ask for parts or for an outline")
	}
	page, err := c.store.Messages(c.ids[0], store.ReadOptions{
		All: include == "all", Limit: limit, Cursor: c.text("cursor"), IDs: c.texts("ids"), Outline: c.bool("outline"),
		FileLinks: files == "links", Since: c.text("since"),
	})
	w := beginMessages("messages", page.Messages, c.bool("parts"))
	w.StringOrNull("next_cursor", page.NextCursor)
	w.String("version", page.Version)
	w.StringOrNull("head_id", page.HeadID)
	if page.FormerHeadID != "" {
		w.String("former_head_id", page.FormerHeadID)
	}
	if page.FirstArrivalID != "" {
		w.String("first_arrival_id", page.FirstArrivalID)
	}
	if page.Compactions != nil {
		rawjson.Objects(&w, "compactions", page.Compactions, func(w *rawjson.Writer, c store.Compaction) {
			w.String("id", c.ID)
			w.String("through", c.Through)
			w.Strings("summary", c.Summary)
			w.Bool("lifted", c.Lifted)
		})
	}
	return ok(w.End()), err
}

func replaceMessages(c *call) (Response, error) {
	if err := c.require("messages"); err != nil {
		return Response{}, err
	}
	return written(c.store.Replace(c.ids[0], c.objects("messages"), c.guard()))
}

func amendMessages(c *call) (Response, error) {
	if err := c.require("messages"); err != nil {
		return Response{}, err
	}
	a := store.Amendment{Guard: c.guard(), After: c.text("after"), Seen: c.objects("seen"), Messages: c.objects("messages")}
	return written(c.store.Amend(c.ids[0], a))
}

func rewind(c *call) (Response, error) {
	switch {
	case c.has("message_id") == c.has("ordinal"):
		return Response{}, store.ErrInvalid.With("a rewind needs message_id or ordinal, and not both")
	case c.has("ordinal"):
		return written(c.store.RewindToTurn(c.ids[0], c.int("ordinal"), c.guard()))
	}
	return written(c.store.Rewind(c.ids[0], c.text("message_id"), c.guard()))
}

func compact(c *call) (Response, error) {
	if err := cmp.Or(c.require("messages"), c.notEmpty("through")); err != nil {
		return Response{}, err
	}
	return written(c.store.Compact(c.ids[0], c.objects("messages"), store.CompactOptions{Guard: c.guard(), Through: c.text("through")}))
}

func restore(c *call) (Response, error) {
	if c.has("message_id") {
		return written(c.store.Restore(c.ids[0], c.text("message_id"), c.guard()))
	}
	return written(c.store.Undo(c.ids[0], c.guard()))
}

func revise(c *call) (Response, error) {
	revision, err := c.positive("expected_revision")
	if err := cmp.Or(err, c.require("message")); err != nil {
		return Response{}, err
	}
	return written(c.store.Revise(c.ids[0], c.ids[1], c.json("message"), store.ReviseOptions{Guard: c.guard(), ExpectedRevision: revision}))
}

func revisions(c *call) (Response, error) {
	list, err := c.store.Revisions(c.ids[0], c.ids[1])
	w := beginMessages("revisions", list, false)
	return ok(w.End()), err
}

func removeMessage(c *call) (Response, error) {
	return written(c.store.RemoveMessage(c.ids[0], c.ids[1], c.guard()))
}

func redact(c *call) (Response, error) {
	if err := c.notEmpty("token"); err != nil {
		return Response{}, err
	} else if !c.bool("dry_run") {
		return written(c.store.Redact(c.ids[0], c.ids[1], store.RedactOptions{Guard: c.guard(), Confirm: c.bool("confirm"), Token: c.text("token")}))
	}
	p, err := c.store.PreviewRedact(c.ids[0], c.ids[1])
	w := rawjson.Begin(nil)
	rawjson.Objects(&w, "messages", p.Messages, func(w *rawjson.Writer, m store.RedactedMessage) {
		w.String("session_id", m.SessionID)
		w.String("message_id", m.MessageID)
		w.String("relation", string(m.Relation))
		w.String("role", m.Role)
		w.String("state", string(m.State))
		w.Float("timestamp", m.Timestamp)
		w.Int("revision", int64(m.Revision))
		w.String("preview", m.Preview)
	})
	w.Strings("titles", p.Titles)
	w.String("token", p.Token)
	return ok(w.End()), err
}

package api

import (
	"cmp"
	"time"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store"
)

// scope refuses a token or a list that is given but blank, which would otherwise mean "everything".
func (c *call) scope() (store.Scope, error) {
	scope := store.Scope{Token: c.text("token"), IDs: c.texts("ids")}
	if scope.Token == "" && scope.IDs == nil && (c.raw("token") != "" || c.raw("ids") != "") {
		return scope, store.ErrInvalid.With("token or ids is blank; give the preview's, or leave both out to take all that match")
	}
	return scope, nil
}

// counted replies with ok and one count.
func counted(key string, n int, err error) (Response, error) {
	return object(err, func(w *rawjson.Writer) {
		w.Bool("ok", true)
		w.Int(key, int64(n))
	})
}

// runUndoably runs a route that deletes, and adds the token that undoes it to the reply and the receipt.
func (c *call) runUndoably(r *Route) (res Response, err error) {
	undo, err := c.store.Undoable(func(within *store.Store) (err error) {
		c.store = within
		res, err = r.run(c)
		return err
	})
	res.Body, c.receipt = withUndo(res.Body, undo), withUndo(c.receipt, undo)
	return res, err
}

// withUndo adds a token, which needs no escaping, to a JSON object that has members. It leaves nil as it is.
func withUndo(object []byte, token string) []byte {
	if object == nil {
		return nil
	}
	return append(object[:len(object)-1], `,"undo":"`+token+`"}`...)
}

func previewEmpty(c *call) (Response, error) {
	p, err := c.store.EmptySessions()
	w := beginSessions(p.Sessions)
	w.Int("count", int64(p.Count))
	w.String("token", p.Token)
	return ok(w.End()), err
}

func sweepEmpty(c *call) (Response, error) {
	scope, err := c.scope()
	if err != nil {
		return Response{}, err
	}
	n, err := c.store.SweepEmpty(scope)
	return counted("deleted", n, err)
}

func deleteSession(c *call) (Response, error) {
	remove := c.store.DeleteSession
	if c.bool("if_empty") {
		remove = c.store.DeleteIfEmpty
	}
	deleted, err := remove(c.ids[0])
	if deleted {
		return counted("deleted", 1, err)
	}
	return counted("deleted", 0, err)
}

func bulkDelete(c *call) (Response, error) {
	if err := c.require("ids"); err != nil {
		return Response{}, err
	}
	n, err := c.store.DeleteSessions(c.texts("ids"))
	return counted("deleted", n, err)
}

func prune(c *call) (Response, error) {
	scope, err := c.scope()
	if err = cmp.Or(err, c.notEmpty("tag", "folder")); err != nil {
		return Response{}, err
	}
	run := c.store.Prune
	if c.bool("dry_run") {
		run = c.store.PreviewPrune
	}
	p, err := run(store.PruneFilter{
		OlderThanDays: optional(c.params, "older_than_days", c.number),
		Source:        c.text("source"), EndReason: c.text("end_reason"),
		ModelLike: c.text("model_like"), TitleLike: c.text("title_like"),
		MinMessages: optional(c.params, "min_messages", c.int), MaxMessages: optional(c.params, "max_messages", c.int),
		IncludeArchived: c.bool("include_archived"), IncludeOpen: c.bool("include_open"), Tag: c.text("tag"), Folder: c.text("folder"),
	}, scope)
	removed := p.Count
	if c.bool("dry_run") {
		removed = 0
	}
	// The receipt has neither titles nor the token, which holds the filter's text.
	receipt := rawjson.Begin(nil)
	receipt.Int("matched", int64(p.Count))
	receipt.List("ids", len(p.Sessions), func(dst []byte, i int) []byte { return rawjson.AppendString(dst, p.Sessions[i].ID) })
	c.receipt = receipt.End()
	return pruned(p, removed), err
}

func pruned(p store.Preview, removed int) Response {
	w := beginSessions(p.Sessions)
	w.Bool("ok", true)
	w.Int("matched", int64(p.Count))
	w.Int("removed", int64(removed))
	w.StringOrNull("token", p.Token)
	return ok(w.End())
}

// prunedAgain answers a repeat with the sessions as they are now, less any that have been purged.
func prunedAgain(st *store.Store, receipt string) (Response, error) {
	r := rawjson.Read(receipt, 0)
	p := store.Preview{Count: int(r.Count("matched"))}
	for id := range rawjson.Strings(r.Raw("ids", rawjson.Array)) {
		if s, err := st.Session(id); err == nil {
			p.Sessions = append(p.Sessions, s)
		} else if !store.ErrNotFound.Is(err) {
			return Response{}, err
		}
	}
	res := pruned(p, p.Count)
	res.Body = withUndo(res.Body, r.String("undo"))
	return res, nil
}

func maintain(c *call) (Response, error) {
	const day, century = 24 * time.Hour, 100 * 365 * 24 * time.Hour
	policy := store.DefaultPolicy()
	for _, p := range []struct {
		name string
		unit time.Duration
		wait *time.Duration
	}{
		{"reap_after_seconds", time.Second, &policy.Reap},
		{"ghost_after_hours", time.Hour, &policy.Ghost},
		{"never_active_after_days", day, &policy.NeverActive},
		{"trash_after_days", day, &policy.Trash},
	} {
		if c.number(p.name) < 0 {
			return Response{}, store.ErrInvalid.With("%s must be 0 or more", p.name)
		} else if c.has(p.name) {
			*p.wait = time.Duration(min(c.number(p.name)*float64(p.unit), float64(century)))
		}
	}
	run := c.store.Maintain
	if c.bool("dry_run") {
		run = c.store.PreviewMaintenance
	}
	done, err := run(policy)
	return object(err, func(w *rawjson.Writer) {
		w.Strings("reaped", done.Reaped)
		w.Strings("ghosts", done.Ghosts)
		w.Strings("never_active", done.NeverActive)
		w.Strings("purged", done.Purged)
	})
}

func listTrash(c *call) (Response, error) {
	limit, err := c.positive("limit")
	if err != nil {
		return Response{}, err
	}
	page, err := c.store.Trash(limit, c.text("cursor"))
	w := beginPage(page.SessionPage)
	w.String("token", page.Token)
	return ok(w.End()), err
}

func restoreSession(c *call) (Response, error) { return c.session(c.store.RestoreSession(c.ids[0])) }

func restoreSessions(c *call) (Response, error) {
	n, err := c.store.RestoreSessions(store.Scope{Token: c.text("token"), IDs: c.texts("ids")})
	return counted("restored", n, err)
}

func purge(c *call) (Response, error) { return counted("purged", 1, c.store.Purge(c.ids[0])) }

func emptyTrash(c *call) (Response, error) {
	scope, err := c.scope()
	if err != nil {
		return Response{}, err
	}
	return trashJob{c.store.EmptyTrashInSteps(scope, c.req.IdempotencyKey, c.request())}.step()
}

// trashJob gives a step of progress for each of the store's but the last.
type trashJob struct{ *store.Emptying }

func (e trashJob) step() (Response, error) {
	done, err := e.Step()
	res, err := counted("purged", e.Purged, err)
	if err == nil && !done {
		res.Status, res.Rest = StatusProgress, e
	}
	return res, err
}

func (e trashJob) Next() Response {
	res, err := e.step()
	if err != nil {
		return Failure(err)
	}
	return res
}

func (trashJob) Close() {}

func audit(c *call) (Response, error) {
	limit, err := c.positive("limit")
	if err != nil {
		return Response{}, err
	}
	page, err := c.store.Audit(store.AuditOptions{SessionID: c.text("session_id"), Limit: limit, Cursor: c.text("cursor")})
	w := rawjson.Begin(nil)
	rawjson.Objects(&w, "entries", page.Entries, func(w *rawjson.Writer, e store.AuditEntry) {
		w.Float("at", e.At)
		w.String("action", string(e.Action))
		w.String("reason", e.Reason)
		w.String("session_id", e.SessionID)
		w.Int("stored_count", int64(e.StoredCount))
		w.Float("recorded_at", e.RecordedAt)
	})
	w.StringOrNull("next_cursor", page.NextCursor)
	return ok(w.End()), err
}

func check(c *call) (Response, error) {
	problems, err := c.store.Check()
	return object(err, func(w *rawjson.Writer) {
		w.Bool("ok", len(problems) == 0)
		w.Strings("problems", problems)
	})
}

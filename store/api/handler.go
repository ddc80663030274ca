package api

import (
	"net/url"
	"strings"

	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/formats"
)

// Handler answers requests from one store. It is safe for concurrent use.
type Handler struct {
	store *store.Store
}

// New returns the handler for a store.
func New(st *store.Store) *Handler { return &Handler{store: st} }

// Handle answers one request. A failure is a response like any other.
func (h *Handler) Handle(req Request) Response {
	path, query, _ := strings.Cut(req.Target, "?")
	r, ids, err := findRoute(req.Method, path)
	if err != nil {
		return Failure(err)
	}
	c := &call{store: h.store, req: req, ids: ids}
	if err := c.parse(r, query); err != nil {
		return Failure(err)
	}
	if build.Full { // the browser's first module has one user
		if err := c.supervise(r); err != nil {
			return Failure(err)
		}
	}
	if req.IdempotencyKey != "" && req.Method != "GET" && !r.keyless && !c.bool("dry_run") {
		return c.once(r)
	}
	res, err := c.run(r)
	if err != nil {
		return Failure(err)
	}
	return res
}

// call is one request on its way through a route.
type call struct {
	store *store.Store
	params
	req Request
	// ids are the variable parts of the path, in order.
	ids []string
	// receipt, if a route sets it, is kept for a repeat in place of a reply that holds a user's text.
	receipt []byte
}

func (c *call) run(r *Route) (Response, error) {
	if r.undoable && !c.bool("dry_run") {
		return c.runUndoably(r)
	}
	return r.run(c)
}

// request returns what tells this call from another with the same idempotency key.
func (c *call) request() [][]byte {
	return [][]byte{rawjson.Bytes(c.req.Method), rawjson.Bytes(c.req.Target), c.req.Body}
}

// once runs a write under its idempotency key.
func (c *call) once(r *Route) Response {
	var res Response
	st := c.store
	receipt, repeated, err := st.Once(c.req.IdempotencyKey, c.request(), func(within *store.Store) (_ []byte, err error) {
		c.store = within
		if res, err = c.run(r); c.receipt != nil {
			return c.receipt, err
		}
		return res.Body, err
	})
	if err == nil && repeated {
		res = ok(receipt)
		// A receipt that is a string names the session that was the reply.
		if id := rawjson.Unquote(rawjson.View(receipt)); id != "" {
			res, err = c.session(st.Session(id))
		} else if r.again != nil {
			res, err = r.again(st, rawjson.View(receipt))
		}
	}
	if err != nil {
		return Failure(err)
	}
	return res
}

func findRoute(method, path string) (*Route, []string, error) {
	segments := strings.Split(path, "/")
	var others []string
	for i := range Routes {
		r := &Routes[i]
		ids, matches := r.match(segments)
		if !matches {
			continue
		} else if r.Method != method {
			others = append(others, r.Method)
			continue
		}
		for j, id := range ids {
			var err error
			if ids[j], err = url.PathUnescape(id); err != nil {
				return nil, nil, badEscape(id)
			}
		}
		return r, ids, nil
	}
	if others != nil {
		return nil, nil, store.ErrNotFound.With("there is no route %.20s %.300s; that path takes %s", method, path, strings.Join(others, ", "))
	}
	return nil, nil, store.ErrNotFound.With("there is no route %.20s %.300s", method, path)
}

func badEscape(text string) error {
	return store.ErrInvalid.With("%.100q is not escaped properly: a %% needs two hexadecimal digits, and stands for itself as %%25", text)
}

func (r *Route) match(segments []string) (ids []string, ok bool) {
	if len(segments) != len(r.segments) {
		return nil, false
	}
	for i, want := range r.segments {
		if variable := strings.HasPrefix(want, "{"); variable && segments[i] == "" || !variable && want != segments[i] {
			return nil, false
		}
	}
	for i, want := range r.segments {
		if strings.HasPrefix(want, "{") {
			ids = append(ids, segments[i])
		}
	}
	return ids, true
}

var statuses = map[string]int{
	store.ErrInvalid.Code:           400,
	"unauthorized":                  401,
	store.ErrForbidden.Code:         403,
	store.ErrNotFound.Code:          404,
	store.ErrStale.Code:             409,
	store.ErrIDConflict.Code:        409,
	store.ErrNeedsConfirmation.Code: 409,
	store.ErrTrashed.Code:           409,
	store.ErrEncrypted.Code:         409,
	store.ErrWrongKey.Code:          409,
	store.ErrPlaintext.Code:         409,
	store.ErrClosed.Code:            410,
	store.ErrTooLarge.Code:          413,
	"rate_limited":                  429,
	formats.ErrOmitted.Code:         501,
	store.ErrStorageFull.Code:       507,
}

// httpAdvice says in the words of this API what an error says in Go's.
var httpAdvice = map[chat.Advice]string{
	chat.SetConfirm:         "send confirm: true to go on",
	chat.SetConfirmEmpty:    "send confirm_empty_truncate: true to go on (the turns stay stored)",
	chat.SetExpectedVersion: "send expected_version: the session's version when you last read it",
	chat.PreviewThenConfirm: "dry_run: true lists them, and confirm: true goes on",
	chat.CallRestart:        "POST /api/store starts an empty one",
}

// Failure returns the response for an error.
func Failure(err error) Response {
	failure := store.AsError(err)
	w := rawjson.Begin(nil)
	detail := failure.Detail
	if advice := chat.AdviceOf(failure); advice != "" {
		detail = strings.TrimSuffix(detail, string(advice)) + httpAdvice[advice]
	}
	w.String("detail", detail)
	w.String("code", failure.Code)
	res := ok(w.End())
	if res.Status = statuses[failure.Code]; res.Status == 0 {
		res.Status = 503
	}
	return res
}

func ok(body []byte) Response {
	return Response{Status: 200, ContentType: "application/json", Body: body}
}

// object replies with the members that fill writes, unless err is set.
func object(err error, fill func(*rawjson.Writer)) (Response, error) {
	w := rawjson.Begin(nil)
	fill(&w)
	return ok(w.End()), err
}

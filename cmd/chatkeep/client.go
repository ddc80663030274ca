package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
	"github.com/tidwall/gjson"
)

// A backend answers the API's requests. It is all that a command knows of a store.
type backend interface {
	Handle(api.Request) api.Response
}

// A client makes the calls of one command. Replies stay raw JSON, so that --json prints
// what the API said.
type client struct {
	ctx     context.Context
	backend backend
}

func (c client) do(req api.Request) (gjson.Result, error) {
	if err := c.ctx.Err(); err != nil {
		return gjson.Result{}, err
	}
	return c.finish(c.backend.Handle(req), nil)
}

// finish runs a response to its end. progress, which may be nil, is given each progress step.
func (c client) finish(step api.Response, progress func(gjson.Result)) (gjson.Result, error) {
	for step.Status == api.StatusProgress {
		if progress != nil {
			progress(gjson.ParseBytes(step.Body))
		}
		if err := c.ctx.Err(); err != nil {
			step.Rest.Close()
			return gjson.Result{}, err
		}
		step = step.Rest.Next()
	}
	if step.Rest != nil {
		step.Rest.Close()
	}
	if step.Status != http.StatusOK {
		return gjson.Result{}, c.failure(step)
	}
	return gjson.ParseBytes(step.Body), nil
}

// A refusal is an error that the API gave.
type refusal struct {
	status int
	detail string
}

func (r *refusal) Error() string { return r.detail }

// Unwrap lets a hub's refusal pass through [api.Failure] in its own words.
func (r *refusal) Unwrap() error { return store.ErrUnavailable.With("%s", r.detail) }

func (c client) failure(step api.Response) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	detail := gjson.GetBytes(step.Body, "detail").Str
	if step.Status == http.StatusUnauthorized {
		detail = "the hub does not accept the token in CHATKEEP_TOKEN: " + detail
	}
	return &refusal{step.Status, detail}
}

func (c client) get(path string, query url.Values) (gjson.Result, error) {
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	return c.do(api.Request{Method: http.MethodGet, Target: path})
}

// params is the JSON body of a write.
type params map[string]any

func (c client) send(method, path string, p params) (gjson.Result, error) {
	req := api.Request{Method: method, Target: path}
	if p != nil {
		var err error
		if req.Body, err = json.Marshal(p); err != nil {
			return gjson.Result{}, fmt.Errorf("encoding the request: %w", err)
		}
	}
	return c.do(req)
}

const pageSize = 500

// pages follows next_cursor until it has limit entries of the list under key, or all with limit 0.
func (c client) pages(path string, query url.Values, key string, limit int) ([]gjson.Result, error) {
	var pages []gjson.Result
	for have := 0; ; {
		size := pageSize
		if limit > 0 {
			size = min(size, limit-have)
		}
		query.Set("limit", strconv.Itoa(size))
		page, err := c.get(path, query)
		if err != nil {
			return nil, err
		}
		pages = append(pages, page)
		have += int(page.Get(key + ".#").Int())
		cursor := page.Get("next_cursor").String()
		if cursor == "" || have == limit {
			return pages, nil
		}
		query.Set("cursor", cursor)
	}
}

// entries joins the lists under key.
func entries(pages []gjson.Result, key string) []gjson.Result {
	var all []gjson.Result
	for _, page := range pages {
		all = append(all, page.Get(key).Array()...)
	}
	return all
}

func sessionPath(id string) string { return "/api/sessions/" + url.PathEscape(id) }

// session fails for an id such as "stats", whose path is another route's.
func (c client) session(id string) (gjson.Result, error) {
	session, err := c.get(sessionPath(id), nil)
	if err == nil && !session.Get("id").Exists() {
		err = fmt.Errorf("there is no session %q", id)
	}
	return session, err
}

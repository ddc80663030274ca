package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/chatkeep/chatkeep/store/api"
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

// do runs a request to its end. progress, which may be nil, is given each progress step.
func (c client) do(req api.Request, progress func(gjson.Result)) (gjson.Result, error) {
	if err := c.ctx.Err(); err != nil {
		return gjson.Result{}, err
	}
	step := c.backend.Handle(req)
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
	reply := gjson.ParseBytes(step.Body)
	if step.Status != http.StatusOK {
		return gjson.Result{}, errors.New(reply.Get("detail").Str)
	}
	return reply, nil
}

func (c client) get(path string, query url.Values) (gjson.Result, error) {
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	return c.do(api.Request{Method: http.MethodGet, Target: path}, nil)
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
	return c.do(req, nil)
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

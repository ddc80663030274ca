package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
	"github.com/tidwall/gjson"
)

const (
	hubAttempts = 6
	firstPause  = 250 * time.Millisecond
	// longestPause is the longest Retry-After that is waited out.
	longestPause = 5 * time.Minute
	// hubPatience is how long a hub may stay silent.
	hubPatience = 10 * time.Minute
)

// A hub is a backend across a network: "chatkeep serve", or the Worker.
type hub struct {
	ctx         context.Context
	base, token string
	// wait pauses before a retry.
	wait func(ctx context.Context, d time.Duration, why string) error
}

// A redirect would turn a write into a read, or carry transcripts to another host.
var hubClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (a *app) openHub(ctx context.Context) (*hub, error) { return a.hubAt(ctx, a.hubURL, "--url") }

// hubAt checks an address, which its errors call by name, and the token.
func (a *app) hubAt(ctx context.Context, address, name string) (*hub, error) {
	u, err := url.Parse(address)
	if err != nil || !isHubAddress(u) {
		return nil, &exitError{exitUsage, name + " must be what comes before /api, such as https://chats.example.com; the token goes in CHATKEEP_TOKEN"}
	}
	token := strings.TrimSpace(a.getenv("CHATKEEP_TOKEN"))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New(name + " needs the hub's token, in printable ASCII, in the environment variable CHATKEEP_TOKEN")
	}
	return &hub{ctx: ctx, base: strings.TrimRight(u.String(), "/"), token: token, wait: a.waitToRetry}, nil
}

func isHubAddress(u *url.URL) bool {
	bare := u.User == nil && u.RawQuery == "" && u.Fragment == "" && !strings.HasSuffix(strings.TrimRight(u.Path, "/"), "/api")
	return (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && bare
}

func (a *app) waitToRetry(ctx context.Context, d time.Duration, why string) error {
	if d >= time.Second {
		a.clearProgress()
		a.notef("chatkeep: %s; trying again in %v\n", oneLine(why), d.Round(time.Second))
	}
	select {
	case <-a.after(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Handle resends a request that got no answer or a passing refusal. The key makes that safe.
func (h *hub) Handle(req api.Request) api.Response {
	if req.Method != http.MethodGet {
		req.IdempotencyKey = cmp.Or(req.IdempotencyKey, rand.Text())
	}
	for attempt := 1; ; attempt++ {
		res, asked := h.try(req)
		if !passing(res) || attempt == hubAttempts || h.ctx.Err() != nil {
			return res
		}
		why := gjson.GetBytes(res.Body, "detail").Str
		if asked > longestPause {
			return api.Failure(store.ErrUnavailable.With("%s; the hub asks to be left alone for %v", why, asked.Round(time.Second)))
		}
		if h.wait(h.ctx, max(asked, firstPause<<(attempt-1)), why) != nil {
			return res
		}
	}
}

func passing(res api.Response) bool {
	switch res.Status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return gjson.GetBytes(res.Body, "code").Str != store.ErrCorrupt.Code
	}
	return false
}

// try sends a request once, and also returns the pause that the reply asks for.
func (h *hub) try(req api.Request) (api.Response, time.Duration) {
	ctx, cancel := context.WithCancelCause(h.ctx)
	stream := &hubStream{cancel: cancel}
	stream.silence = time.AfterFunc(hubPatience, func() { cancel(fmt.Errorf("nothing came for %v", hubPatience)) })
	r, err := http.NewRequestWithContext(ctx, req.Method, h.base+req.Target, bytes.NewReader(req.Body))
	var reply *http.Response
	if err == nil {
		r.Header.Set("Authorization", "Bearer "+h.token)
		if req.IdempotencyKey != "" {
			r.Header.Set("Idempotency-Key", req.IdempotencyKey)
		}
		reply, err = hubClient.Do(r) //nolint:bodyclose // the stream closes it
	}
	if err != nil {
		stream.Close()
		return api.Failure(store.ErrUnavailable.With("no answer from %s: %v", h.base, cmp.Or(errors.Unwrap(err), err))), 0
	}
	stream.body = reply.Body
	res := api.Response{Status: reply.StatusCode, ContentType: reply.Header.Get("Content-Type")}
	mediaType, _, _ := strings.Cut(res.ContentType, ";")
	if res.Status == http.StatusOK && (mediaType == "application/x-ndjson" || mediaType == "text/markdown") {
		res.Rest = stream
		return res, 0
	}
	defer stream.Close()
	if res.Body, err = io.ReadAll(reply.Body); err != nil {
		return api.Failure(store.ErrUnavailable.With("the answer from %s was cut off: %v", h.base, err)), 0
	}
	isJSON := mediaType == "application/json" && gjson.ValidBytes(res.Body)
	if !isJSON || res.Status != http.StatusOK && gjson.GetBytes(res.Body, "detail").Str == "" {
		res = h.stranger(reply)
	}
	return res, retryAfter(reply.Header.Get("Retry-After"))
}

// stranger is the failure for a reply that is not chatkeep's, such as a proxy's or a login page.
func (h *hub) stranger(reply *http.Response) api.Response {
	detail := fmt.Sprintf("%s answered %q, and not as a chatkeep hub does", h.base, reply.Status)
	if to := reply.Header.Get("Location"); to != "" {
		detail += fmt.Sprintf("; it redirects to %.200s", to)
	}
	res := api.Failure(&store.Error{Code: "not_a_hub", Detail: detail})
	res.Status = reply.StatusCode
	if res.Status < http.StatusBadRequest {
		res.Status = http.StatusNotFound
	}
	return res
}

// retryAfter reads seconds or a date: https://www.rfc-editor.org/rfc/rfc9110#field.retry-after.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}

// A hubStream gives the body of a reply as steps.
type hubStream struct {
	body    io.ReadCloser
	cancel  context.CancelCauseFunc
	silence *time.Timer
}

func (s *hubStream) Next() api.Response {
	step := make([]byte, 64<<10)
	s.silence.Reset(hubPatience)
	n, err := s.body.Read(step)
	s.silence.Stop() // a slow reader is not the hub's fault
	res := api.Response{Status: http.StatusOK, Body: step[:n]}
	if err == nil {
		res.Rest = s
		return res
	}
	s.Close()
	if !errors.Is(err, io.EOF) {
		return api.Failure(store.ErrUnavailable.With("the hub's answer was cut off: %v", err))
	}
	return res
}

func (s *hubStream) Close() {
	s.silence.Stop()
	if s.body != nil {
		_ = s.body.Close() // it was only read
	}
	s.cancel(nil)
}

package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"

	"github.com/chatkeep/chatkeep/internal/response"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
)

// CreateSession is [store.Store.CreateSession] on the hub.
func (c *Client) CreateSession(ctx context.Context, n store.NewSession) (s store.Session, err error) {
	p := params{
		"id": n.ID, "title": n.Title, "source": n.Source, "model": n.Model, "system_prompt": n.SystemPrompt,
		"session_key": n.SessionKey, "parent_session_id": n.ParentSessionID, "metadata": n.Metadata, "started_at": n.StartedAt,
		"tags": n.Tags, "folder": n.Folder,
	}
	err = c.Call(ctx, http.MethodPost, "/api/sessions", p.given(), &s)
	emptyAsNil(&s)
	return s, err
}

// Session is [store.Store.Session] on the hub.
func (c *Client) Session(ctx context.Context, id string) (s store.Session, err error) {
	err = c.callSession(ctx, http.MethodGet, id, "", nil, &s)
	emptyAsNil(&s)
	return s, err
}

// Sessions is [store.Store.Sessions] on the hub.
func (c *Client) Sessions(ctx context.Context, o store.ListOptions) (page store.SessionPage, err error) {
	p := params{
		"limit": o.Limit, "cursor": o.Cursor, "offset": o.Offset, "archived": string(o.Archived), "source": o.Source, "model": o.Model,
		"tag": o.Tag, "folder": o.Folder, "parent_session_id": o.ParentSessionID,
	}
	err = c.Call(ctx, http.MethodGet, "/api/sessions"+p.query(), nil, &struct {
		*store.SessionPage
		NextCursor *string `json:"next_cursor"`
	}{&page, &page.NextCursor})
	for i := range page.Sessions {
		emptyAsNil(&page.Sessions[i])
	}
	return page, err
}

// DeleteSession is [store.Store.DeleteSession] on the hub: it moves a session to the trash.
func (c *Client) DeleteSession(ctx context.Context, id string) (bool, error) {
	var reply struct{ Deleted int }
	err := c.callSession(ctx, http.MethodDelete, id, "", nil, &reply)
	return reply.Deleted > 0, err
}

// Append is [store.Store.Append] on the hub.
func (c *Client) Append(ctx context.Context, sessionID string, messages []json.RawMessage, o store.AppendOptions) (w store.Written, err error) {
	p := params{"messages": messages, "expected_version": o.ExpectedVersion}.given()
	if o.ParentID != nil && *o.ParentID == "" {
		p["parent_id"] = nil // a new root
	} else if o.ParentID != nil {
		p["parent_id"] = *o.ParentID
	}
	err = c.callSession(ctx, http.MethodPost, sessionID, "/messages", p, &struct {
		*store.Written
		HeadID       *string `json:"head_id"`
		MessageCount *int    `json:"message_count"`
		StoredCount  *int    `json:"stored_count"`
	}{&w, &w.HeadID, &w.MessageCount, &w.StoredCount})
	return w, err
}

// Messages is [store.Store.Messages] on the hub.
func (c *Client) Messages(ctx context.Context, sessionID string, o store.ReadOptions) (page store.MessagePage, err error) {
	p := params{"limit": o.Limit, "cursor": o.Cursor, "ids": o.IDs, "outline": o.Outline, "since": o.Since}
	if o.All {
		p["include"] = "all"
	}
	if o.FileLinks {
		p["files"] = "links"
	}
	err = c.callSession(ctx, http.MethodGet, sessionID, "/messages"+p.query(), nil, &struct {
		*store.MessagePage
		NextCursor     *string `json:"next_cursor"`
		HeadID         *string `json:"head_id"`
		FormerHeadID   *string `json:"former_head_id"`
		FirstArrivalID *string `json:"first_arrival_id"`
	}{&page, &page.NextCursor, &page.HeadID, &page.FormerHeadID, &page.FirstArrivalID})
	return page, err
}

// Search is [store.Store.Search] on the hub.
func (c *Client) Search(ctx context.Context, o store.SearchOptions) (store.SearchPage, error) {
	p := params{
		"q": o.Query, "limit": o.Limit, "cursor": o.Cursor, "sort": string(o.Sort), "session_id": o.SessionID,
		"role": o.Role, "source": o.Source, "state": string(o.State), "after": o.After, "before": o.Before, "tag": o.Tag, "folder": o.Folder,
		"model": o.Model, "archived": string(o.Archived),
	}
	var reply struct {
		Results []struct {
			store.Hit
			SessionID string `json:"session_id"`
			MessageID string `json:"message_id"`
		}
		NextCursor string `json:"next_cursor"`
		Suggestion string
	}
	err := c.Call(ctx, http.MethodGet, "/api/sessions/search"+p.query(), nil, &reply)
	page := store.SearchPage{NextCursor: reply.NextCursor, Suggestion: reply.Suggestion}
	for _, r := range reply.Results {
		r.Hit.SessionID, r.Hit.MessageID = r.SessionID, r.MessageID
		page.Results = append(page.Results, r.Hit)
	}
	return page, err
}

// Recall is [store.Store.Recall] on the hub.
func (c *Client) Recall(ctx context.Context, o store.RecallOptions) (r store.Recalled, err error) {
	p := params{
		"q": o.Query, "limit": o.Limit, "max_tokens": o.MaxTokens, "session_id": o.SessionID,
		"role": o.Role, "source": o.Source, "state": string(o.State), "after": o.After, "before": o.Before, "tag": o.Tag, "folder": o.Folder,
		"model": o.Model, "archived": string(o.Archived),
	}
	err = c.Call(ctx, http.MethodGet, "/api/recall"+p.query(), nil, &r)
	return r, err
}

// Context is [store.Store.Context] on the hub.
func (c *Client) Context(ctx context.Context, sessionID string, o store.ContextOptions) (result store.Context, err error) {
	p := params{"max_tokens": o.MaxTokens, "through": o.Through}
	err = c.callSession(ctx, http.MethodGet, sessionID, "/context"+p.query(), nil, &result)
	return result, err
}

// OpenAIContext is [github.com/chatkeep/chatkeep/store/formats.OpenAIContext] on the hub.
func (c *Client) OpenAIContext(ctx context.Context, sessionID string, o store.ContextOptions) (result store.Context, err error) {
	p := params{"max_tokens": o.MaxTokens, "through": o.Through, "format": "openai"}
	err = c.callSession(ctx, http.MethodGet, sessionID, "/context"+p.query(), nil, &result)
	return result, err
}

// ExportOptions choose what [Client.Export] writes.
type ExportOptions struct {
	// Format is "jsonl" (the default, a whole backup), "hermes", "openai" or "markdown".
	Format string
	// Include is "all", "live", or empty for the format's default.
	Include string
	// IDs names the sessions. Nil is all of them.
	IDs []string
}

// Export streams an export, which the caller must close. It gives [io.EOF] only after a whole export.
func (c *Client) Export(ctx context.Context, o ExportOptions) (io.ReadCloser, error) {
	return response.Export(ctx, func(cursor string) api.Response {
		body, err := json.Marshal(params{"format": o.Format, "include": o.Include, "ids": o.IDs, "paged": true, "cursor": cursor}.given())
		if err != nil {
			return api.Failure(err)
		}
		return c.Handle(ctx, api.Request{Method: http.MethodPost, Target: "/api/export", Body: body})
	})
}

// callSession refuses an id such as "empty", whose path is another route's.
func (c *Client) callSession(ctx context.Context, method, id, suffix string, params, result any) error {
	if err := store.CheckSessionID(id); err != nil {
		return err
	}
	return c.Call(ctx, method, "/api/sessions/"+url.PathEscape(id)+suffix, params, result)
}

// emptyAsNil gives a session that was read from JSON the zero values that a local store gives it.
func emptyAsNil(s *store.Session) {
	if string(s.Metadata) == "null" {
		s.Metadata = nil
	}
	if len(s.Tags) == 0 {
		s.Tags = nil
	}
}

// params are a route's parameters, in which a zero value stands for none.
type params map[string]any

func (p params) given() params {
	maps.DeleteFunc(p, func(_ string, value any) bool { return reflect.ValueOf(value).IsZero() })
	return p
}

func (p params) query() string {
	query := url.Values{}
	for name, value := range p.given() {
		switch list, isList := value.([]string); {
		case !isList:
			query.Set(name, fmt.Sprint(value))
		case len(list) == 0:
			query.Set(name, "") // a missing list would mean everything
		default:
			query[name] = list
		}
	}
	return "?" + query.Encode()
}

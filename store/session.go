package store

import (
	"encoding/json"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Session is one chat. An empty string or a zero time is null in JSON.
type Session struct {
	ID              string          `json:"id"`
	Title           string          `json:"title"`
	Source          string          `json:"source"`
	Model           string          `json:"model"`
	SystemPrompt    string          `json:"system_prompt"`
	SessionKey      string          `json:"session_key"` // the app's own routing key; see [Store.Recoverable]
	ParentSessionID string          `json:"parent_session_id"`
	Metadata        json.RawMessage `json:"metadata"` // an object, or nil
	StartedAt       float64         `json:"started_at"`
	LastActive      float64         `json:"last_active"` // the time of the newest message of any state
	EndedAt         float64         `json:"ended_at"`
	EndReason       string          `json:"end_reason"`
	Archived        bool            `json:"archived"`
	Pinned          bool            `json:"pinned"`
	DeletedAt       float64         `json:"deleted_at"` // set while it is in the trash
	HeadID          string          `json:"head_id"`
	Preview         string          `json:"preview"`         // the start of the first user turn
	Version         string          `json:"version"`         // changes whenever the live transcript does
	MessageCount    int             `json:"message_count"`   // live messages
	StoredCount     int             `json:"stored_count"`    // messages of every state
	ToolCallCount   int             `json:"tool_call_count"` // in live messages
	InputTokens     int64           `json:"input_tokens"`    // from the "usage" of messages of every state
	OutputTokens    int64           `json:"output_tokens"`
	CostUSD         float64         `json:"cost_usd"`
}

// MarshalJSON implements [json.Marshaler].
func (s Session) MarshalJSON() ([]byte, error) { return s.AppendJSON(nil), nil }

// AppendJSON appends the session as the HTTP API shows it.
func (s *Session) AppendJSON(dst []byte) []byte {
	w := rawjson.Begin(dst)
	w.String("id", s.ID)
	w.StringOrNull("title", s.Title)
	w.StringOrNull("source", s.Source)
	w.StringOrNull("model", s.Model)
	w.StringOrNull("system_prompt", s.SystemPrompt)
	w.StringOrNull("session_key", s.SessionKey)
	w.StringOrNull("parent_session_id", s.ParentSessionID)
	w.Raw("metadata", rawjson.View(s.Metadata))
	w.Float("started_at", s.StartedAt)
	w.Float("last_active", s.LastActive)
	w.FloatOrNull("ended_at", s.EndedAt)
	w.StringOrNull("end_reason", s.EndReason)
	w.Bool("archived", s.Archived)
	w.Bool("pinned", s.Pinned)
	w.FloatOrNull("deleted_at", s.DeletedAt)
	w.StringOrNull("head_id", s.HeadID)
	w.StringOrNull("preview", s.Preview)
	w.String("version", s.Version)
	w.Int("message_count", int64(s.MessageCount))
	w.Int("stored_count", int64(s.StoredCount))
	w.Int("tool_call_count", int64(s.ToolCallCount))
	w.Int("input_tokens", s.InputTokens)
	w.Int("output_tokens", s.OutputTokens)
	w.Float("cost_usd", s.CostUSD)
	return w.End()
}

// NewSession is what [Store.CreateSession] takes. Every field is optional.
type NewSession struct {
	ID, Title, Source, Model, SystemPrompt, SessionKey, ParentSessionID string

	Metadata  json.RawMessage
	StartedAt float64
}

// CreateSession starts a session. If the id is known, it returns that session unchanged.
func (s *Store) CreateSession(n NewSession) (Session, error) {
	return update(s, func(tx *tx) (Session, error) {
		if n.ID != "" {
			known, err := tx.writable(n.ID)
			if err == nil {
				return known.Session, nil
			} else if !ErrNotFound.Is(err) {
				return Session{}, err
			}
		}
		created, err := tx.create(n)
		if err != nil {
			return Session{}, err
		}
		tx.save(created)
		return created.Session, nil
	})
}

// create returns a new session, which the caller must save.
func (tx *tx) create(n NewSession) (*session, error) {
	if n.ID == "" {
		n.ID = tx.newID()
	}
	if n.StartedAt == 0 {
		n.StartedAt = tx.seconds()
	}
	fields := Session{
		ID: n.ID, Title: n.Title, Source: n.Source, Model: n.Model, SystemPrompt: n.SystemPrompt,
		SessionKey: n.SessionKey, ParentSessionID: n.ParentSessionID, Metadata: n.Metadata, StartedAt: n.StartedAt,
	}
	if err := fields.clean(); err != nil {
		return nil, err
	}
	s := tx.adopt(fields)
	// A field left empty keeps the stamp 0, so that it yields to any value from another device.
	now := tx.stamp(s)
	if s.Title != "" {
		s.stamps.Title = now
	}
	if s.Model != "" {
		s.stamps.Model = now
	}
	if s.SystemPrompt != "" {
		s.stamps.SystemPrompt = now
	}
	if s.Metadata != nil {
		s.stamps.Metadata = now
	}
	return s, nil
}

// Session returns one session, from the trash too.
func (s *Store) Session(id string) (Session, error) {
	return view(s, func(tx *tx) (Session, error) {
		found, err := tx.readable(id)
		if err != nil {
			return Session{}, err
		}
		return found.Session, nil
	})
}

// Patch is a change to a session. A nil field is left alone, and an empty one is cleared.
type Patch struct {
	Title, Model, SystemPrompt *string
	Archived, Pinned           *bool
	// Metadata replaces the whole object. JSON's null clears it.
	Metadata json.RawMessage
}

// UpdateSession applies a patch.
func (s *Store) UpdateSession(id string, p Patch) (Session, error) {
	return s.change(id, func(tx *tx, s *session) (bool, error) {
		before := s.clock
		assign(tx, s, &s.Title, &s.stamps.Title, p.Title)
		assign(tx, s, &s.Model, &s.stamps.Model, p.Model)
		assign(tx, s, &s.SystemPrompt, &s.stamps.SystemPrompt, p.SystemPrompt)
		assign(tx, s, &s.Archived, &s.stamps.Archived, p.Archived)
		assign(tx, s, &s.Pinned, &s.stamps.Pinned, p.Pinned)
		old := string(s.Metadata)
		if p.Metadata != nil {
			s.Metadata = p.Metadata
		}
		if err := s.clean(); err != nil {
			return false, err
		}
		if string(s.Metadata) != old {
			s.stamps.Metadata = tx.stamp(s)
		}
		return s.clock != before, nil
	})
}

func assign[T comparable](tx *tx, s *session, field *T, stamp *Stamp, value *T) {
	if value != nil && *value != *field {
		*field, *stamp = *value, tx.stamp(s)
	}
}

// EndSession marks a session as ended. If it has ended already, the first reason stays.
func (s *Store) EndSession(id, reason string) (Session, error) {
	return s.change(id, func(tx *tx, s *session) (bool, error) {
		if err := checkLabel("reason", reason, MaxLabelBytes); err != nil || s.EndedAt != 0 {
			return false, err
		}
		s.EndedAt, s.EndReason, s.stamps.End, s.detachedAt = tx.seconds(), reason, tx.stamp(s), 0
		return true, nil
	})
}

// ReopenSession undoes [Store.EndSession].
func (s *Store) ReopenSession(id string) (Session, error) {
	return s.change(id, func(tx *tx, s *session) (bool, error) { return tx.reopen(s), nil })
}

func (tx *tx) reopen(s *session) (changed bool) {
	if s.EndedAt == 0 {
		return false
	}
	s.EndedAt, s.EndReason, s.stamps.End, s.arrivedAt = 0, "", tx.stamp(s), tx.seconds()
	return true
}

// change runs edit on a session, and saves it if edit reports a change.
func (s *Store) change(id string, edit func(*tx, *session) (changed bool, err error)) (Session, error) {
	return update(s, func(tx *tx) (Session, error) {
		found, err := tx.writable(id)
		if err != nil {
			return Session{}, err
		}
		changed, err := edit(tx, found)
		if changed && err == nil {
			tx.save(found)
		}
		return found.Session, err
	})
}

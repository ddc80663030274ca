package store

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// State says where a message stands. A message in any state is stored and can be restored.
type State string

// The states of a message.
const (
	Live      State = "live"      // in the transcript
	Rewound   State = "rewound"   // on another branch
	Compacted State = "compacted" // behind a summary
	Removed   State = "removed"   // taken out of the transcript by itself
)

// states gives each state its number in the table. They start at 2 because SQLite stores 0 and 1
// in no bytes, and rewrites a row whose size changes.
var states = []State{2: Live, 3: Rewound, 4: Compacted, 5: Removed}

func (s State) number() int { return slices.Index(states, s) }

// Message is a stored message. In JSON it is one object: the body's keys and the store's.
type Message struct {
	ID        string
	ParentID  string // empty for a root
	OriginID  string // the id of the message that this is a version of, if any
	Role      string
	Timestamp float64
	Revision  int // from 1
	State     State
	Draft     Draft // empty unless it is a reply that has not been sealed
	// Body is the object that the caller gave, without "id", "timestamp" and the store's keys.
	Body json.RawMessage
}

// Text returns a message with a role and plain text, for [Store.Append] and the like.
// Any other JSON object with a "role" is a message too.
func Text(role, content string) json.RawMessage {
	w := rawjson.Begin(nil)
	w.String("role", role)
	w.String("content", content)
	return w.End()
}

// Text returns what the message says: its content, or its text parts joined.
func (m Message) Text() string { return textOf(rawjson.View(m.Body)) }

// MarshalJSON implements [json.Marshaler].
func (m Message) MarshalJSON() ([]byte, error) { return m.AppendJSON(nil), nil }

// AppendJSON appends the message as the HTTP API shows it.
func (m *Message) AppendJSON(dst []byte) []byte {
	w := rawjson.Begin(dst)
	w.String("id", m.ID)
	w.Splice(rawjson.View(m.Body))
	w.Float("timestamp", m.Timestamp)
	w.StringOrNull("parent_id", m.ParentID)
	w.Int("revision", int64(m.Revision))
	w.StringOrNull("origin_id", m.OriginID)
	w.StringOrNull("draft", string(m.Draft))
	w.String("state", string(m.State))
	return w.End()
}

// UnmarshalJSON implements [json.Unmarshaler], for a message as the HTTP API shows it.
func (m *Message) UnmarshalJSON(data []byte) error {
	raw := string(data)
	in, err := parseMessage(raw)
	if err != nil {
		return err
	}
	text := func(key string) string { return rawjson.Unquote(rawjson.Member(raw, key)) }
	revision, _ := strconv.Atoi(rawjson.Member(raw, "revision"))
	*m = Message{
		ID: in.id, ParentID: text("parent_id"), OriginID: text("origin_id"), Role: in.role,
		Timestamp: in.timestamp, Revision: revision, State: State(text("state")), Draft: Draft(text("draft")), Body: []byte(in.body),
	}
	return nil
}

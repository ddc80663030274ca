package store

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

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
func (m *Message) Text() string { return textOf(rawjson.View(m.Body)) }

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

// input is a message as a caller gave it, checked and taken apart.
type input struct {
	id        string // empty if none was given
	timestamp float64
	timed     bool     // a timestamp was given
	progress  progress // set on the first piece of a draft
	content
}

// content is a body and what the store reads from it.
type content struct {
	body      string
	role      string
	toolCalls int
	usage     usage
}

func parseMessages(messages []json.RawMessage) ([]input, error) {
	inputs := make([]input, len(messages))
	var ids map[string]int
	if len(messages) > 1 {
		ids = make(map[string]int, len(messages))
	}
	for i, raw := range messages {
		in, err := parseMessage(rawjson.View(raw))
		if err != nil {
			return nil, AsError(err).With("messages[%d]: %v", i, err)
		}
		if in.id != "" && ids != nil {
			if j, twice := ids[in.id]; twice && !rawjson.Equal(inputs[j].body, in.body) {
				return nil, ErrIDConflict.With("messages[%d] and messages[%d] have the id %q and different bodies", j, i, in.id)
			}
			ids[in.id] = i
		}
		inputs[i] = in
	}
	return inputs, nil
}

// messageSlack is room for the keys around a message's text, so that text of the stated size fits.
const messageSlack = 4 << 10

func parseMessage(raw string) (input, error) {
	if len(raw) > MaxMessageBytes+messageSlack {
		return input{}, checkSize("the message", len(raw), MaxMessageBytes)
	}
	if err := rawjson.Validate(raw); err != nil {
		return input{}, ErrInvalid.With("%v", err)
	}
	raw = rawjson.OneLine(rawjson.Trim(raw))
	if kind := rawjson.Kind(raw); kind != rawjson.Object {
		return input{}, ErrInvalid.With("a message must be an object, not %s", kind)
	}
	var in input
	kept, plain := make([][2]string, 0, 8), true
	for key, value := range rawjson.Members(raw) {
		own, err := in.take(key, value)
		if err != nil {
			return input{}, err
		}
		if plain = plain && !own; !own {
			kept = append(kept, [2]string{key, value})
		}
	}
	if in.role == "" {
		return input{}, ErrInvalid.With(`a message needs a "role", such as "user"`)
	}
	if in.body = raw; !plain {
		body := append(make([]byte, 0, len(raw)), '{')
		for _, member := range kept {
			body = append(append(append(rawjson.AppendString(body, member[0]), ':'), member[1]...), ',')
		}
		body[len(body)-1] = '}'
		in.body = rawjson.View(body)
	}
	return in, nil
}

// contentOf reads a body that has been checked before.
func contentOf(body string) content {
	in := input{content: content{body: body}}
	for key, value := range rawjson.Members(body) {
		_, _ = in.take(key, value)
	}
	return in.content
}

// take reads one member of a message, and reports whether the key is the store's and not the body's.
func (in *input) take(key, value string) (own bool, err error) {
	kind, text := rawjson.Kind(value), ""
	want := func(ok bool, what string) error {
		if ok || kind == rawjson.Null {
			return nil
		}
		return ErrInvalid.With("%q must be %s, not %.60s", key, what, value)
	}
	switch key {
	case "id", "role", "parent_id", "origin_id", "state", "draft":
		text = rawjson.Unquote(value)
	}
	switch key {
	case "id":
		if in.id = text; kind == rawjson.String {
			return true, CheckMessageID(text)
		}
		return true, want(false, rawjson.String)
	case "timestamp":
		in.timestamp, err = strconv.ParseFloat(value, 64)
		in.timed = err == nil
		return true, want(in.timed, "a number of Unix seconds")
	case "parent_id", "origin_id":
		return true, want(text != "", "a message's id, since the store sets it")
	case "revision":
		n, _ := strconv.Atoi(value)
		return true, want(n > 0, "a whole number from 1, since the store sets it")
	case "state":
		return true, want(text != "" && State(text).number() > 0, "live, rewound, compacted or removed, since the store sets it")
	case "draft":
		return true, want(text == "streaming" || text == "interrupted", "streaming or interrupted, since the store sets it")
	case "role":
		if in.role = text; kind == rawjson.String {
			return false, checkLabel("role", text, MaxIDBytes)
		}
		return false, want(false, rawjson.String)
	case "content":
		err = want(kind != rawjson.Number && kind != rawjson.Bool, "a string, a list or null")
	}
	in.tally(key, value)
	return false, err
}

// tally counts the tool calls and the usage in one member of a body.
func (c *content) tally(key, value string) {
	switch key {
	case "tool_calls":
		for range rawjson.Elements(value) {
			c.toolCalls++
		}
	case "parts", "content":
		for part := range rawjson.Elements(value) {
			kind := rawjson.Unquote(rawjson.Member(part, "type"))
			if kind == "tool_use" || kind == "dynamic-tool" || strings.HasPrefix(kind, "tool-") && kind != "tool-result" {
				c.toolCalls++
			}
		}
	case "usage":
		c.usage = usageOf(value)
	}
}

// textOf returns what a body says: its content, or else its text parts.
func textOf(body string) string {
	var texts []string
	for _, key := range []string{"content", "parts"} {
		value := rawjson.Member(body, key)
		if text := rawjson.Unquote(value); text != "" {
			return text
		}
		for part := range rawjson.Elements(value) {
			if rawjson.Kind(part) == rawjson.String {
				texts = append(texts, rawjson.Unquote(part))
			} else if kind := rawjson.Member(part, "type"); strings.HasSuffix(kind, `text"`) {
				texts = append(texts, rawjson.Unquote(rawjson.Member(part, "text")))
			}
		}
		if texts != nil {
			break
		}
	}
	return strings.Join(texts, "\n")
}

// hidden reports whether a body is marked as one that a chat's user never saw.
func hidden(body string) bool { return rawjson.Member(body, "hidden") == "true" }

const previewRunes = 120

// previewOf returns the start of a body's text, on one line.
func previewOf(body string) string {
	text := strings.TrimSpace(textOf(body))
	n := 0
	for i := range text {
		if n++; n > previewRunes && text[i]&0xc0 != 0x80 {
			text = text[:i]
			break
		}
	}
	return strings.Clone(strings.Join(strings.Fields(text), " "))
}

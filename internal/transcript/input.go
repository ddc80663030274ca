package transcript

import (
	"encoding/json"
	"strconv"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/message"
)

// Input is a message as a caller gave it, checked and taken apart.
type Input struct {
	ID        string // empty if none was given
	Timestamp float64
	Progress  Progress // set on the first piece of a draft
	Aside     bool     // it is appended as another version, and the head stays where it is
	Content

	timed bool // a timestamp was given
	// edited says that the caller has just changed its text, so it is no stale copy.
	edited bool
}

// Content is a body and what the store keeps beside it.
type Content struct {
	Body      string
	Role      string
	ToolCalls int
	Usage     Usage
}

// IDsOf returns the id of each input.
func IDsOf(inputs []Input) []string {
	ids := make([]string, len(inputs))
	for i, in := range inputs {
		ids[i] = in.ID
	}
	return ids
}

// ParseMessages checks a list of messages, and takes each apart. The results refer to the bytes given.
func ParseMessages(messages []json.RawMessage) ([]Input, error) {
	inputs := make([]Input, len(messages))
	var ids map[string]int
	if len(messages) > 1 {
		ids = make(map[string]int, len(messages))
	}
	for i, raw := range messages {
		in, err := ParseMessage(rawjson.View(raw))
		if err != nil {
			return nil, chat.Prefix(err, "messages[%d]", i)
		}
		if in.ID != "" && ids != nil {
			if j, twice := ids[in.ID]; twice && !rawjson.Equal(inputs[j].Body, in.Body) {
				return nil, chat.ErrIDConflict.With("messages[%d] and messages[%d] have the id %q and different bodies", j, i, in.ID)
			}
			ids[in.ID] = i
		}
		inputs[i] = in
	}
	return inputs, nil
}

// messageSlack is room for the keys around a message's text, so that text of the stated size fits.
const messageSlack = 4 << 10

// ParseMessage checks a message, and takes it apart.
func ParseMessage(raw string) (Input, error) {
	if len(raw) > chat.MaxMessageBytes+messageSlack {
		return Input{}, chat.CheckSize("the message", len(raw), chat.MaxMessageBytes)
	}
	members, broken, ok := rawjson.Split(make([]rawjson.Pair, 0, 8), raw, 0)
	if !ok {
		if err := rawjson.Validate(raw); err != nil {
			return Input{}, chat.ErrInvalid.With("%v", err)
		}
		return Input{}, chat.ErrInvalid.With("a message must be an object, not %s", rawjson.Kind(rawjson.Trim(raw)))
	}
	if raw[0] != '{' || raw[len(raw)-1] != '}' {
		raw = rawjson.Trim(raw)
	}
	if broken {
		raw = rawjson.OneLine(raw)
		members, _, _ = rawjson.Split(members[:0], raw, 0)
	}
	var in Input
	kept := members[:0]
	for _, m := range members {
		reserved, err := in.take(m.Key, m.Value)
		if err != nil {
			return Input{}, err
		}
		if !reserved {
			kept = append(kept, m)
		}
	}
	if in.Role == "" {
		in.Role = roleOf(raw)
	}
	if in.Role == "" {
		return Input{}, chat.ErrInvalid.With(`a message needs a "role", such as "user"`)
	}
	in.Body = raw
	if len(kept) < len(members) {
		body := append(make([]byte, 0, len(raw)), '{')
		for _, member := range kept {
			body = append(append(append(rawjson.AppendString(body, member.Key), ':'), member.Value...), ',')
		}
		body[len(body)-1] = '}'
		in.Body = rawjson.View(body)
	}
	toolCalls, u := message.CountsIn(kept)
	in.ToolCalls, in.Usage = toolCalls, Usage(u)
	return in, nil
}

// ContentOf reads a body that has been checked before.
func ContentOf(body string) Content {
	toolCalls, u := message.Body(body).Counts()
	return Content{body, roleOf(body), toolCalls, Usage(u)}
}

func roleOf(body string) string {
	if role := rawjson.Unquote(rawjson.Member(body, "role")); role != "" {
		return role
	}
	return message.RoleOfItem(rawjson.Unquote(rawjson.Member(body, "type")))
}

// take reads one member of a message, and reports whether the key is the store's and not the body's.
func (in *Input) take(key, value string) (reserved bool, err error) {
	kind, text := rawjson.Kind(value), ""
	want := func(ok bool, what string) error {
		if ok || kind == rawjson.Null {
			return nil
		}
		return chat.ErrInvalid.With("%q must be %s, not %.60s", key, what, value)
	}
	switch key {
	case "id", "role", "parent_id", "origin_id", "state", "draft":
		text = rawjson.Unquote(value)
	}
	switch key {
	case "id":
		if in.ID = text; kind == rawjson.String {
			return true, chat.CheckMessageID(text)
		}
		return true, want(false, rawjson.String)
	case "timestamp":
		in.Timestamp, err = strconv.ParseFloat(value, 64)
		in.timed = err == nil
		return true, want(in.timed, "a number of Unix seconds")
	case "parent_id", "origin_id":
		return true, want(text != "", "a message's id, since the store sets it")
	case "revision":
		n, _ := strconv.Atoi(value)
		return true, want(n > 0, "a whole number from 1, since the store sets it")
	case "state":
		return true, want(text != "" && chat.StateNumber(chat.State(text)) > 0, "live, rewound, compacted or removed, since the store sets it")
	case "draft":
		return true, want(text == "streaming" || text == "interrupted", "streaming or interrupted, since the store sets it")
	case "role":
		if in.Role = text; kind == rawjson.String {
			return false, chat.CheckLabel("role", text, chat.MaxIDBytes)
		}
		return false, want(false, rawjson.String)
	case "content":
		err = want(kind != rawjson.Number && kind != rawjson.Bool, "a string, a list or null")
	}
	return false, err
}

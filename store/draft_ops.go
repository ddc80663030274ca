package store

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/chatkeep/chatkeep/internal/jsonpatch"
	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Op is one step of a [DraftPatch]. In JSON it is {"op": "set", "path": ..., "value": ...} or
// {"op": "append", "path": ..., "text": ...}. The path is a JSON pointer into the message.
type Op = json.RawMessage

// Set returns the op that puts a value, which is JSON, at a path such as "/parts/0".
func Set(path string, value json.RawMessage) Op {
	w := rawjson.Begin(nil)
	w.String("op", "set")
	w.String("path", path)
	w.Raw("value", string(value))
	return w.End()
}

// AppendText returns the op that adds text to the string at a path such as "/content".
func AppendText(path, text string) Op {
	w := rawjson.Begin(nil)
	w.String("op", "append")
	w.String("path", path)
	w.String("text", text)
	return w.End()
}

func parseOps(list string) (ops []jsonpatch.Op, err error) {
	for raw := range rawjson.Elements(list) {
		kind := rawjson.Unquote(rawjson.Member(raw, "op"))
		value := cmp.Or(rawjson.Member(raw, "value"), rawjson.Member(raw, "text"))
		op := jsonpatch.Op{Path: rawjson.Unquote(rawjson.Member(raw, "path")), Value: value, Append: kind == "append"}
		key, _, _ := strings.Cut(strings.TrimPrefix(op.Path, "/"), "/")
		own, _ := new(input).take(key, "null")
		switch {
		case kind != "set" && kind != "append" || value == "":
			return nil, ErrInvalid.With(`ops[%d] must be {"op": "set", "path", "value"} or {"op": "append", "path", "text"}`, len(ops))
		case op.Append && rawjson.Kind(value) != rawjson.String:
			return nil, ErrInvalid.With("ops[%d] must append a string, not %s", len(ops), rawjson.Kind(value))
		case own:
			return nil, ErrInvalid.With("ops[%d] changes %q, which the store sets", len(ops), key)
		}
		ops = append(ops, op)
	}
	return ops, nil
}

// applyOps patches a document, and checks that it is still a message.
func applyOps(doc *jsonpatch.Document, ops []jsonpatch.Op) (role string, err error) {
	for i, op := range ops {
		if err := doc.Apply(op); err != nil {
			return "", ErrInvalid.With("ops[%d]: %v", i, err)
		}
	}
	_, raw := doc.Member("role", 8*MaxIDBytes)
	if kind, _ := doc.Member("content", 0); kind == rawjson.Number || kind == rawjson.Bool {
		return "", ErrInvalid.With(`"content" must be a string, a list or null, not %s`, kind)
	}
	role = rawjson.Unquote(raw)
	return role, cmp.Or(checkID("role", role), checkSize("the message", doc.Size(), MaxMessageBytes+messageSlack))
}

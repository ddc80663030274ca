package formats

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store"
)

// An object is a JSON object whose values are still raw. A format takes out the members that
// have a field in the store and keeps the rest, so a value of an unexpected type is never lost.
type object struct {
	raw    string
	keys   []string
	values map[string]string
}

// parseObject splits a valid JSON object. Of a repeated key the last value counts, as in JSON.parse.
func parseObject(raw string) *object {
	o := &object{raw: raw, values: map[string]string{}}
	for key, value := range rawjson.Members(raw) {
		o.set(key, value)
	}
	return o
}

func (o *object) set(key, value string) {
	if _, seen := o.values[key]; !seen {
		o.keys = append(o.keys, key)
	}
	o.values[key] = value
}

func (o *object) has(key string) bool { return o.values[key] != "" }

func (o *object) drop(keys ...string) {
	for _, key := range keys {
		if o.has(key) {
			o.values[key] = ""
		}
	}
}

// dropNulls drops the members that are null, other than the one named.
func (o *object) dropNulls(except string) {
	for _, key := range o.keys {
		if o.values[key] == "null" && key != except {
			o.drop(key)
		}
	}
}

func (o *object) isList(key string) bool { return rawjson.Kind(o.values[key]) == rawjson.Array }

// text returns a member that is a string, or "".
func (o *object) text(key string) string { return rawjson.Unquote(o.values[key]) }

// number returns a member that is a number within the range of a float64.
func (o *object) number(key string) (float64, bool) {
	n, err := strconv.ParseFloat(o.values[key], 64)
	return n, err == nil
}

// id returns a member that is a string, or the digits of one that is a number, or "".
func (o *object) id(key string) string {
	if _, ok := o.number(key); ok {
		return o.values[key]
	}
	return o.text(key)
}

// takeText takes a member that is a string of at most limit bytes.
func (o *object) takeText(key string, limit int) string {
	text := o.text(key)
	if rawjson.Kind(o.values[key]) != rawjson.String || len(text) > limit {
		return ""
	}
	o.drop(key)
	return text
}

// takeLabel takes a member that the store accepts as a source, a model or the like.
func (o *object) takeLabel(key string) string {
	if text := o.text(key); !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return ""
	}
	return o.takeText(key, store.MaxLabelBytes)
}

// takeFlag takes a boolean, or the 0 or 1 that SQLite has for one.
func (o *object) takeFlag(key string, absent bool) bool {
	switch o.values[key] {
	case "true", "1", "1.0", `"1"`:
		o.drop(key)
		return true
	case "false", "0", "0.0", `"0"`:
		o.drop(key)
		return false
	}
	return absent
}

// maxAmount is the largest token count or cost that the store takes.
const maxAmount = 1e15

func (o *object) takeCount(key string) int64 {
	n, ok := o.number(key)
	if !ok || n < 0 || n > maxAmount || n != math.Trunc(n) {
		return 0
	}
	o.drop(key)
	return int64(n)
}

// json joins the remaining members again.
func (o *object) json() json.RawMessage {
	size := 2
	for key, value := range o.values {
		if value != "" {
			size += len(key) + len(value) + 4
		}
	}
	out := append(make([]byte, 0, size), '{')
	for _, key := range o.keys {
		if !o.has(key) {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(rawjson.AppendString(out, key), ':')
		out = append(out, o.values[key]...)
	}
	return append(out, '}')
}

// metadata is like json, but nil when no member remains.
func (o *object) metadata() json.RawMessage {
	if out := o.json(); len(out) > len("{}") {
		return out
	}
	return nil
}

func (o *object) describe() string {
	const shown = 8
	switch {
	case len(o.keys) == 0:
		return "an empty object"
	case len(o.keys) > shown:
		return fmt.Sprintf("an object with the keys %.40q and %d more", o.keys[:shown], len(o.keys)-shown)
	}
	return fmt.Sprintf("an object with the keys %.40q", o.keys)
}

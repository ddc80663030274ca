package formats

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/message"
	"github.com/chatkeep/chatkeep/store"
)

// An object is a JSON object whose values are still raw. A format takes out the members that
// have a field in the store and keeps the rest, so a value of an unexpected type is never lost.
type object struct {
	raw     string
	members []member
	places  map[string]int // only in a large object
	few     [4]member      // backs members in most messages, which saves an allocation
}

// A member that was taken out has no value.
type member struct{ key, value string }

// parseObject splits a JSON object, and finds no members in any other value.
// Of a repeated key the last value counts, as in JSON.parse.
func parseObject(raw string) *object {
	o := &object{raw: raw}
	o.members = o.few[:0]
	for m := rawjson.Enter(raw); m.Next(); {
		o.set(m.Key, m.Value)
	}
	return o
}

func (o *object) find(key string) int {
	if o.places != nil {
		return o.places[key] - 1
	}
	for i := range o.members {
		if o.members[i].key == key {
			return i
		}
	}
	return -1
}

func (o *object) get(key string) string {
	if i := o.find(key); i >= 0 {
		return o.members[i].value
	}
	return ""
}

func (o *object) set(key, value string) {
	if i := o.find(key); i >= 0 {
		o.members[i].value = value
		return
	}
	o.members = append(o.members, member{key, value})
	if o.places == nil && len(o.members) > 64 {
		o.places = map[string]int{}
	}
	for i := len(o.places); o.places != nil && i < len(o.members); i++ {
		o.places[o.members[i].key] = i + 1
	}
}

func (o *object) has(key string) bool { return o.get(key) != "" }

// take takes out a member of any type, and returns it raw.
func (o *object) take(key string) (value string) {
	if i := o.find(key); i >= 0 {
		value, o.members[i].value = o.members[i].value, ""
	}
	return value
}

func (o *object) drop(keys ...string) {
	for _, key := range keys {
		o.take(key)
	}
}

// dropNulls drops the members that are null, other than the one named.
func (o *object) dropNulls(except string) {
	for i, m := range o.members {
		if m.value == "null" && m.key != except {
			o.members[i].value = ""
		}
	}
}

// object returns a copy of a member that is an object, or an empty one.
func (o *object) object(key string) *object { return parseObject(o.get(key)) }

// first returns a copy of the first element of a list.
func (o *object) first(key string) *object {
	for element := range rawjson.Elements(o.get(key)) {
		return parseObject(element)
	}
	return parseObject("")
}

// within lets edit take from a member that is an object. The member is dropped if nothing remains of it.
func (o *object) within(key string, edit func(*object)) {
	if o.isObject(key) {
		inner := o.object(key)
		edit(inner)
		o.set(key, rawjson.View(inner.rest()))
	}
}

// each lets edit take from each object in a list.
func (o *object) each(key string, edit func(*object)) {
	o.replaceEach(key, func(element string) string {
		if element[0] != '{' {
			return element
		}
		inner := parseObject(element)
		edit(inner)
		return rawjson.View(inner.json())
	})
}

func (o *object) replaceEach(key string, replace func(element string) string) {
	if o.isList(key) && o.get(key) != "[]" {
		var elements []string
		for element := range rawjson.Elements(o.get(key)) {
			elements = append(elements, replace(element))
		}
		o.set(key, list(elements))
	}
}

func (o *object) isObject(key string) bool { return rawjson.Kind(o.get(key)) == rawjson.Object }

func (o *object) isList(key string) bool { return rawjson.Kind(o.get(key)) == rawjson.Array }

// text returns a member that is a string, or "".
func (o *object) text(key string) string { return rawjson.Unquote(o.get(key)) }

// number returns a member that is a number within the range of a float64.
func (o *object) number(key string) (float64, bool) {
	raw := o.get(key)
	if rawjson.Kind(raw) != rawjson.Number {
		return 0, false
	}
	n, err := rawjson.ParseFloat(raw)
	return n, err == nil
}

// id returns a member that is a string, or the digits of one that is a number, or "".
func (o *object) id(key string) string {
	if _, ok := o.number(key); ok {
		return o.get(key)
	}
	return o.text(key)
}

// takeText takes a member that is a string of at most limit bytes.
func (o *object) takeText(key string, limit int) string {
	text := o.text(key)
	if rawjson.Kind(o.get(key)) != rawjson.String || len(text) > limit {
		return ""
	}
	o.drop(key)
	return text
}

// takeString takes a member that is a string and not empty, and returns it raw.
func (o *object) takeString(key string) string {
	if !isText(o.get(key)) {
		return ""
	}
	return o.take(key)
}

func isText(raw string) bool { return len(raw) > len(`""`) && raw[0] == '"' }

// takeLabel takes a member that the store accepts as a source, a model or the like.
func (o *object) takeLabel(key string) string {
	if text := o.text(key); !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return ""
	}
	return o.takeText(key, store.MaxLabelBytes)
}

// takeFlag takes a boolean, or the 0 or 1 that SQLite has for one.
func (o *object) takeFlag(key string, absent bool) bool {
	switch o.get(key) {
	case "true", "1", "1.0", `"1"`:
		o.drop(key)
		return true
	case "false", "0", "0.0", `"0"`:
		o.drop(key)
		return false
	}
	return absent
}

// takeCount takes a member that is a whole number and not negative, with or without quotes.
func (o *object) takeCount(key string) int64 {
	n, ok := o.number(key)
	if !ok && isText(o.get(key)) {
		quoted, err := strconv.ParseInt(o.text(key), 10, 64)
		n, ok = float64(quoted), err == nil
	}
	if !ok || n < 0 || n > message.MaxAmount || n != math.Trunc(n) {
		return 0
	}
	o.drop(key)
	return int64(n)
}

// json joins the remaining members again.
func (o *object) json() []byte {
	size := 2
	for _, m := range o.members {
		if m.value != "" {
			size += len(m.key) + len(m.value) + 4
		}
	}
	out := append(make([]byte, 0, size), '{')
	for _, m := range o.members {
		if m.value == "" {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(append(rawjson.AppendString(out, m.key), ':'), m.value...)
	}
	return append(out, '}')
}

// rest is like json, but nil when no member remains.
func (o *object) rest() []byte {
	if out := o.json(); len(out) > len("{}") {
		return out
	}
	return nil
}

func (o *object) keys() []string {
	keys := make([]string, len(o.members))
	for i, m := range o.members {
		keys[i] = m.key
	}
	return keys
}

func (o *object) describe() string {
	const shown = 8
	switch keys := o.keys(); {
	case len(keys) == 0:
		return "an empty object"
	case len(keys) > shown:
		return fmt.Sprintf("an object with the keys %.40q and %d more", keys[:shown], len(keys)-shown)
	default:
		return fmt.Sprintf("an object with the keys %.40q", keys)
	}
}

func quote(text string) string {
	return rawjson.View(rawjson.AppendString(make([]byte, 0, len(text)+len(text)/16+2), text))
}

func list(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }

// compact removes, in place, the white space between the tokens of valid JSON.
func compact(raw []byte) []byte {
	text, out, from := rawjson.View(raw), raw[:0], 0
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			i = rawjson.StringEnd(text, i) - 1
		} else if text[i] <= ' ' {
			out, from = append(out, text[from:i]...), i+1
		}
	}
	return append(out, text[from:]...)
}

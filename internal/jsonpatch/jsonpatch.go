// Package jsonpatch grows a JSON object by small operations, each at a cost in proportion to its
// own size. Only what an operation reaches into is taken apart; the rest keeps its spelling.
package jsonpatch

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Document is a JSON object being patched.
type Document struct {
	root value
	size int
}

// value is raw JSON until an operation opens it.
type value struct {
	raw      string
	kind     string
	opened   bool
	keys     []string
	children []*value
	text     []byte // of a string, still escaped
}

// New returns the document for a valid JSON object.
func New(object string) *Document {
	return &Document{value{raw: object, kind: rawjson.Object}, len(object)}
}

// Size is at least the length of the document's JSON.
func (d *Document) Size() int { return d.size }

// Op is one operation.
type Op struct {
	// Path is a JSON pointer: https://www.rfc-editor.org/rfc/rfc6901. In a list, "-" or the
	// list's length names a new last element.
	Path string
	// Value is valid JSON. It is kept, so it must not change.
	Value string
	// Append adds Value, a string, to the string at Path. Otherwise Value replaces what is there.
	Append bool
}

var unescape = strings.NewReplacer("~1", "/", "~0", "~")

// Apply carries out an operation. After an error, the document may be partly changed.
func (d *Document) Apply(op Op) error {
	if !strings.HasPrefix(op.Path, "/") {
		return errors.New(`its path must start with "/", as in "/content"`)
	}
	steps := strings.Split(op.Path[1:], "/")
	if len(steps)+rawjson.Depth(op.Value) > rawjson.MaxDepth {
		return fmt.Errorf("it nests the message more than %d deep", rawjson.MaxDepth)
	}
	v := &d.root
	for _, step := range steps {
		var err error
		if v, err = v.child(unescape.Replace(step)); err != nil {
			return fmt.Errorf("its path %.200q %w", op.Path, err)
		}
	}
	if !op.Append || v.kind == rawjson.Null {
		d.size += len(op.Value) + 6*len(op.Path) - v.size()
		*v = value{raw: op.Value, kind: rawjson.Kind(op.Value)}
		return nil
	}
	if v.kind != rawjson.String {
		return fmt.Errorf("it appends text to %.200q, which is %s", op.Path, v.kind)
	}
	v.open()
	v.text = append(v.text, op.Value[1:len(op.Value)-1]...)
	d.size += len(op.Value) - 2
	return nil
}

func (v *value) open() {
	if v.opened {
		return
	}
	for key, raw := range rawjson.Members(v.raw) {
		v.keys, v.children = append(v.keys, key), append(v.children, &value{raw: raw, kind: rawjson.Kind(raw)})
	}
	for raw := range rawjson.Elements(v.raw) {
		v.children = append(v.children, &value{raw: raw, kind: rawjson.Kind(raw)})
	}
	if v.kind == rawjson.String {
		v.text = []byte(v.raw[1 : len(v.raw)-1])
	}
	v.raw, v.opened = "", true
}

// child returns a member or an element, which it adds as null if it is missing. Null becomes a list
// or an object, whichever the step implies.
func (v *value) child(step string) (*value, error) {
	if v.kind == rawjson.Null {
		if *v = (value{kind: rawjson.Object, opened: true}); step == "0" || step == "-" {
			v.kind = rawjson.Array
		}
	}
	if v.kind != rawjson.Object && v.kind != rawjson.Array {
		return nil, fmt.Errorf("leads into %s", v.kind)
	}
	v.open()
	i := len(v.children)
	if v.kind == rawjson.Object {
		for j, key := range slices.Backward(v.keys) {
			if key == step {
				return v.children[j], nil
			}
		}
		v.keys = append(v.keys, step)
	} else if step != "-" {
		var err error
		if i, err = strconv.Atoi(step); err != nil || i < 0 || i > len(v.children) {
			return nil, fmt.Errorf("names element %.20q of a list of %d", step, len(v.children))
		}
	}
	if i == len(v.children) {
		v.children = append(v.children, &value{raw: "null", kind: rawjson.Null})
	}
	return v.children[i], nil
}

// size is at most the length of the value's JSON.
func (v *value) size() int {
	size := len(v.raw) + len(v.text)
	for _, child := range v.children {
		size += child.size()
	}
	return size
}

// Member returns the [rawjson.Kind] of one member of the document, and its JSON unless that is longer than limit.
func (d *Document) Member(key string, limit int) (kind, raw string) {
	d.root.open()
	for i, k := range slices.Backward(d.root.keys) {
		if v := d.root.children[i]; k == key && limit > 0 && v.size() <= limit {
			return v.kind, string(v.append(nil))
		} else if k == key {
			return v.kind, ""
		}
	}
	return rawjson.Missing, ""
}

// String returns the document as JSON.
func (d *Document) String() string { return rawjson.View(d.root.append(make([]byte, 0, d.size))) }

func (v *value) append(dst []byte) []byte {
	switch {
	case !v.opened:
		return append(dst, v.raw...)
	case v.kind == rawjson.String:
		return append(append(append(dst, '"'), v.text...), '"')
	case v.kind == rawjson.Array:
		return rawjson.AppendList(dst, len(v.children), func(dst []byte, i int) []byte { return v.children[i].append(dst) })
	}
	dst = append(dst, '{')
	for i, key := range v.keys {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = v.children[i].append(append(rawjson.AppendString(dst, key), ':'))
	}
	return append(dst, '}')
}

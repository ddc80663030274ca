package rawjson

import (
	"encoding/base64"
	"fmt"
	"iter"
)

// Reader gives the members of an object by name and type. A member that is missing or null reads
// as zero. So does one of the wrong type, which also sets [Reader.Err].
type Reader struct {
	members []Pair
	err     *error // shared with the readers of nested objects
	// few and failure back those two in most readers, which saves two allocations.
	few     [8]Pair
	failure error
}

// Read validates an object, which may be nested extra levels more than [MaxDepth], and returns its reader.
func Read(object string, extra int) *Reader {
	r := new(Reader)
	members, _, ok := Split(r.few[:0], object, extra)
	if r.err = &r.failure; ok {
		r.members = members
	} else if r.failure = validate(object, MaxDepth+extra); r.failure == nil {
		r.failure = fmt.Errorf("expected an object, not %s", Kind(Trim(object)))
	}
	return r
}

func read(object string, err *error) *Reader {
	r := &Reader{err: err}
	r.members = r.few[:0]
	for m := Enter(object); m.Next(); {
		r.members = append(r.members, Pair{m.Key, m.Value})
	}
	return r
}

// Err returns the first failure.
func (r *Reader) Err() error { return *r.err }

// Fail records that a member is wrong, unless something else was first.
func (r *Reader) Fail(key, how string) {
	if *r.err == nil {
		*r.err = fmt.Errorf("%q %s", key, how)
	}
}

// Raw returns a member of one [Kind] as JSON, or "".
func (r *Reader) Raw(key, kind string) string {
	for i := len(r.members) - 1; i >= 0; i-- {
		m := &r.members[i]
		if m.Key != key {
			continue
		}
		if found := Kind(m.Value); found == kind {
			return m.Value
		} else if found != Null {
			r.Fail(key, "must be "+kind+", not "+found)
		}
		break
	}
	return ""
}

// String returns a string.
func (r *Reader) String(key string) string { return Unquote(r.Raw(key, String)) }

// Bool returns true or false.
func (r *Reader) Bool(key string) bool { return r.Raw(key, Bool) == "true" }

// Float returns a finite number.
func (r *Reader) Float(key string) float64 {
	raw := r.Raw(key, Number)
	if raw == "" {
		return 0
	}
	n, err := ParseFloat(raw)
	if err != nil {
		r.Fail(key, "is too large")
		return 0
	}
	return n
}

// Count returns a whole number from 0 to 2^53.
func (r *Reader) Count(key string) int64 {
	n := r.Float(key)
	if n < 0 || n > 1<<53 || n != float64(int64(n)) {
		r.Fail(key, "must be a whole number, 0 or more")
		return 0
	}
	return int64(n)
}

// Base64 returns the bytes that a string encodes.
func (r *Reader) Base64(key string) string {
	data, err := base64.StdEncoding.DecodeString(r.String(key))
	if err != nil {
		r.Fail(key, "is not base64")
		return ""
	}
	return View(data)
}

// Object returns the reader of an object, or nil.
func (r *Reader) Object(key string) *Reader {
	if raw := r.Raw(key, Object); raw != "" {
		return read(raw, r.err)
	}
	return nil
}

// Objects yields a reader for each element of a list of objects.
func (r *Reader) Objects(key string) iter.Seq[*Reader] {
	return func(yield func(*Reader) bool) {
		for element := range Elements(r.Raw(key, Array)) {
			if Kind(element) != Object {
				r.Fail(key, "must be a list of objects")
				return
			}
			if !yield(read(element, r.err)) {
				return
			}
		}
	}
}

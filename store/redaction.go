package store

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/order"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// redaction is what stays of an erased message: enough to know its text when a stale caller sends
// it again. A mark has 24 bits, too few to recover text from, though it can confirm a guess.
type redaction struct {
	home, id string
	stamp    Stamp // 0 if the message has not been redacted
	marks    string
}

const redactionMarkBytes = 3

func (tx *tx) redaction(home, id string) redaction {
	r := redaction{home: home, id: id}
	tx.query(`SELECT stamp, marks FROM redactions WHERE home = ? AND id = ?`, func(row sqlite.Row) {
		r.stamp, r.marks = Stamp(row.Int(0)), row.Text(1)
	}, home, id)
	return r
}

// redactions returns those of the messages that were first written in one session.
func (tx *tx) redactions(home string) (list []redaction) {
	tx.query(`SELECT id, stamp, marks FROM redactions WHERE home = ? ORDER BY id`, func(r sqlite.Row) {
		list = append(list, redaction{home, r.Text(0), Stamp(r.Int(1)), r.Text(2)})
	}, home)
	return list
}

// reaches reports whether the redaction erases a row from its home. It spares only one that
// was written in knowledge of it, and says something else.
func (r redaction) reaches(m *row, bodies func() []version) bool {
	return m.base() == r.id && (m.outlives < r.stamp || slices.ContainsFunc(bodies(), func(v version) bool { return r.bars(v.body) }))
}

func (r redaction) mark(body string) string {
	return digest(r.home+"\x00"+r.id+"\x00", body)[:redactionMarkBytes]
}

// digest depends on what a body says and not on its other keys, which a client may have changed.
func digest(salt, body string) string {
	hash := sha256.New()
	hash.Write([]byte(salt))
	if text := textOf(body); text != "" {
		hash.Write(rawjson.Bytes(text))
	} else {
		texts := order.Sorted(rawjson.Strings(body))
		hash.Write([]byte(strings.Join(texts, "\x00")))
	}
	return string(hash.Sum(nil))
}

func (r redaction) has(mark string) bool {
	for i := 0; i+redactionMarkBytes <= len(r.marks); i += redactionMarkBytes {
		if r.marks[i:i+redactionMarkBytes] == mark {
			return true
		}
	}
	return false
}

// erased reports whether body says what the redaction erased.
func (r redaction) erased(body string) bool { return r.marks != "" && r.has(r.mark(body)) }

// unfinished is the mark of a draft that was erased while it grew. Nothing can say what it would have become.
const unfinished = "\x00\x00\x00"

// bars reports whether a body may not be stored under the redacted message's id. Only [redaction.erased]
// can tell whether a body without that id is the same message.
func (r redaction) bars(body string) bool { return r.has(unfinished) || r.erased(body) }

// remember adds marks. It keeps them in order, so that every device has the same bytes.
func (r *redaction) remember(marks string) {
	var all []string
	for joined := r.marks + marks; joined != ""; joined = joined[redactionMarkBytes:] {
		all = append(all, joined[:redactionMarkBytes])
	}
	order.By(all, cmp.Compare)
	r.marks = strings.Join(slices.Compact(all), "")
}

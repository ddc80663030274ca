package store

import (
	"encoding/json"
	"slices"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// ReviseOptions adjusts [Store.Revise].
type ReviseOptions struct {
	Guard
	// ExpectedRevision, if set, must be the message's Revision, or the write fails with [ErrStale].
	ExpectedRevision int
}

// Revise gives a message a new body, as for a tool approval or a thumbs-up. Its id, timestamp and
// children stay, and so does the head. [Store.Revisions] has the earlier bodies.
func (s *Store) Revise(sessionID, messageID string, message json.RawMessage, o ReviseOptions) (Written, error) {
	in, err := parseMessage(rawjson.View(message))
	if err != nil {
		return Written{}, err
	}
	return s.rearrange(sessionID, func(e *edit) (Written, error) {
		n, err := e.lookUp(messageID)
		if err != nil {
			return Written{}, err
		}
		switch {
		case in.id != "" && in.id != n.id && in.id != n.origin:
			err = ErrInvalid.With("the message has the id %q, but the call revises %q", in.id, messageID)
		case o.ExpectedRevision != 0 && o.ExpectedRevision != n.revision:
			err = ErrStale.With("message %q is at revision %d, not %d; read it again, then retry", messageID, n.revision, o.ExpectedRevision)
		default:
			err = o.check(e.session)
		}
		if err == nil {
			err = e.revise(n, in.content)
		}
		if err != nil {
			return Written{}, err
		}
		return withIDs(e.commit(), []string{n.id}), nil
	})
}

func (e *edit) revise(n *node, c content) error {
	old := e.packed(n.seq)
	if rawjson.Equal(e.unpack(old), c.body) {
		return nil
	}
	if n.redacted || n.origin != "" && e.redaction(n.homeIn(e.session), n.origin).erased(c.body) {
		return ErrStale.With("message %q has been redacted, so it cannot be revised; add a new message instead", n.id)
	}
	e.supersede(n, old, c, e.stamp(e.session))
	return nil
}

// supersede moves a row's packed body among its revisions, and puts another in its place.
func (e *edit) supersede(n *node, old string, c content, stamp Stamp) {
	e.exec(`INSERT INTO revisions (message, revision, stamp, body) VALUES (?, ?, ?, ?)`,
		n.seq, n.revision, int64(n.revisedStamp), blob(old))
	n.revision, n.revisedStamp = n.revision+1, stamp
	n.setContent(c)
	e.rewrite(e.session, &n.row, e.pack(n.seq, c.body))
	e.touched, e.liveTouched = true, e.liveTouched || n.state == Live
}

// revision is an earlier body, still packed.
type revision struct {
	number int
	stamp  Stamp
	packed string
}

// revisions returns a row's earlier bodies, oldest first.
func (tx *tx) revisions(m *row) (list []revision) {
	if m.revision > 1 {
		tx.query(`SELECT revision, stamp, body FROM revisions WHERE message = ? ORDER BY revision`, func(r sqlite.Row) {
			list = append(list, revision{int(r.Int(0)), Stamp(r.Int(1)), r.Text(2)})
		}, m.seq)
	}
	return list
}

// wasOnce reports whether a message that a caller gave is one of a row's earlier bodies.
func (tx *tx) wasOnce(m *row, in input) bool {
	return slices.ContainsFunc(tx.revisions(m), func(r revision) bool { return rawjson.Equal(tx.unpack(r.packed), in.body) })
}

// Revisions returns the earlier bodies of a message, oldest first.
func (s *Store) Revisions(sessionID, messageID string) ([]Message, error) {
	return view(s, func(tx *tx) ([]Message, error) {
		found, err := tx.readable(sessionID)
		if err != nil {
			return nil, err
		}
		m, err := tx.resolve(found, messageID)
		if err != nil {
			return nil, err
		}
		list, parentID := []Message{}, tx.idOf(m.parentSeq)
		for _, r := range tx.revisions(m) {
			body := tx.unpack(r.packed)
			list = append(list, Message{
				ID: m.id, ParentID: parentID, OriginID: m.origin, Role: rawjson.Unquote(rawjson.Member(body, "role")),
				Timestamp: m.timestamp, Revision: r.number, State: m.state, Body: rawjson.Bytes(body),
			})
		}
		return list, nil
	})
}

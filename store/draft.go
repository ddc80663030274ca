package store

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/jsonpatch"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Draft says how a reply that has not been sealed stands.
type Draft string

// The kinds of draft. An interrupted one can still be patched or sealed.
const (
	Streaming   Draft = "streaming"   // it grew in the last half minute, and its client is still here
	Interrupted Draft = "interrupted" // it has what had arrived
)

// progress counts a body's patches, so that devices can tell which copy of a draft has come further.
// It is 0 for a body that never was a draft, even while the draft is open, and odd once it is sealed.
type progress int64

const maxProgress = 1 << 31

func progressAt(seq int) progress { return progress(2 * (seq + 1)) }

func (p progress) open() bool { return p > 0 && p%2 == 0 }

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

// DraftPatch is one piece of a streamed reply.
type DraftPatch struct {
	Guard
	// Seq starts at 0 or 1, and rises by one. A patch that has been applied is skipped.
	Seq int
	Ops []Op
	// ParentID places a new draft, as in [AppendOptions].
	ParentID *string
	// Client, if set, has the draft marked as interrupted when that client detaches.
	Client string
}

// PatchDraft saves a piece of a streamed reply, at a cost in proportion to the piece. The first
// patch appends the draft as {"role": "assistant"} or, if the id is known, starts a revision from
// that message's body. A draft is a row like any other: it is read, searched, synced and never swept.
func (s *Store) PatchDraft(sessionID, messageID string, p DraftPatch) (Written, error) {
	if err := CheckMessageID(messageID); err != nil {
		return Written{}, err
	}
	if p.Seq < 0 || progressAt(p.Seq) >= maxProgress || p.Seq >= maxProgress {
		return Written{}, ErrInvalid.With("seq must start at 0 or 1, and rise by one")
	}
	encoded := rawjson.View(rawjson.AppendList(nil, len(p.Ops), func(dst []byte, i int) []byte { return append(dst, p.Ops[i]...) }))
	if err := rawjson.Validate(encoded); err != nil {
		return Written{}, ErrInvalid.With("ops: %v", err)
	}
	encoded = rawjson.OneLine(encoded)
	ops, err := parseOps(encoded)
	if err != nil {
		return Written{}, err
	}
	return update(s, func(tx *tx) (Written, error) {
		s := tx.findBrief(sessionID)
		if s == nil {
			return Written{}, tx.checkWritable(sessionID, s)
		}
		m, _ := tx.resolve(s, messageID)
		var reached progress
		if m != nil {
			reached = max(m.progress, progress(tx.int(`SELECT max(progress) FROM draft_patches WHERE message = ?`, m.seq)))
		}
		starts := !reached.open() && p.Seq <= 1
		if !starts && progressAt(p.Seq) <= reached {
			return withIDs(s.written(), []string{m.id}), nil // a repeat
		}
		if err := cmp.Or(tx.checkWritable(sessionID, s), p.check(s)); err != nil {
			return Written{}, err
		}
		switch {
		case starts:
			return tx.startDraft(s, m, messageID, p, ops)
		case !reached.open():
			return Written{}, ErrStale.With("message %q is not an open draft; a new draft starts at seq 0 or 1", messageID)
		case progressAt(p.Seq) != reached+2:
			return Written{}, ErrStale.With("draft %q expects seq %d next, not %d; send the missing patches first", messageID, reached/2, p.Seq)
		}
		return tx.growDraft(s, m, reached, p, ops, encoded)
	})
}

func parseOps(list string) (ops []jsonpatch.Op, err error) {
	for raw := range rawjson.Elements(list) {
		kind, value := rawjson.Unquote(rawjson.Member(raw, "op")), cmp.Or(rawjson.Member(raw, "value"), rawjson.Member(raw, "text"))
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

func (tx *tx) startDraft(s *session, m *row, id string, p DraftPatch, ops []jsonpatch.Op) (Written, error) {
	doc := jsonpatch.New(`{"role":"assistant"}`)
	if m != nil {
		doc = jsonpatch.New(tx.body(m.seq))
	}
	if _, err := applyOps(doc, ops); err != nil {
		return Written{}, err
	}
	first := input{id: id, progress: progressAt(p.Seq), content: contentOf(doc.String())}
	var written Written
	var err error
	if m == nil {
		written, err = tx.append(s.ID, []input{first}, AppendOptions{ParentID: p.ParentID})
	} else {
		e := tx.edit(tx.find(s.ID))
		n := e.node(m.seq)
		if err = e.checkUnredacted(n, first.body); err == nil {
			e.supersede(n, version{e.stamp(e.session), first.progress, first.content})
			written = withIDs(e.commit(), []string{n.id})
		}
	}
	if err == nil {
		m, _ = tx.resolve(s, written.IDs[0])
		tx.streams.keep(m.seq, stream{session: s.key, client: strings.Clone(p.Client), at: tx.micros, progress: first.progress, doc: doc})
	}
	return written, err
}

// growDraft logs a patch. The log is folded into the body when something needs the whole of it.
func (tx *tx) growDraft(s *session, m *row, reached progress, p DraftPatch, ops []jsonpatch.Op, encoded string) (Written, error) {
	st := tx.streams[m.seq]
	if st.doc == nil || st.progress != reached {
		st.doc = jsonpatch.New(tx.currentBody(m))
	}
	role, err := applyOps(st.doc, ops)
	if err != nil {
		return Written{}, err
	}
	st.session, st.client, st.at, st.progress = s.key, cmp.Or(strings.Clone(p.Client), st.client), tx.micros, progressAt(p.Seq)
	for i, part := range parts(rawjson.Bytes(encoded)) {
		tx.exec(`INSERT INTO draft_patches VALUES (?, ?, ?, ?)`, m.seq, int64(st.progress), i, part)
	}
	tx.folded = false
	tx.streams.keep(m.seq, st)
	if seq := tx.announceQuietly(s.ID, m.seq); m.state == Live {
		s.setVersion(seq)
	}
	s.detachedAt = 0
	tx.saveTranscript(s)
	if role != m.role {
		tx.foldDrafts()
	}
	return withIDs(s.written(), []string{m.id}), nil
}

// SealDraft makes a draft a message or, for an id that was known, a revision. final, if not nil,
// takes the place of what was streamed. Sealing twice changes nothing.
func (s *Store) SealDraft(sessionID, messageID string, final json.RawMessage, g Guard) (Written, error) {
	var in input
	if final != nil {
		var err error
		if in, err = parseMessage(rawjson.View(final)); err != nil {
			return Written{}, err
		}
	}
	return s.rearrange(sessionID, func(e *edit) (Written, error) {
		n, err := e.lookUp(messageID)
		if err != nil {
			return Written{}, err
		}
		if n.progress.open() {
			if err := g.check(e.session); err != nil {
				return Written{}, err
			}
			bodies := e.opened(e.storedVersions(&n.row))
			last := &bodies[len(bodies)-1]
			if last.progress++; final != nil {
				last.content = in.content
			}
			e.setVersions(n, bodies)
			delete(e.streams, n.seq)
		} else if final != nil {
			err = e.revise(n, in.content)
		}
		if err != nil {
			return Written{}, err
		}
		return withIDs(e.commit(), []string{n.id}), nil
	})
}

// grown returns a draft's body with its logged patches, and their progress, which is 0 if it has none.
func (tx *tx) grown(seq int64, body string) (string, progress) {
	var patches [][]byte
	var reached progress
	tx.query(`SELECT progress, part, ops FROM draft_patches WHERE message = ? ORDER BY progress, part`, func(r sqlite.Row) {
		if reached = progress(r.Int(0)); r.Int(1) == 0 {
			patches = append(patches, nil)
		}
		patches[len(patches)-1] = append(patches[len(patches)-1], r.Bytes(2)...)
	}, seq)
	if patches == nil {
		return body, 0
	}
	doc := jsonpatch.New(body)
	for _, patch := range patches {
		ops, err := parseOps(rawjson.View(patch))
		for _, op := range ops {
			err = cmp.Or(err, doc.Apply(op))
		}
		if err != nil {
			damaged("a patch to the draft in row %d does not apply: %v", seq, err)
		}
	}
	return doc.String(), reached
}

// currentBody is [tx.body] with a draft's logged patches.
func (tx *tx) currentBody(m *row) string {
	body := tx.body(m.seq)
	if m.progress.open() {
		body, _ = tx.grown(m.seq, body)
	}
	return body
}

// currentVersions is [tx.storedVersions] with a draft's logged patches.
func (tx *tx) currentVersions(m *row) []version {
	bodies := tx.storedVersions(m)
	if last := &bodies[len(bodies)-1]; m.progress.open() {
		if body, reached := tx.grown(m.seq, tx.unpack(last.body)); reached != 0 {
			last.body, last.progress = body, reached
		}
	}
	return bodies
}

// foldDrafts writes the logged patches of every draft into its body, so that code that changes rows
// need not know of the log. It does nothing in a transaction that only reads.
func (tx *tx) foldDrafts() {
	if tx.folded || !tx.writing {
		return
	}
	tx.folded = true
	var drafts []row
	var sessionIDs []string
	tx.query(`
		SELECT `+rowColumns+`, (SELECT id FROM sessions WHERE key = session) FROM messages
		WHERE seq IN (SELECT message FROM draft_patches)`,
		func(r sqlite.Row) {
			var m row
			c := m.scan(r)
			drafts, sessionIDs = append(drafts, m), append(sessionIDs, c.text())
		})
	for i := range drafts {
		m := &drafts[i]
		tx.replaceBodies(m, tx.opened(tx.currentVersions(m)))
		tx.exec(`DELETE FROM draft_patches WHERE message = ?`, m.seq)
	}
	// The counts follow the bodies. This is no change that anyone need hear of: the patches were.
	for _, id := range slices.Compact(sessionIDs) {
		e := tx.edit(tx.find(id))
		e.derive(e.layOut(e.tree.head).live())
		tx.saveDerived(e.session)
	}
}

// streams has the drafts that this process has seen grow, by seq. After a crash it is empty, which
// is what marks them as interrupted.
type streams map[int64]stream

type stream struct {
	session  int64
	client   string
	at       int64 // in Unix microseconds
	progress progress
	// doc is the body at that progress, so that the next patch can be checked without reading it.
	doc *jsonpatch.Document
}

const streamPatience = 30e6 // microseconds

func (all *streams) keep(seq int64, st stream) {
	if *all == nil {
		*all = streams{}
	}
	if _, known := (*all)[seq]; !known {
		all.drop(func(old stream) bool { return st.at-old.at > streamPatience })
	}
	(*all)[seq] = st
}

func (all streams) drop(gone func(stream) bool) {
	for seq, st := range all {
		if gone(st) {
			delete(all, seq)
		}
	}
}

// doubt forgets the bodies, which a failed write may have left ahead of the table, or an erasure behind it.
func (all streams) doubt() {
	for seq, st := range all {
		st.doc = nil
		all[seq] = st
	}
}

func (tx *tx) draftState(seq int64, p progress) Draft {
	if !p.open() {
		return ""
	}
	if st, known := tx.streams[seq]; known && tx.micros-st.at <= streamPatience {
		return Streaming
	}
	return Interrupted
}

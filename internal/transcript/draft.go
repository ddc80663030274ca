package transcript

import (
	"cmp"
	"strings"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/jsonpatch"
	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Progress counts a body's patches, so that devices can tell which copy of a draft has come further.
// It is an even number while a draft is open, and an odd one once it is sealed. A body that never was
// a draft has 0.
type Progress int64

// The bounds of a draft's progress, and of the number that a caller gives a patch.
const (
	MaxProgress = 1 << 31
	MaxDraftSeq = MaxProgress/2 - 2
)

// ProgressAt is the progress after the patch with a number.
func ProgressAt(seq int) Progress { return Progress(2 * (seq + 1)) }

// Open reports whether the body is a draft that has not been sealed.
func (p Progress) Open() bool { return p > 0 && p%2 == 0 }

// ParseOps checks a patch, which is a JSON list of ops.
func ParseOps(list string) (ops []jsonpatch.Op, err error) {
	for raw := range rawjson.Elements(list) {
		kind := rawjson.Unquote(rawjson.Member(raw, "op"))
		value := cmp.Or(rawjson.Member(raw, "value"), rawjson.Member(raw, "text"))
		op := jsonpatch.Op{Path: rawjson.Unquote(rawjson.Member(raw, "path")), Value: value, Append: kind == "append"}
		key, _, _ := strings.Cut(strings.TrimPrefix(op.Path, "/"), "/")
		reserved, _ := new(Input).take(key, "null")
		switch {
		case kind != "set" && kind != "append" || value == "":
			return nil, chat.ErrInvalid.With(`ops[%d] must be {"op": "set", "path", "value"} or {"op": "append", "path", "text"}`, len(ops))
		case op.Append && rawjson.Kind(value) != rawjson.String:
			return nil, chat.ErrInvalid.With("ops[%d] must append a string, not %s", len(ops), rawjson.Kind(value))
		case reserved:
			return nil, chat.ErrInvalid.With("ops[%d] changes %q, which the store sets", len(ops), key)
		}
		ops = append(ops, op)
	}
	return ops, nil
}

// ApplyOps patches a document, and checks that it is still a message.
func ApplyOps(doc *jsonpatch.Document, ops []jsonpatch.Op) (role string, err error) {
	for i, op := range ops {
		if err := doc.Apply(op); err != nil {
			return "", chat.ErrInvalid.With("ops[%d]: %v", i, err)
		}
	}
	_, raw := doc.Member("role", 8*chat.MaxIDBytes)
	if kind, _ := doc.Member("content", 0); kind == rawjson.Number || kind == rawjson.Bool {
		return "", chat.ErrInvalid.With(`"content" must be a string, a list or null, not %s`, kind)
	}
	role = rawjson.Unquote(raw)
	return role, cmp.Or(chat.CheckID("role", role), chat.CheckSize("the message", doc.Size(), chat.MaxMessageBytes+messageSlack))
}

// ReplayPatches applies a draft's logged patches to its body. It leaves out the ops that do not apply,
// and returns the first such failure.
func ReplayPatches(body string, patches []string) (patched string, failure error) {
	doc := jsonpatch.New(body)
	for _, patch := range patches {
		ops, err := ParseOps(patch)
		for _, op := range ops {
			err = cmp.Or(err, doc.Apply(op))
		}
		failure = cmp.Or(failure, err)
	}
	return doc.String(), failure
}

// StartDraft gives a message a new revision, which is an open draft.
func (e *Edit) StartDraft(id string, first Input) (ChangeSet, error) {
	n, err := e.Find(id)
	if err == nil {
		err = e.checkChangeable(n, first.Body)
	}
	if err != nil {
		return ChangeSet{}, err
	}
	e.addRevision(n, Revision{e.stamp(), first.Progress, first.Content})
	return e.commit().withIDs([]*Node{n}), nil
}

// SealDraft ends a draft. final, unless it has no body, takes the place of what was streamed, or
// revises a message that is sealed already.
func (e *Edit) SealDraft(id string, final Content, g Guard) (ChangeSet, error) {
	n, err := e.Find(id)
	switch {
	case err != nil:
	case n.Progress.Open():
		err = cmp.Or(g.Check(e.Session), e.seal(n, final))
	case final.Body != "":
		err = e.revise(n, final)
	}
	if err != nil {
		return ChangeSet{}, err
	}
	return e.commit().withIDs([]*Node{n}).limitedTo(NewRowsOnly), nil
}

func (e *Edit) seal(n *Node, final Content) error {
	bodies := e.env.WholeRevisions(n)
	last := &bodies[len(bodies)-1]
	if last.Progress++; final.Body != "" {
		if err := e.checkChangeable(n, final.Body); err != nil {
			return err
		}
		last.Content = final
	}
	e.SetRevisions(n, bodies)
	return nil
}

// FoldDrafts moves the logged patches of drafts into their bodies. Nobody need hear of that: they have
// heard of the patches.
func (e *Edit) FoldDrafts(ids []string) ChangeSet {
	for _, id := range ids {
		n := e.exactly(id)
		e.SetRevisions(n, e.env.WholeRevisions(n))
	}
	return e.Settle().limitedTo(CachesOnly)
}

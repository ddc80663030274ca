package store

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/jsonpatch"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/streams"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Draft says how a reply that has not been sealed stands.
type Draft string

// The kinds of draft. An interrupted one can still be patched or sealed.
const (
	Streaming   Draft = "streaming"   // it grew in the last half minute, and its client is still here
	Interrupted Draft = "interrupted" // it has what had arrived
)

// DraftPatch is one piece of a streamed reply.
type DraftPatch struct {
	Guard
	// Seq starts at 0 or 1, and rises by one. A patch that has been applied is skipped.
	Seq int
	Ops []Op
	// ParentID places a new draft, as in [AppendOptions].
	ParentID *string
	// SeenHeadID, if not nil, is the head when the reply was asked for, or "" for none. If the head has moved
	// since, a new draft is stored as another version and the transcript stays as it is.
	SeenHeadID *string
	// Client, if set, has the draft marked as interrupted when that client detaches.
	Client string
}

// PatchDraft saves a piece of a streamed reply, at a cost in proportion to the piece. The first
// patch appends the draft as {"role": "assistant"} or, if the id is known, starts a revision from
// that message's body. A draft is a row like any other: it is read, searched, synced and never swept.
// For a day, a patch that is sent again after the seal changes nothing.
func (s *Store) PatchDraft(sessionID, messageID string, p DraftPatch) (Written, error) {
	if err := CheckMessageID(messageID); err != nil {
		return Written{}, err
	}
	if p.Seq < 0 || p.Seq > transcript.MaxDraftSeq {
		return Written{}, ErrInvalid.With("seq must start at 0 or 1, and rise by one")
	}
	// This is a copy, since the draft's document keeps parts of it after the call.
	encoded := rawjson.View(rawjson.AppendList(nil, len(p.Ops), func(dst []byte, i int) []byte {
		return append(dst, p.Ops[i]...)
	}))
	if err := rawjson.Validate(encoded); err != nil {
		return Written{}, ErrInvalid.With("ops: %v", err)
	}
	encoded = rawjson.OneLine(encoded)
	ops, err := transcript.ParseOps(encoded)
	if err != nil {
		return Written{}, err
	}
	keyless := s.within == nil
	return call(s, accessToAdd(len(encoded)), func(tx *tx) (Written, error) {
		s, ops := tx.findBrief(sessionID), ops
		if s == nil {
			return Written{}, tx.checkWritable(sessionID, s)
		}
		m, _ := tx.rules().Resolve(s, messageID)
		var reached transcript.Progress
		var log draftLog
		if m != nil {
			log = reader{tx}.draftLog(m.Seq)
			reached = max(m.Progress, log.progress)
		}
		receipt := patchReceiptKey(s, messageID)
		starts, repeats := !reached.Open() && p.Seq <= 1, transcript.ProgressAt(p.Seq) <= reached
		if m != nil && !reached.Open() && keyless {
			if tx.repeatedPatch(m, receipt, p.Seq, encoded) {
				starts, repeats = false, true
			} else if before := tx.replayed(m, p.Seq); before != nil {
				starts, ops = true, slices.Concat(parseAll(before), ops)
			} else if tx.hasPatchReceipt(receipt, p.Seq, "") {
				repeats = false // that patch was another
			}
		}
		if repeats && !starts {
			return writtenOf(s, []string{m.ID}), nil
		}
		if err := cmp.Or(tx.checkWritable(sessionID, s), transcript.Guard(p.Guard).Check(s)); err != nil {
			return Written{}, err
		}
		if keyless && log.receipt == "" && (p.Seq <= 1 || log.progress == 0 && tx.hasPatchReceipt(receipt, p.Seq-1, "")) {
			log.receipt = receipt
		}
		switch log.progress = transcript.ProgressAt(p.Seq); {
		case starts:
		case !reached.Open():
			return Written{}, ErrStale.With("message %q is not an open draft; a new draft starts at seq 0 or 1", messageID)
		case log.progress != reached+2:
			return Written{}, ErrStale.With("draft %q expects seq %d next, not %d; send the missing patches first", messageID, reached/2, p.Seq)
		case tx.db.streams.Get(m.Seq).Progress == reached:
			return tx.growDraft(s, m, log, p, ops, encoded)
		}
		// The writer of an open draft may be alive on another device, or on a copy of this file that syncs later.
		// Of two copies of one revision only the further is kept, so this one goes on as a revision of its own.
		log.ops = encoded
		tx.savePatchReceipts(log)
		return tx.startDraft(s, m, messageID, p, ops)
	})
}

// startDraft appends a draft or, if m is not nil, starts a revision of that row.
func (tx *tx) startDraft(s *transcript.Session, m *transcript.Node, id string, p DraftPatch, ops []jsonpatch.Op) (w Written, err error) {
	doc := jsonpatch.New(`{"role":"assistant"}`)
	if m != nil {
		doc = jsonpatch.New(tx.rules().CurrentBody(m))
	}
	if _, err := transcript.ApplyOps(doc, ops); err != nil {
		return Written{}, err
	}
	first := transcript.Input{ID: id, Progress: transcript.ProgressAt(p.Seq), Content: transcript.ContentOf(doc.String())}
	if m == nil {
		if first.Aside = p.SeenHeadID != nil && *p.SeenHeadID != s.HeadID; first.Aside && p.ParentID == nil {
			p.ParentID = p.SeenHeadID
		}
		w, err = tx.append(s.ID, []transcript.Input{first}, AppendOptions{ParentID: p.ParentID})
	} else {
		w, err = tx.edit(editing{s.ID, around(id), nil}, func(e *transcript.Edit) (transcript.ChangeSet, error) { return e.StartDraft(id, first) })
	}
	if err == nil {
		m, _ = tx.rules().Resolve(s, w.IDs[0])
		delete(tx.db.replays, m.Seq)
		tx.db.streams.Grew(&tx.Tx, m.Seq, streams.Stream{
			Session: s.Key, Client: strings.Clone(p.Client), At: tx.clock.Micros, Progress: first.Progress, Doc: doc,
		})
	}
	return w, err
}

// growDraft logs a patch. The log is folded into the body when the draft is sealed, changed or indexed.
func (tx *tx) growDraft(s *transcript.Session, m *transcript.Node, log draftLog, p DraftPatch, ops []jsonpatch.Op, encoded string) (Written, error) {
	st := tx.db.streams.Get(m.Seq)
	if st.Doc == nil {
		st.Doc = jsonpatch.New(tx.rules().CurrentBody(m))
	}
	role, err := transcript.ApplyOps(st.Doc, ops)
	if err != nil {
		return Written{}, err
	}
	st.Session, st.Client, st.At, st.Progress = s.Key, cmp.Or(strings.Clone(p.Client), st.Client), tx.clock.Micros, transcript.ProgressAt(p.Seq)
	tx.logPatch(s, m, log, encoded)
	tx.db.streams.Grew(&tx.Tx, m.Seq, st)
	if s.DetachedAt != 0 || s.EndedAt != 0 { // maintenance and a prune go by the session's own row
		s.DetachedAt = 0
		tx.write(transcript.ChangeSet{Session: s, Extent: transcript.NewRowsOnly})
	}
	w := writtenOf(s, []string{m.ID})
	if role != m.Role || role == "user" { // whose text may be the session's preview
		tx.foldDrafts()
	}
	return w, nil
}

// foldDrafts writes the logged patches of every draft into its body.
func (tx *tx) foldDrafts() {
	drafts := map[string][]string{}
	tx.Query(`
		SELECT s.id, m.id FROM messages m CROSS JOIN sessions s ON s.key = m.session
		WHERE m.seq IN (SELECT message FROM drafts)`,
		func(r sqlite.Row) { drafts[r.Text(0)] = append(drafts[r.Text(0)], r.Text(1)) })
	if len(drafts) > 0 { // for those who have yet to hear of the patches
		tx.Exec(`REPLACE INTO changes (seq, session_id, message) ` + draftChanges + `
			WHERE drafts.seq > coalesce((SELECT c.seq FROM changes c WHERE c.session_id = s.id AND c.message = drafts.message), 0)`)
	}
	for _, id := range slices.Sorted(maps.Keys(drafts)) {
		tx.write(tx.rules().OpenToEdit(tx.find(id), drafts[id]).FoldDrafts(drafts[id]))
	}
}

// SealDraft makes a draft a message or, for an id that was known, a revision. final, if not nil,
// takes the place of what was streamed. Sealing twice changes nothing.
func (s *Store) SealDraft(sessionID, messageID string, final json.RawMessage, g Guard) (Written, error) {
	var in transcript.Input
	if final != nil {
		var err error
		if in, err = s.parseOne(final); err != nil {
			return Written{}, err
		}
	}
	return update(s, func(tx *tx) (Written, error) {
		return tx.edit(editing{sessionID, around(messageID), nil}, func(e *transcript.Edit) (transcript.ChangeSet, error) {
			changes, err := e.SealDraft(messageID, in.Content, transcript.Guard(g))
			if err == nil {
				tx.db.streams.End(&tx.Tx, e.ByID(changes.IDs[0]).Seq)
			}
			return changes, err
		})
	})
}

func (tx *tx) draftState(seq int64, p transcript.Progress) Draft {
	switch {
	case !p.Open():
		return ""
	case tx.db.streams.Growing(&tx.Tx, seq, tx.clock.Micros):
		return Streaming
	}
	return Interrupted
}

package replica

import (
	"encoding/base64"
	"slices"

	"github.com/chatkeep/chatkeep/internal/blob"
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// A record is written as lines of JSON: a header, then a line for each row. An export and a sync
// share this form. A member that is zero is left out.

// AppendHeader appends the record's first line, without a line break.
func (r *Record) AppendHeader(dst []byte) []byte {
	s := &r.Session
	w := rawjson.Begin(dst)
	w.String("type", "session")
	w.OmitZero()
	w.String("id", s.ID)
	w.String("title", s.Title)
	w.String("source", s.Source)
	w.String("model", s.Model)
	w.String("system_prompt", s.SystemPrompt)
	w.String("session_key", s.SessionKey)
	w.String("parent_session_id", s.ParentSessionID)
	w.Bool("forked", r.forked)
	w.Raw("metadata", rawjson.View(s.Metadata))
	if len(s.Tags) > 0 {
		w.Strings("tags", s.Tags)
	}
	w.String("folder", s.Folder)
	w.Float("started_at", s.StartedAt)
	w.Float("last_active", s.LastActive)
	w.Float("ended_at", s.EndedAt)
	w.String("end_reason", s.EndReason)
	w.Bool("archived", s.Archived)
	w.Bool("pinned", s.Pinned)
	w.Float("deleted_at", s.DeletedAt)
	w.String("trash_reason", r.trashReason)
	w.String("head_id", s.HeadID)
	w.Int("input_tokens", s.InputTokens)
	w.Int("output_tokens", s.OutputTokens)
	w.Float("cost_usd", s.CostUSD)
	w.Bool("partial", r.Partial)
	w.Bool("absent", r.absent)
	w.String("trash_seen", base64Of(r.trashSeen.Encode()))
	if r.Stamps != nil {
		w.Object("stamps", func(w *rawjson.Writer) {
			for _, field := range stampFields(r.Stamps) {
				w.Int(field.name, int64(*field.stamp))
			}
		})
	}
	w.Raw("key_stamps", r.keyStamps.Encode())
	writeCompactions(&w, r.Compactions)
	rawjson.Objects(&w, "redactions", r.redactions, func(w *rawjson.Writer, x transcript.Redaction) {
		w.String("id", x.ID)
		w.Int("stamp", int64(x.Stamp))
	})
	rawjson.Objects(&w, "decisions", r.decisions, func(w *rawjson.Writer, d Decision) {
		w.String("id", d.ID)
		w.Int("kind", int64(d.Kind))
		w.Int("stamp", int64(d.Stamp))
		w.String("seen", base64Of(d.Seen.Encode()))
	})
	return w.End()
}

// AppendJSON appends the row's line, without a line break.
func (m *Row) AppendJSON(dst []byte) []byte {
	w := rawjson.Begin(dst)
	w.String("type", "message")
	w.OmitZero()
	w.String("id", m.ID)
	w.String("parent_id", m.ParentID)
	w.String("state", string(m.State))
	w.Float("timestamp", m.Timestamp)
	w.Int("stamp", int64(m.stamp))
	w.String("origin_id", m.OriginID)
	w.String("home", m.home)
	w.String("compaction", m.CompactionID)
	w.Bool("incomplete", m.Incomplete)
	w.Bool("removed", m.Removed)
	w.Int("removed_stamp", int64(m.removedStamp))
	w.Bool("redacted", m.redacted)
	w.Int("outlives", int64(m.knownRedaction))
	writeCompactions(&w, m.carried)
	writeVersion := func(w *rawjson.Writer, v transcript.Revision) {
		if v.Stamp != m.stamp {
			w.Int("body_stamp", int64(v.Stamp))
		}
		w.Int("progress", int64(v.Progress))
		if blob.IsPacked(v.Body) {
			w.String("packed", base64Of(v.Body))
		} else {
			w.Raw("body", rawjson.OneLine(v.Body))
		}
	}
	var last transcript.Revision
	if n := len(m.bodies); n > 0 {
		rawjson.Objects(&w, "revisions", m.bodies[:n-1], writeVersion)
		last = m.bodies[n-1]
	}
	last.Body = rawjson.View(m.Body)
	writeVersion(&w, last)
	return w.End()
}

func base64Of(data string) string { return base64.StdEncoding.EncodeToString(rawjson.Bytes(data)) }

// lineDepth is how deep a line puts an earlier body.
const lineDepth = 3

// ParseHeader is the reverse of [Record.AppendHeader]. The result refers to line.
func ParseHeader(line string) (Record, error) {
	f := rawjson.Read(line, lineDepth)
	r := Record{
		Session: chat.Session{
			ID: f.String("id"), Title: f.String("title"), Source: f.String("source"), Model: f.String("model"),
			SystemPrompt: f.String("system_prompt"), SessionKey: f.String("session_key"),
			ParentSessionID: f.String("parent_session_id"), Metadata: bytesOrNil(f.Raw("metadata", rawjson.Object)),
			Tags: slices.Collect(rawjson.Strings(f.Raw("tags", rawjson.Array))), Folder: f.String("folder"),
			StartedAt: f.Float("started_at"), LastActive: f.Float("last_active"), EndedAt: f.Float("ended_at"),
			EndReason: f.String("end_reason"), Archived: f.Bool("archived"), Pinned: f.Bool("pinned"),
			DeletedAt: f.Float("deleted_at"), HeadID: f.String("head_id"),
			InputTokens: f.Count("input_tokens"), OutputTokens: f.Count("output_tokens"), CostUSD: f.Float("cost_usd"),
		},
		keyStamps: transcript.DecodeKeyStamps(f.Raw("key_stamps", rawjson.Object)),
		Partial:   f.Bool("partial"), forked: f.Bool("forked"), absent: f.Bool("absent"),
		trashReason: f.String("trash_reason"), trashSeen: readSeen(f, "trash_seen"),
	}
	if stamps := f.Object("stamps"); stamps != nil {
		r.Stamps = new(chat.Stamps)
		for _, field := range stampFields(r.Stamps) {
			*field.stamp = chat.Stamp(stamps.Count(field.name))
		}
	}
	r.Compactions = readCompactions(f)
	for x := range f.Objects("redactions") {
		name := transcript.MessageName{Home: r.Session.ID, ID: x.String("id")}
		r.redactions = append(r.redactions, transcript.Redaction{MessageName: name, Stamp: chat.Stamp(x.Count("stamp"))})
	}
	for d := range f.Objects("decisions") {
		r.decisions = append(r.decisions, Decision{
			ID: d.String("id"), Kind: DecisionKind(d.Count("kind")), Stamp: chat.Stamp(d.Count("stamp")), Seen: readSeen(d, "seen"),
		})
	}
	if err := f.Err(); err != nil {
		return Record{}, chat.ErrInvalid.With("a session's line: %v", err)
	}
	return r, nil
}

func writeCompactions(w *rawjson.Writer, list []Compaction) {
	rawjson.Objects(w, "compactions", list, func(w *rawjson.Writer, c Compaction) {
		w.String("id", c.ID)
		w.String("through", c.Through)
		w.Int("stamp", int64(c.stamp))
		w.Bool("lifted", c.Lifted)
		w.Int("lifted_stamp", int64(c.liftedStamp))
	})
}

func readCompactions(f *rawjson.Reader) (list []Compaction) {
	for c := range f.Objects("compactions") {
		list = append(list, Compaction{
			ID: c.String("id"), Through: c.String("through"), Lifted: c.Bool("lifted"),
			stamp: chat.Stamp(c.Count("stamp")), liftedStamp: chat.Stamp(c.Count("lifted_stamp")),
		})
	}
	return list
}

func readSeen(f *rawjson.Reader, key string) Seen {
	encoded := f.Base64(key)
	if len(encoded)%SeenBytes != 0 {
		f.Fail(key, "is cut short")
		return nil
	}
	return DecodeSeen(encoded)
}

// ParseRow is the reverse of [Row.AppendJSON]. The result refers to line.
func ParseRow(line string) (Row, error) {
	f := rawjson.Read(line, lineDepth)
	m := Row{
		ID: f.String("id"), ParentID: f.String("parent_id"), Timestamp: f.Float("timestamp"), State: chat.State(f.String("state")),
		OriginID: f.String("origin_id"), CompactionID: f.String("compaction"), Removed: f.Bool("removed"),
		Incomplete: f.Bool("incomplete"),
		stamp:      chat.Stamp(f.Count("stamp")), removedStamp: chat.Stamp(f.Count("removed_stamp")),
		home: f.String("home"), redacted: f.Bool("redacted"), knownRedaction: chat.Stamp(f.Count("outlives")),
	}
	m.carried = readCompactions(f)
	versions := []*rawjson.Reader{f}
	if f.Raw("revisions", rawjson.Array) != "" {
		versions = append(slices.Collect(f.Objects("revisions")), f)
	}
	for _, v := range versions {
		body := transcript.Revision{Stamp: chat.Stamp(v.Count("body_stamp")), Progress: transcript.Progress(min(v.Count("progress"), transcript.MaxProgress))}
		if body.Body = v.Raw("body", rawjson.Object); body.Body == "" {
			body.Body = v.Base64("packed")
		}
		if body.Stamp == 0 {
			body.Stamp = m.stamp
		}
		m.bodies, m.Body = append(m.bodies, body), rawjson.Bytes(body.Body)
	}
	if err := f.Err(); err != nil {
		return Row{}, chat.ErrInvalid.With("a message's line: %v", err)
	}
	return m, nil
}

func bytesOrNil(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}

package salvage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store"
)

// session is what is left of one session, without the bodies.
type session struct {
	*catalog
	sessionName
	// own and more are its rows of sessions and of details. Either may be lost.
	own, more row
	// turns are its messages, in the order of their seqs until they are written.
	turns    []*message
	overlays []compaction
	erasures []row // its rows of redactions
	lost     []Loss
	// followed has the seqs of the live messages that are not the last. It is nil until it is needed.
	followed map[int64]bool
}

type compaction struct {
	id, through        string
	stamp, liftedStamp int64
	lifted             bool
}

func (c *catalog) read(name sessionName) *session {
	s := &session{catalog: c, sessionName: name, own: c.sessions.first(name.key, ""), more: c.details.first(name.key, "")}
	s.erasures = c.redactionsOf(name.id)
	s.readMessages()
	s.readCompactions()
	return s
}

func (c *catalog) redactionsOf(home string) []row {
	rows := slices.DeleteFunc(c.redactions.rows(hashOf(home)), func(r row) bool { return r.Text("home") != home })
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.Text("id"), b.Text("id")) })
	return rows
}

// lose notes a loss, together with any earlier one of its kind.
func (s *session) lose(detail string, messageIDs ...string) {
	i := slices.IndexFunc(s.lost, func(l Loss) bool { return l.Detail == detail })
	if i < 0 {
		i, s.lost = len(s.lost), append(s.lost, Loss{SessionID: s.id, Detail: detail})
	}
	for _, id := range messageIDs {
		if ids := s.lost[i].MessageIDs; len(ids) == 0 || ids[len(ids)-1] != id {
			s.lost[i].MessageIDs = append(ids, strings.Clone(id))
		}
	}
}

func (s *session) readCompactions() {
	known, byID := map[string]bool{}, map[string]*message{}
	for _, r := range s.compactions.rows(s.key) {
		c := compaction{r.Text("id"), r.Text("through"), r.Int("stamp"), r.Int("lifted_stamp"), r.Int("lifted") != 0}
		s.overlays, known[c.id] = append(s.overlays, c), true
	}
	// A compaction's first summary row hangs from the last message that it covers, and is a little newer.
	for _, m := range s.turns {
		if byID[m.id] = m; m.compaction != "" && !known[m.compaction] && !s.compactions.Whole && byID[m.parentID] != nil {
			lifted := m.state != store.Live && byID[m.parentID].state != store.Compacted
			s.overlays, known[m.compaction] = append(s.overlays, compaction{id: m.compaction, through: m.parentID, stamp: m.stamp, lifted: lifted}), true
			s.lose("a compaction is lost, and was worked out from its summary", m.id)
		}
	}
	slices.SortFunc(s.overlays, func(a, b compaction) int { return cmp.Or(cmp.Compare(a.stamp, b.stamp), cmp.Compare(a.id, b.id)) })
}

func (s *session) writeTo(out *backup) {
	record := s.record()
	out.writeLine(record.AppendHeader(nil))
	out.report.Sessions++
	slices.SortFunc(s.turns, func(a, b *message) int { return cmp.Or(cmp.Compare(a.stamp, b.stamp), cmp.Compare(a.id, b.id)) })
	for _, m := range s.turns {
		if m.id == gapID || out.err != nil {
			continue
		}
		line, err := m.parse(s.versionsOf(m))
		if err != nil { // its bodies are sound, so the stamp of a revision is not
			line, _ = m.parse([]version{noteVersion(m.role, lostMessage)})
			s.lose(textLost, m.id)
		}
		out.writeLine(line.AppendJSON(nil))
		if out.rows++; !m.standIn {
			out.report.Messages++
		}
	}
	for _, loss := range s.lost {
		loss.Title = strings.Clone(record.Session.Title)
		out.report.Lost = append(out.report.Lost, loss)
	}
}

// record returns the session's header, without whichever of its rows are too garbled to import.
func (s *session) record() (record store.Record) {
	own, more := s.own, s.more
	if !own.Whole() {
		own = row{}
	}
	for _, try := range [][2]row{{own, more}, {own, {}}, {{}, more}, {}} {
		var err error
		if record, err = store.ParseHeader(s.header(try[0], try[1])); err != nil || check(record) != nil {
			continue
		}
		if !try[0].Found() {
			s.lose("its title, source, model, times and flags are lost")
		}
		if !try[1].Whole() {
			s.lose("its system prompt or metadata, if it had any, is lost")
		}
		return record
	}
	if len(s.overlays)+len(s.erasures) == 0 {
		return store.Record{Session: store.Session{ID: s.id}, Stamps: new(store.Stamps)}
	}
	s.lose("its compactions and its records of redactions are lost")
	s.overlays, s.erasures = nil, nil
	return s.record()
}

// header turns rows of sessions and of details into a line for [store.ParseHeader].
func (s *session) header(own, more row) string {
	w := rawjson.Begin(nil)
	w.OmitZero()
	w.String("id", s.id)
	if own.Found() {
		for _, column := range []string{"title", "source", "model", "session_key", "end_reason", "folder"} {
			w.String(column, own.Text(column))
		}
		w.Raw("tags", own.Text("tags"))
		for _, column := range []string{"started_at", "ended_at", "deleted_at"} {
			w.Float(column, own.Float(column))
		}
		for _, column := range []string{"forked", "archived", "pinned"} {
			w.Bool(column, own.Int(column) != 0)
		}
		w.String("parent_session_id", own.Text("parent_id"))
		w.String("head_id", cmp.Or(own.Text("head_wanted"), own.Text("head_id")))
	} else {
		w.Float("started_at", s.latestStart())
		w.Float("deleted_at", s.trashed.first(s.key, "").Float("deleted_at"))
		if head := s.looseEnd(s.turns, store.Live); head != nil {
			w.String("head_id", head.id)
		}
	}
	w.String("system_prompt", more.Text("system_prompt"))
	w.Raw("metadata", more.Text("metadata"))
	w.String("trash_reason", more.Text("trash_reason"))
	w.Int("input_tokens", more.Int("input_tokens"))
	w.Int("output_tokens", more.Int("output_tokens"))
	w.Float("cost_usd", more.Float("cost_usd"))
	stamps := transcript.DecodeKeyStamps(more.Text("key_stamps"))
	for _, tag := range stamps.Names(transcript.TagKey) {
		if !own.Found() {
			delete(stamps, transcript.TagKey+tag)
		}
	}
	for tag := range rawjson.Strings(own.Text("tags")) {
		stamps = stamps.With(transcript.TagKey+tag, max(stamps[transcript.TagKey+tag], 1))
	}
	w.Raw("key_stamps", stamps.Encode())
	// A value that is lost has no stamp, so that it loses to any other copy of it.
	w.Object("stamps", func(w *rawjson.Writer) {
		w.Int("head", own.Int("head_stamp"))
		if own.Found() {
			for _, field := range []string{"title", "model", "archived", "pinned", "end", "folder"} {
				w.Int(field, more.Int(field+"_stamp"))
			}
		}
		if own.Found() || s.trashed.Whole {
			w.Int("trash", more.Int("trash_stamp"))
		}
		if more.Has("system_prompt") {
			w.Int("system_prompt", more.Int("prompt_stamp"))
		}
		if more.Has("metadata") {
			w.Int("metadata", more.Int("metadata_stamp"))
		}
	})
	rawjson.Objects(&w, "compactions", s.overlays, func(w *rawjson.Writer, c compaction) {
		w.String("id", c.id)
		w.String("through", c.through)
		w.Int("stamp", c.stamp)
		w.Bool("lifted", c.lifted)
		w.Int("lifted_stamp", c.liftedStamp)
	})
	rawjson.Objects(&w, "redactions", s.erasures, func(w *rawjson.Writer, r row) {
		w.String("id", r.Text("id"))
		w.Int("stamp", r.Int("stamp"))
	})
	return rawjson.View(w.End())
}

// latestStart is a little after the session can have started, since in a merge the earlier start stands.
func (s *session) latestStart() float64 {
	const yearOf5138 = 1e11 // no session starts later
	if len(s.turns) == 0 {
		return float64(time.Now().Unix())
	}
	// A fork's first message is older than the fork, and a timestamp may be in the wrong unit.
	first := s.turns[0]
	written := float64(first.stamp) / 1e6
	if first.timestamp < yearOf5138 {
		return max(first.timestamp, written) + 1
	}
	return written + 1
}

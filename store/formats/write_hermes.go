package formats

import (
	"cmp"
	"crypto/sha256"
	"iter"
	"strconv"
	"strings"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/message"
	"github.com/chatkeep/chatkeep/store"
)

// Hermes refuses a whole import when one of these columns is not text.
var (
	hermesSessionTexts = []string{
		"user_id", "cwd", "git_branch", "git_repo_root", "billing_provider", "billing_base_url", "billing_mode",
		"cost_status", "cost_source", "pricing_version",
	}
	hermesMessageTexts = []string{
		"tool_call_id", "tool_name", "effect_disposition", "finish_reason", "reasoning", "reasoning_content",
		"platform_message_id", "message_id",
	}
)

// hermesEncoder writes a session on a line, as Hermes Agent's own export does.
type hermesEncoder struct {
	out *sink
	all bool
	// titles are those written so far, since Hermes lets no two sessions share one.
	titles map[fingerprint]bool
	// lastID is the highest message id written as a number in this session.
	lastID int64
}

func (e *hermesEncoder) end() {}

func (e *hermesEncoder) session(s *store.Snapshot) error {
	head := e.columns(&s.Session)
	e.out.write(replaceLoneSurrogates(append(head[:len(head)-1], `,"messages":[`...)))
	e.lastID = -1
	separator := ""
	for m, err := range e.rows(s) {
		if err := cmp.Or(err, e.out.err); err != nil {
			return err
		}
		for _, body := range hermesBodies(rawjson.View(m.Body)) {
			e.out.write(replaceLoneSurrogates(e.appendRow(append(e.out.buf, separator...), s.Session.ID, &m, body)))
			separator = ","
		}
	}
	e.out.text("]}\n")
	return nil
}

// rows gives the messages in the order stored, except that the live ones fill their places in the
// transcript's order. Hermes has only the one order, and a summary is stored after turns that it precedes.
func (e *hermesEncoder) rows(s *store.Snapshot) iter.Seq2[store.Message, error] {
	if !e.all || s.Session.MessageCount == s.Session.StoredCount {
		return s.Messages(false)
	}
	return func(yield func(store.Message, error) bool) {
		nextLive, stop := iter.Pull2(s.Messages(false))
		defer stop()
		for m, err := range s.Messages(true) {
			if err == nil && m.State == store.Live {
				m, err, _ = nextLive()
			}
			if !yield(m, err) {
				return
			}
		}
	}
}

// columns gives the session's fields and then its metadata, where an import put Hermes's other columns.
func (e *hermesEncoder) columns(s *store.Session) []byte {
	w := rawjson.Begin(nil)
	w.String("id", s.ID)
	w.String("source", cmp.Or(s.Source, "import"))
	w.StringOrNull("title", e.uniqueTitle(s))
	w.StringOrNull("model", s.Model)
	w.StringOrNull("system_prompt", s.SystemPrompt)
	w.StringOrNull("session_key", s.SessionKey)
	w.StringOrNull("parent_session_id", s.ParentSessionID)
	w.Float("started_at", s.StartedAt)
	w.FloatOrNull("ended_at", s.EndedAt)
	w.StringOrNull("end_reason", s.EndReason)
	w.Int("message_count", int64(s.MessageCount))
	w.Int("tool_call_count", int64(s.ToolCallCount))
	w.Int("input_tokens", s.InputTokens)
	w.Int("output_tokens", s.OutputTokens)
	w.Int("archived", bit(s.Archived))
	w.Int("pinned", bit(s.Pinned))
	w.Float("last_active", s.LastActive)
	own := w.End()

	extra := parseObject(rawjson.View(s.Metadata))
	for key := range rawjson.Members(rawjson.View(own)) {
		extra.setAsideKeys(key)
	}
	extra.setAsideKeys("messages")
	extra.setAsideUnless(rawjson.String, hermesSessionTexts...)
	config := cmp.Or(extra.text("model_config"), extra.get("model_config")) // an object, or a string that holds one
	if !rawjson.Valid(config) || rawjson.Kind(rawjson.Trim(config)) != rawjson.Object {
		extra.setAsideUnless(rawjson.Null, "model_config")
	}
	if s.CostUSD > 0 && !extra.has("actual_cost_usd") && !extra.has("estimated_cost_usd") {
		extra.set("actual_cost_usd", strconv.FormatFloat(s.CostUSD, 'f', -1, 64))
	}
	w = rawjson.Begin(e.out.buf)
	w.Splice(rawjson.View(own))
	w.Splice(rawjson.View(extra.json()))
	return w.End()
}

func (e *hermesEncoder) uniqueTitle(s *store.Session) string {
	for title := s.Title; title != ""; title += " (" + s.ID + ")" {
		sum := sha256.Sum256([]byte(title))
		if key := fingerprint(sum[:]); !e.titles[key] {
			e.titles[key] = true
			return title
		}
	}
	return ""
}

// A message that becomes several rows has its whole body in the first, and a mark in each of the others.
// Hermes ignores both, and an import here undoes the split by them.
const (
	wholeBodyKey = "chatkeep_body"
	continuesKey = "chatkeep_continues"
)

// hermesBodies gives a body as Hermes's rows, where a call is in "tool_calls" and each result has a row of its own.
func hermesBodies(raw string) []*object {
	body := parseObject(raw)
	var rows []*object
	var reasoning []string
	names, isForeign := map[string]string{}, false
	for _, p := range message.Body(raw).VerbatimParts() {
		switch p.Kind {
		case message.Reasoning:
			reasoning = append(reasoning, p.Text)
		case message.ToolCall:
			names[p.CallID], isForeign = p.Name, isForeign || !body.isList("tool_calls") && body.isList("content")
		case message.ToolResult:
			names[p.CallID] = cmp.Or(names[p.CallID], p.Name)
			isForeign = isForeign || !isToolRole(body.text("role")) || p.CallID != body.text("tool_call_id")
		}
	}
	if isForeign || body.text("role") != message.Role(body.text("role")) {
		rows = openAITurns(body)
	}
	if len(rows) == 0 {
		body.setAsideKeys("session_id", "active", "compacted", wholeBodyKey, continuesKey)
		body.setAsideUnless(rawjson.String, hermesMessageTexts...)
		body.setAsideUnless(rawjson.Number, "token_count")
		fillColumns(body, message.Body(raw))
		return []*object{body}
	}
	for _, row := range rows {
		if name := names[row.text("tool_call_id")]; name != "" && row.text("role") == "tool" {
			row.set("tool_name", quote(name))
		}
		row.setAsideUnless(rawjson.String, hermesMessageTexts...)
		row.set(continuesKey, "true")
	}
	if rows[0].drop(continuesKey); reasoning != nil {
		rows[0].set("reasoning", quote(strings.Join(reasoning, "\n\n")))
	}
	rows[0].set(wholeBodyKey, raw)
	return rows
}

// joinSplitMessages is the reverse of [hermesBodies].
func joinSplitMessages(rows []*object) (messages []*object) {
	split := false
	for _, row := range rows {
		if split && row.has(continuesKey) {
			continue
		}
		if split = row.has(wholeBodyKey) && row.object(wholeBodyKey).text("role") != ""; split {
			whole := row.object(wholeBodyKey)
			for _, key := range []string{"id", "session_id", "timestamp", "active", "compacted"} {
				whole.setAsideKeys(key)
				whole.set(key, row.get(key))
			}
			row = whole
		}
		messages = append(messages, row)
	}
	return messages
}

func (e *hermesEncoder) appendRow(dst []byte, session string, m *store.Message, body *object) []byte {
	w := rawjson.Begin(dst)
	// Ids are kept so that importing the file here again adds nothing. Hermes makes its own. They are
	// numbers, like its own, only while they rise, since a reader sorts by such ids.
	if n, _ := strconv.ParseInt(m.ID, 10, 53); n > e.lastID && strconv.FormatInt(n, 10) == m.ID {
		w.Int("id", n)
		e.lastID = n
	} else if !body.has(continuesKey) {
		w.String("id", m.ID)
	}
	w.String("session_id", session)
	w.Splice(rawjson.View(body.json()))
	w.Float("timestamp", m.Timestamp)
	w.Int("active", bit(m.State == store.Live))
	w.Int("compacted", bit(m.State == store.Compacted))
	return w.End()
}

// fillColumns gives a message of another app the columns that Hermes shows, where it lacks them.
// A list in "content" stays as it is, with any reasoning that it holds.
func fillColumns(row *object, body message.Body) {
	if row.isList("content") {
		return
	}
	if row.has("content") && !row.has("parts") {
		if calls, _ := body.Counts(); calls == 0 || row.has("tool_calls") {
			return // most messages are in Hermes's shape already
		}
	}
	var said, calls []message.Part
	var reasoning []string
	for _, p := range body.VerbatimParts() {
		switch p.Kind {
		case message.Text, message.Image, message.File, message.Document:
			said = append(said, p)
		case message.Reasoning:
			reasoning = append(reasoning, p.Text)
		case message.ToolCall:
			calls = append(calls, p)
		case message.ToolResult:
			if isToolRole(row.text("role")) && p.Text != "" {
				said = append(said, message.Part{Kind: message.Text, Text: p.Text})
			}
		}
	}
	if !row.has("content") && (said != nil || row.has("parts")) {
		row.set("content", openAIContent(said))
	}
	if reasoning != nil && !row.has("reasoning") && !row.has("reasoning_content") {
		row.set("reasoning", quote(strings.Join(reasoning, "\n\n")))
	}
	if calls != nil && !row.has("tool_calls") {
		row.set("tool_calls", openAICalls(calls))
	}
}

// setAsideKeys renames the members whose keys the format needs for itself.
func (o *object) setAsideKeys(keys ...string) {
	for _, key := range keys {
		if o.has(key) {
			o.setAside(key)
		}
	}
}

// setAsideUnless renames those of these members that are neither of this kind nor null.
func (o *object) setAsideUnless(kind string, keys ...string) {
	for _, key := range keys {
		if found := rawjson.Kind(o.get(key)); found != kind && found != rawjson.Null {
			o.setAsideKeys(key)
		}
	}
}

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

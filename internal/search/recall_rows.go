package search

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/blob"
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/message"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// This file reads the messages that a recall has picked, and the turns around them.

// Turn is one message as plain text. Package store documents its fields.
type Turn struct{ MessageID, Role, Name, Text string }

// The most bytes of text that a result gives, and that a turn beside it does.
const resultBytes, besideBytes = 2000, 400

// row is a message that a recall has looked at.
type row struct {
	seq, session int64
	timestamp    float64

	// The rest is set once it has been read.
	Turn
	state chat.State
	// passes says that it may be a result.
	passes        bool
	before, after *row
	// own is the score of its own words, and focus the byte of its text near which most of that comes from.
	own   float64
	focus int
	// asks says that it has a question, named that its speaker is named in the one being answered, and
	// aside that nobody said it: it is hidden, or a tool's call or output.
	asks, named, aside bool
}

func (r *recall) readRows(best []candidate) {
	r.tx.Query(`SELECT m.seq, m.session, m.timestamp FROM json_each(?) j CROSS JOIN messages m ON m.seq = j.value`, func(found sqlite.Row) {
		r.rows[found.Int(0)] = &row{seq: found.Int(0), session: found.Int(1), timestamp: found.Float(2)}
	}, sqltx.Numbers(seqsOf(best)))
}

func seqsOf(list []candidate) []int64 {
	seqs := make([]int64, len(list))
	for i, c := range list {
		seqs[i] = c.id
	}
	return seqs
}

// readAround reads some messages, and the turn on each side of them, and returns those that had not been read.
// No index leads from a message to its replies, so the reply is looked for among the rows that were stored next.
// The live one is preferred.
func (r *recall) readAround(best []candidate) (all []*row) {
	type link struct{ before, seq, after int64 }
	var links []link
	var seqs []int64
	r.tx.Query(`
		SELECT iif(m.state = 2, m.prev, m.parent), m.seq, (
			SELECT seq FROM (SELECT seq, parent, state FROM messages WHERE seq > m.seq ORDER BY seq LIMIT 8)
			WHERE parent = m.seq ORDER BY state LIMIT 1)
		FROM json_each(?) j CROSS JOIN messages m ON m.seq = j.value`,
		func(found sqlite.Row) {
			l := link{found.Int(0), found.Int(1), found.Int(2)}
			links, seqs = append(links, l), append(seqs, l.before, l.seq, l.after)
		}, sqltx.Numbers(seqsOf(best)))
	seqs = slices.DeleteFunc(seqs, func(seq int64) bool { return r.rows[seq] != nil && r.rows[seq].MessageID != "" })
	slices.Sort(seqs)
	var bodies []string
	r.tx.Query(`
		SELECT m.seq, m.session, m.timestamp, m.id, m.role, m.state, m.body, NOT m.redacted AND`+messageFilters+`
		FROM json_each(?1) j CROSS JOIN messages m ON m.seq = j.value CROSS JOIN sessions s ON s.key = m.session`,
		func(found sqlite.Row) {
			c := sqltx.Columns{Row: found}
			m := &row{seq: c.Int(), session: c.Int(), timestamp: c.Float(), Turn: Turn{MessageID: c.Text(), Role: c.Text()}, state: chat.StateOf(c.Int())}
			bodies, m.passes = append(bodies, c.Text()), c.Bool()
			all, r.rows[m.seq] = append(all, m), m
		}, r.args(sqltx.Numbers(slices.Compact(seqs)))...)
	for i, m := range all {
		if r.scan || blob.IsPacked(bodies[i]) {
			bodies[i] = r.source.CurrentBody(m.seq)
		}
		r.scoreBody(m, message.Body(bodies[i]))
		bodies[i] = ""
	}
	join := func(before, after *row) {
		if before != nil && after != nil {
			if after.before = before; before.after == nil || after.state == chat.Live {
				before.after = after
			}
		}
	}
	for _, l := range links {
		join(r.rows[l.before], r.rows[l.seq])
		join(r.rows[l.seq], r.rows[l.after])
	}
	return all
}

// scoreBody sets a row's text, and all that follows from that.
func (r *recall) scoreBody(m *row, body message.Body) {
	const nearBytes, mostBytes = 40, 64 << 10
	k, text := kindOf(string(body)), body.Text()
	m.Name, m.aside = strings.Clone(body.Name()), k.hidden || k.role == "tool" || k.role == "function" || text == ""
	if text == "" {
		text = strings.Join(slices.Collect(body.SearchTexts()), "\n")
	}
	for range fulltext.Places(m.Name, r.phrases) {
		m.named = !m.aside
	}
	var counts, near [maxPhrases]float64
	last, lastAt, best := -1, 0, 0.0
	for phrase, at := range fulltext.Places(text[:min(len(text), mostBytes)], r.phrases) {
		counts[phrase]++
		here := r.rarity[phrase]
		if last >= 0 && last != phrase && at-lastAt <= nearBytes {
			near[phrase], here = max(near[phrase], min(here, r.rarity[last])), here+r.rarity[last]
		}
		if last, lastAt = phrase, at; here > best {
			best, m.focus = here, at
		}
	}
	class := sizeClass(text, k)
	for i, rarity := range r.rarity {
		m.own += rarity*saturate(counts[i], class) + forNearness*near[i]
	}
	if m.aside {
		m.own *= forAside
	}
	m.asks, m.passes = strings.ContainsAny(text, "?？"), m.passes && text != ""
	m.Text = excerpt(text, m.focus, resultBytes)
}

// excerpt returns about so many bytes of a text, starting a little before one of them.
func excerpt(text string, focus, size int) string {
	from := max(min(focus-size/4, len(text)-size), 0)
	to := min(from+size, len(text))
	for from < to && !utf8.RuneStart(text[from]) {
		from++
	}
	for to > from && to < len(text) && !utf8.RuneStart(text[to]) {
		to--
	}
	part := strings.Clone(text[from:to])
	if from > 0 {
		part = "…" + part
	}
	if to < len(text) {
		part += "…"
	}
	return part
}

// results returns the best of the scored messages, each text once.
func (r *recall) results(scored []candidate, limit int) (results []Recalled) {
	beside := func(m *row, focus int) *Turn {
		if m == nil || m.aside || m.Text == "" || m.state == chat.Removed {
			return nil
		}
		return &Turn{m.MessageID, m.Role, m.Name, excerpt(m.Text, focus, besideBytes)}
	}
	shown := map[[2]string]bool{}
	scored = slices.DeleteFunc(scored, func(c candidate) bool {
		text := [2]string{r.rows[c.id].Role, r.rows[c.id].Text}
		repeated := shown[text]
		shown[text] = true
		return repeated || c.rank == 0
	})
	scored = scored[:min(len(scored), limit)]
	r.readAround(scored)
	for _, c := range scored {
		m := r.rows[c.id]
		found := Recalled{Turn: m.Turn, State: m.state, Timestamp: m.timestamp, Score: c.rank, Before: beside(m.before, resultBytes*2), After: beside(m.after, 0)}
		r.tx.Query(`SELECT id, title FROM sessions WHERE key = ?`, func(s sqlite.Row) { found.SessionID, found.Title = s.Text(0), s.Text(1) }, m.session)
		results = append(results, found)
	}
	return results
}

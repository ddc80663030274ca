package store

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/tokens"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/message"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// maxContextBytes bounds the bodies of a context, whatever its budget.
const maxContextBytes = 24 << 20

// ContextOptions chooses a context. Every field is optional.
type ContextOptions struct {
	// MaxTokens, if not 0, bounds [Context.Tokens].
	MaxTokens int
	// Through is the live message to end with, in place of the newest.
	Through string
}

// Context is what to give a model of a session.
type Context struct {
	// Messages are oldest first, each as [Message.AppendJSON] gives it. The session's system prompt has only
	// a role and content.
	Messages []json.RawMessage `json:"messages"`
	// Tokens is an estimate that errs high, and Truncated says that some live turns did not fit.
	Tokens    int  `json:"tokens"`
	Truncated bool `json:"truncated"`
}

// Context returns a session's system prompt, any summary, and the newest live turns that fit. It leaves out
// hidden and redacted messages, and never parts a tool call from its result. It fails with [ErrInvalid] if the
// system prompt alone does not fit.
func (s *Store) Context(sessionID string, o ContextOptions) (Context, error) {
	return s.ContextOf(sessionID, o, func(message.Part) bool { return true })
}

// ContextOf is [Store.Context] for a caller that sends a model only some kinds of part. Only those for which
// sent is true take from the budget. sent must not use the store.
func (s *Store) ContextOf(sessionID string, o ContextOptions, sent func(message.Part) bool) (Context, error) {
	if o.MaxTokens < 0 {
		return Context{}, ErrInvalid.With("max_tokens must be 1 or more, not %d", o.MaxTokens)
	}
	return view(s, func(tx *tx) (Context, error) {
		session, err := tx.readable(sessionID)
		if err != nil {
			return Context{}, err
		}
		last := session.LastLive
		if o.Through != "" {
			if last, err = tx.liveSeq(session.Key, o.Through); err != nil {
				return Context{}, err
			}
		}
		b := contextBuilder{tx: tx, sent: sent, budget: cmp.Or(o.MaxTokens, math.MaxInt), Context: Context{Messages: []json.RawMessage{}}}
		opening := tx.openingRows(session.Key, last)
		if prompt := session.SystemPrompt; prompt != "" && !b.isPrompt(opening, prompt) {
			b.Messages = append(b.Messages, Text("system", prompt))
			b.Tokens = tokens.Message("", []message.Part{{Kind: message.Text, Text: prompt}})
		}
		after := b.addOpening(opening)
		if b.Tokens > b.budget {
			return Context{}, ErrInvalid.With("max_tokens is %d, but the system prompt alone takes %d", o.MaxTokens, b.Tokens)
		}
		b.addNewest(last, after)
		return b.Context, nil
	})
}

// liveSeq returns the seq of a live message.
func (tx *tx) liveSeq(session int64, id string) (seq int64, err error) {
	err = ErrNotFound.With("there is no message %.60q in this session", id)
	tx.Query(`SELECT seq, state FROM messages WHERE session = ? AND id = ?`, func(r sqlite.Row) {
		if seq, err = r.Int(0), nil; chat.StateOf(r.Int(1)) != Live {
			err = ErrInvalid.With("message %q is %s, not live; read the transcript again", id, chat.StateOf(r.Int(1)))
		}
	}, session, id)
	return seq, err
}

// openingRows returns the seqs of the system messages and summary rows that start a transcript, up to last.
func (tx *tx) openingRows(session, last int64) (seqs []int64) {
	next := map[int64]int64{}
	tx.Query(`
		SELECT prev, seq FROM messages
		WHERE session = ? AND state = 2 AND (compaction IS NOT NULL OR role = 'system' OR role = 'developer')`,
		func(r sqlite.Row) { next[r.Int(0)] = r.Int(1) }, session)
	for seq := int64(0); seq != last && next[seq] != 0 && len(seqs) < len(next); seq = next[seq] {
		seqs = append(seqs, next[seq])
	}
	return seqs
}

type contextBuilder struct {
	Context
	tx     *tx
	sent   func(message.Part) bool
	budget int
	bytes  int
}

// contextRow is a live message with its cost. It has no json or parts if a model is not given it.
type contextRow struct {
	json   json.RawMessage
	parts  []message.Part
	tokens int
}

// read gives the first of some rows, which are newest first.
func (b *contextBuilder) read(rows []pageRow) contextRow {
	m := &rows[0]
	body := message.Body(b.tx.wholeBody(m))
	if body.Hidden() || body.Redacted() {
		return contextRow{}
	}
	if m.Body, m.ParentID = rawjson.Bytes(string(body)), b.tx.parentID(rows); m.progress.Open() {
		m.Draft = b.tx.draftState(m.seq, m.progress)
	}
	parts := body.Parts()
	sent := slices.DeleteFunc(slices.Clone(parts), func(p message.Part) bool { return !b.sent(p) })
	return contextRow{m.AppendJSON(nil), parts, tokens.Message(body.Name(), sent)}
}

// take counts a row in, if it fits.
func (b *contextBuilder) take(row contextRow) bool {
	if b.Tokens+row.tokens > b.budget || b.bytes+len(row.json) > maxContextBytes {
		return false
	}
	b.Tokens, b.bytes = b.Tokens+row.tokens, b.bytes+len(row.json)
	return true
}

// isPrompt reports whether a transcript starts with its own copy of the system prompt.
func (b *contextBuilder) isPrompt(opening []int64, prompt string) bool {
	if opening == nil {
		return false
	}
	first := &b.tx.liveRows(opening[0], 1)[0]
	body := message.Body(b.tx.wholeBody(first))
	return first.Role == "system" && !body.Hidden() && body.Text() == prompt
}

// addOpening adds the opening rows that fit, and returns the seq of the last. A first system message counts
// even if it does not fit, as the system prompt does. A summary's rows from its first use of a tool are turns
// like any other.
func (b *contextBuilder) addOpening(seqs []int64) (last int64) {
	usesTool := func(p message.Part) bool { return p.Kind == message.ToolCall || p.Kind == message.ToolResult }
	for _, seq := range seqs {
		rows := b.tx.liveRows(seq, 1)
		m, row := &rows[0], b.read(rows)
		if slices.ContainsFunc(row.parts, usesTool) {
			break
		} else if !b.take(row) {
			if b.Tokens == 0 && m.Role == "system" && m.parent == 0 {
				b.Tokens = row.tokens
			}
			break
		}
		if last = seq; row.json != nil {
			b.Messages = append(b.Messages, row.json)
		}
	}
	return last
}

// addNewest adds the turns that fit, going back from one row as far as the one after another.
// It reads beyond them only to find the calls of their results.
func (b *contextBuilder) addNewest(from, after int64) {
	const rowsAtOnce = 32
	var fitting []contextRow // newest first
	var pairs transcript.ToolPairs
	var page []pageRow
	for seq := from; seq != after && seq != 0 && (!b.Truncated || pairs.Awaits(len(fitting))); seq, page = page[0].next, page[1:] {
		if len(page) == 0 {
			page = b.tx.liveRows(seq, rowsAtOnce)
		}
		row := b.read(page)
		pairs.Add(row.parts)
		if b.Truncated = b.Truncated || !b.take(row); !b.Truncated {
			fitting = append(fitting, row)
		}
	}
	whole := pairs.AtMost(len(fitting))
	for i, row := range slices.Backward(fitting) {
		if i >= whole {
			b.Tokens -= row.tokens
		} else if row.json != nil {
			b.Messages = append(b.Messages, row.json)
		}
	}
}

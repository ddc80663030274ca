package transcript

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/message"
)

// This file works out the fields of a session that follow from its rows. Nothing else changes them.

// Counts is those fields.
type Counts struct {
	headSeq, lastLive       int64
	headID                  string
	Preview                 string
	previewSeq              int64
	live, stored, toolCalls int
	lastActive              float64
	usage                   Usage
}

// Counts returns the fields as the session has them.
func (s *Session) Counts() Counts {
	return Counts{
		s.HeadSeq, s.LastLive, s.HeadID, s.Preview, s.PreviewSeq,
		s.MessageCount, s.StoredCount, s.ToolCallCount, s.LastActive, UsageOf(&s.Session),
	}
}

// count sets them from the tree.
func (e *Edit) count(live []*Node) {
	s := e.Session
	s.HeadSeq, s.HeadID, s.LastLive = 0, "", 0
	if e.head != nil {
		s.HeadSeq, s.HeadID = e.head.Seq, e.head.ID
	}
	rest := e.outside
	if rest == nil {
		rest = &Counts{lastActive: s.StartedAt}
	}
	s.MessageCount, s.StoredCount, s.ToolCallCount, s.LastActive = rest.live, rest.stored, rest.toolCalls, rest.lastActive
	SetUsage(&s.Session, rest.usage.plus(s.BaseUsage))
	s.addToCounts(e.nodes, live)
	_, previewWasRead := FindSeq(e.nodes, rest.previewSeq)
	if rest.previewSeq != 0 && !previewWasRead && e.hangsFromTop(e.head) {
		return
	}
	s.Preview, s.PreviewSeq = e.env.previewAmong(e.withCovered(live))
	if s.PreviewSeq == 0 && e.outside != nil && rest.previewSeq == 0 && !slices.ContainsFunc(e.nodes, (*Node).isChangedUserTurn) {
		s.Preview = rest.Preview
	} else if s.PreviewSeq == 0 { // A chat that was rewound to nothing keeps a preview, so that it never looks empty.
		oldestFirst := slices.Clone(e.nodes)
		if e.outside != nil {
			oldestFirst = append(oldestFirst, slices.DeleteFunc(e.env.Read.Rows(s), func(n *Node) bool { return e.byID[n.ID] != nil })...)
		}
		slices.SortFunc(oldestFirst, CompareAges)
		oldest, _ := e.env.previewAmong(oldestFirst)
		s.Preview = cmp.Or(oldest, s.Preview)
	}
}

// isChangedUserTurn reports whether an edit has added a user's turn, or changed more of one than its place.
func (n *Node) isChangedUserTurn() bool {
	was := n.stored()
	return (n.Role == "user" || was.Role == "user") && (n.bodies != nil || n.Removed != was.Removed)
}

// addToCounts counts rows, of which some are live.
func (s *Session) addToCounts(stored, live []*Node) {
	for _, n := range stored {
		if s.StoredCount++; s.StoredCount == 1 && !s.Forked {
			s.LastActive = 0
		}
		s.LastActive = max(s.LastActive, n.activeAt())
		SetUsage(&s.Session, UsageOf(&s.Session).plus(n.Usage))
	}
	for _, n := range live {
		s.LastLive, s.MessageCount, s.ToolCallCount = n.Seq, s.MessageCount+1, s.ToolCallCount+n.ToolCalls
	}
}

// openPart returns an edit with no rows yet, whose counts are all outside it. It returns nil if those cannot be taken
// apart: a sum has reached its limit, or an older release made them.
func (env Env) openPart(s *Session) *Edit {
	if max(s.InputTokens, s.OutputTokens, s.CachedTokens) >= message.MaxAmount || s.CostUSD > 1e6 || s.PreviewSeq < 0 {
		return nil
	}
	c := s.Counts()
	c.usage = c.usage.minus(s.BaseUsage)
	return &Edit{Session: s, env: env, tree: newTree(nil), outside: &c}
}

// subtract is the reverse of [Session.addToCounts] for a row as it is stored.
func (c *Counts) subtract(n *Node) {
	if c.stored, c.usage = c.stored-1, c.usage.minus(n.Usage); n.State == chat.Live {
		c.live, c.toolCalls = c.live-1, c.toolCalls-n.ToolCalls
	}
}

func (c *Counts) plausible() bool { return min(c.live, c.stored, c.toolCalls) >= 0 }

// Recount reads every body again, for a session that an older release counted by its own reading.
func (e *Edit) Recount() ChangeSet {
	for _, n := range e.nodes {
		n.Changing().SetContent(ContentOf(e.env.foldedBody(n)))
	}
	return e.Settle().limitedTo(CachesOnly)
}

// activeAt is the time that the row counts for in its session's LastActive. A timestamp far ahead
// of the row's own writing, such as one in milliseconds, would hold the session at the top for ever.
func (m *Row) activeAt() float64 {
	if written := chat.TimeOf(m.Stamp); m.Timestamp > written+chat.Day {
		return written
	}
	return max(m.Timestamp, 0)
}

// withCovered puts the turns that compactions cover before the live ones, so that compacting keeps the preview.
func (e *Edit) withCovered(live []*Node) []*Node {
	if len(e.overlays) == 0 {
		return live
	}
	var covered []*Node
	for n, hiddenBy := e.head, e.layOut(e.head).hiddenBy; n != nil; n = n.parent {
		if hiddenBy[n] != nil && n.overlay == nil {
			covered = append(covered, n)
		}
	}
	slices.Reverse(covered)
	return append(covered, live...)
}

// imagePreview names a chat in which the user has sent images, and no words yet.
const imagePreview = "Image"

// previewAmong returns the preview of the first turn in which a user wrote words and can see them, or had
// them redacted, with its seq. If it finds none, the preview is [imagePreview] or empty.
func (env Env) previewAmong(nodes []*Node) (preview string, seq int64) {
	for _, n := range nodes {
		if n.Role != "user" || n.Removed {
			continue
		}
		body := message.Body(env.foldedBody(n))
		if body.Hidden() {
			continue
		}
		if words := Preview(string(body)); words != "" || body.Redacted() {
			return words, n.Seq
		}
		if slices.ContainsFunc(body.Parts(), func(p message.Part) bool { return p.Kind == message.Image }) {
			preview = imagePreview
		}
	}
	return preview, 0
}

const previewRunes = 120

// Preview returns the start of a body's text, on one line.
func Preview(body string) string { return previewOfText(message.Body(body).Text()) }

func previewOfText(text string) string {
	text = firstRunes(strings.TrimSpace(text), previewRunes)
	return strings.Clone(strings.Join(strings.Fields(text), " "))
}

func firstRunes(text string, n int) string {
	for i := range text {
		if n--; n < 0 && text[i]&0xc0 != 0x80 {
			return text[:i]
		}
	}
	return text
}

// Usage is what a model charged.
type Usage struct {
	InputTokens, OutputTokens, CachedTokens int64
	CostUSD                                 float64
}

// plus adds in whole billionths of a dollar, so that the order of a sum does not matter.
func (u Usage) plus(v Usage) Usage {
	return Usage{
		min(u.InputTokens+v.InputTokens, message.MaxAmount),
		min(u.OutputTokens+v.OutputTokens, message.MaxAmount),
		min(u.CachedTokens+v.CachedTokens, message.MaxAmount),
		min((math.Round(u.CostUSD*1e9)+math.Round(v.CostUSD*1e9))/1e9, message.MaxAmount),
	}
}

func (u Usage) minus(v Usage) Usage {
	return u.plus(Usage{-v.InputTokens, -v.OutputTokens, -v.CachedTokens, -v.CostUSD})
}

// UsageOf returns a session's usage.
func UsageOf(s *chat.Session) Usage {
	return Usage{s.InputTokens, s.OutputTokens, s.CachedTokens, s.CostUSD}
}

// SetUsage is the reverse of [UsageOf].
func SetUsage(s *chat.Session, u Usage) {
	s.InputTokens, s.OutputTokens, s.CachedTokens, s.CostUSD = u.InputTokens, u.OutputTokens, u.CachedTokens, u.CostUSD
}

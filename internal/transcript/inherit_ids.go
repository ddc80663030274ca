package transcript

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
)

// inheritIDs gives each input without an id that of the row which it repeats, so that it becomes
// a version of that row, and a redaction of either reaches both. It looks among the rows that are
// leaving the transcript, and the redacted ones that are not staying in it. Each is taken once.
func (e *Edit) inheritIDs(inputs []Input, leaving, staying []*Node) []Input {
	if !slices.ContainsFunc(inputs, func(in Input) bool { return in.ID == "" }) {
		return inputs
	}
	inputs = slices.Clone(inputs)
	taken := map[string]bool{GapID: true}
	for _, n := range staying {
		taken[n.Base()] = true
	}
	for _, in := range inputs {
		if n := e.peek(in.ID); n != nil {
			taken[n.Base()] = true
		}
	}
	redacted := e.nodes
	if e.window != nil {
		redacted = e.env.Read.Redacted(e.Session)
	}
	for _, n := range redacted {
		if !n.Redacted || taken[n.Base()] {
			continue
		}
		r := e.env.Read.Redaction(n.NameIn(e.Session))
		for i, in := range inputs {
			if in.ID == "" && in.Role == n.Role && (r.erased(in.Body) || r.Digests == nil && e.isInPlaceOf(n, inputs, i)) {
				inputs[i].ID, taken[n.Base()] = n.ID, true
				break
			}
		}
	}
	byText := map[string][]*Node{}
	for _, n := range leaving {
		if !taken[n.Base()] {
			key := n.Role + digest(e.env.CurrentBody(n))
			byText[key] = append(byText[key], n)
		}
	}
	for i, in := range inputs {
		if in.ID != "" {
			continue
		}
		key := in.Role + digest(in.Body)
		if rows := byText[key]; len(rows) > 0 {
			if byText[key] = rows[1:]; e.same(rows[0], in) {
				inputs[i].ID = rows[0].ID
			}
		}
	}
	return inputs
}

// isInPlaceOf reports whether inputs[i] is the redacted row n, going by its neighbours, for when the erased
// text is not known: the next input repeats a reply to n, or n is live and the input before repeats its parent.
func (e *Edit) isInPlaceOf(n *Node, inputs []Input, i int) bool {
	if len(inputs) == 1 {
		return false
	}
	n = e.exactly(n.ID)
	repeats := func(m *Node, at int) bool {
		return m != nil && !m.Redacted && at >= 0 && at < len(inputs) && e.holdsMessage(m, inputs[at])
	}
	return slices.ContainsFunc(e.childrenOf(n), func(child *Node) bool { return repeats(child, i+1) }) ||
		n.State == chat.Live && repeats(n.parent, i-1)
}

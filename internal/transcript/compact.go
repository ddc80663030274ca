package transcript

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/message"
)

// Compact lets a summary stand in for the transcript up to a live message or, with "", for all of it.
// It never parts a tool call from its result.
func (e *Edit) Compact(summary []Input, throughID string, g Guard) (ChangeSet, error) {
	shown := e.layOut(e.head).shown
	through, err := e.compactionEnd(shown, throughID, g)
	if err != nil {
		return ChangeSet{}, err
	}
	covered := e.keepingPairs(shown, slices.Index(shown, through)+1)
	through = shown[covered-1]
	o := e.addOverlay(OverlayRow{ID: e.env.Clock.NewID(), ThroughID: through.ID, Stamp: e.stamp()})
	o.through = through
	last := through
	for _, in := range e.inheritIDs(summary, shown[:covered], shown[covered:]) {
		last = e.addMessage(in, last, o)
	}
	if covered == len(shown) {
		e.head, e.followsSummary = last, true
	}
	return e.commitUndoably().withIDs(o.summary), nil
}

func (e *Edit) compactionEnd(shown []*Node, id string, g Guard) (*Node, error) {
	if id == "" {
		if err := g.require(e.Session, "a compaction without through"); err != nil {
			return nil, err
		}
		if len(shown) == 0 {
			return nil, chat.ErrInvalid.With("session %q has no live message to compact", e.ID)
		}
		return shown[len(shown)-1], nil
	}
	if err := g.Check(e.Session); err != nil {
		return nil, err
	}
	through, err := e.Find(id)
	if err == nil && !slices.Contains(shown, through) {
		err = notLive(through)
	}
	return through, err
}

// keepingPairs moves the end of a compaction from between a tool call and its result. Both stay live, since
// the summary was written without the result. If that would leave nothing to compact, both are covered.
func (e *Edit) keepingPairs(shown []*Node, covered int) int {
	end := covered
	var pairs ToolPairs
	// A result is near its call, but calls that were made together may have any number of results.
	for others := 0; end < len(shown) && others < pairReach; end++ {
		if !hasResult(e.partsOf(shown[end])) {
			others++
		}
	}
	kept := end - covered
	for i := end - 1; i >= 0 && (i >= covered || pairs.Awaits(pairs.AtLeast(kept))); i-- {
		pairs.Add(e.partsOf(shown[i]))
	}
	if earlier := end - pairs.AtLeast(kept); slices.ContainsFunc(shown[:earlier], func(n *Node) bool { return !n.Removed }) || earlier == covered {
		return earlier
	}
	return end - pairs.AtMost(kept)
}

func (e *Edit) partsOf(n *Node) []message.Part {
	if n.Removed {
		return nil
	}
	return message.Body(e.env.Read.Unpack(e.env.Read.PackedBody(n.Seq))).Parts()
}

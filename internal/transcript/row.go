package transcript

import (
	"cmp"

	"github.com/chatkeep/chatkeep/internal/chat"
)

// GapID is the row that stands in for a parent that is missing, as after a purge that had not seen
// its child. Each store makes its own: it is neither exported nor synced.
const GapID = "chatkeep-gap"

// ErrGap refuses a change to that row.
var ErrGap = chat.ErrInvalid.With("this message only marks where others were deleted, and cannot be changed")

// Row is a stored message without its bodies. The schema describes each column.
type Row struct {
	Seq          int64
	ID           string
	ParentSeq    int64
	ParentID     string // known in a tree; under the gap row, the parent that is missing
	Stamp        chat.Stamp
	Source       int64
	Timestamp    float64
	Origin       string
	Home         string
	CompactionID string
	Revision     int
	RevisedStamp chat.Stamp // of the current body
	Progress     Progress
	Removed      bool
	RemovedStamp chat.Stamp
	// KnownRedaction is the stamp of a redaction of its id that its writer knew of, and that therefore spares it.
	KnownRedaction chat.Stamp
	Redacted       bool
	State          chat.State
	Prev           int64
	Role           string
	ToolCalls      int
	Usage          Usage
}

// Revision is one of the bodies that a row has had.
type Revision struct {
	Stamp    chat.Stamp
	Progress Progress
	Content
}

// Node is a row in a tree.
type Node struct {
	Row
	parent   *Node
	children []*Node
	overlay  *Overlay // set on a summary row
	// hasAllChildren says that a window has read them.
	hasAllChildren bool

	// was is the row as it is stored, once an edit has changed it.
	was *Row
	// isNew says that it is not stored yet, and needsSeq that [Edit.Relink] must give it a new seq.
	isNew, needsSeq bool
	// bodies, if not nil, are its new bodies. They follow the first kept of those that are stored.
	bodies []Revision
	kept   int
}

// MessageName is the id that a message's versions share, with the session where it was first written.
type MessageName struct{ Home, ID string }

// Base is the id that all versions of a message share.
func (m *Row) Base() string { return cmp.Or(m.Origin, m.ID) }

// NameIn returns the name of a row of a session, which its copies in forks share.
func (m *Row) NameIn(s *Session) MessageName { return MessageName{cmp.Or(m.Home, s.ID), m.Base()} }

// SetContent takes what the row keeps of a body. A fork's copy was paid for elsewhere.
func (m *Row) SetContent(c Content) {
	m.Role, m.ToolCalls, m.Usage = c.Role, c.ToolCalls, c.Usage
	if m.Home != "" {
		m.Usage = Usage{}
	}
}

// Parent returns the row that n hangs from, or nil.
func (n *Node) Parent() *Node { return n.parent }

// Changing must be called before a stored row's fields are changed. It returns the row.
func (n *Node) Changing() *Row {
	if n.was == nil && !n.isNew {
		n.was = new(n.Row)
	}
	return &n.Row
}

// stored returns the row as a [Reader] knows it.
func (n *Node) stored() *Row { return cmp.Or(n.was, &n.Row) }

// NoMessage is the error for an id that a session lacks.
func NoMessage(s *Session, id string) error {
	return chat.ErrNotFound.With("session %q has no message %.300q", s.ID, id)
}

// Resolve returns the row that a caller means by an id: the live version, or else the row itself.
func (env Env) Resolve(s *Session, id string) (*Node, error) {
	rows := env.Read.Versions(s, id)
	if len(rows) == 0 {
		return nil, NoMessage(s, id)
	}
	for _, n := range rows {
		if n.State == chat.Live {
			return n, nil
		}
	}
	return rows[0], nil
}

// newNode returns the row for a message written now. If original is not nil, the row is a version of it.
func (env Env) newNode(s *Session, in Input, original *Node) *Node {
	c := env.Clock
	n := &Node{isNew: true, Row: Row{ID: in.ID, Seq: c.NextSeq(), Stamp: c.Stamp(s), Timestamp: in.Timestamp, State: chat.Live}}
	if n.ID == "" || n.ID == GapID || original != nil {
		n.ID = c.NewID()
	}
	if original != nil {
		n.Origin, n.Home = original.Base(), original.Home
	} else if s.LacksCompactedTurn && env.endsCompaction(s, in.ID) {
		// Under that very id, the compaction would hide the message and all before it.
		n.ID, n.Origin = c.NewID(), in.ID
	}
	if !in.timed {
		n.Timestamp = c.Seconds()
	}
	// Under a redacted id, the row is written in knowledge of that, and the erased text does not come back.
	if s.HasRedactions || n.Home != "" {
		r := env.Read.Redaction(n.NameIn(s))
		if n.KnownRedaction = r.Stamp; env.mayBeErasedText(s, r, in) {
			n.Redacted, in.Progress, in.Content = true, 0, RedactedContent(in.Role, Usage{})
		}
	}
	n.setRevisions(0, []Revision{{n.Stamp, in.Progress, in.Content}})
	return n
}

// endsCompaction reports whether an id is that of a missing turn at which a compaction ends.
func (env Env) endsCompaction(s *Session, id string) bool {
	for _, o := range env.Read.Overlays(s, PastEveryRow) {
		if o.ThroughID == id && o.ThroughSeq == 0 && id != GapID {
			return true
		}
	}
	return false
}

package transcript

import "github.com/chatkeep/chatkeep/internal/chat"

// ChangeSet is all that an operation has changed in one session.
type ChangeSet struct {
	// Session has its new fields and counts, and Extent says which of them to write.
	Session *Session
	Extent  Extent
	// LiveChanged says that the session needs a new Version.
	LiveChanged bool

	// Erased has the seqs of rows to delete. Only a purge that arrives in a merge has any.
	Erased []int64
	// Erases says that some text must leave the disk.
	Erases   bool
	Rows     []RowChange // parents first
	Overlays []OverlayRow
	// Carriers has the seqs of the rows that must sync again, since a compaction travels with the last row that it covers.
	Carriers []int64
	// Undo, if not nil, takes the operation back.
	Undo *UndoStep

	// IDs has the id of the row that holds each message given, for an operation that takes any.
	IDs []string
}

// Extent says how much of a session a [ChangeSet] concerns.
type Extent int

// The extents.
const (
	Nothing Extent = iota
	// CachesOnly changes only how things are stored and counted, so no other tab or device need hear of it.
	CachesOnly
	// NewRowsOnly is an append, or a draft's patch or seal. The rows carry the head to other devices.
	NewRowsOnly
	// WholeSession may have changed any field.
	WholeSession
)

// RowChange is one row that is new or has changed.
type RowChange struct {
	Was *Row // nil for a new row
	Now *Row
	// LostParent is the id of the missing parent of a row that hangs from the gap.
	LostParent string
	// Bodies, if not nil, are the row's bodies after the first Kept of those that are stored.
	// Kept is either 0 or all of them.
	Bodies []Revision
	Kept   int
}

// IsNews reports whether other devices must hear of a change to a stored row. They work out its state themselves.
func (c RowChange) IsNews() bool {
	return c.Bodies != nil || c.Was.Removed != c.Now.Removed || c.Was.RemovedStamp != c.Now.RemovedStamp
}

// Rearranges reports whether the change does more than add and revise messages, so that a reader who has the
// rest of the session must read that again.
func (c *ChangeSet) Rearranges() bool {
	for _, row := range c.Rows {
		was, now := row.Was, row.Now
		if now.CompactionID != "" || was != nil && (was.Seq != now.Seq || was.State != now.State || was.Prev != now.Prev) {
			return true
		}
	}
	return c.Erases || c.Erased != nil || c.Overlays != nil || c.Undo != nil
}

func (c *ChangeSet) addRow(n *Node) {
	c.Rows = append(c.Rows, RowChange{n.was, &n.Row, n.lostParent(), n.bodies, n.kept})
	was := n.stored()
	looksDifferent := n.bodies != nil || was.Seq != n.Seq || was.State != n.State || was.Prev != n.Prev
	c.LiveChanged = c.LiveChanged || looksDifferent && (was.State == chat.Live || n.State == chat.Live)
}

func (c *ChangeSet) addOverlay(o *Overlay) {
	if o.ThroughSeq = 0; o.through != nil {
		o.ThroughSeq = o.through.Seq
	}
	if o.stored != nil && *o.stored == o.OverlayRow {
		return
	}
	c.Overlays = append(c.Overlays, o.OverlayRow)
	// A new row travels anyway, except to the store that it came from. That has the compaction if the two came together.
	if n := o.through; n != nil && (!n.isNew || n.Source != 0 && o.stored != nil) {
		c.Carriers = append(c.Carriers, o.ThroughSeq)
	}
}

func (c ChangeSet) withIDs(rows []*Node) ChangeSet {
	c.IDs = idsOf(rows)
	return c
}

func (c ChangeSet) limitedTo(extent Extent) ChangeSet {
	c.Extent = min(c.Extent, extent)
	return c
}

func idsOf(nodes []*Node) []string {
	ids := make([]string, len(nodes))
	for i, n := range nodes {
		ids[i] = n.ID
	}
	return ids
}

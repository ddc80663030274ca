package transcript_test

import (
	"fmt"
	"maps"
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// memory is one session in maps: all that the rules need in place of a database.
type memory struct {
	session  transcript.Session
	rows     map[int64]transcript.Row
	bodies   map[int64][]transcript.Revision
	overlays map[string]transcript.OverlayRow
	undo     []transcript.UndoStep
	seq      int64
}

func newMemory() *memory {
	m := &memory{rows: map[int64]transcript.Row{}, bodies: map[int64][]transcript.Revision{}, overlays: map[string]transcript.OverlayRow{}}
	m.session = transcript.Session{Session: chat.Session{ID: "s", Version: "0"}, Key: 1}
	return m
}

func (m *memory) next() int64 { m.seq++; return m.seq }

func (m *memory) open() *transcript.Edit { return m.env().Open(new(m.session)) }

func (m *memory) env() transcript.Env {
	clock := &transcript.Clock{Micros: 1.8e15, NextSeq: m.next, NewID: func() string { return fmt.Sprint("id", m.next()) }}
	return transcript.Env{Read: m, Clock: clock}
}

// write applies a change set, unless the operation failed.
func (m *memory) write(c transcript.ChangeSet, err error) (transcript.ChangeSet, error) {
	if err != nil || c.Extent == transcript.Nothing {
		return c, err
	}
	for _, row := range c.Rows {
		seq := row.Now.Seq
		if m.rows[seq] = *row.Now; row.Bodies != nil {
			m.bodies[seq] = slices.Concat(m.bodies[seq][:row.Kept], row.Bodies)
		}
	}
	for _, o := range c.Overlays {
		m.overlays[o.ID] = o
	}
	if c.Undo != nil {
		m.undo = append(m.undo, *c.Undo)
	}
	if m.session = *c.Session; c.LiveChanged {
		m.session.SetVersion(m.next())
	}
	return c, nil
}

func (m *memory) Rows(*transcript.Session) (nodes []*transcript.Node) {
	for _, seq := range slices.Sorted(maps.Keys(m.rows)) {
		nodes = append(nodes, &transcript.Node{Row: m.rows[seq]})
	}
	return nodes
}

func (m *memory) where(wanted func(*transcript.Node) bool) []*transcript.Node {
	return slices.DeleteFunc(m.Rows(nil), func(n *transcript.Node) bool { return !wanted(n) })
}

func (m *memory) Named(_ *transcript.Session, ids []string) []*transcript.Node {
	return m.where(func(n *transcript.Node) bool { return slices.Contains(ids, n.ID) })
}

func (m *memory) Redacted(*transcript.Session) []*transcript.Node {
	return m.where(func(n *transcript.Node) bool { return n.Redacted })
}

func (m *memory) Branches(_ *transcript.Session, parent int64) []*transcript.Node {
	return m.where(func(n *transcript.Node) bool {
		return n.ParentSeq == parent && (n.State == chat.Rewound || n.State == chat.Removed)
	})
}

func (m *memory) Paths(_ *transcript.Session, from int64, ends []int64, compactionIDs []string) []*transcript.Node {
	wanted := map[int64]bool{}
	for _, n := range slices.Backward(m.Rows(nil)) {
		if wanted[n.Seq] || slices.Contains(ends, n.Seq) || slices.Contains(compactionIDs, n.CompactionID) {
			wanted[n.Seq], wanted[n.ParentSeq] = true, true
		}
	}
	return m.where(func(n *transcript.Node) bool { return wanted[n.Seq] && n.Seq >= from })
}

func (m *memory) Floor(_ *transcript.Session, bound int64, skip int) int64 {
	var ends []int64
	for _, o := range m.overlays {
		if !o.Lifted && o.ThroughSeq <= bound {
			ends = append(ends, o.ThroughSeq)
		}
	}
	if slices.Sort(ends); skip >= len(ends) {
		return 0
	}
	return ends[len(ends)-1-skip]
}

func (m *memory) Overlays(_ *transcript.Session, floor int64) (list []transcript.OverlayRow) {
	newer := false
	for _, o := range slices.SortedFunc(maps.Values(m.overlays), transcript.CompareOverlays) {
		if newer = newer || o.ThroughSeq == floor; newer || o.ThroughSeq >= floor || o.ThroughSeq == 0 {
			list = append(list, o)
		}
	}
	return list
}

func (m *memory) NamedOverlays(s *transcript.Session, ids []string) []transcript.OverlayRow {
	return slices.DeleteFunc(m.Overlays(s, 0), func(o transcript.OverlayRow) bool { return !slices.Contains(ids, o.ID) })
}

func (m *memory) FirstVersion(s *transcript.Session, id string) *transcript.Node {
	return append(m.Versions(s, id), nil)[0]
}

func (m *memory) Versions(s *transcript.Session, id string) []*transcript.Node {
	return slices.DeleteFunc(m.Rows(s), func(n *transcript.Node) bool { return id == "" || n.ID != id && n.Origin != id })
}

func (m *memory) Tail(*transcript.Session, []string) []*transcript.Node { return nil }
func (m *memory) PackedBody(seq int64) string                           { return m.bodies[seq][len(m.bodies[seq])-1].Body }
func (m *memory) Revisions(row *transcript.Row) []transcript.Revision {
	return slices.Clone(m.bodies[row.Seq])
}
func (m *memory) Unpack(body string) string { return body }
func (m *memory) Redaction(transcript.MessageName) transcript.Redaction {
	return transcript.Redaction{}
}
func (m *memory) Damaged(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

package transcript

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
)

// FindStored returns the id of the row that already holds each message, or "" for a new one.
// It fails if an id is in use for another body.
func (env Env) FindStored(s *Session, inputs []Input) ([]string, error) {
	ids := make([]string, len(inputs))
	for i, in := range inputs {
		versions := env.Read.Versions(s, in.ID)
		if len(versions) == 0 {
			continue
		}
		j := slices.IndexFunc(versions, func(n *Node) bool { return env.same(s, n, in) || n.Revision > 1 && env.EverHad(n, in.Body) })
		if j < 0 {
			return nil, chat.ErrIDConflict.With("session %q already has a message %q with another body; use a new id, or revise that message", s.ID, in.ID)
		}
		ids[i] = versions[j].ID
	}
	return ids, nil
}

// AppendAtHead adds the messages for which [Env.FindStored] found no ids. It reads no tree, so it costs the
// same however long the transcript is. The session must be open.
func (env Env) AppendAtHead(s *Session, inputs []Input, ids []string) ChangeSet {
	c := ChangeSet{Session: s, Extent: NewRowsOnly, IDs: ids}
	var added map[string]string
	if len(inputs) > 1 {
		added = map[string]string{}
	}
	for i, in := range inputs {
		if id := added[in.ID]; id != "" {
			ids[i] = id // given twice in this call
		}
		if ids[i] != "" {
			continue
		}
		n := env.newNode(s, in, nil)
		n.ParentSeq, n.Prev = s.HeadSeq, s.LastLive
		row := []*Node{n}
		if s.addToCounts(row, row); s.PreviewSeq == 0 {
			if preview, seq := env.previewAmong(row); seq != 0 || s.Preview == "" {
				s.Preview, s.PreviewSeq = preview, seq
			}
		}
		s.HeadSeq, s.HeadID, s.Stamps.Head, ids[i] = n.Seq, n.ID, n.Stamp, n.ID
		if c.addRow(n); added != nil {
			added[n.Base()] = n.ID
		}
	}
	s.DetachedAt, s.HeadWanted = 0, ""
	return c
}

// Append is [Env.AppendAtHead] for another branch, or an ended session. parentID is nil for the head,
// and "" for a new root.
func (e *Edit) Append(inputs []Input, ids []string, parentID *string) (ChangeSet, error) {
	parent := e.head
	if parentID != nil {
		parent = nil
		if *parentID != "" {
			var err error
			if parent, err = e.Find(*parentID); err != nil {
				return ChangeSet{}, err
			}
		}
	}
	rows, added := make([]*Node, len(inputs)), map[string]*Node{}
	for i, in := range inputs {
		if rows[i] = e.exactly(ids[i]); rows[i] == nil {
			rows[i] = added[in.ID] // given twice in this call
		}
		if rows[i] == nil {
			rows[i] = e.addMessage(in, parent, nil)
			added[rows[i].Base()] = rows[i]
			if parent = rows[i]; !in.Aside {
				e.head = parent
			}
		} else if parentID != nil {
			parent = rows[i]
		}
	}
	e.Reopen(e.env.Clock)
	return e.commit().withIDs(rows), nil
}

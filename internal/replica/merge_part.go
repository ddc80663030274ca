package replica

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// openPart reads as much of the session's tree as the record can reach, or returns nil if that may be all of it.
// Most of what a sync brings is a change to the last few turns, or the next batch of a long session.
func (m *merge) openPart() *transcript.Edit {
	r, s := m.r, m.Session
	deleted := m.erased != nil || s.DeletedAt != 0 || r.Session.DeletedAt != 0
	if s.IsNew() || r.absent || deleted || r.Session.StartedAt != s.StartedAt || r.forked != s.Forked {
		return nil
	}
	stamps := make(map[string]chat.Stamp, len(r.Rows))
	for i := range r.Rows {
		stamps[r.Rows[i].ID] = r.Rows[i].stamp
	}
	news, moves := m.newCompactions()
	if moves || r.Session.HeadID == transcript.GapID || m.hasOrphans() {
		return nil
	}
	ids, compactionIDs := []string{r.Session.HeadID}, []string(nil)
	for _, c := range news {
		ids, compactionIDs = append(ids, c.Through), append(compactionIDs, c.ID)
	}
	fitsTail := news == nil && r.Session.HeadID != ""
	for i := range r.Rows {
		in := &r.Rows[i]
		if ids = append(ids, in.ID); stamps[in.ParentID] == 0 {
			ids = append(ids, in.ParentID)
		}
		fitsTail = fitsTail && in.ParentID != "" && in.CompactionID == ""
	}
	endsHere := func(o transcript.OverlayRow) bool { return stamps[o.ThroughID] != 0 }
	var e *transcript.Edit
	if fitsTail && !slices.ContainsFunc(m.Read.Overlays(s, transcript.PastEveryRow), endsHere) {
		e = m.OpenTail(s, ids)
	}
	if e == nil {
		e = m.OpenLive(s, ids, compactionIDs)
	}
	if !e.IsWhole() && !r.hangsFrom(e, stamps) {
		return nil
	}
	r.Compactions = news
	return e
}

// hasOrphans reports whether rows may hang from the gap, and so be waiting for the record's.
func (m *merge) hasOrphans() bool {
	gap := m.Read.FirstVersion(m.Session, transcript.GapID)
	return gap != nil && (gap.State != chat.Rewound || m.Read.Branches(m.Session, gap.Seq) != nil)
}

// newCompactions returns those of the record's that differ from what is stored, and reports whether a known one
// has another end or another age.
func (m *merge) newCompactions() (news []Compaction, moves bool) {
	var ids []string
	for _, c := range m.r.Compactions {
		ids = append(ids, c.ID)
	}
	stored := map[string]transcript.OverlayRow{}
	for _, o := range m.Read.NamedOverlays(m.Session, ids) {
		o.ThroughSeq = 0
		stored[o.ID] = o
	}
	for _, c := range m.r.Compactions {
		if o, known := stored[c.ID]; o != c.overlay() {
			news, moves = append(news, c), moves || known && (o.Stamp != c.stamp || o.ThroughID != c.Through)
		}
	}
	return news, moves
}

// hangsFrom reports whether the record's rows, whose stamps are given, and its head each have their
// place in a part of a tree, and move none of its rows.
func (r *Record) hangsFrom(e *transcript.Edit, stamps map[string]chat.Stamp) bool {
	for _, n := range e.Nodes() {
		stamps[n.ID] = n.Stamp
	}
	for i := range r.Rows {
		theirs := r.Rows[i].row()
		if parent := stamps[theirs.ParentID]; theirs.ParentID != "" && (parent == 0 || theirs.ParentID == transcript.GapID || parent >= theirs.Stamp) {
			return false
		}
		if n := e.ByID(theirs.ID); n != nil && compareCreations(&theirs, &n.Row) != 0 {
			return false
		}
	}
	// The newest row stands in for a head that is missing. The part is known to have that only if it does so already.
	return r.Session.HeadID == "" || stamps[r.Session.HeadID] != 0 || e.HeadWanted != ""
}

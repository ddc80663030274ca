package replica

import (
	"cmp"
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// mergeRows merges the record's messages into the tree's.
func (m *merge) mergeRows() {
	for i := range m.r.Rows {
		in := &m.r.Rows[i]
		theirs, bodies := in.row(), in.bodies
		theirs.Source = m.source
		if !theirs.Redacted && m.redactsOnArrival(&theirs) {
			theirs.Redacted, theirs.Source = true, 0
		}
		if theirs.Redacted {
			last := bodies[len(bodies)-1]
			bodies = []transcript.Revision{{Content: transcript.RedactedContent(last.Role, last.Usage)}}
		}
		if n := m.edit.ByID(in.ID); n != nil {
			m.mergeRow(n, theirs, bodies)
		} else {
			m.edit.AddRow(theirs, uniteRevisions(bodies))
			m.Added++
		}
	}
}

// redactsOnArrival reports whether a redaction that the store knows reaches one of the record's rows.
func (m *merge) redactsOnArrival(row *transcript.Row) bool {
	home := cmp.Or(row.Home, m.r.Session.ID)
	if _, read := m.redactions[home]; !read {
		m.redactions[home] = m.Redactions(home)
	}
	for _, x := range m.redactions[home] {
		if x.Reaches(row) {
			return true
		}
	}
	return false
}

// compareCreations orders two accounts of how one message was first written. The earlier stands.
func compareCreations(a, b *transcript.Row) int {
	return cmp.Or(cmp.Compare(a.Stamp, b.Stamp), cmp.Compare(a.ParentID, b.ParentID), cmp.Compare(a.Timestamp, b.Timestamp),
		cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Home, b.Home), cmp.Compare(a.CompactionID, b.CompactionID),
		cmp.Compare(a.KnownRedaction, b.KnownRedaction))
}

func (m *merge) mergeRow(n *transcript.Node, theirs transcript.Row, bodies []transcript.Revision) {
	ours := m.WholeRevisions(n)
	moves := compareCreations(&theirs, &n.Row) < 0
	if moves {
		row := n.Move()
		row.Stamp, row.ParentID, row.Timestamp = theirs.Stamp, theirs.ParentID, theirs.Timestamp
		row.Origin, row.Home, row.CompactionID, row.KnownRedaction = theirs.Origin, theirs.Home, theirs.CompactionID, theirs.KnownRedaction
	}
	row := n.Changing()
	mergeField(&row.Removed, &row.RemovedStamp, theirs.Removed, theirs.RemovedStamp, compareBools)
	united := ours
	switch {
	case theirs.Redacted && !n.Redacted:
		m.edit.EraseText(n, bodies[0].Content)
		m.audit(chat.ActionRedact, chat.ReasonUser)
		return
	case theirs.Redacted && bodies[0].Body < ours[0].Body:
		united = bodies
	case !n.Redacted:
		united = uniteRevisions(slices.Concat(ours, bodies))
	}
	if grew := len(united) > len(ours) && slices.Equal(united[:len(ours)], ours); grew && !moves && !n.Progress.Open() {
		m.edit.AddRevisions(n, united[len(ours):]) // so that only these travel on
	} else if moves || !slices.Equal(united, ours) {
		m.edit.SetRevisions(n, united)
	}
}

// uniteRevisions puts bodies in order, and drops those that another makes needless: a draft that
// has since grown, and a body that says the same as the one before it.
func uniteRevisions(all []transcript.Revision) []transcript.Revision {
	if len(all) == 1 {
		return all
	}
	sorted, furthest := make([]*transcript.Revision, len(all)), map[chat.Stamp]transcript.Progress{}
	for i := range all {
		sorted[i] = &all[i]
	}
	slices.SortFunc(sorted, func(a, b *transcript.Revision) int {
		return cmp.Or(cmp.Compare(a.Stamp, b.Stamp), cmp.Compare(a.Progress, b.Progress), cmp.Compare(a.Body, b.Body))
	})
	for _, v := range sorted {
		furthest[v.Stamp] = v.Progress
	}
	sorted = slices.DeleteFunc(sorted, func(v *transcript.Revision) bool { return v.Progress.Open() && v.Progress < furthest[v.Stamp] })
	united := []transcript.Revision{*sorted[0]}
	for _, v := range sorted[1:] {
		last := united[len(united)-1]
		if *v != last && (v.Progress != 0 || last.Progress != 0 || !rawjson.Equal(v.Body, last.Body)) {
			united = append(united, *v)
		}
	}
	return united
}

package store

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// reader gives the rules, the index and a sync what is stored. It never writes.
type reader struct{ *tx }

func (r reader) Rows(s *transcript.Session) []*transcript.Node { return r.nodes(allRows, s.Key) }

const allRows = `SELECT ` + rowColumns + ` FROM messages WHERE session = ?1`

// nodes runs a query for rowColumns, and returns the rows in the order of their seqs.
func (r reader) nodes(sql string, args ...any) (nodes []*transcript.Node) {
	r.Query(sql, collectNodes(&nodes), args...)
	slices.SortFunc(nodes, func(a, b *transcript.Node) int { return cmp.Compare(a.Seq, b.Seq) })
	return nodes
}

func collectNodes(nodes *[]*transcript.Node) func(sqlite.Row) {
	return func(r sqlite.Row) {
		n := new(transcript.Node)
		scanRow(&n.Row, r)
		*nodes = append(*nodes, n)
	}
}

func (r reader) Tail(s *transcript.Session, ids []string) []*transcript.Node {
	ends := []int64{s.HeadSeq}
	for _, id := range ids {
		rows := r.Versions(s, id)
		if len(rows) > 0 && rows[0].Base() != id && rows[0].CompactionID == "" { // no tail has a summary
			rows = append(rows, r.Versions(s, rows[0].Base())...)
		}
		for _, n := range rows {
			ends = append(ends, n.Seq)
		}
	}
	from := slices.Min(ends)
	// No compaction may end inside a tail. Knowing that first saves following a path through all that they cover.
	compactedThrough := r.Floor(s, transcript.PastEveryRow, 0)
	if compactedThrough >= from {
		return nil
	}
	nodes := r.nodes(`
		WITH RECURSIVE tail (at) AS (
			SELECT value FROM json_each(?1)
			UNION
			SELECT parent FROM tail JOIN messages ON seq = at WHERE at >= ?2
		)
		SELECT `+rowColumns+` FROM tail CROSS JOIN messages ON seq = at`, sqltx.Numbers(ends), from)
	// Paths that have not met by then are followed further, a row at a time.
	for steps := 0; len(nodes) > 1 && nodes[1].Seq < from && steps < limits.TailRows; steps++ {
		i, _ := transcript.FindSeq(nodes, from)
		from = nodes[i-1].Seq
		if at, known := transcript.FindSeq(nodes, nodes[i-1].ParentSeq); !known {
			nodes = slices.Insert(nodes, at, r.nodes(`SELECT `+rowColumns+` FROM messages WHERE seq = ?`, nodes[i-1].ParentSeq)...)
		}
	}
	apart := func(n *transcript.Node) bool { return n.Seq < from || n.ParentSeq == 0 }
	if len(nodes) < 2 || nodes[0].Seq >= from || nodes[0].Seq < compactedThrough || slices.ContainsFunc(nodes[1:], apart) {
		return nil
	}
	return nodes
}

func (r reader) Versions(s *transcript.Session, id string) (nodes []*transcript.Node) {
	if chat.CheckID("", id) == nil {
		r.Query(allRows+` AND id = ?2 UNION ALL `+allRows+` AND origin_id = ?2`, collectNodes(&nodes), s.Key, id)
	}
	return nodes
}

func (r reader) FirstVersion(s *transcript.Session, id string) *transcript.Node {
	if chat.CheckID("", id) == nil {
		for _, n := range r.nodes(allRows+` AND id = ?2 UNION ALL `+allRows+` AND origin_id = ?2 LIMIT 1`, s.Key, id) {
			return n
		}
	}
	return nil
}

func (r reader) PackedBody(seq int64) string {
	return r.Text(`SELECT body FROM messages WHERE seq = ?`, seq)
}

func (r reader) CurrentBody(seq int64) string {
	body, _ := r.withPatches(seq, r.Unpack(r.PackedBody(seq)))
	return body
}

func (r reader) Revisions(m *transcript.Row) []transcript.Revision {
	list := r.storedRevisions(m)
	if last := &list[len(list)-1]; m.Progress.Open() {
		if body, reached := r.withPatches(m.Seq, r.Unpack(last.Body)); reached != 0 {
			last.Body, last.Progress = body, reached
		}
	}
	return list
}

// storedRevisions returns a row's packed bodies, oldest first, without a draft's logged patches.
func (r reader) storedRevisions(m *transcript.Row) (list []transcript.Revision) {
	if m.Revision > 1 {
		r.Query(`SELECT stamp, progress, body FROM revisions WHERE message = ? ORDER BY revision`, func(row sqlite.Row) {
			list = append(list, revisionOf(Stamp(row.Int(0)), transcript.Progress(row.Int(1)), row.Text(2)))
		}, m.Seq)
	}
	return append(list, revisionOf(m.RevisedStamp, m.Progress, r.PackedBody(m.Seq)))
}

func revisionOf(stamp Stamp, progress transcript.Progress, body string) transcript.Revision {
	return transcript.Revision{Stamp: stamp, Progress: progress, Content: transcript.Content{Body: body}}
}

// withPatches returns a draft's body with its logged patches, and their progress, which is 0 if it has none.
func (r reader) withPatches(seq int64, body string) (string, transcript.Progress) {
	log := r.draftLog(seq)
	if log.progress == 0 {
		return body, 0
	}
	var lines []byte
	r.Query(`SELECT part, ops FROM draft_patches WHERE message = ? ORDER BY progress, part`, func(row sqlite.Row) {
		if row.Int(0) == 0 {
			lines = append(lines, '\n')
		}
		lines = append(lines, row.Bytes(1)...)
	}, seq)
	body, err := transcript.ReplayPatches(body, append(strings.Split(rawjson.View(lines), "\n"), strings.Split(log.ops, "\n")...))
	if err != nil {
		r.Damaged("a patch to the draft in row %d does not apply: %v", seq, err)
	}
	return body, log.progress
}

// Redaction has the digests if this process has them for the stamp that is stored.
func (r reader) Redaction(name transcript.MessageName) transcript.Redaction {
	stamp := Stamp(r.Int(`SELECT stamp FROM redactions WHERE home = ? AND id = ?`, name.Home, name.ID))
	if known := r.db.recentRedactions[name]; known.Stamp == stamp && stamp != 0 {
		return known
	}
	return transcript.Redaction{MessageName: name, Stamp: stamp}
}

// redactions returns those of the messages that were first written in one session.
func (r reader) redactions(home string) (list []transcript.Redaction) {
	r.Query(`SELECT id, stamp FROM redactions WHERE home = ? ORDER BY id`, func(row sqlite.Row) {
		list = append(list, transcript.Redaction{MessageName: transcript.MessageName{Home: home, ID: row.Text(0)}, Stamp: Stamp(row.Int(1))})
	}, home)
	return list
}

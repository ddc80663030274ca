package store

import (
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// This file reads the parts of a long session's tree. No query here reads more for a longer session. A store has
// no statistics, so without INDEXED BY, SQLite may take the index that has all of a session's rows.

const amongValues = ` IN (SELECT value FROM json_each(?2))`

func (r reader) Named(s *transcript.Session, ids []string) []*transcript.Node {
	if len(ids) == 0 {
		return nil
	}
	return r.nodes(allRows+` AND id`+amongValues, s.Key, sqltx.Strings(ids))
}

func (r reader) Redacted(s *transcript.Session) []*transcript.Node {
	return r.nodes(`SELECT `+rowColumns+` FROM messages INDEXED BY messages_redacted WHERE session = ? AND redacted`, s.Key)
}

func (r reader) Branches(s *transcript.Session, parent int64) []*transcript.Node {
	return r.nodes(allRows+` AND parent = ?2 AND state IN (3, 5)`, s.Key, parent)
}

func (r reader) Paths(s *transcript.Session, from int64, ends []int64, compactionIDs []string) []*transcript.Node {
	return r.nodes(`
		WITH RECURSIVE paths (at) AS (
			SELECT value FROM json_each(?3)
			UNION
			SELECT seq FROM messages WHERE session = ?1 AND compaction`+amongValues+`
			UNION
			SELECT parent FROM paths JOIN messages ON seq = at WHERE at > ?4
		)
		SELECT `+rowColumns+` FROM paths CROSS JOIN messages ON seq = at WHERE +at >= ?4 AND +session = ?1`,
		s.Key, sqltx.Strings(compactionIDs), sqltx.Numbers(ends), from)
}

func (r reader) Floor(s *transcript.Session, bound int64, skip int) int64 {
	return r.Int(`
		SELECT through_seq FROM compactions WHERE session = ? AND through_seq <= ? AND NOT lifted
		ORDER BY through_seq DESC LIMIT 1 OFFSET +?`, s.Key, bound, skip)
}

const (
	overlayColumns = `SELECT id, through, stamp, lifted, lifted_stamp, through_seq FROM compactions`
	overlaysByEnd  = overlayColumns + ` INDEXED BY compactions_by_end WHERE session = ?1`
)

func (r reader) Overlays(s *transcript.Session, floor int64) []transcript.OverlayRow {
	if floor == 0 {
		return r.overlays(overlayColumns+` WHERE session = ?`, s.Key)
	}
	return r.overlays(overlaysByEnd+` AND through_seq = 0 UNION ALL `+overlaysByEnd+` AND through_seq >= ?2 UNION ALL `+
		overlayColumns+` INDEXED BY compactions_by_age WHERE session = ?1 AND through_seq BETWEEN 1 AND ?2 - 1
		AND stamp >= (SELECT min(stamp) FROM compactions INDEXED BY compactions_by_end WHERE session = ?1 AND through_seq = ?2)`,
		s.Key, floor)
}

func (r reader) NamedOverlays(s *transcript.Session, ids []string) []transcript.OverlayRow {
	if len(ids) == 0 {
		return nil
	}
	return r.overlays(overlayColumns+` WHERE session = ?1 AND id`+amongValues, s.Key, sqltx.Strings(ids))
}

// overlays runs a query for overlayColumns, and returns the compactions oldest first.
func (r reader) overlays(sql string, args ...any) (list []transcript.OverlayRow) {
	r.Query(`SELECT * FROM (`+sql+`) ORDER BY +stamp, +id`, func(row sqlite.Row) {
		c := sqltx.Columns{Row: row}
		list = append(list, transcript.OverlayRow{
			ID: c.Text(), ThroughID: c.Text(), Stamp: c.Stamp(), Lifted: c.Bool(), LiftedStamp: c.Stamp(), ThroughSeq: c.Int(),
		})
	}, args...)
	return list
}

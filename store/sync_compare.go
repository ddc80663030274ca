package store

import (
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// comparison finds out, after a pull from an encrypted hub, which of the store's changes the hub needs.
type comparison struct {
	*tx
	link replica.Link
	// exchange is the one that brought the pull.
	exchange string
	// before is the store's position before the merge.
	before int64
	// sent has the headers that were not waiting to be sent then.
	sent map[string]*Record
	// added counts the new rows, and allNew says that the store now has each pulled row just as it came.
	added  int
	allNew bool
}

func (c *comparison) header(id string) *Record { return new(reader{c.tx}.Header(id, -1, false)) }

func (c *comparison) rememberHeader(pulled *Record) {
	id := pulled.Session.ID
	if replica.OnlyHead(pulled) && c.Int(`SELECT 1 FROM changes WHERE session_id = ? AND message = 0 AND (seq <= ? OR source = ?)`,
		id, c.link.Pushed.After, c.link.Source) != 0 {
		c.sent[id] = c.header(id)
	}
}

func (c *comparison) compare(pulled *Record) {
	id := pulled.Session.ID
	verdict := replica.CompareHeaders(c.header(id), pulled, c.sent[id])
	if verdict == replica.HubHasExpired {
		c.recordChange(id, 0)
		return
	}
	for i := 0; i < len(pulled.Rows) && !c.allNew; i++ {
		m := &pulled.Rows[i]
		seq := c.Int(`SELECT m.seq FROM sessions s CROSS JOIN messages m ON m.session = s.key WHERE s.id = ? AND s.hold = ? AND m.id = ?`,
			id, int(transcript.NotHeld), m.ID)
		if seq == 0 {
			verdict = replica.HubIsBehind // it was purged, and the header tells the hub to drop it
			continue
		}
		c.follow(replica.CompareRows(reader{c.tx}.Row(seq), *m), id, seq, m.AppendJSON)
	}
	c.follow(verdict, id, 0, pulled.AppendHeader)
}

// follow acts on the verdict on a message or, with 0, on a header. line gives the hub's version.
func (c *comparison) follow(v replica.Verdict, id string, message int64, line func([]byte) []byte) {
	switch run := &c.db.syncRun; v {
	case replica.HubHasIt:
		args := []any{c.link.Source, c.link.Pushed.After, message, id}
		c.Exec(`UPDATE changes SET source = ?1 WHERE session_id = ?4 AND message = ?3 AND +seq > ?2 AND source != ?1`, args...)
		if message > c.link.Pushed.After {
			c.Exec(`UPDATE messages SET source = ?1 WHERE seq = ?2 AND source != ?1`, c.link.Source, message)
		}
	case replica.HubIsBehind:
		// Each version is answered once, so two devices that could not agree would not go on for ever.
		const most = 100_000
		if run.answered == nil || len(run.answered) == most {
			run.answered = map[uint64]string{}
		}
		version := transcript.HashID(rawjson.View(line([]byte(id))))
		if in, before := run.answered[version]; !before || in == c.exchange {
			run.answered[version] = c.exchange
			c.recordChange(id, message)
		}
	}
}

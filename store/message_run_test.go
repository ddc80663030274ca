package store_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

type insertCounter struct {
	sqlite.Conn
	inserts int
}

func (c *insertCounter) Query(sql string, args []any, each func(sqlite.Row)) error {
	if strings.Contains(sql, "INTO messages ") {
		c.inserts++
	}
	return c.Conn.Query(sql, args, each)
}

func TestMessagesThatShareStatementsAreStoredAsSingleOnesAre(t *testing.T) {
	var messages []json.RawMessage
	for i := range 41 {
		rest := `"content":"text"`
		switch i {
		case 3:
			rest = `"tool_calls":[{"id":"c"}]`
		case 7:
			rest = `"content":"` + strings.Repeat("long ", 5000) + `"`
		case 20:
			rest = `"usage":{"input_tokens":5}` // which no run holds
		}
		messages = append(messages, fmt.Appendf(nil, `{"id":"m%d","timestamp":%d.5,"role":"assistant",%s}`, i, i+1, rest))
	}
	conn := &insertCounter{Conn: storetest.Must(native.Open(native.Memory))}
	together, apart := storetest.On(t, conn, "id"), storetest.New(t)
	for _, s := range []*storetest.Store{together, apart} {
		s.Chat("s", "first")
	}
	conn.inserts = 0
	storetest.Must(together.Append("s", messages, store.AppendOptions{}))
	for i := range messages {
		storetest.Must(apart.Append("s", messages[i:i+1], store.AppendOptions{}))
	}
	const rows = `
		SELECT json_array(session, seq, id, parent, lost_parent, stamp, source, timestamp, origin_id, home, compaction, revision,
			revised_stamp, progress, removed, removed_stamp, redacted, outlives, state, prev, role, tool_calls, input_tokens,
			output_tokens, cached_tokens, cost_usd, hex(body)) FROM messages ORDER BY seq`
	if got, want := together.Texts(rows), apart.Texts(rows); !slices.Equal(got, want) {
		t.Errorf("got  %.200q\nwant %.200q", got, want)
	}
	if conn.inserts != 5 {
		t.Errorf("runs of 20 on both sides of one other message took %d statements", conn.inserts)
	}
}

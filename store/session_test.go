package store_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

func TestTheListIsPinnedFirstThenByActivityEvenWhenTheClockStandsStill(t *testing.T) {
	s := storetest.New(t)
	for _, id := range []string{"a", "b", "c", "d", "e"} {
		s.Chat(id, "hello")
	}
	must(s.Append("b", turns("again"), store.AppendOptions{}))
	must(s.UpdateSession("a", store.Patch{Pinned: new(true)}))
	must(s.UpdateSession("d", store.Patch{Archived: new(true)}))

	var pages []string
	for o := (store.ListOptions{Limit: 3}); ; {
		page := must(s.Sessions(o))
		equal(t, page.Total, 4)
		if pages, o.Cursor = append(pages, ids(page.Sessions)), page.NextCursor; o.Cursor == "" {
			break
		}
	}
	equal(t, pages, []string{"a b e", "c"})
	equal(t, ids(must(s.Sessions(store.ListOptions{Archived: store.IncludeArchived, Offset: 2})).Sessions), "e d c")
	equal(t, ids(must(s.Sessions(store.ListOptions{Archived: store.OnlyArchived})).Sessions), "d")
}

func TestATimestampInMillisecondsDoesNotHoldASessionAtTheTop(t *testing.T) {
	s := storetest.New(t)
	s.Chat("wrong", "")
	message := fmt.Sprintf(`{"role":"user","timestamp":%d}`, s.Now.UnixMilli())
	must(s.Append("wrong", []json.RawMessage{[]byte(message)}, store.AppendOptions{}))
	s.Wait(time.Second)
	s.Chat("right", "a")
	equal(t, ids(must(s.Sessions(store.ListOptions{})).Sessions), "right wrong")
}

func TestRecoveryPrefersASessionWithRowsAndNeverOneThatWasClosed(t *testing.T) {
	s := storetest.New(t)
	for _, id := range []string{"used", "closed", "blank"} {
		must(s.CreateSession(store.NewSession{ID: id, SessionKey: "key"}))
		if id != "blank" {
			must(s.Append(id, turns("a"), store.AppendOptions{}))
		}
	}
	must(s.Rewind("used", "a", s.Seen("used")))
	must(s.EndSession("used", store.ReasonReaped))
	must(s.EndSession("closed", "user_close"))
	equal(t, must(s.Recoverable("key")).ID, "used")
	must(s.DeleteSession("used"))
	equal(t, must(s.Recoverable("key")).ID, "blank")
}

func TestClientsAreListedUntilTheyDetach(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "")
	must(s.Attach("s", "gone"))
	must(s.Attach("s", "here"))
	must(s.Detach("gone"))
	equal(t, must(s.Clients()), []string{"here"})
}

func TestUsageIsCountedOnceHoweverOftenAChatIsForked(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "q")
	reply := `{"role":"assistant","tool_calls":[{},{}],"usage":{"prompt_tokens":10,"completion_tokens":3,"cost":0.1}}`
	for range 3 {
		must(s.Append("s", []json.RawMessage{[]byte(reply)}, store.AppendOptions{ParentID: new("q")}))
	}
	equal(t, must(s.Fork("s", store.ForkOptions{})).ToolCallCount, 2)
	stats := must(s.Stats())
	equal(t, []any{stats.Total, stats.Messages, stats.InputTokens, stats.OutputTokens, stats.CostUSD}, []any{2, 6, int64(30), int64(9), 0.3})
	equal(t, stats.ByDay, []store.Day{{Day: "2027-01-15", Sessions: 2, Messages: 6}})
}

package store_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

func hits(s *storetest.Store, o store.SearchOptions) (all []store.Hit) {
	for {
		page := must(s.Search(o))
		if all, o.Cursor = append(all, page.Results...), page.NextCursor; o.Cursor == "" {
			return all
		}
	}
}

// found returns the sorted ids of the messages that a query finds, with "title" for a title.
func found(s *storetest.Store, query string) string {
	var ids []string
	for _, h := range hits(s, store.SearchOptions{Query: query}) {
		if h.MessageID == "" {
			h.MessageID = "title"
		}
		ids = append(ids, h.MessageID)
	}
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

func say(s *storetest.Store, id, text string) {
	must(s.Append("s", []json.RawMessage{must(json.Marshal(object{"id": id, "role": "user", "content": text}))}, store.AppendOptions{}))
}

func TestQueriesMeanWhatPeopleExpectWithOrWithoutTheIndex(t *testing.T) {
	for _, indexed := range []bool{true, false} {
		s := storetest.New(t)
		s.Chat("s", "")
		for id, text := range map[string]string{
			"cpp": "I write C++ and C#.", "c": "Plain C is fine", "port": "Open the port. Then edit app.config.ts",
			"docker": "docker-compose up --build AND wait", "cafe": "Cafe\u0301 in Straße, ＷＩＤＥ and ΟΔΟΣ 😀",
			"zh": "修改youer服务端的数据库", "split": "数，据", "ja": "東京タワーのｶﾞｲﾄﾞ", "ko": "서울에서 부산까지", "th": "สวัสดีครับ",
			"b64":  "see data:image/png;base64,zebra+QUJD and " + strings.Repeat("aGVsbG8gV29ybGQh", 8) + "/okapi end",
			"path": "/Users/someone/Library/Application/Support/SomeTool/Version2/Caches/heron",
		} {
			say(s, id, text)
		}
		for _, body := range []string{
			`{"id":"call","role":"assistant","reasoning":"ponder","tool_calls":[{"id":"hidden","type":"function","function":{"name":"read_file","arguments":"{\"keyname\":\"line\\nbreak \\u6771\",\"n\":5432}"}}]}`,
			`{"id":"result","role":"tool","content":"{\"keyname\":\"listening\"}"}`,
			`{"id":"parts","role":"assistant","parts":[{"type":"tool-weather","state":"hidden","input":{"id":"osaka"}},{"type":"text","text":"sunny"}]}`,
		} {
			must(s.Append("s", []json.RawMessage{[]byte(body)}, store.AppendOptions{}))
		}
		if !indexed {
			must(0, s.SQL(`PRAGMA query_only = ON`)) // as on a full disk
		}
		for query, want := range map[string]string{
			"C++": "cpp", "c#": "cpp", "c": "c cpp", "port.": "port", "app.config.ts": "port", "ts.app": "", "docker-compose": "docker",
			"--build": "docker", "AND wait": "docker", `"`: "", "*": "", "-c": "", "OR": "", `"open the`: "port", `"the open"`: "",
			"dock*": "docker", "dock": "", `"open th"*`: "port", "plain OR write": "c cpp", "c -plain": "cpp", `c -"is fine" OR`: "",
			"c plain OR docker": "c", "NEAR(a b) t0:x ^": "", "CAFÉ": "cafe", "strasse": "cafe", "wide": "cafe", "οδος": "cafe", "οδοσ": "cafe", "😀": "cafe",
			"数据": "zh", "数": "split zh", "youer": "zh", "改youer服": "zh", "服务端 OR 東京": "ja zh", "ガイド": "ja", "カイト": "", "울에": "ko",
			"\u1109\u1165\u110b\u116e\u11af": "ko", "ัสดี": "th", "zebra": "", "okapi": "", "see end": "b64", "heron": "path",
			"ponder": "call", "read_file": "call", "break": "call", "nbreak": "", "東": "call ja", "5432": "call", "keyname": "", "hidden": "",
			"function": "", "listening": "result", "weather osaka sunny": "parts", `"osaka sunny"`: "", "role": "",
		} {
			if got := found(s, query); got != want {
				t.Errorf("indexed %v: %s found %q, want %q", indexed, query, got, want)
			}
		}
		equal(t, s.Texts(`SELECT indexed > 0 FROM chatkeep`)[0] == "1", indexed)
	}
}

func TestSubstringsAreFoundAsAPlainScanFindsThemAndMarkedInTheSnippet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := storetest.New(t)
		s.Chat("s", "")
		texts := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("数据の한𠀀ก，\n😀x")), 0, 90, -1), 1, 9).Draw(t, "texts")
		query := rapid.StringOfN(rapid.RuneFrom([]rune("数据の한𠀀ก")), 1, 3, -1).Draw(t, "query")
		var want []string
		for i, text := range texts {
			if say(s, fmt.Sprint(i), text); strings.Contains(text, query) {
				want = append(want, fmt.Sprint(i))
			}
		}
		if got := found(s, query); got != strings.Join(want, " ") {
			t.Fatalf("found %q, want %q", got, want)
		}
		for _, h := range hits(s, store.SearchOptions{Query: query}) {
			first := h.Matches[0]
			if marked := string(utf16.Decode(utf16.Encode([]rune(h.Snippet))[first[0]:first[1]])); !strings.HasPrefix(marked, query) {
				t.Fatalf("%q is marked in %q", marked, h.Snippet)
			}
		}
	})
}

func TestPagingReachesEveryMatchOnceInEitherOrder(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", strings.Repeat("=common ", 2300))
	must(s.UpdateSession("s", store.Patch{Title: new("Common ground")}))
	s.Wait(-time.Hour)
	say(s, "best", "common common common")
	for sort, place := range map[store.Sort]int{store.ByRelevance: 1, store.ByNewest: 2301} {
		all := hits(s, store.SearchOptions{Query: "common", Sort: sort, Limit: 143})
		distinct := map[string]bool{}
		for _, h := range all {
			distinct[h.MessageID] = true
		}
		equal(t, []any{len(all), len(distinct), all[place].MessageID}, []any{2302, 2302, "best"})
	}
}

func TestPagingByRelevanceSkipsAndRepeatsNothingWhileTheStoreChanges(t *testing.T) {
	for _, size := range []int{40, 1100} {
		s := storetest.New(t)
		s.Chat("s", strings.Repeat("=cat =dog-dog =cat-cat-cat =dog ", size/4))
		s.Chat("other", "")
		shown := map[string]int{}
		for o := (store.SearchOptions{Query: "cat OR dog", Limit: size / 9}); ; {
			page := must(s.Search(o))
			for _, h := range page.Results {
				shown[h.MessageID]++
			}
			if o.Cursor = page.NextCursor; o.Cursor == "" {
				break
			}
			for _, h := range page.Results[:3] {
				must(s.Redact("s", h.MessageID, store.RedactOptions{Confirm: true}))
			}
			must(s.Append("other", storetest.Turns(strings.Repeat("=cat ", size/2)), store.AppendOptions{}))
			o.Sort = store.ByNewest
			refuses(t, s, store.ErrInvalid, func() error { return errOf(s.Search(o)) })
			o.Sort = ""
		}
		equal(t, []int{len(shown), slices.Max(slices.Collect(maps.Values(shown)))}, []int{size, 1})
	}
}

func TestPagingPassesOverATrashThatHoldsTheBestOrAllOfTheNewestMatches(t *testing.T) {
	for _, trashed := range []int{3, 300, 2500} {
		s := storetest.New(t)
		s.Chat("kept", strings.Repeat("=common ", 1200))
		s.Chat("trashed", strings.Repeat("=common-common ", trashed))
		must(s.DeleteSession("trashed"))
		distinct := map[string]bool{}
		all := hits(s, store.SearchOptions{Query: "common", Limit: 97})
		for _, h := range all {
			distinct[h.MessageID] = h.SessionID == "kept"
		}
		equal(t, []any{len(all), len(distinct), slices.Contains(slices.Collect(maps.Values(distinct)), false)}, []any{1200, 1200, false})
	}
}

func TestOfTwoEqualMatchesTheShorterMessageComesFirstAndThenTheNewer(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "")
	for _, m := range []struct {
		id    string
		words int
	}{{"short", 5}, {"long", 2000}, {"middling", 150}, {"short-and-newer", 5}} {
		say(s, m.id, "heron"+strings.Repeat(" filler", m.words))
	}
	must(s.Revise("s", "middling", store.Text("user", "heron"+strings.Repeat(" filler", 400)), store.ReviseOptions{}))
	var order []string
	for _, h := range hits(s, store.SearchOptions{Query: "heron"}) {
		order = append(order, h.MessageID)
	}
	equal(t, order, []string{"short-and-newer", "short", "middling", "long"})
}

func TestSearchFollowsEveryChangeAndNeverShowsTheTrash(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "a=heron b=heron c=otter")
	must(s.UpdateSession("s", store.Patch{Title: new("Heron")}))
	equal(t, found(s, "heron"), "a b title")
	must(s.Rewind("s", "b", store.Guard{}))
	must(s.Revise("s", "a", store.Text("user", "stoat"), store.ReviseOptions{}))
	must(s.UpdateSession("s", store.Patch{Title: new("Stoat")}))
	equal(t, []string{found(s, "heron"), found(s, "stoat")}, []string{"b", "a title"})
	equal(t, hits(s, store.SearchOptions{Query: "heron OR stoat", State: store.Rewound, SessionID: "s", Role: "assistant"})[0].MessageID, "b")

	must(s.Redact("s", "c", store.RedactOptions{Confirm: true}))
	equal(t, strings.Contains(s.Dump(), "otter"), false)
	must(s.DeleteSession("s"))
	equal(t, found(s, "stoat"), "")
	must(s.RestoreSession("s"))
	equal(t, found(s, "stoat"), "a title")
	must(s.DeleteSession("s"))
	must(0, s.Purge("s"))
	equal(t, strings.Contains(s.Dump(), "stoat") || strings.Contains(s.Dump(), "heron"), false)
}

func TestARevisionThatKeepsTheTextLeavesTheIndexAlone(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "a=heron")
	equal(t, found(s, "heron"), "a")
	index := func() []string { return s.Texts(`SELECT hex(block) FROM message_index_1_data`) }
	before := index()
	must(s.Revise("s", "a", json.RawMessage(`{"role":"user","content":"heron","metadata":{"vote":1}}`), store.ReviseOptions{}))
	equal(t, index(), before)
	equal(t, found(s, "heron"), "a")
}

func TestTheEndOfAVeryLongMessageIsFound(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "")
	say(s, "long", "first "+strings.Repeat("filler ", 600_000)+"last")
	equal(t, found(s, "first last"), "long")
}

func TestADamagedIndexIsNoticedAndRebuilt(t *testing.T) {
	for _, damage := range []string{
		`UPDATE message_index_1_data SET block = zeroblob(length(block)) WHERE id > 10`,
		`DELETE FROM message_index_1_data WHERE id > 10`,
		`INSERT INTO message_index_1 (message_index_1) VALUES ('delete-all')`,
		`INSERT INTO title_index_1 (rowid, t0) VALUES (1, 'stray')`,
	} {
		s := storetest.New(t)
		s.Chat("s", "a=heron")
		must(s.UpdateSession("s", store.Patch{Title: new("Birds")}))
		equal(t, found(s, "heron"), "a")
		must(0, s.SQL(damage))
		if problems := strings.Join(must(s.Check()), "\n"); !strings.Contains(problems, "index") {
			t.Errorf("%s: Check says %q", damage, problems)
		}
		must(0, s.Reindex())
		equal(t, found(s, "heron"), "a")
	}
}

func TestAnIndexFromAnotherReleaseIsRebuiltBeforeItIsTrusted(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "a=heron")
	equal(t, found(s, "heron"), "a")
	must(0, s.SQL(`INSERT INTO message_index_1 (rowid, t0) VALUES (2, 'noreh')`))
	must(0, s.SQL(`UPDATE chatkeep SET indexed = 2, recipe = 'backwards'`))
	for _, unwritable := range []string{"ON", "OFF"} {
		must(0, s.SQL(`PRAGMA query_only = `+unwritable))
		equal(t, []string{found(s, "heron"), found(s, "noreh")}, []string{"a", ""})
	}
}

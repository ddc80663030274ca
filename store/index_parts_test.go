package store_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/faultvfs"
	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

// setLimit changes a limit until the end of a test, which must not be parallel.
func setLimit(t *testing.T, limit *int, value int) {
	usual := *limit
	*limit = value
	t.Cleanup(func() { *limit = usual })
}

func countOf(s *storetest.Store, sql string) int { return must(strconv.Atoi(s.Texts(sql)[0])) }

func partCount(s *storetest.Store) int {
	return countOf(s, `SELECT count(*) FROM search_parts`)
}

var (
	someWords   = strings.Fields("heron herons Otter stoat newt newts migration migrated internationalisation internationalization 数据 据库 café C++ a the")
	someQueries = []string{
		"heron", "otter newt", "stoat OR migration", "the -newt", `"the heron"`, `"a the ne"*`, "inter*", "数据库", "据", "cafe c++", `heron -"a the"`, "herno",
	}
)

// answersOfAHistory writes, changes and erases at random, and returns all that searches say on the way.
// Each search's matches are also compared with a scan of the text.
func answersOfAHistory(t *testing.T, seed uint64) (answers []string, parts int) {
	s, random := storetest.New(t), rand.New(rand.NewPCG(seed, 1))
	text := func() string {
		words := make([]string, random.IntN(1+random.IntN(60)))
		for i := range words {
			words[i] = someWords[random.IntN(len(someWords))]
		}
		return strings.Join(words, " ")
	}
	texts, sessions := map[string]string{}, map[string][]string{}
	body := func(id string) json.RawMessage {
		texts[id] = text()
		return must(json.Marshal(object{"id": id, "role": "user", "content": texts[id]}))
	}
	for step := range 240 {
		id := fmt.Sprint("s", step/20+random.IntN(5))
		mids, known := sessions[id]
		switch choice := random.IntN(16); {
		case !known:
			must(s.CreateSession(store.NewSession{ID: id, Title: "on " + someWords[step%len(someWords)]}))
			sessions[id] = []string{}
		case mids == nil: // it was purged
		case choice == 0:
			must(s.DeleteSession(id))
			must(0, s.Purge(id))
			for _, mid := range mids {
				delete(texts, mid)
			}
			sessions[id] = nil
		case choice == 1:
			must(s.UpdateSession(id, store.Patch{Title: new("now " + someWords[random.IntN(len(someWords))])}))
		case choice == 2 && len(mids) > 0:
			must(s.Redact(id, mids[0], store.RedactOptions{Confirm: true}))
			delete(texts, mids[0])
			sessions[id] = mids[1:]
		case choice < 5 && len(mids) > 0:
			mid := mids[random.IntN(len(mids))]
			must(s.Revise(id, mid, body(mid), store.ReviseOptions{}))
		default:
			for i := range 1 + random.IntN(3) {
				sessions[id] = append(sessions[id], fmt.Sprint("m", step, "-", i))
				must(s.Append(id, []json.RawMessage{body(sessions[id][len(sessions[id])-1])}, store.AppendOptions{}))
			}
		}
		o := store.SearchOptions{Query: someQueries[step%len(someQueries)], Limit: 500, Sort: []store.Sort{store.ByRelevance, store.ByNewest}[step%5/4]}
		page := must(s.Search(o))
		answers = append(answers, fmt.Sprint(page))
		if step%10 == 0 {
			answers = append(answers, string(must(json.Marshal(must(s.Recall(store.RecallOptions{Query: "which heron migrated"}))))))
		}
		var got, want []string
		for _, hit := range page.Results {
			if hit.MessageID != "" {
				got = append(got, hit.MessageID)
			}
		}
		query, _ := fulltext.Parse(o.Query).WithForms()
		for mid, text := range texts {
			if query.Matches(fulltext.One(text)) {
				want = append(want, mid)
			}
		}
		slices.Sort(got)
		slices.Sort(want)
		equal(t, got, want)
	}
	s.MustBeSound()
	return answers, partCount(s)
}

func TestAnswersDoNotDependOnHowTheIndexIsCut(t *testing.T) {
	for seed := range uint64(soak()) {
		want, few := answersOfAHistory(t, seed)
		for _, size := range []int{600, 4000} {
			t.Run(fmt.Sprint(seed, size), func(t *testing.T) {
				setLimit(t, &limits.IndexPartBytes, size)
				got, many := answersOfAHistory(t, seed)
				for i := range want {
					equal(t, got[i], want[i])
				}
				if many <= few {
					t.Fatalf("the index has %d parts, and had %d with the usual limits", many, few)
				}
			})
		}
	}
}

func TestMessagesThatAreIndexedInPiecesMatchAsAScanDoes(t *testing.T) {
	setLimit(t, &limits.IndexPieceBytes, 150)
	for seed := range uint64(soak()) {
		answersOfAHistory(t, seed)
	}
}

// Each rewrite adds a level to the part, and FTS5 has only 64.
func TestAPartHoldsNoErasedWordHoweverOftenItWasRewritten(t *testing.T) {
	const messages = 140
	s := storetest.New(t)
	s.Chat("s", "")
	word := func(i int) string { return fmt.Sprintf("%03dqzheron", i) }
	for i := range messages {
		if say(s, fmt.Sprint("m", i), word(i)); i%7 == 0 {
			hitCount(s, "any") // which makes a segment
		}
	}
	hitCount(s, "any")
	for i := range messages - 1 {
		must(s.Redact("s", fmt.Sprint("m", i), store.RedactOptions{Confirm: true}))
		blocks := strings.Join(s.Texts(`SELECT CAST(block AS TEXT) FROM message_index_1_data`), "")
		equal(t, strings.Count(blocks, "qzheron"), messages-1-i)
	}
}

func TestErasedTextLeavesAnIndexOfManyParts(t *testing.T) {
	setLimit(t, &limits.IndexPartBytes, 4000)
	setLimit(t, &limits.WipeRows, 64)
	eraseAndScan(t, 99, 260)
}

func TestAnErasureFromManyPartsIsFinishedWhereverTheDiskFailsOrLosesPower(t *testing.T) {
	setLimit(t, &limits.IndexPartBytes, 2000)
	setLimit(t, &limits.WipeRows, 16)
	base := history(t)
	for _, w := range []write{
		{target: "DELETE /api/trash", erases: true, readsBack: true, setUp: func(s *storetest.Store) {
			must(s.Append("private", turns("q=more-"+secret), store.AppendOptions{}))
			must(s.UpdateSession("private", store.Patch{Title: new(secret)}))
			equal(t, hitCount(s, secret), 3)
			trashPrivate(s)
		}},
		writes[slices.IndexFunc(writes, func(w write) bool { return w.target == "indexing" })],
	} {
		o := newOrdeal(t, base, w)
		if err := errors.Join(o.cutPower(), o.failEach()); err != nil {
			t.Fatalf("%s: %v", w.target, err)
		}
	}
}

func TestAPurgeRewritesOnlyThePartsThatHeldTheChat(t *testing.T) {
	setLimit(t, &limits.IndexPartBytes, 40_000)
	s, random := mount(t, new(faultvfs.Disk), "id"), rand.New(rand.NewPCG(1, 2))
	for i := range 40 {
		var messages []json.RawMessage
		for range cmp.Or(map[int]int{20: 120}[i], 30) {
			messages = append(messages, prose(random, "heron", 100))
		}
		s.Chat(fmt.Sprint("s", i), "")
		must(s.Append(fmt.Sprint("s", i), messages, store.AppendOptions{}))
	}
	hitCount(s, "heron")
	contents := func() (parts []string) {
		for _, table := range s.Texts(`SELECT name FROM sqlite_schema WHERE name GLOB 'message_index_*_data'`) {
			parts = append(parts, s.Texts(`SELECT group_concat(hex(block)) FROM `+table)...)
		}
		return parts
	}
	for _, id := range []string{"s10", "s20"} {
		before, indexed := contents(), countOf(s, `SELECT indexed FROM chatkeep`)
		must(s.DeleteSession(id))
		must(0, s.Purge(id))
		after := contents()
		changed := slices.DeleteFunc(slices.Clone(before), func(part string) bool { return slices.Contains(after, part) })
		if len(before) < 6 || len(changed) == 0 || len(changed) > 3 {
			t.Errorf("purging %s changed %d of %d parts", id, len(changed), len(before))
		}
		equal(t, countOf(s, `SELECT indexed FROM chatkeep`), indexed)
	}
}

func TestPartsThatErasuresLeaveSmallAreJoined(t *testing.T) {
	setLimit(t, &limits.IndexPartBytes, 4000)
	s := storetest.New(t)
	for i := range 10 {
		s.Chat(fmt.Sprint("kept", i), "heron")
		s.Chat(fmt.Sprint("gone", i), "a b c d e f g h i j k l m n o")
		must(s.DeleteSession(fmt.Sprint("gone", i)))
	}
	before := []int{hitCount(s, "heron"), partCount(s)}
	must(s.EmptyTrash(store.Scope{}))
	equal(t, [][]int{before, {hitCount(s, "heron"), partCount(s)}}, [][]int{{10, 10}, {10, 1}})
	s.MustBeSound()
}

func TestAVeryLongMessageIsFoundInAllItsPiecesAndErased(t *testing.T) {
	setLimit(t, &limits.IndexPieceBytes, 40_000)
	var words []string
	for i := range 20_000 {
		words = append(words, fmt.Sprint("w", i))
	}
	s := storetest.New(t)
	for _, id := range []string{"s", "other"} {
		s.Chat(id, "")
	}
	say(s, "long", strings.Join(words, " "))
	must(s.Append("other", turns("short=w0"), store.AppendOptions{}))
	equal(t, []string{found(s, "w0 w19999"), found(s, "w0 -w19999")}, []string{"long", "short"})
	must(s.Revise("s", "long", store.Text("user", "w0 w19999"), store.ReviseOptions{}))
	equal(t, []string{found(s, "w0 w19999"), found(s, "w500")}, []string{"long", ""})
	must(s.Revise("s", "long", store.Text("user", strings.Join(words, " ")), store.ReviseOptions{}))
	equal(t, found(s, "w500"), "long")
	s.MustBeSound()
	must(s.DeleteSession("s"))
	must(0, s.Purge("s"))
	equal(t, []any{strings.Contains(s.Dump(), "w1"), found(s, "w0")}, []any{false, "short"})
}

func TestAWordThatIsAlsoQuotedCanBePagedThrough(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "a=herons b=herons c=heron")
	o, hits := store.SearchOptions{Query: `heron OR "heron"`, Limit: 1}, 0
	for more := true; more; more = o.Cursor != "" {
		page := must(s.Search(o))
		o.Cursor, hits = page.NextCursor, hits+len(page.Results)
	}
	equal(t, hits, 3)
}

func TestTheCursorOfAnotherQueryDoesNoHarm(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "a=the-heron b=the-heron c=the-herons d=the-herons")
	queries := []string{"heron", "hero*", `"the heron"`, `"the her"*`, "otter", "the OR hero*", "the heron"}
	for _, first := range queries {
		for limit := 1; limit < 4; limit++ {
			cursor := must(s.Search(store.SearchOptions{Query: first, Limit: limit})).NextCursor
			for _, second := range queries {
				if _, err := s.Search(store.SearchOptions{Query: second, Cursor: cursor}); err != nil && !errors.Is(err, store.ErrInvalid) {
					t.Errorf("%s after %s: %v", second, first, err)
				}
			}
		}
	}
}

func TestNoAlternativeInASuggestionComesFromTheTrash(t *testing.T) {
	s := storetest.New(t)
	s.Chat("kept", "heron")
	s.Chat("trashed", "password")
	must(s.DeleteSession("trashed"))
	equal(t, must(s.Search(store.SearchOptions{Query: "herno OR passwrod"})).Suggestion, "heron OR passwrod")
}

func TestAPartHoldsNoTitleThatWasReplacedOrPurged(t *testing.T) {
	s := storetest.New(t)
	for _, id := range []string{"kept", "renamed", "purged"} {
		must(s.CreateSession(store.NewSession{ID: id, Title: id + "heron"}))
	}
	for i := range 200 { // so that those three are in an old segment, which FTS5 does not merge by itself
		must(s.CreateSession(store.NewSession{Title: strings.Repeat(fmt.Sprint(i, " "), 40)}))
	}
	must(s.UpdateSession("renamed", store.Patch{Title: new("otter")}))
	must(s.DeleteSession("purged"))
	must(0, s.Purge("purged"))
	blocks := strings.Join(s.Texts(`SELECT CAST(block AS TEXT) FROM title_index_1_data`), "")
	equal(t, strings.Count(blocks, "heron"), 1)
}

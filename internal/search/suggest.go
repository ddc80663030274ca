package search

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Suggest returns a query's text with the nearest spelling in the index for each word that is not there, or ""
// if that would find nothing either. Words that only the trash has are therefore never shown.
func (x *Index) Suggest(text string, filter Filter, position int64, lags bool) string {
	const maxWords, shortest, longest = 4, 3, 24
	if x.outdated() {
		return ""
	}
	finds := func(text string) bool {
		s, err := New(fulltext.Parse(text), filter, false, "")
		return err == nil && x.Find(s, 1, position, lags).Matches != nil
	}
	tried, words := 0, x.newLookup(messageGroup)
	better := fulltext.Respell(text, func(word string) string {
		wider, _ := fulltext.Parse(word).WithForms()
		if tried == maxWords || utf8.RuneCountInString(word) < shortest || len(word) > longest || words.count(wider.Match(), 1) > 0 {
			return ""
		}
		tried++
		near := words.nearest(word)
		// With OR, the whole may find something although this word does not.
		if near != "" && fulltext.Parse(text).HasAlternatives() && !finds(near) {
			return ""
		}
		return near
	})
	if better == text || !finds(better) {
		return ""
	}
	return better
}

// nearest returns the most used of the words that are fewest slips from another: one, or two in a longer word.
//
// SQLite 3.55 reads a whole index to list a range of its words, so they are asked for one by one: first each
// that one slip would make, and then those in some messages whose words begin alike. Titles are few enough to list.
func (k *lookup) nearest(word string) (best string) {
	const shortestStart, sample, longestClass = 2, 20, 1<<sizeBits - 1
	letters := []rune(word)
	fewest, most := min(2, len(letters)/5+1), int64(0)
	consider := func(parts []*part, where, arg string) {
		uses := map[string]int64{}
		for _, p := range parts {
			k.tx.Query(`SELECT term, doc FROM `+p.table+`_terms WHERE `+where, func(r sqlite.Row) { uses[r.Text(0)] += r.Int(1) }, arg)
		}
		for _, term := range slices.Sorted(maps.Keys(uses)) {
			if slips := fulltext.Slips(word, term); slips < fewest || slips == fewest && uses[term] > most {
				best, fewest, most = term, slips, uses[term]
			}
		}
	}
	ask := func(words []string) {
		consider(k.parts, `term IN (SELECT value FROM json_each(?))`, sqltx.Strings(words))
	}
	starting := func(n int) []int64 {
		return k.newestRowids(fulltext.Parse(string(letters[:n])+"*").Match(), span{through: k.Through}, sample)
	}
	consider(k.partsOf(titleGroup), `term >= ?1 AND term <= ?1 || char(1114111)`, string(letters[:shortestStart]))

	// No word begins with more than n of its letters, which rules out the slips that come later.
	n := len(letters) - 1
	for n >= shortestStart && len(starting(n)) == 0 {
		n--
	}
	ask(slices.DeleteFunc(fulltext.OneSlipFrom(word), func(slipped string) bool {
		return n < len(letters)-1 && strings.HasPrefix(slipped, string(letters[:n+1]))
	}))
	for ; best == "" && n >= shortestStart; n-- {
		start, near := string(letters[:n]), map[string]bool{}
		for _, rowid := range starting(n) {
			if rowid&longestClass == longestClass {
				continue // it may have megabytes
			}
			k.scratch = fulltext.AppendDocument(k.scratch[:0], textsOf(k.source.CurrentBody(rowid>>sizeBits)))
			for token := range strings.FieldsSeq(rawjson.View(k.scratch)) {
				if strings.HasPrefix(token, start) && !near[token] && fulltext.Slips(word, token) <= fewest {
					near[strings.Clone(token)] = true
				}
			}
		}
		ask(slices.Sorted(maps.Keys(near)))
	}
	return best
}

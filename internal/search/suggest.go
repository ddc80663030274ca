package search

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/postings"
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
	tried, words := 0, x.newLookup(messageShelf)
	better := fulltext.Respell(text, func(word string) string {
		wider, _ := fulltext.Parse(word).WithForms()
		if tried == maxWords || utf8.RuneCountInString(word) < shortest || len(word) > longest || len(words.matcher(wider).newestRowids(span{through: x.Through}, 1)) > 0 {
			return ""
		}
		tried++
		near := x.nearest(word)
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
// It looks at each word that one slip would make, and then at those that begin alike.
func (x *Index) nearest(word string) (best string) {
	const shortestStart = 2
	letters := []rune(word)
	fewest, most := min(2, len(letters)/5+1), 0
	consider := func(s shelf, ranges termRanges, wanted func(term string) bool) {
		uses := map[string]int{}
		x.blocksWith(x.catalog().parts[s], ranges, false, func(b block) {
			for l := (postings.List{}); b.Shift(&l); {
				if wanted(l.Term) && fulltext.Slips(word, l.Term) <= fewest {
					uses[strings.Clone(l.Term)] += l.Count()
				}
			}
		})
		for _, term := range slices.Sorted(maps.Keys(uses)) {
			if slips := fulltext.Slips(word, term); slips < fewest || slips == fewest && uses[term] > most {
				best, fewest, most = term, slips, uses[term]
			}
		}
	}
	considerStart := func(s shelf, start string) {
		consider(s, termRanges(nil).with(start, start+afterAllTerms), func(term string) bool { return strings.HasPrefix(term, start) })
	}
	start, slipped := string(letters[:shortestStart]), fulltext.OneSlipFrom(word)
	considerStart(titleShelf, start)
	// Most slips keep the word's start, and one range is faster to read than many.
	others := slices.DeleteFunc(slices.Clone(slipped), func(term string) bool { return strings.HasPrefix(term, start) })
	consider(messageShelf, rangesOf(others).with(start, start+afterAllTerms), func(term string) bool {
		_, found := slices.BinarySearch(slipped, term)
		return found
	})
	for n := len(letters) - 1; best == "" && n >= shortestStart; n-- {
		considerStart(messageShelf, string(letters[:n]))
	}
	return best
}

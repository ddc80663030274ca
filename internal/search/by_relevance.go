package search

import (
	"iter"
	"math"
	"slices"

	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/sqltx"
)

// byRelevance yields every match after a bookmark, best first, each as the bookmark that follows it.
func (f *finder) byRelevance(at bookmark) iter.Seq[bookmark] {
	return func(yield func(bookmark) bool) {
		if at.last == start {
			at.top = f.span.through
		}
		wider, widened := f.withForms()
		unranked, outdated := f.unranked(wider, at.top)
		for ; at.stage <= stageUnranked; at = (bookmark{last: start, stage: at.stage + 1, top: at.top}) {
			var stage iter.Seq[candidate]
			switch {
			case at.stage == stageTitles:
				stage = inOrder(f.titles(wider), at.last)
			case at.stage == stageUnranked:
				stage = inOrder(unranked, at.last)
			case f.indexed > 0 && at.stage == stageExact:
				stage = f.ranked(f.query.Match(), f.query.Phrases(), &at)
			case f.indexed > 0 && widened:
				stage = f.ranked("("+wider.Match()+") NOT ("+f.query.Match()+")", wider.Phrases(), &at)
			default:
				continue
			}
			for at.last = range stage {
				if (at.stage == stageUnranked || !slices.Contains(outdated, at.last.id)) && !yield(at) {
					return
				}
			}
		}
	}
}

// ranked yields the messages that match and pass the filters, best first. It keeps at's window and weights current.
//
// All of them are ranked together, unless every phrase is too common to rank by. Then they come a window at
// a time, newest window first.
func (f *finder) ranked(match string, phrases []fulltext.Phrase, at *bookmark) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		match, in := f.withRole(match), f.span
		in.through = min(in.through, at.top, f.indexed)
		// A query with few matches needs no more than this look.
		var rowids []int64
		if at.weights == nil {
			if rowids = f.messages.newestRowids(match, in, limits.RankWindow); len(rowids) == 0 {
				return
			}
			at.weights, at.ceiling = f.weigh(phrases), in.through
		}
		windowed := !slices.ContainsFunc(at.weights, func(w weight) bool { return w.rarity > 0 })
		for after := at.last; ; after = start {
			switch window := in; {
			case rowids == nil:
				window.from, window.through = max(in.from, at.bottom), min(in.through, at.ceiling)
				rowids = f.messages.rowids(match, window)
			case len(rowids) < limits.RankWindow:
				at.bottom = 0
			case windowed:
				at.bottom = rowids[0] >> sizeBits
			default:
				window.through = rowids[0]>>sizeBits - 1
				rowids = append(f.messages.rowids(match, window), rowids...)
			}
			for c := range f.passing(f.score(rowids, phrases, at.weights), after, f.limit+1) {
				if !yield(c) {
					return
				}
			}
			if at.bottom == 0 {
				return
			}
			at.ceiling, in.through = at.bottom-1, at.bottom-1
			if rowids = f.messages.newestRowids(match, in, limits.RankWindow); len(rowids) == 0 {
				return
			}
		}
	}
}

// weight is what a phrase counts for.
type weight struct {
	// rarity is BM25's inverse document frequency, in 32nds. It is 0 for a phrase that is too common.
	rarity int
	// token is the index of its rarest token. The phrase counts as occurring as often as that does. If it is past
	// the last, as for a prefix, the phrase counts once.
	token int
}

// weightSteps is above any rarity.
const weightSteps = 1024

// commonFrom returns the number of messages past which a word is too common to rank by.
func commonFrom(size int) int { return max(size/4, limits.CommonMessages) }

func inverseFrequency(messages, of int) float64 {
	return math.Log(1 + (float64(max(of-messages, 0))+0.5)/(float64(messages)+0.5))
}

func (f *finder) weigh(phrases []fulltext.Phrase) []weight {
	size := f.messages.size()
	common := commonFrom(size)
	weights := make([]weight, len(phrases))
	for i, p := range phrases {
		if n := f.messages.count(p.Match(), common+1); n <= common {
			weights[i].rarity = 1 + int(32*inverseFrequency(n, size))
		}
		if p.Prefix || len(p.Tokens) > 1 {
			weights[i].token = len(p.Tokens)
		}
		for j, fewest := 0, common+1; !p.Prefix && len(p.Tokens) > 1 && j < len(p.Tokens); j++ {
			if n := f.messages.count(`"`+p.Tokens[j]+`"`, fewest); n < fewest {
				weights[i].token, fewest = j, n
			}
		}
	}
	return weights
}

// halfway has, for each size class, the number of occurrences at which a phrase has half its greatest effect.
// That is BM25's k1, scaled by the square root of the length.
var halfway = [1 << sizeBits]float64{0.85, 1.2, 1.7, 2.4, 3.4, 4.8, 6.8, 9.6}

// score returns the rank of each of some rising rowids, by BM25. Ranks are whole numbers, to keep a cursor short.
func (f *finder) score(rowids []int64, phrases []fulltext.Phrase, weights []weight) []candidate {
	scored, counts := make([]candidate, len(rowids)), make([]float32, len(rowids))
	for i, p := range phrases {
		w := weights[i]
		if w.rarity == 0 || len(rowids) == 0 {
			continue
		}
		// Counting a word shows which matches have it. Those of any other phrase must be looked up, unless all have it.
		has := rowids
		if (len(p.Tokens) > 1 || p.Prefix) && f.query.HasAlternatives() {
			has = f.messages.rowids(p.Match(), span{from: rowids[0] >> sizeBits, through: rowids[len(rowids)-1] >> sizeBits})
		}
		clear(counts)
		isCounted := w.token < len(p.Tokens) && !p.Prefix // the weights may come from another query's cursor
		if isCounted {
			f.messages.addOccurrences(counts, rowids, p.Tokens[w.token], 1)
		}
		for _, form := range p.Forms {
			f.messages.addOccurrences(counts, rowids, form, 0.5)
		}
		for j, rowid := range rowids {
			for len(has) > 0 && has[0] < rowid {
				has = has[1:]
			}
			n := float64(counts[j])
			if !isCounted {
				n = 1
			}
			if len(has) > 0 && has[0] == rowid {
				scored[j].rank += float64(int64(100 * float64(w.rarity) * n / (n + halfway[rowid&(1<<sizeBits-1)])))
			}
		}
	}
	for j, rowid := range rowids {
		// Among equals, the shorter comes first.
		scored[j] = candidate{rowid >> sizeBits, scored[j].rank*(1<<sizeBits) + float64(^rowid&(1<<sizeBits-1))}
	}
	return scored
}

// passing yields, best first, the candidates after one that pass the filters. It looks up only as many as
// it must, starting with about so many.
func (f *finder) passing(all []candidate, after candidate, expected int) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		for take := expected; ; take *= 4 {
			best := bestAfter(all, after, take)
			for some := range slices.Chunk(best, limits.Postings) {
				for _, i := range f.numbers(nil, `SELECT group_concat(j.key)`+listedMessages, f.args(sqltx.Numbers(seqsOf(some)))...) {
					if !yield(some[i]) {
						return
					}
				}
			}
			if len(best) < take {
				return
			}
			after = best[take-1]
		}
	}
}

// bestAfter returns, in order, the first n candidates that come after one. It is fastest if their ids rise.
func bestAfter(all []candidate, after candidate, n int) []candidate {
	best, worst := make([]candidate, 0, min(2*n, len(all))), candidate{rank: -1}
	trim := func() {
		if slices.SortFunc(best, compareCandidates); len(best) >= n {
			best, worst = best[:n], best[n-1]
		}
	}
	for i := len(all) - 1; i >= 0; i-- {
		if c := all[i]; (c.rank > worst.rank || c.rank == worst.rank && c.id > worst.id) && compareCandidates(after, c) < 0 {
			if best = append(best, c); len(best) == 2*n {
				trim()
			}
		}
	}
	trim()
	return best
}

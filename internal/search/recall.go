package search

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/fulltext"
)

// A recall has two steps. The index says which of a question's phrases each message has, which picks a few
// hundred. Those are then read with the turns around them, and scored by all that is known of a chat.

const (
	// maxPhrases is the width of a set of them. Of a longer question, the rarest count.
	maxPhrases = 32
	// picked is how many messages count towards their sessions' scores, and reread how many of those are read.
	picked, reread = 400, 60
)

// The shares of a message's score that come from elsewhere, and the factors that adjust it.
const (
	fromQuestion = 0.7  // the turn before, if that asks something
	fromBefore   = 0.25 // the turn before, otherwise
	fromAfter    = 0.3  // the turn after
	fromFurther  = 0.15 // the turns beyond those
	fromSession  = 0.9
	forNearness  = 0.4 // of two phrases that are a few words apart
	forSpeaker   = 1.6 // who is named in the question
	forDate      = 2.5 // that is named in the question
	forTime      = 1.3 // a turn that says when, if the question asks that
	forAsking    = 0.9 // a turn that is itself a question
	forAside     = 0.4 // a hidden row, or a tool's call or output: once for its words, and once for itself
	forNotShown  = 0.8 // a turn that was rewound or removed
)

// Recalled is a message that may answer a question.
type Recalled struct {
	Turn
	SessionID, Title string
	State            chat.State
	Timestamp, Score float64
	Before, After    *Turn
}

// recall is one question being answered.
type recall struct {
	*finder
	phrases []fulltext.Phrase
	rarity  []float64 // of each phrase
	// matches has, in the order of their rowids, the messages with any phrase.
	matches  []phraseSet
	dates    period
	asksWhen bool
	rows     map[int64]*row // by seq
}

// phraseSet has a bit for each phrase that a message has.
type phraseSet struct {
	rowid int64
	has   uint32
}

// Recall returns the likeliest answers to a question, best first. now is in Unix seconds.
func (x *Index) Recall(question string, filter Filter, limit int, position int64, lags bool, now float64) []Recalled {
	r := &recall{finder: x.newFinder(filter, position, lags), rows: map[int64]*row{}}
	r.dates, r.asksWhen = findPeriod(question, now), asksWhen(question)
	if r.Role == "user" || r.Role == "assistant" {
		r.Role = "" // the words of one may lead to the other's turn
	}
	r.findMatches(fulltext.KeyPhrases(question))
	var best []candidate
	for c := range r.passing(r.firstScores(), start, picked) {
		if best = append(best, c); len(best) == picked {
			break
		}
	}
	r.readRows(best)
	sessions := r.sessionScores(best)
	alone := slices.Clone(best[:min(len(best), limit)]) // so that one busy session cannot take every place
	for i := range best {
		m := r.rows[best[i].id]
		best[i].rank = (best[i].rank + fromSession*sessions[m.session]) * r.dateFactor(m)
	}
	slices.SortFunc(best, compareCandidates)

	var scored []candidate
	r.Role = filter.Role
	for _, m := range r.readAround(append(alone, best[:min(len(best), max(reread, 3*limit))]...)) {
		if m.passes {
			scored = append(scored, candidate{m.seq, r.finalScore(m, sessions[m.session])})
		}
	}
	slices.SortFunc(scored, compareCandidates)
	return r.results(scored, limit)
}

// findMatches asks the index for each phrase. One that is too common to rank by is left out, unless all are.
func (r *recall) findMatches(phrases []fulltext.Phrase) {
	phrases = phrases[:min(len(phrases), 4*maxPhrases)]
	counts, size := make([]candidate, len(phrases)), 0
	if r.indexed > 0 {
		size = r.messages.size()
	}
	for i, p := range phrases {
		if counts[i].id = int64(i); r.indexed > 0 {
			counts[i].rank = float64(r.messages.count(p.Match(), commonFrom(size)+1))
		}
	}
	// This bounds the time: the rarest phrases are taken until they come to so many matches.
	budget := float64(commonFrom(size))
	slices.SortFunc(counts, compareCandidates)
	in := r.span
	in.through = min(in.through, r.indexed)
	for _, c := range slices.Backward(counts) {
		p := phrases[c.id]
		if c.rank == 0 && !r.scan || len(r.phrases) == maxPhrases {
			continue
		}
		if budget -= c.rank; budget >= 0 && c.rank > 0 {
			r.addMatches(r.messages.rowids(r.withRole(p.Match()), in))
		} else if r.matches == nil && c.rank > 0 {
			r.addMatches(r.messages.newestRowids(r.withRole(p.Match()), in, picked))
		}
		r.phrases, r.rarity = append(r.phrases, p), append(r.rarity, inverseFrequency(int(c.rank), max(size, 1)))
	}
	if !r.scan {
		return
	}
	for i, p := range r.phrases {
		found, _ := r.unranked(fulltext.QueryOf(p), r.span.through)
		rowids := make([]int64, 0, len(found))
		for _, c := range found {
			if c.id > r.indexed {
				rowids = append(rowids, c.id<<sizeBits)
			}
		}
		slices.Sort(rowids)
		r.matches = unite(r.matches, rowids, 1<<i)
	}
}

func (r *recall) addMatches(rowids []int64) { r.matches = unite(r.matches, rowids, 1<<len(r.phrases)) }

// unite adds a phrase to the sets of some rising rowids.
func unite(sets []phraseSet, rowids []int64, phrase uint32) []phraseSet {
	united := make([]phraseSet, 0, len(sets)+len(rowids))
	for _, rowid := range rowids {
		for len(sets) > 0 && sets[0].rowid < rowid {
			united, sets = append(united, sets[0]), sets[1:]
		}
		set := phraseSet{rowid, phrase}
		if len(sets) > 0 && sets[0].rowid == rowid {
			set.has, sets = set.has|sets[0].has, sets[1:]
		}
		united = append(united, set)
	}
	return append(united, sets...)
}

// saturate is BM25's effect of so many occurrences in a message of a size class. One in a short message gives 1.
func saturate(n float64, class int64) float64 { return n * (1 + halfway[0]) / (n + halfway[class]) }

func (r *recall) firstScores() []candidate {
	scored := make([]candidate, len(r.matches))
	for i, m := range r.matches {
		scored[i].id = m.rowid >> sizeBits
		for has := m.has; has != 0; has &= has - 1 {
			scored[i].rank += r.rarity[bits.TrailingZeros32(has)]
		}
		scored[i].rank *= saturate(1, m.rowid&(1<<sizeBits-1))
	}
	return scored
}

// sessionScores is BM25 again, with a session as the document and each of its messages as one occurrence.
func (r *recall) sessionScores(best []candidate) map[int64]float64 {
	counts := map[int64]*[maxPhrases]float64{}
	for _, c := range best {
		i, _ := slices.BinarySearchFunc(r.matches, c.id, func(m phraseSet, seq int64) int { return cmp.Compare(m.rowid>>sizeBits, seq) })
		session := r.rows[c.id].session
		if counts[session] == nil {
			counts[session] = new([maxPhrases]float64)
		}
		for has := r.matches[i].has; has != 0; has &= has - 1 {
			counts[session][bits.TrailingZeros32(has)] += saturate(1, r.matches[i].rowid&(1<<sizeBits-1))
		}
	}
	scores := make(map[int64]float64, len(counts))
	sessions := int(r.tx.Int(`SELECT sum(n) FROM totals`))
	for i := range r.phrases {
		with := 0
		for _, count := range counts {
			with += min(int(math.Ceil(count[i])), 1)
		}
		// The picked messages may be only some of those with the phrase, so it counts as no rarer here than among messages.
		rarity := min(inverseFrequency(with, sessions), r.rarity[i])
		for session, count := range counts {
			scores[session] += rarity * saturate(count[i], 0)
		}
	}
	return scores
}

func (r *recall) dateFactor(m *row) float64 {
	if r.dates.holds(m.timestamp) {
		return forDate
	}
	return 1
}

// finalScore counts a message's own words, and a share of those around it: an answer often has none of its question's.
func (r *recall) finalScore(m *row, session float64) float64 {
	score := m.own + fromSession*session
	if b := m.before; b != nil && b.asks {
		score += fromQuestion * b.own
	} else if b != nil {
		score += fromBefore * b.own
	}
	if m.after != nil {
		score += fromAfter * m.after.own
	}
	if m.before != nil && m.before.before != nil {
		score += fromFurther * m.before.before.own
	}
	if m.after != nil && m.after.after != nil {
		score += fromFurther * m.after.after.own
	}
	adjust := func(applies bool, factor float64) {
		if applies {
			score *= factor
		}
	}
	adjust(m.named, forSpeaker)
	adjust(r.asksWhen && saysWhen(m.Text), forTime)
	adjust(m.asks, forAsking)
	adjust(m.aside, forAside)
	adjust(m.state == chat.Rewound || m.state == chat.Removed, forNotShown)
	return math.Round(score*r.dateFactor(m)*1000) / 1000
}

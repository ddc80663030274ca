package search

import (
	"math"
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// lookup reads lists of rowids from the parts of one group, each list once. A query, called match, is in FTS5's syntax.
type lookup struct {
	*Index
	parts []*part
	// known has the matches of each query, and places a word's matches once for each time that they have it.
	known, places map[listName][]int64
	// frequent is the last word that was found in much of a part.
	frequent string
}

type listName struct {
	part  *part
	match string
}

func (x *Index) newLookup(g group) *lookup {
	return &lookup{x, x.partsOf(g), map[listName][]int64{}, map[listName][]int64{}, ""}
}

// numbers runs a query whose one value is a list of whole numbers with commas between, and appends those.
// One text crosses from a host's engine several times as fast as a row for each.
func (x *Index) numbers(list []int64, sql string, args ...any) []int64 {
	x.tx.Query(sql, func(r sqlite.Row) {
		text, n := r.Bytes(0), int64(0)
		for i, c := range text {
			if c != ',' {
				n = n*10 + int64(c-'0')
			}
			if c == ',' || i == len(text)-1 {
				list, n = append(list, n), 0
			}
		}
	}, args...)
	return list
}

// matchesIn returns a part's matches, in rising order.
func (k *lookup) matchesIn(p *part, match string) []int64 {
	list, known := k.known[listName{p, match}]
	if known || p.documents == 0 {
		return list
	}
	// Ranking will want a single word's occurrences, which also give its matches. A frequent word may not be ranked by.
	word := strings.Trim(match, `"`)
	if p.group == messageGroup && !strings.ContainsAny(word, `" `) && word != k.frequent && !fulltext.IsStopWord(word) {
		most := min(int(p.documents)/2+1, limits.Postings)
		if list = k.placesIn(nil, p, word, most, 0); len(list) < most {
			k.places[listName{p, word}] = list
			k.known[listName{p, match}] = slices.Compact(slices.Clone(list))
			return k.known[listName{p, match}]
		}
		k.frequent = word
	}
	list = k.numbers(nil, `SELECT group_concat(rowid) FROM `+p.table+`(?)`, match)
	k.known[listName{p, match}] = list
	return list
}

// placesIn appends a rowid for each of some occurrences of a token in a part.
func (k *lookup) placesIn(list []int64, p *part, token string, limit, offset int) []int64 {
	return k.numbers(list, `SELECT group_concat(doc) FROM (SELECT doc FROM `+p.table+`_places WHERE term = ? LIMIT +? OFFSET +?)`, token, limit, offset)
}

// span is the range of keys that a search looks in.
type span struct {
	from, through int64
	// seqs and blocks, unless nil, rise and are the only ones that can pass the filters.
	seqs, blocks []int64
}

// lastKey is above any key, and is exact as the double that a Durable Object binds.
const lastKey int64 = 1 << 52

// reaches reports whether a part may have keys in the span.
func (in span) reaches(p *part) bool {
	i, _ := slices.BinarySearch(in.seqs, p.first)
	return p.first <= in.through && p.last >= in.from && (in.seqs == nil || i < len(in.seqs) && in.seqs[i] <= p.last)
}

// of returns those of some rising rowids that are in the span.
func (in span) of(rowids []int64) []int64 {
	start, _ := slices.BinarySearch(rowids, in.from<<sizeBits)
	end, _ := slices.BinarySearch(rowids, (in.through+1)<<sizeBits)
	return among(among(rowids[start:max(start, end)], in.seqs, sizeBits), in.blocks, sizeBits+blockBits)
}

// among returns the rowids that are in a list once they lose so many bits, or all if the list is nil. Both rise.
func among(rowids, list []int64, bits int) (kept []int64) {
	if list == nil {
		return rowids
	}
	for _, rowid := range rowids {
		for len(list) > 0 && list[0] < rowid>>bits {
			list = list[1:]
		}
		if len(list) > 0 && list[0] == rowid>>bits {
			kept = append(kept, rowid)
		}
	}
	return kept
}

// rowids returns all that match, in rising order.
func (k *lookup) rowids(match string, in span) []int64 { return k.newestRowids(match, in, math.MaxInt) }

// newestRowids is [lookup.rowids] for just the last so many.
func (k *lookup) newestRowids(match string, in span, n int) []int64 {
	lists, total := make([][]int64, len(k.parts)), 0
	for i := len(k.parts) - 1; i >= 0 && total < n; i-- {
		if in.reaches(k.parts[i]) {
			found := in.of(k.matchesIn(k.parts[i], match))
			lists[i] = found[max(len(found)-(n-total), 0):]
			total += len(lists[i])
		}
	}
	return slices.Concat(lists...)
}

// count returns how many documents match, up to a limit.
func (k *lookup) count(match string, limit int) (n int) {
	for i := len(k.parts) - 1; i >= 0 && n < limit; i-- {
		if list, known := k.known[listName{k.parts[i], match}]; known {
			n += len(list)
		} else {
			n += int(k.tx.Int(`SELECT count(*) FROM `+k.parts[i].table+`(?)`, match))
		}
	}
	return min(n, limit)
}

// size returns how many documents there are.
func (k *lookup) size() (n int) {
	for _, p := range k.parts {
		n += int(p.documents)
	}
	return n
}

// addOccurrences adds an amount to the count of each of some rising rowids, for each time that its message has a token.
func (k *lookup) addOccurrences(counts []float32, rowids []int64, token string, amount float32) {
	var places []int64
	for _, p := range k.parts {
		at, _ := slices.BinarySearch(rowids, p.first<<sizeBits)
		hasMore := func() bool { return at < len(rowids) && rowids[at]>>sizeBits <= p.last }
		for offset := 0; hasMore() && (offset == 0 || len(places) == limits.Postings); offset += limits.Postings {
			var known bool
			if places, known = k.places[listName{p, token}]; !known {
				places = k.placesIn(nil, p, token, limits.Postings, offset)
			}
			for _, rowid := range places {
				for at < len(rowids) && rowids[at] < rowid {
					at++
				}
				if at < len(rowids) && rowids[at] == rowid {
					counts[at] += amount
				}
			}
		}
	}
}

package search

import (
	"math"
	"slices"

	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/postings"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// matcher finds the documents of one shelf that match a query.
type matcher struct {
	*lookup
	// all must each match, by any one of their phrases, and none must not.
	all  [][]*phraseMatches
	none []*phraseMatches
	// except, unless nil, must not match either.
	except *matcher
}

func (k *lookup) matcher(q fulltext.Query) *matcher {
	k.read(append(slices.Concat(q.Groups()...), q.Excluded()...))
	group := func(phrases []fulltext.Phrase) (group []*phraseMatches) {
		for _, p := range phrases {
			group = append(group, k.phrase(p))
		}
		return group
	}
	m := &matcher{lookup: k, none: group(q.Excluded())}
	for _, phrases := range q.Groups() {
		m.all = append(m.all, group(phrases))
	}
	return m
}

// inParts returns the matches in a range of parts, taken as one.
func (m *matcher) inParts(from, to int) (rowids []int64) {
	either := func(group []*phraseMatches) []int64 {
		var lists [][]int64
		for _, phrase := range group {
			for part := from; part < to; part++ {
				if found := m.matchesIn(phrase, part); len(found) > 0 {
					lists = append(lists, found)
				}
			}
		}
		return postings.Unite(lists)
	}
	for i, group := range m.all {
		if i == 0 {
			rowids = either(group)
		} else {
			rowids = postings.Intersect(rowids, either(group), 0)
		}
		if len(rowids) == 0 {
			return nil
		}
	}
	if m.except != nil {
		rowids = postings.Select(rowids, m.except.inParts(from, to), 0, false)
	}
	if m.none != nil {
		rowids = postings.Select(rowids, either(m.none), 0, false)
	}
	return rowids
}

// acrossParts returns the matches on a shelf where one document has several parts.
func (m *matcher) acrossParts() []int64 { return m.inParts(0, len(m.parts)) }

// span is the range of keys that a search looks in.
type span struct {
	from, through int64
	// seqs and blocks, unless nil, rise and are the only ones that can pass the filters.
	seqs, blocks []int64
}

// of returns those of some rising rowids that are in the span.
func (in span) of(rowids []int64) []int64 {
	start, _ := slices.BinarySearch(rowids, in.from<<sizeBits)
	end, _ := slices.BinarySearch(rowids, (in.through+1)<<sizeBits)
	if rowids = rowids[start:max(start, end)]; in.seqs != nil {
		rowids = postings.Select(rowids, in.seqs, sizeBits, true)
	}
	if in.blocks != nil {
		rowids = postings.Select(rowids, in.blocks, sizeBits+blockBits, true)
	}
	return rowids
}

// rowids returns all that match, in rising order.
func (m *matcher) rowids(in span) []int64 { return m.newestRowids(in, math.MaxInt) }

// newestRowids is [matcher.rowids] for just the last so many.
func (m *matcher) newestRowids(in span, n int) []int64 {
	lists, total := make([][]int64, len(m.parts)), 0
	for i := len(m.parts) - 1; i >= 0 && total < n; i-- {
		if p := m.parts[i]; p.first <= in.through && p.last >= in.from {
			found := in.of(m.inParts(i, i+1))
			lists[i] = found[max(len(found)-(n-total), 0):]
			total += len(lists[i])
		}
	}
	return slices.Concat(lists...)
}

// numbers runs a query whose values are lists of whole numbers, with commas between and perhaps in brackets,
// and appends those. One text crosses from a host's engine several times as fast as a row for each.
func (x *Index) numbers(list []int64, sql string, args ...any) []int64 {
	x.tx.Query(sql, func(r sqlite.Row) {
		text, n := r.Bytes(0), int64(0)
		for i, c := range text {
			if c >= '0' && c <= '9' {
				n = n*10 + int64(c-'0')
			}
			if c == ',' || i == len(text)-1 {
				list, n = append(list, n), 0
			}
		}
	}, args...)
	return list
}

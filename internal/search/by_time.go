package search

import (
	"iter"
	"slices"
)

// byTime yields a page of matches after a candidate and one more, newest first. It visits the blocks of
// seqs in the order of their newest timestamps, until no other can have a match for the page.
func (f *finder) byTime(after candidate) iter.Seq[bookmark] {
	q, _ := f.withForms()
	found, outdated := f.unranked(q, f.span.through)
	found = slices.Collect(inOrder(append(found, f.titles(q)...), after))
	from, before := f.times()
	for visited, take := 0, 8; f.indexed > 0; visited, take = visited+take, take*8 {
		// As a candidate, a block is the newest message that it could hold.
		blocks := f.candidates(`
			SELECT block << 8 | 255, newest FROM search_times WHERE newest >= ?1 AND oldest < ?2 AND oldest <= ?3
				AND block BETWEEN CAST(?4 AS INTEGER) >> 8 AND CAST(?5 AS INTEGER) >> 8
			ORDER BY newest DESC, block DESC LIMIT +?6 OFFSET +?7`, from, before, after.rank, f.span.from, f.span.through, take, visited)
		var numbers []int64
		for _, b := range blocks {
			if len(found) <= f.limit || compareCandidates(b, found[f.limit]) < 0 {
				numbers = append(numbers, b.id>>blockBits)
			}
		}
		if numbers == nil {
			break
		}
		in := f.span.within(numbers, blockBits)
		slices.Sort(numbers)
		in.blocks, in.through = numbers, min(in.through, f.indexed)
		more := f.candidatesAmong(f.messages.rowids(f.withRole(q.Match()), in), `SELECT m.seq, m.timestamp`+listedMessages+`
				AND (m.timestamp, m.seq) < (?12, ?13) ORDER BY m.timestamp DESC, m.seq DESC LIMIT +?14`,
			after.rank, after.id, f.limit+1+len(outdated))
		found = append(found, slices.DeleteFunc(more, func(c candidate) bool { return slices.Contains(outdated, c.id) })...)
		if slices.SortFunc(found, compareCandidates); len(numbers) < take {
			break
		}
	}
	return func(yield func(bookmark) bool) {
		for _, c := range found {
			if !yield(bookmark{last: c}) {
				return
			}
		}
	}
}

package postings

import "slices"

// TagBits is how many of the lowest bits of a document's id are the caller's own. The rest is its key, which
// no two documents share.
const TagBits = 3

// Set is a set of documents. The zero value is empty.
type Set struct {
	least int64
	bits  []byte
}

// SetOf returns the set of the documents with some keys.
func SetOf(keys []int64) Set {
	if len(keys) == 0 {
		return Set{}
	}
	s := Set{least: slices.Min(keys)}
	s.bits = make([]byte, (slices.Max(keys)-s.least)/8+1)
	for _, key := range keys {
		s.bits[(key-s.least)/8] |= 1 << ((key - s.least) & 7)
	}
	return s
}

// Has reports whether the document with an id is in the set.
func (s Set) Has(id int64) bool {
	n := uint64(id>>TagBits - s.least)
	return n/8 < uint64(len(s.bits)) && s.bits[n/8]>>(n&7)&1 != 0
}

func (s Set) overlaps(first, last int64) bool {
	return last>>TagBits >= s.least && first>>TagBits < s.least+8*int64(len(s.bits))
}

// The functions below take rising ids and give rising ids. They change no argument, but may return one.

// Intersect returns those of a that, with an offset added, are in b.
func Intersect(a, b []int64, offset int64) []int64 {
	kept, n := make([]int64, min(len(a), len(b))+1), 0
	for i, j := 0, 0; i < len(a) && j < len(b); {
		// Without a branch on the order, which a processor could not predict.
		gap := a[i] + offset - b[j]
		notBefore, notAfter := int(uint64(^gap)>>63), int(uint64(gap-1)>>63)
		kept[n] = a[i]
		i, j, n = i+notAfter, j+notBefore, n+notAfter&notBefore
	}
	return kept[:n]
}

// Select returns those of a that, less so many of their lowest bits, are in b, or else those that are not.
func Select(a, b []int64, bits int, in bool) (kept []int64) {
	for _, id := range a {
		for len(b) > 0 && b[0] < id>>bits {
			b = b[1:]
		}
		if (len(b) > 0 && b[0] == id>>bits) == in {
			kept = append(kept, id)
		}
	}
	return kept
}

// Unite returns the ids that are in any of some lists, none of which is empty.
func Unite(lists [][]int64) []int64 {
	if len(lists) == 0 {
		return nil
	} else if len(lists) == 1 {
		return lists[0]
	}
	total, least, most := 0, lists[0][0], int64(0)
	for _, ids := range lists {
		total, least, most = total+len(ids), min(least, ids[0]), max(most, ids[len(ids)-1])
	}
	all := make([]int64, 0, total)
	least, most = least>>TagBits, most>>TagBits
	if most-least > 16*int64(total) {
		for _, ids := range lists {
			all = append(all, ids...)
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
	// Where the keys are dense, marking each in a table is faster than sorting.
	tags := make([]byte, most-least+1)
	for _, ids := range lists {
		for _, id := range ids {
			tags[id>>TagBits-least] = 1 + byte(id&(1<<TagBits-1))
		}
	}
	for i, tag := range tags {
		if tag != 0 {
			all = append(all, (least+int64(i))<<TagBits|int64(tag-1))
		}
	}
	return all
}

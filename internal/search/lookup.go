package search

import (
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/postings"
)

// lookup reads lists from the parts of one shelf, each once. It decodes only those that a search gets to.
type lookup struct {
	*Index
	parts []*part
	// terms is by token, or by a prefix and a star. phrases is by [fulltext.Phrase.Key].
	terms   map[string]*termLists
	phrases map[string]*phraseMatches
}

// termLists has, for each part, the list of a token or those of all tokens with a prefix.
type termLists struct {
	inPart     [][]*storedList // nil if there is none at all
	withPlaces bool
}

type storedList struct {
	postings.List
	postings.Documents
}

func (x *Index) newLookup(s shelf) *lookup {
	return &lookup{x, x.catalog().parts[s], map[string]*termLists{}, map[string]*phraseMatches{}}
}

// termsOf returns the keys in [lookup.terms] of a phrase's tokens.
func termsOf(p fulltext.Phrase) []string {
	if !p.Prefix {
		return p.Tokens
	}
	terms := slices.Clone(p.Tokens)
	terms[len(terms)-1] += "*"
	return terms
}

// rangesOf covers some sorted terms. Those that start alike, as most forms of a word do, are seldom more than
// a block apart, and share a range.
func rangesOf(terms []string) (ranges termRanges) {
	const alike = 4
	for start, end := 0, 1; start < len(terms); end++ {
		if first := terms[start]; end == len(terms) || len(first) < alike || !strings.HasPrefix(terms[end], first[:alike]) {
			ranges, start = ranges.with(first, terms[end-1]), end
		}
	}
	return ranges
}

// read gets the lists that some phrases need and that it lacks, in one statement.
func (k *lookup) read(phrases []fulltext.Phrase) {
	var tokens, prefixes []string
	withPlaces := false
	for _, p := range phrases {
		inOrder := len(p.Tokens) > 1
		for _, term := range slices.Concat(termsOf(p), p.Forms) {
			if known := k.terms[term]; known != nil && (known.withPlaces || !inOrder) {
				continue
			}
			k.terms[term], withPlaces = &termLists{withPlaces: inOrder}, withPlaces || inOrder
			if prefix, is := strings.CutSuffix(term, "*"); !is {
				tokens = append(tokens, term)
			} else if !slices.Contains(prefixes, prefix) {
				prefixes = append(prefixes, prefix)
			}
		}
	}
	slices.Sort(tokens)
	ranges := rangesOf(tokens)
	for _, prefix := range prefixes {
		ranges = ranges.with(prefix, prefix+afterAllTerms)
	}
	sound := true
	k.blocksWith(k.parts, ranges, withPlaces, func(b block) {
		at := 0
		for k.parts[at].id != b.part {
			at++
		}
		var l postings.List
		for left := tokens; len(left)+len(prefixes) > 0; {
			if prefixes == nil {
				b.SkipTowards(left[0])
			}
			if !b.Shift(&l) {
				sound = sound && len(b.Docs) == 0
				break
			}
			for len(left) > 0 && left[0] < l.Term {
				left = left[1:]
			}
			if len(left) > 0 && left[0] == l.Term {
				k.keep(l.Term, at, l)
				left = left[1:]
			}
			for _, prefix := range prefixes {
				if strings.HasPrefix(l.Term, prefix) {
					k.keep(prefix+"*", at, l)
				}
			}
		}
	})
	if !sound {
		k.damaged()
	}
}

func (k *lookup) keep(term string, part int, l postings.List) {
	t, kept := k.terms[term], &storedList{List: postings.List{Docs: slices.Clone(l.Docs)}}
	if t.withPlaces {
		kept.Places = slices.Clone(l.Places)
	}
	if t.inPart == nil {
		t.inPart = make([][]*storedList, len(k.parts))
	}
	t.inPart[part] = append(t.inPart[part], kept)
}

// lists returns a term's lists in a part, decoded.
func (k *lookup) lists(t *termLists, part int) []*storedList {
	if t.inPart == nil {
		return nil
	}
	for _, l := range t.inPart[part] {
		if l.IDs == nil && (!l.Decode(l.List) || len(l.IDs) == 0) {
			k.damaged()
		}
	}
	return t.inPart[part]
}

// rowidsOf returns the documents of a part that have any of some terms.
func (k *lookup) rowidsOf(part int, terms ...*termLists) []int64 {
	var all [][]int64
	for _, t := range terms {
		for _, l := range k.lists(t, part) {
			all = append(all, l.IDs)
		}
	}
	return postings.Unite(all)
}

// phraseMatches has the documents with a phrase, part by part.
type phraseMatches struct {
	// terms must be in a row if inOrder is set. Otherwise they are a word's forms, and any will do.
	terms   []*termLists
	inOrder bool
	rowids  [][]int64
	known   []bool
}

// phrase must follow [lookup.read].
func (k *lookup) phrase(p fulltext.Phrase) *phraseMatches {
	key := p.Key()
	if k.phrases[key] == nil {
		m := &phraseMatches{inOrder: len(p.Tokens) > 1, rowids: make([][]int64, len(k.parts)), known: make([]bool, len(k.parts))}
		for _, term := range slices.Concat(termsOf(p), p.Forms) {
			if t := k.terms[term]; t.inPart != nil || m.inOrder {
				m.terms = append(m.terms, t)
			}
		}
		k.phrases[key] = m
	}
	return k.phrases[key]
}

// matchesIn returns the documents of a part that have a phrase.
func (k *lookup) matchesIn(m *phraseMatches, part int) []int64 {
	switch {
	case m.known[part]:
	case m.inOrder:
		m.rowids[part] = k.inARow(m.terms, part)
	default:
		m.rowids[part] = k.rowidsOf(part, m.terms...)
	}
	m.known[part] = true
	return m.rowids[part]
}

// inARow returns the documents of a part that have some terms one after another.
func (k *lookup) inARow(terms []*termLists, part int) []int64 {
	rowids := k.rowidsOf(part, terms[0])
	for _, t := range terms[1:] {
		rowids = postings.Intersect(rowids, k.rowidsOf(part, t), 0)
	}
	if len(rowids) == 0 {
		return nil
	}
	placesOf := func(t *termLists) (places []int64) {
		lists := k.lists(t, part)
		if len(lists) == 1 {
			places = make([]int64, 0, len(lists[0].Places)) // each takes a byte or more
		}
		for _, l := range lists {
			places = l.AppendPlaces(places, rowids)
		}
		if len(lists) > 1 {
			slices.Sort(places)
		}
		return places
	}
	starts := placesOf(terms[0])
	for i := 1; i < len(terms) && len(rowids) > 0; i++ {
		starts, rowids = postings.Intersect(starts, placesOf(terms[i]), int64(i)), nil
		for _, place := range starts {
			if rowid := place >> postings.PlaceBits; rowids == nil || rowids[len(rowids)-1] != rowid {
				rowids = append(rowids, rowid)
			}
		}
	}
	return rowids
}

// count returns how many documents have a phrase, up to a limit.
func (k *lookup) count(p fulltext.Phrase, limit int) (n int) {
	k.read([]fulltext.Phrase{p})
	m := k.phrase(p)
	for part := 0; part < len(k.parts) && n < limit; part++ {
		if len(m.terms) == 1 && len(m.terms[0].inPart[part]) == 1 {
			n += m.terms[0].inPart[part][0].Count() // without decoding
		} else {
			n += len(k.matchesIn(m, part))
		}
	}
	return min(n, limit)
}

// addOccurrences adds an amount to the count of each of some rising rowids, for each time that its message has a
// token. The token has been read.
func (k *lookup) addOccurrences(counts []float32, rowids []int64, token string, amount float32) {
	t, at := k.terms[token], 0
	for part, p := range k.parts {
		if t.inPart == nil || at == len(rowids) {
			return
		} else if p.last < rowids[at]>>sizeBits {
			continue
		}
		for _, l := range k.lists(t, part) {
			for i, rowid := range l.IDs {
				for at < len(rowids) && rowids[at] < rowid {
					at++
				}
				if at < len(rowids) && rowids[at] == rowid {
					counts[at] += amount * float32(l.Counts[i])
				}
			}
		}
	}
}

package fulltext

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Query is a parsed search. Any text is a query.
type Query struct {
	// all must each match, by any one of their phrases.
	all [][]Phrase
	// none must not match.
	none []Phrase
}

// Phrase is tokens in a row. A word with punctuation inside, or a run of CJK, is one too.
type Phrase struct {
	Tokens []string
	Prefix bool // the last token may go on
	// IsWord says that it is one token, unquoted and whole. Forms are what else that may then be written as.
	IsWord bool
	Forms  []string
}

// Parse reads words, "phrases", OR, -word and prefix*. An unclosed quote runs to the end.
func Parse(text string) Query {
	var q Query
	either, afterWord := false, false
	for {
		if text = strings.TrimLeftFunc(text, unicode.IsSpace); text == "" {
			break
		}
		// One hyphen excludes. Two start a command's flag.
		excluded := text[0] == '-' && !strings.HasPrefix(text, "--")
		if excluded {
			text = text[1:]
		}
		var term string
		var quoted bool
		term, quoted, text = cutTerm(text)
		if term == "OR" && !quoted && !excluded && afterWord && strings.TrimSpace(text) != "" {
			either, afterWord = true, false
			continue
		}
		p := phraseOf(term, quoted)
		switch {
		case p.Tokens == nil:
			continue
		case excluded:
			q.none = append(q.none, p)
		case either:
			q.all[len(q.all)-1] = append(q.all[len(q.all)-1], p)
		default:
			q.all = append(q.all, []Phrase{p})
		}
		either, afterWord = false, !excluded
	}
	return q
}

func isQuote(r rune) bool { return r == '"' || r == '“' || r == '”' }

// cutTerm returns the first word or quoted phrase, with any star after it.
func cutTerm(text string) (term string, quoted bool, rest string) {
	first, size := utf8.DecodeRuneInString(text)
	if !isQuote(first) {
		end := strings.IndexFunc(text, func(r rune) bool { return unicode.IsSpace(r) || isQuote(r) })
		if end < 0 {
			end = len(text)
		}
		return text[:end], false, text[end:]
	}
	end := strings.IndexFunc(text[size:], isQuote)
	if end < 0 {
		return text[size:], true, ""
	}
	_, closing := utf8.DecodeRuneInString(text[size+end:])
	if end += size + closing; strings.HasPrefix(text[end:], "*") {
		end++
	}
	return text[size:end], true, text[end:]
}

func phraseOf(term string, quoted bool) (p Phrase) {
	s := scanner{text: term}
	for s.next() {
		p.Tokens = append(p.Tokens, string(s.token))
	}
	p.Prefix = strings.HasSuffix(term, "*") && s.last == letter
	p.IsWord = len(p.Tokens) == 1 && s.last == letter && !quoted && !p.Prefix
	return p
}

// Empty reports whether the query asks for nothing, and so matches nothing.
func (q Query) Empty() bool { return len(q.all) == 0 }

// QueryOf returns the query for one phrase.
func QueryOf(p Phrase) Query { return Query{all: [][]Phrase{{p}}} }

// Phrases returns what the query looks for, each once. They are in the order written.
// A word is not the same as its quotation, so that [Query.WithForms] leaves as many.
func (q Query) Phrases() (list []Phrase) {
	for _, p := range slices.Concat(q.all...) {
		if !slices.ContainsFunc(list, func(known Phrase) bool { return known.IsWord == p.IsWord && known.Match() == p.Match() }) {
			list = append(list, p)
		}
	}
	return list
}

// HasAlternatives reports whether the query has an OR.
func (q Query) HasAlternatives() bool {
	return slices.ContainsFunc(q.all, func(either []Phrase) bool { return len(either) > 1 })
}

// Excluded returns the phrases that must not match.
func (q Query) Excluded() []Phrase { return q.none }

// Match returns the phrase in FTS5's syntax.
func (p Phrase) Match() string {
	match := `"` + strings.Join(p.Tokens, " ") + `"`
	if p.Prefix {
		return match + "*"
	} else if len(p.Forms) > 0 {
		return `(` + match + ` OR "` + strings.Join(p.Forms, `" OR "`) + `")`
	}
	return match
}

// Match returns the query in FTS5's syntax. Tokens hold no quote, so nothing typed can change its shape.
// A query of one phrase gives the same text as that phrase.
func (q Query) Match() string {
	join := func(terms []string, operator string) string {
		slices.Sort(terms)
		if terms = slices.Compact(terms); len(terms) == 1 {
			return terms[0]
		}
		return "(" + strings.Join(terms, operator) + ")"
	}
	either := func(phrases []Phrase) string {
		terms := make([]string, len(phrases))
		for i, p := range phrases {
			terms[i] = p.Match()
		}
		return join(terms, " OR ")
	}
	groups := make([]string, len(q.all))
	for i, phrases := range q.all {
		groups[i] = either(phrases)
	}
	match := join(groups, " AND ")
	if q.none != nil {
		match += " NOT " + either(q.none)
	}
	return match
}

// Matches reports whether a document with these texts matches, as the index would.
func (q Query) Matches(texts iter.Seq[string]) bool {
	return q.IsMetBy(func(phrases []Phrase) bool {
		for text := range texts {
			for range occurrences(text, phrases) {
				return true
			}
		}
		return false
	})
}

// IsMetBy reports whether a document matches, given a function that says whether it has any of some phrases.
func (q Query) IsMetBy(hasAny func([]Phrase) bool) bool {
	return !q.Empty() && !slices.ContainsFunc(q.all, func(p []Phrase) bool { return !hasAny(p) }) && !hasAny(q.none)
}

// occurrence is the bytes of one match, and the index of its phrase.
type occurrence struct{ phrase, start, end int }

// occurrences yields each match of any phrase in text, in the order of their ends.
func occurrences(text string, phrases []Phrase) iter.Seq[occurrence] {
	// partial is a phrase of which some tokens have matched.
	type partial struct{ phrase, matched, start int }
	return func(yield func(occurrence) bool) {
		partials, ahead := make([]partial, 0, 8), skipper{starts: startsOf(phrases)}
		for s := (scanner{text: text, token: make([]byte, 0, 32)}); s.next(); {
			for i := range phrases {
				partials = append(partials, partial{i, 0, s.start})
			}
			unfinished := partials[:0]
			for _, p := range partials {
				phrase := &phrases[p.phrase]
				want, last := phrase.Tokens[p.matched], p.matched == len(phrase.Tokens)-1
				got := rawjson.View(s.token)
				if last && phrase.Prefix {
					got = got[:min(len(got), len(want))]
				}
				if got != want && (phrase.Forms == nil || !slices.Contains(phrase.Forms, got)) {
					continue
				}
				if p.matched++; !last {
					unfinished = append(unfinished, p)
				} else if !yield(occurrence{p.phrase, p.start, s.end}) {
					return
				}
			}
			if partials = unfinished; len(partials) > 0 {
				continue
			} else if s.last == letter {
				ahead.skip(&s)
			} else if len(phrases) == 1 {
				s.skipHan(phrases[0].Tokens[0])
			}
		}
	}
}

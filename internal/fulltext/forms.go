package fulltext

import (
	"slices"
	"strings"
	"sync"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// The index holds words as they were written, so a query lists a word's other forms instead. They are made
// by trying endings on its stem, and the Snowball stemmer decides which of those are the same word.

var endings = strings.Split(",e,s,es,ed,ing,ings,ly,er,ers,ion,ions,ation,ations,ment,ments,al,ive,ful,ness", ",")

// irregular has the forms that no ending gives, with the plain form first. It leaves out those that are
// more often another word, such as "left".
const irregular = `become became,begin began begun,break broke broken,bring brought,build built,buy bought,catch caught,
child children,choose chose chosen,come came,die dying,tie tying,
draw drew drawn,drink drank,drive drove driven,eat ate eaten,fall fell fallen,
feel felt,fight fought,find found,fly flew flown,forget forgot forgotten,get got gotten,give gave given,go goes went gone,
grow grew grown,hear heard,hide hid hidden,hold held,index indices,keep kept,know knew known,lose lost,make made,man men,
mean meant,meet met,pay paid,ride rode ridden,run ran,say said,see saw seen,sell sold,send sent,sing sang sung,sit sat,
sleep slept,speak spoke spoken,spend spent,stand stood,swim swam,take took taken,teach taught,tell told,think thought,
throw threw thrown,understand understood,wear wore worn,win won,woman women,write wrote written`

// otherForms returns what else an English word may be written as. Most of the results are no real word.
func otherForms(word string) (forms []string) {
	if len(word) < 2 || IsStopWord(word) || strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return nil
	}
	stem := stemOf(word)
	plain := word
	group := specialWords()[word]
	if byStem := specialWords()[stem]; group == nil && len(byStem) > 0 && byStem[0] == stem {
		group = byStem
	}
	if group != nil {
		forms, plain, stem = slices.Clone(group), group[0], stemOf(group[0])
	}
	try := func(form string) {
		if !slices.Contains(forms, form) && !IsStopWord(form) && stemOf(form) == stem {
			forms = append(forms, form)
		}
	}
	for _, ending := range endings {
		try(stem + ending)
	}
	root, last := stem[:len(stem)-1], stem[len(stem)-1:]
	for _, form := range []string{
		stem + "d", stem + last + "ed", stem + last + "ing", root + "y", root + "ying", root + "ing", root + "ion", // hoped, running, try, hoping
		plain + "s", strings.TrimSuffix(plain, "s"), // where the stem is much shorter than the word
	} {
		try(form)
	}
	return slices.DeleteFunc(forms, func(form string) bool { return form == word })
}

// IsStopWord reports whether a token is an English word that says little of a text's subject, such as "the".
func IsStopWord(token string) bool {
	group, has := specialWords()[token]
	return has && group == nil
}

// specialWords has the group of each irregular form, and nil for each stop word.
var specialWords = sync.OnceValue(func() map[string][]string {
	words := map[string][]string{}
	for line := range strings.SplitSeq(irregular, ",") {
		group := strings.Fields(line)
		for _, word := range group {
			words[word] = group
		}
	}
	for _, word := range strings.Fields(stopWords) {
		words[word] = nil
	}
	return words
})

// stopWords also has what is left of "don't" and its like, which the tokenizer splits.
const stopWords = " a about after again all also am an and any are as at be because been before being between both but by can could" +
	" d did didn do does doesn doing don down during each ever few for from had has have having he her here hers herself him" +
	" himself his how i if in into is isn it its itself just ll m many me might more most much my myself no nor not now of off on" +
	" once only or other our ours ourselves out over own re s same shall she should so some such t than that the their theirs" +
	" them themselves then there these they this those through to too under until up ve very was wasn we were what when where" +
	" which while who whom why will with would you your yours yourself "

func stemOf(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// WithForms returns the query in which each unquoted English word also finds its other forms, and whether
// there are any. A word that is excluded stays exact.
func (q Query) WithForms() (wider Query, widened bool) {
	wider.none = q.none
	for _, phrases := range q.all {
		phrases = slices.Clone(phrases)
		for i, p := range phrases {
			if p.IsWord {
				phrases[i].Forms = otherForms(p.Tokens[0])
				widened = widened || len(phrases[i].Forms) > 0
			}
		}
		wider.all = append(wider.all, phrases)
	}
	return wider, widened
}

package search

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/fulltext"
)

// period is the time that a question names. The zero value is none.
type period struct {
	from, to float64 // in Unix seconds
	// month, if not 0, stands for that month of any year.
	month time.Month
}

// People tell of a thing some days after it happened, and a day in UTC is not the user's.
const daysBefore, daysAfter = 1, 7

func (p period) holds(seconds float64) bool {
	if p.month != 0 {
		monthOf := func(seconds float64) time.Month { return time.Unix(int64(seconds), 0).UTC().Month() }
		return monthOf(seconds) == p.month || monthOf(seconds-daysAfter*chat.Day) == p.month
	}
	return seconds >= p.from && seconds < p.to
}

var months = strings.Fields("january february march april may june july august september october november december")

// daysAgo has the first and last day that a phrase may mean.
var daysAgo = map[string][2]float64{
	"today": {1, 0}, "yesterday": {2, 0}, "this week": {7, 0}, "last week": {14, 1}, "this month": {31, 0}, "last month": {62, 1},
	"今天": {1, 0}, "昨天": {2, 0}, "上周": {14, 1}, "上个月": {62, 1},
}

// findPeriod reads "7 May 2023", "May 7, 2023", "2023-05-07", "2023年5月", "in May", "2023", "last week" and their like.
func findPeriod(question string, now float64) (p period) {
	question = strings.ToLower(question)
	var year, month, day int
	words := strings.FieldsFunc(question, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	number := func(i, least, most int) int {
		if i >= 0 && i < len(words) {
			if n, _ := strconv.Atoi(strings.TrimRight(words[i], "stndrh")); n >= least && n <= most {
				return n
			}
		}
		return 0
	}
	for i, word := range words {
		if n := number(i, 1990, 2100); n != 0 && year == 0 {
			if year = n; month == 0 {
				month, day = number(i+1, 1, 12), number(i+2, 1, 31)
			}
		} else if n := slices.Index(months, word) + 1; n != 0 && month == 0 {
			d := max(number(i-1, 1, 31), number(i+1, 1, 31))
			// These two are also verbs.
			if word != "may" && word != "march" || d != 0 || number(i+1, 1990, 2100) != 0 || i > 0 && slices.Contains([]string{"in", "of", "last"}, words[i-1]) {
				month, day = n, d
			}
		}
	}
	at := func(year, month, day int) float64 {
		return float64(time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix())
	}
	switch {
	case year != 0 && month != 0 && day != 0:
		return period{from: at(year, month, day-daysBefore), to: at(year, month, day+1+daysAfter)}
	case year != 0 && month != 0:
		return period{from: at(year, month, 1-daysBefore), to: at(year, month+1, 1+daysAfter)}
	case year != 0:
		return period{from: at(year, 1, 1-daysBefore), to: at(year+1, 1, 1+daysAfter)}
	case month != 0:
		return period{month: time.Month(month)}
	}
	for phrase, days := range daysAgo {
		if from, to := now-days[0]*chat.Day, now+1-days[1]*chat.Day; strings.Contains(question, phrase) {
			p = period{from: min(from, cmp.Or(p.from, from)), to: max(to, p.to)}
		}
	}
	return p
}

func asksWhen(question string) bool {
	start := strings.ToLower(strings.TrimSpace(question))
	return strings.HasPrefix(start, "when ") || strings.HasPrefix(start, "how long ") || strings.Contains(question, "什么时候")
}

var timeWords = sync.OnceValue(func() []fulltext.Phrase {
	return fulltext.Parse(`yesterday today tomorrow tonight ago since recently last next week* month* year* 昨天 今天 明天 周 月 年`).Phrases()
})

// saysWhen reports whether a text has a word that places something in time.
func saysWhen(text string) bool {
	for range fulltext.Places(text, timeWords()) {
		return true
	}
	return false
}

package fulltext

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSkippingAheadMissesNoWord(t *testing.T) {
	pieces := []string{
		"heron", "HERON", "hérons", "ｈeron", "her", "he", "H", "7", "x7", "c++", "C#", "数", "据", "数据库", "敲", "，", "ß", ", ", "\n", "_", ";base64,", "+",
		"plain filler words that go on ", "QUJDREVGR0hJSktMTU5PUFFSU1RVVldYWVo3heron/", " ", " ", " ", " ", "  ",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var text strings.Builder
		for range random.IntN(80) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		word := []string{"heron", "herons", "he", "h", "7", "++", "据", "ss", "on"}[random.IntN(9)]
		var got, want []int
		for s := (scanner{text: text.String()}); s.next(); {
			if string(s.token) == word {
				want = append(want, s.start)
			}
		}
		for _, start := range Places(text.String(), []Phrase{{Tokens: []string{word}}}) {
			got = append(got, start)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q in %q: found at %v, want %v", word, text.String(), got, want)
		}
	}
}

func TestASnippetHasSingleSpacesAndNoControlCharacters(t *testing.T) {
	snippet, matches := Parse("otter").Snippet(One("a heron was  here,\tand\x7fthen at long last \u00a0an otter came   by the river's edge"))
	if want := "a heron was here, and then at long last an otter came by the river's edge"; snippet != want || matches[0] != [2]int{43, 48} {
		t.Errorf("got %q and %v", snippet, matches)
	}
}

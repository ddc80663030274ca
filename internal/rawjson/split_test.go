package rawjson

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func FuzzOnePassAgreesWithTwo(f *testing.F) {
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	for _, seed := range []string{
		`{}`, ` { "a" : [1, {"b":"\n"}] , "\u0061":null } `, "{\"a\":\r\n1}", "{\"a\":[\n]}", `{"a":1,}`, `{"a" 1}`, `{a:1}`, `{"a":1}{}`,
		`{"a":1`, `{"a`, `{,}`, `[1]`, `"text"`, ``, "{\"\xff\":1}", nested(MaxDepth), nested(MaxDepth + 1),
		`0`, `1750000000123456`, `9007199254740993`, `999999999999999999`, `99999999999999999999`, `-1`, `1.5`, `1e400`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, src string) {
		members, broken, ok := Split(nil, src, 0)
		if want := Valid(src) && Kind(Trim(src)) == Object; ok != want {
			t.Fatalf("Split takes %q: %v", src, ok)
		}
		if ok {
			var want []Pair
			for key, value := range Members(src) {
				want = append(want, Pair{key, value})
			}
			if !slices.Equal(members, want) || broken != strings.ContainsAny(src, "\r\n") {
				t.Errorf("Split gives %q and %v for %q", members, broken, src)
			}
		}
		if end := ValidEnd(src); end > 0 && !Valid(src[:end]) || ok && Trim(src[:end]) != Trim(src) {
			t.Errorf("ValidEnd gives %d for %q", end, src)
		}
		got, err := ParseFloat(src)
		if want, wantErr := strconv.ParseFloat(src, 64); (err == nil) != (wantErr == nil) || got != want && !math.IsNaN(want) {
			t.Errorf("ParseFloat gives %v and %v for %q", got, err, src)
		}
	})
}

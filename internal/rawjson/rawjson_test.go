package rawjson

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestHalfASurrogatePairSurvivesDecodingAndEncoding(t *testing.T) {
	const raw = `"\ud83d cut, \ude00 stray, 😀 whole, \u0000\n\"\\"`
	if got := string(AppendString(nil, Unquote(raw))); got != raw {
		t.Fatalf("got %s", got)
	}
}

func TestEqualComparesValuesAndNotSpelling(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{`{"a":1,"b":[1.0,"é"]}`, `{ "b": [10e-1, "\u00e9"], "a": 1 }`, true},
		{`0`, `-0.0`, true},
		{`9007199254740993`, `9007199254740992`, false},
		{`"\ud83d"`, `"\ud83e"`, false},
		{`{"a":null}`, `{}`, false},
		{`[1,2]`, `[2,1]`, false},
		{`true`, `false`, false},
	} {
		if Equal(c.a, c.b) != c.want {
			t.Errorf("Equal(%s, %s) is not %v", c.a, c.b, c.want)
		}
	}
}

func FuzzAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{`{"a\"":[1,{"b":"\\"}], "c" : null}`, ` [ "x\\\"", -1e3,true ,{}]`, `"\ud83d\ude00\/"`, `{"a":}`, `[1,]`, `01`, `1e+`, "\"a long stretch of text \xff\"", "\"a long stretch\nof text\""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, src string) {
		err := Validate(src)
		if valid := json.Valid([]byte(src)) && utf8.ValidString(src) && Depth(src) <= MaxDepth; valid != (err == nil) {
			t.Fatalf("valid: %v, error: %v", valid, err)
		} else if !valid {
			return
		}
		same := func(got string, want json.RawMessage) bool { return got == string(want) }
		var object map[string]json.RawMessage
		var array []json.RawMessage
		var text string
		_, _, _ = json.Unmarshal([]byte(src), &object), json.Unmarshal([]byte(src), &array), json.Unmarshal([]byte(src), &text)
		if !slices.EqualFunc(slices.Collect(Elements(src)), array, same) {
			t.Fatal("the elements differ")
		}
		if strings.Contains(strings.ToLower(src), `\ud`) {
			return // the standard library replaces a lone surrogate
		}
		if !maps.EqualFunc(maps.Collect(Members(src)), object, same) || Unquote(Trim(src)) != text {
			t.Fatal("the members or the text differ")
		}
	})
}

package fulltext

import (
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

func FuzzNoQueryIsASyntaxErrorAndTheIndexAgreesWithAScan(f *testing.F) {
	f.Add(`C++ "two words"* OR 数据 -x`, "c++ two wordsmiths")
	f.Add(`" AND ( * ^ NEAR ﷺ ŉ`, "and near ﷺ ŉ \x00 \xed\xa0\x80")
	f.Add("한 ก\u0e33", "\u1112\u1161\u11ab กำ")
	conn, err := native.Open(native.Memory)
	if err == nil {
		err = conn.Query(`CREATE VIRTUAL TABLE t USING fts5(a, tokenize="`+Tokenizer+`")`, nil, nil)
	}
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, typed, text string) {
		q, document := Parse(typed), AppendDocument(nil, One(text))
		if !utf8.Valid(document) || !utf8.ValidString(q.Match()) {
			t.Fatal("a Durable Object cannot bind this")
		}
		if q.Empty() {
			return
		}
		indexed := false
		err := conn.Query(`REPLACE INTO t (rowid, a) VALUES (1, ?)`, []any{string(document)}, nil)
		if err == nil {
			err = conn.Query(`SELECT 1 FROM t WHERE t MATCH ?`, []any{q.Match()}, func(sqlite.Row) { indexed = true })
		}
		if err != nil || indexed != q.Matches(One(text)) {
			t.Fatalf("%s on %q: the index says %v, %v", q.Match(), document, indexed, err)
		}
		snippet, matches := q.Snippet(One(text))
		end := 0
		for _, m := range matches {
			if m[0] < end || m[1] < m[0] || m[1] > len(utf16.Encode([]rune(snippet))) {
				t.Fatalf("the ranges %v do not fit %q", matches, snippet)
			}
			end = m[1]
		}
		if indexed && len(matches) == 0 {
			t.Fatal("a hit has no match in its snippet")
		}
	})
}

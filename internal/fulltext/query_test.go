package fulltext

import (
	"strings"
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
	f.Add("plain", "A long stretch of Plain text, with C++ and C# and a;base64,QUJD 数 据 in it, "+strings.Repeat("aGVsbG8gV29ybGQh", 5)+" and more of it at the end")
	conn, err := native.Open(native.Memory)
	if err == nil {
		err = conn.Query(`CREATE VIRTUAL TABLE t USING fts5(a, tokenize="`+Tokenizer+`")`, nil, nil)
	}
	if err == nil {
		err = conn.Query(`CREATE VIRTUAL TABLE terms USING fts5vocab(t, instance)`, nil, nil)
	}
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, typed, text string) {
		q, document := Parse(typed), AppendDocument(nil, One(text))
		if !utf8.Valid(document) || !utf8.ValidString(q.Match()) {
			t.Fatal("a Durable Object cannot bind this")
		}
		var split []byte
		err := conn.Query(`REPLACE INTO t (rowid, a) VALUES (1, ?)`, []any{string(document)}, nil)
		if err == nil {
			err = conn.Query(`SELECT term FROM terms ORDER BY offset`, nil, func(r sqlite.Row) { split = append(append(split, r.Bytes(0)...), ' ') })
		}
		var want []byte
		for s := (scanner{text: text}); s.next(); {
			want = append(append(want, s.token...), ' ')
		}
		if strings.TrimSuffix(string(split), strings.Repeat(phraseBreak+" ", 3)) != string(want) {
			t.Fatalf("SQLite made %q of it, not %q: %v", split, want, err)
		} else if q.Empty() {
			return
		}
		indexed := false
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

func TestALongTextGetsOneBufferOfAboutItsSize(t *testing.T) {
	for _, words := range []string{"数据库，端口。", "Привет, мир! ", "Plain words, and more: "} {
		text := strings.Repeat(words, 4<<20/len(words))
		var document []byte
		allocations := testing.AllocsPerRun(1, func() { document = AppendDocument(nil, One(text)) })
		if cap(document) > len(document)*11/10 || words[0] == 'P' && allocations > 10 {
			t.Errorf("%q: room for %d bytes, %d used, in %v allocations", words, cap(document), len(document), allocations)
		}
	}
}

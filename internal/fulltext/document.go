package fulltext

import (
	"encoding/binary"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// One yields a single text, such as a title.
func One(text string) iter.Seq[string] { return func(yield func(string) bool) { yield(text) } }

// AppendDocument appends text that [Tokenizer] splits into the tokens of texts, and that ends with a
// space. Plain ASCII is copied as it is, since SQLite splits that as the scanner would.
func AppendDocument(dst []byte, texts iter.Seq[string]) []byte {
	start := len(dst)
	for text := range texts {
		if len(dst) > start {
			dst = append(dst, phraseBreak+" "...)
		}
		dst = appendText(dst, text)
	}
	return dst
}

// Label returns a token that no text gives, by which a document can be marked.
func Label(number uint32) string { return phraseBreak + strconv.FormatUint(uint64(number), 36) }

func appendText(dst []byte, text string) []byte {
	if len(text) > 1<<20 {
		dst = slices.Grow(dst, documentBytes(text))
	}
	examined := 0
	for s := (scanner{text: text, token: make([]byte, 0, 32)}); s.next(); {
		dst = append(append(dst, s.token...), ' ')
		if s.last == letter && s.end >= examined && s.end < len(text) && text[s.end] == ' ' {
			var end int
			if end, examined = plainASCIIEnd(text, s.end); end > s.end {
				dst, s.end = append(dst, text[s.end+1:end+1]...), end
			}
		}
	}
	return dst
}

// documentBytes returns at least the size that a text takes in a document, so that a large one is
// allocated once. Growing by steps would leave several times as much in WebAssembly memory, which never shrinks.
func documentBytes(text string) int {
	size, end := 32, 0
	for s := (scanner{text: text}); s.next(); end = s.end {
		size += len(s.token) + 1
		if len(s.token) == s.end-s.start && text[s.start] < utf8.RuneSelf {
			size += min(s.start-end, minBase64) - min(s.start-end, 1) // what a copy keeps between two words
		}
	}
	return size
}

// plainASCIIEnd finds how much text after the space at start can be copied into a document as it is,
// because SQLite would split it as the scanner does. It returns the space that ends that run, and how far it looked.
func plainASCIIEnd(text string, start int) (end, examined int) {
	spaced, i := start, start
	for b := rawjson.Bytes(text); i+8 <= len(b) && i-spaced < minBase64-8; i += 8 {
		w := binary.LittleEndian.Uint64(b[i:])
		if (w|(w-ones)|(((w|ones*8)^ones*'+')-ones)|((w^ones*';')-ones))&highs != 0 { // beyond ASCII, NUL, '#' or '+', ';'
			break
		}
		if ((w^ones*' ')-ones)&highs != 0 {
			spaced = i
		}
	}
	return start + max(strings.LastIndexByte(text[start:i], ' '), 0), i
}

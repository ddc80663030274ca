// Package fulltext prepares text for SQLite's FTS5, reads queries, and cuts snippets. All three
// share one tokenizer, written here and not in SQLite, so that every engine gives the same answers.
package fulltext

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Recipe names the way that text is prepared for the index. The index keeps no copy of a message, and
// can only delete one if it is given the same tokens again, so an index of another recipe is rebuilt.
// Raise the number with any change to which texts of a message are indexed, to the tokens of any text,
// or to the way that they are stored.
const Recipe = "7/" + unicode.Version + "/" + norm.Version

// Tokenizer is the FTS5 tokenizer that splits a prepared document.
const Tokenizer = `ascii tokenchars '+#'`

// phraseBreak is a token that no text gives. It keeps a phrase from matching across a break.
const phraseBreak = "·"

// maxTokenBytes is how much of a long word counts.
const maxTokenBytes = 128

// class is what a character is to the tokenizer.
type class uint8

const (
	separator  class = iota
	letter           // part of a word
	standalone       // a token by itself, in a script that does not mark words
	mark             // part of the character before it
	symbol           // an emoji
)

var asciiClass = func() (classes [256]class) {
	for c := range utf8.RuneSelf {
		if unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)) {
			classes[c] = letter
		}
	}
	return classes
}()

func classOf(r rune) class {
	switch {
	case r < utf8.RuneSelf:
		return asciiClass[r]
	case r >= 0x4e00 && r <= 0x9fff:
		return standalone
	case r == 0x3001, r == 0x3002, r == 0xff0c:
		return separator // the usual Chinese punctuation, which the tables below are slow to find
	case r >= 0x2600 && r <= 0x27bf, r >= 0x1f300 && r <= 0x1f3fa, r >= 0x1f400 && r <= 0x1faff:
		return symbol
	case r >= 0xfe00 && r <= 0xfe0f, r >= 0xe0100 && r <= 0xe01ef, r == 0xad, r == 0xff9e, r == 0xff9f:
		return mark // variation selectors, a soft hyphen, half-width voicing marks
	case r >= 0x1160 && r <= 0x11ff:
		return mark // the vowel and final of a decomposed Hangul syllable
	case unicode.IsMark(r) && !isSoutheastAsian(r):
		return mark
	case !unicode.In(r, unicode.L, unicode.Nd, unicode.Nl, unicode.M):
		return separator
	case isSoutheastAsian(r), r == 0x30fc, r == 0xff70, r == 0x3006,
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Bopomofo):
		return standalone
	}
	return letter
}

// isSoutheastAsian covers Thai, Lao, Myanmar and Khmer, whose vowel signs can start or end a substring.
func isSoutheastAsian(r rune) bool {
	return r >= 0x0e00 && r <= 0x0eff || r >= 0x1000 && r <= 0x109f || r >= 0x1780 && r <= 0x17ff
}

// isHan reports whether text starts with a character from U+4E00 to U+9FFF, which nothing folds.
func isHan(text string) bool {
	return len(text) >= 3 && text[0] <= 0xe9 && (text[0] > 0xe4 || text[0] == 0xe4 && text[1] >= 0xb8)
}

// skipHan speeds up a search for the token first: it skips other Han characters, up to the last of their run.
func (s *scanner) skipHan(first string) {
	var wanted uint16 // its last two bytes, which few other characters share
	if len(first) == 3 {
		wanted = uint16(first[1])<<8 | uint16(first[2])
	}
	end := s.end
	for text := s.text; isHan(text[end:]) && uint16(text[end+1])<<8|uint16(text[end+2]) != wanted; {
		end += 3
	}
	if end-3 > s.end {
		s.end, s.last = end-3, standalone
	}
}

// scanner yields the tokens of a text, folded, with the bytes that each came from.
type scanner struct {
	text       string
	start, end int
	// token is valid until the next call of next.
	token []byte

	last class // of the token before
}

func (s *scanner) next() bool {
	text, i := s.text, s.end
	if s.last == letter && s.suffix() {
		return true
	}
	for i < len(text) {
		c := text[i]
		if c < utf8.RuneSelf && asciiClass[c] == separator {
			i++
			continue
		}
		kind, size := letter, 1
		if c >= utf8.RuneSelf {
			var r rune
			r, size = utf8.DecodeRuneInString(text[i:])
			if kind = classOf(r); kind == separator || kind == mark {
				i += size
				continue
			}
		} else if i > 0 && text[i-1] == ',' || i+minBase64 <= len(text) && !hasSpace(text[i:i+16]) {
			if n := base64Run(text, i); n > 0 {
				i += n
				continue
			}
		}
		if kind == standalone && s.last == standalone && i > s.end {
			s.start, s.end, s.last, s.token = i, i, separator, append(s.token[:0], phraseBreak...)
			return true
		}
		if s.take(i, size, kind); len(s.token) > 0 {
			return true
		}
		i = s.end
	}
	return false
}

// suffix gives the "++" of C++ and the "#" of C# a token, so that neither is just C.
func (s *scanner) suffix() bool {
	rest := s.text[s.end:]
	if s.end-s.start != 1 || rest == "" || rest[0] != '#' && !strings.HasPrefix(rest, "++") {
		return false
	}
	size := 1 + strings.IndexByte("#+", rest[0])
	s.start, s.end, s.last, s.token = s.end, s.end+size, symbol, append(s.token[:0], rest[:size]...)
	return true
}

// take reads the token whose first character, of size bytes, is at start.
func (s *scanner) take(start, size int, kind class) {
	text, end, plain := s.text, start+size, size == 1
	for end < len(text) {
		if c := text[end]; c < utf8.RuneSelf {
			if kind != letter || asciiClass[c] != letter {
				break
			}
			end++
			continue
		}
		r, n := utf8.DecodeRuneInString(text[end:])
		if next := classOf(r); next != mark && (next != letter || kind != letter) {
			break
		}
		end, plain = end+n, false
	}
	s.start, s.end, s.last, s.token = start, end, kind, s.token[:0]
	word := text[start:end]
	switch {
	case plain:
		s.token = append(s.token, word[:min(len(word), maxTokenBytes)]...)
		for i, c := range s.token {
			if c >= 'A' && c <= 'Z' {
				s.token[i] = c + ('a' - 'A')
			}
		}
	case kind == symbol, len(word) == 3 && isHan(word):
		s.token = append(s.token, word[:size]...)
	case kind == standalone:
		s.token = fold(s.token, norm.NFKC.String(word))
	default:
		s.token = fold(s.token, norm.NFKD.String(word))
	}
}

// plainLetters are those whose accent is no separate mark in Unicode.
var plainLetters = map[rune]string{'ß': "ss", 'æ': "ae", 'œ': "oe", 'ø': "o", 'ł': "l", 'đ': "d", 'ð': "d", 'ħ': "h"}

// fold appends a normalised word in lower case and without accents.
func fold(dst []byte, word string) []byte {
	for _, r := range word {
		if len(dst) >= maxTokenBytes {
			break
		}
		if isAccent(r) || classOf(r) == separator {
			continue
		}
		// Going through upper case joins the two sigmas, and the dotless i with i.
		if r = unicode.ToLower(unicode.ToUpper(r)); r < 0x200 && plainLetters[r] != "" {
			dst = append(dst, plainLetters[r]...)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

// isAccent reports whether people leave a mark out when they type. Indic vowel signs are not such marks.
func isAccent(r rune) bool {
	const softHyphen, tatweel = 0xad, 0x640
	optional := r < 0x700 || r >= 0x1ab0 && r <= 0x20ff || r >= 0xfe00 && r <= 0xfe2f || r >= 0xe0100
	return r == softHyphen || r == tatweel || optional && unicode.IsMark(r)
}

// With these, one step tests eight bytes: https://graphics.stanford.edu/~seander/bithacks.html#ValueInWord
const ones, highs = 0x0101010101010101, 0x8080808080808080

// hasSpace looks at 16 bytes, which rules out base64 at the start of nearly every word.
func hasSpace(text string) bool {
	b := rawjson.Bytes(text)
	v, w := binary.LittleEndian.Uint64(b)^ones*' ', binary.LittleEndian.Uint64(b[8:])^ones*' '
	return ((v-ones)&^v|(w-ones)&^w)&highs != 0
}

// minBase64 is the length of a line of PEM.
const minBase64 = 64

// base64Run returns the length of the base64 that starts at text[start], or 0 if none does.
func base64Run(text string, start int) int {
	isBase64 := func(c byte) bool { return asciiClass[c] == letter || c == '+' || c == '/' || c == '=' }
	declared := start > 0 && text[start-1] == ',' && strings.HasSuffix(text[:start], ";base64,")
	if !declared && (start+minBase64 > len(text) || !isBase64(text[start+minBase64-1])) {
		return 0
	}
	// A run is examined once, from its first word, which keeps the work linear.
	for i := start - 1; i >= 0 && isBase64(text[i]); i-- {
		if asciiClass[text[i]] == letter {
			return 0
		}
	}
	var upper, digits, slashes, n int
	for ; start+n < len(text) && isBase64(text[start+n]); n++ {
		switch c := text[start+n]; {
		case c >= 'A' && c <= 'Z':
			upper++
		case c >= '0' && c <= '9':
			digits++
		case c == '/':
			slashes++
		}
	}
	// Paths, hex digests and long identifiers have too few capitals, too many slashes, or no digit.
	if declared || n >= minBase64 && upper*4 >= n && slashes*8 <= n && (digits > 0 || n > 2*minBase64) {
		return n
	}
	return 0
}

// Separates reports whether [Tokenizer] splits a document at a character.
func Separates(r rune) bool {
	return r < utf8.RuneSelf && asciiClass[r] == separator && r != '+' && r != '#'
}

// Lower folds a token of a document as [Tokenizer] does: in ASCII only.
func Lower(token string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return unicode.ToLower(r)
		}
		return r
	}, token)
}

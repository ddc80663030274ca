package rawjson

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JavaScript strings may hold half a surrogate pair, as when a title is cut in the middle of an
// emoji. Go's JSON libraries replace such a half. The functions here keep it, as WTF-8:
// https://simonsapin.github.io/wtf-8/.

// Unquote decodes a raw JSON string. It returns "" for any other value.
func Unquote(raw string) string {
	if len(raw) < 2 || raw[0] != '"' {
		return ""
	}
	raw = raw[1 : len(raw)-1]
	if IndexByte(raw, '\\') < 0 {
		return raw
	}
	return View(AppendUnescaped(make([]byte, 0, len(raw)), raw))
}

// AppendUnescaped decodes the inside of a JSON string onto dst. It drops an escape that is cut off.
func AppendUnescaped(dst []byte, text string) []byte {
	for {
		i := IndexByte(text, '\\')
		if i < 0 {
			return append(dst, text...)
		}
		dst, text = append(dst, text[:i]...), text[i:]
		if len(text) < 2 || text[1] == 'u' && len(text) < 6 {
			return dst
		}
		if text[1] != 'u' {
			c := text[1]
			if j := strings.IndexByte("bfnrt", c); j >= 0 {
				c = "\b\f\n\r\t"[j]
			}
			dst, text = append(dst, c), text[2:]
			continue
		}
		r := codeUnit(text)
		text = text[6:]
		if !utf16.IsSurrogate(r) {
			dst = utf8.AppendRune(dst, r)
		} else if pair := utf16.DecodeRune(r, codeUnit(text)); pair != utf8.RuneError {
			dst, text = utf8.AppendRune(dst, pair), text[6:]
		} else {
			dst = append(dst, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
		}
	}
}

// codeUnit reads a leading \uXXXX, and returns 0 if there is none.
func codeUnit(text string) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0
	}
	n, _ := strconv.ParseUint(text[2:6], 16, 16)
	return rune(n)
}

// AppendString appends s as a JSON string. A byte that is not WTF-8 becomes U+FFFD.
func AppendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	start := 0
	for i := plainEnd(s, 0); i < len(s); i = plainEnd(s, i) {
		c := s[i]
		r, size := utf8.DecodeRuneInString(s[i:])
		if size > 1 {
			i += size
			continue
		}
		dst = append(dst, s[start:i]...)
		if c == 0xed && i+2 < len(s) && s[i+1]&0xe0 == 0xa0 && s[i+2]&0xc0 == 0x80 {
			r, size = 0xd000|rune(s[i+1]&0x3f)<<6|rune(s[i+2]&0x3f), 3
		}
		if j := strings.IndexByte("\"\\\n\r\t", c); j >= 0 {
			dst = append(dst, '\\', `"\nrt`[j])
		} else {
			const hex = "0123456789abcdef"
			dst = append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		}
		i += size
		start = i
	}
	return append(append(dst, s[start:]...), '"')
}

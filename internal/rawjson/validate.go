package rawjson

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"strings"
	"unicode/utf8"
)

// MaxDepth is how deeply arrays and objects may nest.
const MaxDepth = 200

// Validate checks that src is one JSON value in UTF-8, nested at most [MaxDepth] deep.
// It runs on every write, and encoding/json is several times slower. A fuzz test checks that the two agree.
func Validate(src string) error { return validate(src, MaxDepth) }

// Valid is [Validate] for a caller that needs no reason.
func Valid(src string) bool { return (&validator{src: src, depthLeft: MaxDepth}).all() }

func validate(src string, depth int) error {
	v := validator{src: src, depthLeft: depth}
	if v.all() {
		return nil
	}
	switch r, size := utf8.DecodeRuneInString(src[v.at:]); {
	case v.depthLeft < 0:
		return fmt.Errorf("JSON is nested more than %d deep", MaxDepth)
	case size == 0:
		return fmt.Errorf("malformed JSON: it ends too soon, after %d bytes", v.at)
	case r == utf8.RuneError && size == 1:
		return fmt.Errorf("JSON is not valid UTF-8 at byte %d", v.at+1)
	default:
		return fmt.Errorf("malformed JSON at byte %d: unexpected %q", v.at+1, r)
	}
}

// validator follows https://www.rfc-editor.org/rfc/rfc8259. On failure, at is where.
type validator struct {
	src       string
	at        int
	depthLeft int  // how many more levels may open
	broken    bool // it has passed a line break
}

func (v *validator) all() bool { return v.value() && v.peek() == 0 && v.at == len(v.src) }

// peek skips white space, and returns the next byte or 0.
func (v *validator) peek() byte {
	for ; v.at < len(v.src); v.at++ {
		if c := v.src[v.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		} else if c == '\n' || c == '\r' {
			v.broken = true
		}
	}
	return 0
}

// take consumes the next byte if it is one of the bytes in some.
func (v *validator) take(some string) bool {
	for i := 0; i < len(some) && v.at < len(v.src); i++ {
		if some[i] == v.src[v.at] {
			v.at++
			return true
		}
	}
	return false
}

func (v *validator) value() bool {
	switch v.peek() {
	case '"':
		return v.string()
	case '{':
		return v.container('}')
	case '[':
		return v.container(']')
	case 't':
		return v.word("true")
	case 'f':
		return v.word("false")
	case 'n':
		return v.word("null")
	}
	v.take("-")
	if !v.take("0") && !v.digits() || v.take(".") && !v.digits() {
		return false
	}
	if v.take("eE") {
		v.take("+-")
		return v.digits()
	}
	return true
}

func (v *validator) word(word string) bool {
	for i := range len(word) {
		if !v.take(word[i : i+1]) {
			return false
		}
	}
	return true
}

func (v *validator) digits() bool {
	start := v.at
	for v.at < len(v.src) && v.src[v.at]-'0' <= 9 {
		v.at++
	}
	return v.at > start
}

func (v *validator) container(closing byte) bool {
	if v.depthLeft--; v.depthLeft < 0 {
		return false
	}
	v.at++
	for more := v.peek() != closing; more; more = v.peek() == ',' && v.take(",") {
		if closing == '}' && !v.key() || !v.value() {
			return false
		}
	}
	if v.peek() != closing {
		return false
	}
	v.at++
	v.depthLeft++
	return true
}

// key consumes a member's name and its colon.
func (v *validator) key() bool {
	return v.peek() == '"' && v.string() && v.peek() == ':' && v.take(":")
}

func (v *validator) string() bool {
	for v.at++; ; {
		if v.at = plainEnd(v.src, v.at); v.at == len(v.src) {
			return false
		}
		switch c := v.src[v.at]; {
		case c == '"':
			v.at++
			return true
		case c == '\\':
			const hex = "0123456789abcdefABCDEF"
			if v.at++; !v.take(`n"\/bfrt`) && (!v.take("u") || !v.take(hex) || !v.take(hex) || !v.take(hex) || !v.take(hex)) {
				return false
			}
		case c < ' ':
			return false
		default:
			for v.at < len(v.src) && v.src[v.at] >= utf8.RuneSelf {
				_, size := utf8.DecodeRuneInString(v.src[v.at:])
				if size == 1 {
					return false
				}
				v.at += size
			}
		}
	}
}

// Most of a message is text, so the two functions below test eight bytes at once. Their loops are
// unrolled four times, since each iteration of a loop is slow in Go's WebAssembly:
// https://graphics.stanford.edu/~seander/bithacks.html#ValueInWord
const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// plainEnd returns the index, from i on, of the first quote, backslash, control character or byte beyond ASCII.
func plainEnd(src string, i int) int {
	b := Bytes(src)
	has := func(b []byte) uint64 {
		w := binary.LittleEndian.Uint64(b)
		return (w | (w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)) & highs
	}
	for ; i+32 <= len(b); i += 32 {
		if b := (*[32]byte)(b[i:]); has(b[:])|has(b[8:])|has(b[16:])|has(b[24:]) != 0 {
			break
		}
	}
	for i+8 <= len(b) && has(b[i:]) == 0 {
		i += 8
	}
	for i < len(src) && src[i]-' ' < utf8.RuneSelf-' ' && src[i] != '"' && src[i] != '\\' {
		i++
	}
	return i
}

// IndexByte is [strings.IndexByte], which on WebAssembly looks at one byte at a time.
func IndexByte(src string, c byte) int {
	if runtime.GOARCH != "wasm" {
		return strings.IndexByte(src, c)
	}
	i := 0
	b, all := Bytes(src), ones*uint64(c)
	has := func(b []byte) uint64 { w := binary.LittleEndian.Uint64(b) ^ all; return (w - ones) &^ w & highs }
	for ; i+32 <= len(b); i += 32 {
		if b := (*[32]byte)(b[i:]); has(b[:])|has(b[8:])|has(b[16:])|has(b[24:]) != 0 {
			break
		}
	}
	for i+8 <= len(b) && has(b[i:]) == 0 {
		i += 8
	}
	for ; i < len(src); i++ {
		if src[i] == c {
			return i
		}
	}
	return -1
}

package fulltext

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// How much of a text a snippet shows before and after the start of its first match, in bytes.
const (
	leadBytes = 60
	tailBytes = 160
)

// Snippet returns the text around the query's first match, on one line, and the ranges in it that
// match, in UTF-16 code units, as JavaScript counts.
func (q Query) Snippet(texts iter.Seq[string]) (snippet string, matches [][2]int) {
	phrases := slices.Concat(q.all...)
	for text := range texts {
		var ranges [][2]int
		for found := range occurrences(text, phrases) {
			start, end := found.start, found.end
			if ranges != nil && end > ranges[0][0]+tailBytes {
				break
			}
			for len(ranges) > 0 && start <= ranges[len(ranges)-1][1] {
				start, ranges = min(start, ranges[len(ranges)-1][0]), ranges[:len(ranges)-1]
			}
			ranges = append(ranges, [2]int{start, end})
		}
		if ranges != nil {
			return cut(text, ranges)
		}
	}
	return "", [][2]int{}
}

// plainPrefix returns a length up to which a text is printable ASCII, with no two spaces in a row.
func plainPrefix(text string) (n int) {
	for b := rawjson.Bytes(text); n+9 <= len(b); n += 8 {
		w := binary.LittleEndian.Uint64(b[n:])
		pairs := (w ^ ones*' ') | (binary.LittleEndian.Uint64(b[n+1:]) ^ ones*' ')
		if (w|(w+ones)|(w-ones*' ')|(pairs-ones))&highs != 0 {
			break
		}
	}
	return n
}

func cut(text string, ranges [][2]int) (string, [][2]int) {
	first, last := ranges[0][0], ranges[len(ranges)-1][1]
	from, to := max(first-leadBytes, 0), min(max(first+tailBytes, last), len(text))
	if i := strings.IndexByte(text[from:first], ' '); from > 0 && i >= 0 {
		from += i + 1
	}
	if i := strings.LastIndexByte(text[last:to], ' '); to < len(text) && i >= 0 {
		to = last + i
	}
	for from < first && !utf8.RuneStart(text[from]) {
		from++
	}
	for to > last && to < len(text) && !utf8.RuneStart(text[to]) {
		to--
	}

	out, units, blank := make([]byte, 0, to-from+8), 0, true
	write := func(part string) {
		for part != "" {
			if n := plainPrefix(part); n > 0 && (!blank || part[0] != ' ') {
				out, units, blank, part = append(out, part[:n]...), units+n, part[n-1] == ' ', part[n:]
				continue
			}
			r, size := utf8.DecodeRuneInString(part)
			part = part[size:]
			space := r <= ' ' || r >= 0x7f && r <= 0x3000 && (unicode.IsSpace(r) || unicode.IsControl(r))
			if space {
				r = ' '
			}
			if !space || !blank {
				out, units = utf8.AppendRune(out, r), units+utf16.RuneLen(r)
			}
			blank = space
		}
	}
	if from > 0 {
		write("…")
	}
	for i, r := range ranges {
		write(text[from:r[0]])
		ranges[i][0] = units
		write(text[r[0]:r[1]])
		ranges[i][1], from = units, r[1]
	}
	write(text[from:to])
	if to < len(text) {
		write("…")
	}
	return strings.TrimSuffix(string(out), " "), ranges
}

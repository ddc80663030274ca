package fulltext

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// skipper takes a scanner past plain ASCII in which no phrase can start, eight bytes at a time.
type skipper struct {
	// starts has the first few letters of each word that a phrase may start with, as a little-endian number.
	starts []uint32
	// examined is how far it has looked.
	examined int
}

// startsOf returns the starts for a [skipper]. Words beyond ASCII need none, since such text is never skipped.
func startsOf(phrases []Phrase) (starts []uint32) {
	add := func(word string) {
		var start uint32
		for i := range min(len(word), 3) {
			if word[i] >= utf8.RuneSelf {
				return
			}
			start |= uint32(word[i]|0x20) << (8 * i)
		}
		if !slices.Contains(starts, start) {
			starts = append(starts, start)
		}
	}
	for _, p := range phrases {
		add(p.Tokens[0])
		for _, form := range p.Forms {
			add(form)
		}
	}
	return starts
}

// skip moves a scanner that is between two words on to the last space before a place where a phrase could start.
func (k *skipper) skip(s *scanner) {
	const mostStarts = 12 // with more, scanning is as fast
	if s.last != letter || s.end < k.examined || s.end == len(s.text) || s.text[s.end] != ' ' || len(k.starts) > mostStarts {
		return
	}
	// Looking a little way at a time keeps the work linear, and spares the rest of a text once a match is found.
	end := min(len(s.text), s.end+512)
	for _, start := range k.starts {
		end = min(end, indexFolded(s.text[:min(len(s.text), end+10)], s.end, start))
	}
	s.end, k.examined = plainASCIIEnd(s.text[:end], s.end)
	k.examined = max(k.examined, min(end, k.examined+8))
}

// indexFolded returns the first place from some offset at which a text could have one to three letters, in any case.
func indexFolded(text string, from int, letters uint32) int {
	const lower = ones * 0x20
	b := rawjson.Bytes(text)
	first, second, third := ones*uint64(letters&0xff), ones*uint64(letters>>8&0xff), ones*uint64(letters>>16)
	var hasSecond, hasThird uint64
	if second != 0 {
		hasSecond = 1<<64 - 1
	}
	if third != 0 {
		hasThird = 1<<64 - 1
	}
	for ; from+10 <= len(b); from += 8 {
		at := b[from : from+10]
		differs := ((binary.LittleEndian.Uint64(at) | lower) ^ first) |
			((binary.LittleEndian.Uint64(at[1:])|lower)^second)&hasSecond |
			((binary.LittleEndian.Uint64(at[2:])|lower)^third)&hasThird
		if found := (differs - ones) &^ differs & highs; found != 0 {
			return from + bits.TrailingZeros64(found)/8
		}
	}
	return from
}

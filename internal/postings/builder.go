package postings

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Builder turns documents into lists. The zero value is empty.
//
// A document's terms are its runs of ASCII letters and digits, '+', '#' and all that is not ASCII, with ASCII in
// lower case. None may be longer than 255 bytes.
type Builder struct {
	// slots is a hash table of the terms, and seed keeps a text from choosing their slots.
	slots []slot
	seed  uint64
	// text has the terms one after another, and ends the offset after each, following a 0.
	text []byte
	ends []uint32
	// tokens has the number of the term at each place of each document in turn.
	tokens []uint32
	docs   []document
	// occurrences is kept from one call of Lists to the next.
	occurrences []int64
}

// slot has the first sixteen bytes of a term. If there are as many, rest has their hash and its highest bit set instead.
// In a free slot, start is 0.
type slot struct {
	start, rest uint64
	term        uint32
}

type document struct {
	id  int64
	end int // in tokens
}

// With these, one step tests eight bytes: https://graphics.stanford.edu/~seander/bithacks.html#HasBetweenInWord
const ones, highs = 0x0101010101010101, 0x8080808080808080

// classify returns eight bytes in lower case, and the high bit of each that separates terms.
func classify(w uint64) (lower, separators uint64) {
	ascii := w &^ highs
	folded := ascii | ones*0x20
	letters := (folded + ones*(0x80-'a')) &^ (folded + ones*(0x7f-'z')) &^ w & highs
	digits := (ascii + ones*(0x80-'0')) &^ (ascii + ones*(0x7f-'9'))
	notSigns := ((ascii | ones*8) ^ ones*'+') + ones*0x7f // '#' differs from '+' in one bit
	return w | letters>>2, notSigns &^ (letters | digits | w) & highs
}

// eightBytes reads a text at an offset, as if zeros followed it.
//
//go:noinline
func eightBytes(text []byte, at int) uint64 {
	var padded [8]byte
	copy(padded[:], text[min(at, len(text)):])
	return binary.LittleEndian.Uint64(padded[:])
}

// Size estimates how many bytes the lists will take. It is 0 only if there are none.
func (b *Builder) Size() int { return 5*len(b.tokens)/2 + 2*len(b.text) }

// Keys returns the keys of the first and the last document. There must be one.
func (b *Builder) Keys() (first, last int64) {
	return b.docs[0].id >> TagBits, b.docs[len(b.docs)-1].id >> TagBits
}

// Reset empties the builder, and keeps its memory.
func (b *Builder) Reset() {
	clear(b.slots)
	b.text, b.ends, b.tokens, b.docs = b.text[:0], b.ends[:0], b.tokens[:0], b.docs[:0]
}

// Add takes a document, whose id must be higher than all before it. It keeps no part of the text.
func (b *Builder) Add(id int64, text []byte) {
	if len(b.ends) == 0 {
		b.ends = append(b.ends, 0)
	}
	if b.slots == nil {
		b.slots, b.seed = make([]slot, 16), rand.Uint64()|1
	}
	start := len(b.tokens)
	most := start + len(text)/2 + 1
	if most > cap(b.tokens) { // append would grow it in small steps, and leave five times as much garbage
		b.tokens = append(make([]uint32, 0, most+start), b.tokens...)
	}
	tokens, n := b.tokens[:most], start
	for i := 0; i < len(text); i++ {
		var first, second uint64
		if i+16 <= len(text) {
			first, second = binary.LittleEndian.Uint64(text[i:i+8]), binary.LittleEndian.Uint64(text[i+8:i+16])
		} else {
			first, second = eightBytes(text, i), eightBytes(text, i+8)
		}
		first, inFirst := classify(first)
		if inFirst&0x80 != 0 {
			continue
		}
		second, inSecond := classify(second)
		// This takes no branch on the length, which a processor could not predict.
		size := bits.TrailingZeros64(inFirst) >> 3
		goesOn := -uint64(size >> 3)
		size += bits.TrailingZeros64(inSecond) >> 3 & int(goesOn)
		first, second = first&bytesBefore(inFirst), second&bytesBefore(inSecond)&goesOn
		if s := &b.slots[b.slotOf(first, second)]; s.start == first && s.rest == second && size < 16 {
			tokens[n] = s.term
		} else {
			tokens[n], size = b.intern(text[i:], slot{start: first, rest: second}, size)
		}
		i, n = i+size, n+1
	}
	if b.tokens = tokens[:n]; n > start {
		b.docs = append(b.docs, document{id, n})
	}
}

// bytesBefore returns a mask for the bytes before the first separator.
func bytesBefore(separators uint64) uint64 { return (separators&-separators)>>7 - 1 }

func (b *Builder) slotOf(start, rest uint64) int {
	hash := start*b.seed ^ rest
	return int((hash^hash>>32)*b.seed>>40) & (len(b.slots) - 1)
}

// intern returns the number and the length of the term that starts a text, and has at least some size.
func (b *Builder) intern(text []byte, key slot, size int) (term uint32, _ int) {
	begin := len(b.text)
	b.appendText(key.start, min(size, 8))
	b.appendText(key.rest, max(size-8, 0))
	for n := size / 16 * 8; n == 8; size += n {
		w, separators := classify(eightBytes(text, size))
		n, w = bits.TrailingZeros64(separators)>>3, w&bytesBefore(separators)
		b.appendText(w, n)
		key.rest = (key.rest^key.rest>>32^w)*b.seed | 1<<63
	}
	at := b.slotOf(key.start, key.rest)
	for ; b.slots[at].start != 0; at = (at + 1) & (len(b.slots) - 1) {
		if s := &b.slots[at]; s.start == key.start && s.rest == key.rest && (size < 16 || b.term(s.term) == rawjson.View(b.text[begin:])) {
			b.text = b.text[:begin]
			return s.term, size
		}
	}
	key.term = uint32(len(b.ends) - 1)
	b.slots[at], b.ends = key, append(b.ends, uint32(len(b.text)))
	if old := b.slots; 2*len(b.ends) > len(old) {
		b.slots = make([]slot, 2*len(old))
		for _, s := range old {
			if s.start != 0 {
				for at = b.slotOf(s.start, s.rest); b.slots[at].start != 0; {
					at = (at + 1) & (len(b.slots) - 1)
				}
				b.slots[at] = s
			}
		}
	}
	return key.term, size
}

// appendText adds the first n of eight bytes.
//
//go:noinline
func (b *Builder) appendText(bytes uint64, n int) {
	b.text = binary.LittleEndian.AppendUint64(b.text, bytes)[:len(b.text)+n]
}

//go:noinline
func (b *Builder) term(n uint32) string { return rawjson.View(b.text[b.ends[n]:b.ends[n+1]]) }

// numberBits is how many bits the number of a term takes in a key for sorting. Five of the term's bytes go above them.
const numberBits = 23

// sortTerms sorts the numbers of terms that are alike in their first so many bytes.
func (b *Builder) sortTerms(keys []int64, alike int) {
	for i, key := range keys {
		n := key & (1<<numberBits - 1)
		keys[i] = int64(bits.ReverseBytes64(eightBytes(b.text[:b.ends[n+1]], int(b.ends[n])+alike))>>24)<<numberBits | n
	}
	slices.Sort(keys)
	for start, end := 0, 1; start < len(keys); end++ {
		if end == len(keys) || keys[end]>>numberBits != keys[start]>>numberBits {
			if end-start > 1 {
				b.sortTerms(keys[start:end], alike+5)
			}
			start = end
		}
	}
}

// Lists calls each with the list of every term, in order. A list's term lasts until the builder changes, and the
// rest of it until the next call.
func (b *Builder) Lists(each func(List)) {
	if len(b.tokens) == 0 {
		return
	}
	// A counting sort brings each term's occurrences together, each as its document's id and its place.
	order, next := make([]int64, len(b.ends)-1), make([]uint32, len(b.ends))
	for _, term := range b.tokens {
		next[term+1]++
	}
	for term := range order {
		order[term], next[term+1] = int64(term), next[term+1]+next[term]
	}
	if len(b.occurrences) < len(b.tokens) {
		b.occurrences = make([]int64, len(b.tokens)+len(b.tokens)/16)
	}
	occurrences, start := b.occurrences, 0
	for _, doc := range b.docs {
		for place, term := range b.tokens[start:doc.end] {
			occurrences[next[term]] = doc.id<<PlaceBits + int64(place)
			next[term]++
		}
		start = doc.end
	}
	b.sortTerms(order, 0)
	var w Writer
	for _, key := range order {
		term, from := uint32(key&(1<<numberBits-1)), uint32(0)
		if term > 0 {
			from = next[term-1]
		}
		w.addOccurrences(occurrences[from:next[term]])
		each(w.End(b.term(term)))
	}
}

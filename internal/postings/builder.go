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
}

type slot struct {
	// key is a term of up to seven bytes itself, or else its hash with the highest bit set. It is 0 in a free slot.
	key  uint64
	term uint32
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

// lastBytes reads the fewer than eight bytes at the end of a text.
func lastBytes(text []byte) uint64 {
	var padded [8]byte
	copy(padded[:], text)
	return binary.LittleEndian.Uint64(padded[:])
}

// Tokens returns how many places the documents have in all.
func (b *Builder) Tokens() int { return len(b.tokens) }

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
	tokens, n := slices.Grow(b.tokens, len(text)/2+1)[:start+len(text)/2+1], start
	for i := 0; i < len(text); {
		var w uint64
		if i+8 <= len(text) {
			w = binary.LittleEndian.Uint64(text[i:])
		} else {
			w = lastBytes(text[i:])
		}
		key, separators := classify(w)
		size := bits.TrailingZeros64(separators) >> 3
		switch size {
		case 0:
			i++
			continue
		case 8:
			tokens[n], size = b.longTerm(text[i:])
		default:
			key &= 1<<(size<<3&63) - 1
			if s := &b.slots[b.slotOf(key)]; s.key == key {
				tokens[n] = s.term
			} else {
				b.text = binary.LittleEndian.AppendUint64(b.text, key)[:len(b.text)+size]
				tokens[n] = b.intern(key)
			}
		}
		i, n = i+size+1, n+1
	}
	if b.tokens = tokens[:n]; n > start {
		b.docs = append(b.docs, document{id, n})
	}
}

func (b *Builder) slotOf(key uint64) int {
	return int((key^key>>29)*b.seed>>40) & (len(b.slots) - 1)
}

// longTerm returns the number and the length of the term that starts a text.
func (b *Builder) longTerm(text []byte) (term uint32, size int) {
	var hash uint64
	for n := 8; n == 8; size += n {
		var w uint64
		if size+8 <= len(text) {
			w = binary.LittleEndian.Uint64(text[size:])
		} else {
			w = lastBytes(text[size:])
		}
		w, separators := classify(w)
		n = bits.TrailingZeros64(separators) >> 3
		w &= 1<<(n<<3) - 1
		b.text = binary.LittleEndian.AppendUint64(b.text, w)[:len(b.text)+n]
		hash = (hash ^ hash>>32 ^ w) * b.seed
	}
	return b.intern(hash | 1<<63), size
}

// intern returns the number of the term that has just been put at the end of text, where it stays if it is new.
func (b *Builder) intern(key uint64) uint32 {
	next := uint32(len(b.ends) - 1)
	at := b.slotOf(key)
	for ; b.slots[at].key != 0; at = (at + 1) & (len(b.slots) - 1) {
		if s := b.slots[at]; s.key == key && (key>>63 == 0 || b.term(s.term) == rawjson.View(b.text[b.ends[next]:])) {
			b.text = b.text[:b.ends[next]]
			return s.term
		}
	}
	b.slots[at], b.ends = slot{key, next}, append(b.ends, uint32(len(b.text)))
	if old := b.slots; 2*len(b.ends) > len(old) {
		b.slots = make([]slot, 2*len(old))
		for _, s := range old {
			if s.key != 0 {
				for at = b.slotOf(s.key); b.slots[at].key != 0; {
					at = (at + 1) & (len(b.slots) - 1)
				}
				b.slots[at] = s
			}
		}
	}
	return next
}

func (b *Builder) term(n uint32) string { return rawjson.View(b.text[b.ends[n]:b.ends[n+1]]) }

// numberBits is how many bits the number of a term takes in a key for sorting. Five of the term's bytes go above them.
const numberBits = 23

// sortTerms sorts the numbers of terms that are alike in their first so many bytes.
func (b *Builder) sortTerms(keys []int64, alike int) {
	for i, key := range keys {
		n := key & (1<<numberBits - 1)
		term := b.term(uint32(n))
		keys[i] = int64(bits.ReverseBytes64(lastBytes(rawjson.Bytes(term[min(alike, len(term)):])))>>24)<<numberBits | n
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
	// A counting sort brings each term's occurrences together, each as its document's index and its place.
	order, next := make([]int64, len(b.ends)-1), make([]uint32, len(b.ends))
	for _, term := range b.tokens {
		next[term+1]++
	}
	for term := range order {
		order[term], next[term+1] = int64(term), next[term+1]+next[term]
	}
	starts, occurrences, start := slices.Clone(next), make([]uint64, len(b.tokens)), 0
	for i, doc := range b.docs {
		for place, term := range b.tokens[start:doc.end] {
			occurrences[next[term]] = uint64(i)<<32 | uint64(place)
			next[term]++
		}
		start = doc.end
	}
	b.sortTerms(order, 0)
	var w Writer
	for _, key := range order {
		term := uint32(key & (1<<numberBits - 1))
		for all := occurrences[starts[term]:starts[term+1]]; len(all) > 0; {
			doc, n := all[0]>>32, 0
			for last := doc << 32; n < len(all) && all[n]>>32 == doc; n++ {
				w.places, last = binary.AppendUvarint(w.places, all[n]-last), all[n]
			}
			w.add(b.docs[doc].id, n)
			all = all[n:]
		}
		each(w.End(b.term(term)))
	}
}

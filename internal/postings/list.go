// Package postings builds, reads and edits the lists of an inverted index: for each term, the documents that
// have it and its places in them. It holds no SQL. Package search stores the lists and ranks by them.
//
// All numbers are written as by [binary.AppendUvarint]. Damaged bytes never cause a panic.
// The functions that are marked noinline would add kilobytes to the browser's module, and gain no speed.
package postings

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// List is all that is known of one term. The zero value has no documents.
type List struct {
	Term string
	// Docs has the number of documents, and the distance from the first id to the last. Then each document has
	// twice the distance from the id before it, plus one if the number of its places follows. Otherwise it has one.
	Docs []byte
	// Places has, for each document in turn, the distance of each of the term's places from the one before.
	// Only a phrase needs them, so they are kept apart.
	Places []byte
}

// number reads the number at an offset, and returns the offset after it. That is past the end if there is none.
//
//go:noinline
func number(data []byte, at int) (n int64, next int) {
	for shift := 0; at < len(data) && shift < 56; shift += 7 {
		c := data[at]
		if at, n = at+1, n|int64(c&0x7f)<<shift; c < 0x80 {
			return n, at
		}
	}
	return 0, len(data) + 1
}

//go:noinline
func appendNumber(dst []byte, n int64) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// skipNumbers returns the offset that is so many numbers after another.
//
//go:noinline
func skipNumbers(data []byte, at, n int) int {
	for ; n > 8 && at+8 <= len(data); at += 8 {
		n -= bits.OnesCount64(^binary.LittleEndian.Uint64(data[at:]) & highs)
	}
	for ; n > 0 && at < len(data); at++ {
		n -= int(^data[at] >> 7)
	}
	return at
}

// Count returns how many documents the list has.
func (l List) Count() int {
	n, _ := number(l.Docs, 0)
	return int(n)
}

// bounds returns the first and last id, and the offset of the first document.
func (l List) bounds() (first, last int64, at int) {
	at = skipNumbers(l.Docs, 0, 1)
	last, at = number(l.Docs, at)
	first, _ = number(l.Docs, at)
	return first >> 1, first>>1 + last, at
}

// Documents is a list that has been decoded.
type Documents struct {
	// IDs rise. Counts says how often each has the term.
	IDs    []int64
	Counts []int32
	places []byte
}

// Decode replaces the documents by those of a list, and reports whether that is sound.
func (d *Documents) Decode(l List) bool {
	data, count := l.Docs, min(l.Count(), len(l.Docs))
	ids, counts := slices.Grow(d.IDs[:0], count)[:count], slices.Grow(d.Counts[:0], count)[:count]
	_, last, at := l.bounds()
	var id, n int64
	for i := range ids {
		if at+1 < len(data) && data[at]&data[at+1] < 0x80 { // one or two bytes, without a call or a branch
			second := int64(data[at] >> 7)
			n, at = int64(data[at]&0x7f)|int64(data[at+1])<<7*second, at+1+int(second)
		} else {
			n, at = number(data, at)
		}
		id += n >> 1
		if ids[i], counts[i] = id, 1; n&1 != 0 {
			n, at = number(data, at)
			counts[i] = int32(n)
		}
	}
	d.IDs, d.Counts, d.places = ids, counts, l.Places
	return len(data) == 0 || at == len(data) && id == last
}

// PlaceBits is how many bits a place takes. A document has fewer tokens than they can count.
const PlaceBits = 20

// AppendPlaces appends id<<[PlaceBits] + place for each occurrence in the documents with some rising ids.
func (d *Documents) AppendPlaces(dst, among []int64) []int64 {
	at, skipped := 0, 0
	for i, id := range d.IDs {
		for len(among) > 0 && among[0] < id {
			among = among[1:]
		}
		if len(among) == 0 {
			break
		} else if among[0] != id {
			skipped += int(d.Counts[i])
			continue
		}
		at, skipped = skipNumbers(d.places, at, skipped), 0
		for place, left := id<<PlaceBits, d.Counts[i]; left > 0 && at < len(d.places); left-- {
			step := int64(d.places[at])
			if at++; step >= 0x80 {
				step, at = number(d.places, at-1)
			}
			place += step
			dst = append(dst, place)
		}
	}
	return dst
}

// Writer makes lists, one after another. Each lasts until the next is begun.
type Writer struct {
	docs, places, whole []byte
	count               int
	first, last         int64
	old, added          Documents
}

// add writes a document, whose places the caller appends.
func (w *Writer) add(id int64, places int) {
	if w.count == 0 {
		w.first = id
	}
	if step := (id - w.last) << 1; places == 1 {
		w.docs = appendNumber(w.docs, step)
	} else {
		w.docs = appendNumber(appendNumber(w.docs, step|1), int64(places))
	}
	w.count, w.last = w.count+1, id
}

// addOccurrences writes whole documents, given as by [Documents.AppendPlaces], to a writer that has none.
// Most of the time of indexing is spent here.
func (w *Writer) addOccurrences(all []int64) {
	const mostBytes = 16 // that one occurrence adds to either
	docs, places, d, p := w.docs[:cap(w.docs)], w.places[:cap(w.places)], 0, 0
	id, count := int64(0), 0
	for i := 0; i < len(all); count++ {
		step, start := all[i]>>PlaceBits-id, i
		id += step
		for last := id << PlaceBits; i < len(all) && all[i]>>PlaceBits == id; i++ {
			if p+mostBytes > len(places) {
				places = append(places, make([]byte, p+mostBytes)...)
			}
			if n := all[i] - last; n < 1<<14 {
				p += putShort(places[p:], n)
			} else {
				p = len(appendNumber(places[:p], n))
			}
			last = all[i]
		}
		if d+mostBytes > len(docs) {
			docs = append(docs, make([]byte, d+mostBytes)...)
		}
		if i-start == 1 && step < 1<<13 {
			d += putShort(docs[d:], step<<1)
		} else if i-start == 1 {
			d = len(appendNumber(docs[:d], step<<1))
		} else {
			d = len(appendNumber(appendNumber(docs[:d], step<<1|1), int64(i-start)))
		}
	}
	w.docs, w.places, w.count, w.first, w.last = docs[:d], places[:p], count, all[0]>>PlaceBits, id
}

// putShort writes a number of one or two bytes without a branch, and returns its size.
func putShort(dst []byte, n int64) int {
	second := (0x7f - n) >> 63 & 1
	binary.LittleEndian.PutUint16(dst, uint16(n&0x7f|second<<7|n>>7<<8))
	return 1 + int(second)
}

// Append adds the documents of a list, which must all come after those that the writer has.
func (w *Writer) Append(l List) {
	first, last, at := l.bounds()
	start, at := number(l.Docs, at)
	if w.count == 0 {
		w.first = first
	}
	w.docs = append(appendNumber(w.docs, start-w.last<<1), l.Docs[min(at, len(l.Docs)):]...)
	w.places = append(w.places, l.Places...)
	w.count, w.last = w.count+l.Count(), last
}

// End returns the list that has been written.
func (w *Writer) End(term string) (l List) {
	if w.count > 0 {
		w.whole = append(appendNumber(appendNumber(w.whole[:0], int64(w.count)), w.last-w.first), w.docs...)
		l = List{term, w.whole, w.places}
	}
	w.docs, w.places, w.count, w.last = w.docs[:0], w.places[:0], 0, 0
	return l
}

// Edit returns a list without the documents in a set, and with those of another list of the same term.
// It reports whether both lists are sound.
func (w *Writer) Edit(l List, drop Set, add List) (edited List, sound bool) {
	if first, last, _ := l.bounds(); add.Docs == nil && !drop.overlaps(first, last) {
		return l, true
	} else if !w.old.Decode(l) || !w.added.Decode(add) {
		return l, false
	} else if add.Docs == nil && !slices.ContainsFunc(w.old.IDs, drop.Has) {
		return l, true
	}
	// The places of the documents that stay are copied in runs.
	oldAt, addedAt, run, next := 0, 0, 0, 0
	endRun := func() {
		end := skipNumbers(l.Places, oldAt, run)
		w.places, oldAt, run = append(w.places, l.Places[oldAt:end]...), end, 0
	}
	addBefore := func(id int64) {
		for ; next < len(w.added.IDs) && w.added.IDs[next] < id; next++ {
			endRun()
			end := skipNumbers(add.Places, addedAt, int(w.added.Counts[next]))
			w.add(w.added.IDs[next], int(w.added.Counts[next]))
			w.places, addedAt = append(w.places, add.Places[addedAt:end]...), end
		}
	}
	for i, id := range w.old.IDs {
		if next < len(w.added.IDs) {
			addBefore(id)
		}
		if places := int(w.old.Counts[i]); drop.Has(id) {
			endRun()
			oldAt = skipNumbers(l.Places, oldAt, places)
		} else {
			w.add(id, places)
			run += places
		}
	}
	endRun()
	addBefore(1 << 62)
	return w.End(l.Term), true
}

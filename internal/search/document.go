package search

import (
	"bytes"
	"cmp"
	"iter"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/message"
)

// This file says what the index holds of a message or a title. Any change to that needs a new [fulltext.Recipe].

func textsOf(body string) iter.Seq[string] { return message.Body(body).SearchTexts() }

// indexedTexts is textsOf, less what a Worker has no memory for: a text with escapes is held again once it is
// decoded, and the tokens of some scripts are longer than their text. One such message must not stop all indexing.
func indexedTexts(body string) iter.Seq[string] {
	const maxObjects = 150_000
	if !build.Full || !limits.Capped() {
		return textsOf(body)
	} else if rawjson.Measure(body).Objects > maxObjects {
		return fulltext.One("")
	}
	isPlain := func() bool {
		return !strings.ContainsFunc(body, func(r rune) bool { return r == '\\' || r >= utf8.RuneSelf })
	}
	if len(body) <= limits.IndexedBytes || isPlain() {
		return textsOf(body)
	}
	return func(yield func(string) bool) {
		left := limits.IndexedBytes
		for text := range textsOf(body) {
			if left <= 0 || !yield(text[:min(len(text), left)]) {
				return
			}
			left -= len(text)
		}
	}
}

// kind is what the index knows of a message besides its texts.
type kind struct {
	role   string
	hidden bool
}

func kindOf(body string) (k kind) {
	for m := rawjson.Enter(body); m.Next(); {
		switch m.Key {
		case "role":
			k.role = cmp.Or(rawjson.Unquote(m.Value), k.role)
		case "type":
			k.role = cmp.Or(k.role, message.RoleOfItem(rawjson.Unquote(m.Value)))
		case "hidden":
			k.hidden = m.Value == "true"
		}
	}
	return k
}

// roleLabel marks every message with a role, so that the index can apply that filter.
func roleLabel(role string) string { return fulltext.Label(uint32(transcript.HashID(role))) }

// AppendMessage appends a message's document, which is empty if it has no words, and returns its size class.
// It depends on nothing but the body, so any goroutine may call it.
func AppendMessage(dst []byte, body string) (document []byte, class int64) {
	k, start := kindOf(body), len(dst)
	if dst = fulltext.AppendDocument(dst, indexedTexts(body)); len(dst) > start {
		dst = append(append(dst, roleLabel(k.role)...), ' ')
	}
	return dst, sizeClass(rawjson.View(dst[start:]), k)
}

// prepare returns a message's rowid and its document, which lasts until the next is made.
func (x *Index) prepare(seq int64, body string) (rowid int64, document []byte) {
	x.scratch, rowid = AppendMessage(x.scratch[:0], body)
	return seq<<sizeBits | rowid, x.scratch
}

func (x *Index) prepareTitle(key int64, title string) (rowid int64, document []byte) {
	x.scratch = fulltext.AppendDocument(x.scratch[:0], fulltext.One(title))
	return key << sizeBits, x.scratch
}

// isLong reports whether a document could have more tokens than [postings.PlaceBits] can count.
func isLong(document []byte) bool { return len(document) > limits.LongDocumentBytes }

// stretchesOf cuts a document between tokens, unless it is short. Each stretch starts with the end of the one before,
// so that a phrase is whole in one of them.
func stretchesOf(document []byte) (stretches [][]byte) {
	const mostBytes = 30 << 20
	if !isLong(document) {
		return [][]byte{document}
	}
	size := limits.LongDocumentBytes / 3
	after := func(at int) int { // the document ends in a space
		at = min(at, len(document)-1)
		return at + bytes.IndexByte(document[at:], ' ') + 1
	}
	for start := 0; start < min(len(document), mostBytes); start = after(start + size) {
		stretches = append(stretches, document[start:after(start+size+overlapBytes)])
	}
	return stretches
}

// overlapBytes is more than the tokens of the longest query take.
const overlapBytes = 16 << 10

// sizeClass counts how often a document's length must be halved to fit in a few lines. It is part of a
// message's rowid, so that ranking need not read the message. A tool's output and a hidden row count as
// eight times as long as they are, which puts what people said before them.
func sizeClass(document string, k kind) int64 {
	class := bits.Len(uint(len(document)+200) / 400)
	if k.hidden || k.role == "tool" || k.role == "function" {
		class += 3
	}
	return int64(min(class, 1<<sizeBits-1))
}

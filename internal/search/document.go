package search

import (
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

// document is a message or a title as FTS5 is given it. It lasts until the next is made.
type document struct {
	group group
	rowid int64
	// pieces has its tokens, and is empty if it has none. Only a long message has several.
	pieces []string
}

func (d document) key() int64 { return d.rowid >> sizeBits }

func (x *Index) messageDocument(seq int64, body string) document {
	k := kindOf(body)
	if x.scratch = fulltext.AppendDocument(x.scratch[:0], indexedTexts(body)); len(x.scratch) > 0 {
		x.scratch = append(append(x.scratch, roleLabel(k.role)...), ' ')
	}
	d := document{messageGroup, seq<<sizeBits | sizeClass(rawjson.View(x.scratch), k), piecesOf(rawjson.View(x.scratch))}
	if len(d.pieces) > 1 {
		d.group = longGroup
	}
	return d
}

func (x *Index) titleDocument(key int64, title string) document {
	x.scratch = fulltext.AppendDocument(x.scratch[:0], fulltext.One(title))
	d := document{titleGroup, key << sizeBits, nil}
	if len(x.scratch) > 0 {
		d.pieces = []string{rawjson.View(x.scratch)}
	}
	return d
}

// piecesOf cuts a message's tokens into pieces, since FTS5 holds all the words of one row in memory.
// Each piece repeats the end of the one before, so that a phrase is whole in one of them.
func piecesOf(tokens string) (pieces []string) {
	size := limits.IndexPieceBytes
	overlap := min(32<<10, size/2) // more than the tokens of the longest query
	for len(tokens) > size {
		end := strings.LastIndexByte(tokens[:size], ' ') + 1
		next := cmp.Or(strings.LastIndexByte(tokens[:size-overlap], ' ')+1, size)
		pieces, tokens = append(pieces, tokens[:end]), tokens[next:]
	}
	if tokens != "" {
		pieces = append(pieces, tokens)
	}
	return pieces
}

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

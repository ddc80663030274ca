package search

import (
	"iter"

	"github.com/chatkeep/chatkeep/store/sqlite"
)

// This file reads the messages and titles that the index is made from.

// stepRows bounds the bodies that are in memory at once.
const stepRows = 128

// keyedText is a message's seq and its packed body, or a session's key and its title.
type keyedText struct {
	key  int64
	text string
}

func (x *Index) readTexts(sql string, args ...any) (rows []keyedText) {
	x.tx.Query(sql, func(r sqlite.Row) { rows = append(rows, keyedText{r.Int(0), r.Text(1)}) }, args...)
	return rows
}

func (x *Index) readBodies(where string, args ...any) []keyedText {
	return x.readTexts(`SELECT seq, body FROM messages WHERE `+where+` ORDER BY seq LIMIT +?`, append(args, stepRows)...)
}

func (x *Index) readTitles(first, last int64) []keyedText {
	return x.readTexts(`SELECT key, title FROM sessions WHERE key BETWEEN ? AND ? AND title IS NOT NULL ORDER BY key`, first, last)
}

// bodies yields the seq and the body of each row in a range.
func (x *Index) bodies(first, last int64) iter.Seq2[int64, string] {
	return func(yield func(int64, string) bool) {
		for more := true; more; {
			rows := x.readBodies(`seq BETWEEN ? AND ?`, first, last)
			for _, m := range rows {
				if first = m.key + 1; !yield(m.key, x.source.Unpack(m.text)) {
					return
				}
			}
			more = len(rows) == stepRows
		}
	}
}

// documents yields the documents of the titles with a range of keys or, for any other group, of the messages.
func (x *Index) documents(g group, first, last int64) iter.Seq[document] {
	return func(yield func(document) bool) {
		if g == titleGroup {
			for _, title := range x.readTitles(first, last) {
				if !yield(x.titleDocument(title.key, title.text)) {
					return
				}
			}
			return
		}
		for seq, body := range x.bodies(first, last) {
			if !yield(x.messageDocument(seq, body)) {
				return
			}
		}
	}
}

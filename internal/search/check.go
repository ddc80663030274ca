package search

import (
	"strings"

	"github.com/chatkeep/chatkeep/internal/fulltext"
	"github.com/chatkeep/chatkeep/internal/postings"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// Disagreements compares a checksum of every occurrence of a term in the index with one of the text that it should
// hold. It returns "messages" and "titles" if those differ.
func (x *Index) Disagreements() (names []string) {
	if x.outdated() {
		return nil // the next search rebuilds it
	}
	messages, titles := x.storedChecksum(messageShelf)+x.storedChecksum(longShelf), x.storedChecksum(titleShelf)
	for seq, body := range x.bodies(0, x.Through) {
		messages -= documentChecksum(x.prepare(seq, body))
	}
	for key, title := range x.titles() {
		titles -= documentChecksum(x.prepareTitle(key, title))
	}
	if messages != 0 {
		names = append(names, "messages")
	}
	if titles != 0 {
		names = append(names, "titles")
	}
	return names
}

// documentChecksum splits a document in the plainest way, so that it also checks [postings.Builder].
func documentChecksum(rowid int64, document []byte) (sum uint64) {
	for _, stretch := range stretchesOf(document) {
		place := rowid << postings.PlaceBits
		for token := range strings.FieldsFuncSeq(rawjson.View(stretch), fulltext.Separates) {
			sum, place = sum+transcript.HashID(fulltext.Lower(token))*uint64(2*place+1), place+1
		}
	}
	return sum
}

// storedChecksum ends the transaction if a list is not where a search would look for it.
func (x *Index) storedChecksum(s shelf) (sum uint64) {
	var docs postings.Documents
	var places []int64
	for _, p := range x.catalog().parts[s] {
		forgotten, r := x.forgotten(p), partReader{part: p}
		if s == titleShelf {
			forgotten = postings.SetOf(x.tx.Ints(`SELECT session FROM purging`))
		}
		for last := ""; ; last = r.list.Term {
			blocks := len(r.blocks)
			if x.advance(&r, false); r.list.Term == "" {
				break
			}
			key := r.blocks[0].term
			isNewBlock := len(r.blocks) != blocks
			misplaced := r.list.Term <= last || r.list.Term < key || isNewBlock && last != "" && key <= last
			if misplaced || !docs.Decode(r.list) || len(docs.IDs) == 0 || docs.IDs[0]>>sizeBits < p.first || docs.IDs[len(docs.IDs)-1]>>sizeBits > p.last {
				x.damaged()
			}
			hash := transcript.HashID(r.list.Term)
			places = docs.AppendPlaces(places[:0], docs.IDs)
			for _, place := range places {
				if !forgotten.Has(place >> postings.PlaceBits) {
					sum += hash * uint64(2*place+1)
				}
			}
		}
	}
	return sum
}

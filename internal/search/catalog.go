package search

import (
	"encoding/binary"
	"slices"

	"github.com/chatkeep/chatkeep/store/sqlite"
)

// A shelf is one of the three sets of documents that the index has.
type shelf int64

const (
	messageShelf shelf = iota // by seq
	titleShelf                // by the session's key
	// longShelf has the messages that are too long for one document. Each stretch of one is a part by itself.
	longShelf
	shelves
)

// part holds the lists of all terms for a range of keys. The ranges on a shelf rise and do not overlap, except on longShelf.
type part struct {
	id, first, last, bytes int64
	// toSweep is "" unless the table search_erased names documents that the part may still have. Then it is
	// sweepMark and the term from which [Index.Sweep] goes on.
	toSweep string
}

// catalog lists the parts. It is one row, which every search reads.
type catalog struct {
	// messages is how many have ever been indexed, and lastID the id of the newest part.
	messages, lastID int64
	parts            [shelves][]*part
}

func (p *part) fields() []*int64 { return []*int64{&p.id, &p.first, &p.last, &p.bytes} }

func (x *Index) damaged() {
	x.tx.Damaged("its search index cannot be read, which reindexing mends")
}

// readCatalog takes the catalog from a row's first column. It leaves none if that is damaged.
func (x *Index) readCatalog(r sqlite.Row) {
	data, sound := r.Bytes(0), true
	next := func() int64 {
		n, size := binary.Uvarint(data)
		data, sound = data[max(size, 0):], sound && size > 0 && n < 1<<53
		return int64(n)
	}
	c := &catalog{messages: next(), lastID: next()}
	for s := range c.parts {
		for n := next(); n > 0 && sound; n-- {
			p := new(part)
			for _, field := range p.fields() {
				*field = next()
			}
			size := next()
			size = min(size, int64(len(data)))
			p.toSweep, data = string(data[:size]), data[size:]
			c.parts[s] = append(c.parts[s], p)
		}
	}
	if sound && len(data) == 0 {
		x.cached = c
	}
}

func (x *Index) catalog() *catalog {
	if x.cached == nil {
		if x.tx.Query(`SELECT parts FROM search_catalog`, x.readCatalog); x.cached == nil {
			x.damaged()
		}
	}
	return x.cached
}

// saveCatalog ends every change to the index. It forgets the parts that have nothing left.
func (x *Index) saveCatalog() {
	c := x.catalog()
	data := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(c.messages)), uint64(c.lastID))
	for s := range c.parts {
		kept := c.parts[s][:0]
		for _, p := range c.parts[s] {
			if p.bytes > 0 {
				kept = append(kept, p)
			} else {
				x.tx.Exec(`DELETE FROM search_blocks WHERE part = ?`, p.id)
				x.endSweep(p)
			}
		}
		c.parts[s], data = kept, binary.AppendUvarint(data, uint64(len(kept)))
		for _, p := range kept {
			for _, field := range p.fields() {
				data = binary.AppendUvarint(data, uint64(*field))
			}
			data = append(binary.AppendUvarint(data, uint64(len(p.toSweep))), p.toSweep...)
		}
	}
	x.tx.Exec(`UPDATE search_catalog SET parts = ?`, data)
}

// eachOwner calls each for every part of a shelf that some rising keys belong in, with those keys.
// A key between two parts belongs in the later. It returns the keys that come after all parts.
func (x *Index) eachOwner(s shelf, keys []int64, each func(*part, []int64)) (beyond []int64) {
	for _, p := range x.catalog().parts[s] {
		if n, _ := slices.BinarySearch(keys, p.last+1); n > 0 {
			each(p, keys[:n])
			keys = keys[n:]
		}
	}
	return keys
}

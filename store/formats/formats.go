// Package formats reads other tools' files as [store.Record]s.
//
// A format is recognised by the shape of a record, never by a file's name. JSON values are copied
// as they were written, so unknown keys, big numbers and lone surrogates survive. Where a source
// has no ids they are derived from its content, so reading a file twice gives the same records.
//
// The package is compiled into the WebAssembly module: keep its imports light.
package formats

import (
	"errors"
	"fmt"
	"io"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store"
)

// A format turns one JSON object into one session.
type format struct {
	name    string
	matches func(*object) bool
	read    func(*object, contentIDs) (store.Record, error)
}

// known is tried in order, so a shape comes before any looser one that would also match it.
var known = []format{
	{"hermes", isHermes, readHermes},
	{"openai", isOpenAI, readOpenAI},
}

const supported = "chatkeep reads Hermes JSONL and OpenAI chat JSONL"

// patience is how many records may go unrecognised before a file is given up on.
const patience = 1000

// Item is one record of a file: a session, or the reason why it could not be read.
type Item struct {
	// Index counts the file's records from 0.
	Index int
	// Place tells a person where the record is, such as "line 3".
	Place string
	// Record is the session. With an Err, it holds at most the session's id.
	Record store.Record
	// Err says what is wrong with this record. The records after it can still be read.
	Err error
}

// Reader reads a file one record at a time. It holds the current record and, for formats
// without ids, a fingerprint of each earlier one.
type Reader struct {
	source source
	ids    contentIDs
	format string
	count  int
	first  Item // explains a file in which nothing is recognised
}

// NewReader starts reading file. A file that plainly holds no records is [store.ErrInvalid].
func NewReader(file *io.SectionReader) (*Reader, error) {
	src, err := openSource(file)
	if err != nil {
		return nil, err
	}
	return &Reader{source: src, ids: contentIDs{}}, nil
}

// Format names the format of the first record that was recognised.
func (r *Reader) Format() string { return r.format }

// Offset says how many of the file's bytes have been read.
func (r *Reader) Offset() int64 { return r.source.offset() }

// Next returns the next record, or [io.EOF] after the last. Any other error ends the reading too:
// it is [store.ErrInvalid] for a file in which no record is of a known format.
func (r *Reader) Next() (Item, error) {
	piece, err := r.source.next()
	switch {
	case errors.Is(err, io.EOF) && r.count == 0:
		return Item{}, unknownFormat("the file is empty")
	case r.format == "" && (errors.Is(err, io.EOF) || r.count == patience):
		return Item{}, unknownFormat(r.first.Place + ": " + r.first.Err.Error())
	case err != nil:
		return Item{}, err
	}
	item := Item{Index: r.count, Place: piece.place, Err: piece.err}
	if item.Err == nil {
		item.Record, item.Err = r.read(piece.json)
	}
	if r.count == 0 {
		r.first = Item{Place: item.Place, Err: item.Err}
	}
	r.count++
	return item, nil
}

func (r *Reader) read(raw string) (store.Record, error) {
	if err := rawjson.Validate(raw); err != nil {
		return store.Record{}, fmt.Errorf("not valid JSON: %w", err)
	}
	record := parseObject(raw)
	for _, f := range known {
		if f.matches(record) {
			if r.format == "" {
				r.format = f.name
			}
			return f.read(record, r.ids)
		}
	}
	return store.Record{}, errors.New("found " + record.describe() + ", which is not a conversation")
}

func unknownFormat(found string) error {
	return store.ErrInvalid.With("nothing to import: %s; %s", found, supported)
}

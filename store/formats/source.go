package formats

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A source cuts a file into records, without knowing what they mean.
type source interface {
	// next returns io.EOF after the last record.
	next() (piece, error)
	// offset says how many of the file's bytes are behind us.
	offset() int64
}

// A piece is the text of one record, which should be a JSON object, or the reason why it is not.
type piece struct {
	place string
	json  string
	err   error
}

const (
	// A read may be a call into the host, so it is large.
	readSize = 256 << 10
	// blank includes the byte order mark, which joining files leaves at the start of a line.
	blank = " \t\r\n\ufeff"
)

// containers are the openings of files that are not cut into lines.
var containers = []struct{ opening, found string }{
	{"PK\x03\x04", "a zip archive"},
	{"\x1f\x8b", "a gzip file (unpack it first)"},
	{"SQLite format 3\x00", "a SQLite database"},
	{"[", "a JSON array, not one JSON object on each line"},
	{"{\n", "JSON spread over several lines, not one object on each line"},
	{"{\r\n", "JSON spread over several lines, not one object on each line"},
}

func openSource(file *io.SectionReader) (source, error) {
	file = io.NewSectionReader(file, 0, file.Size()) // leaves the caller's position alone
	raw := bufio.NewReaderSize(file, readSize)
	text := bufio.NewReader(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)))
	start, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("reading the file: %w", err)
	}
	start = bytes.TrimLeft(start, blank)
	for _, c := range containers {
		if bytes.HasPrefix(start, []byte(c.opening)) {
			return nil, unknownFormat("found " + c.found)
		}
	}
	if bytes.IndexByte(start[:min(len(start), 4)], 0) >= 0 {
		return nil, unknownFormat("found binary data, or UTF-16 without a byte order mark (save it as UTF-8)")
	}
	return &lines{file: file, raw: raw, text: text}, nil
}

// lines is a source of JSON Lines. A broken line costs only itself.
type lines struct {
	file      *io.SectionReader
	raw, text *bufio.Reader
	number    int
	line      []byte
}

func (l *lines) offset() int64 {
	read, _ := l.file.Seek(0, io.SeekCurrent) // cannot fail on a SectionReader
	return read - int64(l.raw.Buffered())
}

func (l *lines) next() (piece, error) {
	for {
		err := l.readLine()
		if err != nil && !errors.Is(err, io.EOF) {
			return piece{}, fmt.Errorf("reading line %d: %w", l.number, err)
		}
		line := bytes.Trim(l.line, blank)
		if len(line) > 0 {
			p := piece{place: "line " + strconv.Itoa(l.number)}
			if line[0] == '{' {
				p.json = string(line)
			} else {
				p.err = fmt.Errorf("found text that starts %.40q, not a JSON object", line)
			}
			return p, nil
		}
		if err != nil {
			return piece{}, err
		}
	}
}

// readLine keeps only the start of a line that cannot be an object, however long it is.
func (l *lines) readLine() error {
	l.number++
	l.line = l.line[:0]
	for {
		part, err := l.text.ReadSlice('\n')
		if len(l.line) == 0 {
			l.line = append(l.line, bytes.TrimLeft(part, blank)...)
		} else if l.line[0] == '{' {
			l.line = append(l.line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

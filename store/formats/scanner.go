package formats

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store"
)

// wrapperKeys are the members under which an object may hold a list of records.
var wrapperKeys = []string{"conversations", "sessions", "chats", "data", "items"}

// A scanner is a source of JSON objects that stand one after another, in a list, or in a list
// inside a wrapper, however they are spread over lines. A list of messages is one record.
type scanner struct {
	window
	count   int
	lists   int  // how many lists of records are open
	wrapped bool // the outermost is a member of an object
	// nextOpening is set after a damaged record: it is how that record began, and so how the next will.
	nextOpening string
	rescanned   int64 // bytes of damaged records, which are scanned again to find the next record
	backup      bool
}

func newScanner(file io.Reader, size int64, limit int) *scanner {
	s := new(scanner)
	s.open(file, size, limit)
	return s
}

func (s *scanner) next() (rawRecord, error) {
	for {
		if s.rescanned > 64<<20+8*s.loaded {
			return rawRecord{}, store.ErrInvalid.With("the JSON is too damaged to read on from line %d", s.line)
		}
		p, found := s.step()
		// A record that merely runs into a failed read is not broken.
		if s.err != nil && !errors.Is(s.err, io.EOF) && errors.Is(p.err, errCutOff) || !found && s.text() == "" && s.err != nil && s.lists == 0 {
			return rawRecord{}, s.err
		}
		if found {
			s.count++
			return p, nil
		}
	}
}

// step reads a record, or else something that lies between records.
func (s *scanner) step() (p rawRecord, found bool) {
	if !build.Full {
		return s.backupLine()
	}
	if s.nextOpening != "" {
		return s.findNextRecord()
	}
	switch c := s.skipBlanks(); {
	case c == endOfText && s.lists == 0:
	case c == endOfText:
		s.lists = 0
		return rawRecord{place: s.place(), err: errCutOff}, true
	case c == ']' && s.lists > 0:
		s.advance(1)
		if s.lists--; s.lists == 0 && s.wrapped {
			end, entered := s.enterWrapper(0)
			if s.wrapped = entered; !entered {
				s.advance(end)
			}
		}
	case c == '[' && s.lists == rawjson.MaxDepth:
		s.err, s.lists = store.ErrInvalid.With("%v", errTooDeep), 0
		s.advance(len(s.text()))
	case c == '[' && !s.holdsMessages():
		s.advance(1)
		s.lists++
	case c == '{' && s.count == 0 && s.lists == 0 && s.isWrapper():
	case c == '{' || c == '[':
		return s.record(), true
	default:
		return s.skipNonRecord(), true
	}
	return rawRecord{}, false
}

// backupLine is step for a build that reads only backups, which have no lists or wrappers.
func (s *scanner) backupLine() (p rawRecord, found bool) {
	switch s.skipBlanks() {
	case endOfText:
		return rawRecord{}, false
	case '{':
		return s.record(), true
	}
	return s.skipNonRecord(), true
}

func (s *scanner) place() string {
	line := "line " + strconv.Itoa(s.line)
	if s.lists == 0 {
		return line
	}
	return "record " + strconv.Itoa(s.count+1) + ", " + line
}

// firstElement returns the object that begins the list at i, or as much of it as is sound.
func (s *scanner) firstElement(i int) (first *object, whole bool) {
	if i, c := s.peek(i + 1); c == '{' {
		end, _, err := s.measure(i)
		return parseObject(s.text()[i:end]), err == nil
	}
	return parseObject(""), false
}

func isMessage(o *object) bool {
	return (o.has("role") || o.has("from") && o.has("value")) && formatOf(o) == nil
}

func (s *scanner) holdsMessages() bool {
	first, _ := s.firstElement(0)
	return isMessage(first)
}

func (s *scanner) isWrapper() bool {
	_, s.wrapped = s.enterWrapper(1)
	return s.wrapped
}

// enterWrapper passes over an object's members from i, and moves into the first that is a list
// of records. If there is none, it returns how far it has looked.
func (s *scanner) enterWrapper(i int) (end int, entered bool) {
	for {
		at, c := s.peek(i)
		if c == '}' {
			return at + 1, false
		}
		keyEnd, _, err := s.measure(at)
		if c != '"' || err != nil {
			return at, false
		}
		key := strings.Clone(rawjson.Unquote(s.text()[at:keyEnd]))
		if i, c = s.peek(keyEnd); c != ':' {
			return at, false
		}
		if i, c = s.peek(i + 1); c == '[' && slices.Contains(wrapperKeys, key) {
			// ShareGPT calls its messages "conversations".
			if first, whole := s.firstElement(i); formatOf(first) != nil || whole && key == "conversations" && first.hasNoMessageKeys() {
				s.advance(i + 1)
				s.lists++
				return 0, true
			}
		}
		if i, _, err = s.measure(i); err != nil {
			return at, false
		}
	}
}

// hasNoMessageKeys reports whether an object lacks every key that would mark it as a message.
func (o *object) hasNoMessageKeys() bool {
	return !slices.ContainsFunc([]string{"role", "from", "value", "content", "text"}, o.has)
}

// record reads the object, or the list of messages, at the window's start.
func (s *scanner) record() rawRecord {
	p := rawRecord{place: s.place()}
	var end int
	if build.Full && !s.backup {
		end = rawjson.ValidEnd(s.text()) // one pass does for a sound record that the window holds whole
	}
	var deep bool
	var err error
	valid := end > 0
	if !valid {
		end, deep, err = s.measure(0)
	}
	raw := s.text()[:end]
	p.followsSession = endsSession(raw)
	// The store's own parser checks a backup's lines.
	p.unchecked = deep || s.backup && s.lists == 0 && strings.HasPrefix(raw, backupRow) && !strings.Contains(raw, "\n")
	if err == nil && !valid && !p.unchecked && !rawjson.Valid(raw) {
		err = fmt.Errorf("not valid JSON: %w", rawjson.Validate(raw))
		if s.lists > 0 || !strings.Contains(raw, "\n{") {
			p.err = err
			s.advance(end)
			return p
		}
	}
	if p.err = err; err != nil {
		s.skipDamaged(end)
		return p
	}
	if build.Full && limits.Capped() && !s.fits(raw) {
		return rawRecord{err: errCutOff}
	}
	if s.backup = s.backup || strings.HasPrefix(raw, backupStart); raw[0] == '[' {
		p.json = `{"messages":` + s.take(end) + "}"
	} else {
		p.json = s.take(end)
	}
	return p
}

// fits reports whether there is memory to parse some JSON, and otherwise ends the reading.
func (s *scanner) fits(raw string) bool {
	const perObject, perValue, perMessage = 64, 32, 1500 // measured on ChatGPT's format
	e := rawjson.Measure(raw)
	if s.backup {
		e.Messages = 1 // whatever that holds
	}
	if len(raw)+perObject*e.Objects+perValue*e.Values+perMessage*e.Messages <= limits.HeldBytes {
		return true
	}
	s.err, s.lists, s.buf, s.start = tooLargeHere(s.line), 0, nil, 0
	return false
}

// skipDamaged leaves a record whose end is unknown. In JSON Lines the next is on the next line.
// Elsewhere it is found by its opening, up to its first key.
func (s *scanner) skipDamaged(measured int) {
	s.rescanned += int64(measured)
	opening := s.text()[:min(len(s.text()), 200)]
	opening = opening[:max(1, strings.IndexByte(opening, ':'))]
	if !build.Full || s.lists == 0 && !strings.HasPrefix(strings.TrimLeft(opening[1:], " \t\r"), "\n") {
		s.skipTo("\n")
		return
	}
	s.nextOpening = strings.Clone(opening)
	s.advance(1)
}

func (s *scanner) findNextRecord() (rawRecord, bool) {
	if !s.skipTo(s.nextOpening) {
		s.nextOpening, s.lists = "", 0
		return rawRecord{}, false
	}
	end, _, err := s.measure(0)
	switch text := s.text()[:end]; {
	case err != nil:
		s.rescanned += int64(end) + 1<<10
		s.advance(1)
	case formatOf(parseObject(text)) == nil && (text[0] != '[' || !s.holdsMessages()):
		s.advance(end)
	default:
		s.nextOpening = ""
	}
	return rawRecord{}, false
}

// skipNonRecord passes over something that is no record: a value in a list, or else a line.
func (s *scanner) skipNonRecord() rawRecord {
	start, _, _ := strings.Cut(s.text()[:min(len(s.text()), 200)], "\n")
	p := rawRecord{place: s.place(), err: fmt.Errorf("found text that starts %.40q, not a JSON object", rawjson.Trim(start))}
	if s.lists == 0 {
		s.skipTo("\n")
	} else if end, _, err := s.measure(0); err == nil {
		s.advance(end)
	} else {
		s.nextOpening = "{"
	}
	return p
}

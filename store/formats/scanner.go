package formats

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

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
	// lost is how a damaged record began, while the next one that begins so is being looked for.
	lost   string
	wasted int64 // bytes that were measured in vain
	backup bool
}

func newScanner(file io.Reader, size int64, limit int) *scanner {
	s := new(scanner)
	s.open(file, size, limit)
	return s
}

func (s *scanner) next() (piece, error) {
	for {
		if s.wasted > 64<<20+8*s.loaded {
			return piece{}, store.ErrInvalid.With("the JSON is too damaged to read on from line %d", s.line)
		}
		p, found := s.step()
		// A record that merely runs into a failed read is not broken.
		if s.err != nil && !errors.Is(s.err, io.EOF) && errors.Is(p.err, errCutOff) || !found && s.text() == "" && s.err != nil && s.lists == 0 {
			return piece{}, s.err
		}
		if found {
			s.count++
			return p, nil
		}
	}
}

// step reads a record, or else something that lies between records.
func (s *scanner) step() (p piece, found bool) {
	if s.lost != "" {
		return s.recover()
	}
	switch c := s.skipBlanks(); {
	case c == endOfText && s.lists == 0:
	case c == endOfText:
		s.lists = 0
		return piece{place: s.place(), err: errCutOff}, true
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
		return s.junk(), true
	}
	return piece{}, false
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
			if first, whole := s.firstElement(i); formatOf(first) != nil || whole && key == "conversations" && first.isUntold() {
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

// isUntold reports whether an object has nothing of a message about it.
func (o *object) isUntold() bool {
	return !slices.ContainsFunc([]string{"role", "from", "value", "content", "text"}, o.has)
}

// record reads the object, or the list of messages, at the window's start.
func (s *scanner) record() piece {
	p := piece{place: s.place()}
	end, deep, err := s.measure(0)
	raw := s.text()[:end]
	p.followsSession = endsSession(raw)
	// The store's own parser checks a backup's lines.
	p.unchecked = deep || s.backup && s.lists == 0 && strings.HasPrefix(raw, backupRow) && !strings.Contains(raw, "\n")
	if err == nil && !p.unchecked && !rawjson.Valid(raw) {
		err = fmt.Errorf("not valid JSON: %w", rawjson.Validate(raw))
		if s.lists > 0 || !strings.Contains(raw, "\n{") {
			p.err = err
			s.advance(end)
			return p
		}
	}
	if p.err = err; err != nil {
		s.abandon(end)
		return p
	}
	if s.backup = s.backup || strings.HasPrefix(raw, backupStart); raw[0] == '[' {
		p.json = `{"messages":` + raw + "}"
	} else {
		p.json = strings.Clone(raw)
	}
	s.advance(end)
	return p
}

// abandon leaves a record whose end is unknown. In JSON Lines the next is on the next line.
// Elsewhere it is found by its opening, up to its first key.
func (s *scanner) abandon(measured int) {
	s.wasted += int64(measured)
	opening := s.text()[:min(len(s.text()), 200)]
	opening = opening[:max(1, strings.IndexByte(opening, ':'))]
	if s.lists == 0 && !strings.HasPrefix(strings.TrimLeft(opening[1:], " \t\r"), "\n") {
		s.skipTo("\n")
		return
	}
	s.lost = strings.Clone(opening)
	s.advance(1)
}

func (s *scanner) recover() (piece, bool) {
	if !s.skipTo(s.lost) {
		s.lost, s.lists = "", 0
		return piece{}, false
	}
	end, _, err := s.measure(0)
	switch text := s.text()[:end]; {
	case err != nil:
		s.wasted += int64(end) + 1<<10
		s.advance(1)
	case formatOf(parseObject(text)) == nil && (text[0] != '[' || !s.holdsMessages()):
		s.advance(end)
	default:
		s.lost = ""
	}
	return piece{}, false
}

// junk passes over something that is no record: a value in a list, or else a line.
func (s *scanner) junk() piece {
	start, _, _ := strings.Cut(s.text()[:min(len(s.text()), 200)], "\n")
	p := piece{place: s.place(), err: fmt.Errorf("found text that starts %.40q, not a JSON object", rawjson.Trim(start))}
	if s.lists == 0 {
		s.skipTo("\n")
	} else if end, _, err := s.measure(0); err == nil {
		s.advance(end)
	} else {
		s.lost = "{"
	}
	return p
}

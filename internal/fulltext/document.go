package fulltext

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Texts yields what is searched in a message's body: its text, reasoning and attachments, and its
// tools' names, arguments and results. It leaves out keys, ids, types and inline media.
func Texts(body string) iter.Seq[string] {
	return func(yield func(string) bool) {
		w := walker{yield: yield}
		var content string
		var others []string
		toolResult := false
		for key, value := range rawjson.Members(body) {
			switch key {
			case "role":
				toolResult = value == `"tool"` || value == `"function"`
			case "content":
				content = value
			case "parts", "text", "reasoning", "reasoning_content", "thinking", "refusal",
				"tool_calls", "function_call", "tool_name", "name", "toolInvocations", "attachments":
				others = append(others, value)
			}
		}
		w.value(content, toolResult && rawjson.Kind(content) != rawjson.Array)
		for _, value := range others {
			w.value(value, false)
		}
	}
}

// One yields a single text, such as a title.
func One(text string) iter.Seq[string] { return func(yield func(string) bool) { yield(text) } }

type walker struct {
	yield   func(string) bool
	stopped bool
	// nested counts the strings of JSON that the walk is inside.
	nested int
}

func (w *walker) text(text string) {
	if text != "" && !w.stopped {
		w.stopped = !w.yield(text)
	}
}

// value walks raw JSON. In a tool's own data every value counts, whatever its key, and a string
// may be JSON itself.
func (w *walker) value(raw string, toolData bool) {
	if w.stopped {
		return
	}
	switch rawjson.Kind(raw) {
	case rawjson.String:
		w.string(raw, toolData)
	case rawjson.Number:
		if toolData {
			w.text(raw)
		}
	case rawjson.Array:
		for element := range rawjson.Elements(raw) {
			w.value(element, toolData)
		}
	case rawjson.Object:
		for key, value := range rawjson.Members(raw) {
			w.member(key, value, toolData)
		}
	}
}

func (w *walker) string(raw string, toolData bool) {
	if isDataURL(raw) {
		return
	}
	text := rawjson.Unquote(raw)
	if inner := rawjson.Trim(text); toolData && w.nested < 3 && isContainer(inner) {
		w.nested++
		w.value(inner, true)
		w.nested--
		return
	}
	w.text(text)
}

func isDataURL(raw string) bool {
	head := raw[:min(len(raw), 200)]
	return strings.HasPrefix(head, `"data:`) && strings.Contains(head, ";base64,") && !strings.Contains(raw, " ")
}

// isContainer reports whether text is a JSON object or list.
func isContainer(text string) bool {
	kind := rawjson.Kind(text)
	return (kind == rawjson.Object || kind == rawjson.Array) && rawjson.Valid(text)
}

func (w *walker) member(key, value string, toolData bool) {
	if toolData {
		w.value(value, true)
		return
	}
	switch key {
	case "type":
		// The AI SDK puts a tool's name in its part's type.
		if name, ok := strings.CutPrefix(rawjson.Unquote(value), "tool-"); ok && name != "call" && name != "result" && name != "invocation" {
			w.text(name)
		}
	case "arguments", "args", "input", "output", "result", "data":
		w.value(value, true)
	case "id", "state", "status", "role", "detail", "format", "signature", "encrypted_content", "mediaType", "media_type",
		"mimeType", "mime_type", "toolCallId", "tool_call_id", "tool_use_id", "call_id", "sourceId", "rawInput", "approval",
		"providerMetadata", "callProviderMetadata", "providerOptions", "cache_control", "start_timestamp", "stop_timestamp":
	default:
		w.value(value, false)
	}
}

// AppendDocument appends text that [Tokenizer] splits into the tokens of texts, and that ends with a
// space. Plain ASCII is copied as it is, since SQLite splits that as the scanner would.
func AppendDocument(dst []byte, texts iter.Seq[string]) []byte {
	start := len(dst)
	for text := range texts {
		if len(dst) > start {
			dst = append(dst, gap+" "...)
		}
		dst = appendText(dst, text)
	}
	if len(dst) == start {
		return dst
	}
	// In an index that keeps no lengths, bm25 ranks backwards unless documents average over three tokens.
	return append(dst, gap+" "+gap+" "+gap+" "...)
}

func appendText(dst []byte, text string) []byte {
	if len(text) > 1<<20 {
		dst = slices.Grow(dst, documentBytes(text))
	}
	tried := 0
	for s := (scanner{text: text, token: make([]byte, 0, 32)}); s.next(); {
		dst = append(append(dst, s.token...), ' ')
		if s.last == letter && s.end >= tried && s.end < len(text) && text[s.end] == ' ' {
			var end int
			if end, tried = plainStretch(text, s.end); end > s.end {
				dst, s.end = append(dst, text[s.end+1:end+1]...), end
			}
		}
	}
	return dst
}

// documentBytes is room enough for a text's part of a document. Growing a buffer by steps to the size
// of the largest message would leave several times that behind, in memory that never shrinks.
func documentBytes(text string) int {
	size, end := 32, 0
	for s := (scanner{text: text}); s.next(); end = s.end {
		size += len(s.token) + 1
		if len(s.token) == s.end-s.start && text[s.start] < utf8.RuneSelf {
			size += min(s.start-end, minBase64) - min(s.start-end, 1) // what a copy keeps between two words
		}
	}
	return size
}

// plainStretch returns the last space up to which text, from the space at start, has nothing that
// the scanner treats otherwise than SQLite does, and how far it looked.
func plainStretch(text string, start int) (end, looked int) {
	spaced, i := start, start
	for b := rawjson.Bytes(text); i+8 <= len(b) && i-spaced < minBase64-8; i += 8 {
		w := binary.LittleEndian.Uint64(b[i:])
		if (w|(w-ones)|(((w|ones*8)^ones*'+')-ones)|((w^ones*';')-ones))&highs != 0 { // beyond ASCII, NUL, '#' or '+', ';'
			break
		}
		if ((w^ones*' ')-ones)&highs != 0 {
			spaced = i
		}
	}
	return start + max(strings.LastIndexByte(text[start:i], ' '), 0), i
}

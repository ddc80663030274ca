package fulltext

import (
	"iter"
	"strings"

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
	if head := raw[:min(len(raw), 200)]; strings.HasPrefix(head, `"data:`) && strings.Contains(head, ";base64,") && !strings.Contains(raw, " ") {
		return
	}
	text := rawjson.Unquote(raw)
	if inner := rawjson.Trim(text); toolData && w.nested < 3 && inner != "" && (inner[0] == '{' || inner[0] == '[') && rawjson.Valid(inner) {
		w.nested++
		w.value(inner, true)
		w.nested--
		return
	}
	w.text(text)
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

// AppendDocument appends the tokens of texts, with a space after each.
func AppendDocument(dst []byte, texts iter.Seq[string]) []byte {
	var s scanner
	start := len(dst)
	for text := range texts {
		if len(dst) > start {
			dst = append(dst, gap+" "...)
		}
		for s.reset(text); s.next(); {
			dst = append(append(dst, s.token...), ' ')
		}
	}
	if len(dst) == start {
		return dst
	}
	// In an index that keeps no lengths, bm25 ranks backwards unless documents average over three tokens.
	return append(dst, gap+" "+gap+" "+gap+" "...)
}

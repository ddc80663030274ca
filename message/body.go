// Package message reads what a chat message says, whichever app or SDK wrote it.
//
// A message's body is any JSON object. [Body.Parts] gives it as a list of texts, tool calls, images
// and so on. It knows the shapes of OpenAI's chat and Responses APIs, Anthropic, Gemini, the AI SDK,
// assistant-ui, Hermes and chatkeep's importers. Previews, counts, search, exports and the dashboard
// all read a body through this package, so a shape that is added here is understood by all of them.
package message

import (
	"cmp"
	"strings"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Body is a message's JSON object. It must be valid JSON, as every stored body is.
type Body string

// fields are the members of a body that parts are read from, as raw JSON. A null one is empty.
type fields struct {
	role, kind, name, toolName, callID string
	parts, content, output             string
	text, refusal                      string
	reasoning, summary                 string
	attachments, annotations           string
	toolCalls, invocations             string
	functionCall                       string
	usage, metadata, source            string
}

func (f *fields) read(b Body) {
	for m := rawjson.Enter(string(b)); m.Next(); {
		f.take(m.Key, m.Value)
	}
	f.finish()
}

// take reads one member of a body.
func (f *fields) take(key, value string) {
	if value == "null" {
		return
	}
	switch key {
	case "role":
		f.role = value
	case "content":
		f.content = value
	case "parts":
		f.parts = value
	case "type":
		f.kind = value
	case "name":
		f.name = value
	case "tool_name":
		f.toolName = value
	case "tool_call_id", "call_id", "callId":
		f.callID = value
	case "output":
		f.output = value
	case "text":
		f.text = value
	case "refusal":
		f.refusal = value
	case "reasoning", "reasoning_content", "thinking":
		if f.reasoning == "" && isText(value) {
			f.reasoning = value
		}
	case "summary":
		f.summary = value
	case "attachments", "experimental_attachments":
		if f.attachments == "" && value != "[]" {
			f.attachments = value
		}
	case "annotations":
		f.annotations = value
	case "tool_calls":
		f.toolCalls = value
	case "toolInvocations":
		f.invocations = value
	case "function_call":
		f.functionCall = value
	case "usage", "usageMetadata":
		f.usage = value
	case "metadata":
		f.metadata = value
	case "source":
		f.source = value
	}
}

// finish follows the last member.
func (f *fields) finish() {
	if f.role == "" && isResultItem(f.kind) {
		f.role = `"tool"`
	}
	if f.output != "" && f.parts == "" && isReplyItems(f.output) {
		f.parts = f.output
	}
}

// isReplyItems reports whether a body's "output" is the items of a whole reply of the Responses API.
func isReplyItems(output string) bool {
	for item := range rawjson.Elements(output) {
		kind := typeOf(item)
		return kind == "message" || kind == "reasoning" || strings.HasSuffix(kind, "_call")
	}
	return false
}

// isText reports whether raw JSON is a string with something in it.
func isText(raw string) bool { return len(raw) > len(`""`) && raw[0] == '"' }

func isToolRole(raw string) bool { return raw == `"tool"` || raw == `"function"` }

// Text returns the texts among [Body.Parts], one to a line, and so no reasoning. In a tool's own message, it is the tool's output.
func (b Body) Text() string { return b.text(false) }

// VerbatimText is [Body.Text] for [Body.VerbatimParts]: reasoning between tags stays in it.
func (b Body) VerbatimText() string { return b.text(true) }

func (b Body) text(verbatim bool) string {
	var f fields
	f.read(b)
	splits := !verbatim && f.byModel()
	if f.parts == "" && isText(f.content) {
		text := rawjson.Unquote(f.content)
		if splits {
			_, text, _ = cutThinking(text)
		}
		return text
	}
	r := reader{skipCalls: !isToolRole(f.role)}
	texts := make([]string, 0, 4)
	parts := r.body(b, &f)
	if splits {
		parts = splitThinking(parts)
	}
	for _, p := range parts {
		if p.Kind == Text || p.Kind == ToolResult && isToolRole(f.role) {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Name returns the name of the tool or the speaker that wrote a body, if it has one.
func (b Body) Name() string {
	var f fields
	f.read(b)
	return f.writer()
}

func (f *fields) writer() string { return cmp.Or(rawjson.Unquote(f.toolName), rawjson.Unquote(f.name)) }

// Role returns the usual name of a stored role: Gemini's "model" is "assistant".
func Role(stored string) string {
	if stored == "model" {
		return "assistant"
	}
	return stored
}

// RoleOfItem returns the role that an item of OpenAI's Responses API or Agents SDK stands for, by its type.
// It returns "" for a type that needs a role of its own.
func RoleOfItem(kind string) string {
	for _, ending := range []string{"_output", "_result", "_response"} {
		if strings.HasSuffix(kind, ending) && (strings.Contains(kind, "_call") || strings.HasPrefix(kind, "mcp_") || kind == "tool_search_output") {
			return "tool"
		}
	}
	if strings.HasSuffix(kind, "_call") || strings.HasPrefix(kind, "mcp_") || kind == "reasoning" || kind == "compaction" || kind == "item_reference" {
		return "assistant"
	}
	return ""
}

// isCallItem and isResultItem take the raw type of a body that may itself be such an item.
func isCallItem(raw string) bool   { return strings.HasSuffix(raw, `_call"`) }
func isResultItem(raw string) bool { return raw != "" && RoleOfItem(rawjson.Unquote(raw)) == "tool" }

// Hidden reports whether a body is marked as one that a chat's user never saw.
func (b Body) Hidden() bool { return rawjson.Member(string(b), "hidden") == "true" }

// Redacted reports whether a body stands in for one that was erased.
func (b Body) Redacted() bool { return rawjson.Member(string(b), "redacted") == "true" }

// Counts returns how many of a body's parts are tool calls, and its usage. It runs on every write,
// so it counts the calls without reading them.
func (b Body) Counts() (toolCalls int, usage Usage) {
	var f fields
	f.read(b)
	return f.countCalls(), f.usageIn()
}

// CountsIn is [Body.Counts] for the store, which has just split the body into its members.
func CountsIn(members []rawjson.Pair) (toolCalls int, usage Usage) {
	var f fields
	for _, m := range members {
		f.take(m.Key, m.Value)
	}
	f.finish()
	return f.countCalls(), f.usageIn()
}

// countCalls looks where [reader.body] does, in the same order.
func (f *fields) countCalls() (n int) {
	for _, blocks := range [...]string{f.parts, f.content} {
		if blocks != "" && blocks[0] != '"' && n == 0 {
			n = countCallBlocks(blocks)
		}
	}
	for _, calls := range [...]string{f.toolCalls, f.invocations} {
		if calls != "" && n == 0 {
			n = countObjects(calls)
		}
	}
	if n == 0 && (rawjson.Kind(f.functionCall) == rawjson.Object || isCallItem(f.kind)) {
		return 1
	}
	return n
}

func countObjects(list string) (n int) {
	for element := range rawjson.Elements(list) {
		if element[0] == '{' {
			n++
		}
	}
	return n
}

func countCallBlocks(blocks string) (n int) {
	if rawjson.Kind(blocks) == rawjson.Object && isCall(typeOf(blocks)) {
		return 1
	}
	for block := range rawjson.Elements(blocks) {
		if isCall(typeOf(block)) {
			n++
		}
	}
	return n
}

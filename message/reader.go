package message

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Parts returns what a body holds, in the order in which it was said.
//
// A body often says a thing twice, as "content" does beside "parts". So each kind of part comes from
// only the first member that has one, with "parts" before "content". A call that holds its result is
// two parts. A tool's own message gives a [ToolResult], even if it is empty. Reasoning that a model
// wrote at the start of a text, as in "<think>…</think>", is a [Reasoning] part.
func (b Body) Parts() []Part {
	var f fields
	f.read(b)
	parts := new(reader).body(b, &f)
	if f.byModel() {
		return splitThinking(parts)
	}
	return parts
}

// VerbatimParts is [Body.Parts] with each text as it was written, tags and all, for an export that must keep it so.
func (b Body) VerbatimParts() []Part {
	var f fields
	f.read(b)
	return new(reader).body(b, &f)
}

// A reader gathers the parts of one body.
type reader struct {
	parts []Part
	// earlier is how many parts came from members before the one that is being read, and given has their kinds.
	earlier int
	given   kinds
	// cited are the sources that texts name. They come last.
	cited   []Part
	isCited map[string]bool
	// skipCalls saves reading tool calls and their results, where only the text is wanted.
	skipCalls bool
}

// kinds is a set of kinds of part.
type kinds uint16

func (k Kind) bit() kinds {
	return 1 << slices.Index([]Kind{Text, Reasoning, ToolCall, ToolResult, Image, File, Document, Citation, Other}, k)
}

// nextMember starts on another member of the body.
func (r *reader) nextMember() {
	for ; r.earlier < len(r.parts); r.earlier++ {
		r.given |= r.parts[r.earlier].Kind.bit()
	}
}

func (r *reader) add(p Part) {
	if r.given == 0 || r.given&p.Kind.bit() == 0 {
		r.parts = append(r.parts, p)
	}
}

// words adds a raw string, or the text of each block in a list.
func (r *reader) words(kind Kind, raw string) {
	if isText(raw) {
		r.add(Part{Kind: kind, Text: rawjson.Unquote(raw)})
	}
	for block := range rawjson.Elements(raw) {
		if text := rawjson.Member(block, "text"); isText(text) {
			r.add(Part{Kind: kind, Text: rawjson.Unquote(text)})
		}
	}
}

func (r *reader) body(b Body, f *fields) []Part {
	r.blocks(f.parts)
	r.nextMember()
	r.blocks(f.content)
	r.nextMember()
	if isText(f.text) {
		r.words(Text, f.text)
	} else {
		r.words(Text, f.refusal)
	}
	if r.skipCalls {
		return r.parts
	}
	r.attachments(f.attachments)
	said := len(r.parts)
	r.calls(b, f)
	r.parts = inSourceOrder(r.parts[:said], r.parts[said:], f.source)
	if isToolRole(f.role) {
		r.asToolOutput(f)
	}
	r.cite(f.annotations)
	r.parts = append(r.parts, r.cited...)

	// Reasoning that has a member of its own came before all else.
	rest := len(r.parts)
	if r.words(Reasoning, f.reasoning); f.kind == `"reasoning"` {
		r.nextMember()
		r.words(Reasoning, f.summary)
	}
	if rest < len(r.parts) {
		return slices.Concat(r.parts[rest:], r.parts[:rest])
	}
	return r.parts
}

// attachments adds the listed files, except those that a block has already given.
func (r *reader) attachments(list string) {
	if list == "" {
		return
	}
	shown := map[string]bool{}
	for _, p := range r.parts {
		shown[p.URL] = p.URL != ""
	}
	for raw := range rawjson.Elements(list) {
		if p := fileOf(parse(raw, nil), File); raw[0] == '{' && !shown[p.URL] {
			r.parts = append(r.parts, p)
		}
	}
}

// calls adds the calls that are kept apart from a body's blocks.
func (r *reader) calls(b Body, f *fields) {
	for _, list := range [...]string{f.toolCalls, f.invocations} {
		r.nextMember()
		for raw := range rawjson.Elements(list) {
			if raw[0] == '{' {
				r.call(parse(raw, nil))
			}
		}
	}
	if r.nextMember(); rawjson.Kind(f.functionCall) == rawjson.Object {
		r.call(parse(f.functionCall, nil))
	}
	// The body may itself be an item of the Responses API.
	if r.nextMember(); isCallItem(f.kind) {
		r.call(parse(string(b), nil))
	} else if isResultItem(f.kind) && f.content == "" {
		r.result(parse(string(b), nil))
	}
	r.nextMember()
}

// inSourceOrder merges a body's blocks with the calls that it keeps apart from them. Calls that still
// wait for their results come last. Calls that hold results came before the words that rest on them,
// unless an importer has kept a list of the blocks, without their texts, to say otherwise.
func inSourceOrder(said, calls []Part, source string) []Part {
	answered := slices.ContainsFunc(calls, isResult)
	if len(calls) == 0 || !answered && source == "" {
		return append(said, calls...) // in place: calls follows said in memory
	}
	merged := make([]Part, 0, len(said)+len(calls))
	original := parse(source, nil)
	for block := range rawjson.Elements(cmp.Or(original.list("block_order"), original.list("output"), original.list("content"))) {
		switch kind := typeOf(block); {
		case len(calls) > 0 && (isCall(kind) || kind == "tool_call"):
			n := 1
			if len(calls) > 1 && isResult(calls[1]) {
				n++
			}
			merged, calls = append(merged, calls[:n]...), calls[n:]
		case len(said) > 0 && (kind == "text" || kind == "message" || kind == "image_url") && rawjson.Member(block, "text") != `""`:
			merged, said = append(merged, said[0]), said[1:]
		}
	}
	if !answered {
		return append(append(merged, said...), calls...)
	}
	return append(append(merged, calls...), said...)
}

func isResult(p Part) bool { return p.Kind == ToolResult }

// asToolOutput makes one result of the text of a tool's own message, unless it has results already.
func (r *reader) asToolOutput(f *fields) {
	if slices.ContainsFunc(r.parts, isResult) {
		return
	}
	result := Part{Kind: ToolResult, Name: f.writer(), CallID: rawjson.Unquote(f.callID)}
	var texts []string
	// Content that is not made of blocks is the tool's own data.
	isData := rawjson.Kind(f.content) == rawjson.Object
	r.parts = slices.DeleteFunc(r.parts, func(p Part) bool {
		if p.Kind == Text {
			texts = append(texts, p.Text)
		}
		unknown := p.Kind == Other && f.parts == ""
		isData = isData || unknown
		return p.Kind == Text || unknown
	})
	if result.Text = strings.Join(texts, "\n"); isData {
		result = result.withValue(f.content)
	}
	r.parts = append([]Part{result}, r.parts...)
}

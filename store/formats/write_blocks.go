package formats

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// An outBlock is one thing that a message holds, whichever SDK spelled it. The formats that are
// not lossless are written from these.
type outBlock struct {
	kind outKind
	// text is the words, a call's arguments, a result's output, or what was extracted from a file.
	text string
	// name is a tool's or a file's, or the type of an unknown part.
	name string
	// id ties a result to its call.
	id  string
	url string
	// native is the part as it was stored, if OpenAI's API spells it that way.
	native string
}

type outKind int

const (
	outText outKind = iota
	outReasoning
	outImage
	outFile
	outCall
	outResult
	outOther
)

// outBlocks reads a body. Bodies often say a thing twice, as "content" beside "parts" does, so of
// each kind only the first member that has any counts.
func outBlocks(body *object) []outBlock {
	var blocks []outBlock
	var seen [outOther + 1]bool
	add := func(found []outBlock) {
		earlier := seen
		for _, b := range found {
			if !earlier[b.kind] {
				blocks, seen[b.kind] = append(blocks, b), true
			}
		}
	}
	add(outParts(body.get("parts")))
	add(outParts(body.get("content")))
	add(outWords(outText, cmp.Or(body.text("text"), body.text("refusal"))))
	add(outEach(body.get("attachments"), outAttachment))
	add(outEach(body.get("tool_calls"), outToolCall))
	add(outEach(body.get("toolInvocations"), outInvocation))
	if call := body.get("function_call"); rawjson.Kind(call) == rawjson.Object {
		add(outToolCall(parseObject(call)))
	}
	if !seen[outReasoning] {
		thought := cmp.Or(body.text("reasoning"), body.text("reasoning_content"), body.text("thinking"))
		blocks = append(outWords(outReasoning, thought), blocks...)
	}
	return blocks
}

func outWords(kind outKind, text string) []outBlock {
	if text == "" {
		return nil
	}
	return []outBlock{{kind: kind, text: text}}
}

func outEach(list string, read func(*object) []outBlock) (blocks []outBlock) {
	for element := range rawjson.Elements(list) {
		if rawjson.Kind(element) == rawjson.Object {
			blocks = append(blocks, read(parseObject(element))...)
		} else {
			blocks = append(blocks, outWords(outText, rawjson.Unquote(element))...)
		}
	}
	return blocks
}

func outParts(value string) []outBlock {
	if rawjson.Kind(value) == rawjson.Array {
		return outEach(value, outPart)
	}
	return outWords(outText, textOrJSON(value))
}

// outPart reads a part as OpenAI, Anthropic and the AI SDK spell it.
func outPart(part *object) []outBlock {
	kind := part.text("type")
	switch {
	case kind == "reasoning" || kind == "thinking":
		return outWords(outReasoning, cmp.Or(part.text("text"), part.text("thinking"), part.text("reasoning")))
	case kind == "refusal":
		return outWords(outText, part.text("refusal"))
	case strings.HasSuffix(kind, "text") || kind == "" && part.has("text"):
		return outWords(outText, cmp.Or(part.text("text"), part.text("value")))
	case kind == "image_url" && rawjson.Kind(part.get("image_url")) == rawjson.Object:
		return []outBlock{{kind: outImage, url: parseObject(part.get("image_url")).text("url"), native: part.raw}}
	case kind == "image_url" || kind == "input_image" || kind == "image":
		source := parseObject(part.get("source"))
		url := cmp.Or(part.text("image_url"), part.text("image"), source.text("url"))
		if source.text("type") == "base64" {
			url = "data:" + source.text("media_type") + ";base64," + source.text("data")
		}
		return []outBlock{{kind: outImage, url: url}}
	case kind == "input_audio" || kind == "file" && part.has("file"):
		return []outBlock{{kind: outFile, name: cmp.Or(parseObject(part.get("file")).text("filename"), kind), native: part.raw}}
	case kind == "file":
		return outAttachment(part)
	case kind == "tool-invocation":
		return outInvocation(parseObject(part.get("toolInvocation")))
	case kind == "tool_use":
		return []outBlock{{kind: outCall, id: part.text("id"), name: part.text("name"), text: textOrJSON(part.get("input"))}}
	case kind == "tool_result":
		return []outBlock{{kind: outResult, id: part.text("tool_use_id"), name: part.text("name"), text: outputText(part.get("content"))}}
	case kind == "tool-result":
		return outInvocation(part)[1:]
	case kind == "dynamic-tool" || strings.HasPrefix(kind, "tool-"):
		return outInvocation(part)
	case kind == "step-start":
		return nil
	}
	return []outBlock{{kind: outOther, name: kind, text: part.raw}}
}

// outInvocation reads the AI SDK's record of a call, which holds its result too once there is one.
func outInvocation(part *object) []outBlock {
	name := cmp.Or(part.text("toolName"), strings.TrimPrefix(part.text("type"), "tool-"))
	return outExchange(part.text("toolCallId"), name, cmp.Or(part.get("input"), part.get("args")),
		cmp.Or(part.get("errorText"), part.get("output"), part.get("result")))
}

func outToolCall(call *object) []outBlock {
	id, result := call.text("id"), call.get("result")
	if function := call.get("function"); rawjson.Kind(function) == rawjson.Object {
		call = parseObject(function)
	}
	return outExchange(id, call.text("name"), call.get("arguments"), result)
}

func outExchange(id, name, input, output string) []outBlock {
	blocks := []outBlock{{kind: outCall, id: id, name: name, text: textOrJSON(input)}}
	if output != "" {
		blocks = append(blocks, outBlock{kind: outResult, id: id, name: name, text: outputText(output)})
	}
	return blocks
}

func outAttachment(file *object) []outBlock {
	b := outBlock{kind: outFile, name: cmp.Or(file.text("name"), file.text("filename")), text: file.text("text"), url: file.text("url")}
	if b.url != "" && strings.HasPrefix(cmp.Or(file.text("media_type"), file.text("mediaType")), "image/") {
		b.kind = outImage
	}
	return []outBlock{b}
}

// textOrJSON returns a string's text, any other value as JSON, and nothing for null.
func textOrJSON(value string) string {
	switch rawjson.Kind(value) {
	case rawjson.String, rawjson.Null, rawjson.Missing:
		return rawjson.Unquote(value)
	}
	return value
}

// outputText is like textOrJSON, but joins a list that holds only text parts.
func outputText(value string) string {
	var texts []string
	for part := range rawjson.Elements(value) {
		if rawjson.Member(part, "type") != `"text"` {
			return value
		}
		texts = append(texts, rawjson.Unquote(rawjson.Member(part, "text")))
	}
	return cmp.Or(strings.Join(texts, "\n"), textOrJSON(value))
}

// mendSurrogates replaces, in place, each half of a surrogate pair that stands alone in JSON text.
// One of them makes Hermes, and OpenAI's API, refuse a whole file.
func mendSurrogates(json []byte) []byte {
	text := rawjson.View(json)
	for i := 0; ; {
		next := strings.IndexByte(text[i:], '\\')
		if next < 0 {
			return json
		}
		switch i += next; {
		case text[i+1] != 'u' || text[i+2]|0x20 != 'd' || text[i+3] < '8':
			i += 2
		case strings.HasPrefix(text[i+6:], `\u`) && utf8.Valid(rawjson.AppendUnescaped(nil, text[i:i+12])):
			i += 12
		default:
			i += copy(json[i:], `\ufffd`)
		}
	}
}

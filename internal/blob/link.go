package blob

import (
	"encoding/base64"
	"strings"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// A link stands in a body for a data URL that is stored as chunks. It is that URL with another scheme, and
// with the hashes of the chunks in the place of their data: chatkeep-file:image/png;base64,HASH.HASH
const LinkScheme = "chatkeep-file:"

// headerOf returns the start of a data URL up to its base64, or "" for any other text.
func headerOf(text string) string {
	const end = ";base64,"
	i := strings.Index(text[:min(len(text), 256)], end)
	if i < 0 || !strings.HasPrefix(text, "data:") || strings.ContainsAny(text[:i], "\"\x00") {
		return ""
	}
	return text[:i+len(end)]
}

// Link puts a link in the place of each data URL in a packed body. The result may still lack other chunks.
//
// A chunk that release 0.1.0 stored starts with the URL's header itself, so start is asked how a chunk that
// makes up a whole string begins.
func Link(packed string, start func(hash string) string) string {
	var out []byte
	// In a body that is mostly chunks, the JSON between two strings may be chunks too. It starts with a quote.
	mostlyChunks := true
	for text := range pieces(packed) {
		mostlyChunks = mostlyChunks && len(text) <= MarkBytes
	}
	for {
		i := rawjson.IndexByte(packed, chunkMark)
		if i < 0 || i+MarkBytes > len(packed) {
			return rawjson.View(append(out, packed...))
		}
		end, oneString := i, true
		for end+MarkBytes <= len(packed) && packed[end] == chunkMark {
			oneString = oneString && (end == i || !mostlyChunks || !strings.HasPrefix(start(packed[end+1:end+MarkBytes]), `"`))
			end += MarkBytes
		}
		opening := strings.LastIndexByte(packed[:i], '"') + 1
		header := packed[opening:i]
		if opening > 0 && header == "" {
			header = headerOf(start(packed[i+1 : i+MarkBytes]))
		}
		whole := oneString && opening > 0 && strings.HasPrefix(packed[end:], `"`) && (opening < 2 || packed[opening-2] != '\\')
		if !whole || header == "" || headerOf(header) != header {
			out, packed = append(out, packed[:end]...), packed[end:]
			continue
		}
		out = append(append(append(out, packed[:opening]...), LinkScheme...), header[len("data:"):]...)
		for hash := range Hashes(packed[i:end]) {
			out = append(base64.RawURLEncoding.AppendEncode(out, rawjson.Bytes(hash)), '.')
		}
		out, packed = out[:len(out)-1], packed[end:]
	}
}

// ParseLink returns the header of the data URL that a link stands for, and the hashes of its chunks.
// It returns "" for a text that is no link.
func ParseLink(link string) (header string, hashes []string) {
	rest, isLink := strings.CutPrefix(link, LinkScheme)
	if header = headerOf("data:" + rest[:min(len(rest), 256)]); !isLink || header == "" {
		return "", nil
	}
	for encoded := range strings.SplitSeq(rest[len(header)-len("data:"):], ".") {
		hash, err := base64.RawURLEncoding.DecodeString(encoded)
		if err != nil || len(hash) != MarkBytes-1 {
			return "", nil
		}
		hashes = append(hashes, string(hash))
	}
	return header, hashes
}

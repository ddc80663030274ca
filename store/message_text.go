package store

import (
	"strings"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// textOf returns what a body says: its content, or else its text parts.
func textOf(body string) string {
	var texts []string
	for _, key := range []string{"content", "parts"} {
		value := rawjson.Member(body, key)
		if text := rawjson.Unquote(value); text != "" {
			return text
		}
		for part := range rawjson.Elements(value) {
			if rawjson.Kind(part) == rawjson.String {
				texts = append(texts, rawjson.Unquote(part))
			} else if kind := rawjson.Member(part, "type"); strings.HasSuffix(kind, `text"`) {
				texts = append(texts, rawjson.Unquote(rawjson.Member(part, "text")))
			}
		}
		if texts != nil {
			break
		}
	}
	return strings.Join(texts, "\n")
}

// hidden reports whether a body is marked as one that a chat's user never saw.
func hidden(body string) bool { return rawjson.Member(body, "hidden") == "true" }

const previewRunes = 120

// previewOf returns the start of a body's text, on one line.
func previewOf(body string) string {
	text := strings.TrimSpace(textOf(body))
	n := 0
	for i := range text {
		if n++; n > previewRunes && text[i]&0xc0 != 0x80 {
			text = text[:i]
			break
		}
	}
	return strings.Clone(strings.Join(strings.Fields(text), " "))
}

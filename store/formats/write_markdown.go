package formats

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store"
)

// markdownEncoder writes a document for people: a first-level heading for each session, and a
// second-level one for each message.
type markdownEncoder struct {
	out *sink
	all bool
}

func (e *markdownEncoder) end() {}

func (e *markdownEncoder) session(s *store.Snapshot) error {
	e.header(&s.Session)
	for m, err := range s.Messages(e.all) {
		if err := cmp.Or(err, e.out.err); err != nil {
			return err
		}
		e.message(&m)
	}
	return nil
}

func (e *markdownEncoder) header(s *store.Session) {
	e.out.text("# ", mdLiteral(cmp.Or(s.Title, s.Preview, "Untitled")), "\n\n")
	field := func(name, value string) {
		if value != "" {
			e.out.text("- ", name, ": ", mdLiteral(value), "\n")
		}
	}
	field("Session", s.ID)
	field("Source", s.Source)
	field("Model", s.Model)
	field("Started", mdTime(s.StartedAt))
	field("Ended", mdTime(s.EndedAt))
	field("Deleted", mdTime(s.DeletedAt))
	if others := s.StoredCount - s.MessageCount; others > 0 && !e.all {
		field("Rewound, compacted or removed messages, not shown", strconv.Itoa(others))
	}
	e.out.text("\n")
	if s.SystemPrompt != "" {
		e.out.text("## System prompt\n\n", mdProse(s.SystemPrompt), "\n")
	}
}

func (e *markdownEncoder) message(m *store.Message) {
	body := parseObject(rawjson.View(m.Body))
	first, size := utf8.DecodeRuneInString(m.Role)
	heading := string(unicode.ToUpper(first)) + m.Role[size:]
	if name := cmp.Or(body.text("tool_name"), body.text("name")); name != "" {
		heading += " " + name
	}
	if m.State != store.Live {
		heading += " (" + string(m.State) + ")"
	}
	if m.Draft != "" {
		heading += " (unfinished)"
	}
	for _, flag := range []string{"hidden", "redacted"} {
		if body.get(flag) == "true" {
			heading += " (" + flag + ")"
		}
	}
	if at := mdTime(m.Timestamp); at != "" {
		heading += " · " + at
	}
	e.out.text("## ", mdLiteral(heading), "\n\n")
	for _, b := range outBlocks(body) {
		e.out.text(mdBlock(b, m.Role == "tool" || m.Role == "function"), "\n")
	}
}

func mdBlock(b outBlock, fromTool bool) string {
	labelled := func(label, language string) string {
		text := "**" + label + "**"
		if b.name != "" {
			text += " " + mdLiteral(b.name)
		}
		if b.url != "" && !strings.HasPrefix(b.url, "data:") {
			text += " " + mdLiteral(b.url)
		}
		if b.text != "" {
			text += "\n\n" + strings.TrimSuffix(mdCode(mdVisible(b.text), language), "\n")
		}
		return text + "\n"
	}
	switch {
	case b.kind == outText && fromTool:
		return mdCode(mdVisible(b.text), "")
	case b.kind == outText:
		return mdProse(b.text)
	case b.kind == outReasoning:
		return "> **Reasoning**\n>\n" + mdQuote(mdProse(b.text))
	case b.kind == outImage && isInlineImage(b.url):
		return "![" + mdLiteral(cmp.Or(b.name, "Image")) + "](" + b.url + ")\n"
	case b.kind == outImage:
		return labelled("Image", "")
	case b.kind == outFile:
		return labelled("Attachment", "")
	case b.kind == outCall:
		return labelled("Tool call", "json")
	case b.kind == outResult:
		return labelled("Tool result", "")
	}
	return labelled("Part", "json")
}

// isInlineImage is true of a picture that a viewer can show without fetching or running anything.
func isInlineImage(url string) bool {
	kind, data, _ := strings.Cut(url, ";base64,")
	switch kind {
	case "data:image/png", "data:image/jpeg", "data:image/gif", "data:image/webp":
		return !strings.ContainsFunc(data, func(r rune) bool { return !isAlphanumeric(r) && r != '+' && r != '/' && r != '=' })
	}
	return false
}

func isAlphanumeric(r rune) bool { return r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z' }

func mdTime(seconds float64) string {
	if seconds <= 0 || seconds >= maxSeconds {
		return ""
	}
	t := time.Unix(int64(seconds), 0).UTC() // its Format would add to the module's download
	return fmt.Sprintf("%04d-%02d-%02d %02d:%02d UTC", t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute())
}

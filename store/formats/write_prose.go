package formats

import (
	"fmt"
	"strings"
	"unicode"
)

// A message is usually Markdown already, and stays so in an export. But it must not run HTML or
// fetch pictures in a viewer, pass for another message, or swallow the rest of the document.
// https://spec.commonmark.org/0.31.2/

// mdProse returns a message's Markdown, made to keep to itself. It ends with a newline.
// Code blocks get fences of our own, so that a viewer agrees with us on what is code.
func mdProse(text string) string {
	var out, code strings.Builder
	var fence, language string
	indent, blank := 0, true
	for line := range strings.Lines(strings.TrimRight(mdVisible(text), "\n")) {
		line = strings.TrimSuffix(line, "\n")
		rest := strings.TrimLeft(line, " \t")
		run := leadingRun(rest)
		after := strings.TrimSpace(rest[len(run):])
		switch {
		case fence != "" && strings.HasPrefix(run, fence) && after == "" && len(line)-len(rest) < indent+4:
			out.WriteString(mdCode(code.String(), language))
			code.Reset()
			fence = ""
		case fence != "":
			code.WriteString(line[min(indent, len(line)-len(rest)):] + "\n")
		case strings.HasPrefix(run, "~~~") || strings.HasPrefix(run, "```") && !strings.Contains(after, "`"):
			fence, indent = run, len(line)-len(rest)
			language, _, _ = strings.Cut(strings.ReplaceAll(after, "`", ""), " ")
		case len(line)-len(rest) < 4 && isHeading(rest):
			out.WriteString(strings.Repeat("#", min(len(run)+2, 6)) + " " + mdInline(after) + "\n")
		case !blank && after == "" && run != "" && (run[0] == '-' || run[0] == '='): // it would make a heading of the line above
			out.WriteString("\n" + line + "\n")
		default:
			out.WriteString(mdInline(line) + "\n")
		}
		blank = rest == ""
	}
	if fence != "" {
		out.WriteString(mdCode(code.String(), language))
	}
	return out.String()
}

func isHeading(line string) bool {
	rest := strings.TrimLeft(line, "#")
	level := len(line) - len(rest)
	return level >= 1 && level <= 6 && (rest == "" || rest[0] == ' ' || rest[0] == '\t')
}

// leadingRun returns the first byte of text, as many times as it is repeated there.
func leadingRun(text string) string {
	n := 0
	for n < len(text) && text[n] == text[0] {
		n++
	}
	return text[:n]
}

// mdCode fences text with more backticks than it holds in a row.
func mdCode(text, language string) string {
	longest, run := 2, 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence + "\n"
}

// mdInline disarms the tags and pictures in a line. No line that could be read as holding one is
// left alone, even between backticks, where viewers differ: such a span becomes <code>.
func mdInline(line string) string {
	// With longer runs, dropping a span's backticks could leave a line that opens a code block.
	if safe := disarm(line); safe == line || strings.Contains(line, "``") {
		return safe
	}
	spans := strings.Split(line, "`")
	var out strings.Builder
	for i, span := range spans {
		safe := disarm(span)
		switch {
		case i%2 == 0:
			out.WriteString(safe)
		case i == len(spans)-1:
			out.WriteString("`" + safe)
		case safe == span:
			out.WriteString("`" + span + "`")
		default:
			out.WriteString("<code>" + mdEscape(span) + "</code>")
		}
	}
	return out.String()
}

func disarm(text string) string {
	text = strings.ReplaceAll(text, "![", `!\[`)
	if !strings.Contains(text, "<") {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		if text[i] == '<' && i+1 < len(text) && opensTag(text[i+1]) {
			out.WriteString("&lt;")
		} else {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

func opensTag(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '/' || c == '!' || c == '?' }

// mdLiteral returns text on one line, with no meaning to Markdown.
func mdLiteral(text string) string {
	return mdEscape(strings.Join(strings.Fields(mdVisible(text)), " "))
}

func mdEscape(text string) string {
	var out strings.Builder
	for i := range len(text) {
		switch c := text[i]; {
		case c == '<':
			out.WriteString("&lt;")
		case c == '_' && i > 0 && i+1 < len(text) && isAlphanumeric(rune(text[i-1])) && isAlphanumeric(rune(text[i+1])):
			out.WriteByte(c) // inside a word it is no emphasis
		case strings.IndexByte("\\`*_[]#&~|$", c) >= 0:
			out.WriteString(`\` + string(c))
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}

// mdVisible returns text as valid UTF-8 with plain line ends, and spells out control characters.
func mdVisible(text string) string {
	text = strings.ToValidUTF8(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), "\ufffd")
	hidden := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if hidden(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

package formats

import (
	"fmt"
	"strings"
	"unicode"
)

// A message is usually Markdown already, and stays so in an export. But it must not run HTML or
// fetch pictures in a viewer, pass for another message, or swallow the rest of the document.
// https://spec.commonmark.org/0.31.2/

// maxQuoteDepth is how many quotes inside one another have their code and headings recognised.
const maxQuoteDepth = 8

// mdProse returns a message's Markdown, made to keep to itself. It ends with a newline.
func mdProse(text string) string {
	return mdBlocks(strings.Split(strings.TrimRight(mdVisible(text), "\n"), "\n"), 0)
}

// mdBlocks gives code fences of our own, so that a viewer agrees with us on what is code.
func mdBlocks(lines []string, depth int) string {
	var out strings.Builder
	blank, inList := true, false
	for len(lines) > 0 {
		line := lines[0]
		indent, lead, rest := splitLead(line)
		run := leadingRun(rest)
		after := strings.TrimSpace(rest[len(run):])
		// take removes the lines that belong to a block, up to the first that does not.
		take := func(inner func(line string) (string, bool)) (block []string) {
			for ; len(lines) > 0; lines = lines[1:] {
				text, belongs := inner(lines[0])
				if !belongs {
					break
				}
				block = append(block, text)
			}
			return block
		}
		// A viewer takes what follows a blank line for a block or for code, and never for more of a paragraph.
		nest := func(block string) {
			if !blank && (len(lead) > indent || indent >= 4 || block[0] == '>') {
				out.WriteString("\n")
			}
			out.WriteString(lead + strings.ReplaceAll(strings.TrimSuffix(block, "\n"), "\n", "\n"+strings.Repeat(" ", len(lead))) + "\n")
		}
		if blank && !inList && indent >= 4 && rest != "" {
			code := take(func(line string) (string, bool) {
				indent, _, _ := splitLead(line)
				return dedent(line, 4), indent >= 4 || strings.TrimSpace(line) == ""
			})
			out.WriteString(mdCode(strings.TrimRight(strings.Join(code, "\n"), " \n"), "") + "\n")
			continue
		}
		inList = len(lead) > indent || inList && (indent > 0 || rest == "" || !blank)
		switch lines = lines[1:]; {
		case strings.HasPrefix(run, "~~~") || strings.HasPrefix(run, "```") && !strings.Contains(after, "`"):
			code := take(func(line string) (string, bool) {
				indent, _, _ := splitLead(line)
				text := strings.TrimSpace(line)
				return dedent(line, len(lead)), !strings.HasPrefix(text, run) || text != leadingRun(text) || indent >= len(lead)+4
			})
			language, _, _ := strings.Cut(strings.ReplaceAll(after, "`", ""), " ")
			nest(mdCode(strings.Join(code, "\n"), language))
			lines = lines[min(1, len(lines)):]
		case strings.HasPrefix(run, ">") && depth < maxQuoteDepth:
			unquote := func(line string) (string, bool) {
				text, quoted := strings.CutPrefix(strings.TrimLeft(line, " \t"), ">")
				return strings.TrimPrefix(text, " "), quoted
			}
			first, _ := unquote(rest)
			nest(mdQuote(mdBlocks(append([]string{first}, take(unquote)...), depth+1)))
		case isHeading(rest):
			out.WriteString(lead + strings.Repeat("#", min(len(run)+2, 6)) + " " + mdInline(after) + "\n")
		case !blank && isUnderline(line):
			out.WriteString("\n" + line + "\n")
		case strings.HasPrefix(rest, ">") || mayDefineLink(rest):
			out.WriteString(lead + `\` + mdInline(rest) + "\n")
		default:
			out.WriteString(lead + mdInline(rest) + "\n")
		}
		blank = strings.TrimSpace(line) == ""
	}
	return out.String()
}

func mdQuote(block string) string {
	return "> " + strings.ReplaceAll(strings.TrimSuffix(block, "\n"), "\n", "\n> ") + "\n"
}

// maxLead bounds what each line of a block is indented by.
const maxLead = 40

// splitLead parts a line into its indent with any list markers, written with plain spaces, and the rest.
func splitLead(line string) (indent int, lead, rest string) {
	rest = strings.TrimLeft(line, " \t")
	for _, c := range line[:len(line)-len(rest)] {
		if indent++; c == '\t' {
			indent = (indent + 3) / 4 * 4
		}
	}
	indent = min(indent, maxLead)
	for lead = strings.Repeat(" ", indent); len(lead) <= maxLead; {
		digits := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
		marks := "-+*"
		if digits > 0 {
			marks = ".)"
		}
		if digits > 9 || len(rest) < digits+2 || strings.IndexByte(marks, rest[digits]) < 0 || rest[digits+1] != ' ' && rest[digits+1] != '\t' {
			return indent, lead, rest
		}
		lead, rest = lead+rest[:digits+1]+" ", strings.TrimLeft(rest[digits+1:], " \t")
	}
	return indent, lead, "\u200b" + rest // so that a viewer sees no further marker either
}

// dedent takes up to so many columns of white space from the start of a line.
func dedent(line string, columns int) string {
	for ; columns > 0 && line != "" && (line[0] == ' ' || line[0] == '\t'); line = line[1:] {
		if columns--; line[0] == '\t' {
			columns -= 3
		}
	}
	return line
}

// isUnderline reports whether a line would make a heading of the one above it.
func isUnderline(line string) bool {
	text := strings.TrimSpace(line)
	return text != "" && text == leadingRun(text) && (text[0] == '-' || text[0] == '=')
}

// mayDefineLink reports whether a line could start a definition, which would hold in every message.
func mayDefineLink(line string) bool {
	label, rest, closed := strings.Cut(line, "]")
	return strings.HasPrefix(line, "[") && (!closed || strings.HasPrefix(rest, ":") || strings.HasSuffix(label, `\`))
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
	var out strings.Builder
	for i := range len(text) {
		switch c, rest := text[i], text[i+1:]; {
		case c == '<' && rest != "" && opensTag(rest[0]) && !isWebAddress(rest):
			out.WriteString("&lt;")
		case c == '(' && i > 0 && text[i-1] == ']' && !isWebAddress(rest) && !isPath(rest):
			out.WriteString(`\(`)
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}

// isWebAddress is true of no tag, since a tag's name has no colon.
func isWebAddress(text string) bool {
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "mailto:")
}

// isPath reports whether a link's destination plainly has no scheme, such as one that runs a script.
func isPath(text string) bool {
	i := strings.IndexAny(text, `:&\(/#)`)
	return i >= 0 && strings.IndexByte("/#)", text[i]) >= 0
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

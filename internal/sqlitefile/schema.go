package sqlitefile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxColumns is SQLite's own default limit.
const maxColumns = 2000

// Table is an ordinary table: one with rowids and no computed column.
type Table struct {
	Columns []string

	file     *File
	root     uint32
	defaults []any
	rowid    int // the column that is another name for the rowid, or -1
}

// Table returns the table with a name, or nil if there is none.
func (f *File) Table(name string) (*Table, error) {
	const kind, title, root, sql = 0, 1, 3, 4
	schema := &Table{file: f, root: 1, defaults: make([]any, 5), rowid: -1}
	var failure error
	for row, err := range schema.Scan(len(schema.defaults)) {
		if err != nil {
			failure = err
			continue
		}
		if text(row.Values[kind]) == "table" && strings.EqualFold(text(row.Values[title]), name) {
			page, _ := row.Values[root].(int64)
			t := &Table{file: f, root: uint32(page), rowid: -1}
			if !t.define(tokens(text(row.Values[sql]))) {
				return nil, fmt.Errorf("the table %q is not an ordinary one", name)
			}
			return t, nil
		}
	}
	return nil, failure
}

func text(value any) string {
	s, _ := value.(string)
	return s
}

// define reads the columns from a CREATE TABLE statement.
func (t *Table) define(tokens []string) bool {
	var words []string // of one definition, outside its own brackets
	depth := 0
	for _, token := range tokens {
		switch {
		case depth == 1 && (token == "," || token == ")"):
			if !t.addColumn(words) {
				return false
			}
			words = words[:0]
		case depth == 1 || depth == 2 && len(words) > 1 && words[len(words)-1] == "(" && is(words[len(words)-2], "DEFAULT"):
			words = append(words, token)
		case depth == 0 && (is(token, "WITHOUT") || is(token, "VIRTUAL")):
			return false
		}
		switch token {
		case "(":
			depth++
		case ")":
			depth--
		}
	}
	return len(t.Columns) > 0
}

func is(token, keyword string) bool { return strings.EqualFold(token, keyword) }

func (t *Table) addColumn(words []string) bool {
	find := func(keyword string) int {
		return slices.IndexFunc(words, func(word string) bool { return is(word, keyword) })
	}
	if len(words) == 0 || len(t.Columns) == maxColumns || find("AS") > 0 {
		return false
	}
	for _, constraint := range []string{"CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN"} {
		if is(words[0], constraint) {
			return true
		}
	}
	if at := find("PRIMARY"); at > 1 && is(words[1], "INTEGER") && find("DESC") != at+2 {
		t.rowid = len(t.Columns)
	}
	var value any
	if at := find("DEFAULT") + 1; at > 0 && at < len(words) {
		if words[at] == "(" && at+1 < len(words) {
			at++
		}
		value = literal(words[at])
	}
	t.Columns, t.defaults = append(t.Columns, unquote(words[0])), append(t.defaults, value)
	return true
}

func literal(token string) any {
	if n, err := strconv.ParseInt(token, 10, 64); err == nil {
		return n
	} else if n, err := strconv.ParseFloat(token, 64); err == nil {
		return n
	}
	switch {
	case is(token, "TRUE"):
		return int64(1)
	case is(token, "FALSE"):
		return int64(0)
	case token[0] == '\'' || token[0] == '"':
		return unquote(token)
	}
	return nil
}

const openers, closers = "'\"`[", "'\"`]"

func unquote(token string) string {
	kind := strings.IndexByte(openers, token[0])
	if kind < 0 || len(token) < 2 {
		return token
	}
	closer := closers[kind : kind+1]
	return strings.ReplaceAll(token[1:len(token)-1], closer+closer, closer)
}

// tokens cuts SQL into words, quoted texts, brackets and commas, without its comments.
func tokens(sql string) (out []string) {
	for sql != "" {
		end := 1
		switch kind := strings.IndexByte(openers, sql[0]); {
		case sql[0] <= ' ':
			sql = sql[1:]
			continue
		case strings.HasPrefix(sql, "--"):
			_, sql, _ = strings.Cut(sql, "\n")
			continue
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql[2:], "*/")
			continue
		case kind >= 0:
			for inside := true; end < len(sql) && (inside || sql[end] == closers[kind]); end++ {
				inside = inside != (sql[end] == closers[kind])
			}
		case !endsWord(sql):
			for end < len(sql) && !endsWord(sql[end:]) {
				end++
			}
		}
		out, sql = append(out, sql[:end]), sql[end:]
	}
	return out
}

func endsWord(sql string) bool {
	return sql[0] <= ' ' || strings.IndexByte("(),"+openers, sql[0]) >= 0 || strings.HasPrefix(sql, "--") || strings.HasPrefix(sql, "/*")
}

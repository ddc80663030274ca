package api

import (
	"strconv"
	"strings"

	"github.com/chatkeep/chatkeep/store"
)

// unescape is url.PathUnescape. Importing net/url for it would add 15 KB to the WebAssembly download.
func unescape(escaped string) (string, error) {
	var text []byte
	for rest := escaped; ; rest = rest[2:] {
		plain, after, found := strings.Cut(rest, "%")
		if !found && text == nil {
			return escaped, nil
		}
		text, rest = append(text, plain...), after
		if !found {
			return string(text), nil
		}
		b, err := strconv.ParseUint(rest[:min(2, len(rest))], 16, 8)
		if err != nil || len(rest) < 2 {
			return "", store.ErrInvalid.With("%.100q is not escaped properly: a %% needs two hexadecimal digits, and stands for itself as %%25", escaped)
		}
		text = append(text, byte(b))
	}
}

// queryValues is url.ParseQuery.
func queryValues(query string) (map[string][]string, error) {
	values := map[string][]string{}
	for pair := range strings.SplitSeq(strings.ReplaceAll(query, "+", " "), "&") {
		name, value, _ := strings.Cut(pair, "=")
		name, err := unescape(name)
		if err == nil {
			value, err = unescape(value)
		}
		if err != nil {
			return nil, err
		} else if pair != "" {
			values[name] = append(values[name], value)
		}
	}
	return values, nil
}

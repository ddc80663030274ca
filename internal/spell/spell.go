// Package spell makes characters visible that would act on a terminal or a viewer.
package spell

import (
	"fmt"
	"strings"
)

// Out writes each hidden character as \u and its code, and each invalid byte as U+FFFD.
func Out(text string, hidden func(rune) bool) string {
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

package rawjson

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Equal reports whether a and b are the same JSON value, whatever their key order, spacing and escapes.
func Equal(a, b string) bool {
	if a == b {
		return true
	}
	kind := Kind(a)
	if kind != Kind(b) {
		return false
	}
	switch kind {
	case Object:
		return maps.EqualFunc(maps.Collect(Members(a)), maps.Collect(Members(b)), Equal)
	case Array:
		return slices.EqualFunc(slices.Collect(Elements(a)), slices.Collect(Elements(b)), Equal)
	case String:
		return Unquote(a) == Unquote(b)
	case Number:
		return decimalOf(a) == decimalOf(b)
	}
	return false
}

// decimal is a number as 0.digits times ten to the exponent. Unlike a float, it tells long ids apart.
type decimal struct {
	negative bool
	digits   string
	exponent int
}

func decimalOf(number string) decimal {
	number, negative := strings.CutPrefix(strings.ToLower(number), "-")
	mantissa, power, _ := strings.Cut(number, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return decimal{}
	}
	exponent, _ := strconv.Atoi(power)
	return decimal{negative, strings.TrimRight(digits, "0"), exponent + len(digits) - len(fraction)}
}

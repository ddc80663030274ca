package rawjson

import "strconv"

// Pair is a member of an object: its decoded key and its raw value.
type Pair struct{ Key, Value string }

// Split validates an object and appends its members to dst, in one pass. The object may be nested extra levels
// more than [MaxDepth]. If src is anything else, ok is false, and [Validate] or [Kind] can say why.
// broken says that there is a line break outside its strings.
func Split(dst []Pair, src string, extra int) (members []Pair, broken, ok bool) {
	v := validator{src: src, depthLeft: MaxDepth + extra - 1}
	if v.peek() != '{' {
		return dst, false, false
	}
	v.at++
	for more := v.peek() != '}'; more; more = v.peek() == ',' && v.take(",") {
		if v.peek() != '"' {
			return dst, false, false
		}
		keyStart := v.at
		if !v.string() {
			return dst, false, false
		}
		key := Unquote(src[keyStart:v.at])
		if v.peek() != ':' {
			return dst, false, false
		}
		v.at++
		v.peek()
		start := v.at
		if !v.value() {
			return dst, false, false
		}
		dst = append(dst, Pair{key, src[start:v.at]})
	}
	if v.peek() != '}' {
		return dst, false, false
	}
	v.at++
	ok = v.peek() == 0 && v.at == len(src)
	return dst, v.broken, ok
}

// ValidEnd returns where the object or list at the start of src ends, or 0 if that is cut off or not [Valid].
func ValidEnd(src string) int {
	v := validator{src: src, depthLeft: MaxDepth}
	if c := v.peek(); c != '{' && c != '[' || !v.value() {
		return 0
	}
	return v.at
}

// ParseFloat is [strconv.ParseFloat], and quicker for the whole numbers that most stamps and counts are.
func ParseFloat(raw string) (float64, error) {
	const exactDigits = 18
	var n int64
	for i := range len(raw) {
		if raw[i]-'0' > 9 || i == exactDigits {
			return strconv.ParseFloat(raw, 64)
		}
		n = 10*n + int64(raw[i]-'0')
	}
	if raw == "" {
		return 0, strconv.ErrSyntax
	}
	return float64(n), nil
}

// Package order sorts where speed does not matter. The slices package compiles its sort again for
// each type of element, at about 7 KB of the WebAssembly download each time.
package order

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

// By sorts list, and keeps equal elements in their order.
func By[T any](list []T, compare func(a, b T) int) {
	sort.SliceStable(list, func(i, j int) bool { return compare(list[i], list[j]) < 0 })
}

// Sorted is [slices.Sorted].
func Sorted[T cmp.Ordered](values iter.Seq[T]) []T {
	list := slices.Collect(values)
	By(list, cmp.Compare)
	return list
}

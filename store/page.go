package store

import (
	"math"
	"strconv"
	"strings"
)

// The sizes of a page of sessions or audit entries.
const (
	DefaultLimit = 20
	MaxLimit     = 500
)

// maxPageBytes ends a page early, so that its memory is bounded whatever its entries hold.
const maxPageBytes = 8 << 20

func pageLimit(limit int) (int, error) {
	switch {
	case limit == 0:
		return DefaultLimit, nil
	case limit < 0 || limit > MaxLimit:
		return 0, ErrInvalid.With("limit must be from 1 to %d, not %d", MaxLimit, limit)
	}
	return limit, nil
}

// cursorOf encodes the sort key of a page's last entry.
func cursorOf(key ...float64) string {
	parts := make([]string, len(key))
	for i, n := range key {
		parts[i] = strconv.FormatFloat(n, 'f', -1, 64)
	}
	return strings.Join(parts, "_")
}

// parseCursor is the reverse of cursorOf. With no cursor, it returns a key above all others.
func parseCursor(cursor string, size int) ([]float64, error) {
	key := make([]float64, size)
	if cursor == "" {
		for i := range key {
			key[i] = 1 << 53
		}
		return key, nil
	}
	parts := strings.SplitN(cursor, "_", size)
	for i := range key {
		var err error
		if len(parts) == size {
			key[i], err = strconv.ParseFloat(parts[i], 64)
		}
		if len(parts) != size || err != nil || !(math.Abs(key[i]) <= 1<<53) {
			return nil, badCursor(cursor)
		}
	}
	return key, nil
}

func badCursor(cursor string) error {
	return ErrInvalid.With("cursor %.80q is not a next_cursor of this list", cursor)
}

func number(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

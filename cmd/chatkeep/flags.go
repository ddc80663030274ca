package main

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// needs rewords a check of a command's arguments to say what they are.
func needs(what string, check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil || slices.Contains(args, "") {
			return fmt.Errorf("%q needs %s", cmd.CommandPath(), what)
		}
		return nil
	}
}

// setter makes a flag that sets a parameter, to one of the choices if there are any.
func setter(query url.Values, name string, choices ...string) func(string) error {
	return func(value string) error {
		if value == "" {
			return errors.New("give it a value, or leave it out")
		} else if choices != nil && !slices.Contains(choices, value) {
			return fmt.Errorf("choose from %s", strings.Join(choices, ", "))
		}
		query.Set(name, value)
		return nil
	}
}

// parseTime returns Unix seconds. A time without a zone is local, and a date is its first moment.
func parseTime(text string) (string, error) {
	for _, layout := range []string{
		"2006", "2006-01", time.DateOnly, "20060102",
		"2006-01-02 15:04", "2006-01-02T15:04", time.DateTime, "2006-01-02T15:04:05", time.RFC3339,
	} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return strconv.FormatInt(at.Unix(), 10), nil
		}
	}
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 && seconds < 1e11 {
		return strconv.FormatFloat(seconds, 'f', -1, 64), nil
	}
	return "", errors.New(`write a time as 2026-01-31, as "2026-01-31 09:00", in RFC 3339 or in Unix seconds`)
}

func limitFlag(cmd *cobra.Command, limit *uint) {
	cmd.Flags().UintVarP(limit, "limit", "n", 20, "list at most `N` sessions; 0 lists them all")
}

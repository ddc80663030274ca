// The tests add this file to cmd/chatkeep with "go build -overlay", so the shipped command
// has no way to move its clock.

package main

import (
	"os"
	"time"
)

func init() {
	now = func() time.Time {
		text, err := os.ReadFile(os.Getenv("CHATKEEP_TEST_CLOCK"))
		if err != nil {
			panic(err)
		}
		offset, err := time.ParseDuration(string(text))
		if err != nil {
			panic(err)
		}
		return time.Now().Add(offset)
	}
}

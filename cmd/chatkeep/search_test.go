package main

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

func TestSearchFindsAndLabelsEveryState(t *testing.T) {
	s := newShell(t)
	s.load(ended("a", liveRow, rewoundRow), ended("b", `{"id":1,"role":"assistant","content":"still there","timestamp":1.7e9}`))
	s.says(0, "user (rewound)  #2\n    taken back\n", "search", "taken", "back")
	s.says(0, "Nothing found", "search", "absent")
	s.says(0, "--limit 0", "search", "still", "-n", "1")
	for filter, want := range map[string]string{
		"--sort newest": `["b","a"]`, "--role user": `["a"]`, "--session b": `["b"]`, "--after 2020-01-01": `["b"]`,
		"--before 2020": `["a"]`, "--state rewound": `[]`, "--source web": `[]`, "-- -there": `["a"]`,
	} {
		stdout, _ := s.run(0, append([]string{"search", "--json", "still"}, strings.Fields(filter)...)...)
		if got := gjson.Get(stdout, "results.#.session_id").Raw; got != want {
			t.Errorf("%s found %s, want %s", filter, got, want)
		}
	}
	s.says(exitUsage, "2026-01-31", "search", "still", "--after", "last week")
	s.run(exitUsage, "search")
}

func TestOnlyOurOwnStylesReachATerminal(t *testing.T) {
	s := newShell(t)
	s.load(ended("a", `{"id":1,"role":"user","content":"😀 \u001b[2J Café `+"\u009b"+`"}`))
	s.terminal = true
	s.says(0, "\x1b[1;31mCafé\x1b[m", "search", "cafe")
	s.env["NO_COLOR"] = "1"
	for _, line := range []string{"search cafe", "export", "export -f markdown"} {
		if stdout, _ := s.run(0, strings.Fields(line)...); strings.ContainsAny(stdout, "\x1b\u009b") || !strings.Contains(stdout, "Café") {
			t.Errorf("%s printed %q", line, stdout)
		}
	}
}

func TestCheckRebuildsTheIndexWhenAsked(t *testing.T) {
	s := newShell(t)
	s.load(ended("a", liveRow))
	s.gives("results.#", "1", "search", "still")
	conn := storetest.Must(native.Open(filepath.Join(s.dir, "chatkeep", "chatkeep.db")))
	if err := errors.Join(conn.Query(`INSERT INTO message_index_1 (message_index_1) VALUES ('delete-all')`, nil, nil), conn.Close()); err != nil {
		t.Fatal(err)
	}
	s.run(exitProblems, "check")
	s.says(0, "No problems", "check", "--reindex")
	s.gives("results.#", "1", "search", "still")
}

package main

import (
	"io"
	"strings"
	"testing"
)

// answer is a person who replies to the question after something else has happened.
type answer struct {
	text      string
	meanwhile func()
}

func (a answer) Read(p []byte) (int, error) {
	if a.meanwhile != nil {
		a.meanwhile()
	}
	return copy(p, a.text), io.EOF
}

func TestNothingIsRemovedWithoutAYes(t *testing.T) {
	s := newShell(t)
	s.load(ended("blank"), ended("binned", liveRow))
	s.call("DELETE", "/api/sessions/binned", nil)
	for line, shown := range map[string]string{"sweep": "blank", "prune": "blank", "trash empty": "binned", "trash purge binned": "binned"} {
		args := strings.Fields(line)
		s.terminal, s.stdin = false, answer{text: "y\n"}
		s.says(exitNotConfirmed, "--yes", args...)
		s.says(exitNotConfirmed, "--yes", append(args, "--json")...)
		s.says(0, shown, append(args, "--dry-run", "--yes")...)
		for _, text := range []string{"n\n", "\n", "", "yesterday\n"} {
			s.terminal, s.stdin = true, answer{text: text}
			s.says(exitNotConfirmed, shown, args...)
		}
	}
	s.gives("sessions.#.id", `["blank"]`, "list")
	s.gives("sessions.#.id", `["binned"]`, "trash", "list")
}

func TestSweepTakesOnlyASessionWithoutRows(t *testing.T) {
	s := newShell(t)
	s.load(ended("blank"), ended("rewound", rewoundRow))
	s.gives("deleted", "1", "sweep", "--yes")
	s.gives("deleted", "0", "sweep")
	s.gives("removed", "0", "prune", "--max-messages", "0", "--yes")
	s.gives("sessions.#.id", `["rewound"]`, "list")
	s.says(exitFailed, "Restored blank", "trash", "restore", "nobody", "blank")
	s.gives("total", "2", "list")
}

func TestOnlyWhatWasShownIsRemoved(t *testing.T) {
	for _, command := range []string{"sweep", "prune"} {
		s := newShell(t)
		s.load(ended("shown"), ended("changed"))
		late := s.file(ended("late"), ended("changed", liveRow))
		s.terminal, s.stdin = true, answer{"y\n", func() { s.run(0, "import", late) }}
		s.says(0, "1 session changed after the preview", command)
		s.gives("sessions.#.id", `["shown"]`, "trash")
	}
}

func TestOnlyWhatWasShownIsErased(t *testing.T) {
	for _, line := range []string{"trash empty", "trash purge shown changed"} {
		s := newShell(t)
		s.load(ended("shown"), ended("changed"), ended("late", liveRow))
		s.run(0, "sweep", "--yes")
		s.terminal, s.stdin = true, answer{"YES\n", func() {
			s.call("POST", "/api/trash/changed/restore", nil)
			s.call("POST", "/api/sessions/changed/messages", params{"messages": []params{{"role": "user", "content": "new"}}})
			s.call("POST", "/api/sessions/bulk-delete", params{"ids": []string{"changed", "late"}})
		}}
		s.gives("purged", "1", strings.Fields(line)...)
		s.gives("sessions.#.stored_count", "[1,1]", "trash")
	}
}

func TestPurgeErasesOnlyTheNamedSessionsInTheTrash(t *testing.T) {
	s := newShell(t)
	s.load(ended("a"), ended("b"), ended("kept", liveRow))
	s.run(0, "sweep", "--yes")
	s.says(exitFailed, "not in the trash", "trash", "purge", "a", "kept", "--yes")
	s.gives("purged", "1", "trash", "purge", "a", "a", "--yes")
	s.gives("sessions.#.id", `["b"]`, "trash")
}

func TestPruneHonoursItsFilters(t *testing.T) {
	s := newShell(t)
	s.load(ended("one", liveRow), ended("two", liveRow, rewoundRow))
	for line, want := range map[string]string{
		"--min-messages 2": `["two"]`, "--max-messages 1 --source cli --include-archived": `["one"]`,
		"--source cron": "[]", "--end-reason x": "[]", "--model-like x": "[]", "--title-like x": "[]", "--older-than-days 20000": "[]",
	} {
		s.gives("sessions.#.id", want, strings.Fields("prune --dry-run "+line)...)
	}
	s.says(exitUsage, "--source is empty", "prune", "--source", "", "--yes")
	s.gives("total", "2", "list")
}

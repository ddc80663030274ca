package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// typing runs a command at a terminal, with these answers to its prompts.
func (s *shell) typing(answers []string, code int, want string, args ...string) {
	s.Helper()
	var out strings.Builder
	a := s.app(&out, &out)
	a.canAsk = true
	a.readHidden = func() (answer string, _ error) {
		answer, answers = answers[0], answers[1:]
		return answer, nil
	}
	if got := a.run(s.Context(), args); got != code || len(answers) != 0 || !strings.Contains(out.String(), want) {
		s.Errorf("chatkeep %q exited with %d and left %q unasked:\n%s", args, got, answers, &out)
	}
}

func TestAPassphraseComesFromAPromptOrTheEnvironment(t *testing.T) {
	s := newShell(t)
	file, database := s.file(ended("a", liveRow)), filepath.Join(s.dir, "chatkeep", "chatkeep.db")
	s.says(1, "set CHATKEEP_PASSPHRASE", "import", "--encrypt", file)
	s.typing([]string{"one", "two"}, 1, "differ", "import", "--encrypt", file)
	s.typing([]string{"", ""}, 1, "cannot be empty", "import", "--encrypt", file)
	if _, err := os.Stat(database); err == nil {
		t.Fatal("a database was made")
	}
	s.typing([]string{"one", "one"}, 0, "New passphrase", "import", "--encrypt", file)

	s.says(1, "set CHATKEEP_PASSPHRASE", "list")
	s.typing([]string{"two"}, 1, "not the store's passphrase", "list")
	s.env[passphraseVariable] = "one"
	s.says(0, "still here", "show", "a")

	other := newShell(t)
	other.load(ended("b", liveRow))
	other.says(1, "must not replace", "export", "-o", database)
}

func TestAPassphraseDoesNotOpenAPlainStore(t *testing.T) {
	s := newShell(t)
	s.load(ended("a", liveRow))
	s.env[passphraseVariable] = "one"
	s.says(1, "is not encrypted", "import", s.file(ended("b", liveRow)))
}

func TestAnEmptyPassphraseMakesNoPlainDatabase(t *testing.T) {
	s := newShell(t)
	s.env[passphraseVariable] = ""
	s.says(exitFailed, "is empty", "import", s.file(ended("a", liveRow)))
	s.says(exitFailed, "there is no database", "list")
}

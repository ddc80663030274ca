// Command chatkeep serves, searches, exports and tidies a chat history store. See docs/command.md.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chatkeep/chatkeep/remote"
)

// version is the release. A test holds it to package.json.
const version = "0.2.0"

// now is the clock of the store and of its upkeep.
var now = time.Now

// Exit codes.
const (
	exitFailed       = 1
	exitUsage        = 2
	exitNotConfirmed = 3
	exitProblems     = 4
	exitInterrupted  = 130
)

// fileCommands work only on a file, and never on a hub.
var fileCommands = []string{"serve", "collect", "sync", "backup", "salvage"}

// An exitError ends the command with a code other than exitFailed.
type exitError struct {
	code    int
	message string
}

func (e *exitError) Error() string { return e.message }

// app is what a command knows of the world, so that tests can run one in their own process.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// These say that stdin, stdout and stderr are terminals.
	canAsk, onTerminal, canRedraw bool
	lookupEnv                     func(string) (string, bool)
	after                         func(time.Duration) <-chan time.Time
	readHidden                    func() (string, error)

	dbPath  string
	hubURL  string
	encrypt bool
	// passphrase is the one that opened the database, if that is encrypted.
	passphrase string
	json       bool
	out        *bufio.Writer // stdout; remembers a failed write
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	a := &app{
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr,
		canAsk:     term.IsTerminal(int(os.Stdin.Fd())),
		canRedraw:  term.IsTerminal(int(os.Stderr.Fd())),
		onTerminal: term.IsTerminal(int(os.Stdout.Fd())),
		lookupEnv:  os.LookupEnv,
		after:      time.After,
		readHidden: readHidden,
	}
	os.Exit(a.run(ctx, os.Args[1:]))
}

func (a *app) getenv(name string) string {
	value, _ := a.lookupEnv(name)
	return value
}

// run runs one command line and returns its exit code.
func (a *app) run(ctx context.Context, args []string) int {
	a.out = bufio.NewWriter(a.stdout)
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(a.out)
	root.SetErr(a.stderr)
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("db") && a.dbPath == "" {
			return errors.New("--db is empty; give it a file, or leave it out for the default")
		}
		if cmd.Flags().Changed("url") && (a.hubURL == "" || a.dbPath != "" || slices.Contains(fileCommands, cmd.Name())) {
			return errors.New(`--url needs a hub's address, and cannot go with --db, "serve", "collect", "sync", "backup" or "salvage"`)
		}
		if a.encrypt && a.hubURL != "" {
			return errors.New("--encrypt is for a file, and cannot go with --url")
		}
		if err := cmd.ValidateRequiredFlags(); err != nil {
			return err
		}
		parsed = true
		return nil
	}
	cmd, err := root.ExecuteContextC(ctx)
	if flushed := a.out.Flush(); err == nil {
		err = flushed
	}
	switch {
	case err == nil:
		return 0
	case !parsed:
		problem := err.Error()
		if flag, _, found := strings.Cut(problem, "strconv.ParseUint"); found {
			problem = flag + "give a whole number, 0 or more"
		}
		err = &exitError{exitUsage, fmt.Sprintf("%s\nRun %q for help.", problem, cmd.CommandPath()+" --help")}
	case errors.Is(err, context.Canceled):
		err = &exitError{exitInterrupted, "interrupted"}
	case errors.Is(err, remote.ErrUnauthorized):
		err = fmt.Errorf("the hub does not accept the token in CHATKEEP_TOKEN: %w", err)
	}
	a.notef("chatkeep: %s\n", plain(err.Error()))
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "chatkeep",
		Short: "A chat history store that does not lose transcripts",
		Long: `chatkeep keeps an AI chat's sessions and transcripts in one SQLite file.
Every command works while "chatkeep serve" has the same file open.

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 not confirmed and nothing done,
4 finished but found problems (check, import, collect, salvage), 130 interrupted.`,
		Example: `  chatkeep import sessions.jsonl
  chatkeep search "port clash"
  chatkeep export -o backup.jsonl
  chatkeep serve`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVar(&a.dbPath, "db", "", "database `FILE` (default: chatkeep/chatkeep.db in your data directory)")
	root.PersistentFlags().StringVar(&a.hubURL, "url", "", "work on the hub at this `URL` instead of a file; its token is read from CHATKEEP_TOKEN")
	root.PersistentFlags().BoolVar(&a.encrypt, "encrypt", false, "make a new database encrypted; its passphrase is read from "+passphraseVariable+", or asked for")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")
	root.AddCommand(
		a.serveCommand(), a.importCommand(), a.exportCommand(), a.listCommand(), a.showCommand(), a.searchCommand(),
		a.sweepCommand(), a.pruneCommand(), a.trashCommand(), a.checkCommand(), a.syncCommand(), a.keyCommand(),
		a.backupCommand(), a.salvageCommand(), a.collectCommand(), a.recallCommand(), a.mcpCommand(),
		a.adminCommand(),
	)
	return root
}

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
)

// databasePath returns --db or the default, as an absolute path, which SQLite cannot
// mistake for a URI or for ":memory:".
func (a *app) databasePath() (string, error) {
	if a.dbPath != "" {
		return filepath.Abs(a.dbPath)
	}
	dir, err := a.dataDir()
	if err != nil {
		return "", fmt.Errorf("cannot find your data directory (%w); pass --db FILE", err)
	}
	return filepath.Join(dir, "chatkeep", "chatkeep.db"), nil
}

func (a *app) dataDir() (string, error) {
	if dir := a.getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%, which does not roam
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}

// openStore opens the database. Only with create is a missing one made.
func (a *app) openStore(create bool) (*store.Store, string, error) {
	path, err := a.databasePath()
	if err != nil {
		return nil, "", err
	}
	if create {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	} else if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf(`there is no database at %s; "chatkeep import" or "chatkeep serve" starts one, and --db names another`, path)
	}
	if err != nil {
		return nil, "", err
	}
	conn, err := a.connect(path)
	if err != nil && (startsWith(path, "{") || startsWith(path, "[") || startsWith(path, "PK")) {
		return nil, "", fmt.Errorf(`%s is not a database; if it is an export, "chatkeep import" reads it`, path)
	} else if err != nil {
		return nil, "", fmt.Errorf("cannot open %s: %w", path, err)
	}
	st, err := store.Open(conn, &store.Options{Now: now})
	if err != nil {
		return nil, "", fmt.Errorf("cannot open %s: %w", path, err)
	}
	return st, path, nil
}

// withStore makes a command that runs on a hub or an existing database. It runs no maintenance:
// a command removes what it has shown and nothing more.
func (a *app) withStore(run func(c client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if a.hubURL != "" {
			h, err := a.openHub(cmd.Context())
			if err != nil {
				return err
			}
			return run(client{cmd.Context(), h}, args)
		}
		st, _, err := a.openStore(false)
		if err != nil {
			return err
		}
		return errors.Join(run(client{cmd.Context(), api.New(st)}, args), st.Close())
	}
}

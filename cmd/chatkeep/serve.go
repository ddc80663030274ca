package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/chatkeep/chatkeep/server"
)

func (a *app) serveCommand() *cobra.Command {
	var listen, site string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the API and the dashboard",
		Long: `Serve the API and the dashboard, and run maintenance when it is due.

Every /api request needs the token in CHATKEEP_TOKEN. If that is not set, a token
is made for this run and printed.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), listen, site) },
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:8787", "`ADDRESS` to listen on; port 0 picks a free one")
	cmd.Flags().StringVar(&site, "site", "", "`FOLDER` with the dashboard's files (default: site, beside this program)")
	return cmd
}

// serving is what serve says when it is ready.
type serving struct {
	URL string `json:"url"`
	// Token is given only when serve made it: the user's own stays out of logs.
	Token     string `json:"token,omitempty"`
	Dashboard string `json:"dashboard,omitempty"`
	DB        string `json:"db"`
}

func (a *app) serve(ctx context.Context, listen, siteDir string) (err error) {
	site, err := findSite(siteDir)
	if err != nil {
		return err
	}
	listener, err := listenOn(listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // Serve has closed it, unless we fail before that
	st, path, err := a.openStore(true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()

	info := serving{URL: "http://" + reachable(listener.Addr().(*net.TCPAddr)), DB: path}
	token := a.getenv("CHATKEEP_TOKEN")
	if token == "" {
		token = rand.Text()
		info.Token = token
	}
	log := slog.New(slog.NewTextHandler(a.stderr, nil))
	handler, err := server.New(st, server.Options{Token: token, Site: site, Now: now, Log: log})
	if err != nil {
		return fmt.Errorf("CHATKEEP_TOKEN: %w", err)
	}
	if site != nil {
		info.Dashboard = info.URL + "/"
		if info.Token != "" {
			info.Dashboard += "#token=" + info.Token // a browser never sends the fragment
		}
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		a.notef("Warning: other machines can reach %s, and plain HTTP hides neither the token nor the chats. Put a TLS proxy in front.\n", listener.Addr())
	}
	if err := a.announce(info); err != nil {
		return err
	}
	return runServer(ctx, listener, handler, log)
}

// listenOn takes an address without a host to mean loopback, not every interface.
func listenOn(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, &exitError{exitUsage, fmt.Sprintf("--listen needs HOST:PORT, such as 127.0.0.1:8787, not %q", address)}
	}
	if host == "" {
		host = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("%w; --listen chooses another address", err)
	}
	return listener, nil
}

func reachable(address *net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		return fmt.Sprintf("127.0.0.1:%d", address.Port)
	}
	return address.String()
}

// findSite returns nil when no folder was named and there is none beside the program.
func findSite(dir string) (fs.FS, error) {
	named := dir != ""
	if !named {
		program, err := os.Executable()
		if err == nil {
			program, err = filepath.EvalSymlinks(program)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot find this program's folder (%w); pass --site", err)
		}
		dir = filepath.Join(filepath.Dir(program), "site")
	}
	_, err := os.Stat(filepath.Join(dir, "index.html"))
	switch {
	case err == nil:
		return os.DirFS(dir), nil
	case named:
		return nil, fmt.Errorf("--site: %w", err)
	}
	return nil, nil
}

func (a *app) announce(info serving) error {
	if a.json {
		line, err := json.Marshal(info)
		if err != nil {
			return err
		}
		a.printJSON(string(line))
		return a.out.Flush()
	}
	token := info.Token
	if token == "" {
		token = "$CHATKEEP_TOKEN"
	}
	a.printf("chatkeep is serving %s at %s\n\n", oneLine(info.DB), info.URL)
	if info.Dashboard != "" {
		a.printf("  Dashboard  %s\n", info.Dashboard)
	}
	a.printf("  API        curl -H \"Authorization: Bearer %s\" %s/api/sessions\n\n", token, info.URL)
	if info.Token != "" {
		a.printf("This token lasts until the server stops. Set CHATKEEP_TOKEN to keep one.\n")
	} else if info.Dashboard != "" {
		a.printf("To open this store in the dashboard, add #token= and your CHATKEEP_TOKEN to its address.\n")
	}
	if info.Dashboard == "" {
		a.printf("%s\n", server.NoDashboard)
	}
	a.printf("Press Ctrl-C to stop.\n")
	return a.out.Flush()
}

// runServer serves until ctx ends, and then gives the requests in flight time to finish.
func runServer(ctx context.Context, listener net.Listener, handler *server.Server, log *slog.Logger) error {
	srv := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelError),
	}
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() { handler.Upkeep(ctx) })
	background.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		if srv.Shutdown(grace) != nil {
			_ = srv.Close() // nothing unanswered was acknowledged
		}
	})
	err := srv.Serve(listener)
	stop()
	background.Wait()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

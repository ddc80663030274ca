package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store/api"
)

func (a *app) importCommand() *cobra.Command {
	var restoreDeleted bool
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Import Hermes or OpenAI JSONL files",
		Long: `Import files of any size. The format is detected, and "-" reads standard input.

Importing a file again adds nothing, so an interrupted import can simply be repeated.
A broken record is skipped and named, the rest import, and the exit code is 4.`,
		Example: `  chatkeep import sessions.jsonl
  hermes sessions export - | chatkeep import -`,
		Args: needs("the files to import", cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, names []string) error {
			for _, name := range names { // a typing mistake should not leave a new database behind
				if _, err := os.Stat(name); name != "-" && err != nil {
					return err
				}
			}
			st, _, err := a.openStore(true)
			if err != nil {
				return err
			}
			err = a.importFiles(client{cmd.Context(), api.New(st)}, names, restoreDeleted)
			if err == nil {
				err = st.Tend()
			}
			return errors.Join(err, st.Close())
		},
	}
	cmd.Flags().BoolVar(&restoreDeleted, "restore-deleted", false, "bring back sessions that you have deleted, instead of skipping them")
	return cmd
}

// importFiles goes on past a file that fails.
func (a *app) importFiles(c client, names []string, restoreDeleted bool) error {
	var failures []error
	var broken int64
	for _, name := range names {
		report, err := a.importFile(c, name, restoreDeleted)
		if errors.Is(err, context.Canceled) {
			return &exitError{exitInterrupted, "interrupted; the sessions imported so far are whole, and importing again adds the rest"}
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
			continue
		}
		a.printReport(name, report)
		for _, skipped := range report.Get("skipped").Array() {
			if !skipped.Get("deleted").Bool() {
				broken++
			}
		}
	}
	if len(failures) == 0 && broken > 0 {
		return &exitError{exitProblems, "some records could not be imported"}
	}
	return errors.Join(failures...)
}

func (a *app) importFile(c client, name string, restoreDeleted bool) (gjson.Result, error) {
	file, release, err := a.openInput(c.ctx, name)
	if err != nil {
		return gjson.Result{}, err
	}
	defer release()
	var progress func(gjson.Result)
	if a.canRedraw {
		progress = a.drawProgress
		defer a.notef(clearLine)
	}
	target := "/api/import?restore_deleted=" + strconv.FormatBool(restoreDeleted)
	return c.do(api.Request{Method: http.MethodPost, Target: target, File: file}, progress)
}

// openInput opens a file for reading at any offset. A pipe is copied to a temporary file first.
func (a *app) openInput(ctx context.Context, name string) (file *io.SectionReader, release func(), err error) {
	if name == "-" {
		return spool(ctx, a.stdin)
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, nil, err
	}
	release = func() { _ = f.Close() } // it was only read
	info, err := f.Stat()
	if err == nil && info.Mode().IsRegular() {
		return io.NewSectionReader(f, 0, info.Size()), release, nil
	}
	defer release()
	if err == nil && info.IsDir() {
		err = errors.New("it is a folder; name the files in it")
	}
	if err != nil {
		return nil, nil, err
	}
	return spool(ctx, f)
}

func spool(ctx context.Context, from io.Reader) (*io.SectionReader, func(), error) {
	f, err := os.CreateTemp("", "chatkeep-import-")
	if err != nil {
		return nil, nil, err
	}
	// Where an open file can be removed, not even a kill leaves the transcripts lying about.
	removed := os.Remove(f.Name()) == nil
	release := func() {
		_ = f.Close()
		if !removed {
			_ = os.Remove(f.Name())
		}
	}
	var size int64
	copied := make(chan error, 1)
	go func() {
		n, err := io.Copy(f, from)
		size = n
		copied <- err
	}()
	select {
	case err = <-copied:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return io.NewSectionReader(f, 0, size), release, nil
}

const clearLine = "\r\x1b[K"

func (a *app) drawProgress(step gjson.Result) {
	const width = 30
	done := min(step.Get("bytes").Num/max(step.Get("total_bytes").Num, 1), 1)
	a.notef(clearLine+"[%-*s] %3.0f%%  %s", width, strings.Repeat("#", int(done*width)), done*100,
		count(step.Get("sessions").Int(), "session"))
}

func (a *app) printReport(name string, report gjson.Result) {
	if a.json {
		a.printJSON(`{"file":` + string(rawjson.AppendString(nil, name)) + "," + report.Raw[1:])
		return
	}
	skipped, omitted := report.Get("skipped").Array(), report.Get("skipped_omitted").Int()
	a.printf("%s (%s): %s imported, %d merged, %d unchanged, %d skipped; %s added.\n",
		oneLine(name), report.Get("format").Str, count(report.Get("imported").Int(), "session"),
		report.Get("merged").Int(), report.Get("unchanged").Int(), int64(len(skipped))+omitted,
		count(report.Get("messages").Int(), "message"))
	deleted := false
	for _, record := range skipped {
		text := record.Get("reason").Str
		if id := record.Get("id").Str; id != "" {
			text += " (" + id + ")"
		}
		a.printf("  skipped %s\n", oneLine(text))
		deleted = deleted || record.Get("deleted").Bool()
	}
	if omitted > 0 {
		a.printf("  ... and %d more\n", omitted)
	}
	if deleted {
		a.printf("--restore-deleted brings back the sessions that you have deleted.\n")
	}
}

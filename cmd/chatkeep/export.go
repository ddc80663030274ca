package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store/api"
	"github.com/chatkeep/chatkeep/store/sqlite/seal"
)

func (a *app) exportCommand() *cobra.Command {
	query, output := url.Values{}, url.Values{}
	cmd := &cobra.Command{
		Use:   "export [ID...]",
		Short: "Export every session, or the named ones",
		Long: `Export every session, or the named ones, to standard output or a file.

  jsonl      everything, the trash included: a backup that "chatkeep import" restores
  hermes     for Hermes Agent; messages that are not live are flagged as inactive
  openai     each live transcript as {"messages": [...]}, for fine-tuning and the API
  markdown   for reading

A file is replaced only by a whole export, and only you can read it.`,
		Example: `  chatkeep export -o backup.jsonl
  chatkeep export 20260805_090000_a00005 --format markdown --include all`,
		Args: needs("session ids that are not empty", cobra.ArbitraryArgs),
		RunE: a.withStore(func(c client, ids []string) error {
			name := output.Get("file")
			if !query.Has("format") {
				query.Set("format", "jsonl")
				if strings.EqualFold(filepath.Ext(name), ".md") {
					query.Set("format", "markdown")
				}
			}
			query["ids"] = ids
			if name != "" && name != "-" {
				return a.exportToFile(c, query, name)
			}
			return a.exportToStdout(c, query)
		}),
	}
	cmd.Flags().FuncP("format", "f", "`FORMAT`: jsonl (the default), hermes, openai or markdown (the default for a .md file)", setter(query, "format"))
	cmd.Flags().Func("include", "`WHICH` messages: all (the default for hermes) or live (the default for markdown)", setter(query, "include"))
	cmd.Flags().FuncP("output", "o", "write to this `FILE` instead of standard output", setter(output, "file"))
	return cmd
}

func (a *app) exportToStdout(c client, query url.Values) error {
	export, err := c.export(query)
	if err != nil {
		return err
	}
	defer export.close()
	if !a.onTerminal {
		_, err = io.Copy(a.out, export)
		return err
	}
	for lines := bufio.NewReader(export); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		a.printf("%s", escape(line))
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (a *app) exportToFile(c client, query url.Values, name string) error {
	if err := a.refuseDatabase(name); err != nil {
		return err
	}
	export, err := c.export(query)
	if err != nil {
		return err
	}
	defer export.close()
	size, err := replaceFile(name, export)
	if err != nil {
		return fmt.Errorf("%s was not written: %w", name, err)
	}
	if a.json {
		w := rawjson.Begin(nil)
		w.String("file", name)
		w.String("format", query.Get("format"))
		w.Int("bytes", size)
		a.printJSON(string(w.End()))
	} else {
		a.notef("Wrote %s (%s, %s).\n", oneLine(name), query.Get("format"), count(size, "byte"))
	}
	return nil
}

// refuseDatabase keeps a slip of -o from replacing any store, or the log that holds its newest writes.
func (a *app) refuseDatabase(name string) error {
	const magic = "SQLite format 3\x00"
	for _, path := range []string{name, strings.TrimSuffix(name, "-wal"), strings.TrimSuffix(name, "-shm")} {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		// Closing any descriptor of the open database would drop this process's locks on it.
		own, _ := a.databasePath()
		ownInfo, _ := os.Stat(own)
		if os.SameFile(info, ownInfo) || startsWith(path, magic) || startsWith(path, seal.Magic) {
			return fmt.Errorf("%s belongs to a database, which an export must not replace; name another file", name)
		}
	}
	return nil
}

func startsWith(path, prefix string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	start, _ := io.ReadAll(io.LimitReader(f, int64(len(prefix))))
	return string(start) == prefix
}

// replaceFile leaves a file as it was, or else whole, on disk and readable only by its owner.
// A pipe or a device is written to directly.
func replaceFile(name string, content io.Reader) (size int64, err error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		f, err := os.OpenFile(name, os.O_WRONLY, 0)
		if err != nil {
			return 0, err
		}
		size, err = io.Copy(f, content)
		return size, errors.Join(err, f.Close())
	}
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	f, err := os.CreateTemp(filepath.Dir(name), ".chatkeep-export-")
	if err != nil {
		return 0, errors.Unwrap(err) // the temporary name would only confuse
	}
	if size, err = io.Copy(f, content); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), name)
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return 0, err
	}
	if dir, err := os.Open(filepath.Dir(name)); err == nil {
		_ = dir.Sync() // not every system can sync a folder
		_ = dir.Close()
	}
	return size, nil
}

// export starts an export. The caller must close it.
func (c client) export(query url.Values) (*exportReader, error) {
	step := c.backend.Handle(api.Request{Method: http.MethodGet, Target: "/api/export?" + query.Encode()})
	if step.Status != http.StatusOK {
		return nil, c.failure(step)
	}
	return &exportReader{client: c, step: step, counted: query.Get("format") == "jsonl"}, nil
}

// An exportReader reads an export's steps. It gives io.EOF only after a whole export.
type exportReader struct {
	client
	step api.Response
	// counted says that the format ends with a count. A proxy may end a broken stream cleanly.
	counted bool
	tail    []byte
}

func (r *exportReader) Read(p []byte) (int, error) {
	for len(r.step.Body) == 0 && r.step.Rest != nil {
		if err := r.ctx.Err(); err != nil {
			return 0, err
		}
		r.step = r.step.Rest.Next()
	}
	if r.step.Status != http.StatusOK {
		return 0, fmt.Errorf("the export is incomplete: %w", r.failure(r.step))
	}
	if len(r.step.Body) == 0 {
		return 0, r.end()
	}
	const tailBytes = 256
	n := copy(p, r.step.Body)
	r.step.Body = r.step.Body[n:]
	r.tail = append(r.tail[max(0, len(r.tail)-tailBytes):], p[max(0, n-tailBytes):n]...)
	return n, nil
}

func (r *exportReader) end() error {
	body, finished := bytes.CutSuffix(r.tail, []byte("\n"))
	last := body[bytes.LastIndexByte(body, '\n')+1:]
	hasCount := gjson.ValidBytes(last) && gjson.GetBytes(last, "type").Str == "end"
	if r.counted && !hasCount || !finished && len(body) > 0 {
		return errors.New("the export is incomplete: it was cut off before its last line")
	}
	return io.EOF
}

func (r *exportReader) close() {
	if r.step.Rest != nil {
		r.step.Rest.Close()
	}
}

// Command native runs the benchmark's steps on the Go library, or on bare SQL. Its arguments are which
// of the two, a database and the JSON of bare SQL's statements. It answers each line of its input
// with a line, as bench/stores/steps.mjs describes.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"sync"
	"time"

	"github.com/chatkeep/chatkeep/store"
)

// subject is a store under test. A failure ends the program.
type subject interface {
	Import(file []byte) int
	Append(session string, message json.RawMessage)
	Stream(session, id string, pieces []string)
	Load(session string, limit int) (report func() any)
	List(limit int, cursor json.RawMessage) (report func() any)
	Search(query string, limit int) (report func() any)
	Rewind(session, id string)
	Sweep() int
	Export() int
	Close()
}

type (
	page struct {
		Sessions []entry `json:"sessions"`
		Cursor   any     `json:"next_cursor"`
	}
	entry struct {
		ID      string `json:"id"`
		Content string `json:"content"`
	}
	hit struct {
		MessageID string `json:"message_id"`
		Snippet   string `json:"snippet"`
	}
	sample struct {
		MS     float64 `json:"ms"`
		Result any     `json:"result"`
	}
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func decode[T any](raw []byte) (value T) {
	check(json.Unmarshal(raw, &value))
	return value
}

var opened subject

func main() {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var order struct {
			Steps [][]json.RawMessage
			Keep  bool
		}
		err := in.Decode(&order)
		if errors.Is(err, io.EOF) {
			opened.Close()
			return
		}
		check(err)
		samples := make([]sample, len(order.Steps))
		for i, step := range order.Steps {
			run := prepare(decode[string](step[0]), step[1:])
			start := time.Now()
			result := run()
			samples[i].MS = time.Since(start).Seconds() * 1000
			if report, lazy := result.(func() any); lazy && order.Keep {
				samples[i].Result = report()
			} else if !lazy {
				samples[i].Result = result
			}
		}
		check(out.Encode(samples))
	}
}

// prepare decodes a step's arguments, and returns the call to time.
func prepare(method string, args []json.RawMessage) func() any {
	first := ""
	if len(args) > 0 && args[0][0] == '"' {
		first = decode[string](args[0])
	}
	switch method {
	case "open":
		if os.Args[1] == "chatkeep" {
			return func() any { opened = openLibrary(os.Args[2]); return nil }
		}
		statements := decode[map[string]string]([]byte(os.Args[3]))
		return func() any { opened = openBare(os.Args[2], statements); return nil }
	case "import":
		file := []byte(first)
		return func() any { return opened.Import(file) }
	case "append":
		return func() any { opened.Append(first, args[1]); return nil }
	case "together":
		appends := decode[[][]json.RawMessage](args[0])
		return func() any {
			var all sync.WaitGroup
			for _, a := range appends {
				all.Go(func() { opened.Append(decode[string](a[0]), a[1]) })
			}
			all.Wait()
			return nil
		}
	case "stream":
		id, pieces := decode[string](args[1]), decode[[]string](args[2])
		return func() any { opened.Stream(first, id, pieces); return nil }
	case "load":
		limit := decode[int](args[1])
		return func() any { return opened.Load(first, limit) }
	case "list":
		limit := decode[int](args[0])
		return func() any { return opened.List(limit, args[1]) }
	case "search":
		limit := decode[int](args[1])
		return func() any { return opened.Search(first, limit) }
	case "recall":
		return func() any { return len(must(opened.(library).store.Recall(store.RecallOptions{Query: first})).Results) }
	case "context":
		return func() any { return len(must(opened.(library).store.Context(first, store.ContextOptions{})).Messages) }
	case "tag":
		patch := store.Patch{AddTags: []string{decode[string](args[1])}}
		return func() any { return must(opened.(library).store.UpdateSession(first, patch)).Tags }
	case "rewind":
		id := decode[string](args[1])
		return func() any { opened.Rewind(first, id); return nil }
	case "sweep":
		return func() any { return opened.Sweep() }
	case "export":
		return func() any { return opened.Export() }
	}
	log.Fatalf("there is no step %q", method)
	return nil
}

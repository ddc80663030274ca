package store_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/formats"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

func check(_ any, err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func openInMemory() *store.Store {
	conn, err := native.Open(native.Memory)
	check(conn, err)
	history, err := store.Open(conn, nil)
	check(history, err)
	return history
}

// A chat that was rewound to nothing is not empty, so the sweep leaves it, and it can be restored.
func Example() {
	conn, err := native.Open(native.Memory) // or the path of a file
	check(conn, err)
	history, err := store.Open(conn, nil)
	check(history, err)
	defer history.Close()

	check(history.CreateSession(store.NewSession{ID: "bread"}))
	written, err := history.Append("bread", []json.RawMessage{
		store.Text("user", "Why is my loaf dense?"),
		store.Text("assistant", "Let it rise for longer."),
	}, store.AppendOptions{})
	check(written, err)
	check(history.Rewind("bread", written.IDs[0], store.Guard{ConfirmEmpty: true}))
	check(history.EndSession("bread", "tab_closed"))

	swept, err := history.SweepEmpty(store.Scope{})
	fmt.Println("swept:", swept, err)

	check(history.Undo("bread", store.Guard{}))
	page, err := history.Messages("bread", store.ReadOptions{})
	check(page, err)
	for _, m := range page.Messages {
		fmt.Printf("%s: %s\n", m.Role, m.Text())
	}
	// Output:
	// swept: 0 <nil>
	// user: Why is my loaf dense?
	// assistant: Let it rise for longer.
}

// A caller that has not seen the latest turn cannot drop it by accident.
func ExampleStore_Replace() {
	history := openInMemory()
	defer history.Close()

	seen, err := history.CreateSession(store.NewSession{ID: "chat"})
	check(seen, err)
	check(history.Append("chat", []json.RawMessage{store.Text("user", "From another tab")}, store.AppendOptions{}))

	ours := []json.RawMessage{store.Text("user", "From this tab")}
	_, err = history.Replace("chat", ours, store.Guard{ExpectedVersion: seen.Version})
	fmt.Println(errors.Is(err, store.ErrStale))
	// Output: true
}

// A summary stands in for the start of a chat. The turns that it covers stay stored.
func ExampleStore_Compact() {
	history := openInMemory()
	defer history.Close()

	check(history.CreateSession(store.NewSession{ID: "trip"}))
	written, err := history.Append("trip", []json.RawMessage{
		store.Text("user", "Plan three days in Guilin."),
		store.Text("user", "And the train back?"),
	}, store.AppendOptions{})
	check(written, err)
	summary := []json.RawMessage{store.Text("system", "A trip to Guilin is planned.")}
	check(history.Compact("trip", summary, store.CompactOptions{Through: written.IDs[0]}))

	page, err := history.Messages("trip", store.ReadOptions{All: true})
	check(page, err)
	for _, m := range page.Messages {
		fmt.Printf("%s: %s\n", m.State, m.Text())
	}
	// Output:
	// compacted: Plan three days in Guilin.
	// live: And the train back?
	// live: A trip to Guilin is planned.
}

// A search ignores case and accents, and finds turns that are no longer live.
func ExampleStore_Search() {
	history := openInMemory()
	defer history.Close()

	check(history.CreateSession(store.NewSession{ID: "dessert"}))
	written, err := history.Append("dessert", []json.RawMessage{
		store.Text("user", "What can I make with egg yolks?"),
		store.Text("assistant", "Try a Crème brûlée."),
	}, store.AppendOptions{})
	check(written, err)
	check(history.Rewind("dessert", written.IDs[1], store.Guard{}))

	page, err := history.Search(store.SearchOptions{Query: "creme brul*"})
	check(page, err)
	for _, hit := range page.Results {
		fmt.Printf("%s (%s): %s %v\n", hit.SessionID, hit.State, hit.Snippet, hit.Matches)
	}
	// Output: dessert (rewound): Try a Crème brûlée. [[6 11] [12 18]]
}

// A reply is saved as it arrives, so a crash keeps what had been shown.
func ExampleStore_PatchDraft() {
	history := openInMemory()
	defer history.Close()

	show := func() {
		page, err := history.Messages("chat", store.ReadOptions{})
		check(page, err)
		fmt.Printf("%s draft=%q\n", page.Messages[0].Text(), page.Messages[0].Draft)
	}

	check(history.CreateSession(store.NewSession{ID: "chat"}))
	for seq, piece := range []string{"Once upon", " a time."} {
		patch := store.DraftPatch{Seq: seq, Ops: []store.Op{store.AppendText("/content", piece)}}
		check(history.PatchDraft("chat", "reply", patch))
		show()
	}
	check(history.SealDraft("chat", "reply", nil, store.Guard{}))
	show()
	// Output:
	// Once upon draft="streaming"
	// Once upon a time. draft="streaming"
	// Once upon a time. draft=""
}

// Two devices meet at a hub, which is a store like any other.
func ExampleStore_Sync() {
	laptop, phone, hub := openInMemory(), openInMemory(), openInMemory()
	defer laptop.Close()
	defer phone.Close()
	defer hub.Close()

	check(laptop.CreateSession(store.NewSession{ID: "notes"}))
	check(laptop.Append("notes", []json.RawMessage{store.Text("user", "Buy yeast.")}, store.AppendOptions{}))

	// Across a network, this is POST /api/sync.
	post := func(request []byte) ([]byte, error) { return hub.ServeSync(request, "me") }
	for _, device := range []*store.Store{laptop, phone} {
		check(nil, device.Sync(store.SyncOptions{URL: "https://chats.example.com"}, post, nil))
	}

	page, err := phone.Messages("notes", store.ReadOptions{})
	check(page, err)
	fmt.Println(page.Messages[0].Text())
	// Output: Buy yeast.
}

// Package formats detects a file's format, and reads it one record at a time.
func ExampleStore_Import() {
	history := openInMemory()
	defer history.Close()

	// An *os.File will do as well.
	file := strings.NewReader(`{"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}`)
	reader, err := formats.NewReader(io.NewSectionReader(file, 0, file.Size()))
	check(reader, err)
	for {
		item, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		check(item, err)
		if item.Err != nil {
			fmt.Println("skipped", item.Place, item.Err)
			continue
		}
		// Each call is a transaction, so a large file goes faster with many records to a call.
		outcomes, err := history.Import([]store.Record{item.Record}, store.ImportOptions{})
		check(outcomes, err)
		fmt.Printf("%s: %v, %d messages\n", reader.Format(), outcomes[0].Status, outcomes[0].Added)
	}
	// Output: openai: imported, 2 messages
}

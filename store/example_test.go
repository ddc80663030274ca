package store_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

func check(_ any, err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A chat that was rewound to nothing is not empty, so the sweep leaves it, and it can be restored.
func Example() {
	conn, err := native.Open(native.Memory) // or the path of a file
	check(conn, err)
	history, err := store.Open(conn, nil)
	check(history, err)
	defer func() { check(nil, history.Close()) }()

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
	conn, err := native.Open(native.Memory)
	check(conn, err)
	history, err := store.Open(conn, nil)
	check(history, err)
	defer func() { check(nil, history.Close()) }()

	seen, err := history.CreateSession(store.NewSession{ID: "chat"})
	check(seen, err)
	check(history.Append("chat", []json.RawMessage{store.Text("user", "From another tab")}, store.AppendOptions{}))

	_, err = history.Replace("chat", []json.RawMessage{store.Text("user", "From this tab")}, store.Guard{ExpectedVersion: seen.Version})
	fmt.Println(errors.Is(err, store.ErrStale))
	// Output: true
}

// A summary stands in for the start of a chat. The turns that it covers stay stored.
func ExampleStore_Compact() {
	conn, err := native.Open(native.Memory)
	check(conn, err)
	history, err := store.Open(conn, nil)
	check(history, err)
	defer func() { check(nil, history.Close()) }()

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

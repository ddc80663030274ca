// A program outside the checkout that stores a chat, rewinds it to nothing, sweeps and finds it again.
package main

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	history := must(store.Open(must(native.Open("go.db")), nil))
	for _, id := range []string{"bread", "unused"} {
		must(history.CreateSession(store.NewSession{ID: id}))
	}
	question := []json.RawMessage{store.Text("user", "Why is my loaf dense?")}
	written := must(history.Append("bread", question, store.AppendOptions{}))
	must(history.Rewind("bread", written.IDs[0], store.Guard{ConfirmEmpty: true}))
	for _, id := range []string{"bread", "unused"} {
		must(history.EndSession(id, "done"))
	}
	swept := must(history.SweepEmpty(store.Scope{}))
	found := must(history.Search(store.SearchOptions{Query: "loaf"})).Results[0]
	fmt.Printf("swept %d, found %s: %s\n", swept, found.State, found.Snippet)
	must(0, history.Close())
}

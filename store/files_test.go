package store_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

var fileLink = regexp.MustCompile(`chatkeep-file:[^"]+`)

func dataURL(mediaType string, data []byte) string {
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data)
}

func TestAMessageThatIsReadWithLinksGivesItsFilesAndIsSavedUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		t.Cleanup(limits.Shrink(func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "limit") }))
		s := storetest.New(t)
		s.Chat("s", "")
		files := map[string]bool{}
		var parts []object
		for range rapid.IntRange(1, 4).Draw(t, "parts") {
			data := bytes.Repeat(rapid.SliceOfN(rapid.Byte(), 1, 3).Draw(t, "data"), rapid.SampledFrom([]int{1, 40, 3000}).Draw(t, "size"))
			files[string(data)] = true
			url := dataURL("image/png", data)
			parts = append(parts, rapid.SampledFrom([]object{
				{"url": url}, {"text": `a "` + url + `" in a text`}, {"text": strings.Repeat("long ", len(data))},
			}).Draw(t, "part"))
		}
		must(s.Append("s", []json.RawMessage{must(json.Marshal(object{"id": "m", "role": "user", "parts": parts}))}, store.AppendOptions{}))
		before := s.Dump()
		linked := must(s.Read("s", store.ReadOptions{FileLinks: true})[0].MarshalJSON())
		for _, link := range fileLink.FindAllString(string(linked), -1) {
			if file := must(s.File(link)); !files[string(file.Data)] || file.MediaType != "image/png" {
				t.Fatalf("%s gives a %s of %d bytes", link, file.MediaType, len(file.Data))
			}
		}
		must(s.Replace("s", []json.RawMessage{linked}, store.Guard{}))
		must(s.Revise("s", "m", linked, store.ReviseOptions{}))
		if s.Dump() != before {
			t.Fatalf("saving %.300s changed the store", linked)
		}
	})
}

func TestALinkNeverCoversMoreThanItsFile(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "")
	url := dataURL("image/png", make([]byte, 3000))
	body := fmt.Sprintf(`{"a":%q,"role":"user","list":[%s0],"b":%q}`, url, strings.Repeat("0,", 20_000), url)
	must(s.Append("s", []json.RawMessage{json.RawMessage(body)}, store.AppendOptions{}))
	linked := s.Read("s", store.ReadOptions{FileLinks: true})[0].Body
	for _, link := range fileLink.FindAllString(string(linked), -1) {
		equal(t, len(must(s.File(link)).Data), 3000)
	}
	equal(t, strings.Contains(string(linked), `"role":"user"`), true)
}

func TestAPageOfLinksReadsNoFileAndAnErasedFileIsGone(t *testing.T) {
	r := &recorder{must(native.Open(native.Memory)), map[string]int{}}
	s := storetest.On(t, r, "id")
	s.Chat("s", "")
	for i := range 50 {
		photo := dataURL("image/jpeg", bytes.Repeat([]byte{byte(i)}, 100_000))
		must(s.Append("s", []json.RawMessage{fmt.Appendf(nil, `{"id":"m%d","role":"user","content":[{"type":"image_url","image_url":{"url":%q}}]}`, i, photo)}, store.AppendOptions{}))
	}
	clear(r.statements)
	page := s.Read("s", store.ReadOptions{FileLinks: true})
	equal(t, []any{len(page), len(page[0].Body) < 200, strings.Contains(fmt.Sprint(r.statements), "chunks")}, []any{50, true, false})

	must(s.Redact("s", "m0", store.RedactOptions{Confirm: true}))
	equal(t, errors.Is(errOf(s.File(fileLink.FindString(string(page[0].Body)))), store.ErrNotFound), true)
	refuses(t, s, store.ErrNotFound, func() error { return errOf(s.Append("s", []json.RawMessage{page[0].Body}, store.AppendOptions{})) })
	equal(t, errors.Is(errOf(s.File("chatkeep-file:image/png;base64,short")), store.ErrInvalid), true)
}

func TestAFileWhoseFirstChunkHasItsHeaderAsInFormat1HasALinkToo(t *testing.T) {
	s := storetest.New(t)
	s.Chat("s", "")
	data := bytes.Repeat([]byte("photo"), 4000)
	must(s.Append("s", []json.RawMessage{fmt.Appendf(nil, `{"role":"user","url":"x%s"}`, dataURL("image/png", data))}, store.AppendOptions{}))
	s.Damaged = true // the chunk no longer fits its hash
	must(0, s.SQL(`UPDATE chunks SET data = substr(data, 2)`))
	equal(t, must(s.File(fileLink.FindString(string(s.Read("s", store.ReadOptions{FileLinks: true})[0].Body)))).Data, data)
}

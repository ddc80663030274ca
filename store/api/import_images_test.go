package api_test

import (
	"archive/zip"
	"bytes"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

func TestAnExportWithoutItsFilesTakesNoImageAway(t *testing.T) {
	const chat = `[{"id":"c","create_time":1700000000,"current_node":"m","mapping":{"m":{"id":"m","message":{
		"author":{"role":"user"},"create_time":1700000000,"content":{"content_type":"multimodal_text",
		"parts":[{"content_type":"image_asset_pointer","asset_pointer":"file-service://file-abc"},"What is this?"]}}}}}]`
	zipped := func(namesAndContents ...string) string {
		var file bytes.Buffer
		w := zip.NewWriter(&file)
		for i := 0; i < len(namesAndContents); i += 2 {
			storetest.Must(storetest.Must(w.Create(namesAndContents[i])).Write([]byte(namesAndContents[i+1])))
		}
		storetest.Must(0, w.Close())
		return file.String()
	}
	whole := zipped("conversations.json", chat, "file-abc-heron.png", "\x89PNG\r\n\x1a\n")
	s := storetest.New(t)
	for i, file := range []string{chat, whole, strings.Replace(chat, "this?", "this? ", 1), zipped("conversations.json", chat)} {
		if res := s.Handle(storetest.Request("POST /api/import", file)); res.Status != 200 {
			t.Fatalf("file %d: %s", i, res.Body)
		}
		if body := string(s.Read("c", store.ReadOptions{})[0].Body); strings.Contains(body, "data:image/png") != (i > 0) {
			t.Fatalf("after file %d the message is %s", i, body)
		}
	}
}

package formats

import (
	"strings"
	"testing"
)

func TestOpenAIValuesAreCopiedAsWritten(t *testing.T) {
	const message = `{"role":"user","content":"\u0000 \ud83d 🐦","n":12345678901234567890123,"\udc00":{"a": [1.0, null]},"name":null}`
	got := records(t, `{"messages":[`+message+`],"tools":[{"big":1e999}],"id":7,"title":"T"}`)[0]
	equal(t, "body", string(got.Rows[0].Body), message)
	equal(t, "metadata", string(got.Session.Metadata), `{"tools":[{"big":1e999}],"id":7}`)
	equal(t, "title", got.Session.Title, "T")
}

func TestOpenAIIDsComeFromContent(t *testing.T) {
	respelled := `{ "messages": [{"content": "h\u00e9llo \ud83d\udc26", "role": "user"}, {"role": "assistant", "content": "hi"}] }`
	var ids []string
	for _, record := range records(t, strings.Join([]string{hello, strings.Replace(hello, "hi", "ho", 1), respelled}, "\n")) {
		ids = append(ids, record.Session.ID)
	}
	// Stores hold these ids. If this one changes, their files import again as duplicates.
	equal(t, "first", ids[0], "openai-4c3fc42b834ca8d5d484433e")
	equal(t, "an equal line", ids[2], ids[0]+"-2")
	if strings.HasPrefix(ids[1], ids[0]) {
		t.Errorf("another conversation got the id %s", ids[1])
	}
}

func TestContentThatIsANumberBecomesText(t *testing.T) {
	got := records(t, `{"messages":[{"role":"assistant","content":42}]}`)[0]
	equal(t, "body", string(got.Rows[0].Body), `{"role":"assistant","content":"42","source_content":42}`)
}

func TestKeysThatAreTheStoresAreNotLost(t *testing.T) {
	record := records(t, `{"messages":[`+strings.Join([]string{
		`{"role":"user","id":"m2","timestamp":1700000000.5}`,
		`{"role":"user","id":"m2","timestamp":"2023-11-14T22:13:21Z"}`,
		`{"role":"user","timestamp":1700000002000,"state":"TX","source_state":"CA"}`,
		`{"role":"user","id":{},"timestamp":-1,"parent_id":null,"revision":"b","origin_id":1,"draft":true}`,
	}, ",")+`]}`)[0]
	for i, want := range []struct {
		id   string
		at   float64
		body string
	}{
		{"m2", 1700000000.5, `{"role":"user"}`},
		{"m2_", 1700000001, `{"role":"user","source_id":"m2","source_timestamp":"2023-11-14T22:13:21Z"}`},
		{"m3", 1700000002, `{"role":"user","source_state":"CA","source_timestamp":1700000002000,"source_source_state":"TX"}`},
		{"m4", 0, `{"role":"user","source_id":{},"source_timestamp":-1,"source_parent_id":null,"source_revision":"b","source_origin_id":1,"source_draft":true}`},
	} {
		row := record.Rows[i]
		equal(t, "id", row.ID, want.id)
		equal(t, "time", row.Timestamp, want.at)
		equal(t, "body", string(row.Body), want.body)
	}
}

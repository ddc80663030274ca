package formats

import (
	"archive/zip"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store"
)

// gptChain makes a conversation of messages that follow one another, named 1, 2 and so on.
func gptChain(id string, messages ...string) string {
	nodes := []string{`"0":{"id":"0","message":null,"parent":null}`}
	for i, m := range messages {
		nodes = append(nodes, fmt.Sprintf(`"%d":{"id":"%[1]d","parent":"%d","children":[],"message":%s}`, i+1, i, m))
	}
	return fmt.Sprintf(`{"id":%q,"mapping":{%s}}`, id, strings.Join(nodes, ","))
}

func gptText(role, text string) string {
	return `{"author":{"role":"` + role + `"},"content":{"content_type":"text","parts":[` + quote(text) + `]}}`
}

func gptImage(file string) string {
	return `{"author":{"role":"user"},"content":{"parts":[{"content_type":"image_asset_pointer","asset_pointer":"sediment://` + file + `"}]}}`
}

// gptTree takes nodes as id:parent:time. An id in capitals has no message.
func gptTree(head, nodes string) string {
	var mapping []string
	for node := range strings.FieldsSeq(nodes) {
		f := strings.Split(node, ":")
		message := `{"author":{"role":"user"},"create_time":` + f[2] + `}`
		if f[0] != strings.ToLower(f[0]) {
			message = "null"
		}
		mapping = append(mapping, fmt.Sprintf(`%q:{"parent":%q,"message":%s}`, f[0], f[1], message))
	}
	return fmt.Sprintf(`{"id":"c","current_node":%q,"mapping":{%s}}`, head, strings.Join(mapping, ","))
}

func TestATreeIsBuiltFromLinksWhateverIsWrongWithThem(t *testing.T) {
	for _, c := range []struct{ name, head, nodes, want string }{
		{"children first, and older", "c", "c:b:1 b:a:2 a:R:3 R::0", ">a a>b b>c head=c"},
		{"a head that is not the newest", "b", "a::1 c:a:3 b:a:2", ">a a>b a>c head=b"},
		{"no head", "", "a::1 b:a:5 c:a:3 d:c:4", ">a a>c c>d a>b head=b"},
		{"a missing head", "gone", "a::0 b:a:0 c:a:0", ">a a>b a>c head=c"},
		{"an empty node mid-chain", "b", "a::1 X:a:0 b:X:2", ">a a>b head=b"},
		{"an empty head", "X", "a::1 X:a:0 b:a:2", ">a a>b head=a"},
		{"a missing parent", "b", "a::1 b:gone:2", ">a >b head=b"},
		{"a cycle with a tail", "t", "t:b:4 a:c:1 b:a:2 c:b:3 s:s:5", ">b b>c c>a b>t >s head=t"},
	} {
		equal(t, c.name, shape(records(t, gptTree(c.head, c.nodes))[0]), c.want)
	}
	const m = `"message":{"author":{"role":"user"}}`
	equal(t, "no links", shape(records(t, `{"mapping":{"a":{`+m+`},"b":{`+m+`}}}`)[0]), ">a a>b head=b")
	equal(t, "only lists", shape(records(t, `{"mapping":{"b":{`+m+`},"a":{"children":["b"],`+m+`}}}`)[0]), ">a a>b head=b")
}

func TestChatGPTFieldsBecomeTheSessions(t *testing.T) {
	got := records(t, `{"id":"c","conversation_id":"c","title":"T","create_time":10.5,"update_time":20,"is_archived":true,"pinned_time":"2026-01-01",`+
		`"default_model_slug":"m","gizmo_id":"g","current_node":"a","mapping":{"a":{"parent":null,"message":`+gptText("assistant", "hi")+`}}}`)[0]
	equal(t, "session", got.Session, store.Session{
		ID: "c", Title: "T", Source: "chatgpt", Model: "m", StartedAt: 10.5, LastActive: 20, Archived: true, Pinned: true, HeadID: "a",
		Metadata: []byte(`{"pinned_time":"2026-01-01","gizmo_id":"g"}`),
	})
	bodiesAre(t, got, `{"role":"assistant","content":"hi","model":"m"}`)
}

var gptKinds = gptChain("c",
	`{"author":{"role":"user"},"content":{"content_type":"user_editable_context","user_profile":"A cook.","user_instructions":"Be brief."}}`,
	`{"id":"2","author":{"role":"user"},"weight":1,"metadata":{"attachments":[{"id":"file-a","name":"a.txt","mime_type":"text/plain"}]},`+
		`"content":{"content_type":"multimodal_text","parts":[{"content_type":"audio_transcription","text":"Spoken"},"typed"]}}`,
	`{"author":{"role":"assistant"},"content":{"content_type":"thoughts","thoughts":[{"summary":"Plan","content":"Süß"}]}}`,
	`{"author":{"role":"assistant"},"recipient":"python","metadata":{"model_slug":"o"},"content":{"content_type":"code","text":"1+1"}}`,
	`{"author":{"role":"tool","name":"python"},"content":{"content_type":"execution_output","text":"2"}}`,
	`{"author":{"role":"assistant"},"content":{"content_type":"new_kind","payload":[1e999]}}`,
	gptText("assistant", "Süß【7†source】 in \ue200entity\ue202[\"city\",\"Seoul\"]\ue201.\ue200cite\ue202turn0\ue201 【kept】\ue203"),
	gptImage("file_1"),
)

func TestEachKindOfChatGPTMessageIsShowableAndWhole(t *testing.T) {
	bodiesAre(t, records(t, gptKinds)[0],
		`{"role":"system","content":[{"type":"text","text":"A cook."},{"type":"text","text":"Be brief."}],"hidden":true,
			"source":{"content":{"content_type":"user_editable_context"},"role":"user","moved":["user_profile","user_instructions"]}}`,
		`{"role":"user","content":[{"type":"text","text":"Spoken"},{"type":"text","text":"typed"}],"attachments":[{"name":"a.txt","media_type":"text/plain"}],
			"source":{"weight":1,"metadata":{"attachments":[{"id":"file-a"}]},"content":{"content_type":"multimodal_text","parts":[{"content_type":"audio_transcription"},null]}}}`,
		`{"role":"assistant","content":"","reasoning":"Plan\n\nSüß","source":{"content":{"content_type":"thoughts","thoughts":[{}]},"reasoning_lengths":[4,3]}}`,
		`{"role":"assistant","content":null,"tool_calls":[{"id":"4","type":"function","function":{"name":"python","arguments":"1+1"}}],"model":"o","hidden":true,
			"source":{"content":{"content_type":"code"}}}`,
		`{"role":"tool","content":"2","tool_call_id":"4","name":"python","hidden":true,"source":{"content":{"content_type":"execution_output"}}}`,
		`{"role":"assistant","content":"","source":{"content":{"content_type":"new_kind","payload":[1e999]}}}`,
		`{"role":"assistant","content":"Süß in Seoul. 【kept】","source":{"citation_markers":[{"part":0,"at":3,"marker":"【7†source】"},
			{"part":0,"at":7,"marker":"\ue200entity\ue202[\"city\",\"Seoul\"]\ue201","shown":"Seoul"},
			{"part":0,"at":13,"marker":"\ue200cite\ue202turn0\ue201"},{"part":0,"at":20,"marker":"\ue203"}]}}`,
		`{"role":"user","content":"","attachments":[{"name":"file_1"}],
			"source":{"content":{"parts":[{"content_type":"image_asset_pointer","asset_pointer":"sediment://file_1"}]}}}`,
	)
}

func FuzzCitationMarkersCanBePutBack(f *testing.F) {
	f.Add("a【1†b】【\ue200url\ue202c\ue202d\ue201\ue200e\ue204")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		body := parseObject(string(records(t, gptChain("c", gptText("assistant", text)))[0].Rows[0].Body))
		clean, restored, from := []rune(body.text("content")), "", int64(0)
		for raw := range rawjson.Elements(body.object("source").get("citation_markers")) {
			note := parseObject(raw)
			at := note.takeCount("at")
			restored += string(clean[from:at]) + note.text("marker")
			from = at + int64(len([]rune(note.text("shown"))))
		}
		equal(t, "restored", restored+string(clean[from:]), text)
	})
}

func BenchmarkReadingAChatGPTZip(b *testing.B) {
	message := `{"author":{"role":"assistant","name":null,"metadata":{}},"create_time":1700000000.5,"status":"finished_successfully","recipient":"all",` +
		`"metadata":{"model_slug":"m","citations":[]},"content":{"content_type":"text","parts":["%s"]}}`
	random := rand.New(rand.NewPCG(1, 2))
	chats := make([]string, 200)
	for i := range chats {
		messages := make([]string, 20)
		for j := range messages {
			var text []byte
			for range 200 {
				text = append(strconv.AppendInt(text, random.Int64N(2000)*7919, 36), ' ')
			}
			messages[j] = fmt.Sprintf(message, text)
		}
		chats[i] = gptChain(strconv.Itoa(i), messages...)
	}
	file := zipOf(zip.Deflate, "conversations.json", list(chats))
	b.SetBytes(int64(len(list(chats))))
	for b.Loop() {
		if _, err := readAll(file); err != nil {
			b.Fatal(err)
		}
	}
}

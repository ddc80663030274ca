package api_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
	"github.com/chatkeep/chatkeep/store/sqlite/native"
)

type importRig struct {
	*testing.T
	*api.Handler
}

func newImportRig(t *testing.T) importRig {
	conn, err := native.Open(":memory:")
	if err != nil {
		t.Fatal(err)
	}
	st, err := store.Open(conn, nil)
	if err != nil {
		t.Fatal(err)
	}
	rig := importRig{t, api.New(st)}
	t.Cleanup(func() {
		rig.want(rig.call("GET", "/api/check", ""), "[ok,problems]", "[true,[]]")
		_ = st.Close()
	})
	return rig
}

func (r importRig) call(method, target, body string) gjson.Result {
	step := r.Handle(api.Request{Method: method, Target: target, Body: []byte(body)})
	for step.Rest != nil {
		step = step.Rest.Next()
	}
	return gjson.ParseBytes(step.Body)
}

func (r importRig) load(file string) gjson.Result { return r.call("POST", "/api/import", file) }

func (r importRig) want(reply gjson.Result, path, want string) {
	r.Helper()
	if got := reply.Get(path).Raw; got != want {
		r.Errorf("%s is %s, want %s, in %.400s", path, got, want, reply.Raw)
	}
}

const importCounts = "[imported,merged,unchanged,messages,skipped.#]"

// hermesSession has a row for each letter of states: live, compacted or rewound.
func hermesSession(id, states string) string {
	var rows []string
	for i, state := range states {
		rows = append(rows, fmt.Sprintf(`{"id":%d,"role":"user","content":"%d","timestamp":%d,"active":%t,"compacted":%t}`,
			i+1, i, 100+i, state == 'l', state == 'c'))
	}
	return fmt.Sprintf(`{"id":%q,"source":"cli","started_at":1,"ended_at":200,"messages":[%s]}`+"\n", id, strings.Join(rows, ","))
}

func TestImportKeepsTheStateOfEveryHermesRow(t *testing.T) {
	rig := newImportRig(t)
	all := []string{""}
	for i := 0; len(all[i]) < 5; i++ {
		all = append(all, all[i]+"l", all[i]+"c", all[i]+"r")
	}
	var file strings.Builder
	for _, states := range all {
		file.WriteString(hermesSession("s"+states, states))
	}
	rig.want(rig.load(file.String()), "[format,imported]", fmt.Sprintf(`["hermes",%d]`, len(all)))
	for _, states := range all {
		got := []byte(strings.Repeat("?", len(states)))
		for _, m := range rig.call("GET", "/api/sessions/s"+states+"/messages?include=all", "").Get("messages").Array() {
			got[m.Get("id").Int()-1] = m.Get("state").Str[0]
		}
		if string(got) != states {
			t.Errorf("%s became %s", states, got)
		}
	}
	rig.want(rig.call("GET", "/api/sessions/empty", ""), "sessions.#.id", `["s"]`)
	rig.want(rig.load(file.String()), importCounts, fmt.Sprintf("[0,0,%d,0,0]", len(all)))
}

func TestImportOfALaterExportAddsOnlyWhatIsNew(t *testing.T) {
	rig := newImportRig(t)
	rig.load(hermesSession("s", "ll"))
	rig.want(rig.load(hermesSession("s", "ccll")), importCounts, "[0,1,0,2,0]")
	rig.want(rig.call("GET", "/api/sessions/s/messages", ""), "messages.#.id", `["3","4"]`)
}

func TestImportNamesWhatItSkips(t *testing.T) {
	rig := newImportRig(t)
	report := rig.load(hermesSession("a", "l") + "{oops\n" + `{"id":"b","source":"cli","started_at":1,"messages":[1]}` + "\n" + hermesSession("c", "l"))
	rig.want(report, importCounts, "[2,0,0,2,2]")
	rig.want(report, "skipped.#.[index,id]", `[[1,null],[2,"b"]]`)
	rig.want(report, "skipped.1.reason", `"line 3: messages[0] is not an object"`)

	report = rig.load(hermesSession("a", "l") + strings.Repeat("x\n", 10_005))
	rig.want(report, "[skipped.#,skipped_omitted]", "[10000,5]")
}

func TestImportOfNothingIsAnError(t *testing.T) {
	rig := newImportRig(t)
	for _, file := range []string{"", "a,b\n1,2\n", `{"messages":[]}`, `{"messages":[{"content":"no role"}]}`} {
		rig.want(rig.load(file), "code", `"invalid"`)
	}
}

func TestImportLeavesDeletedSessionsDeletedUnlessAsked(t *testing.T) {
	rig := newImportRig(t)
	file := hermesSession("s", "ll")
	rig.load(file)
	rig.call("DELETE", "/api/sessions/s", "")
	rig.want(rig.load(file), "[imported,skipped.0.id,skipped.0.deleted]", `[0,"s",true]`)
	rig.want(rig.call("GET", "/api/sessions", ""), "total", "0")
	rig.want(rig.call("POST", "/api/import?restore_deleted=true", file), "skipped", "[]")
	rig.want(rig.call("GET", "/api/sessions", ""), "sessions.#.stored_count", "[2]")
}

func TestAnAbandonedImportLeavesWholeSessionsAndCanBeRepeated(t *testing.T) {
	rig := newImportRig(t)
	file := strings.Repeat(`{"messages":[{"role":"user","content":"`+strings.Repeat("a ", 500_000)+`"},{"role":"assistant","content":"b"}]}`+"\n", 10)
	step := rig.Handle(api.Request{Method: "POST", Target: "/api/import", File: io.NewSectionReader(strings.NewReader(file), 0, int64(len(file)))})
	progress := gjson.ParseBytes(step.Body)
	done, read := progress.Get("sessions").Int(), progress.Get("bytes").Int()
	if step.Status != api.StatusProgress || done == 0 || done >= 10 || read == 0 || read >= int64(len(file)) {
		t.Fatalf("the first step is %d %s", step.Status, step.Body)
	}
	rig.want(progress, "[messages,total_bytes]", fmt.Sprintf("[%d,%d]", 2*done, len(file)))
	step.Rest.Close()
	step.Rest.Close()
	rig.want(rig.call("GET", "/api/sessions/stats", ""), "[total,messages]", fmt.Sprintf("[%d,%d]", done, 2*done))
	rig.want(rig.load(file), importCounts, fmt.Sprintf("[%d,0,%d,%d,0]", 10-done, done, 2*(10-done)))
}

func sharedImportFile(t *testing.T, name string) string {
	dir := os.Getenv("CHATKEEP_SHARED")
	if dir == "" {
		t.Skip("CHATKEEP_SHARED does not name the folder of samples")
	}
	file, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(file)
}

func TestImportOfTheHermesSampleLeavesOneSessionToSweep(t *testing.T) {
	file := sharedImportFile(t, "samples/hermes/all-rows.jsonl")
	rig := newImportRig(t)
	rig.want(rig.load(file), importCounts, "[15,0,0,47,0]")
	rig.want(rig.call("GET", "/api/sessions/empty", ""), "sessions.#.id", `["20260808_090000_a00008"]`)
}

func TestImportOfTheCorpusReadsBackEqual(t *testing.T) {
	file := sharedImportFile(t, "corpus/dpo-en.jsonl")
	rig := newImportRig(t)
	rig.load(file)
	want, got := map[string]int{}, map[string]int{}
	tally := func(into map[string]int, value any) {
		text, _ := json.Marshal(value)
		into[string(text)]++
	}
	for line := range strings.Lines(file) {
		tally(want, gjson.Parse(line).Value())
	}
	for _, session := range rig.call("GET", "/api/sessions?limit=500", "").Get("sessions").Array() {
		all := rig.call("GET", "/api/sessions/"+session.Get("id").Str+"/messages?include=all", "")
		tally(got, map[string]any{
			"messages": all.Get(`messages.#(state=="live")#.{role,content}`).Value(),
			"rejected": all.Get(`messages.#(state=="rewound").{role,content}`).Value(),
		})
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the %d conversations read back differ from the file's %d", len(got), len(want))
	}
}

func TestImportCountsASessionInPartsOnceAndNeverStopsInsideIt(t *testing.T) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	add := func(name, content string) {
		entry, _ := archive.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = io.WriteString(entry, content)
	}
	var nodes []string
	for i, image := range []int{1, 1, 1, 2} {
		nodes = append(nodes, fmt.Sprintf(`"%d":{"message":{"author":{"role":"user"},"content":{"parts":[`+
			`{"content_type":"image_asset_pointer","asset_pointer":"sediment://file_%d"}]}}}`, i, image))
	}
	add("conversations.json", `[{"id":"c","mapping":{`+strings.Join(nodes, ",")+`}},{"id":"shell","mapping":{}}]`)
	add("file_1.dat", strings.Repeat("x", 3<<20))
	_ = archive.Close()

	rig := newImportRig(t)
	rig.Handle(api.Request{Method: "POST", Target: "/api/import", Body: file.Bytes()}).Rest.Close()
	rig.want(rig.call("GET", "/api/sessions/c", ""), "[message_count,head_id]", `[4,"3"]`)
	report := rig.load(file.String())
	rig.want(report, importCounts, "[0,0,1,0,1]")
	rig.want(report, "[files_missing,skipped.0.id,skipped.0.blank]", `[1,"shell",true]`)
}

func TestImportOfALaterChatGPTExportAddsABranchAndRevisesNothing(t *testing.T) {
	node := func(id, parent, children string) string {
		return fmt.Sprintf(`%q:{"parent":%q,"children":[%s],"message":{"author":{"role":"user"},"content":{"parts":[%[1]q]}}}`, id, parent, children)
	}
	export := func(at int, head string, nodes ...string) string {
		return fmt.Sprintf(`{"id":"c","update_time":%d,"current_node":%q,"mapping":{%s}}`, at, head, strings.Join(nodes, ","))
	}
	rig := newImportRig(t)
	rig.load(export(10, "b", node("a", "", `"b"`), node("b", "a", "")))
	rig.want(rig.load(export(20, "c", node("a", "", `"b","c"`), node("b", "a", ""), node("c", "a", ""))), importCounts, "[0,1,0,1,0]")
	rig.want(rig.call("GET", "/api/sessions/c/messages", ""), "messages.#.[content,revision]", `[["a",1],["c",1]]`)
}

func TestImportOfTheHermesDatabaseAndOfItsExportsAgree(t *testing.T) {
	db, all := sharedImportFile(t, "samples/hermes/state.db"), sharedImportFile(t, "samples/hermes/all-rows.jsonl")
	live := sharedImportFile(t, "samples/hermes/export.jsonl")
	for _, files := range [][]string{{db, all, live}, {all, db}} {
		rig := newImportRig(t)
		rig.want(rig.load(files[0]), importCounts, "[15,0,0,47,0]")
		for _, file := range files[1:] {
			rig.want(rig.load(file), importCounts, "[0,0,15,0,0]")
		}
	}
	rig := newImportRig(t)
	rig.load(live)
	rig.want(rig.load(db), "messages", "14")
	rig.want(rig.call("GET", "/api/sessions/stats", ""), "[total,messages,live_messages]", "[15,47,33]")
}

func TestImportOfEachSampleGivesItsExpectedCounts(t *testing.T) {
	for _, line := range strings.Split(strings.TrimSpace(sharedImportFile(t, "samples/expected.tsv")), "\n")[1:] {
		want := strings.Split(line, "\t")
		if want[0] == "chatgpt/sanand0-search.json" {
			// One hidden message has custom instructions in its metadata, which become its content here.
			want[4], want[6] = "9", "9"
		}
		t.Run(want[0], func(t *testing.T) {
			file := sharedImportFile(t, "samples/"+want[0])
			rig := newImportRig(t)
			report := rig.load(file)
			var messages, content, branch, branchContent, leaves int
			for _, id := range rig.call("GET", "/api/sessions?limit=500&archived=include", "").Get("sessions.#.id").Array() {
				all := rig.call("GET", "/api/sessions/"+id.Str+"/messages?include=all", "").Get("messages")
				for _, m := range all.Array() {
					holds := 0
					if strings.TrimSpace(m.Get("content").String()+m.Get("[reasoning,tool_calls,attachments].0").Raw) != "" {
						holds = 1
					}
					if messages, content = messages+1, content+holds; m.Get("state").Str == "live" {
						branch, branchContent = branch+1, branchContent+holds
					}
					if !all.Get(`#(parent_id==` + m.Get("id").Raw + `)`).Exists() {
						leaves++
					}
				}
			}
			imported := report.Get("imported").Int()
			got := fmt.Sprint(imported+report.Get("skipped.#").Int(), imported, messages, content, branch, branchContent, leaves)
			if want := strings.Join(want[1:8], " "); got != want || !strings.Contains(t.Name(), "/"+report.Get("format").Str) {
				t.Errorf("got %s, want %s, from %s", got, want, report.Raw)
			}
			rig.want(rig.load(file), "[unchanged,messages]", fmt.Sprintf("[%d,0]", imported))
		})
	}
}

func TestTheReportCountsALongLogsSessionsOnce(t *testing.T) {
	var log strings.Builder
	grow := func(from, to int) string {
		for i := from; i < to; i++ {
			for _, id := range []string{"a", "b"} {
				fmt.Fprintf(&log, `{"parentUuid":"%d","type":"user","uuid":"%d","sessionId":%q,"timestamp":%d,"message":{"content":"hi"},"pad":%q}`+"\n",
					i-1, i, id, 100+i, strings.Repeat("x", 1100<<10))
			}
		}
		return log.String()
	}
	r := newImportRig(t)
	r.want(r.load(grow(0, 3)), importCounts, "[2,0,0,6,0]")
	r.want(r.load(log.String()), importCounts, "[0,0,2,0,0]")
	r.call("DELETE", "/api/sessions/a", "")
	r.want(r.load(log.String()), importCounts, "[0,0,1,0,1]")
	r.want(r.load(grow(3, 4)), "[imported,merged,unchanged,skipped.#]", "[0,2,0,0]")
}

func TestAnErrorSaysWhetherTheFileHoldsNoChats(t *testing.T) {
	r := newImportRig(t)
	for file, want := range map[string]string{
		"Dear diary": "true", "\x00binary": "true", `{"responderUsername":"GitHub Copilot","requests":[]}`: "true",
		`{"log":[{"role":"user","content":"hi"}]}`: "", `{"messages":[{"role":"user","content":"cut`: "",
	} {
		reply := r.load(file)
		r.want(reply, "code", `"invalid"`)
		r.want(reply, "no_chats", want)
	}
}

func TestASessionWithoutStampsKeepsTheTagsAndFolderThatItNames(t *testing.T) {
	for name, members := range map[string]string{
		"whole":                   ``,
		"in parts":                `,"partial":true`,
		"with others in metadata": `,"metadata":{"tags":["theirs"],"cwd":"/theirs"}`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newImportRig(t)
			r.load(`{"type":"chatkeep","version":1}
{"type":"session","id":"s","started_at":1700000000,"tags":["b","a"],"folder":"trips"` + members + `}
{"type":"end","sessions":1,"messages":0}`)
			r.want(r.call("GET", "/api/sessions?tag=a&folder=trips", ""), "sessions.#.[tags,folder]", `[[["a","b"],"trips"]]`)
		})
	}
}

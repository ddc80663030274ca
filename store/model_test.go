package store_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/message"
	"github.com/chatkeep/chatkeep/store"
)

// TestMain seeds the property tests. -rapid.seed=0 picks a new seed.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.steps": "60", "rapid.nofailfile": "true"} {
		must(0, flag.Set(name, value))
	}
	os.Exit(m.Run())
}

// chat is what the model expects of a session. It knows nothing of trees or overlays.
type chat struct {
	live    []string        // the texts of the transcript
	written map[string]bool // every text that must be readable
	trashed bool
	backup  *backup // nil until one is made
	undo    string  // the token of the deletion that put it in the trash, if that gave one
}

// backup is an export of one session, with the messages that were live.
type backup struct {
	file string
	live []store.Message
}

type model struct {
	*storetest.Store
	chats map[string]*chat
	gone  []string // texts that must be nowhere
	undos []string // the token of every deletion
	n     int
}

type object = map[string]any

func TestAllThatWasWrittenStaysReadableAndResendingChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if rapid.Bool().Draw(t, "small limits") {
			t.Cleanup(limits.Shrink(func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "limit") }))
		}
		m := &model{Store: storetest.New(t), chats: map[string]*chat{}}
		m.create(t)
		t.Repeat(map[string]func(*rapid.T){
			"": m.check, "create": m.create, "fork": m.fork, "append": m.append, "append more": m.appendMany,
			"branch": m.branch, "rewind": m.rewind, "compact": m.compact, "compact again": m.compact,
			"replace": m.replace, "restore": m.restore, "undo": m.undo, "revise": m.revise, "remove": m.remove,
			"redact": m.redact, "amend": m.amend, "stream": m.stream, "tidy": m.tidy, "label": m.label, "use tools": m.useTools,
			"roll back":   m.rollBack,
			"delete many": m.deleteMany, "undo a deletion": m.undoDeletion, "empty the trash": m.emptyTrash, "search": m.search,
		})
	})
}

// label changes a session's tags, folder and metadata, and checks them and every list that they filter.
func (m *model) label(t *rapid.T) {
	id, path, _ := m.pick(t)
	name := func() string { return rapid.SampledFrom([]string{"x", "y", "z"}).Draw(t, "name") }
	add, remove, folder, key := name(), name(), name(), name()
	tags := slices.DeleteFunc(must(m.Session(id)).Tags, func(tag string) bool { return tag == add || tag == remove })
	m.send(t, "PATCH "+path, object{"add_tags": []string{add}, "remove_tags": []string{remove}, "folder": folder, "metadata": object{key: 1}})
	got := must(m.Session(id))
	if !slices.Equal(got.Tags, slices.Sorted(slices.Values(append(tags, add)))) || got.Folder != folder || string(got.Metadata) != `{"`+key+`":1}` {
		t.Fatalf("the session has %q in %q, with %s", got.Tags, got.Folder, got.Metadata)
	}
	all := must(m.Sessions(store.ListOptions{Limit: store.MaxLimit})).Sessions
	for _, o := range []store.ListOptions{{Tag: name()}, {Folder: name()}} {
		want := slices.DeleteFunc(slices.Clone(all), func(s store.Session) bool {
			return !slices.Contains(s.Tags, o.Tag) && (o.Folder == "" || s.Folder != o.Folder)
		})
		o.Limit = store.MaxLimit
		if page := must(m.Sessions(o)); ids(page.Sessions) != ids(want) || page.Total != len(want) {
			t.Fatalf("%+v lists %s of %d, want %s", o, ids(page.Sessions), page.Total, ids(want))
		}
	}
}

// send makes a write twice, and returns the first reply.
func (m *model) send(t *rapid.T, target string, body object, mayFail ...string) (reply object) {
	m.n++
	if body == nil {
		body = object{}
	}
	req := storetest.Request(target, body)
	req.IdempotencyKey = fmt.Sprint("key", m.n)
	before := m.Dump()
	first := m.Handle(req)
	t.Logf("%s %.400s -> %.200s", target, req.Body, first.Body)
	must(0, json.Unmarshal(first.Body, &reply))
	if first.Status == 200 {
		before = m.Dump()
	} else if !slices.Contains(mayFail, reply["code"].(string)) {
		t.Fatalf("%s failed: %s", target, first.Body)
	}
	if second := m.Handle(req); second.Status != first.Status || m.Dump() != before {
		t.Fatalf("resending or failing %s changed the store, or answered %s", target, second.Body)
	}
	return reply
}

// text returns a word that was never used before. Some are long enough for a chunk.
func (m *model) text(t *rapid.T, c *chat) string {
	m.n++
	text := fmt.Sprintf("w%dx", m.n)
	if rapid.IntRange(0, 30).Draw(t, "size") == 7 {
		text += strings.Repeat(".", min(limits.StringBytes, 20*limits.ChunkBytes)+100)
	}
	c.written[text] = true
	return text
}

func (m *model) fresh(t *rapid.T, c *chat, least int) (messages []any, texts []string) {
	messages = []any{}
	for range rapid.IntRange(least, 3).Draw(t, "count") {
		text := m.text(t, c)
		role := rapid.SampledFrom([]string{"user", "assistant"}).Draw(t, "role")
		messages, texts = append(messages, object{"id": fmt.Sprint("m", m.n), "role": role, "content": text}), append(texts, text)
	}
	return messages, texts
}

func (m *model) pick(t *rapid.T) (id, path string, c *chat) {
	var open []string
	for _, id := range slices.Sorted(maps.Keys(m.chats)) {
		if !m.chats[id].trashed {
			open = append(open, id)
		}
	}
	if open == nil {
		t.Skip("no session")
	}
	id = rapid.SampledFrom(open).Draw(t, "session")
	return id, "/api/sessions/" + id, m.chats[id]
}

func (m *model) message(t *rapid.T, id string, all bool) (int, store.Message) {
	messages := m.Read(id, store.ReadOptions{All: all})
	if len(messages) == 0 {
		t.Skip("no message")
	}
	i := rapid.IntRange(0, len(messages)-1).Draw(t, "message")
	return i, messages[i]
}

func (m *model) texts(id string) (texts []string) {
	for _, message := range m.Read(id, store.ReadOptions{Limit: 3}) {
		texts = append(texts, message.Text())
	}
	return texts
}

func (m *model) newChat(t *rapid.T) (string, *chat) {
	if len(m.chats) == 3 {
		t.Skip("enough sessions")
	}
	m.n++
	return fmt.Sprint("s", m.n), &chat{written: map[string]bool{}}
}

func (m *model) create(t *rapid.T) {
	id, c := m.newChat(t)
	m.send(t, "POST /api/sessions", object{"id": id, "session_key": "key"})
	m.chats[id] = c
}

func (m *model) fork(t *rapid.T) {
	from, path, parent := m.pick(t)
	i, at := m.message(t, from, false)
	id, c := m.newChat(t)
	m.send(t, "POST "+path+"/fork", object{"id": id, "message_id": at.ID, "live_only": rapid.Bool().Draw(t, "live only")})
	c.live = slices.Clone(parent.live[:i+1])
	for _, text := range c.live {
		c.written[text] = true
	}
	m.chats[id] = c
}

func (m *model) append(t *rapid.T) {
	_, path, c := m.pick(t)
	messages, texts := m.fresh(t, c, 1)
	m.send(t, "POST "+path+"/messages", object{"messages": messages})
	m.send(t, "POST "+path+"/messages", object{"messages": messages}) // under another key, the ids do the job
	c.live = append(c.live, texts...)
}

// appendMany sends several appends in one request. Some go to a session that does not exist.
func (m *model) appendMany(t *rapid.T) {
	m.pick(t) // skips before anything is expected
	var lines []byte
	var want []int
	for range rapid.IntRange(1, 3).Draw(t, "appends") {
		line, status := object{"session_id": "nowhere", "messages": turns("x")}, 404
		if rapid.IntRange(0, 3).Draw(t, "known") > 0 {
			id, _, c := m.pick(t)
			messages, texts := m.fresh(t, c, 1)
			line, status, c.live = object{"session_id": id, "messages": messages}, 200, append(c.live, texts...)
		}
		lines, want = append(append(lines, must(json.Marshal(line))...), '\n'), append(want, status)
	}
	for range 2 {
		var reply struct{ Results []struct{ Status int } }
		must(0, json.Unmarshal(m.Handle(storetest.Request("POST /api/appends", string(lines))).Body, &reply))
		for i, status := range want {
			if reply.Results[i].Status != status {
				t.Fatalf("the appends gave %v, not %v", reply.Results, want)
			}
		}
	}
}

func (m *model) branch(t *rapid.T) {
	id, path, c := m.pick(t)
	i, parent := m.message(t, id, false)
	messages, texts := m.fresh(t, c, 1)
	m.send(t, "POST "+path+"/messages", object{"messages": messages, "parent_id": parent.ID})
	c.live = append(c.live[:i+1:i+1], texts...)
}

// becomes sets the transcript after a rewrite, or else undoes the rewrite and expects the old one.
func (m *model) becomes(t *rapid.T, id string, live []string) {
	c := m.chats[id]
	if got := m.texts(id); !slices.Equal(got, live) {
		t.Fatalf("the transcript is %.20q, want %.20q", got, live)
	}
	dropped := len(live) < len(c.live) || !slices.Equal(live[:len(c.live)], c.live)
	if dropped && rapid.IntRange(0, 3).Draw(t, "undo") == 2 {
		m.send(t, "POST /api/sessions/"+id+"/restore", object{})
	} else {
		c.live = live
	}
}

func (m *model) rewind(t *rapid.T) {
	id, path, c := m.pick(t)
	i, target := m.message(t, id, false)
	m.send(t, "POST "+path+"/rewind", object{"message_id": target.ID, "confirm_empty_truncate": i == 0})
	m.becomes(t, id, slices.Clone(c.live[:i]))
}

func (m *model) compact(t *rapid.T) {
	id, path, c := m.pick(t)
	i, through := m.message(t, id, false)
	messages, texts := m.fresh(t, c, 0)
	live, cut := m.Read(id, store.ReadOptions{}), i+1
	for partsAPair(live, cut) {
		cut--
	}
	if cut == 0 {
		for cut = i + 1; partsAPair(live, cut); {
			cut++
		}
	}
	m.send(t, "POST "+path+"/compact", object{"messages": messages, "through": through.ID})
	m.becomes(t, id, append(texts, c.live[cut:]...))
}

// useTools appends a turn with calls, and their results.
func (m *model) useTools(t *rapid.T) {
	_, path, c := m.pick(t)
	c.live = append(c.live, m.text(t, c))
	caller := object{"id": fmt.Sprint("m", m.n), "role": "assistant", "content": c.live[len(c.live)-1]}
	messages, calls := []any{caller}, []any{}
	for range rapid.IntRange(1, 2).Draw(t, "calls") {
		c.live = append(c.live, m.text(t, c))
		id := fmt.Sprint("m", m.n)
		calls = append(calls, object{"id": id, "type": "function", "function": object{"name": "look", "arguments": "{}"}})
		messages = append(messages, object{"id": id, "role": "tool", "tool_call_id": id, "content": c.live[len(c.live)-1]})
	}
	caller["tool_calls"] = calls
	m.send(t, "POST "+path+"/messages", object{"messages": messages})
}

// partsAPair reports whether a call before a cut has a result after it. A result without an id answers the nearest call.
func partsAPair(live []store.Message, cut int) bool {
	callAt := map[string]int{}
	for i, m := range live {
		for _, p := range message.Body(m.Body).Parts() {
			if at, called := callAt[p.CallID]; p.Kind == message.ToolResult && called && at < cut && i >= cut {
				return true
			} else if p.Kind == message.ToolCall {
				callAt[p.CallID], callAt[""] = i, i
			}
		}
	}
	return false
}

func (m *model) replace(t *rapid.T) {
	id, path, c := m.pick(t)
	list, want := []any{}, []string(nil)
	for i, old := range m.Read(id, store.ReadOptions{}) {
		switch how := rapid.IntRange(0, 9).Draw(t, "edit"); {
		case how == 5 && i > 0:
			continue
		case how == 6:
			want = append(want, m.text(t, c))
			list = append(list, object{"id": old.ID, "role": old.Role, "content": want[len(want)-1]})
		case how == 7:
			list, want = append(list, old.Body), append(want, old.Text())
		default:
			list, want = append(list, old), append(want, old.Text())
		}
	}
	messages, texts := m.fresh(t, c, 0)
	list, want = append(list, messages...), append(want, texts...)
	reply := m.send(t, "PUT "+path+"/messages", object{"messages": list, "expected_version": m.Seen(id).ExpectedVersion})
	if again := m.send(t, "PUT "+path+"/messages", object{"messages": list}); fmt.Sprint(again) != fmt.Sprint(reply) {
		t.Fatalf("saving the same list again gave %v, not %v", again, reply)
	}
	m.becomes(t, id, want)
}

func (m *model) restore(t *rapid.T) {
	id, path, c := m.pick(t)
	_, target := m.message(t, id, true)
	m.send(t, "POST "+path+"/restore", object{"message_id": target.ID})
	if !slices.ContainsFunc(m.Read(id, store.ReadOptions{}), func(live store.Message) bool { return live.ID == target.ID }) {
		t.Fatalf("%s is not live after its restore", target.ID)
	}
	c.live = m.texts(id)
}

func (m *model) undo(t *rapid.T) {
	id, path, c := m.pick(t)
	m.send(t, "POST "+path+"/restore", object{}, "invalid")
	c.live = m.texts(id)
}

func (m *model) revise(t *rapid.T) {
	id, path, c := m.pick(t)
	i, target := m.message(t, id, false)
	if target.Text() == "" {
		t.Skip("redacted")
	}
	c.live[i] = m.text(t, c)
	m.send(t, "PUT "+path+"/messages/"+target.ID, object{"message": object{"role": target.Role, "content": c.live[i]}})
}

func (m *model) remove(t *rapid.T) {
	id, path, c := m.pick(t)
	i, target := m.message(t, id, false)
	m.send(t, "DELETE "+path+"/messages/"+target.ID, nil)
	c.live = slices.Delete(c.live, i, i+1)
}

// readable returns every text that a session holds, with the id that its versions share.
func (m *model) readable(id string) map[string][]string {
	texts := map[string][]string{}
	for _, message := range m.Read(id, store.ReadOptions{All: true, Limit: 7}) {
		base := baseOf(message)
		texts[message.Text()] = append(texts[message.Text()], base)
	}
	// The route resolves an id to its live version, so an archived version's revisions are read from a backup.
	for row, err := range must(m.Snapshot(id)).Rows() {
		var line struct {
			Revisions []struct{ Body struct{ Content string } }
		}
		must(0, errors.Join(err, json.Unmarshal(row.AppendJSON(nil), &line)))
		for _, revision := range line.Revisions {
			texts[revision.Body.Content] = append(texts[revision.Body.Content], cmp.Or(row.OriginID, row.ID))
		}
	}
	return texts
}

// redact holds the store to its dry run, and the dry run to the message's versions and its text.
func (m *model) redact(t *rapid.T) {
	if len(m.chats) == 0 {
		t.Skip("no session")
	}
	id := rapid.SampledFrom(slices.Sorted(maps.Keys(m.chats))).Draw(t, "session") // it may be in the trash
	_, target := m.message(t, id, false)
	preview := must(m.PreviewRedact(id, target.ID))
	listed, bases := map[[2]string]bool{}, map[string]bool{}
	for _, row := range preview.Messages {
		listed[[2]string{row.SessionID, row.MessageID}] = true
		if row.Role != target.Role && row.Relation != store.SameMessage || row.Relation == store.EditedVersion && row.Role != "user" {
			t.Fatalf("redacting %s would take %+v", target.ID, row)
		}
	}
	for other, c := range m.chats {
		for _, message := range m.Read(other, store.ReadOptions{All: true}) {
			isListed := listed[[2]string{other, message.ID}]
			isEdit := other == id && message.ParentID == target.ParentID && message.Role == "user" && target.Role == "user" &&
				message.State != store.Live && !m.isSummary(id, message.ID) && !m.isSummary(id, target.ID)
			if (baseOf(message) == baseOf(target) || isEdit) && !isListed && message.Text() != "" && !m.isShown(baseOf(message), target) {
				t.Fatalf("redacting %s would leave %s in %s", target.ID, message.ID, other)
			}
			bases[baseOf(message)] = bases[baseOf(message)] || isListed
		}
		for i, message := range m.Read(other, store.ReadOptions{}) {
			if listed[[2]string{other, message.ID}] {
				c.live[i] = ""
			}
		}
	}
	erased, elsewhere := map[string]bool{}, map[string]bool{}
	for id, c := range m.chats {
		for text, holders := range m.readable(id) {
			for _, base := range holders {
				// A list without ids can copy a text into a message of its own.
				erased[text], elsewhere[text] = erased[text] || bases[base], elsewhere[text] || !bases[base]
				if bases[base] {
					delete(c.written, text)
				}
			}
		}
	}
	m.send(t, "POST /api/sessions/"+id+"/messages/"+target.ID+"/redact", object{"confirm": true, "token": preview.Token})
	for text := range erased {
		if text != "" && erased[text] && !elsewhere[text] {
			m.gone = append(m.gone, strings.TrimRight(text, "."))
		}
	}
}

func baseOf(message store.Message) string { return cmp.Or(message.OriginID, message.ID) }

func (m *model) isSummary(session, id string) bool {
	return slices.ContainsFunc(must(m.Messages(session, store.ReadOptions{Outline: true})).Compactions,
		func(c store.Compaction) bool { return slices.Contains(c.Summary, id) })
}

// isShown reports whether some transcript has a version of another message than target, as when a replace has moved it.
func (m *model) isShown(base string, target store.Message) bool {
	for id := range m.chats {
		if base != baseOf(target) && slices.ContainsFunc(m.Read(id, store.ReadOptions{}), func(live store.Message) bool { return baseOf(live) == base }) {
			return true
		}
	}
	return false
}

// amend edits or drops the end of a transcript, as an adapter does, and adds to it.
func (m *model) amend(t *rapid.T) {
	id, path, c := m.pick(t)
	live := m.Read(id, store.ReadOptions{})
	from := rapid.IntRange(max(len(live)-3, 0), len(live)).Draw(t, "from")
	body := object{"seen": append([]store.Message{}, live[from:]...), "confirm_empty_truncate": true}
	if from > 0 {
		body["after"] = live[from-1].ID
	}
	list, want := []any{}, slices.Clone(c.live[:from])
	for _, old := range live[from:rapid.IntRange(from, len(live)).Draw(t, "kept")] {
		if old.Text() != "" && rapid.Bool().Draw(t, "edited") {
			want = append(want, m.text(t, c))
			list = append(list, object{"id": old.ID, "role": old.Role, "content": want[len(want)-1]})
		} else {
			list, want = append(list, old), append(want, old.Text())
		}
	}
	messages, texts := m.fresh(t, c, 0)
	body["messages"], c.live = append(list, messages...), append(want, texts...)
	m.send(t, "PATCH "+path+"/messages", body)
}

// stream saves a reply piece by piece, and sends each piece again after the seal, with no key.
func (m *model) stream(t *rapid.T) {
	id, _, c := m.pick(t)
	text := m.text(t, c)
	cut, reply := rapid.IntRange(0, len(text)).Draw(t, "cut"), fmt.Sprint("m", m.n)
	for range 2 {
		for seq, piece := range []string{text[:cut], text[cut:]} {
			must(m.PatchDraft(id, reply, store.DraftPatch{Seq: seq, Ops: []store.Op{store.AppendText("/content", piece)}}))
		}
		must(m.SealDraft(id, reply, nil, store.Guard{}))
	}
	c.live = append(c.live, text)
}

// rollBack goes back to a session's last backup, or makes one. The transcript is as it was, less what has been redacted.
func (m *model) rollBack(t *rapid.T) {
	id, path, c := m.pick(t)
	if c.backup == nil || rapid.IntRange(0, 3).Draw(t, "anew") == 0 {
		c.backup = &backup{string(m.Handle(storetest.Request("GET "+path+"/export", nil)).Body), m.Read(id, store.ReadOptions{})}
		return
	}
	redacted := map[string]bool{}
	for _, message := range m.Read(id, store.ReadOptions{All: true}) {
		redacted[message.ID] = message.Text() == ""
	}
	before := m.Dump()
	if m.Handle(storetest.Request("POST /api/import?rollback=true&dry_run=true", c.backup.file)); m.Dump() != before {
		t.Fatalf("a dry run changed the store")
	}
	for i := range 2 {
		res := m.Handle(storetest.Request("POST /api/import?rollback=true", c.backup.file))
		if res.Status != 200 || i == 1 && m.Dump() != before {
			t.Fatalf("rollback %d changed the store again, or answered %s", i+1, res.Body)
		}
		before = m.Dump()
	}
	c.live = nil
	for _, message := range c.backup.live {
		if redacted[message.ID] {
			c.live = append(c.live, "")
		} else {
			c.live = append(c.live, message.Text())
		}
	}
}

// tidy runs the removals. Only a delete or a purge that names a session may take one that has text.
func (m *model) tidy(t *rapid.T) {
	id := "none"
	if len(m.chats) > 0 {
		id = rapid.SampledFrom(slices.Sorted(maps.Keys(m.chats))).Draw(t, "session")
	}
	path, named := "/api/sessions/"+id, false
	switch rapid.IntRange(0, 8).Draw(t, "removal") {
	case 0:
		m.send(t, "POST "+path+"/end", object{"reason": "done"}, "trashed", "not_found")
	case 1:
		m.send(t, "DELETE /api/sessions/empty", nil)
	case 2:
		m.send(t, "POST /api/sessions/prune", object{"older_than_days": 0, "max_messages": 0})
	case 3:
		m.Wait(100 * day)
		m.send(t, "POST /api/maintenance", object{"trash_after_days": 1e6})
	case 4:
		m.send(t, "DELETE "+path+"?if_empty=true", nil, "not_found")
	case 5:
		named = m.send(t, "DELETE "+path, nil, "not_found")["ok"] == true
	case 6:
		m.send(t, "POST /api/trash/"+id+"/restore", nil, "not_found")
	case 7:
		m.Wait(-time.Hour)
	case 8:
		if m.send(t, "DELETE /api/trash/"+id, nil, "not_found")["ok"] == true {
			if !m.chats[id].trashed {
				t.Fatalf("%s was purged from outside the trash", id)
			}
			delete(m.chats, id)
		}
	}
	for other, c := range m.chats {
		trashed := must(m.Session(other)).DeletedAt != 0
		if trashed && !c.trashed && len(m.readable(other)) > 0 && (!named || other != id) {
			t.Fatalf("a sweep took %s, which has messages", other)
		}
		if c.trashed = trashed; !trashed {
			c.undo = ""
		}
	}
}

func (m *model) emptyTrash(t *rapid.T) {
	before := len(m.chats)
	maps.DeleteFunc(m.chats, func(_ string, c *chat) bool { return c.trashed })
	if reply := m.send(t, "DELETE /api/trash", nil); reply["purged"] != float64(before-len(m.chats)) {
		t.Fatalf("emptying the trash answered %v, want %d purged", reply, before-len(m.chats))
	}
}

// search also fills the index, so that the writes after it must keep that right.
func (m *model) search(*rapid.T) { m.MustFindAll("w") }

func (m *model) deleteMany(t *rapid.T) {
	chosen := slices.DeleteFunc(slices.Sorted(maps.Keys(m.chats)), func(string) bool { return rapid.Bool().Draw(t, "spared") })
	undo := m.send(t, "POST /api/sessions/bulk-delete", object{"ids": append(chosen, "none")})["undo"].(string)
	for _, id := range chosen {
		if c := m.chats[id]; !c.trashed {
			c.trashed, c.undo = true, undo
		}
	}
	m.undos = append(m.undos, undo)
}

// undoDeletion takes back any earlier deleteMany, whatever has become of its sessions.
func (m *model) undoDeletion(t *rapid.T) {
	if m.undos == nil {
		t.Skip("no deletion")
	}
	undo, want := m.undos[len(m.undos)-1-rapid.IntRange(0, len(m.undos)-1).Draw(t, "deletions ago")], 0.0
	reply := m.send(t, "POST /api/trash/restore", object{"token": undo})
	for id, c := range m.chats {
		if c.undo == undo {
			c.trashed, c.undo, want = false, "", want+1
		}
		if trashed := must(m.Session(id)).DeletedAt != 0; trashed != c.trashed {
			t.Fatalf("after the undo, whether %s is in the trash is %v", id, trashed)
		}
	}
	if reply["restored"] != want {
		t.Fatalf("the undo answered %v, want %v restored", reply, want)
	}
}

func (m *model) check(t *rapid.T) {
	m.MustBeSound()
	remembered := must(m.NextDue())
	m.ForgetDue()
	// Indexing, which is due at once, may be noticed a batch late.
	if due := must(m.NextDue()); !due.Equal(remembered) && (due.IsZero() || due.After(m.Now)) {
		t.Fatalf("upkeep was due at %v, and is at %v", remembered, due)
	}
	for id, c := range m.chats {
		m.MustBeFollowable(id)
		if got := m.texts(id); !slices.Equal(got, c.live) {
			t.Fatalf("the transcript of %s is %.20q, want %.20q", id, got, c.live)
		}
		readable := m.readable(id)
		for text := range c.written {
			if readable[text] == nil {
				t.Fatalf("%s has lost %.20q", id, text)
			}
		}
	}
	dump := m.Dump()
	for _, text := range m.gone {
		if strings.Contains(dump, text) {
			t.Fatalf("%.20q was redacted, and is still stored", text)
		}
	}
}

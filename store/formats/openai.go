package formats

import (
	"errors"

	"github.com/chatkeep/chatkeep/store"
)

func isOpenAI(line *object) bool { return line.isList("messages") }

// readOpenAI reads a line of OpenAI's chat JSONL: {"messages": [...]}, with any other keys,
// which become metadata. An "id" among them is not the session's: data sets number their lines,
// and line 1 of one file must not merge with line 1 of another.
func readOpenAI(line *object, seen contentIDs) (store.Record, error) {
	messages, err := line.takeMessages("messages")
	if err != nil {
		return store.Record{}, err
	}
	if len(messages) == 0 {
		return store.Record{}, errors.New("the conversation has no messages")
	}
	session := store.Session{
		ID:       seen.next("openai", line.raw),
		Source:   "openai",
		Title:    line.takeText("title", store.MaxTitleBytes),
		Model:    line.takeLabel("model"),
		Metadata: line.metadata(),
	}
	rows := make([]store.Row, len(messages))
	for i, id := range takeMessageIDs(messages) {
		at := messages[i].takeTime("timestamp")
		rows[i] = store.Row{ID: id, ParentID: session.HeadID, Timestamp: at, Body: messages[i].body()}
		session.HeadID = id
		session.LastActive = max(session.LastActive, at)
		if session.StartedAt == 0 {
			session.StartedAt = at
		}
	}
	return store.Record{Session: session, Rows: rows}, nil
}

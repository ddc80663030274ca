package formats

import (
	"cmp"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store"
)

// openAIEncoder writes a live transcript on a line, with only the keys that OpenAI's API knows.
type openAIEncoder struct{ out *sink }

func (e *openAIEncoder) end() {}

// session writes nothing for a transcript without words: readers refuse an empty list.
func (e *openAIEncoder) session(s *store.Snapshot) error {
	started := false
	turns := pairing{write: func(turn *object) {
		line := append(e.out.spare, ',')
		if !started {
			line = append(e.out.spare, `{"messages":[`...)
			if prompt := s.Session.SystemPrompt; prompt != "" && (turn.text("role") != "system" || outputText(turn.get("content")) != prompt) {
				line = append(append(line, store.Text("system", prompt)...), ',')
			}
		}
		e.out.write(mendSurrogates(append(line, turn.json()...)))
		started = true
	}}
	for m, err := range s.Messages(false) {
		if err := cmp.Or(err, e.out.err); err != nil {
			return err
		}
		if m.Draft != "" {
			continue // half a reply, or half a call, is no example to a model
		}
		for _, turn := range openAITurns(parseObject(rawjson.View(m.Body))) {
			turns.add(turn)
		}
	}
	if turns.flush(); !started {
		return nil
	}
	line := append(e.out.spare, ']')
	for key, value := range rawjson.Members(rawjson.View(s.Session.Metadata)) {
		if key == "tools" || key == "functions" || key == "parallel_tool_calls" {
			line = append(line, `,"`+key+`":`+value...)
		}
	}
	e.out.write(mendSurrogates(append(line, "}\n"...)))
	return nil
}

func toolTurn(id, text string) *object {
	return parseObject(`{"role":"tool","content":` + quoted(text) + `,"tool_call_id":` + quoted(id) + `}`)
}

// openAITurns gives a body as OpenAI's messages. There are several when it holds tool results,
// which each need their own, and none when it says nothing.
func openAITurns(body *object) (turns []*object) {
	role := body.text("role")
	var said, calls []outBlock
	flush := func(even bool) {
		if len(said) > 0 || len(calls) > 0 || even {
			turns = append(turns, openAITurn(body, said, calls))
		}
		said, calls = nil, nil
	}
	var results []outBlock
	settle := func() {
		flush(false)
		for _, b := range results {
			turns = append(turns, toolTurn(b.id, b.text))
		}
		results = nil
	}
	for _, b := range outBlocks(body) {
		switch b.kind {
		case outResult:
			results = append(results, b)
		case outCall:
			calls = append(calls, b)
		case outText, outImage, outFile:
			if len(results) > 0 {
				settle()
			}
			said = append(said, b)
		}
	}
	settle()
	flush(len(turns) == 0 && (role == "tool" || role == "function")) // a call needs its answer, even an empty one
	return turns
}

func openAITurn(body *object, said, calls []outBlock) *object {
	turn := parseObject("{}")
	turn.set("role", body.get("role"))
	turn.set("content", openAIContent(said))
	if len(calls) == 0 && len(said) == 0 {
		turn.set("content", `""`)
	}
	if len(calls) == 1 && calls[0].id == "" && body.has("function_call") {
		turn.set("function_call", string(appendFunction(nil, calls[0])))
	} else if len(calls) > 0 {
		turn.set("tool_calls", openAICalls(calls))
	}
	for _, key := range []string{"name", "tool_call_id", "weight"} {
		if body.has(key) && body.get(key) != "null" {
			turn.set(key, body.get(key))
		}
	}
	return turn
}

// openAIContent returns null, a string or a list of parts.
func openAIContent(said []outBlock) string {
	switch {
	case len(said) == 0:
		return "null"
	case len(said) == 1 && said[0].kind == outText:
		return quoted(said[0].text)
	}
	return rawjson.View(rawjson.AppendList(nil, len(said), func(dst []byte, i int) []byte {
		switch b := said[i]; {
		case b.native != "":
			return append(dst, b.native...)
		case b.kind == outImage && b.url != "":
			return append(dst, `{"type":"image_url","image_url":{"url":`+quoted(b.url)+`}}`...)
		case b.kind != outText:
			return append(dst, `{"type":"text","text":`+quoted("[Attachment: "+cmp.Or(b.name, "unnamed")+"]\n"+b.text)+`}`...)
		default:
			return append(dst, `{"type":"text","text":`+quoted(b.text)+`}`...)
		}
	}))
}

func openAICalls(calls []outBlock) string {
	return rawjson.View(rawjson.AppendList(nil, len(calls), func(dst []byte, i int) []byte {
		dst = append(dst, `{"id":`+quoted(calls[i].id)+`,"type":"function","function":`...)
		return append(appendFunction(dst, calls[i]), '}')
	}))
}

func appendFunction(dst []byte, call outBlock) []byte {
	w := rawjson.Begin(dst)
	w.String("name", call.name)
	w.String("arguments", cmp.Or(call.text, "{}"))
	return w.End()
}

func quoted(text string) string {
	return rawjson.View(rawjson.AppendString(make([]byte, 0, len(text)+len(text)/16+2), text))
}

package api_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store/api"
)

func TestPartsComeBesideMessagesThatCanBeSentBackUnchanged(t *testing.T) {
	s := holding(t, "", `{"role":"user","parts":[{"type":"text","text":"Hi"}]}`, `{"role":"assistant"}`)
	plain, page := answer(t, s, "GET /api/sessions/s/messages", nil), answer(t, s, "GET /api/sessions/s/messages?parts=true", nil)
	if want := `,"parts":[[{"kind":"text","text":"Hi"}],[]]`; !strings.Contains(page, want) || strings.Replace(page, want, "", 1) != plain {
		t.Errorf("with parts: %s\nwithout: %s", page, plain)
	}
	answer(t, s, "PUT /api/sessions/s/messages", `{"messages":`+gjson.Get(page, "messages").Raw+`}`)
	if after := answer(t, s, "GET /api/sessions/s/messages", nil); after != plain {
		t.Errorf("sending them back changed the transcript: %s", after)
	}
}

func TestAParameterThatWouldDoNothingIsRefused(t *testing.T) {
	s := holding(t, "", `{"id":"m","role":"user","content":"Hi"}`)
	if res := s.Handle(storetest.Request("GET /api/sessions/s/messages?outline=true&parts=true", nil)); res.Status != 400 || !strings.Contains(string(res.Body), "parts") {
		t.Errorf("an outline with parts answered %d %s", res.Status, res.Body)
	}
}

func TestParametersThatAReleaseDescribedAreStillTaken(t *testing.T) {
	s := holding(t, "", `{"id":"m","role":"user","content":"Hi"}`)
	answer(t, s, "POST /api/sessions/s/reopen?reason=why", nil)
	answer(t, s, "POST /api/sessions/s/compact", `{"through":"m","messages":[{"role":"user"}],"confirm_empty_truncate":true}`)
}

func TestACallerMayWriteToTheBodyOfTheDescription(t *testing.T) {
	s := storetest.New(t)
	clear(api.New(s.Store).Handle(storetest.Request("GET /api/openapi.json", nil)).Body)
	if again := answer(t, s, "GET /api/openapi.json", nil); !gjson.Valid(again) {
		t.Errorf("the next reply starts %.20q", again)
	}
}

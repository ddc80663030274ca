package server

import (
	"os"
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/store/api"
)

func TestTheReferenceListsEveryRoute(t *testing.T) {
	page, err := os.ReadFile("../docs/http-api.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, route := range api.Routes {
		if name := "`" + route.Method + " " + route.Path + "`"; !strings.Contains(string(page), name) {
			t.Errorf("docs/http-api.md lacks %s", name)
		}
	}
}

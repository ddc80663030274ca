package api

import (
	"net/url"
	"reflect"
	"strings"
	"testing"
)

func FuzzAQueryReadsAsTheStandardLibraryReadsIt(f *testing.F) {
	for _, seed := range []string{"q=C%2B%2B+x&ids=a&ids=%e6%95%b0&&flag", "q=100%", "q=%4", "%zz=1", "q=%+1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		want, wantErr := url.ParseQuery(strings.ReplaceAll(query, ";", "%3B"))
		got, err := queryValues(query)
		if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(url.Values(got), want) {
			t.Fatalf("got %q, %v; want %q, %v", got, err, want, wantErr)
		}
	})
}

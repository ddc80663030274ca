package api_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
)

// hookedFile calls a function before each read.
type hookedFile struct {
	*strings.Reader
	before func(offset int64)
}

func (f hookedFile) ReadAt(p []byte, offset int64) (int, error) {
	f.before(offset)
	return f.Reader.ReadAt(p, offset)
}

type importerFunc func([]store.Record) error

func (f importerFunc) Import(records []store.Record, _ store.ImportOptions) ([]store.Outcome, error) {
	return make([]store.Outcome, len(records)), f(records)
}

// twoBatches returns a request whose file calls late at each read that only the second batch needs.
func twoBatches(late func()) api.Request {
	var text strings.Builder
	for i := range 4000 {
		fmt.Fprintf(&text, `{"id":"s%d","source":"cli","started_at":1,"messages":[{"role":"user","content":"%0500d"}]}`+"\n", i, i)
	}
	size := int64(text.Len())
	file := hookedFile{strings.NewReader(text.String()), func(offset int64) {
		if offset > size*3/4 {
			late()
		}
	}}
	return api.Request{File: io.NewSectionReader(file, 0, size)}
}

func TestAnImportReadsOnWhileItStoresAndNotAfterItHasFailed(t *testing.T) {
	var ended atomic.Bool
	reading, storing := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(reading) })
	req := twoBatches(func() {
		announce()
		<-storing
		if runtime.Gosched(); ended.Load() {
			t.Error("the file was read after the import had ended")
		}
	})
	res := api.StartImport(importerFunc(func([]store.Record) error {
		<-reading
		close(storing)
		return errors.New("the disk is gone")
	}), req, store.ImportOptions{})
	ended.Store(true)
	if res.Rest != nil || !strings.Contains(string(res.Body), "the disk is gone") {
		t.Errorf("the import gave %d: %s", res.Status, res.Body)
	}
}

func TestAPanicWhileReadingAheadReachesTheCaller(t *testing.T) {
	defer func() {
		if failure := recover(); failure != "unreadable" {
			t.Errorf("recovered %v", failure)
		}
	}()
	req := twoBatches(func() { panic("unreadable") })
	api.StartImport(importerFunc(func([]store.Record) error { return nil }), req, store.ImportOptions{}).Rest.Next()
}

package store_test

import (
	"strings"
	"testing"

	"github.com/chatkeep/chatkeep/internal/storetest"
	"github.com/chatkeep/chatkeep/store"
)

// exported is a linear chat as another tool exported it. Each turn took a minute.
func exported(title, words string) store.Record {
	r := store.Record{Session: store.Session{ID: "s", Title: title, StartedAt: 1_700_000_000}}
	for i, word := range strings.Fields(words) {
		r.Rows = append(r.Rows, store.Row{ID: word, ParentID: r.Session.HeadID, Timestamp: r.Session.StartedAt + float64(60*i), Body: store.Text("user", word)})
		r.Session.HeadID = word
	}
	return r
}

func importOne(s *storetest.Store, r store.Record) store.Outcome {
	return must(s.Import([]store.Record{r}, store.ImportOptions{}))[0]
}

func TestALaterExportAddsRowsAndAnEarlierOneTakesNothingBack(t *testing.T) {
	s := storetest.New(t)
	equal(t, importOne(s, exported("first", "a b")), store.Outcome{Status: store.Imported, Added: 2})
	equal(t, importOne(s, exported("second", "a b c")), store.Outcome{Status: store.Merged, Added: 1})
	before := s.Dump()
	for _, again := range []store.Record{exported("first", "a b"), exported("second", "a b c")} {
		equal(t, importOne(s, again).Status, store.Unchanged)
	}
	equal(t, s.Dump(), before)
	equal(t, []string{s.Live("s"), must(s.Session("s")).Title}, []string{"a b c", "second"})
}

func TestAnImportDoesNotUndoTheUsersEdits(t *testing.T) {
	s := storetest.New(t)
	importOne(s, exported("theirs", "a b"))
	must(s.UpdateSession("s", store.Patch{Title: new("mine")}))
	must(s.Revise("s", "a", store.Text("user", "revised"), store.ReviseOptions{}))
	must(s.Rewind("s", "b", store.Guard{}))
	importOne(s, exported("newer", "a b c"))
	equal(t, []string{s.States("s"), must(s.Session("s")).Title}, []string{"revised:live b:rewound c:rewound", "mine"})
}

func TestADeletionCoversOnlyWhatTheUserHadSeen(t *testing.T) {
	s := storetest.New(t)
	importOne(s, exported("", "a b"))
	must(s.DeleteSession("s"))
	equal(t, importOne(s, exported("", "a b")).Deleted, true)
	importOne(s, exported("", "a b c"))
	equal(t, must(s.Session("s")).DeletedAt, 0)
	equal(t, must(s.Audit(store.AuditOptions{})).Entries[0].Reason, "unseen_messages")

	must(s.DeleteSession("s"))
	must(0, s.Purge("s"))
	equal(t, importOne(s, exported("", "a b c")).Deleted, true)
	importOne(s, exported("", "a b c d"))
	equal(t, s.Live("s"), "Earlier messages were deleted. d")
}

func TestAnInvalidRecordIsSkippedAndTheRestImport(t *testing.T) {
	s := storetest.New(t)
	var records []store.Record
	for _, spoil := range []func(*store.Record){
		func(r *store.Record) { r.Rows[0].ParentID = "b" },
		func(r *store.Record) { r.Rows[1].ID = "a" },
		func(r *store.Record) { r.Rows[1].Body = []byte(`{}`) },
		func(r *store.Record) { r.Session.HeadID = "z" },
		func(r *store.Record) { r.Session.ID = "empty" },
		func(r *store.Record) {
			r.Compactions = []store.Compaction{{ID: "c", Through: "z"}}
		},
	} {
		r := exported("", "a b")
		spoil(&r)
		records = append(records, r)
	}
	outcomes := must(s.Import(append(records, exported("", "fine")), store.ImportOptions{}))
	for _, o := range outcomes[:len(records)] {
		equal(t, o.Status == store.Skipped && o.Reason != "", true)
	}
	equal(t, s.States("s"), "fine:live")
}

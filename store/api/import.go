package api

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/formats"
)

// maxListed bounds each list of the report.
const maxListed = 10000

// Importer is where an import goes: a [store.Store], or something that leads to one.
type Importer interface {
	Import([]store.Record, store.ImportOptions) ([]store.Outcome, error)
}

func importFile(c *call) (Response, error) {
	o := store.ImportOptions{RestoreDeleted: c.bool("restore_deleted"), Rollback: c.bool("rollback"), DryRun: c.bool("dry_run")}
	if !build.Full && (o.Rollback || o.DryRun) {
		return Response{}, formats.ErrOmitted
	}
	return StartImport(c.store, c.req, o), nil
}

// ImportInto is [StartImport] with only the option RestoreDeleted.
func ImportInto(dest Importer, req Request, restoreDeleted bool) Response {
	return StartImport(dest, req, store.ImportOptions{RestoreDeleted: restoreDeleted})
}

// StartImport starts an import of the request's file or body. Each step is durable when it returns
// and ends between sessions, so an import that is abandoned leaves whole sessions, and running
// it again finishes the job.
func StartImport(dest Importer, req Request, o store.ImportOptions) Response {
	file := req.File
	if file == nil {
		file = io.NewSectionReader(bytes.NewReader(req.Body), 0, int64(len(req.Body)))
	}
	job := &importJob{dest: dest, options: o, file: file, wal: req.WAL}
	reader, err := formats.NewReaderWithWAL(file, req.WAL)
	if err != nil {
		return job.fail(err)
	}
	job.reader = &batchReader{file: reader}
	return job.Next()
}

type importJob struct {
	dest      Importer
	options   store.ImportOptions
	reader    *batchReader // nil once closed
	file, wal *io.SectionReader
	offset    int64
	atEnd     bool
	// parts is what has become so far of a session that comes in several items.
	parts *store.Outcome
	// counted has the status under which each session of a log is counted. A log gives its sessions
	// in pieces, which may alternate with those of another.
	counted map[string]store.Status

	format string
	// byStatus counts sessions. Of the skipped ones, it counts only those that the user has deleted.
	byStatus               [store.Skipped + 1]int
	messages, filesMissing int
	skipped                []skippedRecord
	skippedOmitted         int
	// changes has the sessions that a rollback has changed.
	changes        []changedSession
	changesOmitted int
}

type changedSession struct {
	id       string
	reverted store.Reverted
	rewound  int
}

type skippedRecord struct {
	index          int
	id, reason     string
	deleted, blank bool
}

// Close returns once the file is no longer read, so that the caller may close that.
func (j *importJob) Close() {
	if j.reader != nil {
		j.reader.wait()
	}
	j.reader = nil
}

func (j *importJob) Next() Response {
	if j.reader == nil {
		return Failure(store.ErrInvalid.With("the import is over; start it again"))
	}
	if j.atEnd {
		j.Close()
		return j.finish()
	}
	for again := true; again; again = j.parts != nil {
		if err := j.importBatch(); err != nil {
			j.Close()
			return j.fail(j.explain(err))
		}
		// A module's memory never shrinks, and its collector is set to wait. Here little is live.
		if runtime.GOARCH == "wasm" && !j.atEnd {
			runtime.GC()
		}
	}
	w := rawjson.Begin(nil)
	w.Int("bytes", min(j.offset, j.file.Size()))
	w.Int("total_bytes", j.file.Size())
	w.Int("sessions", int64(j.sessions()))
	w.Int("messages", int64(j.messages))
	step := ok(w.End())
	step.Status, step.Rest = StatusProgress, j
	return step
}

func (j *importJob) sessions() int {
	return j.byStatus[store.Imported] + j.byStatus[store.Merged] + j.byStatus[store.Unchanged]
}

// importBatch stores what it has read, even if the reading then fails.
func (j *importJob) importBatch() error {
	b := j.reader.next()
	if errors.Is(b.failure, formats.ErrOmitted) && j.parts == nil {
		return b.failure // a build that has the format starts again, and can then report this batch as new
	}
	j.format, j.offset, j.atEnd = b.format, b.offset, b.atEnd
	if len(b.items) > 0 && j.parts != nil && isInvalid(*j.parts) {
		b.items[0].Err = errors.New(j.parts.Reason)
	}
	records := make([]store.Record, 0, len(b.items))
	for i := range b.items {
		if b.items[i].Err == nil {
			records = append(records, b.items[i].Record)
		}
	}

	var outcomes []store.Outcome
	if len(records) > 0 {
		var err error
		if outcomes, err = j.dest.Import(records, j.options); err != nil {
			return err
		}
	}
	for _, item := range b.items {
		if item.Err != nil {
			j.count(item, store.Outcome{Status: store.Skipped, Reason: item.Err.Error()})
			continue
		}
		j.count(item, outcomes[0])
		outcomes = outcomes[1:]
	}
	return b.failure
}

func isInvalid(o store.Outcome) bool { return o.Status == store.Skipped && !o.Deleted }

// join says what became of a session, given that of its earlier parts and of one more.
func join(earlier, next store.Outcome) store.Outcome {
	switch {
	case isInvalid(earlier):
		return earlier
	case isInvalid(next) && earlier.Status < store.Unchanged:
		next.Reason += "; the session is too large to import at once, and its messages before this were stored"
		return next
	case isInvalid(next) || next.Status < earlier.Status:
		return next
	}
	return earlier
}

func (j *importJob) count(item formats.Item, outcome store.Outcome) {
	j.messages += outcome.Added
	j.filesMissing += item.FilesMissing
	if j.parts != nil {
		// In a dry run, each part finds the same messages live.
		reverted, rewound := j.parts.Reverted|outcome.Reverted, max(j.parts.Rewound, outcome.Rewound)
		outcome = join(*j.parts, outcome)
		outcome.Reverted, outcome.Rewound = reverted, rewound
	}
	if item.More {
		j.parts = &outcome
		return
	}
	j.parts = nil
	if build.Full && outcome.Reverted != 0 {
		j.listChange(item.Record.Session.ID, outcome)
	}
	if !isInvalid(outcome) {
		if build.Full && item.Record.Partial && !j.countsAnew(item.Record.Session.ID, outcome.Status) {
			return
		}
		j.byStatus[outcome.Status]++
	}
	if outcome.Status == store.Skipped {
		if len(j.skipped) == maxListed {
			j.skippedOmitted++
			return
		}
		j.skipped = append(j.skipped, skippedRecord{
			index: item.Index, id: strings.Clone(item.Record.Session.ID), reason: item.Place + ": " + outcome.Reason,
			deleted: outcome.Deleted, blank: errors.Is(item.Err, formats.ErrBlank),
		})
	}
}

func (j *importJob) listChange(id string, o store.Outcome) {
	if o.Reverted&chat.RevertedSession != 0 {
		o.Reverted, o.Rewound = chat.RevertedSession, 0 // its later parts found the first
	}
	if len(j.changes) == maxListed {
		j.changesOmitted++
	} else {
		j.changes = append(j.changes, changedSession{strings.Clone(id), o.Reverted, o.Rewound})
	}
}

// countsAnew reports whether a piece changes how its session is counted, and if so takes back the earlier count.
func (j *importJob) countsAnew(id string, status store.Status) bool {
	if earlier, found := j.counted[id]; found {
		if earlier <= status {
			return false
		}
		j.byStatus[earlier]--
		j.skipped = slices.DeleteFunc(j.skipped, func(s skippedRecord) bool { return s.deleted && s.id == id })
	}
	if j.counted == nil {
		j.counted = map[string]store.Status{}
	}
	j.counted[strings.Clone(id)] = status
	return true
}

func (j *importJob) finish() Response {
	if j.sessions() == 0 && j.byStatus[store.Skipped] == 0 {
		return j.fail(store.ErrInvalid.With(
			"nothing to import: the file looks like the %s format, but every record was skipped (%d in all); %s",
			j.format, len(j.skipped)+j.skippedOmitted, j.skipped[0].reason))
	}
	w := rawjson.Begin(nil)
	w.String("format", j.format)
	w.Int("imported", int64(j.byStatus[store.Imported]))
	w.Int("merged", int64(j.byStatus[store.Merged]))
	w.Int("unchanged", int64(j.byStatus[store.Unchanged]))
	w.Int("messages", int64(j.messages))
	rawjson.Objects(&w, "skipped", j.skipped, func(w *rawjson.Writer, s skippedRecord) {
		w.Int("index", int64(s.index))
		w.StringOrNull("id", s.id)
		w.String("reason", s.reason)
		w.OmitZero()
		w.Bool("deleted", s.deleted)
		w.Bool("blank", s.blank)
	})
	if build.Full && j.options.Rollback {
		rawjson.Objects(&w, "changes", j.changes, func(w *rawjson.Writer, c changedSession) {
			w.String("id", c.id)
			w.Strings("reverted", c.reverted.Names())
			w.Int("rewound", int64(c.rewound))
		})
	}
	w.OmitZero()
	if build.Full {
		w.Bool("dry_run", j.options.DryRun)
		w.Int("changes_omitted", int64(j.changesOmitted))
	}
	w.Int("skipped_omitted", int64(j.skippedOmitted))
	w.Int("files_missing", int64(j.filesMissing))
	return ok(w.End())
}

// fail adds "no_chats" to the error for a file that an import of a folder passes over.
func (j *importJob) fail(err error) Response {
	res := Failure(err)
	if build.Full && res.Status == statuses[store.ErrInvalid.Code] && formats.HoldsNoChats(j.file, j.wal) {
		res.Body = append(res.Body[:len(res.Body)-1], `,"no_chats":true}`...)
	}
	return res
}

// explain adds to an error that earlier batches are stored, since an error usually changes nothing.
func (j *importJob) explain(err error) error {
	if j.sessions() == 0 && j.parts == nil || j.options.DryRun {
		return err
	}
	failure := store.AsError(err)
	return failure.With("the import stopped after %d sessions, which are stored, and can be repeated for the rest: %v", j.sessions(), failure)
}

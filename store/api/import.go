package api

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/formats"
)

const (
	// A batch is one transaction and one step. It ends at whichever of these comes first.
	batchBytes   = 2 << 20
	batchRecords = 2000
	// maxSkipped bounds the report on a file that is mostly broken.
	maxSkipped = 10000
)

// ImportProgress is the body of an import's [StatusProgress] steps.
type ImportProgress struct {
	Bytes      int64 `json:"bytes"`
	TotalBytes int64 `json:"total_bytes"`
	// Sessions counts those that are in the store by now, and Messages the rows that were new.
	Sessions int `json:"sessions"`
	Messages int `json:"messages"`
}

// ImportReport is the body of an import's last step.
type ImportReport struct {
	Format    string `json:"format"`
	Imported  int    `json:"imported"`
	Merged    int    `json:"merged"`
	Unchanged int    `json:"unchanged"`
	// Messages counts the rows that were new.
	Messages int             `json:"messages"`
	Skipped  []SkippedRecord `json:"skipped"`
	// SkippedOmitted counts the skipped records that there was no room to list.
	SkippedOmitted int `json:"skipped_omitted,omitempty"`
}

// SkippedRecord names a record that was not imported.
type SkippedRecord struct {
	// Index counts the file's records from 0.
	Index int `json:"index"`
	// ID is nil when the record is too broken to have one.
	ID     *string `json:"id"`
	Reason string  `json:"reason"`
	// Deleted says that the record is sound, but the user has deleted its session.
	Deleted bool `json:"deleted,omitempty"`
}

// importFile starts an import. Each batch is durable before its step returns, so an import
// that fails or is abandoned leaves whole sessions, and running it again finishes the job.
func (h *Handler) importFile(req Request, restoreDeleted bool) Response {
	file := req.File
	if file == nil {
		file = io.NewSectionReader(bytes.NewReader(req.Body), 0, int64(len(req.Body)))
	}
	reader, err := formats.NewReader(file)
	if err != nil {
		return Failure(err)
	}
	job := &importJob{
		store:   h.store,
		options: store.ImportOptions{RestoreDeleted: restoreDeleted},
		reader:  reader,
		size:    file.Size(),
		report:  ImportReport{Skipped: []SkippedRecord{}},
	}
	return job.Next()
}

type importJob struct {
	store   *store.Store
	options store.ImportOptions
	reader  *formats.Reader // nil once closed
	size    int64
	atEnd   bool
	report  ImportReport
	deleted int
}

func (j *importJob) Close() { j.reader = nil }

func (j *importJob) Next() Response {
	if j.reader == nil {
		return Failure(store.ErrInvalid.With("the import is over; start it again"))
	}
	if j.atEnd {
		j.Close()
		return j.finish()
	}
	if err := j.importBatch(); err != nil {
		j.Close()
		return Failure(j.explain(err))
	}
	step := reply(ImportProgress{j.reader.Offset(), j.size, j.sessions(), j.report.Messages})
	step.Status, step.Rest = StatusProgress, j
	return step
}

func (j *importJob) sessions() int { return j.report.Imported + j.report.Merged + j.report.Unchanged }

func (j *importJob) importBatch() error {
	var items []formats.Item
	var records []store.Record
	for start := j.reader.Offset(); len(items) < batchRecords && j.reader.Offset()-start < batchBytes; {
		item, err := j.reader.Next()
		if j.atEnd = errors.Is(err, io.EOF); j.atEnd {
			break
		} else if err != nil {
			return err
		}
		items = append(items, item)
		if item.Err == nil {
			records = append(records, item.Record)
		}
	}
	j.report.Format = j.reader.Format()

	outcomes, err := j.store.Import(records, j.options)
	if err != nil {
		return err
	}
	for _, item := range items {
		if item.Err != nil {
			j.count(item, store.Outcome{Status: store.Skipped, Reason: item.Err.Error()})
			continue
		}
		j.count(item, outcomes[0])
		outcomes = outcomes[1:]
	}
	return nil
}

func (j *importJob) count(item formats.Item, outcome store.Outcome) {
	j.report.Messages += outcome.Added
	switch outcome.Status {
	case store.Imported:
		j.report.Imported++
	case store.Merged:
		j.report.Merged++
	case store.Unchanged:
		j.report.Unchanged++
	case store.Skipped:
		if outcome.Deleted {
			j.deleted++
		}
		if len(j.report.Skipped) == maxSkipped {
			j.report.SkippedOmitted++
			return
		}
		skipped := SkippedRecord{Index: item.Index, Reason: item.Place + ": " + outcome.Reason, Deleted: outcome.Deleted}
		if id := strings.Clone(item.Record.Session.ID); id != "" {
			skipped.ID = &id
		}
		j.report.Skipped = append(j.report.Skipped, skipped)
	}
}

func (j *importJob) finish() Response {
	if j.sessions() > 0 || j.deleted > 0 {
		return reply(j.report)
	}
	return Failure(store.ErrInvalid.With(
		"nothing to import: the file looks like the %s format, but every record was skipped (%d in all); %s",
		j.report.Format, len(j.report.Skipped)+j.report.SkippedOmitted, j.report.Skipped[0].Reason))
}

// explain adds to an error that earlier batches are stored, since an error usually changes nothing.
func (j *importJob) explain(err error) error {
	if j.sessions() == 0 {
		return err
	}
	failure := store.AsError(err)
	return failure.With("the import stopped after %d sessions, which are stored, and can be repeated for the rest: %v", j.sessions(), failure)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
	"github.com/chatkeep/chatkeep/store/formats"
)

// partBytes is the size of each part of a session that is too large for one request.
const partBytes = 2 << 20

// requestBytes is the most that a request holds, short of the format's first and last lines.
var requestBytes = api.MaxRequestBytes - 1<<10

// An uploader is a hub as the destination of an import. The file is read here, since it may be of
// any size, and each batch travels in chatkeep's own format.
type uploader struct{ hub *hub }

// A parcel is a record as lines, and the place for what becomes of it.
type parcel struct {
	lines   []byte
	rows    int
	outcome *store.Outcome
}

// Import implements [api.Importer]. A hub reports totals, so among the records that share a request
// the outcomes are right only in sum. A part of a session therefore travels alone.
func (u uploader) Import(records []store.Record, o store.ImportOptions) ([]store.Outcome, error) {
	outcomes := make([]store.Outcome, len(records))
	var batch []parcel
	size := 0
	for i := range records {
		parts := pack(records[i], &outcomes[i])
		alone := len(parts) > 1 || records[i].Partial
		if alone || size+len(parts[0].lines) > requestBytes {
			if err := u.send(batch, o); err != nil {
				return nil, err
			}
			batch, size = nil, 0
		}
		if !alone {
			batch, size = append(batch, parts[0]), size+len(parts[0].lines)
		} else if err := u.sendParts(parts, o); err != nil {
			return nil, store.AsError(err).With("session %q may be stored only in part: %v", records[i].Session.ID, err)
		}
	}
	return outcomes, u.send(batch, o)
}

// pack returns a record as one parcel if that fits in a request, and else as several.
func pack(record store.Record, outcome *store.Outcome) []parcel {
	lines := append(record.AppendHeader(nil), '\n')
	starts := []int{len(lines)}
	for i := range record.Rows {
		lines = append(record.Rows[i].AppendJSON(lines), '\n')
		starts = append(starts, len(lines))
	}
	rows := len(record.Rows)
	if len(lines) <= requestBytes || rows < 2 {
		return []parcel{{lines, rows, outcome}}
	}
	record.Partial = true
	header := append(record.AppendHeader(nil), '\n')
	var parts []parcel
	for from, to := 0, 1; from < rows; to++ {
		if to == rows || starts[to+1]-starts[from] > min(partBytes, requestBytes/2) {
			parts = append(parts, parcel{slices.Concat(header, lines[starts[from]:starts[to]]), to - from, outcome})
			from = to
		}
	}
	return parts
}

// sendParts gives a session one outcome. An interruption waits for its last part, so that it is whole.
func (u uploader) sendParts(parts []parcel, o store.ImportOptions) error {
	if err := u.hub.ctx.Err(); err != nil && len(parts) > 1 {
		return err
	}
	steady := *u.hub
	steady.ctx = context.WithoutCancel(steady.ctx)
	total := parts[0].outcome
	for i, part := range parts {
		part.outcome = new(store.Outcome)
		if err := (uploader{&steady}).send([]parcel{part}, o); err != nil {
			return err
		}
		got := *part.outcome
		got.Added += total.Added
		broken := got.Status == store.Skipped && !got.Deleted
		if broken && i > 0 {
			got.Reason = fmt.Sprintf("only %d of its %d parts are stored: %s", i, len(parts), got.Reason)
		}
		if i == 0 || broken || got.Status < total.Status {
			*total = got
		}
		total.Added = got.Added
		if broken {
			break
		}
	}
	return nil
}

// send halves a batch that is refused, as by a proxy with a lower limit, until the cause stands alone.
func (u uploader) send(batch []parcel, o store.ImportOptions) error {
	if len(batch) == 0 {
		return nil
	}
	err := u.post(batch, o)
	refused, ok := errors.AsType[*refusal](err)
	switch {
	case !ok || refused.status != http.StatusBadRequest && refused.status != http.StatusRequestEntityTooLarge:
		return err
	case len(batch) == 1:
		*batch[0].outcome = store.Outcome{Status: store.Skipped, Reason: withoutPlace(refused.detail)}
		return nil
	}
	if err := u.send(batch[:len(batch)/2], o); err != nil {
		return err
	}
	return u.send(batch[len(batch)/2:], o)
}

func (u uploader) post(batch []parcel, o store.ImportOptions) error {
	body, rows := []byte(formats.JSONLStart), 0
	for _, p := range batch {
		body, rows = append(body, p.lines...), rows+p.rows
	}
	if body = append(body, formats.JSONLEnd(len(batch), rows)...); len(body) > api.MaxRequestBytes {
		return &refusal{http.StatusRequestEntityTooLarge, "a message, with its revisions, is larger than the 25 MiB that a request may hold"}
	}
	target := "/api/import?restore_deleted=" + strconv.FormatBool(o.RestoreDeleted)
	report, err := client{u.hub.ctx, u.hub}.do(api.Request{Method: http.MethodPost, Target: target, Body: body})
	if err != nil {
		return err
	}

	skipped := map[int]store.Outcome{}
	for _, s := range report.Get("skipped").Array() {
		skipped[int(s.Get("index").Int())] = store.Outcome{
			Status: store.Skipped, Reason: withoutPlace(s.Get("reason").Str), Deleted: s.Get("deleted").Bool(),
		}
	}
	left := []int64{
		store.Imported:  report.Get("imported").Int(),
		store.Merged:    report.Get("merged").Int(),
		store.Unchanged: report.Get("unchanged").Int(),
	}
	added := int(report.Get("messages").Int())
	for i, p := range batch {
		if outcome, ok := skipped[i]; ok {
			*p.outcome = outcome
			continue
		}
		status := slices.IndexFunc(left, func(n int64) bool { return n > 0 })
		if status < 0 {
			return store.ErrUnavailable.With("the hub's answer does not account for the %s sent: %.200s", count(int64(len(batch)), "session"), report.Raw)
		}
		left[status]--
		*p.outcome, added = store.Outcome{Status: store.Status(status), Added: added}, 0
	}
	return nil
}

// withoutPlace drops the "line N: " by which a hub names a record, since that is a line of the batch.
func withoutPlace(reason string) string {
	_, rest, _ := strings.Cut(reason, "line ")
	if number, rest, found := strings.Cut(rest, ": "); found && strings.Trim(number, "0123456789") == "" {
		return rest
	}
	return reason
}

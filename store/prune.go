package store

import (
	"math"
	"strings"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// PruneFilter chooses old sessions. A session must meet every field that is set.
// Pinned sessions are never chosen, nor open ones without IncludeOpen.
type PruneFilter struct {
	// OlderThanDays counts from the newest message of any state. It is 90 if nil.
	OlderThanDays *float64
	Source        string
	EndReason     string
	Tag, Folder   string
	// ModelLike and TitleLike are plain text to find, in any case.
	ModelLike string
	TitleLike string
	// MinMessages and MaxMessages count messages of every state.
	MinMessages     *int
	MaxMessages     *int
	IncludeArchived bool
	// IncludeOpen also chooses idle sessions that never ended, as most imported ones are. It spares one that
	// a client has attached, and one whose newest message is a draft that was started in the last day.
	IncludeOpen bool
}

func (f PruneFilter) equal(g PruneFilter) bool {
	return selector{Prune: &f}.token() == selector{Prune: &g}.token()
}

func (f PruneFilter) check() error {
	if days := valueOr(f.OlderThanDays, 0); !(days >= 0) || math.IsInf(days, 0) {
		return ErrInvalid.With("older_than_days must be 0 or more")
	}
	if valueOr(f.MinMessages, 0) < 0 || valueOr(f.MaxMessages, 0) < 0 {
		return ErrInvalid.With("min_messages and max_messages must be 0 or more")
	}
	return checkLabelFilter(f.Tag, f.Folder)
}

func valueOr[T any](p *T, otherwise T) T {
	if p == nil {
		return otherwise
	}
	return *p
}

const (
	defaultPruneDays = 90
	anyNumber        = math.MaxInt32
)

// idle holds for an open session that nobody is using. ?12 is the time from which a draft may still be growing.
// It reads only rows whose change also changes the session, so a token never takes more than its preview showed.
const idle = `head_wanted IS NULL AND NOT EXISTS (SELECT 1 FROM clients c WHERE c.session = s.key)
	AND NOT (last_active > ?12 AND EXISTS (SELECT 1 FROM messages m WHERE m.seq = s.head AND m.progress > 0 AND m.progress % 2 = 0))`

func (tx *tx) prunable(by selector) []string {
	f := by.Prune
	cutoff := float64(1 << 53)
	if days := valueOr(f.OlderThanDays, defaultPruneDays); days > 0 {
		cutoff = max(by.Now-days*chat.Day, -1)
	}
	title, model := strings.ToLower(f.TitleLike), strings.ToLower(f.ModelLike)
	least, most := valueOr(f.MinMessages, 0), valueOr(f.MaxMessages, anyNumber)
	ids := []string{}
	tx.Query(`
		SELECT id, title, model FROM sessions s
		WHERE deleted_at IS NULL AND pinned = 0 AND (ended_at IS NOT NULL OR ?11 AND `+idle+`) AND last_active <= ?1 AND changed <= ?2
			AND (?3 OR NOT archived) AND (?4 = '' OR source = ?4) AND (?5 = '' OR end_reason = ?5)
			AND (NOT ?6 OR head_wanted IS NULL AND (SELECT count(*) FROM messages m WHERE m.session = s.key) BETWEEN ?7 AND ?8)
			AND (?9 = '' OR key IN (SELECT session FROM labelled WHERE label = ?9)) AND (?10 = '' OR folder = ?10)
		ORDER BY last_active, version`,
		func(r sqlite.Row) {
			// SQLite folds the case of ASCII only.
			if strings.Contains(strings.ToLower(r.Text(1)), title) && strings.Contains(strings.ToLower(r.Text(2)), model) {
				ids = append(ids, r.Text(0))
			}
		},
		cutoff, by.Position, f.IncludeArchived, f.Source, f.EndReason,
		least > 0 || most != anyNumber, least, most, chat.TagLabel(f.Tag), f.Folder, f.IncludeOpen, by.Now-chat.Day)
	return ids
}

// PreviewPrune previews [Store.Prune], least recently active first.
func (s *Store) PreviewPrune(f PruneFilter, scope Scope) (Preview, error) {
	return view(s, func(tx *tx) (Preview, error) {
		p, _, err := tx.previewPrune(f, scope)
		return p, err
	})
}

// Prune moves old sessions to the trash, and returns what it took. A token carries its preview's
// filter, so f may then be empty.
func (s *Store) Prune(f PruneFilter, scope Scope) (Preview, error) {
	return updateEvenIfFull(s, tidying, func(tx *tx) (Preview, error) {
		p, ids, err := tx.previewPrune(f, scope)
		tx.trash(sweepPrune, ids...)
		return p, err
	})
}

func (tx *tx) previewPrune(f PruneFilter, scope Scope) (Preview, []string, error) {
	if err := f.check(); err != nil {
		return Preview{}, nil, err
	}
	by, ids, err := tx.scoped(tx.selector(sweepPrune, &f), tx.prunable, scope)
	if err != nil {
		return Preview{}, nil, err
	}
	p := tx.preview(by, ids)
	if scope.IDs != nil {
		p.Token = "" // it would stand for more than was shown
	}
	return p, ids, nil
}

package store

import (
	"encoding/base64"
	"math"
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// hasNoRow is the one definition of an empty session. A counter never stands in for it.
// A session whose head has yet to arrive from another device is not empty.
const hasNoRow = `(s.head_wanted IS NULL AND NOT EXISTS (SELECT 1 FROM messages m WHERE m.session = s.key))`

// sweepable holds for the sessions that a sweep of empty ones may take. The counter only narrows
// the search to an index: wrong, it can spare a session and never condemn one.
const sweepable = `s.stored_count = 0 AND s.deleted_at IS NULL AND NOT s.pinned AND NOT s.archived AND ` + hasNoRow

// maxPreviewed is how many sessions a [Preview] shows.
const maxPreviewed = 500

// Preview is what a sweep would take.
type Preview struct {
	Count int
	// Sessions has the first 500.
	Sessions []Session
	// Token, in a [Scope], limits the sweep to these sessions.
	Token string
}

// Scope limits a sweep to what the user was shown. With neither field, it takes all that it selects.
type Scope struct {
	// Token is a preview's. A session that has changed since the preview is spared.
	Token string
	// IDs, if not nil, lists the only sessions that may go.
	IDs []string
}

// selector chooses sessions. A preview and its sweep run the same one, and a token is a selector,
// with the position at which it ran.
type selector struct {
	Sweep string
	Prune *PruneFilter
	// Now is when ages are counted from.
	Now      float64
	Store    string
	Position int64
}

// The kinds of selector. The first two are also reasons in the audit log.
const (
	sweepEmpty = "empty"
	sweepPrune = "prune"
	sweepTrash = "trash"
)

func (tx *tx) selector(sweep string, filter *PruneFilter) selector {
	return selector{sweep, filter, tx.seconds(), tx.info().Identity, tx.position()}
}

// selected returns the ids of the sessions that the selector chooses and that have not changed since it was made.
func (tx *tx) selected(by selector) []string {
	switch by.Sweep {
	case sweepEmpty:
		return tx.texts(`
			SELECT s.id FROM sessions s INDEXED BY sessions_maybe_empty
			WHERE `+sweepable+` AND s.ended_at IS NOT NULL AND s.changed <= ?
			ORDER BY s.started_at DESC`, by.Position)
	case sweepTrash:
		return tx.texts(`SELECT id FROM sessions WHERE deleted_at IS NOT NULL AND changed <= ?`, by.Position)
	}
	return tx.prunable(by)
}

func (by selector) token() string {
	w := rawjson.Begin(nil)
	w.OmitZero()
	w.String("sweep", by.Sweep)
	w.Float("now", by.Now)
	w.String("store", by.Store)
	w.Int("position", by.Position)
	if f := by.Prune; f != nil {
		w.Object("prune", func(w *rawjson.Writer) {
			w.Float("days", valueOr(f.OlderThanDays, defaultPruneDays))
			w.String("source", f.Source)
			w.String("end_reason", f.EndReason)
			w.String("model", f.ModelLike)
			w.String("title", f.TitleLike)
			w.Int("min", int64(valueOr(f.MinMessages, 0)))
			w.Int("max", int64(valueOr(f.MaxMessages, anyNumber)))
			w.Bool("archived", f.IncludeArchived)
		})
	}
	return base64.RawURLEncoding.EncodeToString(w.End())
}

// parseToken returns the zero selector for anything but a token.
func parseToken(token string) selector {
	encoded, err := base64.RawURLEncoding.DecodeString(token)
	r := rawjson.Read(rawjson.View(encoded), 0)
	by := selector{Sweep: r.String("sweep"), Now: r.Float("now"), Store: r.String("store"), Position: r.Count("position")}
	if f := r.Object("prune"); f != nil {
		by.Prune = &PruneFilter{
			OlderThanDays: new(f.Float("days")), Source: f.String("source"), EndReason: f.String("end_reason"),
			ModelLike: f.String("model"), TitleLike: f.String("title"),
			MinMessages: new(int(f.Count("min"))), MaxMessages: new(int(f.Count("max"))), IncludeArchived: f.Bool("archived"),
		}
	}
	if err != nil || r.Err() != nil {
		return selector{}
	}
	return by
}

func (tx *tx) preview(by selector, ids []string) Preview {
	p := Preview{Count: len(ids), Sessions: []Session{}, Token: by.token()}
	size := 0
	for _, id := range ids[:min(len(ids), maxPreviewed)] {
		s := tx.find(id).Session
		if size += len(s.SystemPrompt) + len(s.Metadata); size > maxPageBytes {
			s.SystemPrompt, s.Metadata = "", nil
		}
		p.Sessions = append(p.Sessions, s)
	}
	return p
}

// scoped returns the selector that a scope asks for in place of fresh, and the sessions that it takes.
func (tx *tx) scoped(fresh selector, scope Scope) (selector, []string, error) {
	by := fresh
	if scope.Token != "" {
		if by = parseToken(scope.Token); by.Sweep != fresh.Sweep || (by.Prune == nil) != (fresh.Prune == nil) {
			return by, nil, ErrInvalid.With("the token is not from a preview of this sweep; preview it again")
		}
		if by.Store != fresh.Store || by.Position > fresh.Position {
			return by, nil, ErrStale.With("the token is from another store; preview the sweep again")
		}
		if by.Prune != nil && *fresh.Prune != (PruneFilter{}) && !fresh.Prune.equal(*by.Prune) {
			return by, nil, ErrInvalid.With("the token is from a preview with other filters; send the same ones, or none")
		}
	}
	ids := tx.selected(by)
	if scope.IDs != nil {
		allowed := make(map[string]bool, len(scope.IDs))
		for _, id := range scope.IDs {
			allowed[id] = true
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return !allowed[id] })
	}
	return by, ids, nil
}

// EmptySessions previews [Store.SweepEmpty].
func (s *Store) EmptySessions() (Preview, error) {
	return view(s, func(tx *tx) (Preview, error) {
		by := tx.selector(sweepEmpty, nil)
		return tx.preview(by, tx.selected(by)), nil
	})
}

// SweepEmpty moves the empty sessions to the trash, and returns how many. Empty means ended, not
// archived, not pinned, and with no message of any state.
func (s *Store) SweepEmpty(scope Scope) (int, error) {
	return freeing(s, tidying, func(tx *tx) (int, error) {
		_, ids, err := tx.scoped(tx.selector(sweepEmpty, nil), scope)
		return tx.trashAll(ids, sweepEmpty), err
	})
}

// PruneFilter chooses old sessions. A session must meet every field that is set.
// Open and pinned sessions are never chosen.
type PruneFilter struct {
	// OlderThanDays counts from the newest message of any state. It is 90 if nil.
	OlderThanDays *float64
	Source        string
	EndReason     string
	// ModelLike and TitleLike are plain text to find, in any case.
	ModelLike string
	TitleLike string
	// MinMessages and MaxMessages count messages of every state.
	MinMessages     *int
	MaxMessages     *int
	IncludeArchived bool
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
	return nil
}

func valueOr[T any](p *T, otherwise T) T {
	if p == nil {
		return otherwise
	}
	return *p
}

const (
	day              = 24 * 60 * 60
	defaultPruneDays = 90
	anyNumber        = math.MaxInt32
)

func (tx *tx) prunable(by selector) []string {
	f := by.Prune
	cutoff := float64(1 << 53)
	if days := valueOr(f.OlderThanDays, defaultPruneDays); days > 0 {
		cutoff = max(by.Now-days*day, -1)
	}
	title, model := strings.ToLower(f.TitleLike), strings.ToLower(f.ModelLike)
	least, most := valueOr(f.MinMessages, 0), valueOr(f.MaxMessages, anyNumber)
	ids := []string{}
	tx.query(`
		SELECT id, title, model FROM sessions s
		WHERE deleted_at IS NULL AND pinned = 0 AND ended_at IS NOT NULL AND last_active <= ?1 AND changed <= ?2
			AND (?3 OR NOT archived) AND (?4 = '' OR source = ?4) AND (?5 = '' OR end_reason = ?5)
			AND (NOT ?6 OR head_wanted IS NULL AND (SELECT count(*) FROM messages m WHERE m.session = s.key) BETWEEN ?7 AND ?8)
		ORDER BY last_active, version`,
		func(r sqlite.Row) {
			// SQLite folds the case of ASCII only.
			if strings.Contains(strings.ToLower(r.Text(1)), title) && strings.Contains(strings.ToLower(r.Text(2)), model) {
				ids = append(ids, r.Text(0))
			}
		},
		cutoff, by.Position, f.IncludeArchived, f.Source, f.EndReason,
		least > 0 || most != anyNumber, least, most)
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
	return freeing(s, tidying, func(tx *tx) (Preview, error) {
		p, ids, err := tx.previewPrune(f, scope)
		tx.trashAll(ids, sweepPrune)
		return p, err
	})
}

func (tx *tx) previewPrune(f PruneFilter, scope Scope) (Preview, []string, error) {
	if err := f.check(); err != nil {
		return Preview{}, nil, err
	}
	by, ids, err := tx.scoped(tx.selector(sweepPrune, &f), scope)
	if err != nil {
		return Preview{}, nil, err
	}
	p := tx.preview(by, ids)
	if scope.IDs != nil {
		p.Token = "" // it would stand for more than was shown
	}
	return p, ids, nil
}

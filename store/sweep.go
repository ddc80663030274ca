package store

import (
	"encoding/base64"
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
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
	// AuditAfter and AuditThrough bound the audit log's entries of the deletion that an undo takes back.
	AuditAfter, AuditThrough int64
}

// The kinds of selector. The first two are also reasons in the audit log.
const (
	sweepEmpty = "empty"
	sweepPrune = chat.ReasonPrune
	sweepTrash = "trash"
	sweepUndo  = "undo"
)

func (tx *tx) selector(sweep string, filter *PruneFilter) selector {
	return selector{Sweep: sweep, Prune: filter, Now: tx.clock.Seconds(), Store: tx.info().Identity, Position: tx.position()}
}

// A selection returns the ids of the sessions that a selector chooses and that have not changed since it was made.
type selection func(selector) []string

func (tx *tx) emptyOnes(by selector) []string {
	return tx.Texts(`
		SELECT s.id FROM sessions s INDEXED BY sessions_maybe_empty
		WHERE `+sweepable+` AND s.ended_at IS NOT NULL AND s.changed <= ?
		ORDER BY s.started_at DESC`, by.Position)
}

// trashedOnes looks only among some ids, unless those are nil.
func (tx *tx) trashedOnes(by selector, among []string) []string {
	if among == nil {
		return tx.Texts(`SELECT id FROM sessions WHERE deleted_at IS NOT NULL AND changed <= ?`, by.Position)
	}
	return slices.DeleteFunc(slices.Clone(among), func(id string) bool { return tx.trashedBy(id, by.Position) == nil })
}

// trashedBy returns a session if it is in the trash, and has not changed since a position.
func (tx *tx) trashedBy(id string, position int64) *transcript.Session {
	if s := tx.find(id); s != nil && s.DeletedAt != 0 && s.ChangedSeq <= position {
		return s
	}
	return nil
}

func (by selector) token() string {
	w := rawjson.Begin(nil)
	w.OmitZero()
	w.String("sweep", by.Sweep)
	w.Float("now", by.Now)
	w.String("store", by.Store)
	w.Int("position", by.Position)
	w.Int("after", by.AuditAfter)
	w.Int("through", by.AuditThrough)
	if f := by.Prune; f != nil {
		w.Object("prune", func(w *rawjson.Writer) {
			w.Float("days", valueOr(f.OlderThanDays, defaultPruneDays))
			w.String("source", f.Source)
			w.String("end_reason", f.EndReason)
			w.String("tag", f.Tag)
			w.String("folder", f.Folder)
			w.String("model", f.ModelLike)
			w.String("title", f.TitleLike)
			w.Int("min", int64(valueOr(f.MinMessages, 0)))
			w.Int("max", int64(valueOr(f.MaxMessages, anyNumber)))
			w.Bool("archived", f.IncludeArchived)
			w.Bool("open", f.IncludeOpen)
		})
	}
	return base64.RawURLEncoding.EncodeToString(w.End())
}

// parseToken returns the zero selector for anything but a token.
func parseToken(token string) selector {
	encoded, err := base64.RawURLEncoding.DecodeString(token)
	r := rawjson.Read(rawjson.View(encoded), 0)
	by := selector{Sweep: r.String("sweep"), Now: r.Float("now"), Store: r.String("store"), Position: r.Count("position")}
	by.AuditAfter, by.AuditThrough = r.Count("after"), r.Count("through")
	if f := r.Object("prune"); f != nil {
		by.Prune = &PruneFilter{
			OlderThanDays: new(f.Float("days")), Source: f.String("source"), EndReason: f.String("end_reason"),
			ModelLike: f.String("model"), TitleLike: f.String("title"), Tag: f.String("tag"), Folder: f.String("folder"),
			MinMessages: new(int(f.Count("min"))), MaxMessages: new(int(f.Count("max"))), IncludeArchived: f.Bool("archived"),
			IncludeOpen: f.Bool("open"),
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
	tx.Query(`SELECT `+shownColumns+` FROM json_each(?) j CROSS JOIN sessions s ON s.id = j.value
		CROSS JOIN details d ON d.session = s.key`,
		func(r sqlite.Row) {
			var s transcript.Session
			scanShown(&s, &sqltx.Columns{Row: r})
			if size += len(s.SystemPrompt) + len(s.Metadata); size > maxPageBytes {
				s.SystemPrompt, s.Metadata = "", nil
			}
			p.Sessions = append(p.Sessions, s.Session)
		}, sqltx.Strings(ids[:min(len(ids), maxPreviewed)]))
	return p
}

// selectorOf returns the selector that a token, unless it is "", asks for in place of fresh.
func selectorOf(fresh selector, token string) (selector, error) {
	if token == "" {
		return fresh, nil
	}
	switch by := parseToken(token); {
	case by.Sweep != fresh.Sweep || (by.Prune == nil) != (fresh.Prune == nil):
		return by, ErrInvalid.With("the token is not from a preview of this sweep; preview it again")
	case by.Store != fresh.Store || by.Position > fresh.Position:
		return by, ErrStale.With("the token is from another store; preview the sweep again")
	case by.Prune != nil && *fresh.Prune != (PruneFilter{}) && !fresh.Prune.equal(*by.Prune):
		return by, ErrInvalid.With("the token is from a preview with other filters; send the same ones, or none")
	default:
		return by, nil
	}
}

// scoped returns the selector that a scope asks for in place of fresh, and the sessions that it takes.
func (tx *tx) scoped(fresh selector, selected selection, scope Scope) (selector, []string, error) {
	by, err := selectorOf(fresh, scope.Token)
	if err != nil {
		return by, nil, err
	}
	ids := selected(by)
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
		return tx.preview(by, tx.emptyOnes(by)), nil
	})
}

// SweepEmpty moves the empty sessions to the trash, and returns how many. Empty means ended, not
// archived, not pinned, and with no message of any state.
func (s *Store) SweepEmpty(scope Scope) (int, error) {
	return updateEvenIfFull(s, tidying, func(tx *tx) (int, error) {
		_, ids, err := tx.scoped(tx.selector(sweepEmpty, nil), tx.emptyOnes, scope)
		return tx.trash(sweepEmpty, ids...), err
	})
}

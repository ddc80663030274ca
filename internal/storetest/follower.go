package storetest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chatkeep/chatkeep/store"
)

// followed is what a reader holds of a session: its messages of every state, its live ones and its outline.
type followed struct {
	all, live []store.Message
	outline   store.MessagePage
}

// MustBeFollowable fails the test unless a reader who had the session as of the last call, and reads only what
// has changed since, is either told to read it again or ends up with the same as one who does.
func (s *Store) MustBeFollowable(id string) {
	s.t.Helper()
	before, known := s.followed[id]
	outline, err := s.Messages(id, store.ReadOptions{Outline: true, Limit: store.MaxMessageLimit})
	if err != nil {
		return // the reader keeps its copy, in case the session comes back
	}
	now := followed{s.Read(id, store.ReadOptions{All: true}), s.Read(id, store.ReadOptions{}), outline}
	if s.followed[id] = now; !known {
		return
	}
	changed, err := s.Messages(id, store.ReadOptions{Since: before.outline.Version})
	if errors.Is(err, store.ErrStale) {
		return
	}
	live := slices.DeleteFunc(slices.Clone(Must(changed, err).Messages), func(m store.Message) bool { return m.State != store.Live })
	got := followed{merge(before.all, changed.Messages), merge(before.live, live),
		Must(s.Messages(id, store.ReadOptions{Outline: true, Since: before.outline.Version}))}
	got.outline.Compactions = before.outline.Compactions
	if got.String() != now.String() {
		s.t.Fatalf("following %s from version %s gives\n%.3000s\nwant\n%.3000s", id, before.outline.Version, got, now)
	}
}

func merge(held, changed []store.Message) []store.Message {
	for _, m := range changed {
		if i := slices.IndexFunc(held, func(h store.Message) bool { return h.ID == m.ID }); i >= 0 {
			held[i] = m
		} else {
			held = append(held, m)
		}
	}
	return held
}

// String leaves out whether a draft has stalled, which time alone changes.
func (f followed) String() string {
	o := f.outline
	text := fmt.Appendln(nil, o.Version, o.HeadID, o.FormerHeadID, o.FirstArrivalID, o.Compactions)
	for _, m := range slices.Concat(f.all, f.live) {
		text = fmt.Appendln(text, m.ID, m.ParentID, m.OriginID, m.State, m.Revision, m.Timestamp, m.Draft != "", string(m.Body))
	}
	return string(text)
}

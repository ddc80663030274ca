package store

import "github.com/chatkeep/chatkeep/internal/transcript"

// ForkOptions adjusts [Store.Fork].
type ForkOptions struct {
	// MessageID is the last message to copy. Without it, the fork has the whole live transcript.
	MessageID string
	// ID and Title are the fork's. It gets a fresh id and its parent's title without them.
	ID, Title string
	// MarkTitle ends the title with "(fork)", or "(fork 2)" and so on if another fork has that title.
	// A fork with no title gets one from its preview.
	MarkTitle bool
	// LiveOnly leaves out the turns that compactions cover, apart from the last. The fork shows the same transcript,
	// and costs no more however much the session has stored.
	LiveOnly bool
}

// Fork starts a child session with its own rows for the path up to a message, so that either
// session can be changed or purged without the other. Only chunks are shared.
func (s *Store) Fork(sessionID string, o ForkOptions) (Session, error) {
	return update(s, func(tx *tx) (Session, error) {
		parent, err := tx.writable(sessionID)
		if err != nil {
			return Session{}, err
		}
		if o.ID != "" && (tx.find(o.ID) != nil || tx.purged(o.ID)) {
			return Session{}, ErrIDConflict.With("the id %q is taken; give the fork another, or none", o.ID)
		}
		if o.Title == "" {
			o.Title = parent.Title
		}
		child, err := tx.create(NewSession{
			ID: o.ID, Title: o.Title, Source: parent.Source, Model: parent.Model,
			SystemPrompt: parent.SystemPrompt, Metadata: parent.Metadata, ParentSessionID: parent.ID,
			Tags: parent.Tags[:min(len(parent.Tags), MaxTags)], Folder: parent.Folder,
		})
		if err != nil {
			return Session{}, err
		}
		var e *transcript.Edit
		if o.LiveOnly {
			e = tx.rules().OpenLive(parent, nil, nil)
		} else {
			e = tx.rules().Open(parent)
		}
		changes, err := e.Fork(child, o.MessageID, o.LiveOnly)
		if err != nil {
			return Session{}, err
		}
		if o.MarkTitle {
			child.MarkAsFork(&tx.clock, tx.Texts(`SELECT title FROM sessions WHERE parent_id > '' AND forked`))
		}
		tx.write(changes)
		return child.Session, nil
	})
}

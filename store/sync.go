package store

import (
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// SyncOptions names the hub to sync with.
type SyncOptions struct {
	// URL is the hub's address. The store only remembers it, to tell one hub from another.
	URL string
	// Consent allows the store to leave the hub or account that it has synced with, and to upload
	// all that it holds to this one. Give it for one sync, after asking the user.
	Consent bool
	// Greet holds uploads back until the hub has said again which it is. Set it after a failure, and
	// when the credentials have changed.
	Greet bool

	// Key, from [GenerateSyncKey], encrypts the sync end to end. An account is plain or has one key, and any
	// other sync fails before it uploads anything: with [ErrEncrypted], [ErrWrongKey] or [ErrPlaintext].
	Key string
	// MoveFrom is the account's present key, or [FromPlaintext]. The sync then moves the account to Key, and
	// the hub erases the old copy once the new one is whole. It has no effect on an account that has Key.
	MoveFrom string
	// Plaintext lets a store with a passphrase start a link without a key.
	Plaintext bool
}

// SyncProgress is the result of one exchange.
type SyncProgress struct {
	// Done says that the hub has acknowledged all that is here, and has nothing more to send,
	// apart from the sessions that are blocked.
	Done bool
	// Blocked counts those. [Store.BlockedSessions] names them.
	Blocked int
	// Trashed, Held and Erased count the sessions that the exchange took from this store. Held ones were purged
	// elsewhere, but so many at once that they wait in this trash, from where a restore wins.
	Trashed, Held, Erased int
	// Pushed and Pulled count the messages that the exchange carried each way.
	Pushed, Pulled int
	// Streaming says that nothing but growing drafts has come or is left to send. Each exchange
	// carries a draft whole, so the next should wait a moment.
	Streaming bool
	// HubPosition is how far the hub had got. A change feed's news up to there needs no exchange.
	HubPosition int64
	// Ahead says that the store now awaits the reply to the request from [Store.SyncAhead].
	Ahead bool
}

// Sync exchanges changes with a hub until both have them all. post carries a request to the hub's
// [Store.ServeSync], as POST /api/sync does, and returns the reply. progress may be nil.
// Other calls go on while post runs. After a failure, the next Sync resumes where this one stopped.
//
// It fails with [ErrNeedsConfirmation], before uploading anything, if the store has synced with
// another hub, account or database and o.Consent is not set. It fails with [ErrBlocked], once all
// else has travelled, if some session cannot.
func (s *Store) Sync(o SyncOptions, post func(request []byte) (reply []byte, err error), progress func(SyncProgress)) error {
	for {
		request, err := s.SyncRequest(o)
		if err != nil {
			return err
		}
		reply, err := post(request)
		if err != nil {
			return err
		}
		p, err := s.SyncReply(reply)
		if err == nil && progress != nil {
			progress(p)
		}
		if err != nil {
			return err
		} else if p.Done {
			return s.blockedError(p.Blocked)
		}
		o.Consent, o.Greet = false, false // they were for the hub that has just answered
	}
}

// syncRun is what a client remembers between exchanges. Losing it costs only time.
type syncRun struct {
	// tag is made anew by each run, so that two copies of one file are never taken for one device.
	tag int64
	// greeted is the address whose hub has answered as the one that the store is linked to.
	greeted string
	// hubWants and want are the chunks that each side has asked for.
	hubWants, want []string
	// idleReplies counts the replies in a row that were passed over, or that started the sync again.
	idleReplies int
	// attempt is made anew by each run and each greeting. Every attempt tries each blocked session once.
	attempt string

	// These are for an encrypted link. caughtUp says that the last reply left nothing to pull, and badChunks
	// has those that were refused. answered has the hub's outdated entries, with the exchange that brought each.
	caughtUp  bool
	badChunks []string
	answered  map[uint64]string
	slots     slotIndex
	move      moveRun

	// hubHasMore says that a pull is under way. wastedAhead says that it has had to drop a request from
	// [Store.SyncAhead], as it does when chunks are missing, and so makes no more.
	hubHasMore, wastedAhead bool
	// ahead is such a request.
	ahead *sentRequest
	sentRequest
}

// sentRequest describes a request that awaits its reply.
type sentRequest struct {
	exchange string
	use      replica.Use
	// sessions has the ids of those that it carries encrypted.
	sessions []string
	// moves says that it is a step of a move, and not a pull.
	moves    bool
	options  SyncOptions
	link     replica.Link
	pushed   replica.Cursor
	messages int
	drafts   bool
	// endsRefill says that it ends the refill, resend what it asks for again, and unreadable what it had to leave out.
	endsRefill bool
	resend     []string
	unreadable []BlockedSession
}

// pending says whether anything awaits the hub, and whether that is only a few drafts that are still open.
func (tx *tx) pending(l replica.Link) (pending, streaming bool) {
	const many = 16
	entries := tx.unsent(l.Pushed.After, min(l.Source, -1), many, true)
	for _, e := range entries {
		if !transcript.Progress(tx.Int(`SELECT progress FROM messages WHERE seq = ?`, e.Message)).Open() {
			return true, false
		}
	}
	return len(entries) > 0, len(entries) > 0 && len(entries) < many
}

// SyncState says where a store stands with its hub.
type SyncState struct {
	// URL is the hub's, or empty if the store has never synced.
	URL string
	// Pending says that the store has changes that the hub has not acknowledged.
	Pending bool
	// Streaming says that those are all to drafts that are still growing.
	Streaming bool
}

// SyncState says where the store stands with its hub. It needs no network.
func (s *Store) SyncState() (SyncState, error) {
	return view(s, func(tx *tx) (SyncState, error) {
		l := tx.link()
		pending, streaming := tx.pending(l)
		return SyncState{l.URL, pending, streaming}, nil
	})
}

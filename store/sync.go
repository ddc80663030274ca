package store

import (
	"strings"

	"github.com/chatkeep/chatkeep/store/sqlite"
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
}

// SyncProgress is the result of one exchange.
type SyncProgress struct {
	// Done says that the hub has acknowledged all that is here, and has nothing more to send.
	Done bool
	// Pushed and Pulled count the messages that the exchange carried each way.
	Pushed, Pulled int
	// Streaming says that nothing but growing drafts has come or is left to send. Each exchange
	// carries a draft whole, so the next should wait a moment.
	Streaming bool
	// HubPosition is how far the hub had got. A change feed's news up to there needs no exchange.
	HubPosition int64
}

// Sync exchanges changes with a hub until both have them all. post carries a request to the hub's
// [Store.ServeSync], as POST /api/sync does, and returns the reply. progress may be nil.
// Other calls go on while post runs. After a failure, the next Sync resumes where this one stopped.
//
// It fails with [ErrNeedsConfirmation], before uploading anything, if the store has synced with
// another hub or account and o.Consent is not set.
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
		if err != nil || p.Done {
			return err
		}
		o.Consent, o.Greet = false, false // they were for the hub that has just answered
	}
}

// link is a row of the table of that name: the hub that this store syncs with, and how far it has got.
type link struct {
	url, account, hub string
	mark              mark
	pushed, pulled    cursor
	// source marks the messages that came from this hub. It is negative, unlike a client's tag.
	source int64
}

func (tx *tx) link() (l link) {
	tx.query(`SELECT url, account, hub, epoch, position, pushed, pushed_part, pulled, pulled_part, source FROM link`, func(r sqlite.Row) {
		c := columns{row: r}
		l.url, l.account, l.hub, l.mark = c.text(), c.text(), c.text(), mark{c.text(), c.int()}
		l.pushed, l.pulled, l.source = cursor{c.int(), c.count()}, cursor{c.int(), c.count()}, c.int()
	})
	return l
}

func (tx *tx) saveLink(l link) {
	tx.exec(`REPLACE INTO link VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		l.url, l.account, l.hub, l.mark.epoch, l.mark.position, l.pushed.after, l.pushed.part, l.pulled.after, l.pulled.part, l.source)
}

// conversation is what a client remembers between exchanges. Losing it costs only time.
type conversation struct {
	// tag is made anew by each run, so that two copies of one file are never taken for one device.
	tag int64
	// greeted is the address whose hub has answered as the one that the store is linked to.
	greeted string
	// hubWants and want are the chunks that each side has asked for.
	hubWants, want []string
	// fruitless counts the replies in a row that were passed over, or that started the sync again.
	fruitless int

	// The rest describes the request that awaits its reply.
	exchange string
	options  SyncOptions
	link     link
	pushed   cursor
	messages int
	drafts   bool
}

// SyncRequest returns the next request for the hub. It changes nothing that is stored, so a request
// or its reply may be lost, repeated or late. With [Store.SyncReply] it is one step of [Store.Sync],
// for a host that cannot wait for the network inside a call.
func (s *Store) SyncRequest(o SyncOptions) ([]byte, error) {
	if o.URL = strings.Clone(strings.TrimRight(o.URL, "/")); o.URL == "" || checkLabel("", o.URL, MaxLabelBytes) != nil {
		return nil, ErrInvalid.With("a sync needs the hub's address")
	}
	req, err := view(s, func(tx *tx) (*envelope, error) {
		c, l := &tx.conversation, tx.link()
		if c.tag == 0 {
			c.tag = 1 + int64(idHash(tx.newID())%(1<<46))
		}
		c.exchange, c.options, c.link, c.pushed = tx.newID(), o, l, l.pushed
		req := &envelope{exchange: c.exchange, tag: c.tag, hub: l.hub, mark: l.mark, pull: l.pulled, want: c.want}
		if o.Greet {
			c.greeted = ""
		}
		// Nothing is uploaded to an address before it has said which hub it is.
		if o.URL != l.url {
			req = &envelope{exchange: c.exchange, tag: c.tag} // told the hub's identity, it could claim to be that hub
		} else if c.greeted == o.URL && l.hub != "" {
			req.batch, c.pushed = tx.outgoing(l.pushed, l.source, c.hubWants)
		}
		c.messages, c.drafts = req.messages(), req.onlyDrafts()
		return req, nil
	})
	if err != nil {
		return nil, err
	}
	return req.encode(), nil
}

func (b batch) messages() (n int) {
	for i := range b.records {
		n += len(b.records[i].Rows)
	}
	return n
}

// onlyDrafts says that every row is a draft that is still open.
func (b batch) onlyDrafts() bool {
	for _, r := range b.records {
		for _, m := range r.Rows {
			if len(m.bodies) == 0 || !m.bodies[len(m.bodies)-1].progress.open() {
				return false
			}
		}
	}
	return true
}

// pending says whether anything awaits the hub, and whether that is only a few drafts that are still open.
func (tx *tx) pending(l link) (pending, streaming bool) {
	const many = 16
	entries := tx.unsent(l.pushed.after, min(l.source, -1), many)
	for _, e := range entries {
		if !progress(tx.int(`SELECT progress FROM messages WHERE seq = ?`, e.message)).open() {
			return true, false
		}
	}
	return len(entries) > 0, len(entries) > 0 && len(entries) < many
}

// maxFruitless is how many replies in a row may move nothing, before a host is kept from asking without end.
const maxFruitless = 40

// SyncReply takes the hub's reply to the last [Store.SyncRequest], in one transaction.
// It passes over a reply to an earlier request.
func (s *Store) SyncReply(reply []byte) (SyncProgress, error) {
	e, err := decodeEnvelope(reply)
	if err != nil {
		return SyncProgress{}, err
	}
	if e.hub == "" || e.mark.epoch == "" || e.tag != 0 {
		return SyncProgress{}, ErrInvalid.With("the sync message was refused: it is not a hub's reply")
	}
	stuck := false
	var before *conversation
	p, err := freeing(s, e.purpose(), func(tx *tx) (p SyncProgress, err error) {
		if before == nil {
			before = new(tx.conversation)
		}
		tx.conversation = *before // on a full disk this runs again
		c, l := &tx.conversation, tx.link()
		c.fruitless++
		stuck = c.fruitless > maxFruitless
		if c.exchange == "" || e.exchange != c.exchange || l != c.link {
			return p, nil // late, or another process has synced this file meanwhile
		}
		c.exchange, c.greeted = "", ""
		if e.hub == l.hub && c.options.URL != l.url {
			l.url = c.options.URL // the hub has moved
			tx.saveLink(l)
			return p, nil
		} else if e.reset || e.hub != l.hub {
			return p, tx.relink(l, e)
		}
		c.fruitless, stuck, p.HubPosition = 0, false, e.mark.position
		pulled, drafts := e.messages(), e.onlyDrafts()
		if c.want, err = tx.receive(e.batch, l.source); err != nil {
			return p, err
		} else if c.want == nil {
			l.pulled, p.Pulled = e.pull, pulled
		}
		if c.hubWants = e.want; e.want == nil {
			l.pushed, p.Pushed = c.pushed, c.messages
		}
		l.account, l.mark, c.greeted = e.account, e.mark, c.options.URL
		pending, streaming := tx.pending(l)
		if !pending {
			l.pushed = cursor{after: tx.position()}
		}
		if !e.more && c.want == nil {
			p.Done = !pending
			carriedOnlyDrafts := drafts && c.drafts && p.Pushed+p.Pulled > 0
			p.Streaming = p.Done && carriedOnlyDrafts || streaming && p.Pushed > 0
		}
		if l != c.link {
			tx.saveLink(l)
		}
		return p, nil
	})
	if err == nil && stuck {
		err = ErrUnavailable.With("the sync gets nowhere: a cache is answering for the hub, the hub keeps nothing, or another sync is using this store")
	}
	return p, err
}

// relink starts again from nothing with a hub that is new, wiped or restored. Everything is offered
// both ways, and merging it twice does no harm.
func (tx *tx) relink(old link, e *envelope) error {
	c := &tx.conversation
	if old.hub != "" && e.hub != old.hub && !c.options.Consent {
		const how = "; nothing was uploaded. Sync again with consent to copy all of this store's history there"
		switch {
		case c.options.URL != old.url:
			return ErrNeedsConfirmation.With("this store syncs with %s, and %s is another hub"+how, old.url, c.options.URL)
		case e.account != old.account:
			return ErrNeedsConfirmation.With("this store syncs with another account at %s"+how, old.url)
		case e.restarted:
			return ErrNeedsConfirmation.With("the account at %s was closed and erased, and has been started again"+how, old.url)
		}
	}
	tx.saveLink(link{url: c.options.URL, account: e.account, hub: e.hub, mark: e.mark, source: old.source - 1})
	*c = conversation{greeted: c.options.URL, fruitless: c.fruitless}
	return nil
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
		return SyncState{l.url, pending, streaming}, nil
	})
}

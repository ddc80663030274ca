package store

import "github.com/chatkeep/chatkeep/internal/replica"

// SyncAhead lets the network work while the store does. Call it with a reply, or just its first line, before
// giving that to [Store.SyncReply]. If the hub has more to send, it returns the next request, to send at once.
// Otherwise it returns nil. It changes nothing that is stored.
//
// If SyncReply then reports [SyncProgress.Ahead], give it the reply to that request next, without
// a [Store.SyncRequest] in between. If not, the request counts as lost.
func (s *Store) SyncAhead(reply []byte) ([]byte, error) {
	e, _, err := replica.DecodeHead(reply)
	if err != nil {
		return nil, err
	}
	blocks := replica.NewBlocks("this device")
	req, err := replica.SkipDamaged(blocks, func() (*replica.Envelope, error) {
		return call(s, readingOnMain, func(tx *tx) (*replica.Envelope, error) { return tx.requestAhead(e, blocks) })
	})
	if req == nil {
		return nil, err
	}
	return req.Encode(), nil
}

// requestAhead makes the request that follows a reply, from the link as that reply should leave it.
// To the hub it is like any other, and the reply's merge is like a write made while it travels.
func (tx *tx) requestAhead(e *replica.Envelope, blocks *replica.Blocks) (*replica.Envelope, error) {
	c := &tx.db.syncRun
	if !c.expectsMoreAfter(e) || tx.link() != c.link || tx.anyBlocked() {
		return nil, nil
	}
	before, l := *c, c.link
	defer func() { *c = before }()
	l.Account, l.History, l.Mark, l.Pulled = e.Account, e.History, e.Mark, e.Pull
	l.Pushed, l.Refilling = c.pushed, l.Refilling && !c.endsRefill
	c.want, c.hubWants, c.caughtUp = nil, nil, false
	c.options.Greet, c.options.Consent = false, false
	req, err := tx.request(c.options, l, blocks)
	before.ahead = new(c.sentRequest)
	return req, err
}

// expectsMoreAfter reports whether a reply is the awaited one, and an ordinary step of a pull that goes on.
func (c *syncRun) expectsMoreAfter(e *replica.Envelope) bool {
	awaited := c.exchange != "" && e.Exchange == c.exchange && c.greeted == c.options.URL && e.Hub == c.link.Hub
	taken := !e.Reset && !e.Stale && e.Want == nil && e.Blocked == nil
	ordinary := c.use == replica.Plain || c.use == replica.Encrypted
	return awaited && taken && ordinary && e.More && !c.wastedAhead
}

// awaitAhead makes a request that was sent ahead the awaited one, if the last reply has left the link as it foresaw.
func (tx *tx) awaitAhead(ahead *sentRequest, l replica.Link) bool {
	c := &tx.db.syncRun
	if ahead == nil {
		return false
	}
	next := *ahead
	if next.link.Pushed != l.Pushed && l.Pushed == (replica.Cursor{After: tx.position()}) {
		next.link.Pushed, next.pushed = l.Pushed, l.Pushed // there was nothing to push
	}
	if c.wastedAhead = next.link != l || c.want != nil || tx.anyBlocked(); !c.wastedAhead {
		c.sentRequest = next
	}
	return !c.wastedAhead
}

func (tx *tx) anyBlocked() bool { return tx.Int(`SELECT 1 FROM blocked LIMIT 1`) != 0 }

package store

import (
	"strings"

	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// SyncRequest returns the next request for the hub. It changes nothing that is stored, so a request
// or its reply may be lost, repeated or late. With [Store.SyncReply] it is one step of [Store.Sync],
// for a host that cannot wait for the network inside a call.
func (s *Store) SyncRequest(o SyncOptions) ([]byte, error) {
	if o.URL = strings.Clone(strings.TrimRight(o.URL, "/")); o.URL == "" || chat.CheckLabel("", o.URL, MaxLabelBytes) != nil {
		return nil, ErrInvalid.With("a sync needs the hub's address")
	}
	o, err := o.withSecrets()
	if err != nil {
		return nil, err
	}
	blocks := replica.NewBlocks("this device")
	req, err := replica.SkipDamaged(blocks, func() (*replica.Envelope, error) {
		return call(s, readingOnMain, func(tx *tx) (*replica.Envelope, error) { return tx.request(o, tx.link(), blocks) })
	})
	if err != nil {
		return nil, err
	}
	return req.Encode(), nil
}

func (tx *tx) request(o SyncOptions, l replica.Link, blocks *replica.Blocks) (*replica.Envelope, error) {
	c := &tx.db.syncRun
	if c.tag == 0 {
		c.tag = 1 + int64(transcript.HashID(tx.clock.NewID())%(1<<46))
	}
	c.exchange, c.options, c.link, c.pushed, c.ahead = tx.clock.NewID(), o, l, l.Pushed, nil
	if o.Greet || c.attempt == "" {
		c.attempt = c.exchange
	}
	if o.Greet {
		c.greeted = ""
	}
	c.use, c.move.consent = tx.keys().UseOf(l.KeyID), c.move.consent || c.move.asked && o.Consent
	req := &replica.Envelope{Exchange: c.exchange, Tag: c.tag}
	// Nothing is uploaded to an address before it has said which hub it is. Told the hub's identity, a new
	// address could claim to be that hub.
	linked := o.URL == l.URL && c.use != replica.NoUse
	greeted := linked && c.greeted == o.URL && l.Hub != ""
	if c.moves = greeted && c.use == replica.Moving && c.caughtUp; build.Full && c.moves {
		return tx.moveRequest(l, blocks)
	}
	if linked {
		req.Hub, req.History, req.Mark, req.Pull, req.Want = l.Hub, l.History, l.Mark, l.Pulled, c.want
	}
	if greeted {
		req.Resend = tx.readBlocked(blocks)
	}
	if greeted && c.use == replica.Plain {
		req.Batch, c.pushed = tx.outgoing(l.Pushed, l.Source, replica.Packing{Wanted: c.hubWants}, blocks)
		req.Refill, req.More = l.Refilling, l.Refilling && c.pushed.After < tx.position()
	} else if greeted && c.use == replica.Encrypted && c.caughtUp && req.Resend == nil { // or the hub would refuse it
		req.Batch, c.pushed = tx.outgoing(l.Pushed, l.Source, replica.WholeRows, blocks)
	}
	blocks.Leave()
	c.messages, c.drafts, c.endsRefill, c.resend = req.Messages(), req.OnlyDrafts(), req.Refill && !req.More, req.Resend
	if build.Full && linked && l.KeyID != "" {
		tx.encryptRequest(req, l, blocks)
	}
	c.unreadable = blocks.Found
	return req, nil
}

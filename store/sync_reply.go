package store

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/replica"
)

// maxIdleReplies is how many replies in a row may move nothing, before a host is kept from asking without end.
const maxIdleReplies = 40

// SyncReply takes the hub's reply to the last [Store.SyncRequest], in one transaction.
// It passes over a reply to an earlier request.
func (s *Store) SyncReply(reply []byte) (SyncProgress, error) {
	e, err := replica.Decode(reply)
	if err != nil {
		return SyncProgress{}, err
	}
	if e.Hub == "" || e.Mark.Epoch == "" || e.Tag != 0 {
		return SyncProgress{}, ErrInvalid.With("the sync message was refused: it is not a hub's reply")
	}
	var before *syncRun
	stuck, blocks := false, replica.NewBlocks("this device")
	p, err := replica.SkipDamaged(blocks, func() (SyncProgress, error) {
		return update(s, func(tx *tx) (SyncProgress, error) {
			tx.purpose = purposeOf(e.Batch)
			if before == nil {
				before = new(tx.db.syncRun)
			}
			tx.db.syncRun = *before // on a full disk or a damaged one this runs again, so the reply is copied too
			tx.db.syncRun.idleReplies++
			p, err := tx.takeReply(new(*e), blocks)
			stuck = tx.db.syncRun.idleReplies > maxIdleReplies
			return p, err
		})
	})
	if err == nil && stuck {
		err = ErrUnavailable.With("the sync gets nowhere: a cache is answering for the hub, the hub keeps nothing, or another sync is using this store")
	}
	return p, err
}

func (tx *tx) takeReply(e *replica.Envelope, blocks *replica.Blocks) (p SyncProgress, err error) {
	c, l := &tx.db.syncRun, tx.link()
	if c.exchange == "" || e.Exchange != c.exchange || l != c.link {
		return p, nil // late, or another process has synced this file meanwhile
	}
	ahead := c.ahead
	c.exchange, c.greeted, c.ahead = "", "", nil
	if e.Hub == l.Hub && c.options.URL != l.URL {
		l.URL = c.options.URL // the hub has moved
		tx.saveLink(l)
		return p, nil
	} else if e.Reset || e.Hub != l.Hub || c.use == replica.NoUse {
		return p, tx.relink(l, e)
	} else if build.Full && c.moves {
		c.greeted = c.options.URL
		return tx.takeMoveReply(e, l)
	} else if (e.Encrypted != nil) != (l.KeyID != "") {
		return p, ErrInvalid.With("the sync message was refused: it is encrypted and the account is not, or the reverse")
	}
	c.idleReplies, c.greeted, p.HubPosition = 0, c.options.URL, e.Mark.Position
	l.Account, l.History, l.Mark = e.Account, e.History, e.Mark

	tx.readBlocked(blocks)
	tx.noteAsked(c.resend)
	from := &mergeRun{Sender: replica.Sender{Source: l.Source, Holds: true, Live: true}}
	if build.Full && e.Encrypted != nil {
		c.want, err = tx.receiveEncrypted(e, l, from, blocks)
	} else {
		c.want, err = tx.receive(e.Batch, from, blocks)
	}
	if err != nil {
		return p, err
	} else if c.want == nil {
		l.Pulled, p.Pulled = e.Pull, e.Messages()
	}
	if c.hubWants = e.Want; e.Want == nil && !e.Stale {
		l.Pushed, l.Refilling, p.Pushed = c.pushed, l.Refilling && !c.endsRefill, c.messages
	}
	pulledAll := !e.More && c.want == nil
	if c.caughtUp = pulledAll; pulledAll {
		tx.settleHolds(from, blocks)
	}
	p.Trashed, p.Held, p.Erased = from.trashed, from.held, from.erased
	tx.saveBlocked(slices.Concat(c.unreadable, e.Blocked, blocks.Found))

	pending, streaming := tx.pending(l)
	if !pending {
		l.Pushed = replica.Cursor{After: tx.position()}
	}
	if pulledAll && c.use == replica.Moving {
		c.caughtUp = !tx.retryBlocked(blocks)
	} else if pulledAll {
		p.Done = !pending && !l.Refilling && !tx.retryBlocked(blocks)
		carriedOnlyDrafts := e.OnlyDrafts() && c.drafts && p.Pushed+p.Pulled > 0
		p.Streaming = p.Done && carriedOnlyDrafts || streaming && p.Pushed > 0
	}
	p.Blocked = int(tx.Int(`SELECT count(*) FROM blocked WHERE reason != ''`))
	if l != c.link {
		tx.saveLink(l)
	}
	c.hubHasMore, c.wastedAhead = !pulledAll, c.wastedAhead && !pulledAll
	p.Ahead = tx.awaitAhead(ahead, l)
	return p, nil
}

package store

import "github.com/chatkeep/chatkeep/store/sqlite"

// ServeSync answers one request of another store's [Store.SyncRequest]: it takes that store's
// changes, and replies with its own. Any store can be a hub, and keeps nothing about its clients.
// account names whom the host took the caller to be. A bad request is refused whole.
func (s *Store) ServeSync(request []byte, account string) ([]byte, error) {
	req, err := decodeEnvelope(request)
	if err != nil {
		return nil, err
	}
	if req.tag == 0 {
		return nil, ErrInvalid.With("the sync message was refused: it has no tag")
	}
	reply, err := freeing(s, req.purpose(), func(tx *tx) (reply *envelope, err error) {
		reply = &envelope{exchange: req.exchange, hub: tx.info().Identity, account: account}
		if req.hub != reply.hub || !tx.vouchesFor(req.mark) || req.pull.after > req.mark.position {
			reply.reset, reply.restarted = true, tx.int(`SELECT restarted FROM chatkeep`) != 0
		} else {
			if reply.want, err = tx.receive(req.batch, req.tag); err != nil {
				return nil, err
			}
			reply.batch, reply.pull = tx.outgoing(req.pull, req.tag, req.want)
			reply.more = reply.pull.after < tx.position()
		}
		reply.mark = tx.mark()
		return reply, nil
	})
	if err != nil {
		return nil, err
	}
	return reply.encode(), nil
}

// A hub that is restored from a backup hands out the same positions again, for other changes.
// So each run of a hub has a random epoch, and records how far it has handed positions out.
// A restore takes that record back, and no later run adds to it.

func (tx *tx) vouchesFor(m mark) bool {
	return tx.int(`SELECT 1 FROM epochs WHERE id = ? AND position >= ?`, m.epoch, m.position) != 0
}

// mark returns the current position, with an epoch that vouches for it.
func (tx *tx) mark() mark {
	var last mark
	tx.query(`SELECT id, position FROM epochs ORDER BY rowid DESC LIMIT 1`, func(r sqlite.Row) { last = mark{r.Text(0), r.Int(1)} })
	if last.epoch != "" && last.position == tx.position() {
		return last
	}
	if last.epoch != "" && last == tx.epoch {
		tx.exec(`UPDATE epochs SET position = ? WHERE id = ?`, tx.position(), last.epoch)
	} else {
		last.epoch = tx.newID()
		tx.exec(`INSERT INTO epochs (id, position) VALUES (?, ?)`, last.epoch, tx.position())
	}
	tx.epoch = mark{last.epoch, tx.position()}
	return tx.epoch
}

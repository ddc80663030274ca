package store

import (
	"hash/crc32"

	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Once makes any write safe to repeat. It runs write, whose calls on the store that it is given form
// one transaction, and keeps the receipt that write returns for a day. A later call with the same
// key returns that receipt instead, and true.
//
// request is whatever tells this write from another: the same key with another request fails with
// [ErrIDConflict]. A receipt should hold ids and counts only, since a purge does not erase it.
//
// write must use only the store that it is given, and return the error of any call that fails.
// If it deletes and the disk is full, it runs again after a rollback.
func (s *Store) Once(
	key string, request [][]byte, write func(*Store) (receipt []byte, err error),
) (receipt []byte, repeated bool, err error) {
	if err := checkID("the idempotency key", key); err != nil {
		return nil, false, err
	}
	var sum uint32
	for _, part := range request {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	sum &= 0xffff // enough to catch a mistake, and little to test guesses against after a redaction
	receipt, err = update(s, func(tx *tx) (receipt []byte, err error) {
		expired := tx.seconds() - day
		same := true
		tx.query(`SELECT request, receipt FROM receipts WHERE key = ? AND at > ? ORDER BY seq`, func(r sqlite.Row) {
			repeated, same, receipt = true, r.Int(0) == int64(sum), append(receipt, r.Bytes(1)...)
		}, key, expired)
		if !same {
			return nil, ErrIDConflict.With("the idempotency key %q was used for another request; use a new key for each write", key)
		} else if repeated {
			return receipt, nil
		}
		if receipt, err = write(&Store{s.database, tx}); err != nil {
			return nil, err
		}
		// Each write clears a few of the oldest receipts, so that an idle store needs no timer for them.
		tx.exec(`DELETE FROM receipts WHERE seq IN (SELECT seq FROM receipts ORDER BY seq LIMIT 4) AND at <= ?`, expired)
		for _, part := range parts(receipt) {
			tx.exec(`INSERT INTO receipts (key, at, request, receipt) VALUES (?, ?, ?, ?)`, key, tx.seconds(), int64(sum), part)
		}
		return receipt, nil
	})
	return receipt, repeated, err
}

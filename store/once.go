package store

import (
	"hash/crc32"
	"slices"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/replica"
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
	receipt, err = update(s, func(tx *tx) (receipt []byte, err error) {
		if receipt, repeated, err = tx.findReceipt(key, request); repeated || err != nil {
			return receipt, err
		}
		if receipt, err = write(s.inside(tx)); err != nil {
			return nil, err
		}
		tx.saveReceipt(key, checksumOf(request), receipt)
		return receipt, nil
	})
	return receipt, repeated, err
}

func checksumOf(request [][]byte) int64 {
	var sum uint32
	for _, part := range request {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	return int64(sum)
}

// findReceipt returns what a write with a key answered, if there was one.
func (tx *tx) findReceipt(key string, request [][]byte) (receipt []byte, found bool, err error) {
	if err := chat.CheckID("the idempotency key", key); err != nil {
		return nil, false, err
	}
	var sum int64
	tx.Query(`SELECT request, receipt FROM receipts WHERE key = ? AND at > ? ORDER BY seq`, func(r sqlite.Row) {
		found, sum, receipt = true, r.Int(0), append(receipt, r.Bytes(1)...)
	}, key, tx.clock.Seconds()-receiptSeconds)
	if found && sum != noChecksum && sum != checksumOf(request) {
		return nil, true, ErrIDConflict.With("the idempotency key %q was used for another request; use a new key for each write", key)
	}
	return receipt, found, nil
}

const (
	receiptSeconds = chat.Day
	// noChecksum stands in a receipt for that of any request.
	noChecksum = -1
)

func (tx *tx) saveReceipt(key string, checksum int64, receipt []byte) {
	// Each write clears a few of the oldest receipts, so that an idle store needs no timer for them.
	tx.Exec(`DELETE FROM receipts WHERE seq IN (SELECT seq FROM receipts ORDER BY seq LIMIT 4) AND at <= ?`, tx.clock.Seconds()-receiptSeconds)
	for _, part := range parts(receipt) {
		tx.Exec(`INSERT INTO receipts (key, at, request, receipt) VALUES (?, ?, ?, ?)`, key, tx.clock.Seconds(), checksum, part)
	}
}

// forgetChecksums is a step of an erasure: the checksum of the request that wrote a text could confirm a guess at it.
// The receipts that have one are always the newest, so each step takes the oldest of those, and reports whether any are left.
func (tx *tx) forgetChecksums(rows int) (more bool) {
	done := tx.Int(`SELECT min(seq) - 1 FROM receipts`)
	for most := tx.Int(`SELECT max(seq) FROM receipts`); done < most; { // a binary search for the last that has none
		if middle := (done + most + 1) / 2; tx.Int(`SELECT request FROM receipts WHERE seq >= ? ORDER BY seq LIMIT 1`, middle) == noChecksum {
			done = middle
		} else {
			most = middle - 1
		}
	}
	if first := tx.Int(`SELECT min(seq) FROM receipts WHERE seq > ?`, done); first != 0 {
		tx.Exec(`UPDATE receipts SET request = ?1, receipt = iif(substr(key, 1, 1) = ?4, x'', receipt) WHERE seq >= ?2 AND seq < ?2 + ?3`,
			noChecksum, first, rows, patchReceiptMark)
		more = tx.Int(`SELECT max(seq) FROM receipts`) >= first+int64(rows)
	}
	return more
}

// parts cuts data into at least one piece, each small enough for a row, and between the entries of a [replica.Seen].
func parts(data []byte) [][]byte {
	if len(data) == 0 {
		return [][]byte{{}}
	}
	return slices.Collect(slices.Chunk(data, limits.PartBytes/replica.SeenBytes*replica.SeenBytes))
}

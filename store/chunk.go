package store

import (
	"github.com/chatkeep/chatkeep/internal/blob"
	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// pack stores the large stretches of a message's body as chunks, and returns what is left.
func (tx *tx) pack(message int64, body string) string {
	packed := blob.Pack(body, func(hash, data string) {
		if tx.Int(`SELECT 1 FROM chunks WHERE hash = ?`, sqltx.Blob(hash)) == 0 {
			tx.Exec(`INSERT INTO chunks (hash, data) VALUES (?, ?)`, sqltx.Blob(hash), sqltx.Blob(data))
		}
	})
	if !blob.IsPacked(packed) {
		return packed
	}
	for hash := range blob.Hashes(packed) {
		tx.Exec(`INSERT OR IGNORE INTO chunk_refs (message, hash) VALUES (?, ?)`, message, sqltx.Blob(hash))
	}
	return packed
}

func (r reader) Unpack(packed string) string {
	if !blob.IsPacked(packed) {
		return packed
	}
	if build.Full && limits.Capped() {
		size := 0
		for hash := range blob.Hashes(packed) {
			size += r.ChunkSize(hash)
		}
		limits.MakeRoom(size)
	}
	return blob.Unpack(packed, r.ChunkSize, r.AppendChunk)
}

func (r reader) ChunkSize(hash string) int {
	return int(r.Int(`SELECT length(data) FROM chunks WHERE hash = ?`, sqltx.Blob(hash)))
}

func (r reader) AppendChunk(dst []byte, hash string) []byte {
	before := len(dst)
	r.Query(`SELECT data FROM chunks WHERE hash = ?`, func(row sqlite.Row) { dst = append(dst, row.Bytes(0)...) }, sqltx.Blob(hash))
	if len(dst) == before {
		r.Damaged("chunk %x is missing", hash)
	}
	return dst
}

// withChunksReleased drops the references of messages, runs rewrite, which may make some again, and then
// drops the chunks that nothing refers to. An erasure leaves that to its later steps.
func (tx *tx) withChunksReleased(messages []int64, rewrite func()) {
	hashes := tx.Texts(`DELETE FROM chunk_refs WHERE message IN (SELECT value FROM json_each(?)) RETURNING hash`, sqltx.Numbers(messages))
	rewrite()
	for _, hash := range hashes {
		if tx.erased {
			tx.Exec(`INSERT OR IGNORE INTO chunk_refs (message, hash) VALUES (?, ?)`, noMessage, sqltx.Blob(hash))
		} else {
			tx.dropChunk(hash)
		}
	}
}

// dropChunk deletes a chunk if nothing refers to it.
func (tx *tx) dropChunk(hash string) {
	tx.Exec(`DELETE FROM chunks WHERE hash = ?1 AND NOT EXISTS (SELECT 1 FROM chunk_refs WHERE hash = ?1)`, sqltx.Blob(hash))
}

package store

import (
	"cmp"
	"slices"

	"github.com/chatkeep/chatkeep/internal/jsonpatch"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// grown returns a draft's body with its logged patches, and their progress, which is 0 if it has none.
func (tx *tx) grown(seq int64, body string) (string, progress) {
	var patches [][]byte
	var reached progress
	tx.query(`SELECT progress, part, ops FROM draft_patches WHERE message = ? ORDER BY progress, part`, func(r sqlite.Row) {
		if reached = progress(r.Int(0)); r.Int(1) == 0 {
			patches = append(patches, nil)
		}
		patches[len(patches)-1] = append(patches[len(patches)-1], r.Bytes(2)...)
	}, seq)
	if patches == nil {
		return body, 0
	}
	doc := jsonpatch.New(body)
	for _, patch := range patches {
		ops, err := parseOps(rawjson.View(patch))
		for _, op := range ops {
			err = cmp.Or(err, doc.Apply(op))
		}
		if err != nil {
			damaged("a patch to the draft in row %d does not apply: %v", seq, err)
		}
	}
	return doc.String(), reached
}

// currentBody is [tx.body] with a draft's logged patches.
func (tx *tx) currentBody(m *row) string {
	body := tx.body(m.seq)
	if m.progress.open() {
		body, _ = tx.grown(m.seq, body)
	}
	return body
}

// currentVersions is [tx.storedVersions] with a draft's logged patches.
func (tx *tx) currentVersions(m *row) []version {
	bodies := tx.storedVersions(m)
	if last := &bodies[len(bodies)-1]; m.progress.open() {
		if body, reached := tx.grown(m.seq, tx.unpack(last.body)); reached != 0 {
			last.body, last.progress = body, reached
		}
	}
	return bodies
}

// foldDrafts writes the logged patches of every draft into its body, so that code that changes rows
// need not know of the log. It does nothing in a transaction that only reads.
func (tx *tx) foldDrafts() {
	if tx.folded || !tx.writing {
		return
	}
	tx.folded = true
	var drafts []row
	var sessionIDs []string
	tx.query(`
		SELECT `+rowColumns+`, (SELECT id FROM sessions WHERE key = session) FROM messages
		WHERE seq IN (SELECT message FROM draft_patches)`,
		func(r sqlite.Row) {
			var m row
			c := m.scan(r)
			drafts, sessionIDs = append(drafts, m), append(sessionIDs, c.text())
		})
	var unsettled []string
	for i, was := range drafts {
		m := &drafts[i]
		tx.replaceBodies(m, tx.opened(tx.currentVersions(m)))
		tx.exec(`DELETE FROM draft_patches WHERE message = ?`, m.seq)
		// The counts follow the bodies. This is no change that anyone need hear of: the patches were.
		if s := tx.find(sessionIDs[i]); s.followBody(&was, m) {
			tx.saveDerived(s)
		} else {
			unsettled = append(unsettled, s.ID)
		}
	}
	for _, id := range slices.Compact(unsettled) {
		s := tx.find(id)
		tx.recountTree(s)
		tx.saveDerived(s)
	}
}

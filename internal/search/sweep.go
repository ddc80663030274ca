package search

import (
	"slices"

	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/postings"
	"github.com/chatkeep/chatkeep/internal/sqltx"
)

// Many messages leave the index in two stages. Their seqs are noted when their rows are deleted, after which no
// search can show them. Then each part that had some is swept once, a few blocks at a time.

// sweepMark starts [part.toSweep], to tell a sweep from the first block, whose term is "", from no sweep.
const sweepMark = ">"

// Forget notes that the rows with some rising seqs are being deleted. They stay in the index until [Index.Sweep].
func (x *Index) Forget(seqs []int64) {
	if seqs = x.indexedOf(seqs); len(seqs) == 0 {
		return
	}
	note := func(p *part, seqs []int64) {
		x.tx.Exec(`REPLACE INTO search_erased VALUES (?, ?, ?)`, p.id, seqs[0], sqltx.Numbers(seqs))
		p.toSweep = sweepMark
	}
	x.eachOwner(messageShelf, seqs, note)
	for _, p := range x.catalog().parts[longShelf] {
		if _, has := slices.BinarySearch(seqs, p.first); has {
			note(p, []int64{p.first})
		}
	}
	x.saveCatalog()
}

// forgotten returns the messages that a part has yet to be swept of.
func (x *Index) forgotten(p *part) postings.Set {
	return postings.SetOf(x.numbers(nil, `SELECT seqs FROM search_erased WHERE part = ?`, p.id))
}

// Sweep takes forgotten messages out of about so many pages, and reports whether any were waiting.
func (x *Index) Sweep(pages int) (swept bool) {
	const pageBytes = 4096
	blocks := max(pages/(limits.IndexBlockBytes/pageBytes+1), 1)
	x.resetIfOutdated()
	for _, parts := range x.catalog().parts {
		for _, p := range parts {
			if p.toSweep != "" && blocks > 0 {
				blocks, swept = blocks-x.sweep(p, blocks), true
			}
		}
	}
	if swept {
		x.saveCatalog()
	}
	return swept
}

// sweep goes on through a part for at most n blocks, and returns how many it read.
func (x *Index) sweep(p *part, n int) int {
	drop := x.forgotten(p)
	blocks, next := x.blocksFrom(p, p.toSweep[len(sweepMark):], n)
	for _, b := range blocks {
		x.rewriteBlock(p, b, drop, nil)
	}
	if p.toSweep = sweepMark + next; len(blocks) < n {
		x.endSweep(p)
	}
	return len(blocks)
}

func (x *Index) endSweep(p *part) {
	if p.toSweep != "" {
		p.toSweep = ""
		x.tx.Exec(`DELETE FROM search_erased WHERE part = ?`, p.id)
	}
}

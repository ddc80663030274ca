package store

import "github.com/chatkeep/chatkeep/internal/jsonpatch"

// streams has the drafts that this process has seen grow, by seq. After a crash it is empty, which
// is what marks them as interrupted.
type streams map[int64]stream

type stream struct {
	session  int64
	client   string
	at       int64 // in Unix microseconds
	progress progress
	// doc is the body at that progress, so that the next patch can be checked without reading it.
	doc *jsonpatch.Document
}

const streamPatience = 30e6 // microseconds

func (all *streams) keep(seq int64, st stream) {
	if *all == nil {
		*all = streams{}
	}
	if _, known := (*all)[seq]; !known {
		all.drop(func(old stream) bool { return st.at-old.at > streamPatience })
	}
	(*all)[seq] = st
}

func (all streams) drop(gone func(stream) bool) {
	for seq, st := range all {
		if gone(st) {
			delete(all, seq)
		}
	}
}

// doubt forgets the bodies, which a failed write may have left ahead of the table, or an erasure behind it.
func (all streams) doubt() {
	for seq, st := range all {
		st.doc = nil
		all[seq] = st
	}
}

func (tx *tx) draftState(seq int64, p progress) Draft {
	if !p.open() {
		return ""
	}
	if st, known := tx.streams[seq]; known && tx.micros-st.at <= streamPatience {
		return Streaming
	}
	return Interrupted
}

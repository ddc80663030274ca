package store

import (
	"cmp"
	"iter"
	"slices"

	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// SessionIDs returns up to limit ids that sort after another, in order. It includes the trash.
func (s *Store) SessionIDs(after string, limit int) ([]string, error) {
	return view(s, func(tx *tx) ([]string, error) {
		return tx.texts(`SELECT id FROM sessions WHERE id > ? ORDER BY id LIMIT +?`, after, limit), nil
	})
}

// Snapshot is one session as it was at one moment. It holds no transaction open. Large bodies are
// read as they are reached, so iterating fails if the session is purged or redacted meanwhile.
type Snapshot struct {
	// Record is the session's header, without rows.
	Record Record
	// Session is the session as [Store.Session] returns it.
	Session Session

	store     *Store
	all, live []*node
	bodies    map[*node][]version // packed
	drafts    map[*node]Draft
}

// Snapshot reads a session, from the trash too.
func (s *Store) Snapshot(id string) (*Snapshot, error) {
	return view(s, func(tx *tx) (*Snapshot, error) {
		found, err := tx.readable(id)
		if err != nil {
			return nil, err
		}
		e := tx.edit(found)
		snap := &Snapshot{
			Record: e.header(), Session: found.Session, store: s, drafts: map[*node]Draft{},
			all: slices.Clone(e.nodes), live: e.layOut(e.tree.head).live(), bodies: make(map[*node][]version, len(e.nodes)),
		}
		snap.Record.Session.LastActive, snap.Record.redactions = 0, tx.redactions(id)
		slices.SortFunc(snap.all, compareAges)
		tx.query(`SELECT seq, body FROM messages WHERE session = ?`, func(r sqlite.Row) {
			n := e.node(r.Int(0))
			snap.bodies[n] = []version{{stamp: n.revisedStamp, progress: n.progress, content: content{body: r.Text(1)}}}
		}, found.key)
		for _, n := range e.nodes {
			if n.revision > 1 || n.progress.open() {
				snap.bodies[n] = tx.currentVersions(&n.row)
				snap.drafts[n] = tx.draftState(n.seq, n.progress)
			}
		}
		return snap, nil
	})
}

// header returns a session's own fields and its overlays as a record.
func (e *edit) header() Record {
	r := e.session.header()
	for _, o := range e.overlays {
		r.Compactions = append(r.Compactions, Compaction{
			ID: o.id, Through: o.throughID, Lifted: o.lifted, stamp: o.stamp, liftedStamp: o.liftedStamp,
		})
	}
	return r
}

func (s *session) header() Record {
	r := Record{Session: s.Session, Stamps: new(s.stamps), forked: s.forked, trashReason: s.trashReason}
	r.Session.HeadID = cmp.Or(s.headWanted, s.HeadID)
	r.Session.setUsage(s.base)
	return r
}

// record returns the row with its bodies, as a [Record] holds it.
func (m *row) record(bodies []version) Row {
	return Row{
		ID: m.id, ParentID: m.parentID, Timestamp: m.timestamp, Body: rawjson.Bytes(bodies[len(bodies)-1].body), Removed: m.removed,
		CompactionID: m.compactionID, OriginID: m.origin,
		stamp: m.stamp, removedStamp: m.removedStamp, home: m.home, redacted: m.redacted, outlives: m.outlives, bodies: bodies,
	}
}

// unpacked returns bodies with their chunks.
func (snap *Snapshot) unpacked(bodies []version) ([]version, error) {
	if !slices.ContainsFunc(bodies, func(v version) bool { return isPacked(v.body) }) {
		return bodies, nil
	}
	bodies, err := view(snap.store, func(tx *tx) ([]version, error) {
		whole := slices.Clone(bodies)
		for i := range whole {
			whole[i].body = tx.unpack(whole[i].body)
		}
		return whole, nil
	})
	if ErrCorrupt.Is(err) {
		err = AsError(err).With("session %q was purged or redacted while it was being read, or else %v", snap.Session.ID, err)
	}
	return bodies, err
}

// Rows yields every row with all its revisions, in an order that is the same on every device.
func (snap *Snapshot) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for _, n := range snap.all {
			if n.id == gapID {
				continue
			}
			bodies, err := snap.unpacked(snap.bodies[n])
			if err != nil {
				yield(Row{}, err)
				return
			}
			m := n.record(bodies)
			m.State = n.state
			if !yield(m, nil) {
				return
			}
		}
	}
}

// Messages yields the live transcript or, with all, the messages of every state, parents first.
func (snap *Snapshot) Messages(all bool) iter.Seq2[Message, error] {
	nodes := snap.live
	if all {
		nodes = snap.all
	}
	return func(yield func(Message, error) bool) {
		for _, n := range nodes {
			bodies, err := snap.unpacked(snap.bodies[n][len(snap.bodies[n])-1:])
			if err != nil {
				yield(Message{}, err)
				return
			}
			m := Message{
				ID: n.id, OriginID: n.origin, Role: n.role, Timestamp: n.timestamp, Revision: n.revision, State: n.state,
				Draft: snap.drafts[n], Body: rawjson.Bytes(bodies[0].body),
			}
			if n.parent != nil {
				m.ParentID = n.parent.id
			}
			if !yield(m, nil) {
				return
			}
		}
	}
}

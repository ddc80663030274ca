package store

import (
	"cmp"
	"iter"
	"slices"

	"github.com/chatkeep/chatkeep/internal/blob"
	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/sqltx"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// SessionIDs returns up to limit ids that sort after another, in order. It includes the trash.
// On the hub of an encrypted account, this and [Store.Snapshot] give what stands for the sessions in a backup.
func (s *Store) SessionIDs(after string, limit int) ([]string, error) {
	return callEvenIfEncrypted(s, reading, func(tx *tx) ([]string, error) {
		if build.Full && tx.state().keyID != "" {
			return tx.encryptedIDs(after, limit), nil
		}
		return tx.Texts(`SELECT id FROM sessions WHERE id > ? ORDER BY id LIMIT +?`, after, limit), nil
	})
}

// Snapshot is one session as it was at one moment. It holds no transaction open, and only the first few bodies.
// The others are read as they are reached, so iterating fails if the session is purged or redacted meanwhile.
type Snapshot struct {
	// Record is the session's header, without rows.
	Record Record
	// Session is the session as [Store.Session] returns it.
	Session Session

	store *Store
	key   int64
	// all has the rows, oldest first, and live the places among them of the live transcript.
	all  []rowMark
	live []int32
	// held has, by their seqs, the rows that were read at the start: the first few, and the open drafts.
	held map[int64]*snapshotRow
	// encryptedRows replaces all of those on the hub of an encrypted account.
	encryptedRows iter.Seq2[Row, error]
}

// rowMark is what may change in a row. With it, a row that is read later is put back as it was.
type rowMark struct {
	seq                        int64
	revisedStamp, removedStamp Stamp
	// size is about what the row takes in memory, without its chunks.
	size                    int32
	state                   uint8
	removed, redacted, open bool
}

// snapshotRow is a row with its packed bodies.
type snapshotRow struct {
	transcript.Row
	// hangsFrom is the id of its parent, which may be the gap.
	hangsFrom string
	bodies    []transcript.Revision
	draft     Draft
}

// Snapshot reads a session, from the trash too.
func (s *Store) Snapshot(id string) (*Snapshot, error) {
	return callEvenIfEncrypted(s, reading, func(tx *tx) (*Snapshot, error) {
		if build.Full && tx.state().keyID != "" {
			return s.encryptedSnapshot(tx, id)
		}
		found, err := tx.readable(id)
		if err != nil {
			return nil, err
		}
		r := reader{tx}
		snap := &Snapshot{Record: replica.HeaderOf(found, r.Overlays(found, 0), r.redactions(id)), Session: found.Session, store: s, key: found.Key}
		snap.Session.Metadata, snap.Session.Tags = slices.Clone(found.Metadata), slices.Clone(found.Tags)
		snap.mark(tx, found)
		first := snap.page(0, true)
		for _, mark := range snap.all[len(first):] {
			if mark.open { // its patches cannot be told apart later
				first = append(first, mark)
			}
		}
		snap.held, err = snap.read(tx, first)
		return snap, err
	})
}

// mark notes every row, and the order of the live ones.
func (snap *Snapshot) mark(tx *tx, s *transcript.Session) {
	const rowBytes = 400
	snap.all = make([]rowMark, 0, min(max(s.StoredCount, 0), 1<<20))
	after := map[int64]int64{} // the place of the live row that follows each seq, from 1
	tx.Query(`
		SELECT seq, iif(revised_stamp, revised_stamp, stamp), removed_stamp,
			length(body) + iif(revision > 1, (SELECT total(length(body)) FROM revisions WHERE message = seq), 0),
			state, removed, redacted, progress, prev
		FROM messages WHERE session = ? ORDER BY stamp, id`,
		func(r sqlite.Row) {
			c := sqltx.Columns{Row: r}
			mark := rowMark{
				c.Int(), c.Stamp(), c.Stamp(), int32(min(c.Float(), 1<<30)) + rowBytes,
				uint8(c.Int()), c.Bool(), c.Bool(), transcript.Progress(c.Int()).Open(),
			}
			if snap.all = append(snap.all, mark); chat.StateOf(int64(mark.state)) == Live {
				after[c.Int()] = int64(len(snap.all))
			}
		}, s.Key)
	var last int64
	for len(snap.live) < len(after) && after[last] != 0 {
		place := after[last] - 1
		snap.live, last = append(snap.live, int32(place)), snap.all[place].seq
	}
	if last == s.LastLive && len(snap.live) == s.MessageCount {
		return
	}
	// The links are only a cache, and their damage must not stop an export.
	places := map[int64]int64{}
	for place, mark := range snap.all {
		places[mark.seq] = int64(place)
	}
	snap.live = nil
	for _, n := range tx.rules().Open(s).Live() {
		snap.live = append(snap.live, int32(places[n.Seq]))
	}
}

// page returns the marks that are read together, from a place among all the rows or among the live ones.
func (snap *Snapshot) page(from int, all bool) (marks []rowMark) {
	for size := 0; from < snap.count(all) && size <= limits.SnapshotBytes; from++ {
		marks = append(marks, snap.at(from, all))
		size += int(marks[len(marks)-1].size)
	}
	return marks
}

func (snap *Snapshot) count(all bool) int {
	if all {
		return len(snap.all)
	}
	return len(snap.live)
}

func (snap *Snapshot) at(place int, all bool) rowMark {
	if !all {
		place = int(snap.live[place])
	}
	return snap.all[place]
}

// read returns some rows as they were, by their seqs. It passes over those that the snapshot holds.
func (snap *Snapshot) read(tx *tx, marks []rowMark) (map[int64]*snapshotRow, error) {
	rows, seqs := make(map[int64]*snapshotRow, len(marks)), make([]int64, len(marks))
	for i, mark := range marks {
		seqs[i] = mark.seq
	}
	// A purged session's rows outlast it for a while.
	tx.Query(`SELECT `+rowAndBody+` FROM messages m WHERE +session = (SELECT key FROM sessions WHERE key = ?1) AND seq`+amongValues, func(r sqlite.Row) {
		m := new(snapshotRow)
		c := scanRow(&m.Row, r)
		m.hangsFrom, m.bodies = c.Text(), []transcript.Revision{revisionOf(m.RevisedStamp, m.Progress, c.Text())}
		m.ParentID, rows[m.Seq] = cmp.Or(m.ParentID, m.hangsFrom), m
	}, snap.key, sqltx.Numbers(seqs))
	for _, mark := range marks {
		if m := rows[mark.seq]; snap.held[mark.seq] != nil {
			continue
		} else if m == nil || !m.putBack(tx, mark) {
			return nil, ErrStale.With("session %q was purged, redacted or merged while it was being read; start again", snap.Session.ID)
		} else if m.hangsFrom == "" && m.ParentSeq != 0 {
			tx.Damaged("session %q refers to row %d, which it does not have", snap.Session.ID, m.ParentSeq)
		}
	}
	return rows, nil
}

// putBack reads the row's other bodies, and makes it as it was. It reports false if that row is gone.
func (m *snapshotRow) putBack(tx *tx, was rowMark) bool {
	if m.Revision > 1 || m.Progress.Open() {
		m.bodies = reader{tx}.Revisions(&m.Row)
	}
	if was.open {
		m.draft = tx.draftState(m.Seq, m.Progress)
	}
	if m.RevisedStamp != was.revisedStamp {
		m.bodies = slices.DeleteFunc(m.bodies, func(v transcript.Revision) bool { return v.Stamp > was.revisedStamp })
		if m.Revision = len(m.bodies); m.Revision == 0 || m.bodies[m.Revision-1].Stamp != was.revisedStamp {
			return false
		}
		m.Role = tx.rules().Whole(m.bodies[m.Revision-1:])[0].Role
	}
	m.State, m.Removed, m.RemovedStamp = chat.StateOf(int64(was.state)), was.removed, was.removedStamp
	return m.Redacted == was.redacted
}

// each calls yield with every row, or every live one, and its whole bodies: all of them, or only the last.
func (snap *Snapshot) each(all, revisions bool, yield func(*snapshotRow, []transcript.Revision) bool) error {
	var page map[int64]*snapshotRow
	for place := range snap.count(all) {
		seq := snap.at(place, all).seq
		m := cmp.Or(snap.held[seq], page[seq])
		if m == nil {
			_, err := view(snap.store, func(tx *tx) (_ any, err error) {
				page, err = snap.read(tx, snap.page(place, all))
				return nil, err
			})
			if m = page[seq]; err != nil {
				return err
			}
		}
		bodies := m.bodies
		if !revisions {
			bodies = bodies[len(bodies)-1:]
		}
		if bodies, err := snap.unpacked(bodies); err != nil || !yield(m, bodies) {
			return err
		}
	}
	return nil
}

// unpacked returns bodies with their chunks.
func (snap *Snapshot) unpacked(bodies []transcript.Revision) (_ []transcript.Revision, err error) {
	if !slices.ContainsFunc(bodies, func(v transcript.Revision) bool { return blob.IsPacked(v.Body) }) {
		return bodies, nil
	}
	bodies, err = view(snap.store, func(tx *tx) ([]transcript.Revision, error) {
		whole := slices.Clone(bodies)
		for i := range whole {
			whole[i].Body = reader{tx}.Unpack(whole[i].Body)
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
	if snap.encryptedRows != nil {
		return snap.encryptedRows
	}
	return func(yield func(Row, error) bool) {
		err := snap.each(true, true, func(n *snapshotRow, bodies []transcript.Revision) bool {
			m := replica.RowOf(&n.Row, bodies)
			m.State, m.Body = n.State, slices.Clone(m.Body)
			return n.ID == transcript.GapID || yield(m, nil)
		})
		if err != nil {
			yield(Row{}, err)
		}
	}
}

// Messages yields the live transcript or, with all, the messages of every state, parents first.
func (snap *Snapshot) Messages(all bool) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		err := snap.each(all, false, func(n *snapshotRow, bodies []transcript.Revision) bool {
			return yield(Message{
				ID: n.ID, ParentID: n.hangsFrom, OriginID: n.Origin, Role: n.Role, Timestamp: n.Timestamp, Revision: n.Revision,
				State: n.State, Draft: n.draft, Body: []byte(bodies[0].Body),
			}, nil)
		})
		if err != nil {
			yield(Message{}, err)
		}
	}
}

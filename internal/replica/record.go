package replica

import (
	"cmp"
	"encoding/json"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// Record is a session with everything stored under it: the unit of import, export and sync.
// A reader of another tool's files leaves every stamp zero, and the store works them out.
type Record struct {
	// Session gives the session's own fields, and HeadID the end of the live branch ("" for none).
	// LastActive is when the source last changed the session. The token counts and the cost are
	// those that no message's "usage" accounts for. Other counts, Preview and Version are ignored.
	Session chat.Session
	// Rows are the messages in every state, parents before children.
	Rows []Row
	// Compactions are the overlays, oldest first.
	Compactions []Compaction
	// Partial says that the session comes in several records. A parent may then be in an earlier
	// one, and the head or the end of a compaction in a later one.
	Partial bool
	// FormerID is the id that an earlier release gave this record, if that was another. An import
	// goes on using it in a store that knows it, so that the chat is not there twice.
	FormerID string
	// Corrects says that an earlier release may have stored this record with other times or parents.
	// An import then replaces those.
	Corrects bool

	// Stamps is nil unless the record came from a store.
	Stamps *chat.Stamps

	keyStamps   transcript.KeyStamps
	forked      bool
	trashReason string
	redactions  []transcript.Redaction
	// The rest travels only in a sync.
	trashSeen Seen
	decisions []Decision
	// absent says that the sender does not offer the session, only what has been deleted of it.
	absent bool
	// onlyHead says that it is an [AppendsHeader], expired that the session has expired on the sender, and
	// note that it came as a [NoteEntry]. None of them is in its line.
	onlyHead, expired, note bool
	// malformed is why one of its lines could not be read.
	malformed error
}

// Row is a stored message in a [Record].
type Row struct {
	ID       string
	ParentID string // "" for a root
	// Timestamp is in Unix seconds. In a record without stamps, zero takes the parent's or the session's start.
	Timestamp float64
	// Body is a JSON object with a "role", without "id", "timestamp" or the keys that the store reports.
	Body    json.RawMessage
	Removed bool
	// Incomplete says that the source names files that it lacks. An import then keeps the body that it has.
	Incomplete bool
	// CompactionID marks a summary row. A compaction's first is a child of its Through, and each other of the one before.
	CompactionID string
	OriginID     string
	// State is for the reader of an export. An import works it out again.
	State chat.State

	stamp, removedStamp, knownRedaction chat.Stamp
	home                                string
	redacted                            bool
	// bodies has every body, oldest first, once the row has stamps. The last is Body.
	bodies []transcript.Revision
	// carried has, in a sync, the compactions that end at this row. A header that listed them would grow with the session.
	carried []Compaction
}

// Compaction is an overlay: its summary rows, if any, stand in for the path up to Through.
type Compaction struct {
	ID      string `json:"id"`
	Through string `json:"through"` // a message id
	// Summary lists the summary rows in a page of messages. A [Record] marks the rows instead.
	Summary []string `json:"summary"`
	// Lifted says that the compaction was undone.
	Lifted bool `json:"lifted"`

	stamp, liftedStamp chat.Stamp
}

// HeaderOf returns a session's own fields, its compactions and its redactions as a record without rows.
func HeaderOf(s *transcript.Session, overlays []transcript.OverlayRow, redactions []transcript.Redaction) Record {
	r := Record{Session: s.Session, Stamps: new(s.Stamps), keyStamps: s.KeyStamps, forked: s.Forked, trashReason: s.TrashReason, redactions: redactions}
	r.Session.HeadID, r.Session.LastActive = cmp.Or(s.HeadWanted, s.HeadID), 0
	transcript.SetUsage(&r.Session, s.BaseUsage)
	r.Compactions = compactionsOf(overlays)
	return r
}

// Carry has a row take the compactions that end at it through a sync.
func Carry(m *Row, overlays []transcript.OverlayRow) { m.carried = compactionsOf(overlays) }

func compactionsOf(overlays []transcript.OverlayRow) (list []Compaction) {
	for _, o := range overlays {
		list = append(list, Compaction{ID: o.ID, Through: o.ThroughID, Lifted: o.Lifted, stamp: o.Stamp, liftedStamp: o.LiftedStamp})
	}
	return list
}

func (c Compaction) overlay() transcript.OverlayRow {
	return transcript.OverlayRow{ID: c.ID, ThroughID: c.Through, Stamp: c.stamp, Lifted: c.Lifted, LiftedStamp: c.liftedStamp}
}

// RowOf returns a stored row with its bodies, as a [Record] holds it. Its Body refers to the last of them.
func RowOf(m *transcript.Row, bodies []transcript.Revision) Row {
	return Row{
		ID: m.ID, ParentID: m.ParentID, Timestamp: m.Timestamp, Body: rawjson.Bytes(bodies[len(bodies)-1].Body), Removed: m.Removed,
		CompactionID: m.CompactionID, OriginID: m.Origin,
		stamp: m.Stamp, removedStamp: m.RemovedStamp, home: m.Home, redacted: m.Redacted, knownRedaction: m.KnownRedaction, bodies: bodies,
	}
}

// row is the reverse of [RowOf], without the bodies.
func (m *Row) row() transcript.Row {
	return transcript.Row{
		ID: m.ID, ParentID: m.ParentID, Stamp: m.stamp, Timestamp: m.Timestamp, Origin: m.OriginID, Home: m.home,
		CompactionID: m.CompactionID, Removed: m.Removed, RemovedStamp: m.removedStamp, Redacted: m.redacted, KnownRedaction: m.knownRedaction,
	}
}

// RedactionsIn returns a record's redactions. They may reach other sessions, so the store applies them before [Merge].
func RedactionsIn(r *Record) []transcript.Redaction { return r.redactions }

// origin returns the fields that are set when a session starts, and never change.
func origin(f *chat.Session) chat.Session {
	return chat.Session{ID: f.ID, Source: f.Source, SessionKey: f.SessionKey, ParentSessionID: f.ParentSessionID, StartedAt: f.StartedAt}
}

type namedStamp struct {
	name  string
	stamp *chat.Stamp
}

func stampFields(t *chat.Stamps) []namedStamp {
	return []namedStamp{
		{"title", &t.Title}, {"model", &t.Model}, {"system_prompt", &t.SystemPrompt}, {"metadata", &t.Metadata},
		{"archived", &t.Archived}, {"pinned", &t.Pinned}, {"end", &t.End}, {"trash", &t.Trash}, {"head", &t.Head},
		{"folder", &t.Folder},
	}
}

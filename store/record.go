package store

import "encoding/json"

// Record is a session with everything stored under it: the unit of import and export.
type Record struct {
	// Session gives the session's own fields, and HeadID the end of the live branch ("" for none).
	// LastActive is when the source last changed the session. The token counts and the cost are
	// those that no message's "usage" accounts for. Other counts, Preview and Version are ignored.
	Session Session
	// Rows are the messages in every state, parents before children.
	Rows []Row
	// Compactions are the overlays, oldest first.
	Compactions []Compaction
}

// Row is a stored message in a [Record].
type Row struct {
	ID       string
	ParentID string // "" for a root
	// Timestamp is in Unix seconds. Zero takes the parent's, or the session's start.
	Timestamp float64
	// Body is a JSON object with a "role", without "id", "timestamp" or the keys that the store reports.
	Body    json.RawMessage
	Removed bool
}

// Compaction is an overlay in a [Record]: its summary rows stand in for the path up to Through.
type Compaction struct {
	ID      string `json:"id"`
	Through string `json:"through"` // a message id
	// Summary lists the rows that stand in, each a child of the one before and the first of Through.
	// It may be empty.
	Summary []string `json:"summary"`
	// Lifted says that the compaction was undone.
	Lifted bool `json:"lifted"`
}

// Outcome says what importing a [Record] did.
type Outcome struct {
	Status Status
	// Added counts the rows that were new.
	Added int
	// Reason says why a record was [Skipped].
	Reason string
	// Deleted says that it was skipped because the user had deleted it, and not for being invalid.
	Deleted bool
}

// Status is the kind of an [Outcome].
type Status int

// What can become of an imported session.
const (
	Imported  Status = iota // it was new
	Merged                  // it was known, and gained or changed something
	Unchanged               // it was known in full
	Skipped                 // it is invalid, or the user has deleted it
)

// ImportOptions adjusts [Store.Import].
type ImportOptions struct {
	// RestoreDeleted brings back sessions that the user has trashed or purged.
	RestoreDeleted bool
}

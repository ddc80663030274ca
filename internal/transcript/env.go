package transcript

import (
	"hash/fnv"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Env is all that the rules can reach.
type Env struct {
	Read  Reader
	Clock *Clock
}

// Reader gives the rules what is stored. Bodies may be large, so they are read only when needed.
// No method writes, and none returns on a failure.
type Reader interface {
	// Rows returns a session's rows in the order of their seqs.
	Rows(s *Session) []*Node
	// Tail is Rows for just the tail that holds the head and some messages, or nil. See [Env.OpenTail].
	Tail(s *Session, ids []string) []*Node
	// Named is Rows for those with exactly some ids, and Redacted for those that have been redacted.
	Named(s *Session, ids []string) []*Node
	Redacted(s *Session) []*Node
	// Branches is Rows for the rewound and removed children of a row or, with 0, for such roots.
	Branches(s *Session, parent int64) []*Node
	// Paths is Rows for some ends, the summary rows of some compactions, and their ancestors, from a seq on.
	Paths(s *Session, from int64, ends []int64, compactionIDs []string) []*Node
	// Floor returns the greatest ThroughSeq of a laid compaction up to a bound, after skipping so many, or 0.
	Floor(s *Session, bound int64, skip int) int64
	// Overlays returns compactions in the order of [CompareOverlays]: those that end at a floor or later, those as
	// new as one that ends at the floor, and those whose end is missing. With 0, that is all of them.
	Overlays(s *Session, floor int64) []OverlayRow
	// NamedOverlays is Overlays for those with some ids.
	NamedOverlays(s *Session, ids []string) []OverlayRow
	// Versions returns the row with an id, and then the rows that are versions of it, oldest first.
	Versions(s *Session, id string) []*Node
	// FirstVersion returns the first of those, or nil.
	FirstVersion(s *Session, id string) *Node
	// PackedBody returns a row's newest body as it is stored, without a draft's logged patches.
	PackedBody(seq int64) string
	// Revisions returns a row's bodies, oldest first, with a draft's logged patches. They may be packed,
	// and their Content has only the body.
	Revisions(m *Row) []Revision
	// Unpack puts the chunks of a packed body in place.
	Unpack(body string) string
	// Redaction returns that of a message. Its stamp is 0 if there is none.
	Redaction(name MessageName) Redaction
	// Damaged reports that the rows contradict one another, and does not return.
	Damaged(format string, args ...any)
}

// Clock gives one transaction its time, its ids and its places in the store's sequence.
type Clock struct {
	// Micros is the time in Unix microseconds.
	Micros int64
	NewID  func() string
	// NextSeq takes the next number of the sequence that orders every write.
	NextSeq func() int64

	stamped bool
}

// Seconds is the time in Unix seconds.
func (c *Clock) Seconds() float64 { return float64(c.Micros) / 1e6 }

// Stamp returns a stamp newer than any in the session.
func (c *Clock) Stamp(s *Session) chat.Stamp {
	if !c.stamped && s.NewestStamp > chat.Stamp(c.Micros+1e6) {
		// While the stamps are ahead of the clock, two devices would count on from them to the same values.
		s.NewestStamp += chat.Stamp(HashID(c.NewID()) % 100_000)
	}
	s.NewestStamp, c.stamped = max(s.NewestStamp+1, chat.Stamp(c.Micros)), true
	return s.NewestStamp
}

// LatestStamp is the latest that another device's change may have. Each write adds to the newest stamp,
// so one near [chat.MaxStamp] would end all writing.
func (c *Clock) LatestStamp() chat.Stamp {
	const century = 100 * 365 * chat.Day * 1e6
	return chat.Stamp(c.Micros + century)
}

// Observe has a session's later stamps come after that of an erasure, unless that is absurd.
func (c *Clock) Observe(s *Session, erasure chat.Stamp) {
	if erasure <= c.LatestStamp() {
		s.NewestStamp = max(s.NewestStamp, erasure)
	}
}

// HashID returns the 64-bit FNV-1a hash of an id. Records of deletions store it.
func HashID(id string) uint64 {
	hash := fnv.New64a()
	hash.Write(rawjson.Bytes(id))
	return hash.Sum64()
}

package replica

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/rawjson"
	"github.com/chatkeep/chatkeep/internal/transcript"
)

// Seen is what a deleter had of a session: for the hash of each message's id, which of its bodies.
// A deletion covers that and nothing else. It holds no text.
type Seen map[uint64][]seenBody

type seenBody struct {
	stamp    chat.Stamp
	progress transcript.Progress
}

// SeenBytes is the size of one body's entry, encoded.
const SeenBytes = 20

// Add records one body of a message.
func (s Seen) Add(messageID string, stamp chat.Stamp, progress transcript.Progress) {
	hash := transcript.HashID(messageID)
	s[hash] = append(s[hash], seenBody{stamp, progress})
}

// AddAll records all that another deleter had.
func (s Seen) AddAll(other Seen) {
	for hash, bodies := range other {
		s[hash] = append(s[hash], bodies...)
	}
}

func (s Seen) hasID(messageID string) bool {
	return len(s) > 0 && s[transcript.HashID(messageID)] != nil
}

// unseen returns the bodies of a message that were not seen. A redacted row has nothing to see. An
// imported body counts as seen with its message, since each export of it gives it another stamp.
func (s Seen) unseen(messageID string, redacted bool, bodies []transcript.Revision) []transcript.Revision {
	if !s.hasID(messageID) {
		return bodies
	}
	had := s[transcript.HashID(messageID)]
	return slices.DeleteFunc(slices.Clone(bodies), func(v transcript.Revision) bool {
		return redacted || v.Stamp < chat.FirstOwnStamp ||
			slices.ContainsFunc(had, func(b seenBody) bool { return b.stamp == v.Stamp && b.progress >= v.Progress })
	})
}

// Encode returns the form that is stored and synced.
func (s Seen) Encode() string {
	messages := make([]string, 0, len(s))
	for hash, bodies := range s {
		encoded := make([]byte, 0, len(bodies)*SeenBytes)
		for _, v := range bodies {
			encoded = binary.BigEndian.AppendUint64(encoded, hash)
			encoded = binary.BigEndian.AppendUint64(encoded, uint64(v.stamp))
			encoded = binary.BigEndian.AppendUint32(encoded, uint32(v.progress))
		}
		messages = append(messages, rawjson.View(encoded))
	}
	slices.Sort(messages) // which is by hash
	return strings.Join(messages, "")
}

// DecodeSeen is the reverse of [Seen.Encode].
func DecodeSeen(encoded string) Seen {
	s := Seen{}
	for b := rawjson.Bytes(encoded); len(b) >= SeenBytes; b = b[SeenBytes:] {
		hash := binary.BigEndian.Uint64(b)
		s[hash] = append(s[hash], seenBody{chat.Stamp(binary.BigEndian.Uint64(b[8:])), transcript.Progress(binary.BigEndian.Uint32(b[16:]))})
	}
	return s
}

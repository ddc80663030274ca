package replica

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/internal/blob"
	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/chat"
	"github.com/chatkeep/chatkeep/internal/limits"
	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// syncVersion is that of the protocol. Both sides must speak the same.
const syncVersion = 2

// Envelope is a request or a reply: a first line with these fields, then a batch, then a last line.
type Envelope struct {
	// Exchange pairs a reply with its request.
	Exchange string
	// Hub and Mark say which store the hub is, and how far its history is known to go. A request
	// has what the client last heard.
	Hub  string
	Mark Mark
	// Pull is where to send from in a request, and where to ask from next in a reply.
	Pull Cursor
	// Want lists the chunks that the other side's last batch lacked. In a reply, that batch was not taken.
	Want []string

	// History is the identity of the first hub of those that have replaced one another after a wipe.
	History string
	// More says, in a reply, that the hub has more to send and, in a request, that the refill goes on.
	More bool

	// Refill, in a request, says that the batch is part of the first upload since the link began or was reset.
	Refill bool
	// Resend, in a request, names sessions that the hub should send again, whole. In the reply to a move's
	// first step, it names those in the hub's trash. An encrypted session goes by its [HubsID].
	Resend []string
	// Tag, in a request, marks the messages that it brings, so that they are not sent back.
	Tag int64

	// The rest is in a reply only. Reset says that the hub is not as the client knew it, and took nothing.
	Reset     bool
	Account   string
	Restarted bool
	// Blocked has the sessions that the hub could not take or could not read.
	Blocked []BlockedSession
	// Stale says that an encrypted batch was not taken: its sender must pull first, or start its move again.
	Stale bool

	// KeyID, in a request, is the key id that the account is to have. In a reset, it is the one that it has.
	KeyID string
	// Move is set in a request that uploads under a new key.
	Move Move

	Batch
	// Encrypted, if not nil, travels in the batch's place.
	Encrypted *EncryptedBatch
}

// Move is one step of moving an account to a new key.
type Move struct {
	ID string
	// Step numbers the move's requests, and Taken is the last that the hub is known to have taken.
	Step, Taken int64
	// Finish says that the device has now sent all that it holds.
	Finish bool
}

// Mark is a position in the hub's sequence, with the epoch that vouches for it.
type Mark struct {
	Epoch    string
	Position int64
}

// GenerationSize is how many positions an account has under each key. A plain one has the first so many.
const GenerationSize = 1 << 40

// IsEmpty reports whether nothing had been written to the hub.
func (m Mark) IsEmpty() bool { return m.Position%GenerationSize == 0 }

// Encode returns the envelope as it travels.
func (e *Envelope) Encode() []byte {
	size := 512
	for body := range e.bodies {
		size += len(*body) + 256
	}
	for _, data := range e.Chunks {
		size += len(data)*4/3 + 32
	}
	w := rawjson.Begin(make([]byte, 0, size))
	w.String("type", "sync")
	w.Int("version", syncVersion)
	w.OmitZero()
	w.String("exchange", e.Exchange)
	w.String("hub", e.Hub)
	w.String("epoch", e.Mark.Epoch)
	w.Int("position", e.Mark.Position)
	w.Int("after", e.Pull.After)
	w.Int("part", int64(e.Pull.Part))
	w.String("want", base64Of(strings.Join(e.Want, "")))
	w.Int("tag", e.Tag)
	w.Bool("reset", e.Reset)
	w.String("account", e.Account)
	w.Bool("restarted", e.Restarted)
	w.Bool("more", e.More)
	w.String("history", e.History)
	w.Bool("refill", e.Refill)
	w.Bool("encrypted", e.Encrypted != nil)
	w.String("key_id", e.KeyID)
	w.Bool("stale", e.Stale)
	w.String("move", e.Move.ID)
	w.Int("step", e.Move.Step)
	w.Int("taken", e.Move.Taken)
	w.Bool("finish", e.Move.Finish)
	rawjson.Objects(&w, "resend", e.Resend, func(w *rawjson.Writer, id string) { w.String("id", id) })
	rawjson.Objects(&w, "blocked", e.Blocked, func(w *rawjson.Writer, b BlockedSession) {
		w.String("id", b.SessionID)
		w.String("reason", b.Reason)
	})
	out := append(w.End(), '\n')
	if build.Full && e.Encrypted != nil {
		out = append(e.Encrypted.appendTo(out), '\n')
	}
	for i := range e.records {
		r := &e.records[i]
		out = append(r.AppendHeader(out), '\n')
		for j := range r.Rows {
			out = append(r.Rows[j].AppendJSON(out), '\n')
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(e.Chunks)) {
		w := rawjson.Begin(out)
		w.String("type", "chunk")
		w.String("data", base64Of(e.Chunks[hash]))
		out = append(w.End(), '\n')
	}
	return append(out, lastLine...)
}

const lastLine = `{"type":"end"}` + "\n"

// IsEncrypted reports whether an encoded envelope has an encrypted batch, and so is not text.
func IsEncrypted(data []byte) bool {
	first, _, _ := strings.Cut(rawjson.View(data), "\n")
	return rawjson.Member(first, "encrypted") == "true"
}

func refuse(format string, args ...any) error {
	return chat.ErrInvalid.With("the sync message was refused: "+format, args...)
}

// DecodeHead reads an envelope's first line, and returns what follows that. An encrypted batch is left empty.
func DecodeHead(data []byte) (e *Envelope, rest string, err error) {
	first, rest, _ := strings.Cut(rawjson.View(data), "\n")
	f := rawjson.Read(first, 0)
	if f.String("type") != "sync" {
		return nil, "", refuse("it starts with %.40q, so the other side is not chatkeep", first)
	}
	if version := f.Count("version"); version != syncVersion {
		// Only a hub gets this far: a device is never answered in another version than it asked in.
		older := "the hub"
		if version < syncVersion {
			older = "this device"
		}
		return nil, "", refuse("the device has protocol version %d and the hub %d; upgrade chatkeep on %s. Nothing is lost meanwhile", version, syncVersion, older)
	}
	text := func(key string) string { return readLabel(f, key) }
	e = &Envelope{
		Exchange: text("exchange"), Hub: text("hub"), Mark: Mark{text("epoch"), f.Count("position")},
		Pull: Cursor{f.Count("after"), int(f.Count("part"))}, Tag: f.Count("tag"),
		Reset: f.Bool("reset"), Account: text("account"), Restarted: f.Bool("restarted"), More: f.Bool("more"),
		History: text("history"), Refill: f.Bool("refill"), Batch: Batch{Chunks: map[string]string{}},
		KeyID: text("key_id"), Stale: f.Bool("stale"), Move: Move{text("move"), f.Count("step"), f.Count("taken"), f.Bool("finish")},
	}
	for r := range f.Objects("resend") {
		e.Resend = append(e.Resend, readLabel(r, "id"))
	}
	for b := range f.Objects("blocked") {
		e.Blocked = append(e.Blocked, BlockedSession{readLabel(b, "id"), readLabel(b, "reason")})
	}
	for hash := range slices.Chunk([]byte(f.Base64("want")), sha256.Size) {
		e.Want = append(e.Want, string(hash))
	}
	if f.Bool("encrypted") {
		e.Encrypted = new(EncryptedBatch)
	}
	if f.Err() != nil {
		return nil, "", refuse("%v", f.Err())
	}
	return e, rest, nil
}

// Decode is the reverse of [Envelope.Encode]. The result refers to data.
func Decode(data []byte) (*Envelope, error) {
	e, rest, err := DecodeHead(data)
	if err != nil {
		return nil, err
	}
	rest, whole := strings.CutSuffix(rest, lastLine)
	if !whole {
		return nil, refuse("it was cut off")
	}
	if e.Move.ID != "" && e.Encrypted == nil {
		return nil, refuse("a move needs an encrypted batch")
	} else if build.Full && e.Encrypted != nil {
		if e.Encrypted, err = decodeEncrypted(strings.TrimSuffix(rest, "\n")); err != nil {
			return nil, refuse("%v", err)
		}
		return e, nil
	}
	for entries := 1; rest != ""; entries++ {
		line := rest[:cmp.Or(rawjson.IndexByte(rest, '\n')+1, len(rest))]
		if rest = rest[len(line):]; entries > 2*limits.BatchEntries+limits.BatchChunkBytes/blob.MarkBytes+1 || len(e.records) > limits.BatchEntries {
			return nil, chat.ErrTooLarge.With("the sync message was refused: it has more lines than a batch may")
		}
		if err := e.decodeLine(line); err != nil {
			return nil, refuse("line %d: %v", entries+1, err)
		}
	}
	return e, nil
}

func readLabel(f *rawjson.Reader, key string) string {
	if chat.CheckLabel(key, f.String(key), chat.MaxLabelBytes) != nil {
		f.Fail(key, "is too long, or holds a control character")
	}
	return strings.Clone(f.String(key))
}

func (e *Envelope) decodeLine(line string) error {
	switch {
	case strings.HasPrefix(line, `{"type":"message"`) && e.records != nil:
		r := &e.records[len(e.records)-1]
		if m, err := ParseRow(line); err != nil {
			r.malformed = err // which blocks just this session
		} else {
			r.Rows = append(r.Rows, m)
		}
		return nil
	case strings.HasPrefix(line, `{"type":"session"`):
		r, err := ParseHeader(line)
		e.records = append(e.records, r)
		return err
	case strings.HasPrefix(line, `{"type":"chunk"`):
		f := rawjson.Read(line, 0)
		data := f.Base64("data")
		if len(data) == 0 || len(data) > limits.ChunkBytes {
			f.Fail("data", "is empty or too long")
		}
		e.Chunks[blob.Hash(data)] = data
		return f.Err()
	}
	return chat.ErrInvalid.With("it is not a session, one of its messages, or a chunk")
}

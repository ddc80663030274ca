package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/chatkeep/chatkeep/internal/replica"
	"github.com/chatkeep/chatkeep/internal/streams"
	"github.com/chatkeep/chatkeep/internal/transcript"
	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Store is an open chat history.
type Store struct {
	*database
	ctx sqlite.Context
	// within is set in the view that [Store.Once] hands out, whose calls join one transaction.
	within *tx
	// limits is set in a view from [Store.WithLimits].
	limits *Limits
}

// database is one connection, and what the store remembers between its transactions.
type database struct {
	// busy is the lock on all that follows. It is a channel, so that a context can end the wait.
	busy chan struct{}
	// waiting hands a write to the goroutine that has the lock.
	waiting chan waitingWrite
	conn    sqlite.Conn // nil once closed
	readers *readers    // nil if the engine has no more connections
	// now and due are in Unix microseconds. A time.Time here would link its formatting into the module.
	now   func() int64
	newID func() string

	due      int64 // what NextDue last found
	dueKnown bool
	// emptyingUntil is the time until which an [Emptying] is taken to be under way.
	emptyingUntil int64
	// checkpointAt is when the log is to be copied into the database file, or 0.
	checkpointAt int64
	// epoch is what this run last recorded as a hub, and syncRun where it stands as a client.
	epoch   replica.Mark
	syncRun syncRun
	ciphers cipherCache
	// mayRefuse says that the last look found the store closed by [Store.Erase], or an encrypted account's hub.
	mayRefuse bool
	streams   streams.Tracker
	replays   map[int64]replay // by the message's seq
	// recentRedactions has those that this process carried out.
	recentRedactions map[transcript.MessageName]transcript.Redaction
}

// Options adjusts [Open]. The zero value is right outside tests.
type Options struct {
	// Now is the clock.
	Now func() time.Time
	// NewID makes an id that has never been made before.
	NewID func() string
	// Exclusive says that no other process can have the database open, as in a browser or a Durable Object.
	// The store then writes nothing that only another process would read.
	Exclusive bool
}

// Open makes a store of conn, which it sets up if empty and migrates if older. It refuses a
// database from a newer release or another program. The store owns conn, and closes it on failure.
func Open(conn sqlite.Conn, opts *Options) (*Store, error) {
	var o Options
	if opts != nil { // a generic function would link the formatting of times into the module, through the type of Now
		o = *opts
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.NewID == nil {
		o.NewID = randomID
	}
	s := &Store{ctx: uninterrupted{}, database: &database{
		busy: make(chan struct{}, 1), waiting: make(chan waitingWrite), conn: conn, now: func() int64 { return o.Now().UnixMicro() }, newID: o.NewID,
		streams: streams.Tracker{Shared: !o.Exclusive}, replays: map[int64]replay{},
	}}
	if err := s.migrate(); err != nil {
		_ = conn.Close() // the first failure is the one that matters
		return nil, err
	}
	if !o.Exclusive {
		s.readers = newReaders(conn)
	}
	return s, nil
}

// WithContext returns a view of the store whose calls end when ctx does, whether they are waiting or working.
// Such a call changes nothing, and fails with an [ErrUnavailable] that also matches the context's error.
// A call that has committed runs to its end, and the search index keeps any progress that it has made.
// Closing either store closes both.
func (s *Store) WithContext(ctx context.Context) *Store {
	return &Store{database: s.database, ctx: ctx, within: s.within, limits: s.limits}
}

// Close releases the database, once the calls that are running have returned. It is safe to repeat.
func (s *Store) Close() error {
	if s.within != nil {
		return errors.New("store: Close inside a transaction")
	}
	s.busy <- struct{}{}
	defer s.unlock()
	if s.conn == nil {
		return nil
	}
	if s.streams.Published() { // if this fails, the others find out in half a minute
		_, _ = s.run(uninterrupted{}, true, func(tx *tx) error { s.streams.Withdraw(&tx.Tx); return nil })
	}
	s.readers.close()
	conn := s.conn
	s.conn = nil
	return conn.Close()
}

// randomID has 80 random bits. The generator is ChaCha8, which the runtime seeds from the system:
// https://go.dev/blog/chacha8rand. An id is no secret, and crypto/rand would enlarge the module.
func randomID() string {
	const digits = "0123456789abcdefghjkmnpqrstvwxyz"
	var id [16]byte
	for i := range id {
		id[i] = digits[rand.IntN(len(digits))]
	}
	return string(id[:])
}

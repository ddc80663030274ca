package store

import (
	"crypto/rand"
	"encoding/base32"
	"errors"
	"sync"
	"time"

	"github.com/chatkeep/chatkeep/store/sqlite"
)

// Store is an open chat history.
type Store struct {
	*database
	// within is set in the view that [Store.Once] hands out, whose calls join one transaction.
	within *tx
}

// database is what all views of a store share.
type database struct {
	mu    sync.Mutex
	conn  sqlite.Conn // nil once closed
	now   func() time.Time
	newID func() string

	due      time.Time // what NextDue last found
	dueKnown bool
	// epoch is what this run last recorded as a hub, and conversation where it stands as a client.
	epoch        mark
	conversation conversation
	// closed is what the table last said.
	closed  bool
	streams streams
}

// Options adjusts [Open]. The zero value is right outside tests.
type Options struct {
	// Now is the clock.
	Now func() time.Time
	// NewID makes an id that has never been made before.
	NewID func() string
}

// Open makes a store of conn, which it sets up if empty and migrates if older. It refuses a
// database from a newer release or another program. The store owns conn, and closes it on failure.
func Open(conn sqlite.Conn, opts *Options) (*Store, error) {
	s := &Store{database: &database{conn: conn, now: time.Now, newID: randomID}}
	if opts != nil && opts.Now != nil {
		s.now = opts.Now
	}
	if opts != nil && opts.NewID != nil {
		s.newID = opts.NewID
	}
	if err := s.migrate(); err != nil {
		_ = conn.Close() // the first failure is the one that matters
		return nil, err
	}
	return s, nil
}

// Close releases the database. It is safe to repeat.
func (s *Store) Close() error {
	if s.within != nil {
		return errors.New("store: Close inside a transaction")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		return nil
	}
	conn := s.conn
	s.conn = nil
	return conn.Close()
}

var idEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

func randomID() string {
	var id [10]byte
	_, _ = rand.Read(id[:]) // never fails
	return idEncoding.EncodeToString(id[:])
}

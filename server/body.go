package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
)

const (
	// roomBytes is how much the large bodies that are in memory at once may hold.
	roomBytes = 4 * api.MaxRequestBytes
	// A body of smallBytes needs no room, so that chat goes on during an import.
	smallBytes  = 64 << 10
	waitForRoom = 20 * time.Second

	// A body has leastTime to travel, and a second more for each leastRate bytes.
	leastTime = 30 * time.Second
	leastRate = 64 << 10
)

var errTooLarge = store.ErrTooLarge.With(`a request may hold at most 25 MiB; send it in parts, or load a large file with "chatkeep import"`)

func deadline(bytes int64) time.Time {
	return time.Now().Add(leastTime + time.Duration(bytes/leastRate)*time.Second)
}

// mostBytes is how large a request's body may turn out to be.
func mostBytes(r *http.Request) int64 {
	if r.ContentLength < 0 {
		return api.MaxRequestBytes
	}
	return r.ContentLength
}

// takeRoom waits until the request's body may be read, and refuses one that declares too great a length.
func (s *Server) takeRoom(r *http.Request) (release func(), err error) {
	size := mostBytes(r)
	if size > api.MaxRequestBytes {
		return nil, errTooLarge
	} else if size <= smallBytes {
		return func() {}, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), waitForRoom)
	defer cancel()
	if s.room.Acquire(ctx, size) != nil {
		return nil, tryLater{store.ErrUnavailable.With("too many large bodies are under way; try again"), 5 * time.Second}
	}
	return func() { s.room.Release(size) }, nil
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength == 0 {
		return nil, nil // net/http already watches this connection, and would take a deadline for a hang-up
	}
	_ = http.NewResponseController(w).SetReadDeadline(deadline(mostBytes(r))) // not every writer has one
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, api.MaxRequestBytes))
	switch _, over := errors.AsType[*http.MaxBytesError](err); {
	case over:
		return nil, errTooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, store.ErrUnavailable.With("the body came too slowly; send less at once")
	case err != nil:
		return nil, store.ErrInvalid.With("the request's body did not arrive whole: %v", err)
	}
	return body, nil
}

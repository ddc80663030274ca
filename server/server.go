// Package server serves a store over HTTP: the API behind a bearer token, and the dashboard.
//
//	srv, err := server.New(st, server.Options{Token: token})
//	...
//	go srv.Upkeep(ctx)
//	err = http.ListenAndServe("127.0.0.1:8787", srv)
package server

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
)

// Options configures a [Server].
type Options struct {
	// Token is what every /api request must carry as "Authorization: Bearer TOKEN". It is required.
	Token string
	// Site holds the dashboard's files, which are served without the token. It may be nil.
	Site fs.FS
	// Now is the store's clock, if it was given one.
	Now func() time.Time
	// Log hears of failures that no caller does. The default is [slog.Default].
	Log *slog.Logger
}

// Server is an [http.Handler]. It does not close the store.
type Server struct {
	store *store.Store
	api   *api.Handler
	token [sha256.Size]byte
	site  fs.FS
	now   func() time.Time
	log   *slog.Logger
	wrote chan struct{}
}

// New returns a server for st.
func New(st *store.Store, opts Options) (*Server, error) {
	if opts.Token == "" || strings.ContainsFunc(opts.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token must be printable ASCII without spaces, so that a header can carry it")
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	return &Server{
		store: st,
		api:   api.New(st),
		token: sha256.Sum256([]byte(opts.Token)),
		site:  opts.Site,
		now:   opts.Now,
		log:   cmp.Or(opts.Log, slog.Default()),
		wrote: make(chan struct{}, 1),
	}, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if r.URL.Path == "/api" || strings.HasPrefix(r.URL.Path, "/api/") {
		s.serveAPI(w, r)
	} else {
		s.serveSite(w, r)
	}
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if r.Method == http.MethodOptions {
		w.WriteHeader(http.StatusNoContent) // a CORS preflight has no token; this answer allows no origin
		return
	}
	if !s.authorized(r) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		send(w, r, api.Failure(errUnauthorized))
		return
	}
	body, err := readBody(w, r)
	if err != nil {
		send(w, r, api.Failure(err))
		return
	}
	if r.Method != http.MethodGet {
		defer s.noteWrite()
	}
	send(w, r, s.api.Handle(api.Request{
		Method:         r.Method,
		Target:         r.URL.RequestURI(),
		IdempotencyKey: r.Header.Get("Idempotency-Key"),
		Body:           body,
	}))
}

// authorized compares hashes, so that the time taken tells neither the token nor its length.
func (s *Server) authorized(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	sum := sha256.Sum256([]byte(strings.TrimLeft(token, " ")))
	return subtle.ConstantTimeCompare(sum[:], s.token[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

var (
	errUnauthorized = &store.Error{Code: "unauthorized", Detail: `send this server's token as "Authorization: Bearer TOKEN"`}
	errTooLarge     = store.ErrTooLarge.With(`a request may hold at most 25 MiB; send it in parts, or load a large file with "chatkeep import"`)
)

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > api.MaxRequestBytes {
		return nil, errTooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, api.MaxRequestBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, errTooLarge
	}
	if err != nil {
		return nil, store.ErrInvalid.With("the request's body did not arrive whole: %v", err)
	}
	return body, nil
}

// send runs a response to its end, or until the caller hangs up. Progress is not sent:
// fetch hides 1xx responses.
func send(w http.ResponseWriter, r *http.Request, step api.Response) {
	defer func() {
		if step.Rest != nil {
			step.Rest.Close()
		}
	}()
	started := false
	for {
		switch {
		case step.Status == api.StatusProgress:
		case started && step.Status != http.StatusOK:
			panic(http.ErrAbortHandler) // a stream that ended cleanly would pass for a whole one
		default:
			if !started {
				w.Header().Set("Content-Type", step.ContentType)
				w.WriteHeader(step.Status)
				started = true
			}
			if _, err := w.Write(step.Body); err != nil {
				return
			}
		}
		if step.Rest == nil {
			return
		}
		if r.Context().Err() != nil {
			panic(http.ErrAbortHandler)
		}
		step = step.Rest.Next()
	}
}

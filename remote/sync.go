package remote

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/chatkeep/chatkeep/internal/response"
	"github.com/chatkeep/chatkeep/internal/retry"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
)

const (
	// checkInterval is how soon Follow notices a write to the store, which may be another process's.
	checkInterval = 50 * time.Millisecond
	// maxSyncReply is more than the largest batch takes in base64.
	maxSyncReply = 64 << 20
)

// SyncOptions adjust [Client.Sync] and [Client.Follow].
type SyncOptions struct {
	// Consent lets the store leave the hub, account or database that it has synced with, and upload everything
	// to this one. It holds for the first exchange only. Set it only after asking the user.
	Consent bool
	// Key, MoveFrom and Plaintext say how the sync is encrypted, as in [store.SyncOptions].
	Key, MoveFrom string
	Plaintext     bool
	// Upkeep runs [store.Store.Tend] once the store has caught up, so that it sees what other devices have
	// done, and again whenever it falls due. A failure of it ends the sync. Leave it unset
	// if the program runs upkeep itself.
	Upkeep bool
	// Progress, if set, is called after each exchange. An error from it ends the sync.
	Progress func(store.SyncProgress) error
}

// Sync exchanges changes between a store and the hub until both have them all. After a failure, the next
// call goes on where this one stopped. A store runs one sync at a time.
//
// It fails with [store.ErrNeedsConfirmation], before uploading anything, if the store has synced with another
// hub, account or database. It fails with [store.ErrBlocked], once all else has synced, if some session cannot.
func (c *Client) Sync(ctx context.Context, st *store.Store, o SyncOptions) error {
	return c.newSyncer(st, o, true).run(ctx)
}

// Follow syncs a store with the hub whenever either changes, through outages of any length. It returns the
// context's error when that ends. It returns earlier only when a person must act: the sync needs consent or a key,
// the account is closed, the hub refuses [Options.Token], or the address has never answered as a hub does.
// Blocked sessions do not end it; [store.SyncProgress] counts them.
func (c *Client) Follow(ctx context.Context, st *store.Store, o SyncOptions) error {
	return c.newSyncer(st, o, false).run(ctx)
}

// A syncer carries out the plans of a [retry.Policy] for one call of Sync or Follow.
type syncer struct {
	*Client
	SyncOptions
	store  *store.Store
	policy *retry.Policy

	// clock is the moment up to which the policy has been told of the time.
	clock time.Time
	// bearer is the token of the attempt under way.
	bearer string
	// failure is the last step's error, or nil if it succeeded.
	failure error
	tended  bool

	news     chan announcement
	stopFeed func()
}

func (c *Client) newSyncer(st *store.Store, o SyncOptions, once bool) *syncer {
	policy := retry.New(retry.Options{Once: once, FailFast: true, CanRefresh: c.options.TokenFunc != nil})
	policy.Asked(o.Consent)
	return &syncer{Client: c, SyncOptions: o, store: st, policy: policy, clock: time.Now(), news: make(chan announcement)}
}

func (s *syncer) run(ctx context.Context) (err error) {
	defer s.listen(ctx, false)
	for err == nil && ctx.Err() == nil {
		s.tick()
		plan := s.policy.Next()
		s.listen(ctx, plan.Listen)
		switch {
		case plan.Action == retry.Stop && plan.Status == retry.Blocked:
			return store.ErrBlocked.With("everything has synced but the sessions that BlockedSessions names")
		case plan.Action == retry.Stop:
			return s.failure
		case plan.Action != retry.Wait:
			err = s.step(ctx, plan)
		case s.failure != nil:
			err = s.options.Pause(ctx, plan.Wait, s.failure)
			s.policy.Elapse(plan.Wait - time.Since(s.clock)) // Pause has the say on when the time is up
		default:
			err = s.idle(ctx, plan.Wait)
		}
	}
	return cmp.Or(ctx.Err(), err)
}

func (s *syncer) tick() {
	now := time.Now()
	s.policy.Elapse(now.Sub(s.clock))
	s.clock = now
}

// step makes one exchange and tells the policy how it went. It returns only an error of upkeep or of Progress.
func (s *syncer) step(ctx context.Context, plan retry.Plan) error {
	p, retryAfter, err := s.exchange(ctx, plan)
	if err != nil {
		s.fail(err, retryAfter)
		return nil
	}
	s.tick()
	s.failure = nil
	s.policy.Replied(retry.Reply{
		Done: p.Done, Streaming: p.Streaming, Blocked: p.Blocked > 0, HubPosition: p.HubPosition,
		Moved: p.Pushed+p.Pulled+p.Trashed+p.Held+p.Erased > 0,
	})
	if p.Done && s.Upkeep && !s.tended {
		if err := s.store.Tend(); err != nil {
			return err
		}
		s.tended, p.Done = true, !s.check() // upkeep may have changed something
	}
	if s.Progress == nil {
		return nil
	}
	return s.Progress(p)
}

func (s *syncer) exchange(ctx context.Context, plan retry.Plan) (p store.SyncProgress, retryAfter time.Duration, err error) {
	previous := s.bearer
	if plan.Action != retry.Continue {
		if s.bearer, err = s.token(ctx, plan.Action == retry.Refresh); err != nil {
			return p, 0, err
		}
	}
	// A new token may be another account's.
	request, err := s.store.SyncRequest(store.SyncOptions{
		URL: s.url, Consent: plan.Consent, Greet: plan.Greet || s.bearer != previous, Key: s.Key, MoveFrom: s.MoveFrom, Plaintext: s.Plaintext,
	})
	if err != nil {
		return p, 0, err
	}
	step, retryAfter := s.send(ctx, api.Request{Method: http.MethodPost, Target: "/api/sync", Body: request}, s.bearer)
	var reply []byte
	for ; step.Status == http.StatusOK; step = step.Rest.Next() {
		if reply = append(reply, step.Body...); step.Rest == nil {
			p, err = s.store.SyncReply(reply)
			return p, 0, err
		} else if len(reply) > maxSyncReply {
			step.Rest.Close()
			return p, 0, store.ErrTooLarge.With("%s sent more than any hub does; check the address", s.url)
		}
	}
	if err = response.Failure(ctx, step); step.Status == http.StatusGone {
		err = fmt.Errorf("the hub at %s is closed, and this database is unchanged; the hub says: %w", s.url, err)
	} else if strings.HasSuffix(err.Error(), "upgrade the older side") { // a hub of 0.1.0 does not say which that is
		err = &response.Error{Status: step.Status, Code: store.ErrInvalid.Code, Detail: "the hub runs chatkeep 0.1.0; upgrade chatkeep on the hub. Nothing is lost meanwhile"}
	}
	return p, retryAfter, err
}

func (s *syncer) fail(err error, retryAfter time.Duration) {
	s.tick()
	s.failure = withRetryAfter(err, retryAfter)
	s.policy.Failed(describe(err, retryAfter), rand.Float64())
}

// idle waits for the hub's next announcement, but at most for d or until the next check of the store.
func (s *syncer) idle(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case a := <-s.news:
		s.policy.Announced(a.position, a.gap)
	case <-time.After(min(d, checkInterval)):
	}
	if s.tended {
		if due, err := s.store.NextDue(); err == nil && !due.IsZero() && due.Before(time.Now()) {
			if err := s.store.Tend(); err != nil {
				return err
			}
		}
	}
	s.check()
	return nil
}

// check tells the policy if the store has changes for the hub or cannot be read, and reports whether it told it anything.
func (s *syncer) check() bool {
	state, err := s.store.SyncState()
	if err != nil {
		s.fail(err, 0)
	} else if state.Pending {
		s.policy.Changed(true, state.Streaming, false)
	}
	return err != nil || state.Pending
}

// listen connects to the hub's change feed, or disconnects.
func (s *syncer) listen(ctx context.Context, on bool) {
	if on && s.stopFeed == nil {
		ctx, cancel := context.WithCancel(ctx)
		var following sync.WaitGroup
		following.Go(func() { s.followFeed(ctx, s.news) })
		s.stopFeed = func() { cancel(); following.Wait() }
	} else if !on && s.stopFeed != nil {
		s.stopFeed()
		s.stopFeed = nil
	}
}

package agent

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/pkg/api"
)

const (
	// followedFlush is how often events are stored while someone reads them from Redis. Otherwise
	// they go with the lease's renewals, since the turn's own client gets them straight from memory.
	followedFlush = 50 * time.Millisecond
	renewRetry    = 500 * time.Millisecond
	writeRetry    = 100 * time.Millisecond
)

var errCancelled = errors.New("the turn was cancelled")

// keeper holds a turn's lease: it renews it, stores the turn's events, and stops the turn when it
// is cancelled or the lease is lost.
type keeper struct {
	store  Sessions
	lease  session.Lease
	stream *Stream // nil when nobody listens
	stop   context.CancelCauseFunc

	mu           sync.Mutex
	safeUntil    time.Time // before this, no other replica can have taken the lease
	failingSince time.Time
	followed     bool
	recording    bool // the turn has events
	lastEvent    int64
	jump         bool
	timer        *time.Timer // of the next renewal; nil unless the lease is being kept
	due          time.Time
	unstored     session.Batch
}

// emit shows an event, and queues it for Redis.
func (k *keeper) emit(e session.Event) {
	if !k.recording && k.stream == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if e = k.number(e); k.recording {
		k.unstored = append(k.unstored, e)
		k.flushSoon()
	}
	if k.stream != nil {
		k.stream.push(e)
	}
}

func (k *keeper) number(e session.Event) session.Event {
	if k.recording {
		k.lastEvent++
		e.ID, e.Jump, k.jump = k.lastEvent, k.jump, false
	}
	return e
}

// detach lets go of the stream, for work that goes on after the caller has its answer.
func (k *keeper) detach() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stream = nil
}

// keep renews the lease until the returned function is called. It uses a timer, because a goroutine
// for each of ten thousand streams would take a tenth of their memory.
func (k *keeper) keep(ctx context.Context, woken signal) (release func()) {
	var renewing sync.Mutex
	k.mu.Lock()
	k.due, k.timer = time.Now().Add(k.lease.Term/3), time.AfterFunc(k.lease.Term/3, func() {
		renewing.Lock()
		defer renewing.Unlock()
		k.beat(ctx)
	})
	k.mu.Unlock()
	stopWatching := k.store.Watch(k.lease.Ref, k.nudge)
	if len(woken) > 0 { // between the lease and this watch
		k.nudge()
	}
	return sync.OnceFunc(func() {
		stopWatching()
		renewing.Lock()
		defer renewing.Unlock()
		k.mu.Lock()
		defer k.mu.Unlock()
		k.timer.Stop()
		k.timer = nil
	})
}

func (k *keeper) beat(ctx context.Context) {
	k.mu.Lock()
	released := k.timer == nil
	k.due = time.Time{}
	k.mu.Unlock()
	if released {
		return
	}
	next := k.lease.Term / 3
	if err := k.renew(ctx, k.lease.Term); err != nil {
		next = min(next, renewRetry)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.renewWithin(next)
}

// nudge asks Redis what has changed. Our own flushes wake us too, and answering those at once
// would undo the batching.
func (k *keeper) nudge() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.followed {
		k.renewWithin(followedFlush)
	} else {
		k.renewWithin(0)
	}
}

func (k *keeper) flushSoon() {
	if k.followed && len(k.unstored) > 0 {
		k.renewWithin(followedFlush)
	}
}

func (k *keeper) renewWithin(d time.Duration) {
	if due := time.Now().Add(d); k.timer != nil && (k.due.IsZero() || due.Before(k.due)) {
		k.due = due
		k.timer.Reset(d)
	}
}

func (k *keeper) renew(ctx context.Context, term time.Duration) error {
	sent, events := time.Now(), k.pending()
	standing, err := k.store.Renew(ctx, k.lease, term, events)
	if err == nil {
		k.mu.Lock()
		for len(k.unstored) > 0 && k.unstored[0].ID <= events.LastID() {
			k.unstored = k.unstored[1:]
		}
		k.mu.Unlock()
	}
	return k.learn(sent, standing, err)
}

// learn acts on the answer to a write that was sent at a time.
func (k *keeper) learn(sent time.Time, standing session.Standing, err error) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case err == nil:
		k.safeUntil, k.failingSince, k.followed = sent.Add(k.lease.Term), time.Time{}, standing.Followed && k.recording
		k.flushSoon()
		if standing.Cancelled {
			k.stop(errCancelled)
		}
	case redisAway(err) && k.failingSince.IsZero():
		k.failingSince = sent
	case !redisAway(err) || sent.Sub(k.failingSince) > k.lease.Term: // until then, a call that is paid for may finish
		k.stop(err)
	}
	return err
}

// verify makes sure of the lease before work that cannot be taken back. It asks Redis only if this
// replica has been paused or cut off.
func (k *keeper) verify(ctx context.Context) error {
	k.mu.Lock()
	safe := time.Now().Before(k.safeUntil)
	k.mu.Unlock()
	if safe {
		return nil
	}
	return k.renew(ctx, k.lease.Term)
}

func (k *keeper) step(ctx context.Context, step session.Step) error {
	var sent time.Time
	var standing session.Standing
	err := k.persist(ctx, func() (err error) {
		sent = time.Now()
		standing, err = k.store.Step(ctx, k.lease, step)
		return err
	})
	return k.learn(sent, standing, err)
}

// finish stores the ending, and only then shows its event. That event is never queued, or a renewal
// could store it first, and a reader be told of an end that is then lost.
func (k *keeper) finish(ctx context.Context, end session.Ending) error {
	k.mu.Lock()
	last := k.number(end.Record.Outcome.Event())
	k.mu.Unlock()
	if k.recording {
		end.Events = append(k.pending(), last)
	}
	err := k.persist(ctx, func() error { return k.store.Finish(ctx, k.lease, end) })
	if err == nil && k.stream != nil {
		k.stream.push(last)
	}
	return err
}

// persist repeats a write for the length of a lease, since what it stores has been paid for.
// Only the end of the drain cuts that short.
func (k *keeper) persist(ctx context.Context, write func() error) error {
	for deadline := time.Now().Add(k.lease.Term); ; time.Sleep(writeRetry) {
		if err := write(); !redisAway(err) || time.Now().After(deadline) || errors.Is(context.Cause(ctx), ErrDraining) {
			return err
		}
	}
}

func (k *keeper) pending() session.Batch {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.unstored[:len(k.unstored):len(k.unstored)]
}

func redisAway(err error) bool {
	return fault.Is(err, api.CodeUnavailable) && !errors.Is(err, session.ErrLeaseLost)
}

package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/line"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/telemetry/logs"
	"github.com/bursar/bursar/pkg/api"
)

// ErrDraining is the answer of a replica that is shutting down.
var ErrDraining = fault.New(api.CodeDraining, "this replica is shutting down; send the request again with the same Idempotency-Key")

// Options is what a Runner works with.
type Options struct {
	Agents   map[string]*Agent
	Sessions Sessions
	Working  WorkingMemory
	LongTerm LongTermMemory
	Meter    *meter.Meter
	Book     *budget.Book

	OnBusy      api.OnBusy
	MaxQueue    int
	MaxInFlight int
	LogMessages bool
	// Observe is called as a request for a turn arrives, and its result as that request ends.
	Observe func(ctx context.Context, in Input) (context.Context, func(session.Outcome, error))
}

// Runner runs the turns of all sessions.
type Runner struct {
	Options
	keptTurns int // in a session's spans: enough for any agent
	queues    line.Lines[session.Ref]

	// life ends when the drain runs out of time.
	life    context.Context
	endLife context.CancelCauseFunc

	mu       sync.Mutex
	draining atomic.Bool
	inFlight int
	work     sync.WaitGroup
}

// NewRunner returns a runner. Drain it before closing the stores.
func NewRunner(o Options) *Runner {
	r := &Runner{Options: o}
	r.life, r.endLife = context.WithCancelCause(context.Background())
	for _, a := range o.Agents {
		r.keptTurns = max(r.keptTurns, a.turnsNeeded())
	}
	return r
}

// Run runs a turn to its end. Once the turn has begun, it no longer depends on ctx: a client that
// hangs up does not abort it, unless its session is temporary.
func (r *Runner) Run(ctx context.Context, in Input) (session.Outcome, error) {
	if err := r.admit(); err != nil {
		return session.Outcome{}, err
	}
	defer r.dismiss()
	return r.serve(ctx, in, nil)
}

// Stream is Run in the background, with the turn's events. A retry gives the ID of the last event
// that it saw, or 0.
func (r *Runner) Stream(ctx context.Context, in Input, lastEventID int64) *Stream {
	stream := newStream(lastEventID)
	if err := r.admit(); err != nil {
		stream.end(err)
		return stream
	}
	go func() {
		defer r.dismiss()
		outcome, err := r.serve(ctx, in, stream)
		if err == nil {
			stream.conclude(outcome)
		}
		stream.end(err)
	}()
	return stream
}

// Complete is one metered call outside any session, under the same bound on load and the same drain
// as a turn. The wall clock cuts it like a turn's.
func (r *Runner) Complete(ctx context.Context, call meter.Call) (meter.Result, error) {
	if err := r.admit(); err != nil {
		return meter.Result{}, err
	}
	defer r.dismiss()
	ctx, stop := r.bound(ctx)
	defer stop(nil)
	policy, began := r.Book.For(call.Payer.Tenant), time.Now()
	call.Payer.Turn = rand.Text()
	ctx, cancel := context.WithTimeoutCause(ctx, policy.TurnLife(call.Payer), errOutOfTime)
	defer cancel()
	result, err := r.Meter.Complete(ctx, call)
	if counter := wallClock(policy, call.Payer, began); errors.Is(err, errOutOfTime) {
		refusal := &meter.Refusal{Violation: outOfTime(policy, call.Payer, began), Payer: call.Payer}
		r.Meter.Report(ctx, refusal)
		return result, refusal
	} else if counter.Passed() && !counter.Capped() {
		violation := counter.Violation(budget.Passed, 0)
		result.Violations, _ = result.Violations.With(violation)
		meter.Warn(ctx, violation)
	}
	return result, err
}

func wallClock(policy *budget.Policy, payer budget.Payer, began time.Time) budget.Counter {
	counter := policy.RequestCounter(budget.WallClockSecondsPerRequest, payer)
	counter.Current = time.Since(began).Milliseconds()
	return counter
}

func outOfTime(policy *budget.Policy, payer budget.Payer, began time.Time) budget.Violation {
	counter := wallClock(policy, payer, began)
	counter.Limit, counter.Mode = policy.TurnLife(payer).Milliseconds(), budget.Hard
	return counter.Violation(budget.Refused, 0)
}

func (r *Runner) admit() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Draining() {
		return ErrDraining
	}
	if r.inFlight >= r.MaxInFlight {
		return fault.New(api.CodeOverloaded, "this replica has %d turns in flight, which is its limit (http.maxTurnsInFlight)", r.inFlight)
	}
	r.inFlight++
	r.work.Add(1)
	return nil
}

func (r *Runner) dismiss() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inFlight--
	r.work.Done()
}

// Draining reports whether Drain has been called.
func (r *Runner) Draining() bool { return r.draining.Load() }

func (r *Runner) serve(ctx context.Context, in Input, stream *Stream) (outcome session.Outcome, err error) {
	ctx, ended := r.Observe(ctx, in)
	defer func() {
		if p := recover(); p != nil { // one turn's bug must not end the others
			logs.From(ctx).Error("a turn panicked", zap.ByteString("stack", debug.Stack()))
			err = fmt.Errorf("panic: %v", p)
		}
		ended(outcome, err)
	}()
	if len(in.models()) == 0 {
		return session.Outcome{}, fault.New(api.CodeForbidden, "this key may use none of the models of the agent %q", in.Agent.Name)
	}
	if outcome, err = r.open(ctx, in, stream); err == nil && outcome.Failure != nil {
		err = outcome.Failure
	}
	return outcome, err
}

// bound returns a context that also ends when the drain runs out of time.
func (r *Runner) bound(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(r.life, func() { cancel(ErrDraining) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}

// Drain refuses new turns and waits for those that are running or queued. When ctx ends, it stops
// them, and leaves them for another replica to resume.
func (r *Runner) Drain(ctx context.Context) {
	r.mu.Lock()
	r.draining.Store(true)
	r.mu.Unlock()
	defer r.endLife(ErrDraining)
	defer context.AfterFunc(ctx, func() { r.endLife(ErrDraining) })()
	r.work.Wait()
}

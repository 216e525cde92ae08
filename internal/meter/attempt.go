package meter

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/telemetry/logs"
)

// run is one Complete.
type run struct {
	*Meter
	Call
	Result
	textSent    bool
	hasFallback bool
	refusal     *Refusal // the first
}

func (r *run) canRestart() bool { return !r.textSent || r.OnRestart != nil }

const (
	firstBackoff = 250 * time.Millisecond
	// longestBackoff is the most that a retry is worth waiting for; past it, a fallback is better.
	longestBackoff = 20 * time.Second
)

func (r *run) retrying(ctx context.Context, m *Model) error {
	bound := m.bound(r.Request)
	for retry := 0; ; retry++ {
		err := r.attempt(ctx, m, &bound)
		failure, failed := errors.AsType[*model.Error](err)
		if !failed {
			return err
		}
		logs.From(ctx).Warn("model call failed", zap.String("model", m.Name), zap.Int("attempt", retry+1), zap.Error(failure))
		backoff := min(firstBackoff<<min(retry, 8), longestBackoff)
		wait := max(backoff/2+rand.N(backoff/2), failure.RetryAfter)
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < wait {
			return err
		}
		if !failure.Retryable || retry >= m.Retries || wait > longestBackoff || !r.canRestart() {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (r *run) attempt(ctx context.Context, m *Model, bound *bound) error {
	grant, err := r.hold(ctx, m, bound)
	if err != nil {
		return err
	}
	// Waiting for room may have outlasted the caller's right to go on.
	if err = context.Cause(ctx); err == nil && r.MayCall != nil {
		err = r.MayCall(ctx)
	}
	if err != nil {
		r.release(ctx, grant.holds)
		return err
	}
	reply, err := r.call(ctx, m, grant)
	charge := m.charge(ctx, r.Call, grant, bound, reply, err)
	r.Reply, r.Model, r.Charge = reply, m, r.Charge.Plus(charge)
	// The provider bills whether or not our caller is still listening.
	r.settle(context.WithoutCancel(ctx), grant, charge, m.overrun(grant, charge))
	if err == nil && reply.Finish == model.FinishLength && grant.lowered != nil {
		r.Shortened = grant.lowered
	}
	return err
}

func (r *run) call(ctx context.Context, m *Model, grant grant) (model.Reply, error) {
	attemptCtx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	// A model that says nothing must leave its fallback some of the caller's time.
	spoke := func() bool { return true }
	if deadline, ok := ctx.Deadline(); ok && r.hasFallback {
		spoke = time.AfterFunc(time.Until(deadline)*2/3, cancel).Stop
		defer spoke()
	}
	var onText func(string)
	if r.OnText != nil {
		if r.textSent {
			r.textSent = false
			r.OnRestart()
		}
		onText = func(text string) {
			if !r.textSent {
				spoke()
			}
			r.textSent = true
			r.OnText(text)
		}
	}
	reply, err := m.Provider.Complete(attemptCtx, m.request(r.Request, grant.outputLimit), onText)
	if err == nil {
		return reply, nil
	}
	failure, known := errors.AsType[*model.Error](err)
	switch {
	case ctx.Err() != nil:
		return reply, &stopped{cause: context.Cause(ctx), unbilled: known && failure.Unbilled}
	case errors.Is(attemptCtx.Err(), context.Canceled):
		return reply, &model.Error{Message: "no answer within two thirds of the time left", Unbilled: known && failure.Unbilled}
	case attemptCtx.Err() != nil:
		return reply, &model.Error{Message: fmt.Sprintf("no answer within %s", m.Timeout), Retryable: true, Unbilled: known && failure.Unbilled}
	case !known:
		return reply, &model.Error{Message: err.Error(), Retryable: true}
	default:
		return reply, failure
	}
}

// stopped is a call that its own caller ended.
type stopped struct {
	cause    error
	unbilled bool
}

func (s *stopped) Error() string { return s.cause.Error() }
func (s *stopped) Unwrap() error { return s.cause }

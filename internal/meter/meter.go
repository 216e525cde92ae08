// Package meter is the only door to a provider. Every attempt is bounded, held, called and settled.
package meter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/line"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/telemetry/logs"
	"github.com/bursar/bursar/pkg/api"
)

// Ledger keeps the counters.
type Ledger interface {
	Hold(ctx context.Context, ask budget.Ask) (budget.Answer, error)
	Settle(ctx context.Context, hold budget.Hold, charge budget.Charge) ([]budget.Counter, error)
}

// Observer hears what the meter does. It must not block.
type Observer interface {
	Settled(ctx context.Context, s Settlement)
	Refused(ctx context.Context, r *Refusal)
}

// Meter is shared by all requests.
type Meter struct {
	ledger    Ledger
	book      *budget.Book
	observers []Observer
	waiters   line.Lines[counterID]
	backlog   *backlog
}

// New returns a meter. Close it to flush the settles that Redis has not yet taken.
func New(ledger Ledger, book *budget.Book, observers ...Observer) *Meter {
	m := &Meter{ledger: ledger, book: book, observers: observers}
	m.backlog = newBacklog(m.record)
	return m
}

// Call is a request, and whom to charge for it.
type Call struct {
	Payer  budget.Payer
	Agent  string
	Models []*Model // tried in order
	// Request's MaxOutputTokens, if set, lowers the model's own.
	Request model.Request
	Known   Known

	// OnText makes the call a stream. OnRestart says that the text so far is void; without it, a
	// call that has sent text is not tried again.
	OnText    func(string)
	OnRestart func()
	// MayCall is asked before each attempt.
	MayCall func(context.Context) error

	// CanShrink promises to come back with a smaller request after ErrTooLong.
	CanShrink bool
	// Optional work takes its whole hold at once or is skipped, and is nobody's refusal.
	Optional bool
}

// Result is what a call came to. Charge covers every attempt, and is set even with an error.
type Result struct {
	Reply      model.Reply
	Model      *Model // of the last attempt
	Charge     budget.Charge
	Violations budget.Violations
	// Shortened is the limit that lowered the output limit, if the answer was then cut.
	Shortened *budget.Violation
	// Counters are the limited ones, as the last settle left them.
	Counters []budget.Counter
}

// Refusal is a call that a hard limit leaves no room for.
type Refusal struct {
	budget.Violation
	Payer   budget.Payer
	Counter budget.Counter
	Window  budget.Window
}

func (r *Refusal) Error() string { return r.Detail() }

// ErrTooLong asks a caller that CanShrink for a smaller request: this one does not fit the model's
// context, or, if it comes with a Refusal, a per-request limit.
var ErrTooLong = errors.New("the request is too long")

// Complete gets a reply from the first model that is affordable and works.
func (m *Meter) Complete(ctx context.Context, call Call) (Result, error) {
	run := &run{Meter: m, Call: call}
	var failures []string
	var lastFailure error
	for _, candidate := range call.Models {
		err := run.retrying(ctx, candidate)
		r, refused := errors.AsType[*Refusal](err)
		failure, failed := errors.AsType[*model.Error](err)
		switch {
		case err == nil:
			if run.refusal != nil {
				fellBack := run.refusal.Violation
				fellBack.Effect = budget.FellBack
				run.Violations, _ = run.Violations.With(fellBack)
			}
			return run.Result, nil
		case refused && r.Scope == budget.Request && call.CanShrink:
			return run.Result, errors.Join(ErrTooLong, r)
		case refused:
			run.refusal = cmp.Or(run.refusal, r)
		case failed && failure.ContextTooLong && call.CanShrink:
			return run.Result, ErrTooLong
		case failed:
			failures, lastFailure = append(failures, fmt.Sprintf("%s: %v", candidate.Name, failure)), failure
		default:
			return run.Result, err
		}
		if !run.canRestart() {
			break
		}
	}
	if run.refusal != nil && run.canRestart() {
		m.refuse(ctx, call, run.refusal)
		return run.Result, run.refusal
	}
	return run.Result, &fault.Error{Code: api.CodeProviderFailed, Message: "every model failed (" + strings.Join(failures, "; ") + ")", Cause: lastFailure}
}

func (m *Meter) refuse(ctx context.Context, call Call, refusal *Refusal) {
	if !call.Optional {
		m.Report(ctx, refusal)
	}
}

// Report tells the observers of a refusal. The limits that are judged outside the ledger use it too.
func (m *Meter) Report(ctx context.Context, refusal *Refusal) {
	logs.From(ctx).Info("refused at a hard limit", limitFields(refusal.Violation)...)
	for _, o := range m.observers {
		o.Refused(ctx, refusal)
	}
}

// Warn logs a soft limit that was passed.
func Warn(ctx context.Context, v budget.Violation) {
	logs.From(ctx).Warn("soft limit passed", limitFields(v)...)
}

func limitFields(v budget.Violation) []zap.Field {
	unit := v.Type.Unit()
	return []zap.Field{
		zap.String("type", string(v.Type)), zap.String("scope", string(v.Scope)),
		zap.String("limit", unit.Decimal(v.Limit)), zap.String("actual", unit.Decimal(v.Actual)),
	}
}

// run is one Complete.
type run struct {
	*Meter
	Call
	Result
	textSent bool
	refusal  *Refusal // the first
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
	var onText func(string)
	if r.OnText != nil {
		if r.textSent {
			r.textSent = false
			r.OnRestart()
		}
		onText = func(text string) {
			r.textSent = true
			r.OnText(text)
		}
	}
	attemptCtx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	reply, err := m.Provider.Complete(attemptCtx, m.request(r.Request, grant.outputLimit), onText)
	if err == nil {
		return reply, nil
	}
	failure, known := errors.AsType[*model.Error](err)
	switch {
	case ctx.Err() != nil:
		return reply, &stopped{cause: context.Cause(ctx), unbilled: known && failure.Unbilled}
	case attemptCtx.Err() != nil:
		return reply, &model.Error{Message: fmt.Sprintf("no answer within %s", m.Timeout), Unbilled: known && failure.Unbilled}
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

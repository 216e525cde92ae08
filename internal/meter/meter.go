// Package meter is the only door to a provider. Every attempt is bounded, held, called and settled.
package meter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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
	// Failures are those of the larger request. Their models are not tried, and charged, again.
	Failures []Failure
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
	Failures []Failure
}

// Failure is why a model was given up on.
type Failure struct {
	Model string
	Err   *model.Error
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
	run := &run{Meter: m, Call: call, Result: Result{Failures: call.Failures}}
	var tooLong *Refusal
	for i, candidate := range call.Models {
		if slices.ContainsFunc(run.Result.Failures, func(f Failure) bool { return f.Model == candidate.Name }) {
			continue
		}
		run.Request, run.hasFallback = candidate.readable(call.Request), i < len(call.Models)-1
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
		case refused:
			if run.refusal = cmp.Or(run.refusal, r); r.Scope == budget.Request {
				tooLong = cmp.Or(tooLong, r)
			}
		case failed && failure.ContextTooLong && call.CanShrink:
			return run.Result, ErrTooLong
		case failed:
			run.Result.Failures = append(run.Result.Failures, Failure{candidate.Name, failure})
		default:
			return run.Result, err
		}
		if !run.canRestart() {
			return run.Result, allFailed(run.Result.Failures)
		}
	}
	switch {
	case tooLong != nil && call.CanShrink: // only now, since a fallback might have taken the whole request
		return run.Result, errors.Join(ErrTooLong, tooLong)
	case run.refusal != nil:
		m.refuse(ctx, call, run.refusal)
		return run.Result, run.refusal
	default:
		return run.Result, allFailed(run.Result.Failures)
	}
}

func allFailed(failures []Failure) error {
	err, reasons := &fault.Error{Code: api.CodeProviderFailed}, make([]string, len(failures))
	for i, f := range failures {
		reasons[i], err.Cause = fmt.Sprintf("%s: %v", f.Model, f.Err), f.Err
	}
	err.Message = "every model failed (" + strings.Join(reasons, "; ") + ")"
	return err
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

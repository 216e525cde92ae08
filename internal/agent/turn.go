package agent

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/telemetry/logs"
	"github.com/bursar/bursar/internal/tool"
	"github.com/bursar/bursar/pkg/api"
)

const filteredAnswer = "(The provider's content filter withheld the answer.)"

var errOutOfTime = errors.New("the turn ran out of time")

// turn is the state of one turn while this replica holds its lease.
type turn struct {
	*Runner
	in     Input
	start  session.Start
	policy *budget.Policy
	keeper *keeper
	wake   signal // the opener's
	began  time.Time

	window      session.Window // its Current is the turn's stored messages
	tools       map[string]tool.Tool
	prefix      model.Request // the system prompt and the tools
	shown       strings.Builder
	model       *meter.Model
	counters    []budget.Counter
	slowestCall time.Duration

	mu       sync.Mutex // tools run in parallel
	progress session.Progress
}

func (o *opener) newTurn(start session.Start, stream *Stream) *turn {
	t := &turn{
		Runner: o.Runner, in: o.in, start: start, policy: o.Book.For(o.in.Payer.Tenant), wake: o.wake,
		began: time.Now().Add(-start.Elapsed), model: o.in.models()[0], progress: start.Progress,
		window: session.Window{Current: start.Turn},
		keeper: &keeper{
			store: o.Sessions, lease: start.Lease, stream: stream, safeUntil: o.asked.Add(start.Lease.Term),
			recording: start.Record.FirstEvent != 0 && !o.in.Temporary, lastEvent: start.LastEvent, jump: start.State == session.Orphaned,
		},
	}
	t.in.Payer.Turn = start.Record.Outcome.TurnID
	return t
}

func (t *turn) run(ctx context.Context) (session.Outcome, error) {
	ctx = logs.With(ctx, zap.String("turn", t.in.Payer.Turn))
	if !t.in.Temporary {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, t.keeper.stop = t.bound(ctx)
	defer t.keeper.stop(nil)
	ctx, cancel := context.WithDeadlineCause(ctx, t.began.Add(t.policy.TurnLife(t.in.Payer)), errOutOfTime)
	defer cancel()
	release := t.keeper.keep(ctx, t.wake)
	defer release()

	t.announce()
	t.prepare(ctx)
	last, err := t.loop(ctx)
	if err != nil {
		if last, err = t.stopped(ctx, err); err != nil {
			t.leave(ctx, release, err)
			return session.Outcome{}, err
		}
	}
	return t.close(ctx, last)
}

func (t *turn) announce() {
	if t.start.Cancelled {
		t.keeper.stop(errCancelled)
	}
	t.keeper.emit(session.Event{Type: api.EventTurn, Text: t.in.Payer.Turn})
	if t.start.State == session.Orphaned {
		t.keeper.emit(session.Event{Type: api.EventRestart})
	}
}

// loop takes steps until one is an answer.
func (t *turn) loop(ctx context.Context) (closing, error) {
	var previous meter.Result
	for resumed := t.start.State == session.Orphaned; ; resumed = false {
		if err := t.runTools(ctx, resumed); err != nil {
			return closing{}, err
		}
		if err := context.Cause(ctx); err != nil {
			return closing{}, err
		}
		t.land(ctx, previous)
		asked := time.Now()
		message, result, err := t.ask(ctx)
		if err != nil {
			return closing{}, err
		}
		previous, t.slowestCall = result, max(t.slowestCall, time.Since(asked))
		if result.Shortened != nil {
			t.windDown(ctx, *result.Shortened)
		}
		if len(message.ToolCalls) == 0 || t.progress.WindDown != nil {
			if len(message.ToolCalls) > 0 { // they will have no results, so they cannot stay
				message.ToolCalls, message.Native = nil, nil
			}
			message.Incomplete = result.Reply.Finish == model.FinishLength || result.Reply.Finish == model.FinishFiltered
			if result.Reply.Finish == model.FinishFiltered && message.Content == "" {
				message.Content = filteredAnswer
				t.show(filteredAnswer)
			}
			return closing{message: message}, nil
		}
		t.admitTools(ctx, message.ToolCalls, result.Reply.Finish == model.FinishLength)
		if err := t.store(ctx, nil, message); err != nil {
			return closing{}, err
		}
		t.shown.Reset()
		for _, call := range message.ToolCalls {
			t.keeper.emit(session.Event{Type: api.EventToolCall, Call: &call})
		}
	}
}

// ask gets the model's next message, with as much of the window as fits.
func (t *turn) ask(ctx context.Context) (session.Message, meter.Result, error) {
	var failures []meter.Failure
	for {
		t.fitContext()
		smaller, canShrink := t.window.Shrunk()
		call := t.call()
		call.CanShrink, call.Failures = canShrink, failures
		result, err := t.Meter.Complete(ctx, call)
		t.account(result)
		if !errors.Is(err, meter.ErrTooLong) {
			return t.assistantMessage(result), result, err
		}
		// With the history gone, a turn that still does not fit its own limit has room for one last call at most.
		if refusal, ok := errors.AsType[*meter.Refusal](err); ok && len(t.window.History) == 0 {
			t.windDown(ctx, refusal.Violation)
		}
		t.restart()
		t.window, failures = smaller, result.Failures
	}
}

func (t *turn) show(text string) {
	t.shown.WriteString(text)
	t.keeper.emit(session.Event{Type: api.EventDelta, Text: text})
}

func (t *turn) restart() {
	if t.shown.Len() > 0 {
		t.shown.Reset()
		t.keeper.emit(session.Event{Type: api.EventRestart})
	}
}

func (t *turn) account(result meter.Result) {
	t.progress.Charge = t.progress.Charge.Plus(result.Charge)
	if result.Model != nil {
		t.model, t.counters = result.Model, result.Counters
	}
	for _, v := range result.Violations {
		t.note(v)
	}
}

// note puts a violation in the reply, and reports whether it is the first of its limit.
func (t *turn) note(v budget.Violation) (first bool) {
	if t.progress.Violations, first = t.progress.Violations.With(v); first {
		t.keeper.emit(session.Event{Type: api.EventWarning, Violation: &v})
	}
	return first
}

// judge notes a limit that the meter does not judge, and logs it once.
func (t *turn) judge(ctx context.Context, v budget.Violation) {
	switch first := t.note(v); {
	case first && v.Mode == budget.Soft:
		meter.Warn(ctx, v)
	case first:
		t.Meter.Report(ctx, &meter.Refusal{Violation: v, Payer: t.in.Payer})
	}
}

// windDown leaves the turn one last call at most, with tools off.
func (t *turn) windDown(ctx context.Context, v budget.Violation) {
	t.judge(ctx, v)
	if t.progress.WindDown == nil || v.Effect == budget.Shortened {
		t.progress.WindDown = &v
	}
}

// store appends messages to the turn.
func (t *turn) store(ctx context.Context, trace []session.ToolUse, messages ...session.Message) error {
	step := t.step(trace, messages)
	if err := t.keeper.step(ctx, step); err != nil {
		return err
	}
	t.window.Current = append(t.window.Current, step.Messages...)
	return nil
}

func (t *turn) step(trace []session.ToolUse, messages []session.Message) session.Step {
	messages = slices.Clone(messages)
	for i := range messages {
		messages[i].Seq, messages[i].TurnID, messages[i].At = t.nextSeq()+int64(i), t.in.Payer.Turn, now()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return session.Step{FirstSeq: t.nextSeq(), Messages: messages, Trace: trace, Progress: t.progress.Clone(), ContextBlock: t.window.Context}
}

func (t *turn) nextSeq() int64 { return t.window.Current[0].Seq + int64(len(t.window.Current)) }

func (t *turn) tookStep() bool { return len(t.window.Current) > 1 }

package agent

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/telemetry/logs"
	"github.com/bursar/bursar/pkg/api"
)

var errInterrupted = fault.New(api.CodeInterrupted, "the turn's replica stopped, and a later message closed the turn")

// closing is how a turn ends.
type closing struct {
	message   session.Message // the last one; with no Model, nothing in it is a model's
	cancelled bool
	failure   *fault.Error
}

// closesHere reports whether a turn that was stopped for this cause is this replica's to close.
func closesHere(cause error) bool {
	return errors.Is(cause, errCancelled) || errors.Is(cause, errOutOfTime) || errors.Is(cause, context.Canceled)
}

// stopped makes a closing of whatever ended the loop early, or returns the error if the turn cannot
// be closed here.
func (t *turn) stopped(ctx context.Context, err error) (closing, error) {
	last := closing{message: session.Message{Message: model.Message{Role: model.Assistant, Content: t.shown.String()}, Incomplete: true}}
	if t.shown.Len() > 0 {
		last.message.Model = t.model.Name
	}
	refusal, refused := errors.AsType[*meter.Refusal](err)
	switch {
	case refused:
		t.note(refusal.Violation)
		t.progress.WindDown, last.message.Incomplete = &refusal.Violation, t.shown.Len() > 0
	case errors.Is(err, errOutOfTime):
		t.progress.WindDown = nil
		t.windDown(ctx, outOfTime(t.policy, t.in.Payer, t.began))
	case closesHere(err):
		last.cancelled = true
	case fault.Is(err, api.CodeUnavailable) || errors.Is(err, ErrDraining) || errors.Is(err, session.ErrDeleted):
		return closing{}, err
	case fault.Is(err, api.CodeBudgetBusy) && t.tookStep() && t.start.Key != "":
		return closing{}, err // its retry goes on from the last step
	default:
		last.failure = fault.From(err)
	}
	return last, nil
}

// close stores the turn's end.
func (t *turn) close(ctx context.Context, last closing) (session.Outcome, error) {
	if counter := wallClock(t.policy, t.in.Payer, t.began); counter.Passed() && !counter.Capped() {
		t.judge(ctx, counter.Violation(budget.Passed, 0))
	}
	spoke := last.message.Model != ""
	outcome := t.outcome(&last)
	end := session.Ending{Record: t.start.Record, Spans: t.start.Spans, Withdraw: last.failure != nil && !t.tookStep()}
	end.Record.Outcome = outcome
	if end.Withdraw {
		end.Step = t.step(nil, nil)
	} else {
		end.Step = t.step(nil, []session.Message{last.message})
		if t.tookStep() || spoke || last.cancelled {
			end.Spans = end.Spans.With(append(t.window.Current, end.Messages...), t.keptTurns)
		}
	}
	if err := t.keeper.finish(ctx, end); err != nil {
		return session.Outcome{}, err
	}
	t.log(ctx, outcome)
	if t.in.Temporary {
		_ = t.Sessions.Delete(ctx, t.start.Lease.Ref) // it expires soon anyway
	} else if every := int64(t.in.Agent.ReflectEvery); every > 0 && spoke && last.failure == nil && t.start.CommandCount%every == 0 {
		t.work.Go(func() { t.reflect(context.WithoutCancel(ctx), append(t.window.Current, end.Messages...)) })
	}
	return outcome, nil
}

// outcome also adds to the last message what the caller must be told.
func (t *turn) outcome(last *closing) session.Outcome {
	if last.failure != nil {
		last.message.Content = joinParagraphs(last.message.Content, "(This turn ended in an error: "+string(last.failure.Code)+".)")
		return session.Outcome{TurnID: t.in.Payer.Turn, Charge: t.progress.Charge, Failure: last.failure}
	}
	trace, _ := t.window.Current.Trace()
	outcome := session.Outcome{
		TurnID: t.in.Payer.Turn, Mode: api.ModeDirect, Provider: t.model.ProviderName, Model: t.model.Name, Trace: trace,
		Charge: t.progress.Charge, Violations: t.progress.Violations, Incomplete: last.message.Incomplete,
		RepeatCount: t.start.RepeatCount, Counters: t.counters,
	}
	switch limit := t.progress.WindDown; {
	case last.cancelled:
		outcome.Mode = api.ModeCancelled
	case limit != nil:
		outcome.Mode = api.ModeDegraded
		notice := apology(*limit)
		if strings.TrimSpace(last.message.Content) != "" {
			notice = "\n\n[" + limit.Summary() + "]"
		} else if last.message.Model == "" && !t.tookStep() {
			outcome.Refusal = limit
		}
		last.message.Content += notice
		t.keeper.emit(session.Event{Type: api.EventDelta, Text: notice, Notice: true})
	case len(trace) > 0:
		outcome.Mode = api.ModeTool
	}
	outcome.Answer = last.message.Content
	return outcome
}

func apology(v budget.Violation) string { return "I can't go on with this right now. " + v.Summary() }

func joinParagraphs(first, second string) string {
	if first == "" {
		return second
	}
	return first + "\n\n" + second
}

// leave gives up a turn that cannot be closed here. One that took no step is withdrawn, so that it
// leaves no trace; any other is left for a retry to resume at once.
func (t *turn) leave(ctx context.Context, release func(), cause error) {
	if errors.Is(cause, session.ErrLeaseLost) || errors.Is(cause, session.ErrDeleted) {
		return
	}
	t.keeper.detach()
	leave := func() {
		release()
		var err error
		if redisAway(cause) && !t.tookStep() && t.progress.Charge == (budget.Charge{}) {
			_, err = t.close(ctx, closing{failure: fault.From(cause)})
		} else if err = t.store(ctx, nil); err == nil { // the retry goes on with what was charged so far
			err = t.keeper.renew(ctx, 0)
		}
		if err != nil {
			logs.From(ctx).Warn("a turn's lease is left to expire", zap.Error(err))
		}
	}
	if redisAway(cause) { // the caller is owed a prompt answer
		t.work.Go(leave)
	} else {
		leave()
	}
}

// closeOrphan ends another request's turn, whose replica is gone, so that the transcript is valid again.
func (t *turn) closeOrphan(ctx context.Context) error {
	ctx = logs.With(ctx, zap.String("turn", t.in.Payer.Turn))
	_, calls := t.window.Current.Trace()
	var messages []session.Message
	var trace []session.ToolUse
	for _, call := range calls {
		result, ok := t.progress.Early[call.ID]
		if !ok {
			result = toolResult(call, cmp.Or(t.progress.Denied[call.ID], lostResult))
		}
		result.TurnID = t.in.Payer.Turn
		messages, trace = append(messages, result), append(trace, result.Use(call))
	}
	t.progress.Early = nil
	last := closing{message: session.Message{Message: model.Message{Role: model.Assistant}, Incomplete: true}, failure: errInterrupted}
	end := session.Ending{Record: t.start.Record, Spans: t.start.Spans}
	end.Record.Outcome = t.outcome(&last)
	end.Step = t.step(trace, append(messages, last.message))
	if t.tookStep() {
		end.Spans = end.Spans.With(append(t.window.Current, end.Messages...), t.keptTurns)
	}
	logs.From(ctx).Warn("closing a turn whose replica is gone")
	err := t.keeper.finish(ctx, end)
	if errors.Is(err, session.ErrDeleted) || errors.Is(err, session.ErrLeaseLost) {
		return nil // either way it no longer stands in the way
	}
	return err
}

func (t *turn) log(ctx context.Context, outcome session.Outcome) {
	entry := logs.From(ctx).Check(zap.InfoLevel, "turn ended")
	if entry == nil {
		return
	}
	fields := []zap.Field{
		zap.String("agent", t.in.Agent.Name), zap.String("mode", string(outcome.Mode)), zap.String("model", t.model.Name),
		zap.Stringer("cost", outcome.Charge.Cost), zap.Int64("toolCalls", t.progress.ToolCalls), zap.Duration("took", time.Since(t.began)),
	}
	if outcome.Failure != nil {
		fields = append(fields, zap.String("failure", string(outcome.Failure.Code)))
	}
	if t.LogMessages {
		fields = append(fields, zap.String("message", t.in.Message), zap.String("answer", outcome.Answer))
	}
	entry.Write(fields...)
}

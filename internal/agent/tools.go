package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/tool"
	"github.com/bursar/bursar/pkg/api"
)

const (
	// ownRetries is how often a repeat-safe tool is tried again when no limit says.
	ownRetries   = 2
	toolBackoff  = 100 * time.Millisecond
	lostResult   = "The server stopped while this call was in progress. It may or may not have taken effect, and it was not run again."
	cutOffResult = "Not run: the output limit cut this call off. Make it shorter."
	smallestRoom = 1024
)

// admitTools counts a step's calls against the limits before the step is stored, so that a resumed
// turn knows which of them may run.
func (t *turn) admitTools(ctx context.Context, calls []model.ToolCall, cutOff bool) {
	t.progress.Denied, t.progress.Early = map[string]string{}, nil
	if cutOff { // what is left of its arguments may parse, and mean something else
		t.progress.Denied[calls[len(calls)-1].ID] = cutOffResult
	}
	for _, call := range calls {
		counter := t.policy.RequestCounter(budget.ToolCallsPerRequest, t.in.Payer)
		counter.Current = t.progress.ToolCalls
		refusal := t.takeOne(ctx, counter)
		if refusal == nil && t.progress.Failing[call.Name] {
			refusal = t.takeRetry(ctx, call.Name)
		}
		if refusal == nil {
			t.progress.ToolCalls++
			t.progress.LastTool = call.Name
			continue
		}
		t.progress.Denied[call.ID] = "Not run. " + refusal.Detail() + " Answer with what you have."
		t.windDown(ctx, *refusal)
	}
}

// takeOne judges one more use of a counter. It returns the violation if a hard limit forbids it.
func (t *turn) takeOne(ctx context.Context, counter budget.Counter) *budget.Violation {
	if counter.Capped() && counter.Current >= counter.Limit {
		return new(counter.Violation(budget.Refused, 0))
	}
	if counter.Current++; counter.Passed() {
		t.judge(ctx, counter.Violation(budget.Passed, 0))
	}
	return nil
}

func (t *turn) takeRetry(ctx context.Context, name string) *budget.Violation {
	counter := t.policy.RequestCounter(budget.RetriesPerTool, t.in.Payer)
	counter.Current = t.progress.Retries[name]
	refusal := t.takeOne(ctx, counter)
	if refusal == nil {
		if t.progress.Retries == nil {
			t.progress.Retries = map[string]int64{}
		}
		t.progress.Retries[name]++
		t.progress.LastTool = name
	}
	return refusal
}

// finished is the result of the call at an index of its step.
type finished struct {
	index  int
	result session.Message
}

// runTools runs the calls that have no result, all at once, and stores the results in the order of the calls.
func (t *turn) runTools(ctx context.Context, resumed bool) error {
	uses, calls := t.window.Current.Trace()
	if len(calls) == 0 {
		return nil
	}
	toolCtx, cancel := context.WithDeadlineCause(ctx, t.toolDeadline(), errOutOfTime)
	var running sync.WaitGroup
	defer running.Wait() // nothing may touch the turn once this returns
	defer cancel()
	arrivals, ready := make(chan finished, len(calls)), map[int]session.Message{}
	for i, call := range calls {
		if result, ok := t.progress.Early[call.ID]; ok {
			arrivals <- finished{i, result}
			continue
		}
		key := fmt.Sprintf("%s-%d", t.in.Payer.Turn, len(uses)+i+1)
		running.Go(func() { arrivals <- finished{i, t.result(toolCtx, call, key, resumed)} })
	}
	failing := map[string]bool{}
	for next := 0; next < len(calls); {
		arrived := <-arrivals
		if cause := context.Cause(ctx); arrived.result.IsError && cause != nil && !closesHere(cause) {
			return cause // whoever resumes the turn decides about this call
		}
		if ready[arrived.index] = arrived.result; arrived.index > next {
			if err := t.keepEarly(ctx, calls[arrived.index], arrived.result); err != nil {
				return err
			}
		}
		for result, ok := ready[next]; ok; result, ok = ready[next] {
			call := calls[next]
			failing[call.Name] = failing[call.Name] || result.IsError
			t.markFailing(failing)
			if err := t.storeResult(ctx, call, result); err != nil {
				return err
			}
			next++
		}
	}
	return nil
}

// keepEarly saves a result that waits for an earlier call's, if a resumed turn could not get it again.
func (t *turn) keepEarly(ctx context.Context, call model.ToolCall, result session.Message) error {
	if chosen := t.tools[call.Name]; chosen == nil || chosen.Spec().RepeatSafe || result.Attempts == 0 {
		return nil
	}
	if t.progress.Early == nil {
		t.progress.Early = map[string]session.Message{}
	}
	t.progress.Early[call.ID] = result
	return t.store(ctx, nil)
}

func (t *turn) storeResult(ctx context.Context, call model.ToolCall, result session.Message) error {
	delete(t.progress.Early, call.ID)
	result.TurnID = t.in.Payer.Turn
	use := result.Use(call)
	if err := t.store(ctx, []session.ToolUse{use}, result); err != nil {
		return err
	}
	t.keeper.emit(session.Event{Type: api.EventToolResult, Use: &use})
	return nil
}

func (t *turn) markFailing(failing map[string]bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.progress.Failing == nil {
		t.progress.Failing = map[string]bool{}
	}
	maps.Copy(t.progress.Failing, failing)
}

// result answers one call. Whatever goes wrong, the model is told.
func (t *turn) result(ctx context.Context, call model.ToolCall, key string, resumed bool) session.Message {
	result := toolResult(call, "")
	chosen := t.tools[call.Name]
	switch denied := t.progress.Denied[call.ID]; {
	case denied != "":
		result.Content = denied
	case resumed && (chosen == nil || !chosen.Spec().RepeatSafe):
		result.Content, result.Attempts = lostResult, 1
	case chosen == nil:
		result.Content = fmt.Sprintf("There is no tool %q. The tools are: %s.", call.Name, strings.Join(slices.Sorted(maps.Keys(t.tools)), ", "))
	default:
		began := time.Now()
		text, err := t.attempts(ctx, chosen, &result.Attempts, tool.Call{
			Arguments: json.RawMessage(call.Arguments), Tenant: t.in.Payer.Tenant, User: t.in.Payer.User,
			Session: t.start.Lease.ID, IdempotencyKey: key, Memory: turnMemory{t},
		})
		if err != nil {
			text = "Error: " + err.Error()
		}
		if t.model.ContextTokens > 0 { // about a quarter of the context
			text = tool.Cut(text, int(max(t.model.ContextTokens, smallestRoom)))
		}
		result.Content, result.IsError, result.DurationMs = text, err != nil, time.Since(began).Milliseconds()
	}
	return result
}

func toolResult(call model.ToolCall, failure string) session.Message {
	return session.Message{Message: model.Message{Role: model.Tool, ToolCallID: call.ID, Content: failure, IsError: true}}
}

func (t *turn) attempts(ctx context.Context, chosen tool.Tool, count *int64, call tool.Call) (string, error) {
	for {
		if err := context.Cause(ctx); err != nil {
			return "", fmt.Errorf("not run, because %w", err)
		}
		if err := t.keeper.verify(ctx); err != nil {
			return "", errors.New("not run, because the server could not reach its storage")
		}
		*count++
		text, err := tool.Run(ctx, chosen, call)
		if err != nil && ctx.Err() != nil {
			return "", fmt.Errorf("stopped, because %w; it may or may not have taken effect", context.Cause(ctx))
		}
		if spec := chosen.Spec(); err == nil || !spec.RepeatSafe || tool.IsPermanent(err) || !t.mayRetry(ctx, spec.Name, *count) {
			return text, err
		}
		_ = pause(ctx, toolBackoff<<min(*count-1, 5), nil) // the next round sees why it ended early
	}
}

// mayRetry takes a retry of our own. Unlike the model's, ours never pass a soft limit.
func (t *turn) mayRetry(ctx context.Context, name string, attempts int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	counter := t.policy.RequestCounter(budget.RetriesPerTool, t.in.Payer)
	if !counter.Limited() && attempts > ownRetries || counter.Limited() && !counter.Capped() && t.progress.Retries[name] >= counter.Limit {
		return false
	}
	refusal := t.takeRetry(ctx, name)
	if refusal != nil {
		t.judge(ctx, *refusal)
	}
	return refusal == nil
}

package agent

import (
	"context"
	"slices"
	"time"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/meter"
)

// A turn that spent the last of its tokens or time on a tool would have nothing left to answer with.
// So it keeps back enough for one call with the tools off. These are guesses: the ledger and the
// wall clock enforce the limits.
const (
	stepTokens   = 256 // of a small step with a tool, and the margin on its bound
	answerTokens = 128
	answerSlack  = time.Second
)

// toolDeadline is when tools must stop for there to be time for an answer.
func (t *turn) toolDeadline() time.Time {
	life := t.policy.TurnLife(t.in.Payer)
	return t.began.Add(life - min(2*t.slowestCall+answerSlack, life/4))
}

// land makes the next call the last if the turn's own limits leave no room for one after it.
func (t *turn) land(ctx context.Context, previous meter.Result) {
	if !t.tookStep() || t.progress.WindDown != nil {
		return
	}
	if !time.Now().Before(t.toolDeadline()) {
		t.windDown(ctx, outOfTime(t.policy, t.in.Payer, t.began))
		return
	}
	// Most turns answer after one step of tools, and those should not be called degraded.
	usage, calls := previous.Reply.Usage, len(previous.Reply.Message.ToolCalls)
	if firstStep := len(t.window.Current) == 2+calls; usage == nil || firstStep {
		return
	}
	results := t.window.Current[len(t.window.Current)-calls:]
	next := usage.Input + usage.Output + results.Bytes()/bytesPerToken
	withoutHistory := t.prefix.Bytes() + int64(len(t.window.Context)) + t.window.Current.Bytes() + t.model.InputAllowance
	var refusal *budget.Violation
	for _, m := range t.in.models() {
		twoCalls := m.Priced(next+min(next, withoutHistory)+stepTokens, usage.Output+answerTokens)
		i := slices.IndexFunc(t.counters, func(c budget.Counter) bool { return c.Scope == budget.Request && !c.Admits(twoCalls) })
		if i < 0 {
			return
		}
		refusal = new(t.counters[i].Violation(budget.Refused, t.counters[i].Need(twoCalls)))
	}
	t.windDown(ctx, *refusal)
}

package meter

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/line"
	"github.com/bursar/bursar/pkg/api"
)

const (
	// holdPoll is how often the first waiter asks again. It must be well within a claim's life.
	holdPoll = 20 * time.Millisecond
	// settleGrace is how long after its call's deadline a hold is still expected to be settled.
	settleGrace = 2 * time.Second
	// usefulOutput is the least output limit that is better than dropping old turns.
	usefulOutput = 256
	shortPrompt  = 1024
)

var errBudgetBusy = fault.New(api.CodeBudgetBusy, "the rest of the budget is held by calls in progress; try again shortly")

// counterID names a line of waiters.
type counterID struct {
	tenant string
	owner  budget.Owner
	kind   budget.Type
}

// grant is the right to make one call.
type grant struct {
	holds       []budget.Hold // one in each account
	charge      budget.Charge // what each holds
	outputLimit int64
	lowered     *budget.Violation // the limit that lowered outputLimit
	tightened   bool
	at          time.Time
}

// hold takes room for a call: after other holds if it must wait, and with a tighter input bound or
// a lower output limit if it would not fit even alone.
func (r *run) hold(ctx context.Context, m *Model, b *bound) (grant, error) {
	policy := r.book.For(r.Payer.Tenant)
	g := grant{outputLimit: m.outputLimit(r.Request, *b)}
	ask := budget.Ask{Payer: r.Payer, Model: m.Name, Agent: r.Agent, Waiter: rand.Text()}
	began := time.Now()
	var place *line.Place[counterID]
	defer func() { place.Leave() }()
	for {
		g.charge, g.tightened, g.at = m.worstCase(b.tokens, g.outputLimit), b.tightened, time.Now()
		ask.Charge, ask.Waited, ask.Lifetime = g.charge, g.at.Sub(began), lifetime(ctx, m)
		ask.LastTry = r.Optional || ask.Waited >= policy.HoldWait
		holds, denial, err := r.holdEverywhere(ctx, ask)
		switch {
		case fault.Is(err, api.CodeUnavailable):
			place.FailAll(err)
		case err != nil || holds != nil:
			g.holds = holds
			return g, err
		case denial.Verdict == budget.Short:
			if refusal := r.hopeless(g, m, *b, denial.Hold, policy.MinOutputTokens); refusal != nil {
				err = refusal
			} else if !m.tighten(ctx, r.Call, b) {
				err = r.lower(&g, m, *b, denial.Hold, policy.MinOutputTokens)
			}
		case ask.LastTry:
			if !m.tighten(ctx, r.Call, b) { // else a smaller hold may fit beside the others
				err = errBudgetBusy
			}
		default:
			if id := (counterID{denial.Hold.Tenant, denial.Blocker.Owner, denial.Blocker.Type}); place == nil || place.Key != id {
				place.Leave()
				place = r.waiters.Join(id)
			}
			waitCtx, cancel := context.WithDeadline(ctx, began.Add(policy.HoldWait))
			if err = place.Wait(waitCtx, holdPoll, nil); waitCtx.Err() != nil {
				err = context.Cause(ctx) // when only its own time is up, it gets one last try
			}
			cancel()
		}
		if err != nil {
			return grant{}, err
		}
	}
}

func lifetime(ctx context.Context, m *Model) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(time.Until(deadline), m.Timeout) + settleGrace
	}
	return m.Timeout + settleGrace
}

// holdEverywhere holds in the tenant's account and then in the total. Unless both grant, nothing stays held.
func (r *run) holdEverywhere(ctx context.Context, ask budget.Ask) ([]budget.Hold, budget.Answer, error) {
	var holds []budget.Hold
	for _, ask.Account = range r.book.Accounts(ask.Payer) {
		answer, err := r.ledger.Hold(ctx, ask)
		if err != nil {
			// Redis is in trouble, and the caller is owed a prompt answer.
			for _, hold := range append(holds, answer.Hold) {
				if hold.ID != "" {
					r.backlog.add(ctx, Settlement{Hold: hold})
				}
			}
			return nil, budget.Answer{}, err
		}
		if answer.Verdict != budget.Granted {
			r.release(ctx, holds)
			return nil, answer, nil
		}
		holds = append(holds, answer.Hold)
	}
	return holds, budget.Answer{}, nil
}

// hopeless refuses a call that would not fit even with no input, so that a spent cap costs no
// tokenizing and no request to a count endpoint.
func (r *run) hopeless(g grant, m *Model, b bound, denied budget.Hold, least int64) *Refusal {
	least = min(max(least, 1), g.outputLimit)
	binding, spent := budget.Refusing(denied.Counters, m.worstCase(0, least))
	if !spent {
		return nil
	}
	return r.refusalAt(binding, m, m.worstCase(b.tokens, least), denied.Window)
}

func (r *run) refusalAt(binding budget.Counter, m *Model, smallest budget.Charge, w budget.Window) *Refusal {
	v := binding.Violation(budget.Refused, binding.Need(smallest))
	v.Oversized = binding.Type.Windowed() && v.Needed > binding.Limit/10 && binding.Admits(m.worstCase(m.InputAllowance+shortPrompt, usefulOutput))
	return &Refusal{Violation: v, Payer: r.Payer, Counter: binding, Window: w}
}

// lower sets the highest output limit that fits, or refuses if that is too low to be of use.
func (r *run) lower(g *grant, m *Model, b bound, denied budget.Hold, least int64) error {
	worstCase := func(output int64) budget.Charge { return m.worstCase(b.tokens, output) }
	fits := budget.LargestOutput(denied.Counters, g.outputLimit, worstCase)
	least = max(least, 1)
	if r.Optional {
		least = g.outputLimit
	} else if tight, _ := budget.Refusing(denied.Counters, worstCase(min(usefulOutput, g.outputLimit))); r.CanShrink && tight.Scope == budget.Request {
		least = max(least, usefulOutput)
	}
	if least = min(least, g.outputLimit); fits == 0 || fits < least {
		binding, _ := budget.Refusing(denied.Counters, worstCase(least))
		return r.refusalAt(binding, m, worstCase(least), denied.Window)
	}
	binding, _ := budget.Refusing(denied.Counters, worstCase(fits+1))
	g.outputLimit, g.lowered = fits, new(binding.Violation(budget.Shortened, 0))
	return nil
}

package meter

import (
	"context"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/telemetry/logs"
)

// Settlement is a hold and what its call cost. A call has one for its tenant and, where there is a
// total, one for that, whose Hold has no tenant.
type Settlement struct {
	Hold   budget.Hold
	Charge budget.Charge
	// Overrun names the setting that would have covered a charge above the hold.
	Overrun string
	// Displaced is the refusal that sent the call to a fallback, if one did.
	Displaced *Refusal
	// Counters are the hold's limited ones, after the settle.
	Counters []budget.Counter
}

// settle records an attempt's charge, and judges the soft limits on the result.
func (r *run) settle(ctx context.Context, g grant, charge budget.Charge, overrun string) {
	if overrun != "" {
		logs.From(ctx).Error("the provider billed more than was held; the whole amount is recorded",
			zap.String("setting", overrun), zap.Stringer("heldCost", g.charge.Cost), zap.Stringer("billedCost", charge.Cost),
			zap.Int64("heldInputTokens", g.charge.InputTokens), zap.Int64("billedInputTokens", charge.InputTokens),
			zap.Int64("heldOutputTokens", g.charge.OutputTokens), zap.Int64("billedOutputTokens", charge.OutputTokens))
	}
	r.Counters = nil
	for _, hold := range g.holds {
		counters := r.recordOrQueue(ctx, Settlement{Hold: hold, Charge: charge, Overrun: overrun, Displaced: r.refusal})
		r.Counters = append(r.Counters, counters...)
	}
	for _, c := range r.Counters {
		// A hard limit is passed only by an overrun, and the caller is told of that too.
		if c.Passed() && charge.Of(c.Type) > 0 {
			violation := c.Violation(budget.Passed, 0)
			r.Violations, _ = r.Violations.With(violation)
			if !c.Capped() {
				Warn(ctx, violation)
			}
		}
		if g.lowered != nil && g.lowered.Type == c.Type && g.lowered.Scope == c.Scope {
			g.lowered.Actual = c.Current
		}
	}
}

// release settles holds whose call was never made.
func (m *Meter) release(ctx context.Context, holds []budget.Hold) {
	for _, hold := range holds {
		m.recordOrQueue(ctx, Settlement{Hold: hold})
	}
}

func (m *Meter) recordOrQueue(ctx context.Context, s Settlement) []budget.Counter {
	counters, err := m.record(ctx, s)
	if err != nil {
		logs.From(ctx).Warn("a settle will be tried again", zap.Error(err))
		m.backlog.add(ctx, s)
	}
	return counters
}

func (m *Meter) record(ctx context.Context, s Settlement) (_ []budget.Counter, err error) {
	if s.Counters, err = m.ledger.Settle(ctx, s.Hold, s.Charge); err != nil {
		return nil, err
	}
	for _, c := range s.Counters {
		if c.Capped() {
			m.waiters.Wake(counterID{s.Hold.Tenant, c.Owner, c.Type})
		}
	}
	for _, o := range m.observers {
		o.Settled(ctx, s)
	}
	return s.Counters, nil
}

// Close waits, at most until ctx ends, for the settles that are still owed.
func (m *Meter) Close(ctx context.Context) { m.backlog.close(ctx) }

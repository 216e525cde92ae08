package traces

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/meter"
)

// unsettled keeps the span of a call outside any turn open until its charge is known.
type unsettled struct {
	mu    sync.Mutex
	span  trace.Span
	ended time.Time
}

type unsettledKey struct{}

func unsettledOf(ctx context.Context) *unsettled {
	u, _ := ctx.Value(unsettledKey{}).(*unsettled)
	return u
}

// swap ends the waiting span at the time that its call ended, and keeps next, which may be nil.
func (u *unsettled) swap(next trace.Span, attributes ...attribute.KeyValue) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.span != nil {
		u.span.SetAttributes(attributes...)
		u.span.End(trace.WithTimestamp(u.ended))
	}
	u.span, u.ended = next, time.Now()
}

func endCall(ctx context.Context, span trace.Span) {
	if u := unsettledOf(ctx); u != nil {
		u.swap(span)
		return
	}
	span.End()
}

// Settled implements meter.Observer.
func (*Traces) Settled(ctx context.Context, s meter.Settlement) {
	if u := unsettledOf(ctx); u != nil && s.Hold.Tenant != "" { // not the total's copy
		u.swap(nil, append(cost(s.Charge), tenant.String(s.Hold.Tenant))...)
	}
}

// Refused implements meter.Observer. A refused call has no span.
func (*Traces) Refused(context.Context, *meter.Refusal) {}

func cost(charge budget.Charge) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.Float64("bursar.cost.usd", float64(charge.Cost)/float64(budget.Dollar)),
		attribute.Bool("bursar.cost.estimated", charge.Estimated),
	}
}

package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/pkg/api"
)

type turns struct {
	ended              *prometheus.CounterVec
	duration, overhead *prometheus.HistogramVec
	inFlight           prometheus.Gauge
}

func newTurns(r prometheus.Registerer, names Names) *turns {
	t := &turns{
		ended:    counter(r, "bursar_turns_total", "Requests for a turn, by their mode or error code.", "agent", "outcome"),
		duration: histogram(r, "bursar_turn_duration_seconds", "Time from a turn's arrival to its end.", slowBuckets, "agent"),
		overhead: histogram(r, "bursar_turn_overhead_seconds", "A turn's time outside providers, tools and waiting. Redis is included.", fastBuckets, "agent"),
		inFlight: gauge(r, "bursar_turns_in_flight", "Turns that are running or queued."),
	}
	for _, name := range names.Agents {
		for _, outcome := range []string{string(api.ModeDirect), string(api.ModeDegraded), string(api.CodeProviderFailed), string(api.CodeBudgetBusy)} {
			t.ended.WithLabelValues(name, outcome)
		}
	}
	return t
}

// Turn is an agent.Options.Observe.
func (t *turns) Turn(ctx context.Context, in agent.Input) (context.Context, func(session.Outcome, error)) {
	began, name := time.Now(), in.Agent.Name
	watch := &stopwatch{marked: began}
	t.inFlight.Inc()
	return context.WithValue(ctx, stopwatchKey{}, watch), func(outcome session.Outcome, err error) {
		now := time.Now()
		t.inFlight.Dec()
		t.ended.WithLabelValues(name, turnOutcome(outcome, err)).Inc()
		t.duration.WithLabelValues(name).Observe(now.Sub(began).Seconds())
		t.overhead.WithLabelValues(name).Observe(watch.read(now).Seconds())
	}
}

func turnOutcome(outcome session.Outcome, err error) string {
	switch {
	case err == nil:
		return string(outcome.Mode)
	case errors.Is(err, context.Canceled): // its client left the queue
		return string(api.ModeCancelled)
	default:
		return string(fault.From(err).Code)
	}
}

// Sessions keeps the wait for a session's lease out of a turn's overhead.
func (*turns) Sessions(next agent.Sessions) agent.Sessions { return sessions{next} }

type sessions struct{ agent.Sessions }

func (s sessions) Begin(ctx context.Context, o session.Opening) (session.Start, error) {
	began := time.Now()
	start, err := s.Sessions.Begin(ctx, o)
	stopwatchOf(ctx).asked(began, start.State == session.Busy || start.State == session.Running)
	return start, err
}

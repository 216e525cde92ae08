package metrics

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bursar/bursar/internal/model"
)

type calls struct {
	ended               *prometheus.CounterVec
	duration, firstText *prometheus.HistogramVec
	inFlight            prometheus.Gauge
}

func newCalls(r prometheus.Registerer) *calls {
	return &calls{
		ended:     counter(r, "bursar_model_calls_total", "Attempts at a provider.", "model", "outcome"),
		duration:  histogram(r, "bursar_model_call_duration_seconds", "Time of one attempt at a provider.", slowBuckets, "model"),
		firstText: histogram(r, "bursar_model_first_text_seconds", "Time to the first text of a streamed attempt.", slowBuckets, "model"),
		inFlight:  gauge(r, "bursar_model_calls_in_flight", "Attempts under way, each with an open hold."),
	}
}

// Provider counts the attempts at one model.
func (c *calls) Provider(name string, next model.Provider) model.Provider {
	for _, outcome := range []string{"ok", "error", "rate_limited", "timeout", "cancelled"} {
		c.ended.WithLabelValues(name, outcome)
	}
	return provider{c, name, next}
}

type provider struct {
	*calls
	name string
	next model.Provider
}

func (p provider) Complete(ctx context.Context, req model.Request, onText func(string)) (reply model.Reply, err error) {
	began, watch := time.Now(), stopwatchOf(ctx)
	if show := onText; show != nil {
		first := true
		onText = func(text string) {
			if first {
				first = false
				p.firstText.WithLabelValues(p.name).Observe(time.Since(began).Seconds())
			}
			show(text)
		}
	}
	p.inFlight.Inc()
	watch.leave(began)
	defer func() {
		now := time.Now()
		failure, failed := errors.AsType[*model.Error](err)
		watch.back(now, err != nil && (!failed || failure.Retryable))
		p.inFlight.Dec()
		p.ended.WithLabelValues(p.name, callOutcome(ctx, err)).Inc()
		p.duration.WithLabelValues(p.name).Observe(now.Sub(began).Seconds())
	}()
	return p.next.Complete(ctx, req, onText)
}

func callOutcome(ctx context.Context, err error) string {
	switch failure, failed := errors.AsType[*model.Error](err); {
	case err == nil:
		return "ok"
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return "timeout"
	case ctx.Err() != nil:
		return "cancelled"
	case failed && failure.Status == http.StatusTooManyRequests:
		return "rate_limited"
	default:
		return "error"
	}
}

package metrics

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type requests struct {
	answered *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newRequests(r prometheus.Registerer) *requests {
	buckets := []float64{.001, .005, .025, .1, .5, 2.5, 10, 40, 160}
	return &requests{
		answered: counter(r, "bursar_http_requests_total", "HTTP responses.", "method", "route", "status"),
		duration: histogram(r, "bursar_http_request_duration_seconds", "Time to a response's headers.", buckets, "route"),
	}
}

// Request counts one response. The route is a pattern, or "" if none matched.
func (r *requests) Request(method, route string, status int, took time.Duration) {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodDelete, http.MethodOptions:
	default:
		method = other
	}
	route = cmp.Or(route, other)
	r.answered.WithLabelValues(method, route, strconv.Itoa(status)).Inc()
	r.duration.WithLabelValues(route).Observe(took.Seconds())
}

// Package metrics counts what one replica does, for Prometheus. It watches from outside, through
// observers and decorators. Every label value comes from the settings or from a fixed list.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// other stands for every label value that is not on its list.
const other = "other"

var (
	// slowBuckets are for what includes a model or a tool, and fastBuckets for our own work and Redis.
	slowBuckets = []float64{.01, .05, .1, .25, .5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320}
	fastBuckets = []float64{.00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5}
)

// Names is what the settings name. Their series start at zero, since Prometheus sees no increase
// in a series that is born at one.
type Names struct {
	Tenants, Agents, Models []string
}

// Metrics is one replica's registry, and the ways to feed it.
type Metrics struct {
	*turns
	*calls
	*tools
	*spend
	*requests
	*storage
	registry *prometheus.Registry
}

// New returns metrics that ask memory for Redis's figures at each scrape.
func New(names Names, memory MemoryProbe) *Metrics {
	r := prometheus.NewRegistry()
	r.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &Metrics{
		turns: newTurns(r, names), calls: newCalls(r), tools: newTools(r), spend: newSpend(r, names),
		requests: newRequests(r), storage: newStorage(r, memory), registry: r,
	}
}

// Handler serves GET /metrics.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	return mux
}

func counter(r prometheus.Registerer, name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(r).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func gauge(r prometheus.Registerer, name, help string) prometheus.Gauge {
	return promauto.With(r).NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
}

func histogram(r prometheus.Registerer, name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	return promauto.With(r).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
}

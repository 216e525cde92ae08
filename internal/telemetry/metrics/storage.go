package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bursar/bursar/internal/store/conn"
)

// probeTimeout keeps a scrape quick while Redis is away, which is when it matters most.
const probeTimeout = time.Second

// MemoryProbe asks Redis's primaries for their memory.
type MemoryProbe func(context.Context) ([]conn.Memory, error)

type storage struct {
	duration          *prometheus.HistogramVec
	failed, evictions prometheus.Counter

	probe         MemoryProbe
	up, used, max *prometheus.Desc
}

func newStorage(r prometheus.Registerer, probe MemoryProbe) *storage {
	s := &storage{
		duration:  histogram(r, "bursar_redis_operation_duration_seconds", "Time of a round trip to Redis with its resends, by its first command.", fastBuckets, "command"),
		failed:    counter(r, "bursar_redis_errors_total", "Round trips to Redis that failed.").WithLabelValues(),
		evictions: counter(r, "bursar_session_evictions_total", "Idle sessions deleted to keep within sessions.maxSessions.").WithLabelValues(),
		probe:     probe,
		up:        prometheus.NewDesc("bursar_redis_up", "1 if every primary answered this scrape.", nil, nil),
		used:      prometheus.NewDesc("bursar_redis_memory_used_bytes", "used_memory in a primary's INFO.", []string{"node"}, nil),
		max:       prometheus.NewDesc("bursar_redis_memory_max_bytes", "maxmemory in a primary's INFO; 0 for no limit.", []string{"node"}, nil),
	}
	r.MustRegister(memoryCollector{s})
	return s
}

// RedisOperation counts one round trip.
func (s *storage) RedisOperation(command string, took time.Duration, failed bool) {
	s.duration.WithLabelValues(command).Observe(took.Seconds())
	if failed {
		s.failed.Inc()
	}
}

// SessionEvicted counts one eviction.
func (s *storage) SessionEvicted() { s.evictions.Inc() }

type memoryCollector struct{ *storage }

func (c memoryCollector) Describe(out chan<- *prometheus.Desc) {
	out <- c.up
	out <- c.used
	out <- c.max
}

func (c memoryCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	nodes, err := c.probe(ctx)
	up := 1.0
	if err != nil {
		up = 0
	}
	out <- prometheus.MustNewConstMetric(c.up, prometheus.GaugeValue, up)
	for _, node := range nodes {
		out <- prometheus.MustNewConstMetric(c.used, prometheus.GaugeValue, float64(node.Used), node.Node)
		out <- prometheus.MustNewConstMetric(c.max, prometheus.GaugeValue, float64(node.Max), node.Node)
	}
}

//go:build linux

package bench_test

import (
	"testing"

	"github.com/bursar/bursar/test/redistest"
)

// onBothRoutes runs a benchmark for a stored turn and for a /v1 call.
func onBothRoutes(b *testing.B, o redistest.Options, benchmark func(*testing.B, *lab, *server, *workload)) {
	for _, route := range []string{"chat", "v1"} {
		b.Run(route, func(b *testing.B) {
			l := newLab(b, o)
			replica, w := l.replica(), completionWorkload()
			if route == "chat" {
				w = chatWorkload(text, sessions, users)
			}
			benchmark(b, l, replica, w.warm(b, replica, historyTurns))
		})
	}
}

// The bare proxy and the replica take turns, so that a change in the machine's speed hits both.
func BenchmarkThroughput(b *testing.B) {
	onBothRoutes(b, redistest.Options{}, func(b *testing.B, l *lab, replica *server, w *workload) {
		proxy := l.proxy()
		baseline := completionWorkload().warm(b, proxy, 1)
		medians(b, func(record func(string, float64)) {
			bare, ours := l.measure(proxy, baseline, connections, during(*length)), l.measure(replica, w, connections, during(*length))
			record("x-proxy", ours.rate/bare.rate)
			record("req/s", ours.rate)
			record("replica-µs", ours.cpu)
			record("redis-µs", ours.redisCPU)
			record("allocs", ours.allocs)
			record("proxy-req/s", bare.rate)
			record("proxy-µs", bare.cpu)
			record("proxy-allocs", bare.allocs)
		})
	})
}

// Added latency is what comes on top of calling the provider directly, at one connection.
func BenchmarkAddedLatency(b *testing.B) {
	onBothRoutes(b, redistest.Options{}, func(b *testing.B, l *lab, replica *server, w *workload) {
		proxy, baseline := l.proxy(), completionWorkload()
		medians(b, func(record func(string, float64)) {
			direct := baseline.run(b, l.providerURL[len("http://"):], 1, times(2000))
			bare, ours := baseline.run(b, proxy.addr, 1, times(2000)), w.run(b, replica.addr, 1, times(2000))
			added := func(latencies []float64, q float64) float64 { return quantile(latencies, q) - quantile(direct, q) }
			record("x-proxy-p50", added(ours, 0.5)/added(bare, 0.5))
			record("p50-µs", added(ours, 0.5))
			record("p99-µs", added(ours, 0.99))
			record("proxy-p50-µs", added(bare, 0.5))
			record("proxy-p99-µs", added(bare, 0.99))
		})
	})
}

func BenchmarkRedisTraffic(b *testing.B) {
	onBothRoutes(b, redistest.Options{Proxy: true}, func(b *testing.B, l *lab, replica *server, w *workload) {
		const n = 200
		medians(b, func(record func(string, float64)) {
			l.redis.Proxy().Reset()
			w.run(b, replica.addr, 1, times(n))
			stats := l.redis.Proxy().Stats()
			record("sequential-trips", float64(stats.Sequential)/n)
			record("trips", float64(stats.RoundTrips)/n)
			record("commands", float64(stats.Commands)/n)
			record("bytes", float64(stats.BytesIn+stats.BytesOut)/n)
		})
	})
}

func BenchmarkIdle(b *testing.B) {
	l := newLab(b, redistest.Options{})
	medians(b, func(record func(string, float64)) {
		replica := l.replica()
		record("ready-ms", float64(replica.readyAfter.Microseconds())/1000)
		record("MiB", replica.mebibytes("VmRSS"))
		chatWorkload(text, sessions, users).run(b, replica.addr, 1, times(500))
		record("after-use-MiB", replica.mebibytes("VmRSS"))
	})
}

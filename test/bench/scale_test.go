//go:build linux

package bench_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

// shape is the state that a turn finds in Redis.
type shape struct{ sessions, turns, users, holds int }

// Each side has a Redis and a replica of its own, and they take turns. The figure is the CPU of a
// turn, in the replica and Redis together.
func BenchmarkTenTimes(b *testing.B) {
	for _, c := range []struct {
		name         string
		small, large shape
	}{
		{"sessions", shape{2000, historyTurns, users, 0}, shape{20000, historyTurns, users, 0}},
		// Measuring adds 25 turns, so the larger side starts more than ten times ahead.
		{"turns", shape{500, 20, 100, 0}, shape{500, 400, 100, 0}},
		{"users", shape{sessions, historyTurns, 200, 0}, shape{sessions, historyTurns, 2000, 0}},
		{"holds", shape{sessions, historyTurns, users, 500}, shape{sessions, historyTurns, users, 5000}},
	} {
		b.Run(c.name, func(b *testing.B) {
			small, large := c.small.prepare(b), c.large.prepare(b)
			medians(b, func(record func(string, float64)) {
				before, after := small(), large()
				record("x-cpu", after/before)
				record("small-µs", before)
				record("large-µs", after)
			})
		})
	}
}

func (s shape) prepare(b *testing.B) (cpuPerTurn func() float64) {
	l := newLab(b, redistest.Options{})
	replica := l.replica()
	w := chatWorkload(text, s.sessions, s.users).warm(b, replica, s.turns)
	if s.holds > 0 {
		l.openHolds(s.holds)
	}
	return func() float64 {
		c := l.measure(replica, w, connections, times(2500))
		return c.cpu + c.redisCPU
	}
}

// openHolds has another replica make calls that never end.
func (l *lab) openHolds(n int) {
	other := l.replica()
	for i := range n {
		c := dial(l.b, other.addr)
		l.b.Cleanup(func() { _ = c.Close() })
		_, err := c.Write(request("/v1/chat/completions", i, i%users, `{"model":"stuck","messages":[{"role":"user","content":"hi"}]}`))
		require.NoError(l.b, err)
	}
	open := l.redis.Config().Prefix + "{shop}:holds:open"
	rig.Eventually(l.b, "the holds are open", func() bool { return l.redis.Client().ZCard(l.b.Context(), open).Val() == int64(n) })
}

func BenchmarkMessageSize(b *testing.B) {
	const n = 20
	prepare := func(bytes int) func() cost {
		l := newLab(b, redistest.Options{})
		// Every message goes to a new session, so that its own size is all that differs.
		replica, w := l.replica(), chatWorkload(strings.Repeat(text, bytes/len(text)), n**rounds, users)
		return func() cost { return l.measure(replica, w, 1, times(n)) }
	}
	small, large := prepare(100_000), prepare(1_000_000)
	medians(b, func(record func(string, float64)) {
		before, after := small(), large()
		record("x-time", before.rate/after.rate)
		record("x-allocated", after.allocBytes/before.allocBytes)
		record("1MB-ms", 1000/after.rate)
		record("1MB-allocated-MiB", after.allocBytes/(1<<20))
	})
}

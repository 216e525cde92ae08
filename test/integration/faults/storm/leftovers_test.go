package storm_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/rig"
)

// spareGoroutines allows for what the first use of a connection or a library starts, and keeps.
const spareGoroutines = 5

// checkLeftovers looks into Redis and the processes for whatever should have ended with its turn.
func (s *storm) checkLeftovers(idle []int64) {
	ctx, client := s.t.Context(), s.Redis.Client()
	sessions := s.Keys("*:meta")
	require.NotEmpty(s.t, sessions)
	for keys := range slices.Chunk(sessions, 500) {
		pipe := client.Pipeline()
		leased := make([]*redis.BoolCmd, len(keys))
		for i, key := range keys {
			leased[i] = pipe.HExists(ctx, key, "lease")
		}
		_, err := pipe.Exec(ctx)
		require.NoError(s.t, err)
		for i, key := range keys {
			if leased[i].Val() {
				s.complain("lease left over", "%s: %v", key, client.HGetAll(ctx, key).Val())
			}
		}
	}

	// Reading a ledger turns its overdue holds into estimates.
	rig.Eventually(s.t, "no hold is open in any ledger", func() bool {
		for _, tenant := range tenants {
			s.as(speaker{Tenant: tenant}).Guardrails()
		}
		return len(s.Keys("*:holds:open"))+len(s.Keys("*:holds:held")) == 0
	})

	// Each idle connection has goroutines of its own.
	s.Provider.Close()
	s.world.tools.CloseClientConnections()
	s.HTTP.CloseIdleConnections()
	var now []int64
	defer func() { s.t.Logf("goroutines of each replica: %v before the load, %v after", idle, now) }()
	rig.Eventually(s.t, "the replicas' goroutines have ended", func() bool {
		now = s.goroutines()
		return slices.Max(now) <= slices.Max(idle)+spareGoroutines
	})
}

var goroutinesLine = regexp.MustCompile(`(?m)^go_goroutines (\d+)$`)

func (s *storm) goroutines() (counts []int64) {
	for _, replica := range s.Replicas {
		match := goroutinesLine.FindStringSubmatch(replica.Metrics())
		require.NotNil(s.t, match, "/metrics has no go_goroutines")
		n, err := strconv.ParseInt(match[1], 10, 64)
		require.NoError(s.t, err)
		counts = append(counts, n)
	}
	return counts
}

func (s *storm) report(took time.Duration) {
	s.count("turns", int64(len(s.history)))
	s.count("Redis replies dropped", int64(s.Redis.Proxy().Stats().Dropped))
	var text strings.Builder
	for _, figure := range slices.Sorted(maps.Keys(s.figures)) {
		fmt.Fprintf(&text, "%14d  %s\n", s.figures[figure], figure)
	}
	s.t.Logf("seed %d, %s, %d clients, %s under load:\n%s", s.seed, s.Redis.Topology(), *clientsFlag, took.Round(time.Second), &text)
}

package metrics

import (
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/budget"
)

func TestOwnTimeLeavesOutOverlappingCallsBackOffsAndWaits(t *testing.T) {
	t.Parallel()
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	s := &stopwatch{marked: at(0)}
	s.asked(at(1), true) // 1 s of our own, then a queue
	s.asked(at(5), true)
	s.asked(at(10), false)
	s.leave(at(12)) // 2 s, then a call that fails and its back-off
	s.back(at(20), true)
	s.asked(at(30), false)
	s.leave(at(34)) // 4 s, then two tools at once
	s.leave(at(35))
	s.back(at(40), false)
	s.back(at(50), false)
	require.Equal(t, (1+2+4+8)*time.Second, s.read(at(58)))
}

func TestAServerThatKeepsRenamingItsToolsRunsOutOfLabels(t *testing.T) {
	t.Parallel()
	tools := newTools(prometheus.NewRegistry())
	for i := range maxToolNames {
		require.Equal(t, strconv.Itoa(i), tools.label(strconv.Itoa(i)))
	}
	require.Equal(t, other, tools.label("one more"))
	require.Equal(t, "0", tools.label("0"))
}

func TestALimitsUseIsForgottenWhenItsWindowEnds(t *testing.T) {
	t.Parallel()
	midnight := time.Unix(86_400, 0)
	use := newSpend(prometheus.NewRegistry(), Names{}).use
	use.note("shop", nil, []budget.Counter{
		{Owner: budget.Owner{Scope: budget.Tenant}, Type: budget.CostPerDay, Limit: 10, Current: 10, ResetsAt: midnight},
		{Owner: budget.Owner{Scope: budget.User, ID: "ann"}, Type: budget.CallsPerDay, Limit: 10, Current: 1, ResetsAt: midnight},
	})
	require.Len(t, use.current(midnight.Add(-time.Second)), 1)
	require.Empty(t, use.current(midnight))
}

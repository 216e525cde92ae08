package budget

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheLargestOutputIsWhatTheTightestHardLimitLeaves(t *testing.T) {
	t.Parallel()
	worstCase := func(output int64) Charge {
		return Charge{Cost: NanoUSD(100 + 3*output), InputTokens: 100, OutputTokens: output}
	}
	tokens := Counter{Type: TokensPerDay, Mode: Hard, Limit: 1000, Current: 400, Held: 599}
	cost := Counter{Type: CostPerDay, Mode: Hard, Limit: 402}
	soft := Counter{Type: CostPerMonth, Mode: Soft, Limit: 0}
	require.EqualValues(t, 500, LargestOutput([]Counter{tokens, soft}, 4096, worstCase))
	require.EqualValues(t, 100, LargestOutput([]Counter{tokens, cost}, 4096, worstCase))
	require.EqualValues(t, 64, LargestOutput([]Counter{tokens, cost}, 64, worstCase))
	cost.Current = 300
	require.Zero(t, LargestOutput([]Counter{cost}, 4096, worstCase))
}

func TestOfSeveralSpentLimitsTheRefusalNamesTheLastToReset(t *testing.T) {
	t.Parallel()
	w := WindowAt(time.Date(2030, 5, 5, 0, 0, 0, 0, time.UTC), time.UTC)
	var counters []Counter
	for _, kind := range []Type{CostPerDay, CostPerMonth, CostPerRequest} {
		counters = append(counters, Counter{Owner: Owner{Scope: User}, Type: kind, Mode: Hard, Limit: 5e8, Current: 4e8, ResetsAt: w.ResetsAt(kind)})
	}
	c, refused := Refusing(counters, Charge{Cost: 2e8})
	require.True(t, refused)
	require.Equal(t, "This user's monthly cost limit (CostPerMonth) has been reached: $0.4 of $0.5 used, and going on needs room for $0.2. "+
		"It resets at 2030-06-01T00:00:00Z.", c.Violation(Refused, 2e8).Detail())
	require.NotContains(t, c.Violation(Refused, 2e8).Summary(), "$")
}

func TestWhatIsFreeFitsASpentCapAndWhatIsUnpricedFitsNone(t *testing.T) {
	t.Parallel()
	require.True(t, Counter{Type: CostPerDay, Mode: Hard, Limit: 1, Current: 2}.Admits(Charge{Calls: 1}))
	require.False(t, Counter{Type: CostPerDay, Mode: Hard, Limit: MaxAmount}.Admits(Charge{Unpriced: true}))
	require.True(t, Counter{Type: TokensPerDay, Mode: Hard, Limit: 1}.Admits(Charge{InputTokens: 1, Unpriced: true}))
}

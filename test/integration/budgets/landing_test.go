package budgets_test

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	fake "github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

const withFree = "free: {provider: acme, maxOutputTokens: 100, price: {input: 0, output: 0}}"

func TestFiftyCallsAtOnceOverTwoReplicasStayUnderTheCap(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: rig.Options{Replicas: 2}, price: "input: 1500, output: 1500", budget: "maxCostPerDayUsd: 1"})
	modes := map[api.Mode]int{}
	for _, reply := range rig.Together(t, 50, func(i int) api.ChatResponse { return r.On(i).Session(strconv.Itoa(i)).Chat("hi") }) {
		modes[reply.Mode]++
	}
	require.Equal(t, map[api.Mode]int{api.ModeDirect: 3, api.ModeDegraded: 47}, modes)
	require.EqualValues(t, 900e6, r.Provider.Bill().NanoUSD)
	r.RequireLedgerEqualsBill()
}

func TestThreeReplicasServeExactlyTheCapThroughARestart(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: rig.Options{Replicas: 3}, budget: "maxCallsPerDay: 10"})
	for i := range 30 {
		if i == 5 {
			r.Replicas[1].Restart()
		}
		require.Equal(t, i < 10, r.On(i).Chat("hi").Mode == api.ModeDirect, i)
	}
	for i := range 3 {
		require.EqualValues(t, "10", r.On(i).Guardrail("CallsPerDay").Current)
	}
	r.RequireLedgerEqualsBill()
}

func TestAModelThatWouldWriteTooMuchIsSentALimitThatFits(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: rig.Options{Script: fake.Costing(100, 5000)}, model: "maxOutputTokens: 5000", budget: "maxTokensPerDay: 1000"})
	reply := r.Chat("hi")
	violated(t, reply, api.ModeDegraded, "TokensPerDay tenant hard_cap 1000/1000")
	require.True(t, reply.Incomplete)
	require.EqualValues(t, 900, r.Provider.LastRequest().MaxTokens)
	r.RequireLedgerEqualsBill()
}

func TestALoweredLimitThatCutsNothingIsNoViolation(t *testing.T) {
	t.Parallel()
	r := start(t, setup{model: "maxOutputTokens: 5000", budget: "maxTokensPerDay: 1000"})
	served(t, r.Client, 1)
	require.EqualValues(t, 900, r.Provider.LastRequest().MaxTokens)
}

func TestACallWaitsForTheRoomThatAnotherReplicaHolds(t *testing.T) {
	t.Parallel()
	gate := fake.NewGate()
	script := fake.Always(fake.Reply{Text: "ok", Gate: gate, Usage: &fake.Usage{Input: 10, Output: 10}})
	r := start(t, setup{Options: rig.Options{Replicas: 2, Script: script}, budget: "maxCostPerDayUsd: 0.3"})
	first := r.Session("a").GoChat("hi")
	gate.AwaitArrival(t)
	second := r.On(1).Session("b").GoChat("hi")
	rig.Eventually(t, "the second call waits", func() bool { return len(r.Keys("*holds:claims")) == 1 })
	require.Len(t, r.Provider.Requests(), 1)
	gate.Release()
	require.Empty(t, first.Wait().Chat().Violations)
	require.Empty(t, second.Wait().Chat().Violations)
	require.EqualValues(t, 100, r.Provider.LastRequest().MaxTokens)
}

func TestAWaitThatRunsOutIsBusyAndNeverSpent(t *testing.T) {
	t.Parallel()
	gate := fake.NewGate()
	script := fake.Sequence(fake.Reply{Text: "ok", Gate: gate})
	r := start(t, setup{Options: rig.Options{Script: script}, budget: "maxCostPerDayUsd: 0.3, holdWait: 50ms"})
	first := r.Session("a").GoChat("hi")
	gate.AwaitArrival(t)
	busy := r.Session("b").Send(api.ChatRequest{Message: "hi"})
	require.Equal(t, api.CodeBudgetBusy, busy.Failure(http.StatusTooManyRequests).Code)
	require.NotEmpty(t, busy.Header.Get("Retry-After"))
	gate.Release()
	first.Wait()
	served(t, r.Session("b"), 1)
	require.Len(t, r.Session("b").Lines(), 2)
}

func TestAWaiterTriesATighterBoundBeforeItGivesUp(t *testing.T) {
	t.Parallel()
	gate := fake.NewGate()
	script := fake.Sequence(fake.Reply{Text: "ok", Gate: gate})
	r := start(t, setup{Options: rig.Options{Script: script}, model: "maxOutputTokens: 100, tokenizer: o200k_base", budget: "maxTokensPerDay: 350, holdWait: 10ms"})
	first := r.Session("a").GoChat("hi")
	gate.AwaitArrival(t)
	served(t, r.Session("b"), 1)
	gate.Release()
	first.Wait()
}

func TestALargeHoldIsServedAmongSmallOnesThatNeverPause(t *testing.T) {
	t.Parallel()
	// Of $40, $4 is left. Thirty callers ask for $0.20 each, so only a claim ever leaves $3.60 free.
	script := func(req *fake.Request) fake.Reply {
		if req.N == 1 {
			return fake.Reply{Text: "ok", Usage: &fake.Usage{Input: 36_000}}
		}
		return fake.Reply{Text: "ok", Usage: &fake.Usage{}, Delay: 100 * time.Millisecond}
	}
	r := start(t, setup{Options: rig.Options{Replicas: 2, Script: script}, budget: "maxCostPerDayUsd: 40"})
	r.Session("morning").Chat(strings.Repeat("x", 36_000))
	done := make(chan struct{})
	var small sync.WaitGroup
	defer small.Wait()
	defer close(done)
	for i := range 30 {
		small.Go(func() {
			for {
				select {
				case <-done:
					return
				case <-r.Session(strconv.Itoa(i)).GoChat("hi").Done:
				}
			}
		})
	}
	rig.Eventually(t, "the small calls are under way", func() bool { return r.Provider.Bill().Calls > 30 })
	reply := r.On(1).Session("large").Chat(strings.Repeat("x", 3402))
	require.Equal(t, api.ModeDirect, reply.Mode)
}

func TestASpentDollarCapFallsBackToAFreeModelAndSaysSo(t *testing.T) {
	t.Parallel()
	r := start(t, setup{budget: "maxCostPerDayUsd: 0.2", models: withFree, agent: "historyTurns: 0, fallbacks: [free]"})
	served(t, r.Client, 1)
	reply := r.Chat("hi")
	require.Equal(t, []string{"free", "hi"}, []string{reply.Model, reply.Answer})
	require.Contains(t, violated(t, reply, api.ModeDirect, "CostPerDay tenant hard_cap 0.2/0.2").Message, "cheaper model")
	r.RequireLedgerEqualsBill()
}

func TestADollarCapOfZeroServesAFreeModel(t *testing.T) {
	t.Parallel()
	r := start(t, setup{price: "input: 0, output: 0", budget: "maxCostPerDayUsd: 0, maxCostPerRequestUsd: 0"})
	served(t, r.Client, 2)
}

func TestAModelThatIsDownWithNoAffordableFallbackIsDegraded(t *testing.T) {
	t.Parallel()
	r := start(t, setup{
		Options: rig.Options{Script: fake.Always(fake.Reply{Status: http.StatusServiceUnavailable})}, provider: "inputAllowance: 90, retries: 0",
		models: "dear: {provider: acme, price: {input: 9000, output: 9000}}", agent: "fallbacks: [dear]", budget: "maxCostPerDayUsd: 0.5",
	})
	violated(t, r.Chat("hi"), api.ModeDegraded, "CostPerDay tenant hard_cap 0/0.5")
	require.Zero(t, r.SettledLedger())
}

func TestOldTurnsAreDroppedBeforeAPerRequestLimitRefuses(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: rig.Options{Script: tokenPerByte(0)}, agent: "historyTurns: 20", budget: "maxTokensPerRequest: 1000"})
	for i := range 8 {
		require.Empty(t, r.Chat(strings.Repeat(strconv.Itoa(i), 200)).Violations)
	}
	last := r.Provider.LastRequest()
	require.True(t, last.Mentions("666"))
	require.False(t, last.Mentions("000"))
}

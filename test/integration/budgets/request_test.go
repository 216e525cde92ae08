package budgets_test

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	fake "github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

const (
	withCalculator = "historyTurns: 0, tools: [calculator]"
	withLookup     = "historyTurns: 0, tools: [lookup]"
)

type spendLimit struct {
	setting string
	amount  func(tokens int64) string
}

func (l spendLimit) of(tokens int64) string { return l.setting + ": " + l.amount(tokens) }

var spendLimits = map[string]spendLimit{
	"TokensPerRequest": {"maxTokensPerRequest", func(tokens int64) string { return strconv.FormatInt(tokens, 10) }},
	"CostPerRequest":   {"maxCostPerRequestUsd", func(tokens int64) string { return rig.USD(tokens * 1e6) }},
}

func TestAHardLimitOnATurnsSpendAdmitsExactlyWhatFitsInEveryTurn(t *testing.T) {
	each(t, spendLimits, func(t *testing.T, kind string, l spendLimit) {
		r := start(t, setup{budget: l.of(200)})
		served(t, r.Client, 2)
		require.EqualValues(t, l.amount(200), r.Guardrail(kind).Current)

		r.Chat("hi!")
		require.EqualValues(t, 99, r.Provider.LastRequest().MaxTokens)
		r.Chat("hi" + strings.Repeat("!", 84))
		require.EqualValues(t, 16, r.Provider.LastRequest().MaxTokens)

		reply := r.Session("new").Chat("hi" + strings.Repeat("!", 85))
		require.Nil(t, violated(t, reply, api.ModeDegraded, kind+" request hard_cap 0/"+l.amount(200)).ResetsAt)
		require.Len(t, r.Provider.Requests(), 4)
	})
}

func TestEveryTokenOfAStepComesOffTheNextStepsOutputLimit(t *testing.T) {
	each(t, spendLimits, func(t *testing.T, _ string, l spendLimit) {
		r := start(t, setup{budget: l.of(4000), model: "maxOutputTokens: 2000", agent: withCalculator})
		limitAfter := func(output int64) int64 {
			call := sum
			call.ID = "call_1"
			r.Provider.SetScript(fake.Sequence(fake.Reply{ToolCalls: []fake.ToolCall{call}, Usage: &fake.Usage{Input: 100, Output: output}}))
			require.Equal(t, api.ModeTool, r.Session(fmt.Sprint(output)).Chat("hi").Mode)
			return r.Provider.LastRequest().MaxTokens
		}
		require.Equal(t, limitAfter(1900)-1, limitAfter(1901))
	})
}

func TestATurnThatWouldNeverStopEndsWithinItsHardLimitAndSaysWhy(t *testing.T) {
	each(t, spendLimits, func(t *testing.T, kind string, l spendLimit) {
		r := start(t, setup{Options: rig.Options{Script: calling(sum)}, budget: l.of(2000), agent: withCalculator})
		reply := r.Chat("1000")
		require.Equal(t, kind, onlyViolation(t, reply, api.ModeDegraded).Type)
		require.Greater(t, reply.Usage.Calls, int64(3))
		require.True(t, strings.HasPrefix(reply.Answer, "done"), reply.Answer)
		require.LessOrEqual(t, r.Provider.Bill().Tokens(), int64(2000))
		require.Equal(t, api.ModeTool, r.Chat("1").Mode)
		r.RequireLedgerEqualsBill()
	})
}

func TestASoftLimitOnATurnsSpendWarnsOnlyInTheTurnThatPassesIt(t *testing.T) {
	each(t, spendLimits, func(t *testing.T, kind string, l spendLimit) {
		r := start(t, setup{Options: rig.Options{Script: calling(sum)}, budget: l.of(400) + ", modes: {" + kind + ": soft_warn}", agent: withCalculator})
		require.Empty(t, r.Chat("1").Violations)
		violated(t, r.Chat("2"), api.ModeTool, kind+" request soft_warn "+l.amount(600)+"/"+l.amount(400))
		warned(r, kind)
		require.Empty(t, r.Chat("1").Violations)
	})
}

func TestARequestCanTightenItsLimitsAndNotLoosenThem(t *testing.T) {
	t.Parallel()
	r := start(t, setup{budget: "maxTokensPerRequest: 180"})
	for want, limits := range map[int64]api.RequestLimits{80: {MaxTokensPerRequest: "9000"}, 50: {MaxTokensPerRequest: "150"}, 20: {MaxCostPerRequestUSD: "0.12"}} {
		r.Send(api.ChatRequest{Message: "hi", Limits: &limits}).Chat()
		require.Equal(t, want, r.Provider.LastRequest().MaxTokens)
	}
}

func TestThreeToolCallsRunTheFourthIsToldWhyAndAnAnswerFollows(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: rig.Options{Script: calling(sum, sum)}, budget: "maxToolCallsPerRequest: 3", agent: withCalculator})
	reply := r.Chat("1000")
	violated(t, reply, api.ModeDegraded, "ToolCallsPerRequest request hard_cap 3/3")
	require.True(t, strings.HasPrefix(reply.Answer, "done"), reply.Answer)
	last := r.Provider.LastRequest()
	require.False(t, last.MayCallTools())
	require.Len(t, last.ToolResults(), 4)
	require.Equal(t, []string{"2", "2", "2"}, last.ToolResults()[:3])
	require.Contains(t, last.ToolResults()[3], "ToolCallsPerRequest")

	r.Provider.SetScript(calling(sum))
	require.Empty(t, r.Chat("3").Violations)
	require.EqualValues(t, 3, r.Guardrails().RequestCounters.ToolCalls)
}

func TestASoftLimitOnToolCallsLetsThemAllRun(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: rig.Options{Script: calling(sum)}, budget: "maxToolCallsPerRequest: 3, modes: {ToolCallsPerRequest: soft_warn}", agent: withCalculator})
	violated(t, r.Chat("5"), api.ModeTool, "ToolCallsPerRequest request soft_warn 5/3")
	require.Equal(t, []string{"2", "2", "2", "2", "2"}, r.Provider.LastRequest().ToolResults())
	warned(r, "ToolCallsPerRequest")
	require.Empty(t, r.Chat("3").Violations)
}

// failingTool starts a rig with two retries, whose one tool always fails.
func failingTool(t *testing.T, mode string, repeatSafe bool) (*rig.Rig, *atomic.Int64) {
	var runs atomic.Int64
	tool := webhookTool(t, repeatSafe, func(w http.ResponseWriter, _ *http.Request) {
		runs.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	return start(t, setup{
		Options: rig.Options{Script: calling(fake.ToolCall{Name: "lookup"})},
		budget:  "maxRetriesPerTool: 2, modes: {RetriesPerTool: " + mode + "}", agent: withLookup, more: tool,
	}), &runs
}

func TestAHardLimitOfTwoRetriesAllowsThreeRunsInEachTurn(t *testing.T) {
	each(t, map[string]bool{"retried by the model": false, "retried by the server": true}, func(t *testing.T, _ string, repeatSafe bool) {
		r, runs := failingTool(t, hard, repeatSafe)
		for turn := range int64(2) {
			violated(t, r.Chat("1000"), api.ModeDegraded, "RetriesPerTool request hard_cap 2/2")
			require.Equal(t, 3*(turn+1), runs.Load())
		}
		require.EqualValues(t, 2, r.Guardrails().RequestCounters.RetriesForCurrentTool)
		if !repeatSafe {
			require.Empty(t, r.Chat("3").Violations)
		}
	})
}

func TestASoftLimitOnRetriesLetsTheModelTryAgain(t *testing.T) {
	t.Parallel()
	r, runs := failingTool(t, soft, false)
	violated(t, r.Chat("4"), api.ModeTool, "RetriesPerTool request soft_warn 3/2")
	require.EqualValues(t, 4, runs.Load())
	warned(r, "RetriesPerTool")
	require.Empty(t, r.Chat("3").Violations)
}

func hang(_ http.ResponseWriter, req *http.Request) {
	_, _ = io.Copy(io.Discard, req.Body)
	<-req.Context().Done()
}

func TestAHangingToolIsStoppedInTimeForAnAnswer(t *testing.T) {
	t.Parallel()
	script := calling(fake.ToolCall{Name: "lookup"})
	r := start(t, setup{Options: rig.Options{Script: script}, budget: "maxWallClockSecondsPerRequest: 5", agent: "tools: [lookup]", more: webhookTool(t, false, hang)})
	reply := r.Chat("1000")
	require.Equal(t, "WallClockSecondsPerRequest", onlyViolation(t, reply, api.ModeDegraded).Type)
	require.True(t, strings.HasPrefix(reply.Answer, "done"), reply.Answer)
	require.Contains(t, r.Provider.LastRequest().ToolResults()[0], "ran out of time")
}

func TestAHardWallClockEndsATurnWhateverItIsDoing(t *testing.T) {
	each(t, map[string]fake.Script{
		"a hanging model": fake.Always(fake.Reply{Hang: true}),
		"a hanging tool":  calling(fake.ToolCall{Name: "lookup"}),
		"many slow steps": fake.Always(fake.Reply{ToolCalls: []fake.ToolCall{sum}, Delay: 200 * time.Millisecond}),
	}, func(t *testing.T, name string, script fake.Script) {
		tool := webhookTool(t, false, hang)
		r := start(t, setup{Options: rig.Options{Script: script}, budget: "maxWallClockSecondsPerRequest: 1", agent: "tools: [lookup, calculator]", more: tool})
		for range 2 { // the second turn gets the whole time again
			began := time.Now()
			v := onlyViolation(t, r.Chat("1"), api.ModeDegraded)
			require.Equal(t, []string{"WallClockSecondsPerRequest", "1"}, []string{v.Type, string(v.Limit)})
			require.GreaterOrEqual(t, number(t, v.Actual), map[bool]float64{true: 1, false: 0.75}[name == "a hanging model"]) // tools stop earlier
			require.GreaterOrEqual(t, time.Since(began).Seconds()+0.002, number(t, v.Actual))
		}
		r.RequireLedgerCoversBill()
	})
}

func TestAWallClockOfZeroAllowsNoCall(t *testing.T) {
	t.Parallel()
	r := start(t, setup{budget: "maxWallClockSecondsPerRequest: 0"})
	refused(t, r, r.Client, "WallClockSecondsPerRequest", "request")
	require.Zero(t, r.SettledLedger())
}

func TestASoftWallClockLetsASlowTurnFinish(t *testing.T) {
	t.Parallel()
	r := start(t, setup{budget: "modes: {WallClockSecondsPerRequest: soft_warn}"})
	r.Provider.SetScript(fake.Sequence(fake.Reply{Text: "slow", Delay: 60 * time.Millisecond}))
	reply := r.Send(api.ChatRequest{Message: "hi", Limits: &api.RequestLimits{MaxWallClockSecondsPerRequest: "0.05"}}).Chat()
	v := onlyViolation(t, reply, api.ModeDirect)
	require.Equal(t, []string{"slow", "WallClockSecondsPerRequest", soft}, []string{reply.Answer, v.Type, v.EnforcementMode})
	require.Greater(t, number(t, v.Actual), 0.05)
	warned(r, v.Type)

	began := time.Now()
	served(t, r.Client, 1)
	require.LessOrEqual(t, r.Guardrails().RequestCounters.ElapsedMs, time.Since(began).Milliseconds()+2)
}

func TestAnotherReplicaReadsTheCountersOfARunningTurn(t *testing.T) {
	t.Parallel()
	gate := fake.NewGate()
	step := fake.Reply{ToolCalls: []fake.ToolCall{sum, sum}, Usage: &fake.Usage{Input: 100, Output: 20}, Delay: 5 * time.Millisecond}
	wait := fake.Reply{Text: "done", Usage: step.Usage, Gate: gate}
	r := start(t, setup{Options: rig.Options{Replicas: 2, Script: fake.Sequence(step, wait, wait)}, budget: "maxTokensPerRequest: 9000", agent: withCalculator})
	here, there := r.Session("s"), r.Session("s").On(1)
	counts := func() []int64 {
		c := there.Guardrails().RequestCounters
		return []int64{c.ToolCalls, c.TokensUsed}
	}

	pending := here.GoChat("hi")
	gate.AwaitArrival(t)
	require.Equal(t, []int64{2, 120}, counts())
	require.Positive(t, there.Guardrails().RequestCounters.ElapsedMs)
	require.EqualValues(t, "0.12", there.Guardrail("costperrequest").Current)
	require.EqualValues(t, 1, there.Ledger().Held.Calls)
	gate.ReleaseOne()
	pending.Wait()
	require.Equal(t, []int64{2, 240}, counts())

	pending = here.GoChat("hi")
	gate.AwaitArrival(t)
	require.Equal(t, []int64{0, 0}, counts())
	gate.Release()
	pending.Wait()
}

package budgets_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	fake "github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

type windowLimit struct {
	setting  string
	after    [4]string // the use after one to four calls
	justLess string    // the smallest step below three calls
	resetsAt time.Time // seen from noon on 30 January
}

var windowLimits = map[string]windowLimit{
	"CostPerDay":   {"maxCostPerDayUsd", [4]string{"0.2", "0.4", "0.6", "0.8"}, "0.599999999", date(1, 31, 0)},
	"TokensPerDay": {"maxTokensPerDay", [4]string{"200", "400", "600", "800"}, "599", date(1, 31, 0)},
	"CallsPerDay":  {"maxCallsPerDay", [4]string{"1", "2", "3", "4"}, "2", date(1, 31, 0)},
	"CostPerMonth": {"maxCostPerMonthUsd", [4]string{"0.2", "0.4", "0.6", "0.8"}, "0.599999999", date(2, 1, 0)},
}

// useUp makes three calls under a limit of exactly three.
func useUp(t *testing.T, kind, mode string, l windowLimit) *rig.Rig {
	r := start(t, setup{Options: stoppedClock(t, date(1, 30, 12)), mode: mode, budget: l.setting + ": " + l.after[2]})
	for i := range 3 {
		served(t, r.Session(strconv.Itoa(i)), 1)
		status := r.Guardrail(kind)
		require.EqualValues(t, l.after[i], status.Current)
		require.Equal(t, []bool{i == 2, mode == hard}, []bool{status.IsExceeded, status.IsHardCap})
	}
	require.EqualValues(t, "0", *r.Guardrail(kind).Remaining)
	r.Redis.Miniredis().SetTime(l.resetsAt.Add(-time.Millisecond))
	return r
}

func requireReset(t *testing.T, r *rig.Rig, kind string, l windowLimit) {
	r.Redis.Miniredis().SetTime(l.resetsAt)
	require.EqualValues(t, "0", r.Guardrail(kind).Current)
	served(t, r.Client, 3)
}

func TestAHardDayOrMonthLimitIsUsedUpExactlyThenRefusesUntilItResets(t *testing.T) {
	each(t, windowLimits, func(t *testing.T, kind string, l windowLimit) {
		r := useUp(t, kind, hard, l)
		v := refused(t, r, r.Client, kind, "tenant")
		require.Equal(t, []string{l.after[2], l.after[2]}, []string{string(v.Limit), string(v.Actual)})
		require.Equal(t, l.resetsAt, *v.ResetsAt)
		requireReset(t, r, kind, l)
	})
}

func TestASoftDayOrMonthLimitWarnsOncePassedUntilItResets(t *testing.T) {
	each(t, windowLimits, func(t *testing.T, kind string, l windowLimit) {
		r := useUp(t, kind, soft, l)
		require.Empty(t, r.Logs.Find("soft limit passed"))
		reply := r.Chat("hi")
		v := violated(t, reply, api.ModeDirect, fmt.Sprintf("%s tenant soft_warn %s/%s", kind, l.after[3], l.after[2]))
		require.Equal(t, "hi", reply.Answer)
		require.Equal(t, l.resetsAt, *v.ResetsAt)
		require.EqualValues(t, 100, r.Provider.LastRequest().MaxTokens)
		warned(r, kind)
		requireReset(t, r, kind, l)
	})
}

func TestOneStepLessOfAHardLimitShortensOrRefusesTheThirdCall(t *testing.T) {
	each(t, windowLimits, func(t *testing.T, kind string, l windowLimit) {
		r := start(t, setup{budget: l.setting + ": " + l.justLess})
		served(t, r.Client, 2)
		if kind != "CallsPerDay" {
			require.Contains(t, onlyViolation(t, r.Chat("hi"), api.ModeDegraded).Message, "cut short")
			require.EqualValues(t, 599, r.Provider.Bill().Tokens())
		}
		refused(t, r, r.Client, kind, "tenant")
		r.RequireLedgerEqualsBill()
	})
}

func TestALimitOfZeroAllowsNothing(t *testing.T) {
	each(t, windowLimits, func(t *testing.T, kind string, l windowLimit) {
		r := start(t, setup{budget: l.setting + ": 0"})
		refused(t, r, r.Client, kind, "tenant")
	})
}

func TestDayLimitsOnlyWarnByDefaultAndModesNamesExceptions(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Script: fake.Costing(100, 100), Settings: "budget: {maxTokensPerDay: 1, maxCallsPerDay: 1, modes: {CallsPerDay: hard_cap}}"})
	stream := r.ChatStream("hi")
	require.Equal(t, "TokensPerDay", rig.Data[api.Violation](stream.Until(api.EventWarning)).Type)
	violated(t, stream.Done(), api.ModeDirect, "TokensPerDay tenant soft_warn 200/1")
	refused(t, r, r.Client, "CallsPerDay", "tenant")
}

func TestTheDayEndsInTheBudgetsTimeZone(t *testing.T) {
	t.Parallel()
	// These zones are 26 hours apart, so they never share a date.
	r := start(t, setup{budget: "maxCallsPerDay: 1, timeZone: Etc/GMT+12"})
	served(t, r.Client, 1)
	require.Equal(t, 12, refused(t, r, r.Client, "CallsPerDay", "tenant").ResetsAt.Hour())
	tomorrow := r.AddReplica("budget: {timeZone: Pacific/Kiritimati}").Client
	served(t, tomorrow, 1)
	require.Equal(t, 10, refused(t, r, tomorrow, "CallsPerDay", "tenant").ResetsAt.Hour())
}

func TestACallAcrossMidnightIsChargedOnceToTheDayOfItsHold(t *testing.T) {
	t.Parallel()
	gate, options := fake.NewGate(), stoppedClock(t, date(1, 31, 0).Add(-time.Second))
	options.Script = fake.Always(fake.Reply{Text: "late", Gate: gate, Usage: &fake.Usage{Input: 100, Output: 50}})
	r := start(t, setup{Options: options, budget: "maxCostPerDayUsd: 0.2"})
	pending := r.GoChat("hi")
	gate.AwaitArrival(t)
	r.Redis.Miniredis().SetTime(date(1, 31, 0))
	require.Zero(t, r.Ledger())
	require.EqualValues(t, "0.2", r.Guardrail("CostPerMonth").Held)
	gate.Release()
	require.Equal(t, "late", pending.Wait().Chat().Answer)

	require.Zero(t, r.Ledger())
	require.EqualValues(t, "0.15", r.Guardrail("CostPerMonth").Current)
	days := rig.Get[api.Report](r.Client, "/api/budget?days=2").Days
	require.Equal(t, []string{"0.15", "0"}, []string{string(days[0].CostUSD), string(days[1].CostUSD)})
}

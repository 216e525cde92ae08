package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/budget"
)

func TestATenantOverridesTheBudgetFieldByField(t *testing.T) {
	t.Parallel()
	book := load(t, `
budget:
  enforcementMode: HardCap
  modes: {CallsPerDay: soft_warn, tokens_per_day: soft_warn}
  timeZone: Asia/Kolkata
  holdWait: 0s
  maxCallsPerDay: 1
  maxTokensPerDay: 2
  perUser: {maxCallsPerDay: 3, maxTokensPerDay: 4}
  perKey: {maxCallsPerDay: 5}
  total: {maxCallsPerDay: 6}
plans: {paid: {maxCallsPerDay: 7}}
tenants:
  plain:
  shop:
    budget: {maxCallsPerDay: 0, minOutputTokens: 1, modes: {CallsPerDay: hard_cap}, perUser: {maxTokensPerDay: 8}, perSession: {maxCallsPerDay: 9}}`).Budget
	require.Equal(t, &budget.Policy{
		WindowMode:      budget.Hard,
		Modes:           map[budget.Type]budget.Mode{budget.CallsPerDay: budget.Hard, budget.TokensPerDay: budget.Soft},
		Zone:            book.Default.Zone,
		MinOutputTokens: 1,
		Limits:          budget.DefaultPolicy().Limits.With(budget.Limits{budget.CallsPerDay: 0, budget.TokensPerDay: 2}),
		PerKey:          budget.Limits{budget.CallsPerDay: 5},
		PerUser:         budget.Limits{budget.CallsPerDay: 3, budget.TokensPerDay: 8},
		PerSession:      budget.Limits{budget.CallsPerDay: 9},
		Plans:           map[string]budget.Limits{"paid": {budget.CallsPerDay: 7}},
	}, book.For("shop"))
	require.Equal(t, &book.Default, book.For("plain"))
	require.Equal(t, budget.Soft, book.Default.Mode(budget.CallsPerDay))
	require.Equal(t, int64(4), book.Default.PerUser[budget.TokensPerDay])
	require.Equal(t, budget.Limits{budget.CallsPerDay: 6}, book.Total)
	require.Equal(t, "05:30", time.Unix(0, 0).In(book.Default.Zone).Format("15:04"))
}

func TestAZoneMustMeanTheSameOnEveryReplica(t *testing.T) {
	t.Parallel()
	requireRefusals(t, map[string]string{
		"budget: {timeZone: Local}":  "is not a time zone",
		"budget: {timeZone: Berlin}": "such as Europe/Berlin",
	})
}

func TestTheDailyCapIsHardForEveryTenantWhateverTheFileSays(t *testing.T) {
	t.Parallel()
	c := loadWith(t, `
budget: {maxCostPerDayUsd: 100, modes: {CostPerDay: soft_warn}}
tenants:
  rich: {budget: {maxCostPerDayUsd: 500}}
  free: {budget: {enabled: false}}`, Sources{Flags: Flags{DailyCap: "2"}})
	for _, tenant := range []string{"rich", "free", "made-later"} {
		p := c.Budget.For(tenant)
		require.False(t, p.Disabled, tenant)
		require.Equal(t, int64(2e9), p.Limits[budget.CostPerDay], tenant)
		require.Equal(t, budget.Hard, p.Mode(budget.CostPerDay), tenant)
		require.Equal(t, budget.Soft, p.Mode(budget.CallsPerDay), tenant)
	}
	require.Contains(t, join(c.Warnings), "--daily-cap overrides enabled: false in tenants.free.budget")
}

func TestLimitLinesTellAWarningFromACap(t *testing.T) {
	t.Parallel()
	require.Equal(t, []string{
		"ToolCallsPerRequest 25 calls for each request: hard_cap, never passed",
		"RetriesPerTool 2 retries for each request: hard_cap, never passed",
		"WallClockSecondsPerRequest 300 seconds for each request: hard_cap, never passed",
		"StorageBytes 16777216 bytes for each session and each user's memory: hard_cap, never passed",
		"CostPerDay $10 for each tenant: soft_warn, only a warning: it stops nothing",
		"CallsPerDay 5 calls for each user on plan paid: soft_warn, only a warning: it stops nothing",
		"CostPerDay $10 for tenant shop: hard_cap, never passed",
		"CostPerDay $0.5 for each user of tenant shop: hard_cap, never passed",
		"Budgets are off for tenant lab (enabled: false): none of these limits is enforced there, but for the total",
		"All tenants together can spend at most $10 a day and $310 a month",
	}, load(t, `
budget: {maxCostPerDayUsd: 10}
plans: {paid: {maxCallsPerDay: 5}}
tenants:
  lab: {budget: {enabled: false}}
  shop: {keys: [k], budget: {modes: {CostPerDay: hard_cap}, perUser: {maxCostPerDayUsd: 0.50}}}`).LimitLines())
}

func TestTheMostThatCanBeSpentCountsOnlyHardCaps(t *testing.T) {
	t.Parallel()
	const hard, two = "budget: {enforcementMode: hard_cap, ", "}\ntenants: {a: {keys: [a]}, b: {keys: [b], budget: {maxCostPerDayUsd: 5}}}"
	const admin = "\nauth: {adminKey: root}"
	for file, want := range map[string]string{
		"budget: {maxCostPerDayUsd: 1, total: {maxCostPerDayUsd: 1}}":               "without limit: there is no hard cost cap on the total or on tenant default",
		hard + "maxCostPerDayUsd: 1, enabled: false}":                               "without limit: budgets are off for tenant default",
		hard + "perUser: {maxCostPerDayUsd: 1}" + two:                               "without limit: there is no hard cost cap on the total or on tenant a",
		hard + "maxCostPerMonthUsd: 7}":                                             "at most $7 a day and $7 a month",
		hard + "maxCostPerDayUsd: 1, maxCostPerMonthUsd: 100" + two:                 "at most $6 a day and $131 a month",
		hard + "maxCostPerDayUsd: 1" + two + admin:                                  "at most $7 a day and $217 a month, until an admin adds a tenant or raises a limit",
		hard + "maxCostPerDayUsd: 1, total: {maxCostPerMonthUsd: 50}" + two:         "at most $6 a day and $50 a month",
		hard + "maxCostPerDayUsd: 1, total: {maxCostPerMonthUsd: 50}" + two + admin: "at most $50 a day and $50 a month",
	} {
		lines := load(t, file).LimitLines()
		require.Equal(t, "All tenants together can spend "+want, lines[len(lines)-1], file)
	}
}

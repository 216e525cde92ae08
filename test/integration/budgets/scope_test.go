package budgets_test

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/rig"
)

const tenants = `
auth: {adminKey: made-up-admin-key}
tenants:
  shop:
    keys:
      - {key: made-up-web-key, name: web}
      - {key: made-up-app-key, name: app}
      - {key: made-up-kiosk-key, name: kiosk, role: chat, user: lobby}
  blog: {keys: [made-up-blog-key]}
`

var asWeb = rig.Options{Key: "made-up-web-key"}

func TestEveryScopeRefusesEveryUnitInOneShapeAndSparesItsNeighbour(t *testing.T) {
	type scope struct {
		section   string
		neighbour func(rig.Client) rig.Client
	}
	each(t, map[string]scope{
		"session": {"perSession", func(c rig.Client) rig.Client { return c.Session("other") }},
		"user":    {"perUser", func(c rig.Client) rig.Client { return c.User("bob").Session("other") }},
		"key":     {"perKey", func(c rig.Client) rig.Client { return c.Key("made-up-app-key") }},
		"tenant":  {"", func(c rig.Client) rig.Client { return c.Key("made-up-blog-key") }},
		"total":   {"total", nil},
	}, func(t *testing.T, name string, s scope) {
		for kind, l := range windowLimits {
			limit := l.setting + ": " + l.after[0]
			if s.section != "" {
				limit = s.section + ": {" + limit + "}"
			}
			r := start(t, setup{Options: asWeb, budget: limit, more: tenants})
			ann := r.User("a{n}:n").Session("s{1}")
			served(t, ann, 1)
			v, status := refused(t, r, ann, kind, name), ann.GuardrailIn(name, kind)
			require.Equal(t, []string{l.after[0], l.after[0], l.after[0]}, []string{string(v.Limit), string(v.Actual), string(status.Current)})
			require.Equal(t, *status.ResetsAt, *v.ResetsAt)
			require.Contains(t, v.Message, "resets at")
			if s.neighbour != nil {
				served(t, s.neighbour(ann), 1)
			} else {
				refused(t, r, r.Key("made-up-blog-key"), kind, name)
			}
		}
	})
}

func TestARefusalInOneScopeMovesNoCounterInAnother(t *testing.T) {
	const roomy, spent = "{maxCallsPerDay: 9}", "{maxCallsPerDay: 1}"
	each(t, map[string]string{
		"user":  "perSession: " + roomy + ", perKey: " + roomy + ", perUser: " + spent + ", total: " + roomy,
		"total": "perSession: " + roomy + ", perKey: " + roomy + ", perUser: " + roomy + ", total: " + spent,
	}, func(t *testing.T, scope, budget string) {
		r := start(t, setup{Options: asWeb, budget: budget, more: tenants})
		ann := r.User("ann")
		served(t, ann, 1)
		counters := func() map[string]string {
			values := map[string]string{}
			for _, key := range r.Redis.Keys(t, r.Prefix+"*:budget:*") {
				values[key] = r.Redis.Client().Get(t.Context(), key).Val()
			}
			return values
		}
		before := counters()
		require.Len(t, before, 5*4)
		refused(t, r, ann, "CallsPerDay", scope)
		require.Equal(t, before, counters())
		r.RequireLedgerEqualsBill()
	})
}

func TestASoftLimitWarnsInEveryScope(t *testing.T) {
	t.Parallel()
	const one = "{maxCallsPerDay: 1}"
	r := start(t, setup{Options: asWeb, mode: soft, more: tenants,
		budget: "maxCallsPerDay: 1, perKey: " + one + ", perUser: " + one + ", perSession: " + one + ", total: " + one})
	served(t, r.User("ann"), 1)
	var scopes []string
	for _, v := range r.User("ann").Chat("hi").Violations {
		scopes = append(scopes, v.Scope)
	}
	require.ElementsMatch(t, []string{"session", "user", "key", "tenant", "total"}, scopes)
}

func TestRequestsThatNameNoUserShareOneAllowance(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: asWeb, budget: "perUser: {maxCallsPerDay: 2}", more: tenants})
	served(t, r.Session("a"), 1)
	served(t, r.Session("b").Key("made-up-app-key"), 1)
	refused(t, r, r.Session("c"), "CallsPerDay", "user")
	require.EqualValues(t, "2", r.GuardrailIn("user", "CallsPerDay").Current)
	served(t, r.User("ann"), 2)
}

func TestAPlanReplacesPerUserAndKeepsTheDaysSpend(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: asWeb, budget: "perUser: {maxCallsPerDay: 1}", more: `
plans: {paid: {maxCostPerDayUsd: 0.6}}
tenants: {shop: {keys: [made-up-web-key, {key: made-up-paid-key, role: chat, user: bob, plan: paid}]}}`})
	ann := r.User("ann")
	served(t, ann, 1)
	refused(t, r, ann, "CallsPerDay", "user")
	paid := ann.Header(api.HeaderPlan, "paid")
	served(t, paid, 2)
	refused(t, r, paid, "CostPerDay", "user")
	require.Equal(t, "plan", paid.GuardrailIn("user", "CostPerDay").Source)
	ann.Header(api.HeaderPlan, "gold").Send(api.ChatRequest{Message: "hi"}).Expect(http.StatusBadRequest)

	served(t, r.Key("made-up-paid-key"), 3)
	refused(t, r, r.Key("made-up-paid-key"), "CostPerDay", "user")
}

func TestTheTotalHoldsWhenTenantsRaceForIt(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: rig.Options{Replicas: 2}, budget: "total: {maxCostPerMonthUsd: 1}", more: tenants})
	keys := []string{"made-up-web-key", "made-up-blog-key"}
	rig.Together(t, 20, func(i int) api.ChatResponse { return r.On(i / 2).Key(keys[i%2]).Session(strconv.Itoa(i)).Chat("hi") })
	require.EqualValues(t, 1e9, r.Provider.Bill().NanoUSD)
	require.EqualValues(t, 1e9, r.Key(keys[0]).SettledLedger().Current.NanoUSD+r.Key(keys[1]).SettledLedger().Current.NanoUSD)
}

func TestAChatKeyIsToldOfTheTenantsCapWithoutItsDollars(t *testing.T) {
	t.Parallel()
	r := start(t, setup{budget: "maxCostPerDayUsd: 0.2", more: tenants})
	kiosk := r.Key("made-up-kiosk-key")
	served(t, kiosk, 1)
	v := refused(t, r, kiosk, "CostPerDay", "tenant")
	require.Empty(t, v.Limit+v.Actual)
	require.NotContains(t, v.Message, "$")
	kiosk.Get("/api/budget/guardrails/CostPerDay").Expect(http.StatusForbidden)
	require.EqualValues(t, "0.2", kiosk.GuardrailIn("user", "CostPerDay").Current)
}

func TestADisabledBudgetEnforcesNothingAndStillCounts(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: rig.Options{Script: calling(sum)}, agent: withCalculator, budget: `enabled: false,
  maxTokensPerRequest: 0, maxCostPerRequestUsd: 0, maxToolCallsPerRequest: 0, maxWallClockSecondsPerRequest: 0, maxStorageBytes: 0,
  maxCostPerDayUsd: 0, perUser: {maxCallsPerDay: 0}, total: {maxTokensPerDay: 0}`})
	reply := r.User("ann").Chat("2")
	require.Equal(t, api.ModeTool, reply.Mode)
	require.Empty(t, reply.Violations)
	for _, status := range r.Guardrails().Limits {
		require.Nil(t, status.Limit, status.Type)
	}
	require.EqualValues(t, "3", r.User("ann").GuardrailIn("user", "CallsPerDay").Current)
	r.RequireLedgerEqualsBill()
}

func TestTheStatusListsAllTenTypesAndNamesWhatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	r := start(t, setup{})
	require.Len(t, r.Guardrails().Limits, 10)
	require.Contains(t, r.Get("/api/budget/guardrails/Cost").Failure(http.StatusNotFound).Message, "CostPerDay")
	require.Contains(t, r.Get("/api/budget/guardrails/CostPerDay?scope=team").Failure(http.StatusBadRequest).Message, "tenant")
}

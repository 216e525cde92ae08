package access_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

const hardCaps = "budget: {enforcementMode: hard_cap}"

var overridden = map[string]string{"tenant": "tenant/shop", "user": "user/auth0%7Cann" + inShop, "key": "key/backend" + inShop}

func TestAnOverrideHoldsAtOnceOnAnotherReplica(t *testing.T) {
	t.Parallel()
	for scope, path := range overridden {
		t.Run(scope, func(t *testing.T) {
			t.Parallel()
			r, admin := shop(t, rig.Options{Replicas: 2, Settings: hardCaps})
			ann, path := r.On(1).User("auth0|ann"), "/api/admin/limits/"+path
			admin.Get(path).Expect(http.StatusNotFound)
			ann.Chat("counted before the override")

			override := `{"maxCallsPerDay": 1, "maxCostPerMonthUsd": 0.123456789}`
			require.JSONEq(t, override, admin.Put(path, override).Expect(http.StatusOK).Body)
			require.JSONEq(t, override, admin.On(1).Get(path).Body)
			refused := ann.Chat("one too many")
			require.Equal(t, api.ModeDegraded, refused.Mode)
			require.Equal(t, scope, refused.Violations[0].Scope)
			require.Equal(t, api.ModeDirect, ann.Key(rivalKey).Chat("another tenant's ann").Mode)

			admin.Put(path, api.Override{MaxCallsPerDay: "2"}).Expect(http.StatusOK)
			require.Equal(t, api.ModeDirect, ann.Chat("raised").Mode)

			admin.Put(path, api.Override{Blocked: true}).Expect(http.StatusOK)
			require.Equal(t, api.CodeBlocked, ann.Send(api.ChatRequest{Message: "blocked"}).Failure(http.StatusForbidden).Code)
			require.Contains(t, auditOf(admin.On(1), "&action=refusal")[0].Detail, "blocked this "+scope)

			admin.Delete(path).Expect(http.StatusNoContent)
			require.Equal(t, api.ModeDirect, ann.Chat("free again").Mode)
			require.Len(t, r.Provider.Requests(), 4)
		})
	}
}

func TestABlockEndsAtItsTime(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{})
	until := time.Now().Add(2 * time.Second).Truncate(time.Millisecond)
	admin.Put("/api/admin/limits/user/ann"+inShop, api.Override{Blocked: true, ExpiresAt: until}).Expect(http.StatusOK)
	rig.Eventually(t, "ann is served", func() bool { return r.User("ann").Send(api.ChatRequest{Message: "now?"}).Status == http.StatusOK })
	require.WithinRange(t, time.Now(), until.Add(-200*time.Millisecond), until.Add(rig.Patience))
	admin.Get("/api/admin/limits/user/ann" + inShop).Expect(http.StatusNotFound)
}

func TestAMistakeInAnOverrideOrAnAdjustmentChangesNothing(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{})
	for _, c := range []struct{ path, body, cause string }{
		{"session/s", `{"blocked": true}`, "tenant, user or key"},
		{"key/bakend", `{"blocked": true}`, "no key named"},
		{"tenant/rival", `{"blocked": true}`, "two tenants"},
		{"user/ann", `{"maxCostPerDay": 1}`, "maxCostPerDay"},
		{"user/ann", `{"maxCallsPerDay": -1}`, "negative"},
		{"user/ann", `{"maxCallsPerDay": 1.5}`, "whole number"},
		{"user/ann", `{"maxCostPerDayUsd": "$5"}`, "number"},
		{"user/ann", `{"blocked": true, "expiresAt": "2020-01-01T00:00:00Z"}`, "future"},
	} {
		require.Contains(t, rig.JSON[api.ErrorResponse](admin.Put("/api/admin/limits/"+c.path+inShop, c.body)).Error.Message, c.cause, c)
	}
	for cause, a := range map[string]api.Adjustment{
		"scope must be":   {Scope: "request", Type: "CostPerDay", Amount: "1", Reason: "r"},
		"id is missing":   {Scope: "user", Type: "CostPerDay", Amount: "1", Reason: "r"},
		"type must be":    {Scope: "tenant", Type: "StorageBytes", Amount: "1", Reason: "r"},
		"amount must be":  {Scope: "tenant", Type: "CostPerDay", Amount: "1e-10", Reason: "r"},
		"reason must":     {Scope: "tenant", Type: "CostPerDay", Amount: "1"},
		"is counted only": {Scope: "total", Type: "CostPerDay", Amount: "1", Reason: "r"},
	} {
		require.Contains(t, admin.Post("/api/admin/adjustments"+inShop, a).Failure(http.StatusBadRequest).Message, cause)
	}
	require.Empty(t, dump(t, r))
}

func TestAnAdjustmentMovesOneCounterOfAnyScope(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{
		Script:   fakeprovider.Costing(60, 40),
		Settings: "budget: {perSession: {maxTokensPerDay: 9000}, total: {maxTokensPerDay: 9000}}",
	})
	ann := r.User("ann").Session("s")
	ann.Chat("hello")
	for scope, id := range map[string]string{"tenant": "shop", "user": "ann", "key": "backend", "session": "s", "total": ""} {
		a := api.Adjustment{Scope: scope, ID: id, Type: "tokensperday", Amount: "-30", Reason: "a test"}
		status := rig.JSON[api.LimitStatus](admin.Post("/api/admin/adjustments"+inShop, a).Expect(http.StatusOK))
		require.Equal(t, json.Number("70"), status.Current, scope)
		require.Equal(t, ann.GuardrailIn(scope, "TokensPerDay"), status)
	}
	a := api.Adjustment{Scope: "tenant", Type: "TokensPerDay", Amount: "-5000", Reason: "more than was spent"}
	require.Equal(t, json.Number("0"), rig.JSON[api.LimitStatus](admin.Post("/api/admin/adjustments"+inShop, a)).Current)
}

func TestAnAdjustmentCountsOnceHoweverOftenItIsSent(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, redistest.Options{Proxy: true})
	r, admin := shop(t, rig.Options{Redis: redis, Replicas: 2})
	const path = "/api/admin/adjustments" + inShop
	a := api.Adjustment{Scope: "tenant", Type: "CostPerDay", Amount: "0.25", Reason: "an invoice"}
	dropped := redis.Proxy().DropNextReply(func(c redistest.Command) bool { return c.IsScript() && c.Mentions(":adjustments:") })
	currents := rig.Together(t, 4, func(i int) json.Number {
		return rig.JSON[api.LimitStatus](admin.On(i).IdempotencyKey("once").Post(path, a).Expect(http.StatusOK)).Current
	})
	<-dropped
	require.Equal(t, []json.Number{"0.25", "0.25", "0.25", "0.25"}, currents)
	require.Len(t, auditOf(admin, ""), 1)

	a.Amount = "0.5"
	admin.IdempotencyKey("once").Post(path, a).Expect(http.StatusUnprocessableEntity)
	admin.Post(path, a).Expect(http.StatusOK)
	admin.Post(path, a).Expect(http.StatusOK)
	require.Equal(t, json.Number("1.25"), r.Guardrail("CostPerDay").Current)
}

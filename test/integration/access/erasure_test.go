package access_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

const (
	zelda     = "zelda@example.test"
	zeldaPath = "/api/users/" + zelda
)

// leaveTraces puts a user in every store, and returns their key.
func leaveTraces(r *rig.Rig, admin rig.Client) api.Key {
	key := makeKey(admin, api.Key{Role: "chat", User: zelda})
	her := r.Key(key.Key)
	her.Chat("I am " + zelda)
	her.Session("streamed").IdempotencyKey("k").ChatStream("I am " + zelda).Done()
	her.Send(api.ChatRequest{Message: "refused", Limits: &api.RequestLimits{MaxTokensPerRequest: "1"}}).Expect(http.StatusOK)
	her.Post("/v1/responses", `{"model": "small", "store": true, "input": "I am `+zelda+`"}`).Expect(http.StatusOK)
	r.Put(zeldaPath+"/facts/mail", `{"value": "`+zelda+`"}`).Expect(http.StatusOK)
	r.Post(zeldaPath+"/episodes", api.Episode{Summary: "met " + zelda}).Expect(http.StatusCreated)
	admin.Put("/api/admin/limits/user/"+zelda+inShop, api.Override{MaxCallsPerDay: "50"}).Expect(http.StatusOK)
	admin.Put("/api/admin/limits/key/"+key.Name+inShop, api.Override{MaxCallsPerDay: "50"}).Expect(http.StatusOK)
	admin.IdempotencyKey("a").Post("/api/admin/adjustments"+inShop,
		api.Adjustment{Scope: "user", ID: zelda, Type: "TokensPerDay", Amount: "1", Reason: "asked by " + zelda}).Expect(http.StatusOK)
	return key
}

func requireOnlyCounters(t *testing.T, r *rig.Rig) {
	t.Helper()
	left := mentions(t, r, "zelda")
	require.NotEmpty(t, left, "erasing resets no budget")
	for _, key := range left {
		// The second is the estimated part of each counter.
		require.Regexp(t, `^\{shop\}:(budget|holds:estimated):`, key)
		require.Positive(t, r.Redis.Client().TTL(t.Context(), r.Prefix+key).Val(), key)
	}
	require.Empty(t, r.Keys("*:limits:*"))
}

func TestErasingAUserLeavesOnlyBudgetCounters(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{Replicas: 2, Settings: "budget: {perSession: {maxCallsPerDay: 50}}"})
	key := leaveTraces(r, admin)
	bob := r.User("bob")
	bob.Chat("I stay")
	bob.Put("/api/users/bob/facts/f", `{"value": 1}`).Expect(http.StatusOK)
	entries := auditOf(admin, "")

	gate := fakeprovider.NewGate()
	r.Provider.SetScript(fakeprovider.Always(fakeprovider.Reply{Text: "late", Gate: gate}))
	running := r.On(1).Key(key.Key).Session("running").GoChat("I am " + zelda)
	gate.AwaitArrival(t)

	r.Delete(zeldaPath).Expect(http.StatusNoContent)
	requireOnlyCounters(t, r)
	running.Wait().Expect(http.StatusNotFound)
	gate.AwaitHangup(t)
	r.On(1).Key(key.Key).Get("/api/sessions").Expect(http.StatusUnauthorized)

	r.RequireLedgerCoversBill()
	requireOnlyCounters(t, r)
	report := rig.Get[api.Report](r.Client, "/api/budget?groupBy=user")
	require.EqualValues(t, 5, report.Totals.Calls)
	require.Equal(t, r.Guardrail("CostPerDay").Current, report.Totals.CostUSD)
	require.Len(t, auditOf(admin, ""), len(entries)+1)
	require.Len(t, bob.Transcript(), 2)
	bob.Get("/api/users/bob/facts/f").Expect(http.StatusOK)
	require.EqualValues(t, 1, rig.Get[api.SessionList](r.Client, "/api/sessions").Count)
}

func TestErasureStopsATemporaryTurn(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	remember := fakeprovider.Call("memory", `{"action": "set", "layer": "fact", "key": "k", "value": "v"}`)
	remember.Gate = gate
	r, _ := shop(t, rig.Options{Replicas: 2, Settings: "agents: {default: {tools: [memory]}}"})
	const hello = `{"model": "agent/default", "messages": [{"role": "user", "content": "hi"}]}`
	r.User(zelda).Post("/v1/chat/completions", hello).Expect(http.StatusOK)
	require.Empty(t, r.Keys("*:sessions*"), "a turn that ends takes its entry along")

	r.Provider.SetScript(fakeprovider.Sequence(remember))
	running := r.On(1).User(zelda).Go(http.MethodPost, "/v1/chat/completions", hello)
	gate.AwaitArrival(t)
	for _, c := range []rig.Client{r.Client, r.User(zelda)} {
		list := rig.Get[api.SessionList](c, "/api/sessions")
		require.Empty(t, list.Sessions)
		require.Zero(t, list.Count)
	}
	r.Delete(zeldaPath).Expect(http.StatusNoContent)
	running.Wait().Expect(http.StatusNotFound)
	gate.AwaitHangup(t)
	r.RequireLedgerCoversBill()
	requireOnlyCounters(t, r)
}

func TestAUsersEchoesAreBoundedAndAllErased(t *testing.T) {
	t.Parallel()
	r, _ := shop(t, rig.Options{})
	client, index := r.Redis.Client(), r.Prefix+"{shop}:echoes:"+zelda
	keep := func(user string) string {
		res := r.User(user).Post("/v1/responses", `{"model": "small", "store": true, "input": "hi"}`).Expect(http.StatusOK)
		return rig.JSON[struct{ Output []struct{ ID string } }](res).Output[0].ID
	}
	keep("bob")
	used, unused := keep(zelda), keep(zelda)
	entries := make([]redis.Z, 10_000-2)
	for i := range entries {
		entries[i] = redis.Z{Score: float64(time.Now().Add(time.Minute).UnixMilli()), Member: i}
	}
	require.NoError(t, client.ZAdd(t.Context(), index, entries...).Err())
	for _, item := range []string{used, unused} {
		require.NoError(t, client.ZIncrBy(t.Context(), index, -1000, strings.TrimPrefix(item, "msg_")).Err())
	}
	refer := func(item string) *rig.Response {
		return r.User(zelda).Post("/v1/responses", `{"model": "small", "input": [{"id": "`+item+`"}, {"role": "user", "content": "more"}]}`)
	}
	refer(used).Expect(http.StatusOK)
	keep(zelda)
	require.EqualValues(t, 10_000, client.ZCard(t.Context(), index).Val())
	require.Positive(t, client.TTL(t.Context(), index).Val())
	refer(used).Expect(http.StatusOK)
	refer(unused).Expect(http.StatusBadRequest)

	r.Delete(zeldaPath).Expect(http.StatusNoContent)
	requireOnlyCounters(t, r)
	require.Len(t, r.Keys("*:echoes:bob:*"), 1)
}

func TestErasureWaitsForACallThatItCannotStopAndSaysIfThatGoesOn(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r, _ := shop(t, rig.Options{
		Settings: "agents: {default: {reflectEvery: 1}}",
		Script:   fakeprovider.Sequence(fakeprovider.Reply{Text: "hello"}, fakeprovider.Reply{Text: "met " + zelda, Gate: gate}),
	})
	r.User(zelda).Chat("hi")
	gate.AwaitArrival(t)
	require.Contains(t, r.Delete(zeldaPath).Failure(http.StatusConflict).Message, "send this request again")
	r.User(zelda).Get("/api/sessions/user:" + zelda).Expect(http.StatusNotFound)

	again := r.Go(http.MethodDelete, zeldaPath, nil)
	gate.Release()
	again.Wait().Expect(http.StatusNoContent)
	r.Logs.Await("summary skipped")
	requireOnlyCounters(t, r)
	r.RequireLedgerEqualsBill()
}

func TestAUsersOwnKeyCannotLiftTheirBlockByErasingThem(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{})
	admin.Put("/api/admin/limits/user/bob"+inShop, api.Override{Blocked: true}).Expect(http.StatusOK)
	r.Key(bobApp).Delete("/api/users/bob").Expect(http.StatusForbidden)
	admin.Get("/api/admin/limits/user/bob" + inShop).Expect(http.StatusOK)
}

func TestDeletingRevokingAndErasingWorkWhileRedisIsFull(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, redistest.Options{})
	redis.NeedReal(t)
	r, admin := shop(t, rig.Options{Redis: redis})
	leaveTraces(r, admin)
	makeKey(admin, api.Key{Name: "leaked"})
	r.Session("old").Chat("hello")
	r.Put("/api/sessions/old/memory/k", `{"value": 1}`).Expect(http.StatusOK)
	auditOf(admin, "") // the refusal is stored
	for _, node := range redis.Primaries() {
		require.NoError(t, node.ConfigSet(t.Context(), "maxmemory", "1").Err())
	}
	require.Contains(t, r.Send(api.ChatRequest{Message: "no room"}).Failure(http.StatusServiceUnavailable).Message, "out of memory")

	require.Len(t, rig.Get[api.SessionList](r.Client, "/api/sessions").Sessions, 3)
	for _, part := range []string{"/memory/k", "/memory", "/trace", "/transcript", ""} {
		r.Delete("/api/sessions/old" + part).Expect(http.StatusNoContent)
	}
	r.Delete(zeldaPath + "/facts/mail").Expect(http.StatusNoContent)
	admin.Delete("/api/admin/keys/leaked" + inShop).Expect(http.StatusNoContent)
	r.Delete(zeldaPath).Expect(http.StatusNoContent)

	requireOnlyCounters(t, r)
	require.Empty(t, r.Keys("{shop:*"))
	require.True(t, strings.HasSuffix(auditOf(admin, "")[0].Detail, "sessions: 2, keys: 1"))
}

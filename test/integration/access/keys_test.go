package access_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

func TestANewKeyWorksEverywhereAtOnceAndNowhereOnceRevoked(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{Replicas: 2})
	key := makeKey(admin, api.Key{Name: "ci/nightly"})
	for i := range 2 {
		require.Equal(t, "hello", r.On(i).Key(key.Key).Chat("hello").Answer)
	}
	require.Len(t, r.Transcript(), 4, "it is a key of the same tenant")

	admin.Delete("/api/admin/keys/ci%2Fnightly" + inShop).Expect(http.StatusNoContent)
	revoked := time.Now()
	r.Key(key.Key).Get("/api/sessions").Expect(http.StatusUnauthorized)
	rig.Eventually(t, "the other replica refuses the key", func() bool {
		late := time.Since(revoked) > 5*time.Second // taken before sending, so a slow machine cannot fail it
		refused := r.On(1).Key(key.Key).Get("/api/sessions").Status == http.StatusUnauthorized
		require.True(t, refused || !late)
		return refused
	})
	admin.Delete("/api/admin/keys/ci%2Fnightly" + inShop).Expect(http.StatusNotFound)
}

func TestASecretIsShownOnceAndStoredNowhere(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{Settings: "plans: {paid: {maxCallsPerDay: 5}}"})
	asked := api.Key{
		Name: "tablet", Role: "chat", User: "ann", Plan: "paid", Agents: []string{"default"}, Models: []string{},
		ExpiresAt: time.Now().Add(time.Hour).UTC().Truncate(time.Second),
	}
	key := makeKey(admin, asked)
	require.Empty(t, mentions(t, r, key.Key[4:20]))
	require.NotEmpty(t, mentions(t, r, "tablet"))

	asked.Tenant, asked.Source = "shop", "api"
	require.Equal(t, []api.Key{
		{Name: "backend", Tenant: "shop", Role: "app", Source: "settings"},
		{Name: "laptop", Tenant: "shop", Role: "app", User: "bob", Source: "settings"},
		{Name: "phone", Tenant: "shop", Role: "chat", User: "bob", Source: "settings"},
		asked,
	}, rig.Get[api.KeyList](admin, "/api/admin/keys"+inShop).Keys)
	r.Key(key.Key).Send(api.ChatRequest{Message: "no model is allowed"}).Expect(http.StatusForbidden)
}

func TestANameIsTakenOnceInATenant(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{Replicas: 2})
	statuses := rig.Together(t, 4, func(i int) int { return admin.On(i).Post("/api/admin/keys"+inShop, api.Key{Name: "ci"}).Status })
	require.ElementsMatch(t, []int{201, 409, 409, 409}, statuses)
	admin.Post("/api/admin/keys", api.Key{Name: "ci", Tenant: "rival"}).Expect(http.StatusCreated)
	require.NotEqual(t, makeKey(admin, api.Key{}).Name, makeKey(admin, api.Key{}).Name)

	require.Contains(t, admin.Post("/api/admin/keys"+inShop, api.Key{Name: "backend"}).Failure(http.StatusConflict).Message, "settings")
	require.Contains(t, admin.Delete("/api/admin/keys/backend"+inShop).Failure(http.StatusConflict).Message, "comes from the settings")
	r.Get("/api/sessions").Expect(http.StatusOK)
}

func TestAnExpiredKeyIsRefusedAndMakesRoom(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{})
	soon := time.Now().Add(2 * time.Second)
	makeKey(admin, api.Key{Name: "forgotten", ExpiresAt: soon})
	key := makeKey(admin, api.Key{Name: "visit", ExpiresAt: soon})
	rig.Eventually(t, "the key expires", func() bool { return r.Key(key.Key).Get("/api/sessions").Status == http.StatusUnauthorized })
	require.False(t, time.Now().Before(soon))
	require.NotContains(t, admin.Get("/api/admin/keys"+inShop).Body, "visit")

	again := makeKey(admin, api.Key{Name: "visit"})
	r.Key(again.Key).Get("/api/sessions").Expect(http.StatusOK)
	require.Equal(t, []string{"{shop}:audit:actions"}, mentions(t, r, "forgotten"))
}

func TestAKeyThatMakesNoSenseIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{})
	for body, cause := range map[string]string{
		`{"role": "root"}`:                      "app, chat or admin",
		`{"role": "chat"}`:                      "user is missing",
		`{"role": "admin", "user": "ann"}`:      "cannot be bound",
		`{"plan": "gold"}`:                      `no plan "gold"`,
		`{"agents": ["support"]}`:               `they have ["default"]`,
		`{"models": ["small", "small"]}`:        "twice",
		`{"name": "a\nb"}`:                      "printable",
		`{"key": "my-own"}`:                     "the server makes",
		`{"tenant": "rival"}`:                   "two tenants",
		`{"expiresAt": "2020-01-01T00:00:00Z"}`: "in the future",
		`{"expiresAt": "tomorrow"}`:             "2030-01-31T12:00:00Z",
		`{"rol": "chat"}`:                       "rol",
	} {
		require.Contains(t, admin.Post("/api/admin/keys"+inShop, body).Failure(http.StatusBadRequest).Message, cause, body)
	}
	require.Empty(t, dump(t, r))
}

func TestKeysSurviveResentCommandsAndCostNoRoundTripEachRequest(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, redistest.Options{Proxy: true})
	r, admin := shop(t, rig.Options{Redis: redis})
	keyScript := func(c redistest.Command) bool { return c.IsScript() && c.Mentions(":keys}") }
	dropped := redis.Proxy().DropNextReply(keyScript)
	key := makeKey(admin, api.Key{Name: "ci"})
	<-dropped

	redis.Proxy().Reset()
	began := time.Now()
	for i := range 100 {
		r.Key(key.Key).Get("/api/admin/keys").Expect(http.StatusForbidden)
		r.Key(fmt.Sprint("guess-", i)).Get("/api/admin/keys").Expect(http.StatusUnauthorized)
	}
	require.Positive(t, redis.Proxy().Stats().ByName["HGET"])
	require.LessOrEqual(t, redis.Proxy().Stats().ByName["HGET"], 1+int(time.Since(began).Seconds()))

	dropped = redis.Proxy().DropNextReply(keyScript)
	admin.Delete("/api/admin/keys/ci" + inShop).Expect(http.StatusNoContent)
	<-dropped
	r.Key(key.Key).Get("/api/sessions").Expect(http.StatusUnauthorized)
	require.Len(t, auditOf(admin, ""), 2)
}

func TestWithRedisAwayARunTimeKeyGets503AndNot401(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, redistest.Options{})
	redis.NeedReal(t)
	r, admin := shop(t, rig.Options{Redis: redis})
	key := makeKey(admin, api.Key{})
	redis.Stop(t)
	res := r.Key(key.Key).Get("/api/admin/keys")
	require.Equal(t, api.CodeUnavailable, res.Failure(http.StatusServiceUnavailable).Code)
	require.NotEmpty(t, res.Header.Get("Retry-After"))
	r.Key("not-a-key").Get("/api/sessions").Expect(http.StatusUnauthorized)

	redis.Restart(t)
	rig.Eventually(t, "the key works again", func() bool { return r.Key(key.Key).Get("/api/sessions").Status == http.StatusOK })
}

func TestAChatKeySeesNoToolsAndNoWiderDollars(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{
		Script:   fakeprovider.Sequence(fakeprovider.Call("calculator", `{"expression": "6*7"}`), fakeprovider.Reply{Text: "done"}),
		Settings: "agents: {default: {tools: [calculator]}, other: {model: small}}\nbudget: {maxCostPerDayUsd: 7.25}\nplans: {paid: {maxCallsPerDay: 9}}",
	})
	ann := r.Key(makeKey(admin, api.Key{Role: "chat", User: "ann", Agents: []string{"default"}}).Key)
	reply := ann.Chat("work it out")
	require.Equal(t, "user:ann", reply.SessionID)
	require.Empty(t, reply.ToolTrace)
	require.NotContains(t, ann.Get("/api/sessions/user:ann/transcript").Expect(http.StatusOK).Body, "6*7")
	require.Contains(t, r.Get("/api/sessions/user:ann/transcript").Body, "6*7")
	require.NotContains(t, ann.Get("/api/budget/guardrails").Expect(http.StatusOK).Body, "7.25")
	require.Contains(t, r.Get("/api/budget/guardrails").Body, "7.25")

	ann.Header(api.HeaderPlan, "paid").Send(api.ChatRequest{Message: "hi"}).Expect(http.StatusForbidden)
	ann.Send(api.ChatRequest{Message: "hi", Agent: "other"}).Expect(http.StatusForbidden)
	ann.User("bob").Send(api.ChatRequest{Message: "hi"}).Expect(http.StatusForbidden)
}

func TestLogsHoldNoKeysAndNoText(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{
		Script:   fakeprovider.UseTool("memory", `{"action": "set", "key": "k", "value": "private argument"}`),
		Settings: "log: {level: debug}\nagents: {default: {tools: [memory], reflectEvery: 1}}",
	})
	key := makeKey(admin, api.Key{})
	r.Key(key.Key).User("ann").Chat("private message")
	r.Logs.Await("summary s")
	r.Put("/api/users/ann/facts/f", `{"value": "private fact"}`).Expect(http.StatusOK)
	r.Post("/api/chat", `{"message": "private and broken`).Expect(http.StatusBadRequest)
	r.Key("private-wrong-key").Get("/api/sessions?key=private").Expect(http.StatusUnauthorized)
	r.Logs.Await(`"status":401`)
	for _, secret := range []string{"private", strings.TrimPrefix(key.Key, "bsk_"), adminKey, shopKey, fakeprovider.Key} {
		require.Empty(t, r.Logs.Find(secret))
	}

	r.AddReplica("log: {messages: true}").Chat("asked for")
	r.Logs.Await("turn ended", "asked for")
}

func TestATenantsKeysAreBounded(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{})
	var names []string
	for i := range 99_999 {
		names = append(names, fmt.Sprint(i), "")
	}
	require.NoError(t, r.Redis.Client().HSet(t.Context(), r.Prefix+"{:keys}:names:shop", names).Err())
	makeKey(admin, api.Key{})
	require.Contains(t, admin.Post("/api/admin/keys"+inShop, api.Key{}).Failure(http.StatusRequestEntityTooLarge).Message, "100000 keys")
	admin.Post("/api/admin/keys?tenant=rival", api.Key{}).Expect(http.StatusCreated)
}

package access_test

import (
	"context"
	"maps"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/app"
	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

// The victim has a session named "talk" and a key named "tablet". All her data says SECRET.
const victim = "ann-4711"

type rank int

const (
	public rank = iota
	anyKey
	appKey
	adminOnly
)

type route struct {
	name  string
	least rank
	body  string
	query string
	// hers: the route reaches the victim's own things, so another user must get an error.
	hers bool
	// shows: with the right key, the answer has the victim's data or ID in it.
	shows bool
}

const entry = `{"value": "changed"}`

// routes is every route of the server. Those that destroy come last, for the walk with the right key.
var routes = []route{
	{name: "GET /healthz"},
	{name: "HEAD /healthz"},
	{name: "GET /readyz"},
	{name: "HEAD /readyz"},
	{name: "GET /openapi.yaml"},
	{name: "GET /console"},
	{name: "GET /console/*"},

	{name: "GET /api/sessions", least: anyKey, shows: true},
	{name: "GET /api/sessions/:sessionId", least: anyKey, hers: true, shows: true},
	{name: "GET /api/sessions/:sessionId/transcript", least: anyKey, hers: true, shows: true},
	{name: "GET /api/sessions/:sessionId/trace", least: appKey, hers: true, shows: true},
	{name: "GET /api/sessions/:sessionId/memory", least: appKey, hers: true, shows: true},
	{name: "GET /api/sessions/:sessionId/memory/:key", least: appKey, hers: true, shows: true},
	{name: "GET /api/sessions/:sessionId/events", least: anyKey, hers: true, shows: true},
	{name: "GET /api/users/:userId/facts", least: appKey, hers: true, shows: true},
	{name: "GET /api/users/:userId/facts/:key", least: appKey, hers: true, shows: true},
	{name: "GET /api/users/:userId/episodes", least: appKey, hers: true, shows: true},
	{name: "GET /api/budget", least: appKey, query: "groupBy=user", shows: true},
	{name: "GET /api/budget/refusals", least: appKey, shows: true},
	{name: "GET /api/budget/guardrails", least: anyKey, shows: true},
	{name: "GET /api/budget/guardrails/:type", least: anyKey, query: "scope=user", shows: true},
	{name: "GET /api/admin/keys", least: adminOnly, shows: true},
	{name: "GET /api/admin/limits/:scope/:id", least: adminOnly, shows: true},
	{name: "GET /api/admin/audit", least: adminOnly, shows: true},
	{name: "GET /v1/models", least: anyKey},
	{name: "GET /v1/models/*", least: anyKey},

	{name: "POST /api/sessions", least: anyKey},
	{name: "POST /api/sessions/:sessionId/cancel", least: anyKey, hers: true},
	{name: "POST /api/chat", least: anyKey, hers: true, body: `{"message": "hi", "onBusy": "interrupt"}`},
	{name: "POST /v1/chat/completions", least: anyKey, hers: true, body: `{"model": "agent/default", "messages": [{"role": "user", "content": "hi"}]}`},
	{name: "POST /v1/responses", least: anyKey, hers: true, body: `{"model": "agent/default", "input": "hi"}`},
	{name: "POST /v1/embeddings", least: anyKey, body: `{"model": "small", "input": "hi"}`},
	{name: "PUT /api/sessions/:sessionId/memory/:key", least: appKey, hers: true, body: entry},
	{name: "PUT /api/users/:userId/facts/:key", least: appKey, hers: true, body: entry},
	{name: "POST /api/users/:userId/episodes", least: appKey, hers: true, body: `{"summary": "changed"}`},
	{name: "POST /api/admin/keys", least: adminOnly, body: `{"tenant": "shop"}`},
	{name: "PUT /api/admin/limits/:scope/:id", least: adminOnly, body: `{"blocked": true}`},
	{name: "POST /api/admin/adjustments", least: adminOnly, body: `{"scope": "tenant", "id": "shop", "type": "CallsPerDay", "amount": -1, "reason": "r"}`},

	{name: "DELETE /api/admin/limits/:scope/:id", least: adminOnly},
	{name: "DELETE /api/admin/keys/:name", least: adminOnly},
	{name: "DELETE /api/sessions/:sessionId/memory/:key", least: appKey, hers: true},
	{name: "DELETE /api/sessions/:sessionId/memory", least: appKey, hers: true},
	{name: "DELETE /api/sessions/:sessionId/trace", least: appKey, hers: true},
	{name: "DELETE /api/sessions/:sessionId/transcript", least: anyKey, hers: true},
	{name: "DELETE /api/sessions/:sessionId", least: anyKey, hers: true},
	{name: "DELETE /api/users/:userId/facts/:key", least: appKey, hers: true},
	{name: "DELETE /api/users/:userId/facts", least: appKey, hers: true},
	{name: "DELETE /api/users/:userId/episodes", least: appKey, hers: true},
	{name: "DELETE /api/users/:userId", least: appKey, hers: true},
}

var parameters = strings.NewReplacer(":sessionId", "talk", ":userId", victim, ":key", "k", ":name", "tablet",
	":scope", "user", ":id", victim, ":type", "TokensPerDay", "models/*", "models/small", "console/*", "console/")

func (r route) send(c rig.Client, query string) *rig.Response {
	method, path, _ := strings.Cut(parameters.Replace(r.name), " ")
	return c.Session("talk").Do(method, path+"?"+strings.Trim(r.query+"&"+query, "&"), r.body)
}

// hers matches the victim's texts, and the limit that only her override has.
var hers = regexp.MustCompile(`SECRET|:987654321`)

func giveTheVictimData(t *testing.T) (*rig.Rig, rig.Client) {
	t.Helper()
	r, admin := shop(t, rig.Options{
		Script:   fakeprovider.Sequence(fakeprovider.Call("memory", `{"action": "set", "key": "k", "value": "SECRET"}`)),
		Settings: "agents: {default: {tools: [memory]}}\nsessions: {lease: 1h}\nbudget: {perUser: {maxTokensPerDay: 1000000}}",
	})
	ann := r.User(victim)
	ann.Session("SECRET").Send(api.ChatRequest{Message: "refused", Limits: &api.RequestLimits{MaxTokensPerRequest: "1"}})
	ann.Session("talk").ChatStream("SECRET").Done()
	ann.Put("/api/users/"+victim+"/facts/k", `{"value": "SECRET"}`).Expect(http.StatusOK)
	ann.Post("/api/users/"+victim+"/episodes", api.Episode{Summary: "SECRET"}).Expect(http.StatusCreated)
	makeKey(admin, api.Key{Name: "tablet", Role: "chat", User: victim})
	admin.Put("/api/admin/limits/user/"+victim+inShop, api.Override{MaxTokensPerDay: "987654321"}).Expect(http.StatusOK)
	auditOf(admin, "") // the refusal is stored
	return r, admin
}

func TestTheTableHasEveryRoute(t *testing.T) {
	t.Parallel()
	r, _ := shop(t, rig.Options{})
	settings, err := os.ReadFile(r.Replicas[0].SettingsFile)
	require.NoError(t, err)
	cfg, err := config.Parse("bursar.json", settings, r.Environ(), config.Flags{})
	require.NoError(t, err)
	server, err := app.New(t.Context(), cfg, app.Options{Log: zap.NewNop()})
	require.NoError(t, err)
	served := server.Routes()

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ended, end := context.WithCancel(t.Context())
	end()
	require.NoError(t, server.Serve(ended, listener)) // only to release what it holds

	var listed []string
	for _, route := range routes {
		listed = append(listed, route.name)
	}
	require.ElementsMatch(t, listed, served, "add each new route to the table")
}

// Without this, a row with a wrong path or body would pass the next test for nothing.
func TestTheRightKeyGetsThroughEveryRoute(t *testing.T) {
	t.Parallel()
	r, admin := giveTheVictimData(t)
	for _, route := range routes {
		c := map[rank]rig.Client{public: r.Key(""), anyKey: r.User(victim), appKey: r.User(victim), adminOnly: admin}[route.least]
		res := route.send(c, "tenant=shop")
		require.Less(t, res.Status, 400, "%s: %s", route.name, res.Body)
		if route.shows {
			require.True(t, hers.MatchString(res.Body) || strings.Contains(res.Body, victim), "%s: %s", route.name, res.Body)
		}
	}
}

func TestAnyOtherKeyLearnsAndChangesNothingOnAnyRoute(t *testing.T) {
	t.Parallel()
	const wholeShop, onlyHers = `shop|:keys}`, `talk|SECRET|:keys}|:limits:|audit:actions|` + victim
	for _, who := range []struct {
		name, key string
		rank      rank
		untouched string // a pattern of Redis keys
	}{
		{"no key", "", public, "."},
		{"a wrong key", shopKey + "x", public, "."},
		{"a wrong key of the run-time shape", "bsk_" + strings.Repeat("0", 64), public, "."},
		{"another tenant's key", rivalKey, appKey, wholeShop},
		{"another user's chat key", bobKey, anyKey, onlyHers},
		{"another user's app key", bobApp, appKey, onlyHers},
	} {
		t.Run(who.name, func(t *testing.T) {
			t.Parallel()
			r, _ := giveTheVictimData(t)
			gate := fakeprovider.NewGate()
			r.Provider.SetScript(fakeprovider.Sequence(fakeprovider.Reply{Text: "undisturbed", Gate: gate}))
			running := r.User(victim).Session("talk").GoChat("SECRET")
			gate.AwaitArrival(t)
			state := func() map[string]string {
				all, pattern := dump(t, r), regexp.MustCompile(who.untouched)
				maps.DeleteFunc(all, func(key, _ string) bool { return !pattern.MatchString(key) })
				return all
			}
			before, calls, intruder := state(), len(r.Provider.Requests()), r.Key(who.key)

			for _, route := range routes {
				for _, query := range []string{"", "tenant=shop", "userId=" + victim} {
					res := route.send(intruder, query)
					about := route.name + "?" + query + ": " + res.Body
					require.NotRegexp(t, hers, res.Body, about)
					if !strings.Contains(parameters.Replace(route.name)+query, victim) {
						require.NotContains(t, res.Body, victim, about)
					}
					otherTenant := who.key == rivalKey
					switch {
					case route.least == public:
						require.Less(t, res.Status, 400, about)
					case who.rank == public:
						require.Equal(t, http.StatusUnauthorized, res.Status, about)
					case who.rank < route.least, otherTenant && query == "tenant=shop", !otherTenant && query == "userId="+victim:
						require.Equal(t, http.StatusForbidden, res.Status, about)
					case route.hers && !otherTenant:
						require.Contains(t, []int{http.StatusForbidden, http.StatusNotFound}, res.Status, about)
					default:
						require.Less(t, res.Status, 500, about)
					}
				}
			}
			require.Equal(t, before, state())
			require.False(t, slices.ContainsFunc(r.Provider.Requests()[calls:], func(r *fakeprovider.Request) bool { return r.Mentions("SECRET") }))
			gate.Release()
			require.Equal(t, "undisturbed", running.Wait().Chat().Answer)
		})
	}
}

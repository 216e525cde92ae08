package telemetry_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

func TestTheReplicasCountersAddUpToTheProvidersBill(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Replicas: 2, Script: fakeprovider.UseTool("calculator", `{"expression":"6*7"}`), Settings: `
		metricsListen: 127.0.0.1:0
		agents: {default: {tools: [calculator]}}
		budget: {maxCallsPerDay: 12, total: {maxCallsPerDay: 24}}
	`})
	r.On(1).ChatStream("one").Done()
	r.Chat("two")
	r.Chat("three")

	first, second, bill := scraped(t, r.Replicas[0]), scraped(t, r.Replicas[1]), r.Provider.Bill()
	both := func(metric string, labels ...string) float64 {
		return first.sum(metric, labels...) + second.sum(metric, labels...)
	}
	require.InDelta(t, float64(bill.NanoUSD)/1e9, both("bursar_cost_usd_total", `tenant="default"`, `model="small"`), 1e-12)
	require.InDelta(t, float64(bill.NanoUSD)/1e9, both("bursar_cost_usd_total"), 1e-12, "the total's copy is not counted")
	require.Greater(t, both("bursar_held_usd_total"), both("bursar_cost_usd_total"))
	require.EqualValues(t, bill.InputTokens, both("bursar_tokens_total", `direction="input"`))
	require.EqualValues(t, bill.OutputTokens, both("bursar_tokens_total", `direction="output"`))
	require.EqualValues(t, bill.Calls, both("bursar_model_calls_total", `outcome="ok"`))
	require.EqualValues(t, 2*bill.Calls, both("bursar_holds_total", `verdict="granted"`), "one for the tenant and one for the total")
	require.EqualValues(t, 3, both("bursar_tool_calls_total", `tool="calculator"`, `outcome="ok"`))
	require.EqualValues(t, 3, both("bursar_http_requests_total", `route="/api/chat"`, `status="200"`))
	require.EqualValues(t, 2, first.sum("bursar_turns_total", `outcome="tool"`))
	require.EqualValues(t, 1, second.sum("bursar_turns_total", `outcome="tool"`))
	require.EqualValues(t, 1, both("bursar_model_first_text_seconds_count"))
	require.EqualValues(t, 0.5, first.sum("bursar_limit_used_ratio", `scope="tenant"`))
	require.EqualValues(t, 0.25, first.sum("bursar_limit_used_ratio", `scope="total"`))
	require.Zero(t, both("bursar_turns_in_flight")+both("bursar_model_calls_in_flight")+both("bursar_redis_errors_total"))
	require.Positive(t, first.sum("bursar_redis_operation_duration_seconds_count", `command="evalsha"`))
	require.Positive(t, first.sum("go_goroutines"))
}

func TestEstimatesOverrunsFailuresRefusalsAndEvictionsAreCounted(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{
		Script: fakeprovider.Sequence(
			fakeprovider.Reply{Text: "no usage", NoUsage: true},
			fakeprovider.Reply{Text: "dear", Usage: &fakeprovider.Usage{Input: 100_000, Output: 1}},
			fakeprovider.Reply{Status: http.StatusTooManyRequests},
			fakeprovider.Call("calculator", `{"expression":"("}`),
		),
		Settings: `
			metricsListen: 127.0.0.1:0
			providers: {acme: {retries: 0}}
			agents: {default: {tools: [calculator]}}
			sessions: {maxSessions: 2}
			budget: {enforcementMode: hard_cap, maxCallsPerDay: 4}
		`})
	estimated := r.Session("a").Chat("estimated")
	r.Session("b").Chat("overrun")
	r.Session("c").Send(api.ChatRequest{Message: "failed"}).Expect(http.StatusBadGateway)
	r.Session("c").Chat("broken tool")
	require.Equal(t, api.ModeDegraded, r.Session("c").Chat("refused").Mode)

	await(t, r.Replicas[0], 1, "bursar_session_evictions_total")
	s := scraped(t, r.Replicas[0])
	require.InDelta(t, float64(rig.NanoUSD(t, estimated.Usage.CostUSD))/1e9, s.sum("bursar_estimated_cost_usd_total"), 1e-12)
	for _, series := range []string{
		`bursar_estimated_charges_total{model="small"}`,
		`bursar_overruns_total{model="small"}`,
		`bursar_model_calls_total{model="small",outcome="rate_limited"}`,
		`bursar_turns_total{agent="default",outcome="provider_failed"}`,
		`bursar_turns_total{agent="default",outcome="degraded"}`,
		`bursar_tool_calls_total{outcome="error",tool="calculator"}`,
		`bursar_refusals_total{scope="tenant",tenant="default",type="CallsPerDay"}`,
		`bursar_session_evictions_total`,
	} {
		require.EqualValues(t, 1, s[series], series)
	}
}

func TestNoCallerOrModelCanInventALabel(t *testing.T) {
	t.Parallel()
	const admin = "made-up-admin-key-0123456789"
	r := rig.New(t, rig.Options{Key: admin, Script: fakeprovider.UseTool("invented", `{}`), Settings: `
		metricsListen: 127.0.0.1:0
		auth: {adminKey: ` + admin + `}
		agents: {default: {tools: [calculator]}}
	`})
	c := r.User("invented").Session("invented")
	c.Post("/api/chat?tenant=invented", api.ChatRequest{Message: "invented"}).Chat()
	c.Send(api.ChatRequest{Message: "hello", Agent: "invented"}).Expect(http.StatusNotFound)
	c.Get("/api/sessions/invented").Expect(http.StatusNotFound)
	c.Get("/invented").Expect(http.StatusNotFound)
	c.Do("invented", "/api/chat", nil).Expect(http.StatusMethodNotAllowed)

	require.NotContains(t, r.Replicas[0].Metrics(), "invented")
	s := scraped(t, r.Replicas[0])
	require.Positive(t, s.sum("bursar_cost_usd_total", `tenant="other"`))
	require.EqualValues(t, 3, s.sum("bursar_http_requests_total", `status="404"`))
	require.EqualValues(t, 1, s.sum("bursar_http_requests_total", `method="other"`))
}

// No speed is asserted: however slow the machine, the parts of a turn cannot add up to more than the whole.
func TestOverheadLeavesOutProvidersToolsAndWaiting(t *testing.T) {
	t.Parallel()
	for waitsFor, second := range map[string]struct{ session, budget string }{
		"its session": {"first", "{}"},
		"a hold":      {"second", "{enforcementMode: hard_cap, maxTokensPerDay: 4000}"},
	} {
		t.Run(waitsFor, func(t *testing.T) {
			t.Parallel()
			gate := fakeprovider.NewGate()
			slow := fakeprovider.Call("calculator", `{"expression":"6*7"}`)
			slow.Gate = gate
			r := rig.New(t, rig.Options{Script: fakeprovider.Sequence(slow), Settings: metricsOn +
				"sessions: {lease: 10m}\nagents: {default: {tools: [calculator]}}\nbudget: " + second.budget})
			replica := r.Replicas[0]
			polls := func(more float64) {
				const metric, label = "bursar_redis_operation_duration_seconds_count", `command="evalsha"`
				await(t, replica, scraped(t, replica).sum(metric, label)+more, metric, label)
			}
			running := r.Session("first").GoChat("one")
			gate.AwaitArrival(t)
			waiting := r.Session(second.session).GoChat("two")
			await(t, replica, 2, "bursar_turns_in_flight")
			polls(5)
			began := time.Now()
			polls(3)
			waited := time.Since(began)
			gate.Release()
			running.Wait().Chat()
			waiting.Wait().Chat()

			s := scraped(t, replica)
			outside := s.sum("bursar_model_call_duration_seconds_sum") + s.sum("bursar_tool_call_duration_seconds_sum") + waited.Seconds()
			require.Positive(t, s.sum("bursar_turn_overhead_seconds_sum"))
			require.LessOrEqual(t, s.sum("bursar_turn_overhead_seconds_sum")+outside, s.sum("bursar_turn_duration_seconds_sum"))
		})
	}
}

func TestMetricsStayUpThroughTheDrain(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Script: fakeprovider.Sequence(fakeprovider.Reply{Text: "late", Gate: gate}), Settings: metricsOn})
	pending := r.GoChat("hello")
	gate.AwaitArrival(t)
	r.Replicas[0].Terminate()
	r.Logs.Await(`"msg":"draining"`)
	require.EqualValues(t, 1, scraped(t, r.Replicas[0]).sum("bursar_turns_in_flight"))
	gate.Release()
	pending.Wait().Chat()
	require.Zero(t, r.Replicas[0].Wait())
}

func TestWithoutTheSettingThereAreNoMetrics(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Chat("hello")
	require.Empty(t, r.Logs.Find("metrics listening"))
	r.Get("/metrics").Expect(http.StatusNotFound)
}

func TestRedisMemoryIsItsOwnFigureAndAnOutageShows(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, redistest.Options{Config: []string{"maxmemory 123456789"}})
	redis.NeedReal(t)
	r := rig.New(t, rig.Options{Redis: redis, Settings: metricsOn})
	s := scraped(t, r.Replicas[0])
	require.EqualValues(t, 1, s.sum("bursar_redis_up"))
	require.EqualValues(t, 123456789*len(redis.Primaries()), s.sum("bursar_redis_memory_max_bytes"))
	require.Positive(t, s.sum("bursar_redis_memory_used_bytes"))

	redis.Stop(t)
	r.Send(api.ChatRequest{Message: "hello"}).Expect(http.StatusServiceUnavailable)
	s = scraped(t, r.Replicas[0])
	require.Contains(t, s, "bursar_redis_up")
	require.Zero(t, s["bursar_redis_up"])
	require.Positive(t, s["bursar_redis_errors_total"])
}

func TestAWatchedProviderStillCountsTokens(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `
		metricsListen: 127.0.0.1:0
		providers: {acme: {kind: anthropic, baseUrl: "${PROVIDER_URL}"}}
		budget: {maxTokensPerRequest: 600}
	`})
	require.Equal(t, "hello", r.Chat("hello").Answer)
	require.Positive(t, r.Provider.TokenCounts())
}

func TestTenantsOutsideTheSettingsShowTheirHighestUseAsOther(t *testing.T) {
	t.Parallel()
	const admin = "made-up-admin-key-0123456789"
	r := rig.New(t, rig.Options{Key: admin, Settings: metricsOn + "auth: {adminKey: " + admin + "}\nbudget: {maxCallsPerDay: 4}"})
	for _, tenant := range []string{"busy", "busy", "busy", "quiet", "default"} {
		r.Post("/api/chat?tenant="+tenant, api.ChatRequest{Message: "hello"}).Chat()
	}
	s := scraped(t, r.Replicas[0])
	require.EqualValues(t, 0.75, s.sum("bursar_limit_used_ratio", `tenant="other"`))
	require.EqualValues(t, 0.25, s.sum("bursar_limit_used_ratio", `tenant="default"`))
}

func TestALimitThatIsLiftedNoLongerShowsItsUse(t *testing.T) {
	t.Parallel()
	const admin, override = "made-up-admin-key-0123456789", "/api/admin/limits/tenant/default"
	r := rig.New(t, rig.Options{Key: admin, Settings: metricsOn + "auth: {adminKey: " + admin + "}"})
	r.Put(override, api.Override{MaxCallsPerDay: "2"})
	r.Chat("one")
	require.EqualValues(t, 0.5, scraped(t, r.Replicas[0]).sum("bursar_limit_used_ratio"))
	r.Delete(override)
	r.Chat("two")
	require.Zero(t, scraped(t, r.Replicas[0]).sum("bursar_limit_used_ratio"))
}

func TestSpendAndRefusalsStartAtZero(t *testing.T) {
	t.Parallel()
	s := scraped(t, rig.New(t, rig.Options{Settings: metricsOn}).Replicas[0])
	for _, tenant := range []string{`tenant="default"`, `tenant="other"`} {
		require.Subset(t, s, scrape{
			`bursar_cost_usd_total{model="small",` + tenant + `}`:                    0,
			`bursar_tokens_total{direction="input",model="small",` + tenant + `}`:    0,
			`bursar_tokens_total{direction="output",model="small",` + tenant + `}`:   0,
			`bursar_refusals_total{scope="tenant",` + tenant + `,type="CostPerDay"}`: 0,
			`bursar_refusals_total{scope="total",` + tenant + `,type="CostPerDay"}`:  0,
		})
	}
}

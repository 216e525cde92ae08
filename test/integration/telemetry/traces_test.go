package telemetry_test

import (
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

const traceID, callerSpan = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"

// collector takes OTLP/HTTP exports.
type collector struct {
	url string

	mu     sync.Mutex
	raw    string
	header http.Header
	spans  map[string][]*otlp.Span // by name
}

func newCollector(t *testing.T) *collector {
	c := &collector{spans: map[string][]*otlp.Span{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var data otlp.TracesData // the same on the wire as an export request
		assert.NoError(t, proto.Unmarshal(body, &data))
		assert.Equal(t, "/v1/traces", r.URL.Path)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.raw, c.header = c.raw+string(body), r.Header
		for _, resource := range data.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				for _, span := range scope.Spans {
					c.spans[span.Name] = append(c.spans[span.Name], span)
				}
			}
		}
	}))
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

// flush stops the replica, which sends every span that is left.
func (c *collector) flush(t *testing.T, r *rig.Rig) {
	r.Replicas[0].Terminate()
	require.Zero(t, r.Replicas[0].Wait())
	c.mu.Lock() // orders the handler's writes before the test's reads
	defer c.mu.Unlock()
	require.NotNil(t, c.spans)
}

func attributes(span *otlp.Span) map[string]string {
	all := map[string]string{}
	for _, a := range span.Attributes {
		if all[a.Key] = a.Value.GetStringValue(); all[a.Key] == "" {
			all[a.Key] = strconv.FormatInt(a.Value.GetIntValue(), 10)
		}
	}
	return all
}

func TestATurnContinuesItsCallersTraceAndHoldsNoText(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	r := rig.New(t, rig.Options{
		Script: fakeprovider.Sequence(
			fakeprovider.Reply{Status: http.StatusServiceUnavailable, Body: `{"error":{"message":"private error"}}`},
			fakeprovider.Call("calculator", `{"expression":"private argument"}`),
			fakeprovider.Reply{Text: "private answer"}),
		Settings: `
			tracing: {endpoint: "` + c.url + `", sampleRatio: 0, headers: {X-Token: made-up}}
			agents: {default: {tools: [calculator], systemPrompt: private prompt}}
		`})
	reply := r.Session("s1").User("private user").Header("traceparent", "00-"+traceID+"-"+callerSpan+"-01").Chat("private message")
	r.Session("s2").Chat("not sampled")
	r.Session("s3").Header("traceparent", "broken").Chat("not sampled")
	c.flush(t, r)

	require.Len(t, c.spans, 3)
	require.Len(t, c.spans["invoke_agent default"], 1)
	turn, calls, tools := c.spans["invoke_agent default"][0], c.spans["chat small"], c.spans["execute_tool calculator"]
	require.Equal(t, callerSpan, hex.EncodeToString(turn.ParentSpanId))
	require.Subset(t, attributes(turn), map[string]string{
		"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": "s1", "bursar.turn.id": reply.TurnID,
		"gen_ai.usage.input_tokens": strconv.FormatInt(reply.Usage.InputTokens, 10),
	})
	require.Len(t, calls, 3)
	require.Len(t, tools, 1)
	for _, child := range append(calls, tools...) {
		require.Equal(t, traceID, hex.EncodeToString(child.TraceId))
		require.Equal(t, turn.SpanId, child.ParentSpanId)
	}
	require.Subset(t, attributes(calls[0]), map[string]string{"gen_ai.provider.name": "acme", "gen_ai.request.model": "small", "error.type": "503"})
	require.Equal(t, otlp.Status_STATUS_CODE_ERROR, tools[0].Status.Code)
	require.NotContains(t, c.raw, "private")
	require.Equal(t, "made-up", c.header.Get("X-Token"))
	require.Equal(t, traceID, r.Logs.Await("turn ended", reply.TurnID).Field("trace"))
}

func TestOTELVariablesChangeNothing(t *testing.T) {
	t.Parallel()
	named, other := newCollector(t), newCollector(t)
	r := rig.New(t, rig.Options{Processes: true, Settings: `tracing: {endpoint: "` + named.url + `"}`, Env: []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + other.url, "OTEL_EXPORTER_OTLP_HEADERS=x-token=ambient", "OTEL_EXPORTER_OTLP_COMPRESSION=gzip",
		"OTEL_EXPORTER_OTLP_PROTOCOL=http/json", "OTEL_TRACES_SAMPLER=always_off", "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=0",
		"OTEL_SERVICE_NAME=ambient", "OTEL_RESOURCE_ATTRIBUTES=team=ambient",
	}})
	r.Chat("hello")
	named.flush(t, r)
	require.Len(t, named.spans["chat small"], 1)
	require.Equal(t, "chat", attributes(named.spans["chat small"][0])["gen_ai.operation.name"])
	require.NotContains(t, named.raw, "ambient")
	require.Empty(t, named.header.Get("X-Token"))
	require.Empty(t, other.raw)
}

func TestACollectorThatRefusesCostsOnlyALogLine(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	r := rig.New(t, rig.Options{Settings: `tracing: {endpoint: "` + server.URL + `"}`})
	require.Equal(t, api.ModeDirect, r.Chat("hello").Mode)
	r.Logs.Await("spans were not exported", "404")
}

func TestOnlyACallOutsideATurnHasItsOwnTenantAndCost(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	r := rig.New(t, rig.Options{Settings: `
		tracing: {endpoint: "` + c.url + `"}
		budget: {total: {maxCallsPerDay: 9}}
	`})
	ask := func(model string) {
		r.Post("/v1/chat/completions", json.RawMessage(`{"model":"`+model+`","messages":[{"role":"user","content":"hello"}]}`)).Expect(http.StatusOK)
	}
	ask("small")
	billed := float64(r.Provider.Bill().NanoUSD) / 1e9
	ask("agent/default")
	c.flush(t, r)

	calls := c.spans["chat small"]
	require.Len(t, calls, 2)
	require.Equal(t, "default", attributes(calls[0])["bursar.tenant"])
	var cost float64
	for _, a := range calls[0].Attributes {
		if a.Key == "bursar.cost.usd" {
			cost = a.Value.GetDoubleValue()
		}
	}
	require.InEpsilon(t, billed, cost, 1e-9)
	require.NotContains(t, attributes(calls[1]), "bursar.cost.usd")
}

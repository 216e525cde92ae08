// Package sdks_test runs stock JavaScript clients against Bursar. `npm test` here installs and runs them.
package sdks_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

var (
	enabled = flag.Bool("sdks", false, "run the JavaScript clients, which npm must have installed")
	show    = flag.Bool("show", false, "log each request that a client sends")
)

var clients = []string{"openai", "openai-responses", "ai", "ai-chat", "langchain", "langchain-responses", "agents"}

func TestMain(m *testing.M) { rig.Main(m) }

const settings = `
providers: {claude: {kind: anthropic, baseUrl: "${PROVIDER_URL}", apiKey: "${PROVIDER_KEY}"}}
models: {other: {provider: claude, price: {input: 1, output: 5}}}
tenants:
  shop: {keys: [made-up]}
  spent: {keys: [made-up-spent], budget: {enforcementMode: hard_cap, maxCostPerDayUsd: 0}}
`

// weather speaks before it calls two tools, and has reasoning that the fake insists on getting back.
func weather(r *fakeprovider.Request) fakeprovider.Reply {
	switch results := r.ToolResults(); {
	case r.LastUser() == "Thanks.":
		return fakeprovider.Reply{Text: " You are welcome."}
	case len(results) > 0:
		return fakeprovider.Reply{Text: strings.Join(results, " and ") + "."}
	}
	return fakeprovider.Reply{
		Text: "Let me look: ", Reasoning: "two cities", Signature: "signed",
		ToolCalls: []fakeprovider.ToolCall{{Name: "weather", Arguments: `{"city":"Oslo"}`}, {Name: "weather", Arguments: `{"city":"Rome"}`}},
	}
}

type result struct {
	Text, Error string
	Status      int
	Requests    int64
}

// run gives a client a base URL, a key, a model, and an empty environment.
func run(t *testing.T, r *rig.Rig, client, key, model string) (got result) {
	target, err := url.Parse(r.URL())
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = r.HTTP.Transport
	var requests atomic.Int64
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		requests.Add(1)
		body, _ := io.ReadAll(req.Body)
		if req.Body = io.NopCloser(bytes.NewReader(body)); *show {
			t.Logf("%s %s %s", req.UserAgent(), req.URL.Path, body)
		}
		proxy.ServeHTTP(w, req)
	}))
	defer front.Close()

	var stderr strings.Builder
	node := exec.CommandContext(t.Context(), "node", "run.js", client, front.URL+"/v1", key, model)
	node.Env, node.Stderr = []string{}, &stderr
	stdout, err := node.Output()
	require.NoError(t, err, stderr.String())
	require.NoError(t, json.Unmarshal(stdout, &got), "%s", stdout)
	got.Requests = requests.Load()
	return got
}

func eachClient(t *testing.T, test func(t *testing.T, r *rig.Rig, client string)) {
	if !*enabled {
		t.Skip("needs Node and npm packages: run `npm test --prefix test/sdks`")
	}
	for _, client := range clients {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			test(t, rig.New(t, rig.Options{Settings: settings, Script: weather, Key: "made-up"}), client)
		})
	}
}

func TestEachClientCompletesAStreamedToolLoopAndGoesOnTalking(t *testing.T) {
	eachClient(t, func(t *testing.T, r *rig.Rig, client string) {
		for _, model := range []string{"small", "other"} {
			want := result{Text: "Let me look: sun in Oslo and sun in Rome. You are welcome.", Requests: 3}
			require.Equal(t, want, run(t, r, client, "made-up", model))
			last := r.Provider.LastRequest()
			require.Equal(t, []string{"Let me look: ", "sun in Oslo and sun in Rome."}, last.Texts("assistant"))
			require.Equal(t, "signed", last.Messages[1].Signature)
		}
		r.RequireLedgerEqualsBill()
	})
}

func TestEachClientSurfacesABudgetRefusalAfterOneRequest(t *testing.T) {
	eachClient(t, func(t *testing.T, r *rig.Rig, client string) {
		got := run(t, r, client, "made-up-spent", "small")
		require.Contains(t, got.Error, "daily cost limit")
		require.Equal(t, result{Error: got.Error, Status: http.StatusPaymentRequired, Requests: 1}, got)
		require.Empty(t, r.Provider.Requests())
	})
}

package turns_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	fake "github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

const dearThenSmall = `
models: {dear: {provider: acme, maxOutputTokens: 1024, price: {input: 100, output: 100}}}
agents: {default: {model: dear, fallbacks: [small]}}
`

func TestAnAffordableFallbackGetsTheWholeConversation(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: dearThenSmall + "budget: {maxCostPerRequestUsd: 0.01}"})
	said := []string{"one", "two", "three"}
	for _, message := range said {
		require.Equal(t, "small", r.Chat(message).Model)
	}
	require.Equal(t, said, r.Provider.LastRequest().Texts("user"))
}

func TestAModelThatFailedIsNotTriedAgainForEachSmallerPrompt(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: dearThenSmall + "providers: {acme: {retries: 0}}"})
	for range 4 {
		r.Chat("earlier")
	}
	dearCalls := 0
	r.Provider.SetScript(func(req *fake.Request) fake.Reply {
		if req.Model == "dear" {
			dearCalls++
			return fake.Reply{Status: http.StatusGatewayTimeout}
		} else if len(req.Messages) > 1 {
			return fake.Reply{Status: 400, Body: `{"error":{"code":"context_length_exceeded","message":"maximum context length"}}`}
		}
		return fake.Echo(req)
	})
	require.Equal(t, "now", r.Chat("now").Answer)
	require.Equal(t, 1, dearCalls)
}

func TestASilentModelLeavesItsFallbackTimeToAnswer(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: dearThenSmall + "budget: {maxWallClockSecondsPerRequest: 6}", Script: fake.Sequence(fake.Reply{Hang: true})})
	reply := r.Chat("hello")
	require.Equal(t, []string{"hello", "small"}, []string{reply.Answer, reply.Model})
}

func TestAModelWithNoBoundOnImagesIsNotSentThoseInTheHistory(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `
		models: {seeing: {provider: acme, imageTokens: 1000, price: {input: 1, output: 1}}}
		agents: {vision: {model: seeing}}`})
	r.Session("s").Post("/v1/chat/completions", `{"model":"agent/vision","messages":[{"role":"user","content":[
		{"type":"text","text":"look"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]}]}`).Expect(http.StatusOK)
	require.Equal(t, 1, r.Provider.LastRequest().Messages[0].Images)

	r.Session("s").Chat("and now?")
	require.Zero(t, r.Provider.LastRequest().Messages[0].Images)
	require.True(t, r.Provider.LastRequest().Mentions("image not shown"))
}

func TestAnOversizedMessageIsToldSoAndUsesUpNoAlert(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `budget: {enforcementMode: hard_cap, maxTokensPerDay: 20000}`, Script: fake.Costing(11_000, 10)})
	require.Contains(t, r.Chat(strings.Repeat("x", 25_000)).Answer, "too little left for a request of this size")

	require.Equal(t, api.ModeDirect, r.Chat(strings.Repeat("x", 11_000)).Mode)
	require.Equal(t, "11010", r.Logs.Await(`"threshold":50`).Field("current"))
}

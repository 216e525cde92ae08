package openai_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

func TestACompletionIsAnsweredAndChargedStreamedOrNot(t *testing.T) {
	bothKinds(t, rig.Options{Script: fakeprovider.Costing(60, 50)}, func(t *testing.T, r *rig.Rig) {
		const text = "say \"héllo\" <b>\n😀 \\ again"
		for _, stream := range []bool{false, true} {
			got, err := newSDK(r).complete(t, ask("small", text), stream)
			require.NoError(t, err)
			require.Equal(t, []string{"small", text, "stop"}, []string{got.Model, got.Choices[0].Message.Content, got.Choices[0].FinishReason})
			require.Equal(t, []int64{60, 50, 110}, []int64{got.Usage.PromptTokens, got.Usage.CompletionTokens, got.Usage.TotalTokens})
			require.Equal(t, stream, r.Provider.LastRequest().Stream)
			require.EqualValues(t, 1024, r.Provider.LastRequest().MaxTokens)
		}
		r.RequireLedgerEqualsBill()
		require.Empty(t, r.Keys("*:transcript"))
	})
}

func weatherRequest() openai.ChatCompletionNewParams {
	params := ask("small", "Oslo and Rome?")
	params.Tools = []openai.ChatCompletionToolUnionParam{
		openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{Name: "weather", Parameters: citySchema, Strict: openai.Bool(true)}),
	}
	return params
}

func withResults(t *testing.T, params openai.ChatCompletionNewParams, m openai.ChatCompletionMessage) openai.ChatCompletionNewParams {
	params.Messages = append(params.Messages, m.ToParam())
	for _, call := range m.ToolCalls {
		params.Messages = append(params.Messages, openai.ToolMessage(forecast(t, call.Function.Arguments), call.ID))
	}
	return params
}

func TestReasoningSurvivesAToolLoopAcrossReplicas(t *testing.T) {
	bothKinds(t, rig.Options{Script: weather, Replicas: 2}, func(t *testing.T, r *rig.Rig) {
		for _, stream := range []bool{false, true} {
			first := newSDK(r).mustComplete(t, weatherRequest(), stream)
			require.Equal(t, "tool_calls", first.FinishReason)
			require.Len(t, first.Message.ToolCalls, 2)

			other := newSDK(r, option.WithBaseURL(r.On(1).URL()+"/v1"))
			second := other.mustComplete(t, withResults(t, weatherRequest(), first.Message), stream)
			require.Equal(t, "sun in Oslo and sun in Rome", second.Message.Content)
			echoed := r.Provider.LastRequest().Messages[1]
			require.Equal(t, []string{"Let me look.", "two cities", "signed"}, []string{echoed.Content, echoed.Reasoning, echoed.Signature})
		}
		r.RequireLedgerEqualsBill()
		require.Len(t, r.Keys("*:echoes:*"), 2)
		for _, key := range r.Redis.Keys(t, r.Prefix+"*:echoes:*") {
			require.Positive(t, r.Redis.Client().TTL(t.Context(), key).Val())
		}
	})
}

// sameCallID is a vendor that numbers its calls from 0 in every reply. Each reply goes to a model of
// its own, because the fake remembers one reasoning for each model and call ID.
func sameCallID(r *fakeprovider.Request) fakeprovider.Reply {
	if len(r.ToolResults()) > 0 {
		return fakeprovider.Reply{Text: fmt.Sprintf("%s had %q", r.Last().ToolCallID, r.Messages[1].Reasoning)}
	}
	call := fakeprovider.ToolCall{ID: "call_0", Name: "weather", Arguments: `{"city":"Oslo"}`}
	return fakeprovider.Reply{Reasoning: fmt.Sprint("secret ", r.N), ToolCalls: []fakeprovider.ToolCall{call}}
}

func TestNobodyGetsAnothersReasoningThoughTheVendorRepeatsCallIDs(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Script: sameCallID, Settings: `
		models: {twin: {provider: acme, price: {input: 0.15, output: 0.60}}}
		tenants: {shop: {keys: [made-up]}, bank: {keys: [made-up-bank]}}`})
	one, two := weatherRequest(), weatherRequest()
	two.Model = "twin"
	client := newSDK(r)
	one = withResults(t, one, client.mustComplete(t, one, false).Message)
	two = withResults(t, two, client.mustComplete(t, two, false).Message)

	require.Equal(t, `call_0 had "secret 1"`, client.mustComplete(t, one, false).Message.Content)
	require.Equal(t, `call_0 had "secret 2"`, client.mustComplete(t, two, false).Message.Content)
	for _, stranger := range []option.RequestOption{option.WithHeader("X-User-Id", "bob"), option.WithAPIKey("made-up-bank")} {
		require.Contains(t, newSDK(r, stranger).mustComplete(t, one, false).Message.Content, `had ""`)
	}
}

func TestStructuredOutputReachesTheProvider(t *testing.T) {
	script := fakeprovider.Always(fakeprovider.Reply{Chunks: []string{`{"city":`, `"Oslo"}`}})
	bothKinds(t, rig.Options{Script: script}, func(t *testing.T, r *rig.Rig) {
		params := ask("small", "where?")
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "place", Schema: citySchema, Strict: openai.Bool(true)},
		}
		for _, stream := range []bool{false, true} {
			require.JSONEq(t, `{"city":"Oslo"}`, newSDK(r).mustComplete(t, params, stream).Message.Content)
			sent := r.Provider.LastRequest()
			require.Contains(t, sent.Field("response_format")+sent.Field("output_config"), `"city":{"type":"string"}`)
		}
	})
}

func TestSettingsRolesAndPartsReachTheProvider(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `models: {small: {imageTokens: 2000}}`})
	passed := map[string]string{
		"temperature": "0", "top_p": "0.5", "frequency_penalty": "1", "presence_penalty": "-1", "seed": "7", "stop": `["END"]`,
		"reasoning_effort": `"low"`, "verbosity": `"high"`, "parallel_tool_calls": "false", "response_format": `{"type":"json_object"}`,
		"tool_choice": `{"type":"function","function":{"name":"f"}}`,
		"tools":       `[{"type":"function","function":{"name":"f","description":"d","parameters":{"type":"object"},"strict":true}}]`,
	}
	request := `{"model":"small","max_completion_tokens":99,"messages":[{"role":"developer","content":[{"type":"text","text":"be brief"}]},
		{"role":"user","name":"ann","content":[{"type":"text","text":"what is"},{"type":"text","text":"this?"},
		{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA","detail":"low"}}]}]`
	for name, value := range passed {
		request += fmt.Sprintf(",%q:%s", name, value)
	}
	r.Post(chatPath, request+"}").Expect(200)

	sent := r.Provider.LastRequest()
	for name, value := range passed {
		require.JSONEq(t, value, sent.Field(name), name)
	}
	require.EqualValues(t, 99, sent.MaxTokens)
	require.Equal(t, "be brief", sent.System)
	require.Equal(t, []fakeprovider.Message{{Role: "user", Content: "what is\nthis?", Images: 1}}, sent.Messages)
}

func TestCostAndWhatRemainsAreInHeadersAndInTheLastChunk(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Script: fakeprovider.Costing(60, 50), Settings: `
		budget: {maxCostPerDayUsd: 2, maxCostPerMonthUsd: 1, maxCostPerRequestUsd: 0.1, maxTokensPerDay: 100000, maxCallsPerDay: 10}`})
	header := r.Post(chatPath, body("small", "")).Expect(200).Header
	for name, want := range map[string]string{"Cost-Usd": "0.000039", "Remaining-Usd": "0.999961", "Remaining-Tokens": "99890", "Remaining-Calls": "9"} {
		require.Equal(t, want, header.Get("X-Bursar-"+name))
	}
	for i, withUsage := range []bool{false, true} {
		events := r.Stream("POST", chatPath, body("small", fmt.Sprintf(`"stream":true,"stream_options":{"include_usage":%t}`, withUsage))).All()
		require.Equal(t, "[DONE]", events[len(events)-1].Data)
		last := rig.Data[chunk](events[len(events)-2])
		require.Equal(t, json.Number("0.000039"), last.Bursar.CostUSD)
		require.EqualValues(t, 1e9-39_000*(i+2), rig.NanoUSD(t, last.Bursar.RemainingUSD))
		require.Equal(t, withUsage, last.Usage != nil)
		require.Equal(t, withUsage, len(last.Choices) == 0)
	}

	r.Provider.SetScript(fakeprovider.Always(fakeprovider.Reply{Text: "hi", NoUsage: true}))
	require.Equal(t, "true", r.Post(chatPath, body("small", "")).Expect(200).Header.Get("X-Bursar-Estimated"))
}

func TestACallCostsTwoRoundTripsToRedis(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, redistest.Options{Proxy: true})
	r := rig.New(t, rig.Options{Redis: redis, Key: "made-up", Settings: `
		tenants: {shop: {keys: [made-up]}}
		budget: {enforcementMode: hard_cap, maxCostPerDayUsd: 1, perUser: {maxCostPerDayUsd: 1}}`})
	r.Logs.Await(`"msg":"ready"`)                   // the start-up checks are over
	r.Post(chatPath, body("small", "")).Expect(200) // loads the scripts
	for _, request := range [][2]string{
		{chatPath, body("small", `"user":"ann"`)},
		{chatPath, body("small", `"stream":true`)},
		{responsesPath, `{"model":"small","input":"hello"}`},
		{"/v1/embeddings", `{"model":"small","input":"hello"}`},
		{chatPath, `{"model":"small","messages":[{"role":"user","content":"go"},
			{"role":"assistant","tool_calls":[{"id":"call_1","type":"function","function":{"name":"f","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"call_1","content":"done"}]}`},
	} {
		redis.Proxy().Reset()
		r.Post(request[0], request[1]).Expect(200)
		require.Equal(t, 2, redis.Proxy().Stats().RoundTrips, "%s: %v", request[1], redis.Proxy().Stats().ByName)
	}
}

func TestEmbeddingsAreHeldAndChargedForInputAlone(t *testing.T) {
	t.Parallel()
	// With the model's output limit, a hold would not fit in 1,100 tokens.
	r := rig.New(t, rig.Options{Settings: `budget: {maxTokensPerRequest: 1100, minOutputTokens: 500}`})
	params := openai.EmbeddingNewParams{Model: "small", Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: []string{"one {", "two"}}}
	got, err := newSDK(r).embeddings.New(t.Context(), params)
	require.NoError(t, err)
	require.Len(t, got.Data, 2)
	require.InDeltaSlice(t, fakeprovider.Vector("two"), got.Data[1].Embedding, 1e-6)
	require.Equal(t, r.Provider.Bill().InputTokens, got.Usage.PromptTokens)
	r.RequireLedgerEqualsBill()

	params.Input.OfArrayOfStrings = []string{strings.Repeat("long ", 100)}
	_, err = newSDK(r).embeddings.New(t.Context(), params)
	require.Equal(t, "insufficient_quota", requireStatus(t, err, http.StatusPaymentRequired).Code)
}

func TestImagesThatTextFollowsKeepTheirPlaceInIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `models: {small: {imageTokens: 2000}}`})
	const before, after = `{"type":"text","text":"before:"},`, `{"type":"text","text":"after:"},`
	for parts, want := range map[string]string{
		before + image + "," + after + image: "before:\n[image 1]\nafter:\n[image 2]",
		before + after + image + "," + image: "before:\nafter:",
	} {
		r.Post(chatPath, withPart("small", parts)).Expect(200)
		got := r.Provider.LastRequest().Last()
		require.Equal(t, want, got.Content)
		require.Equal(t, 2, got.Images)
	}
}

package openai_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func withPart(model, part string) string {
	return `{"model":"` + model + `","messages":[{"role":"user","content":[` + part + `]}]}`
}

const image = `{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}`

func TestWhatCannotBePricedOrReadIsA400ThatNamesIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	respond := func(more string) string { return `{"model":"small","input":"hello",` + more + `}` }
	for _, c := range []struct{ path, body, param, says string }{
		{chatPath, body("small", `"n":2`), "n", "http.allowFields"},
		{chatPath, body("small", `"N":2`), "N", "http.allowFields"},
		{chatPath, body("small", `"service_tier":"priority"`), "service_tier", `"auto"`},
		{chatPath, body("small", `"modalities":["text","audio"]`), "modalities", ""},
		{chatPath, body("small", `"audio":{"voice":"alloy"}`), "audio", ""},
		{chatPath, body("small", `"web_search_options":{}`), "web_search_options", ""},
		{chatPath, body("small", `"prediction":{"type":"content","content":"x"}`), "prediction", ""},
		{chatPath, body("small", `"functions":[{"name":"f"}]`), "functions", "use tools"},
		{chatPath, body("small", `"tools":[{"type":"custom"}]`), "tools[0].type", ""},
		{chatPath, body("small", `"tool_choice":"sometimes"`), "tool_choice", ""},
		{chatPath, body("small", `"max_tokens":0`), "max_tokens", ""},
		{chatPath, body("small", `"temperature":"hot"`), "temperature", "wrong type"},
		{chatPath, body("small", `"response_format":{"type":"json_schema"}`), "response_format", "no schema"},
		{chatPath, body("small", `"user":"a\nb"`), "user", "printable"},
		{chatPath, body("agent/default", `"tools":[{"type":"function","function":{"name":"f"}}]`), "tools", "plain model"},
		{chatPath, body("", ""), "model", "missing"},
		{chatPath, withPart("small", `{"type":"input_audio"}`), "messages[0].content[0].type", "input_audio"},
		{chatPath, withPart("small", `{"type":"image_url","image_url":{"url":"data:application/pdf;base64,AA"}}`), "messages[0].content[0].image_url", ""},
		{chatPath, withPart("small", image), "", "models.small.imageTokens"},
		{chatPath, `{"model":"small","messages":[]}`, "messages", ""},
		{chatPath, `{"model":"small","messages":[{"role":7}]}`, "messages.role", "number"},
		{chatPath, `{"model":"small","messages":[{"role":"robot"}]}`, "messages[0].role", "robot"},
		{chatPath, `{"model":"agent/default","messages":[{"role":"assistant","content":"hi"}]}`, "", "last assistant message"},
		{chatPath, `{"model":"small","messages":[{"role":"user","contnet":"hi"}]}`, "messages[0].content", "missing or empty"},
		{chatPath, withPart("small", `{"type":"text","txet":"hi"}`), "messages[0].content", "missing or empty"},
		{responsesPath, `{"model":"small","input":[{"role":"user","contnet":"hi"}]}`, "input[0].content", "missing or empty"},
		{responsesPath, `{"model":"small","input":" "}`, "input", "must have text"},
		{chatPath, ``, "", "empty"},
		{chatPath, `null`, "", "JSON object"},
		{chatPath, `[]`, "", "JSON object"},
		{chatPath, `{"model":"small",}`, "", "not valid JSON"},
		{chatPath, `{"model":"small"`, "", "ends too soon"},
		{chatPath, body("small", "") + "}", "", "goes on"},
		{responsesPath, respond(`"previous_response_id":"resp_1"`), "previous_response_id", "whole history"},
		{responsesPath, respond(`"tools":[{"type":"web_search"}]`), "tools[0].type", "function"},
		{responsesPath, respond(`"background":true`), "background", "stream"},
		{responsesPath, `{"model":"small","input":[{"role":"user","content":[{"type":"input_file"}]}]}`, "input[0].content[0].type", ""},
		{responsesPath, `{"model":"small","input":[{"type":"computer_call"}]}`, "input[0].type", ""},
		{responsesPath, `{"model":"small","instructions":"only"}`, "input", ""},
		{"/v1/embeddings", `{"model":"small","input":[{"image":"x"}]}`, "input", ""},
		{"/v1/embeddings", `{"model":"small"}`, "input", ""},
		{"/v1/embeddings", `{"model":"agent/default","input":"x"}`, "model", ""},
	} {
		got := failure(r.Post(c.path, c.body), 400)
		require.Equal(t, []string{"invalid_request_error", c.param}, []string{got.Type, got.Param}, c.body)
		require.Contains(t, got.Message, c.param, c.body)
		require.Contains(t, got.Message, c.says, c.body)
	}
	require.Empty(t, r.Provider.Requests())
}

func TestDefaultsPassAndOnlyFieldsThatTheOperatorAllowsReachTheProvider(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `http: {allowFields: [top_k, previous_response_id]}`})
	for _, model := range []string{"small", "agent/default"} {
		r.Post(chatPath, "\uFEFF"+body(model, `"top_k":5,"n":1,"service_tier":"auto","modalities":[ "text" ],"logprobs":false,"audio":null,
			"store":true,"metadata":{"a":"b"},"stop":null,"tools":[],"tool_choice":"auto","max_tokens":null,"user":""`)).Expect(200)
		sent := r.Provider.LastRequest()
		require.Equal(t, "5", sent.Field("top_k"))
		for _, name := range []string{"n", "service_tier", "modalities", "logprobs", "audio", "store", "metadata"} {
			require.Empty(t, sent.Field(name), name)
		}
	}
	r.Post(responsesPath, `{"model":"small","input":"hello","previous_response_id":"resp_1"}`).Expect(400)
}

func TestAnImageIsHeldAtItsBoundAndNeedsOneOnEveryFallback(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `
		budget: {maxTokensPerRequest: 5000}
		models:
		  small: {imageTokens: 3000}
		  blind: {provider: acme, price: {input: 1, output: 1}}
		agents: {careful: {model: small, fallbacks: [blind]}}`})
	for _, model := range []string{"small", "agent/default"} {
		r.Post(chatPath, withPart(model, image)).Expect(200)
		require.Equal(t, 1, r.Provider.LastRequest().Last().Images)
		r.Post(chatPath, withPart(model, image+","+image)).Expect(402)
	}
	require.Contains(t, failure(r.Post(chatPath, withPart("agent/careful", image)), 400).Message, "models.blind.imageTokens")
}

func TestAProvidersOwnRefusalIsNotRetriedByTheClient(t *testing.T) {
	bothKinds(t, rig.Options{}, func(t *testing.T, r *rig.Rig) {
		var requests atomic.Int64
		for _, c := range []struct {
			upstream, status int
			says, code       string
		}{
			{400, 400, "temperature is too high", "invalid_request"},
			{400, 400, "prompt is too long", "context_length_exceeded"},
			{401, 502, "no such key", "provider_failed"},
		} {
			r.Provider.SetScript(fakeprovider.Always(fakeprovider.Reply{Status: c.upstream, Body: `{"error":{"message":"` + c.says + `"}}`}))
			for _, model := range []string{"small", "agent/default"} {
				for _, stream := range []bool{false, true} {
					_, err := newSDK(r, counting(&requests)).complete(t, ask(model, "hello"), stream)
					got := requireStatus(t, err, c.status)
					require.Equal(t, c.code, got.Code)
					require.Contains(t, got.Message, c.says)
					require.EqualValues(t, 1, requests.Swap(0))
				}
			}
		}
	})
}

func TestAKeySeesAndUsesOnlyItsModelsAgentsAndAmounts(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Key: "made-up", Script: fakeprovider.Costing(60, 50), Settings: `
		models: {big: {provider: acme, maxOutputTokens: 16, price: {input: 100000, output: 100000}}}
		agents: {staff: {model: small}, dear: {model: big}}
		budget: {enforcementMode: hard_cap, maxCostPerDayUsd: 7.25, perUser: {maxCostPerDayUsd: 500}}
		tenants:
		  shop:
		    keys:
		      - made-up
		      - {key: made-up-narrow, name: narrow, models: [small], agents: [default, dear]}
		      - {key: made-up-chat, name: chat, role: chat, user: ann}`})
	listed := func(key string) (ids []string) {
		page, err := newSDK(r, option.WithAPIKey(key)).models.List(t.Context())
		require.NoError(t, err)
		for _, m := range page.Data {
			ids = append(ids, m.ID)
		}
		return ids
	}
	require.Equal(t, []string{"big", "small", "agent/dear", "agent/default", "agent/staff"}, listed("made-up"))
	require.Equal(t, []string{"small", "agent/default"}, listed("made-up-narrow"))
	one, err := newSDK(r).models.Get(t.Context(), "agent/staff")
	require.NoError(t, err)
	require.Equal(t, "agent/staff", one.ID)

	narrow := r.Key("made-up-narrow")
	narrow.Get("/v1/models/big").Expect(404)
	for _, model := range []string{"big", "agent/staff", "agent/dear"} {
		require.Equal(t, "permission_error", failure(narrow.Post(chatPath, body(model, "")), 403).Type)
	}

	chat := r.Key("made-up-chat")
	require.Equal(t, "499.999961", chat.Post(chatPath, body("small", `"user":"bob"`)).Expect(200).Header.Get("X-Bursar-Remaining-Usd"))
	refused := chat.Post(chatPath, body("big", ""))
	require.Equal(t, "tenant", failure(refused, 402).Violations[0].Scope)
	require.NotContains(t, refused.Body, "7.25")
	require.Contains(t, r.Post(chatPath, body("big", "")).Body, "7.25")
}

func TestEveryErrorUnderV1HasOpenAIsShape(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Key: "made-up", Settings: `
		http: {maxBodyBytes: 200}
		tenants: {shop: {keys: [made-up]}}`})
	for _, c := range []struct {
		got        *rig.Response
		status     int
		kind, code string
	}{
		{r.Key("wrong").Post(chatPath, body("small", "")), 401, "authentication_error", "invalid_api_key"},
		{r.Post(chatPath, body("gpt-9", "")), 404, "invalid_request_error", "model_not_found"},
		{r.Post(chatPath, body("agent/nobody", "")), 404, "invalid_request_error", "model_not_found"},
		{r.Session("user:bob").Post(chatPath, body("agent/default", "")), 404, "invalid_request_error", "not_found"},
		{r.Post("/v1/images/generations", "{}"), 404, "invalid_request_error", "not_found"},
		{r.Get(chatPath), 405, "invalid_request_error", "method_not_allowed"},
		{r.Post(chatPath, make([]byte, 201)), http.StatusRequestEntityTooLarge, "invalid_request_error", "too_large"},
	} {
		got := failure(c.got, c.status)
		require.Equal(t, []string{c.kind, c.code, c.got.Header.Get("X-Request-Id")}, []string{got.Type, got.Code, got.RequestID})
	}
}

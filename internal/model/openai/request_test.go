package openai_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/modeltest"
	"github.com/bursar/bursar/internal/model/openai"
)

var fine = modeltest.JSON(`{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`)

func start(t testing.TB, preset string, replies ...modeltest.Canned) (*openai.Provider, *modeltest.Server) {
	server := modeltest.Serve(t, replies...)
	e := model.Endpoint{Name: "p", BaseURL: server.URL + "/v1/?v=1", APIKey: "made-up-key\n", Dialect: model.Presets[preset].Dialect}
	return openai.New(e, server.Client()), server
}

func ask(more ...model.Message) model.Request {
	return model.Request{Model: "m", MaxOutputTokens: 50, Messages: append([]model.Message{{Role: model.User, Content: "hi"}}, more...)}
}

func ignore(string) {}

func TestEveryPartOfARequestIsSent(t *testing.T) {
	t.Parallel()
	p, server := start(t, "openai", fine)
	req := ask(model.Message{Role: model.User, Content: "look", Images: []model.Image{{URL: "data:x", Detail: "low"}}})
	req.Tools = []model.ToolSpec{{Name: "f", Description: "d", Strict: new(true)}}
	req.ToolChoice = model.ToolChoice{Name: "f", Parallel: new(false)}
	req.Format = &model.Format{Schema: json.RawMessage(`{"type":"object"}`)}
	req.Options = model.Options{
		Temperature: new(0.0), TopP: new(0.5), FrequencyPenalty: new(1.0), PresencePenalty: new(2.0), Seed: new(int64(7)),
		Stop: []string{"x"}, ReasoningEffort: "low", Verbosity: "high", Extra: map[string]json.RawMessage{"top_k": json.RawMessage("3")},
	}
	_, err := p.Complete(t.Context(), req, ignore)
	require.NoError(t, err)
	require.Equal(t, "/v1/chat/completions?v=1", server.Last().URI)
	require.Equal(t, "Bearer made-up-key", server.Last().Header.Get("Authorization"))
	require.JSONEq(t, `{"model":"m","max_completion_tokens":50,"service_tier":"default",
		"stream":true,"stream_options":{"include_usage":true},
		"messages":[{"role":"user","content":[{"type":"text","text":"hi\n\nlook"},{"type":"image_url","image_url":{"url":"data:x","detail":"low"}}]}],
		"tools":[{"type":"function","function":{"name":"f","description":"d","strict":true,"parameters":{"type":"object","properties":{}}}}],
		"tool_choice":{"type":"function","function":{"name":"f"}},"parallel_tool_calls":false,
		"response_format":{"type":"json_schema","json_schema":{"name":"response","schema":{"type":"object"}}},
		"temperature":0,"top_p":0.5,"frequency_penalty":1,"presence_penalty":2,"seed":7,"stop":["x"],
		"reasoning_effort":"low","verbosity":"high","top_k":3}`, server.Last().Body)
}

func TestPresetsChangeWhatIsSent(t *testing.T) {
	t.Parallel()
	req := ask(
		model.Message{Role: model.Assistant, ToolCalls: []model.ToolCall{{ID: "toolu_1", Name: "f", Arguments: `{"a`}}},
		model.Message{Role: model.Tool, ToolCallID: "toolu_1", Content: "failed"},
		model.Message{Role: model.User, Content: "go on"})
	req.Tools, req.ToolChoice.Mode, req.Options.Seed = []model.ToolSpec{{Name: "f"}}, model.ToolsOff, new(int64(7))
	for preset, c := range map[string]struct{ has, lacks []string }{
		"":         {[]string{`"max_tokens":50`, `"tools":[`, `"tool_choice":"none"`, `"arguments":"{}"`, "toolu_1"}, []string{"service_tier", "reasoning", "OK."}},
		"mistral":  {[]string{`"random_seed":7`, `"content":"OK."`}, []string{"stream_options", "toolu_1"}},
		"deepseek": {[]string{`"reasoning_content":""`}, []string{"max_completion_tokens"}},
		"gemini":   {[]string{"skip_thought_signature_validator"}, []string{"reasoning_content"}},
		"azure":    {[]string{`"max_completion_tokens":50`}, []string{`"max_tokens"`}},
	} {
		p, server := start(t, preset, fine)
		_, err := p.Complete(t.Context(), req, ignore)
		require.NoError(t, err)
		for _, text := range c.has {
			require.Contains(t, server.Last().Body, text, preset)
		}
		for _, text := range c.lacks {
			require.NotContains(t, server.Last().Body, text, preset)
		}
		require.Equal(t, preset == "azure", server.Last().Header.Get("Api-Key") == "made-up-key")
	}
}

func TestAModelThatRefusesMaxTokensGetsTheNewerFieldFromThenOn(t *testing.T) {
	t.Parallel()
	refusal := modeltest.Canned{Status: 400, Body: `{"error":{"message":"max_tokens is not supported, use max_completion_tokens"}}`}
	p, server := start(t, "", refusal, fine)
	for range 2 {
		_, err := p.Complete(t.Context(), ask(), nil)
		require.NoError(t, err)
	}
	require.Len(t, server.Received(), 3)
	require.JSONEq(t, `{"model":"m","max_completion_tokens":50,"messages":[{"role":"user","content":"hi"}]}`, server.Last().Body)
}

func TestNoCallIsMadeWithoutAnOutputLimit(t *testing.T) {
	t.Parallel()
	p, server := start(t, "", fine)
	_, err := p.Complete(t.Context(), model.Request{Model: "m"}, nil)
	require.ErrorContains(t, err, "output limit")
	require.Empty(t, server.Received())
}

func TestReasoningAndSignaturesGoBackOnlyToTheirProvider(t *testing.T) {
	t.Parallel()
	p, server := start(t, "", modeltest.Stream(
		delta(`"reasoning_content":"th","reasoning_details":[{"type":"reasoning.text","index":0,"text":"a\n"}]`),
		delta(`"reasoning_content":"ink","reasoning_details":[{"type":"reasoning.text","index":0,"text":"b","signature":"S"}]`),
		delta(`"reasoning_details":[{"type":"reasoning.encrypted","index":0,"data":"D"}],"extra_content":{"m":1}`),
		delta(`"tool_calls":[{"id":"c","function":{"name":"f"},"extra_content":{"google":{"thought_signature":"G"}}}]`),
		"[DONE]"), fine)
	reply, err := p.Complete(t.Context(), ask(), ignore)
	require.NoError(t, err)
	sent := func() string {
		_, err := p.Complete(t.Context(), ask(reply.Message, model.Message{Role: model.Tool, ToolCallID: "c", Content: "1"}), nil)
		require.NoError(t, err)
		var body struct{ Messages []json.RawMessage }
		require.NoError(t, json.Unmarshal([]byte(server.Last().Body), &body))
		return string(body.Messages[1])
	}
	const plain = `{"role":"assistant","content":null,"tool_calls":[{"id":"c","type":"function","function":{"name":"f","arguments":"{}"}`
	require.JSONEq(t, plain+`,"extra_content":{"google":{"thought_signature":"G"}}}],"reasoning_content":"think","extra_content":{"m":1},
		"reasoning_details":[{"type":"reasoning.text","index":0,"text":"a\nb","signature":"S"},{"type":"reasoning.encrypted","index":0,"data":"D"}]}`, sent())
	reply.Message.Native.Provider = "other"
	require.JSONEq(t, plain+`}]}`, sent())
}

func TestEmbeddingsAreBilledAsInput(t *testing.T) {
	t.Parallel()
	p, server := start(t, "", modeltest.JSON(`{"data":[{"embedding":[1]}],"usage":{"total_tokens":3}}`))
	reply, err := p.Complete(t.Context(), model.Request{Model: "m", Embedding: &model.Embedding{Input: json.RawMessage(`"a"`), Dimensions: 1}}, nil)
	require.NoError(t, err)
	require.Equal(t, "/v1/embeddings?v=1", server.Last().URI)
	require.JSONEq(t, `{"model":"m","input":"a","dimensions":1}`, server.Last().Body)
	require.JSONEq(t, `[{"embedding":[1]}]`, string(reply.Vectors))
	require.Equal(t, &model.Usage{Input: 3}, reply.Usage)
}

package anthropic_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/anthropic"
	"github.com/bursar/bursar/internal/model/modeltest"
)

const (
	cached = `"cache_control":{"type":"ephemeral"}`
	begin  = `{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_read_input_tokens":20,` +
		`"cache_creation_input_tokens":7,"cache_creation":{"ephemeral_1h_input_tokens":3},"output_tokens":1}}}`
	hello = `{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"Hello"}}`
)

var fine = modeltest.JSON(`{"content":[],"stop_reason":"end_turn"}`)

func start(t *testing.T, replies ...modeltest.Canned) (*anthropic.Provider, *modeltest.Server) {
	server := modeltest.Serve(t, replies...)
	e := model.Endpoint{Name: "p", BaseURL: server.URL + "/v1", APIKey: "made-up-key", Dialect: model.Presets["anthropic"].Dialect}
	return anthropic.New(e, server.Client()), server
}

func ask(more ...model.Message) model.Request {
	return model.Request{Model: "claude-haiku-4-5", MaxOutputTokens: 4000, Messages: append([]model.Message{{Role: model.User, Content: "hi"}}, more...)}
}

func sent(t *testing.T, req model.Request) string {
	p, server := start(t, fine)
	_, err := p.Complete(t.Context(), req, nil)
	require.NoError(t, err)
	require.Equal(t, "/v1/messages", server.Last().URI)
	require.Equal(t, "made-up-key", server.Last().Header.Get("X-Api-Key"))
	require.NotEmpty(t, server.Last().Header.Get("Anthropic-Version"))
	return server.Last().Body
}

func TestAConversationIsSentWithThreeCacheBreakpoints(t *testing.T) {
	t.Parallel()
	req := ask(
		model.Message{Role: model.Assistant, Content: "hello"},
		model.Message{Role: model.User, Content: "look", Images: []model.Image{{URL: "data:image/png;base64,AA"}, {URL: "https://example.com/a"}}},
		model.Message{Role: model.Assistant, Content: "\n", ToolCalls: []model.ToolCall{{ID: "a", Name: "f", Arguments: `{"x":1}`}, {ID: "b", Name: "f", Arguments: `{"x`}}},
		model.Message{Role: model.Tool, ToolCallID: "a", Content: "1"},
		model.Message{Role: model.Tool, ToolCallID: "b", Content: "bad", IsError: true})
	req.Messages = slices.Insert(req.Messages, 0, model.Message{Role: model.System, Content: "be brief"})
	req.Tools, req.ToolChoice.Mode = []model.ToolSpec{{Name: "f"}}, model.ToolsOff
	req.Format = &model.Format{Schema: json.RawMessage(`{"type":"object"}`)}
	req.Options = model.Options{Temperature: new(1.5), TopP: new(0.5), Stop: []string{"\n", "END"}}
	require.JSONEq(t, `{"model":"claude-haiku-4-5","max_tokens":4000,"service_tier":"standard_only","temperature":1,"stop_sequences":["END"],
		"system":[{"type":"text","text":"be brief",`+cached+`}],
		"tools":[{"name":"f","input_schema":{"type":"object","properties":{}}}],"tool_choice":{"type":"none"},
		"output_config":{"format":{"type":"json_schema","schema":{"type":"object"}}},
		"messages":[{"role":"user","content":[{"type":"text","text":"hi"}]},
		{"role":"assistant","content":[{"type":"text","text":"hello",`+cached+`}]},
		{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AA"}},
			{"type":"image","source":{"type":"url","url":"https://example.com/a"}},{"type":"text","text":"look"}]},
		{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{"x":1}},{"type":"tool_use","id":"b","name":"f","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"1"},
			{"type":"tool_result","tool_use_id":"b","content":"bad","is_error":true,`+cached+`}]}]}`, sent(t, req))
}

func TestThinkingIsAskedForOnlyInAFormThatTheModelTakes(t *testing.T) {
	t.Parallel()
	const off, budgeted = `"temperature":0.5`, `"thinking":{"type":"enabled","budget_tokens":2000}`
	const adaptive = `"thinking":{"type":"adaptive"},"output_config":{"effort":"high"}`
	foreign := ask(model.Message{Role: model.Assistant, ToolCalls: []model.ToolCall{{ID: "a", Name: "f"}}}, model.Message{Role: model.Tool, ToolCallID: "a"})
	for _, c := range []struct {
		change func(*model.Request)
		want   string
	}{
		{func(r *model.Request) { r.Model = "claude-sonnet-4-20250514" }, budgeted},
		{func(r *model.Request) { r.Model = "claude-3-7-sonnet-latest" }, budgeted},
		{func(r *model.Request) { r.Model = "claude-opus-4-7" }, adaptive},
		{func(r *model.Request) { r.Model = "claude-sonnet-5" }, adaptive},
		{func(r *model.Request) { r.Model = "claude-3-5-haiku-latest" }, off},
		{func(r *model.Request) { r.MaxOutputTokens = 1024 }, off},
		{func(r *model.Request) { r.Tools, r.ToolChoice.Name = []model.ToolSpec{{Name: "f"}}, "f" }, off},
		{func(r *model.Request) { *r = foreign }, off},
	} {
		req := ask()
		c.change(&req)
		req.Options = model.Options{ReasoningEffort: "high", Temperature: new(0.5)}
		body := sent(t, req)
		require.Contains(t, body, c.want)
		if c.want == off {
			require.NotContains(t, body, "thinking")
		} else {
			require.NotContains(t, body, "temperature")
		}
	}
}

func TestThinkingBlocksGoBackUnchangedAndInPlace(t *testing.T) {
	t.Parallel()
	p, _ := start(t, modeltest.Stream(begin,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"S"}}`,
		hello, `{"type":"ping"}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"redacted_thinking","data":"D"}}`,
		`{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"a","name":"f","input":{}}}`,
		`{"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":""}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":null,"output_tokens":9}}`,
		`{"type":"message_stop"}`))
	reply, err := p.Complete(t.Context(), ask(), func(string) {})
	require.NoError(t, err)
	require.Equal(t, model.FinishToolCalls, reply.Finish)
	require.Equal(t, &model.Usage{Input: 32, CachedInput: 20, CacheWrite: 7, CacheWrite1h: 3, Output: 9}, reply.Usage)

	next := ask(reply.Message, model.Message{Role: model.Tool, ToolCallID: "a", Content: "1"})
	require.Contains(t, sent(t, next), `[{"type":"thinking","thinking":"","signature":"S"},{"type":"text","text":"Hello"},`+
		`{"type":"redacted_thinking","data":"D"},{"type":"tool_use","id":"a","name":"f","input":{}}]`)
	reply.Message.Native.Provider = "other"
	require.NotContains(t, sent(t, next), "thinking")
}

func TestABrokenStreamKeepsItsTextAndHasNoUsage(t *testing.T) {
	t.Parallel()
	partial := model.Reply{Message: model.Message{Role: model.Assistant, Content: "Hello"}, Cut: true, ReceivedBytes: 5}
	p, _ := start(t, modeltest.Stream(begin, hello, `{"type":"error","error":{"type":"overloaded_error","message":"busy"}}`))
	reply, err := p.Complete(t.Context(), ask(), func(string) {})
	require.Equal(t, &model.Error{Status: 529, Message: "busy", Retryable: true}, err)
	require.Equal(t, partial, reply)

	open := modeltest.Stream(begin, hello)
	open.Hang = true
	p, _ = start(t, open)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reply, err = p.Complete(ctx, ask(), func(string) { cancel() })
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, partial, reply)
}

func TestStopReasonsAreMapped(t *testing.T) {
	t.Parallel()
	for reason, want := range map[string]model.Finish{
		"stop_sequence": model.FinishStop, "refusal": model.FinishFiltered,
		"pause_turn": model.FinishLength, "model_context_window_exceeded": model.FinishLength,
	} {
		p, _ := start(t, modeltest.JSON(`{"content":[],"stop_reason":"`+reason+`"}`))
		reply, err := p.Complete(t.Context(), ask(), nil)
		require.NoError(t, err)
		require.Equal(t, model.Reply{Message: model.Message{Role: model.Assistant}, Finish: want}, reply)
	}
}

func TestJSONWithoutASchemaIsAskedForInWords(t *testing.T) {
	t.Parallel()
	req := ask()
	req.Format = &model.Format{}
	require.Contains(t, sent(t, req), `"system":[{"type":"text","text":"Reply with one JSON object`)
}

func TestTokensAreCountedFromThePromptAlone(t *testing.T) {
	t.Parallel()
	p, server := start(t, modeltest.JSON(`{"input_tokens":12}`), modeltest.JSON(`{}`))
	var counter model.Counter = p
	n, err := counter.CountTokens(t.Context(), ask())
	require.NoError(t, err)
	require.EqualValues(t, 12, n)
	require.Equal(t, "/v1/messages/count_tokens", server.Last().URI)
	require.JSONEq(t, `{"model":"claude-haiku-4-5","messages":[{"role":"user","content":[{"type":"text","text":"hi"}]}]}`, server.Last().Body)
	_, err = counter.CountTokens(t.Context(), ask())
	require.ErrorContains(t, err, "not in its protocol")
}

func TestWhatTheProtocolCannotDoIsRefusedUnsent(t *testing.T) {
	t.Parallel()
	p, server := start(t, fine)
	for _, req := range []model.Request{
		{Embedding: &model.Embedding{}},
		ask(model.Message{Role: model.User, Images: []model.Image{{URL: "data:image/svg+xml,<svg/>"}}}),
	} {
		_, err := p.Complete(t.Context(), req, nil)
		var failure *model.Error
		require.ErrorAs(t, err, &failure)
		require.True(t, failure.Unbilled)
		require.Equal(t, 400, failure.Status)
	}
	require.Empty(t, server.Received())
}

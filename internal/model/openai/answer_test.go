package openai_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/modeltest"
)

const (
	counts = `"usage":{"prompt_tokens":5,"completion_tokens":2}`
	stop   = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	// running is text with the count so far.
	running = `{"choices":[{"delta":{"content":"a"}}],` + counts + `}`
)

var counted = &model.Usage{Input: 5, Output: 2}

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

func complete(t *testing.T, canned modeltest.Canned) (model.Reply, error) {
	p, _ := start(t, "", canned)
	return p.Complete(t.Context(), ask(), ignore)
}

func TestEveryWayOfCountingGivesTheBill(t *testing.T) {
	t.Parallel()
	const base = `{"prompt_tokens":10,"completion_tokens":4,`
	const reasoned = base + `"completion_tokens_details":{"reasoning_tokens":9}`
	const gateway = reasoned + `,"cost_details":{"upstream_inference_completions_cost":0}`
	for usage, want := range map[string]*model.Usage{
		`null`: nil, `{}`: nil, `{"prompt_tokens":3}`: nil, `{"prompt_tokens":-1,"completion_tokens":2}`: nil,
		`{"prompt_tokens":0,"completion_tokens":0}`:                  {},
		`{"prompt_tokens":"5","completion_tokens":2.0}`:              counted,
		base + `"total_tokens":20}`:                                  {Input: 10, Output: 10, Reasoning: 6},
		base + `"completion_tokens_details":{"reasoning_tokens":3}}`: {Input: 10, Output: 4, Reasoning: 3},
		reasoned + `}`:                        {Input: 10, Output: 13, Reasoning: 9},
		gateway + `}`:                         {Input: 10, Output: 4, Reasoning: 4},
		gateway + `,"market_cost":0.1}`:       {Input: 10, Output: 13, Reasoning: 9},
		base + `"prompt_cache_hit_tokens":8}`: {Input: 10, CachedInput: 8, Output: 4},
		base + `"prompt_tokens_details":{"cached_tokens":6,"cache_write_tokens":3}}`: {Input: 10, CachedInput: 6, CacheWrite: 3, Output: 4},
		base + `"prompt_tokens_details":{"cached_tokens":90}}`:                       {Input: 100, CachedInput: 90, Output: 4},
	} {
		reply, err := complete(t, modeltest.JSON(`{"choices":[{"message":{}}],"usage":`+usage+`}`))
		require.NoError(t, err)
		require.Equal(t, want, reply.Usage, usage)
	}
}

func TestContentIsReadInEveryShape(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]string{
		`"content":null`:      "",
		`"content":"a\u00e9"`: "aé",
		`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"a"}]`: "a",
		`"content":{"a":1}`:            `{"a":1}`,
		`"content":[1,2]`:              `[1,2]`,
		`"content":"a","reasoning":{}`: "a",
		`"refusal":"no"`:               "no",
	} {
		reply, err := complete(t, modeltest.JSON(`{"choices":[{"message":{`+fields+`},"finish_reason":"eos"}]}`))
		require.NoError(t, err)
		require.Equal(t, model.Message{Role: model.Assistant, Content: want}, reply.Message)
		require.Equal(t, want == "no", reply.Finish == model.FinishFiltered)
	}
}

func TestToolCallsAreAssembledWhateverTheyLack(t *testing.T) {
	t.Parallel()
	for name, fragments := range map[string][]string{
		"interleaved": {`"index":0,"id":"a","function":{"name":"f"}`, `"index":1,"id":"b","function":{"name":"f","arguments":""}`,
			`"index":0,"function":{"arguments":"{\"x\":1}"}`},
		"no index":          {`"id":"a","function":{"name":"f","arguments":"{\"x\""}`, `"function":{"arguments":":1}"}`, `"id":"b","function":{"name":"f"}`},
		"one index, no IDs": {`"index":0,"function":{"name":"f","arguments":{"x":1}}`, `"index":0,"function":{"name":"f","arguments":"{}"}`},
		"repeated names": {`"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\""}`, `"index":0,"id":"a","function":{"name":"f","arguments":":1}"}`,
			`"index":1,"id":"a","function":{"name":"f"}`},
	} {
		var events []string
		for _, fragment := range fragments {
			events = append(events, delta(`"tool_calls":[{`+fragment+`}]`))
		}
		reply, err := complete(t, modeltest.Stream(append(events, stop)...))
		require.NoError(t, err, name)
		calls := reply.Message.ToolCalls
		require.Len(t, calls, 2, name)
		require.Equal(t, `f{"x":1} f{}`, calls[0].Name+calls[0].Arguments+" "+calls[1].Name+calls[1].Arguments, name)
		require.NotEqual(t, calls[0].ID, calls[1].ID, name)
		require.Equal(t, model.FinishToolCalls, reply.Finish, name)
	}
}

func TestUsageCountsOnlyWhenItCoversTheWholeStream(t *testing.T) {
	t.Parallel()
	text := delta(`"content":"a"`)
	bare := modeltest.Stream(text)
	bare.Body += "error: out of memory\n"
	open := modeltest.Stream(running, "[DONE]")
	open.Hang = true
	for name, c := range map[string]struct {
		stream  modeltest.Canned
		usage   *model.Usage
		failure string
	}{
		"last chunk":        {modeltest.Stream(text, stop, `{"choices":[],`+counts+`}`, "[DONE]"), counted, ""},
		"no closing event":  {modeltest.Stream(text, stop, `{"x_groq":{`+counts+`}}`), counted, ""},
		"left open":         {open, counted, ""},
		"none":              {modeltest.Stream(text, stop, "[DONE]"), nil, ""},
		"stale":             {modeltest.Stream(`{`+counts+`}`, text, stop, "[DONE]"), nil, ""},
		"cut":               {modeltest.Stream(running), nil, "broke off"},
		"garbled":           {modeltest.Stream(running, `{"cho`, stop), nil, "broke off"},
		"error":             {modeltest.Stream(running, `{"error":{"message":"boom"}}`), nil, "boom"},
		"bare error":        {bare, nil, "out of memory"},
		"error, then usage": {modeltest.Stream(text, `{"choices":[{"error":{"code":502,"message":"boom"}}]}`, `{`+counts+`}`), counted, "502: boom"},
	} {
		reply, err := complete(t, c.stream)
		require.Equal(t, "a", reply.Message.Content, name)
		require.Equal(t, c.usage, reply.Usage, name)
		require.Equal(t, c.failure != "", reply.Cut, name)
		if c.failure == "" {
			require.NoError(t, err, name)
			continue
		}
		var failure *model.Error
		require.ErrorAs(t, err, &failure, name)
		require.ErrorContains(t, err, c.failure, name)
		require.False(t, failure.Unbilled, name)
	}
}

func TestASuccessfulStatusWithoutAnAnswerIsAnErrorThatMayBeBilled(t *testing.T) {
	t.Parallel()
	for _, body := range []string{"", "{}", "<html>Sign in</html>", "\n \n" + `{"error":{"code":400,"message":"no"}}`} {
		_, err := complete(t, modeltest.JSON(body))
		var failure *model.Error
		require.ErrorAs(t, err, &failure, body)
		require.False(t, failure.Unbilled || failure.Retryable, body)
	}
}

func TestCancellingKeepsWhatHadArrived(t *testing.T) {
	t.Parallel()
	stream := modeltest.Stream(delta(`"reasoning":"hm"`), running)
	stream.Hang = true
	p, _ := start(t, "", stream)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reply, err := p.Complete(ctx, ask(), func(string) { cancel() })
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, model.Reply{Message: model.Message{Role: model.Assistant, Content: "a"}, Cut: true, ReceivedBytes: 3}, reply)
}

func FuzzAnyStreamGivesASoundReply(f *testing.F) {
	f.Add(running, stop)
	f.Add(delta(`"tool_calls":[{"index":0,"function":{"name":"f"}}]`), delta(`"reasoning_details":[{"type":"reasoning.text","text":"a"},null]`))
	f.Fuzz(func(t *testing.T, first, second string) {
		reply, err := complete(t, modeltest.Stream(first, second, "[DONE]"))
		require.Equal(t, err == nil, reply.Finish != "")
		require.GreaterOrEqual(t, reply.ReceivedBytes, int64(len(reply.Message.Content)))
		if u := reply.Usage; u != nil {
			require.GreaterOrEqual(t, min(u.Input-u.CachedInput-u.CacheWrite, u.Output-u.Reasoning, u.Reasoning), int64(0))
		}
	})
}

func TestAnAnswerCutForWantOfCapacityIsARetryableFailureThatKeepsItsUsage(t *testing.T) {
	t.Parallel()
	const reason = `"finish_reason":"insufficient_system_resource"}]`
	for _, canned := range []modeltest.Canned{
		modeltest.JSON(`{"choices":[{"message":{"content":"a"},` + reason + `,` + counts + `}`),
		modeltest.Stream(delta(`"content":"a"`), `{"choices":[{`+reason+`,`+counts+`}`, "[DONE]"),
		modeltest.Stream(delta(`"content":"a"`), `{"choices":[{`+reason+`}`, `{"choices":[],`+counts+`}`, "[DONE]"),
	} {
		reply, err := complete(t, canned)
		var failure *model.Error
		require.ErrorAs(t, err, &failure, canned.Body)
		require.True(t, failure.Retryable)
		require.False(t, failure.Unbilled)
		require.Equal(t, counted, reply.Usage, canned.Body)
	}
}

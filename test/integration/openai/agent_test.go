package openai_test

import (
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func resent(texts ...string) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: "agent/default", Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage("in French")}}
	for i, text := range texts {
		if i%2 == 0 {
			params.Messages = append(params.Messages, openai.UserMessage(text))
		} else {
			params.Messages = append(params.Messages, openai.AssistantMessage(text))
		}
	}
	return params
}

func TestAnAgentsSessionTakesOnlyWhatFollowsTheLastAssistantMessage(t *testing.T) {
	bothKinds(t, rig.Options{Settings: `agents: {default: {systemPrompt: be kind}}`}, func(t *testing.T, r *rig.Rig) {
		client := newSDK(r, option.WithHeader("X-Session-Id", "s1"))
		require.Equal(t, "one", client.mustComplete(t, resent("one"), false).Message.Content)
		require.Equal(t, "two", client.mustComplete(t, resent("one", "made up", "two"), true).Message.Content)
		got, err := client.respond(t, input("agent/default", "three"), true)
		require.NoError(t, err)
		require.Equal(t, "three", got.OutputText())

		require.Equal(t, []string{"user: one", "assistant: one", "user: two", "assistant: two", "user: three", "assistant: three"}, r.Session("s1").Lines())
		second := r.Provider.Requests()[1]
		require.Equal(t, []string{"one"}, second.Texts("assistant"))
		require.Equal(t, "be kind\n\nin French", second.System)
		r.RequireLedgerEqualsBill()
	})
}

func TestWithNoSessionAnAgentStartsFromTheClientsHistoryAndKeepsNothing(t *testing.T) {
	bothKinds(t, rig.Options{}, func(t *testing.T, r *rig.Rig) {
		for _, stream := range []bool{false, true} {
			params := resent("one", "made up", "two")
			params.MaxTokens, params.Temperature = openai.Int(77), openai.Float(0.5)
			params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "place", Schema: citySchema}}
			require.Equal(t, "two", newSDK(r).mustComplete(t, params, stream).Message.Content)
			sent := r.Provider.LastRequest()
			require.Equal(t, []string{"one", "two"}, sent.Texts("user"))
			require.Equal(t, []string{"made up"}, sent.Texts("assistant"))
			require.EqualValues(t, 77, sent.MaxTokens)
			require.Equal(t, "0.5", sent.Field("temperature"))
			require.Contains(t, sent.Field("response_format")+sent.Field("output_config"), "city")
		}
		rig.Eventually(t, "the temporary sessions to go", func() bool { return len(r.Keys("*:transcript")) == 0 })
	})
}

func TestAnAgentRunsItsOwnToolsOutOfSightAndARetryGetsTheAnswerForNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `agents: {default: {tools: [calculator]}}`, Script: func(req *fakeprovider.Request) fakeprovider.Reply {
		if results := req.ToolResults(); len(results) > 0 {
			return fakeprovider.Reply{Text: "It is " + results[0]}
		}
		reply := fakeprovider.Call("calculator", `{"expression":"6*7"}`)
		reply.Text = "Let me see."
		return reply
	}})
	client := newSDK(r, option.WithHeader("X-Session-Id", "s1"), option.WithHeader("Idempotency-Key", "k"))
	got := client.mustComplete(t, ask("agent/default", "6*7?"), true)
	require.Equal(t, "Let me see.\n\nIt is 42", got.Message.Content)
	require.Equal(t, "stop", got.FinishReason)
	require.Empty(t, got.Message.ToolCalls)

	for _, stream := range []bool{false, true} {
		require.Equal(t, "It is 42", client.mustComplete(t, ask("agent/default", "6*7?"), stream).Message.Content)
	}
	require.Len(t, r.Provider.Requests(), 2)
	r.RequireLedgerEqualsBill()
}

func TestAnAgentThatALimitStopsAfterAStepSaysSoInItsAnswer(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Script: fakeprovider.UseTool("calculator", `{"expression":"6*7"}`), Settings: `
		agents: {default: {tools: [calculator]}}
		budget: {enforcementMode: hard_cap, perUser: {maxCallsPerDay: 1}}`})
	for user, stream := range map[string]bool{"ann": false, "bob": true} {
		got := newSDK(r, option.WithHeader("X-User-Id", user)).mustComplete(t, ask("agent/default", "6*7?"), stream)
		require.Equal(t, "length", got.FinishReason)
		require.Contains(t, got.Message.Content, "CallsPerDay")
	}
}

func TestAStreamedRetryAfterACrashGetsTheAnswerOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{
		Replicas: 2, Processes: true, Settings: `sessions: {lease: 3s}`,
		Script: fakeprovider.Sequence(fakeprovider.Reply{Text: "lost words", After: 1, Hang: true}),
	})
	lost := r.Session("s1").IdempotencyKey("k").Stream("POST", chatPath, body("agent/default", `"stream":true`))
	event, _ := lost.Next()
	require.Contains(t, event.Data, "lost")
	r.Replicas[0].Kill()

	other := newSDK(r, option.WithBaseURL(r.On(1).URL()+"/v1"), option.WithHeader("X-Session-Id", "s1"), option.WithHeader("Idempotency-Key", "k"))
	require.Equal(t, "hello", other.mustComplete(t, ask("agent/default", "hello"), true).Message.Content)
	require.Equal(t, []string{"user: hello", "assistant: hello"}, r.On(1).Session("s1").Lines())
}

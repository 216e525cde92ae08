// Package openai_test drives /v1 with OpenAI's own Go client, and with raw HTTP where that client cannot go.
package openai_test

import (
	"encoding/json"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	chatPath      = "/v1/chat/completions"
	responsesPath = "/v1/responses"
)

// sdk is the official client's services. openai.NewClient would read OPENAI_* variables; these read none.
type sdk struct {
	chat       openai.ChatCompletionService
	responses  responses.ResponseService
	embeddings openai.EmbeddingService
	models     openai.ModelService
}

func newSDK(r *rig.Rig, more ...option.RequestOption) *sdk {
	o := append([]option.RequestOption{
		option.WithBaseURL(r.URL() + "/v1"), option.WithAPIKey("made-up"), option.WithHTTPClient(r.HTTP),
	}, more...)
	return &sdk{openai.NewChatCompletionService(o...), responses.NewResponseService(o...), openai.NewEmbeddingService(o...), openai.NewModelService(o...)}
}

// bothKinds runs a test with the model small behind each kind of provider.
func bothKinds(t *testing.T, opts rig.Options, test func(*testing.T, *rig.Rig)) {
	t.Parallel()
	for kind, settings := range map[string]string{
		"openai":    "",
		"anthropic": "\n" + `providers: {acme: {kind: anthropic, baseUrl: "${PROVIDER_URL}"}}`,
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			opts := opts
			opts.Settings += settings
			test(t, rig.New(t, opts))
		})
	}
}

func ask(model, text string) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(text)}}
}

// complete gets a completion, streamed or not, as the client puts it together.
func (s *sdk) complete(t *testing.T, params openai.ChatCompletionNewParams, stream bool) (*openai.ChatCompletion, error) {
	if !stream {
		return s.chat.New(t.Context(), params)
	}
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	chunks := s.chat.NewStreaming(t.Context(), params)
	defer chunks.Close()
	var whole openai.ChatCompletionAccumulator
	for chunks.Next() {
		require.True(t, whole.AddChunk(chunks.Current()))
	}
	return &whole.ChatCompletion, chunks.Err()
}

func (s *sdk) mustComplete(t *testing.T, params openai.ChatCompletionNewParams, stream bool) openai.ChatCompletionChoice {
	t.Helper()
	completion, err := s.complete(t, params, stream)
	require.NoError(t, err)
	require.Len(t, completion.Choices, 1)
	return completion.Choices[0]
}

// body is a chat request that says hello, with more fields.
func body(model, more string) string {
	if more != "" {
		more = "," + more
	}
	return `{"model":"` + model + `","messages":[{"role":"user","content":"hello"}]` + more + `}`
}

type problem struct {
	Message, Type, Param, Code, RequestID string
	Violations                            []api.Violation
}

func failure(r *rig.Response, status int) problem {
	return rig.JSON[struct{ Error problem }](r.Expect(status)).Error
}

type receipt struct {
	CostUSD, RemainingUSD, RemainingTokens, RemainingCalls json.Number
	Estimated                                              bool
	Violations                                             []api.Violation
}

type chunk struct {
	Choices []struct {
		Delta        struct{ Content string }
		FinishReason string `json:"finish_reason"`
	}
	Usage  *struct{}
	Bursar *receipt
	Error  *problem
}

// weather asks for two cities at once, with reasoning that must come back, and then reports the results.
func weather(r *fakeprovider.Request) fakeprovider.Reply {
	if results := r.ToolResults(); len(results) > 0 {
		return fakeprovider.Reply{Text: results[0] + " and " + results[1]}
	}
	return fakeprovider.Reply{
		Text: "Let me look.", Reasoning: "two cities", Signature: "signed", Interleave: true,
		ToolCalls: []fakeprovider.ToolCall{{Name: "weather", Arguments: `{"city":"Oslo"}`}, {Name: "weather", Arguments: `{"city":"Rome"}`}},
	}
}

var citySchema = map[string]any{"type": "object", "properties": map[string]any{"city": map[string]any{"type": "string"}}}

func forecast(t *testing.T, arguments string) string {
	var parsed struct{ City string }
	require.NoError(t, json.Unmarshal([]byte(arguments), &parsed))
	return "sun in " + parsed.City
}

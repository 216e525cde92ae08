package demo_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/demo"
)

func ask(said ...string) model.Request {
	req := model.Request{MaxOutputTokens: 500, Tools: []model.ToolSpec{{Name: "calculator"}, {Name: "clock"}, {Name: "memory"}}}
	for _, text := range said {
		req.Messages = append(req.Messages, model.Message{Role: model.User, Content: text})
	}
	return req
}

// complete also checks what holds for every reply.
func complete(t *testing.T, req model.Request) model.Reply {
	var words []string
	reply, err := demo.New().Complete(t.Context(), req, func(s string) { words = append(words, s) })
	require.NoError(t, err)
	again, err := demo.New().Complete(t.Context(), req, nil)
	require.NoError(t, err)
	require.Equal(t, reply, again)
	require.Equal(t, reply.Message.Content, strings.Join(words, ""))
	require.Len(t, words, len(strings.Fields(reply.Message.Content)))
	require.Positive(t, reply.Usage.Input)
	require.LessOrEqual(t, reply.Usage.Input, req.Bytes())
	require.LessOrEqual(t, reply.Usage.Output, req.MaxOutputTokens)
	return reply
}

func TestPlainRequestsBecomeToolCalls(t *testing.T) {
	t.Parallel()
	for said, want := range map[string]string{
		"What is 12 * (3 + 4)?":           `calculator {"expression":"12 * (3 + 4)"}`,
		"what's 6 × 7":                    `calculator {"expression":"6 * 7"}`,
		"what time is it":                 `clock {}`,
		"What time is it in Europe/Oslo?": `clock {"timezone":"Europe/Oslo"}`,
		"Remember that my city is Oslo.":  `memory {"action":"set","key":"city","value":"Oslo"}`,
		" What’s my  City? ":              `memory {"action":"get","key":"city"}`,
		"forget my city":                  `memory {"action":"delete","key":"city"}`,
		"what do you remember?":           `memory {"action":"list"}`,
	} {
		req := ask("<memory>1 + 1</memory>", said)
		reply := complete(t, req)
		require.Equal(t, model.FinishToolCalls, reply.Finish, said)
		call := reply.Message.ToolCalls[0]
		require.Equal(t, want, call.Name+" "+call.Arguments)
		req.Messages = append(req.Messages, reply.Message, model.Message{Role: model.Tool, ToolCallID: call.ID, Content: "84"})
		require.Equal(t, demo.Label+" The "+call.Name+" tool says: 84", complete(t, req).Message.Content)
	}
}

func TestToolsThatAreOffOrAbsentAreNotCalled(t *testing.T) {
	t.Parallel()
	off, absent := ask("1 + 1"), ask("1 + 1")
	off.ToolChoice.Mode, absent.Tools = model.ToolsOff, nil
	for _, req := range []model.Request{off, absent} {
		require.Contains(t, complete(t, req).Message.Content, "cannot use here")
	}
}

func TestAnAnswerShowsTheEarlierTurns(t *testing.T) {
	t.Parallel()
	text := complete(t, ask("first", "<memory>x</memory>", "second")).Message.Content
	require.Contains(t, text, "2 of your messages; the one before was “first”")
}

func TestTheOutputLimitIsObeyed(t *testing.T) {
	t.Parallel()
	for _, req := range []model.Request{ask("éééééééé"), ask("remember that my city is Oslo")} {
		for req.MaxOutputTokens = 1; req.MaxOutputTokens < 13; req.MaxOutputTokens++ {
			reply := complete(t, req)
			require.Equal(t, model.FinishLength, reply.Finish)
			require.True(t, utf8.ValidString(reply.Message.Content))
		}
	}
}

func TestCancellingCutsTheStream(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reply, err := demo.New().Complete(ctx, ask("hi"), func(string) { cancel() })
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, model.Reply{Message: model.Message{Role: model.Assistant, Content: "[demo: "}, Cut: true, ReceivedBytes: 7}, reply)
}

func TestEmbeddingsDependOnlyOnTheWords(t *testing.T) {
	t.Parallel()
	req := model.Request{Embedding: &model.Embedding{Input: json.RawMessage(`["red fox","Fox, red!","blue whale"]`), Dimensions: 32}}
	var data []struct{ Embedding []float32 }
	require.NoError(t, json.Unmarshal(complete(t, req).Vectors, &data))
	require.Len(t, data[0].Embedding, 32)
	require.Equal(t, data[0], data[1])
	require.NotEqual(t, data[0], data[2])

	req.Embedding.EncodingFormat = "base64"
	var packed []struct{ Embedding []byte }
	require.NoError(t, json.Unmarshal(complete(t, req).Vectors, &packed))
	require.Len(t, packed[0].Embedding, 32*4)

	req.Embedding.Dimensions = 1 << 30
	_, err := demo.New().Complete(t.Context(), req, nil)
	require.ErrorContains(t, err, "dimensions")
}

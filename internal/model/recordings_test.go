package model_test

import (
	"cmp"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/anthropic"
	"github.com/bursar/bursar/internal/model/modeltest"
	"github.com/bursar/bursar/internal/model/openai"
	"github.com/bursar/bursar/internal/model/tokens"
)

// recording is an exchange with a real vendor. They are other people's work, so they are kept outside the repository.
type recording struct {
	API, ContentType, Response string
	Status                     int
	Request                    json.RawMessage
	Expect                     struct {
		Error, Retryable                                  bool
		InputTokens                                       *int64
		CachedInputTokens, CacheWriteTokens, OutputTokens int64
		Text, Finish                                      string
		ToolCalls                                         []model.ToolCall
	}
}

func recordings(t *testing.T, pattern string) map[string]recording {
	named := os.Getenv("BURSAR_TEST_RECORDINGS")
	dir := cmp.Or(named, "../../../shared/providers/recordings")
	paths, err := fs.Glob(os.DirFS(dir), pattern+".json")
	require.NoError(t, err)
	if len(paths) == 0 {
		require.False(t, named != "" && pattern == "*", "BURSAR_TEST_RECORDINGS: no .json file in %s", named)
		t.Skipf("BURSAR_TEST_RECORDINGS names no folder with %s.json; see docs/testing.md", pattern)
	}
	all := map[string]recording{}
	for _, path := range paths {
		data, err := os.ReadFile(filepath.Join(dir, path))
		require.NoError(t, err)
		var r recording
		require.NoError(t, json.Unmarshal(data, &r))
		all[strings.TrimSuffix(path, ".json")] = r
	}
	return all
}

// trickle delivers a response one byte at a time.
type trickle struct{ http.RoundTripper }

func (tr trickle) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := tr.RoundTripper.RoundTrip(req)
	if err == nil {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{iotest.OneByteReader(resp.Body), resp.Body}
	}
	return resp, err
}

func replay(t *testing.T, r recording, bytewise bool) (model.Reply, error) {
	server := modeltest.Serve(t, modeltest.Canned{Status: r.Status, ContentType: r.ContentType, Body: r.Response})
	client := &http.Client{Transport: server.Client().Transport}
	if bytewise {
		client.Transport = trickle{client.Transport}
	}
	endpoint := model.Endpoint{Name: "vendor", BaseURL: server.URL, APIKey: "bad apiKey"}
	var provider model.Provider = openai.New(endpoint, client)
	if strings.HasPrefix(r.API, "anthropic") {
		provider = anthropic.New(endpoint, client)
	}
	var shown strings.Builder
	req := model.Request{Model: "m", MaxOutputTokens: 4096, Messages: []model.Message{{Role: model.User, Content: "hi"}}}
	reply, err := provider.Complete(t.Context(), req, func(s string) { shown.WriteString(s) })
	require.Equal(t, reply.Message.Content, shown.String())
	for i, call := range reply.Message.ToolCalls {
		require.NotEmpty(t, call.ID)
		reply.Message.ToolCalls[i].ID = "" // a fresh one differs from run to run
	}
	return reply, err
}

func TestEveryRecordingGivesItsExpectedReplyHoweverItIsSplit(t *testing.T) {
	t.Parallel()
	for name, r := range recordings(t, "*") {
		t.Run(name, func(t *testing.T) {
			reply, err := replay(t, r, false)
			split, splitErr := replay(t, r, true)
			require.Equal(t, reply, split)
			require.Equal(t, err, splitErr)
			if !r.Expect.Error {
				require.NoError(t, err)
				requireExpected(t, r, reply)
				return
			}
			var failure *model.Error
			require.ErrorAs(t, err, &failure)
			require.Equal(t, r.Expect.Retryable, failure.Retryable)
			require.Equal(t, r.Status != http.StatusOK, failure.Unbilled)
			require.Equal(t, strings.Contains(name, "context"), failure.ContextTooLong)
			require.Equal(t, strings.Contains(r.Response, `"usage":{`), reply.Usage != nil)
			require.NotContains(t, failure.Message, "bad apiKey")
			require.NotContains(t, failure.Message, "no reason")
		})
	}
}

func requireExpected(t *testing.T, r recording, reply model.Reply) {
	want := r.Expect
	require.False(t, reply.Cut)
	require.Equal(t, want.Text, reply.Message.Content)
	require.Len(t, reply.Message.ToolCalls, len(want.ToolCalls))
	finish := model.FinishStop
	for i, call := range want.ToolCalls {
		finish = model.FinishToolCalls
		got := reply.Message.ToolCalls[i]
		require.Equal(t, call.Name, got.Name)
		if json.Valid([]byte(call.Arguments)) {
			require.JSONEq(t, call.Arguments, got.Arguments)
		} else {
			require.Equal(t, call.Arguments, got.Arguments)
		}
	}
	if want.Finish == "length" || want.Finish == "max_tokens" {
		finish = model.FinishLength
	}
	require.Equal(t, finish, reply.Finish)
	if want.InputTokens == nil {
		require.Nil(t, reply.Usage)
		return
	}
	require.NotNil(t, reply.Usage)
	require.Equal(t,
		[]int64{*want.InputTokens, want.CachedInputTokens, want.CacheWriteTokens, want.OutputTokens},
		[]int64{reply.Usage.Input, reply.Usage.CachedInput, reply.Usage.CacheWrite, reply.Usage.Output})
}

func TestTokenCountsCoverWhatOpenAIBilled(t *testing.T) {
	t.Parallel()
	checked := 0
	for name, r := range recordings(t, "openai-*") {
		if r.Expect.InputTokens == nil {
			continue
		}
		req := neutralRequest(t, r.Request)
		n, err := tokens.Count(model.TraitsOf("openai", req.Model).Tokenizer, req)
		require.NoError(t, err, name)
		billed := *r.Expect.InputTokens
		t.Logf("%s: counted %d, billed %d", name, n, billed)
		require.GreaterOrEqual(t, n, billed, name)
		require.LessOrEqual(t, n, billed+billed/10+300, name)
		require.GreaterOrEqual(t, req.Bytes()+model.Presets["openai"].InputAllowance, billed, name)
		checked++
	}
	require.NotZero(t, checked)
}

func neutralRequest(t *testing.T, raw json.RawMessage) model.Request {
	var sent struct {
		Model    string
		Messages []struct{ Content json.RawMessage }
		Tools    []struct{ Function model.ToolSpec }
	}
	require.NoError(t, json.Unmarshal(raw, &sent))
	req := model.Request{Model: sent.Model}
	for _, m := range sent.Messages {
		var text string
		if json.Unmarshal(m.Content, &text) != nil {
			var parts []struct{ Text string }
			require.NoError(t, json.Unmarshal(m.Content, &parts))
			for _, part := range parts {
				text += part.Text
			}
		}
		req.Messages = append(req.Messages, model.Message{Content: text})
	}
	for _, tool := range sent.Tools {
		req.Tools = append(req.Tools, tool.Function)
	}
	return req
}

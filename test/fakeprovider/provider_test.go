package fakeprovider_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	fake "github.com/bursar/bursar/test/fakeprovider"
)

const (
	chat     = "/v1/chat/completions"
	messages = "/v1/messages"
	hello    = `{"role":"user","content":"hello world!"}`
)

func request(ctx context.Context, p *fake.Provider, path, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + fake.Key}, "X-Api-Key": {fake.Key}, "Anthropic-Version": {"2023-06-01"}}
	return http.DefaultClient.Do(req)
}

// post returns as much of the reply as arrives.
func post(t *testing.T, p *fake.Provider, path, body string) (int, string) {
	t.Helper()
	res, err := request(t.Context(), p, path, body)
	require.NoError(t, err)
	defer res.Body.Close()
	text, _ := io.ReadAll(res.Body)
	return res.StatusCode, string(text)
}

func body(more string, messages ...string) string {
	return `{"model":"m","max_tokens":100,` + more + `"messages":[` + strings.Join(messages, ",") + `]}`
}

func TestItEchoesAndBillsInBothProtocols(t *testing.T) {
	t.Parallel()
	p := fake.New(t, fake.Options{})
	_, reply := post(t, p, chat, body("", hello))
	require.Contains(t, reply, `"content":"hello world!"},"finish_reason":"stop"}],"usage":{"prompt_tokens":3,"completion_tokens":3`)
	_, reply = post(t, p, messages, body("", hello))
	require.Contains(t, reply, `[{"type":"text","text":"hello world!"}],"stop_reason":"end_turn"`)
	_, reply = post(t, p, messages+"/count_tokens", `{"model":"m","messages":[`+hello+`]}`)
	require.JSONEq(t, `{"input_tokens":3}`, reply)
	_, reply = post(t, p, "/v1/embeddings", `{"model":"e","input":[[1,2,3],[4]]}`)
	require.Contains(t, reply, `"prompt_tokens":4`)
	require.Equal(t, fake.Bill{Calls: 2, InputTokens: 6, OutputTokens: 6, NanoUSD: 6*150 + 6*600}, p.BillOf("m"))
	require.Equal(t, fake.Bill{Calls: 1, InputTokens: 4, NanoUSD: 4 * 150}, p.BillOf("e"))
}

func TestCachedTokensArePricedOnceAndCostIsRoundedUp(t *testing.T) {
	t.Parallel()
	require.EqualValues(t, 5_800_000, fake.Price{Input: 10, CachedInput: 1, Output: 30}.NanoUSD(fake.Usage{Input: 1000, Cached: 800, Output: 100}))
	require.EqualValues(t, 38, fake.Price{Input: 0.0375}.NanoUSD(fake.Usage{Input: 1}))
}

func TestOutputStopsAtTheLimit(t *testing.T) {
	t.Parallel()
	for _, reply := range []fake.Reply{
		{Text: strings.Repeat("x", 1000)},
		{Text: strings.Repeat("x", 800), Usage: &fake.Usage{Output: 200}},
	} {
		p := fake.New(t, fake.Options{Script: fake.Always(reply)})
		_, text := post(t, p, chat, body("", hello))
		require.Contains(t, text, `"`+strings.Repeat("x", 400)+`"},"finish_reason":"length"`)
		require.EqualValues(t, 100, p.Bill().OutputTokens)
	}
}

func TestACutStreamIsBilledForWhatWasSent(t *testing.T) {
	t.Parallel()
	for _, path := range []string{chat, messages} {
		p := fake.New(t, fake.Options{Script: fake.Always(fake.Reply{Text: "one two six ten", After: 2, Cut: true})})
		_, text := post(t, p, path, body(`"stream":true,`, hello))
		require.Contains(t, text, "two")
		require.NotContains(t, text, "six")
		require.EqualValues(t, 2, p.Bill().OutputTokens)
	}
}

func TestEveryEventOfAStreamIsJSON(t *testing.T) {
	t.Parallel()
	calls := []fake.ToolCall{{Name: "a", Arguments: `{"x":"ééé"}`}, {Name: "b"}}
	p := fake.New(t, fake.Options{Script: fake.Always(fake.Reply{Reasoning: "hm", Text: `a "b"`, ToolCalls: calls, Interleave: true})})
	for path, want := range map[string]int{chat: 9, messages: 20} {
		_, text := post(t, p, path, body(`"stream":true,`, hello))
		events := 0
		for line := range strings.Lines(text) {
			if data, ok := strings.CutPrefix(line, "data: "); ok && data != "[DONE]\n" {
				require.True(t, json.Valid([]byte(data)), data)
				events++
			}
		}
		require.Equal(t, want, events, text)
	}
}

func TestAGateTellsOfArrivalAndHangup(t *testing.T) {
	t.Parallel()
	gate := fake.NewGate()
	p := fake.New(t, fake.Options{Script: fake.Always(fake.Reply{Text: "one two", After: 1, Gate: gate})})
	res, err := request(t.Context(), p, chat, body(`"stream":true,`, hello))
	require.NoError(t, err)
	require.Equal(t, "hello world!", gate.AwaitArrival(t).LastUser())
	_, err = bufio.NewReader(res.Body).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())
	gate.AwaitHangup(t)
	require.EqualValues(t, 1, p.Bill().OutputTokens)

	gate.Release()
	_, text := post(t, p, chat, body(`"stream":true,`, hello))
	require.Contains(t, text, "[DONE]")
}

func TestAnErrorIsFree(t *testing.T) {
	t.Parallel()
	p := fake.New(t, fake.Options{Script: fake.Always(fake.Reply{Status: 429})})
	status, _ := post(t, p, chat, body("", hello))
	require.Equal(t, 429, status)
	require.Zero(t, p.Bill())
}

func TestItRejectsWhatARealProviderWould(t *testing.T) {
	t.Parallel()
	call := func(id, name, arguments string) string {
		return `{"role":"assistant","tool_calls":[{"id":"` + id + `","function":{"name":"` + name + `","arguments":"` + arguments + `"}}]}`
	}
	const result = `{"role":"tool","tool_call_id":"a","content":"r"}`
	const use = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]}`
	for _, c := range []struct{ path, body, want string }{
		{chat, `{"model":"m","messages":[` + hello + `]}`, "no output limit"},
		{chat, body("", hello, call("a", "f", "{}"), hello), "have no result"},
		{chat, body("", hello, result), "no open tool call"},
		{chat, body("", hello, `{"role":"assistant","content":"x"}`), "ends with an assistant"},
		{chat, body("", hello, call("a", "f", "{"), result), "not a JSON object"},
		{chat, body("", hello, call("a.b", "f", "{}"), result), "tool call ID"},
		{chat, body("", hello, call("a", "f/g", "{}"), result), "tool name"},
		{chat, body("", hello, `{"role":"assistant","content":""}`, hello), "is empty"},
		{chat, body("", `{"role":"user","content":"`+strings.Repeat("x", 404)+`"}`), "context length"},
		{chat, body("", hello, call("a", "f", "{}"), result), "does not echo"},
		{messages, body("", `{"role":"user","content":" "}`), "text block is empty"},
		{messages, body("", hello, use, `{"role":"user","content":[{"type":"text","text":"x"},{"type":"tool_result","tool_use_id":"a"}]}`), "out of place"},
		{messages, body("", hello, `{"role":"assistant","content":[{"type":"thinking","signature":"s"},{"type":"text","text":"x"}]}`, hello), "another provider"},
	} {
		signed := fake.Reply{Signature: "s", ToolCalls: []fake.ToolCall{{ID: "a", Name: "f"}}}
		p := fake.New(t, fake.Options{Script: fake.Always(signed), ContextTokens: 200, AllowRejections: true})
		post(t, p, chat, body("", hello))
		status, _ := post(t, p, c.path, c.body)
		require.Equal(t, http.StatusBadRequest, status, c.want)
		require.Len(t, p.Rejections(), 1)
		require.Contains(t, p.Rejections()[0], c.want)
	}
}

func TestAWrongKeyIsRejected(t *testing.T) {
	t.Parallel()
	p := fake.New(t, fake.Options{Key: "another", AllowRejections: true})
	for _, path := range []string{chat, messages} {
		status, _ := post(t, p, path, body("", hello))
		require.Equal(t, http.StatusUnauthorized, status)
	}
}

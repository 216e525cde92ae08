package openai_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func requireStatus(t *testing.T, err error, status int) *openai.Error {
	t.Helper()
	var failed *openai.Error
	require.ErrorAs(t, err, &failed)
	require.Equal(t, status, failed.StatusCode, failed.Message)
	return failed
}

func counting(requests *atomic.Int64) option.RequestOption {
	return option.WithMiddleware(func(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		requests.Add(1)
		return next(req)
	})
}

func TestASpentBudgetIsA402ThatTheClientDoesNotRetry(t *testing.T) {
	bothKinds(t, rig.Options{Settings: `budget: {enforcementMode: hard_cap, maxCostPerDayUsd: 0}`}, func(t *testing.T, r *rig.Rig) {
		var requests atomic.Int64
		for _, target := range [][2]string{{"small", ""}, {"agent/default", ""}, {"agent/default", "s1"}} {
			client := newSDK(r, counting(&requests))
			if target[1] != "" { // the later requests are retries of a stored turn
				client = newSDK(r, counting(&requests), option.WithHeader("X-Session-Id", target[1]), option.WithHeader("Idempotency-Key", "k"))
			}
			for _, stream := range []bool{false, true} {
				_, chatErr := client.complete(t, ask(target[0], "hello"), stream)
				_, responseErr := client.respond(t, input(target[0], "hello"), stream)
				require.EqualValues(t, 2, requests.Swap(0))
				for _, err := range []error{chatErr, responseErr} {
					refusal := requireStatus(t, err, http.StatusPaymentRequired)
					require.Equal(t, "insufficient_quota", refusal.Code)
					require.Contains(t, refusal.Message, "daily cost limit")
					require.Contains(t, refusal.RawJSON(), `"violations":[{"type":"CostPerDay"`)
					require.Empty(t, refusal.Response.Header.Get("Retry-After"))
				}
			}
		}
		require.Empty(t, r.Provider.Requests())
	})
}

func TestOutputThatALimitShortensEndsWithLength(t *testing.T) {
	script := fakeprovider.Always(fakeprovider.Reply{Text: strings.Repeat("word ", 600)})
	bothKinds(t, rig.Options{Script: script, Settings: `budget: {maxTokensPerRequest: 300}` + "\n" + `models: {small: {tokenizer: o200k_base}}`}, func(t *testing.T, r *rig.Rig) {
		for _, model := range []string{"small", "agent/default"} {
			for _, stream := range []bool{false, true} {
				require.Equal(t, "length", newSDK(r).mustComplete(t, ask(model, "go"), stream).FinishReason)
				got, err := newSDK(r).respond(t, input(model, "go"), stream)
				require.NoError(t, err)
				require.Equal(t, responses.ResponseStatusIncomplete, got.Status)
				require.Contains(t, got.RawJSON(), `"violations":[{"type":"TokensPerRequest"`)
			}
		}
	})
}

func TestTheBodyNamesTheUserWhereNoHeaderDoes(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `budget: {enforcementMode: hard_cap, perUser: {maxCallsPerDay: 1}, perSession: {maxCallsPerDay: 3}}`})
	c := r.Session("s1")
	c.Post(chatPath, body("small", `"user":"ann"`)).Expect(200)
	require.Equal(t, "user", failure(c.Post(chatPath, body("small", `"safety_identifier":"ann"`)), 402).Violations[0].Scope)
	c.User("bob").Post(chatPath, body("small", `"user":"ann"`)).Expect(200)
	c.Post(responsesPath, `{"model":"small","input":"hello","user":"bob"}`).Expect(402)
	c.Post(chatPath, body("small", `"user":"cy"`)).Expect(200)
	require.Equal(t, "session", failure(c.Post(chatPath, body("small", `"user":"di"`)), 402).Violations[0].Scope)
	require.Empty(t, r.Provider.LastRequest().Field("user"))
}

func TestAHundredStreamsCutByTheirClientsAreEachChargedAtLeastTheirBill(t *testing.T) {
	for _, allStreamed := range []bool{false, true} {
		t.Run(fmt.Sprint("streamsAllItBills=", allStreamed), func(t *testing.T) {
			settings := fmt.Sprintf(`models: {small: {streamsAllItBills: %t}}`, allStreamed)
			bothKinds(t, rig.Options{Settings: settings}, cutAHundredStreams)
		})
	}
}

func cutAHundredStreams(t *testing.T, r *rig.Rig) {
	gate := fakeprovider.NewGate()
	r.Provider.SetScript(func(req *fakeprovider.Request) fakeprovider.Reply {
		return fakeprovider.Reply{Text: strings.Repeat("word ", 200), After: 1 + req.N%20, Gate: gate}
	})
	var before rig.Ledger
	for i := range 100 {
		billedBefore, client, text := r.Provider.Bill(), newSDK(r), strings.Repeat("question ", 1+i)
		if i%2 == 0 {
			stream := client.chat.NewStreaming(t.Context(), ask("small", text))
			require.True(t, stream.Next(), stream.Err())
			gate.AwaitArrival(t)
			require.NoError(t, stream.Close())
		} else {
			stream := client.responses.NewStreaming(t.Context(), input("small", text))
			require.True(t, stream.Next(), stream.Err())
			gate.AwaitArrival(t)
			require.NoError(t, stream.Close())
		}
		gate.AwaitHangup(t)
		after := r.SettledLedger()
		billed := r.Provider.Bill().Minus(billedBefore)
		require.Positive(t, billed.OutputTokens)
		require.GreaterOrEqual(t, after.Current.NanoUSD-before.Current.NanoUSD, billed.NanoUSD, "stream %d", i)
		require.GreaterOrEqual(t, after.Current.Tokens-before.Current.Tokens, billed.Tokens(), "stream %d", i)
		before = after
	}
	require.Equal(t, before.Current, before.Estimated)
	t.Logf("billed $%s, charged $%s", rig.USD(r.Provider.Bill().NanoUSD), rig.USD(before.Current.NanoUSD))
}

func TestTwoHundredRequestsOfEveryKindOverThreeProcessesKeepToOneCap(t *testing.T) {
	t.Parallel()
	const callCost = 60*150 + 50*600
	const limit = 20 * callCost
	r := rig.New(t, rig.Options{
		Replicas: 3, Processes: true, Script: fakeprovider.Costing(60, 50),
		Settings: "budget: {enforcementMode: hard_cap, maxCostPerDayUsd: " + rig.USD(limit) + "}",
	})
	r.Redis.NeedReal(t) // the embedded one is too slow for this many at once
	served := rig.Together(t, 200, func(i int) bool {
		c := r.On(i)
		var got *rig.Response
		switch i % 5 {
		case 0:
			return c.Session(fmt.Sprint("s", i)).Chat("hello").Usage.Calls == 1
		case 1:
			got = c.Post(chatPath, body("small", ""))
		case 2:
			got = c.Post(chatPath, body("small", `"stream":true`))
		case 3:
			got = c.Post(responsesPath, `{"model":"small","input":"hello"}`)
		default:
			got = c.Post(chatPath, body("agent/default", ""))
		}
		if got.Status != http.StatusOK {
			require.Equal(t, "insufficient_quota", failure(got, 402).Code)
		}
		return got.Status == http.StatusOK
	})
	var count int64
	for _, ok := range served {
		if ok {
			count++
		}
	}
	bill := r.Provider.Bill()
	t.Logf("served %d, billed %d of %d nano-dollars", count, bill.NanoUSD, limit)
	require.GreaterOrEqual(t, count, int64(12))
	require.Equal(t, count, bill.Calls)
	require.LessOrEqual(t, bill.NanoUSD, int64(limit))
	r.RequireLedgerEqualsBill()
	require.Equal(t, api.ModeDegraded, r.Chat("hello").Mode)
}

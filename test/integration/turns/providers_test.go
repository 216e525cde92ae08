package turns_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	fake "github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

const withClaude = `
providers:
  acme: {retries: 1}
  claude: {kind: anthropic, baseUrl: "${PROVIDER_URL}", apiKey: "${PROVIDER_KEY}", retries: 0}
models:
  large: {provider: claude, maxOutputTokens: 2048, price: {input: 3, cacheWrite: 3, output: 15}}
agents:
  default: {model: small, fallbacks: [large], tools: [calculator]}
  claude: {model: large, fallbacks: [small], tools: [calculator]}
`

func TestARetryWaitsForRetryAfterAndOnlyTheAnswerIsCharged(t *testing.T) {
	t.Parallel()
	var refusedAt atomic.Int64
	script := func(req *fake.Request) fake.Reply {
		if req.N == 1 {
			refusedAt.Store(time.Now().UnixNano())
			return fake.Reply{Status: 429, Header: http.Header{"Retry-After": {"1"}}}
		}
		return fake.Reply{Text: time.Since(time.Unix(0, refusedAt.Load())).String()}
	}
	r := rig.New(t, rig.Options{Script: script})
	reply := r.Chat("hello")

	waited, err := time.ParseDuration(reply.Answer)
	require.NoError(t, err)
	require.GreaterOrEqual(t, waited, time.Second)
	require.EqualValues(t, 1, reply.Usage.Calls)
	r.RequireLedgerEqualsBill()
}

func TestAFallbackAnswersAfterTheRetriesAndEachAttemptIsChargedAtItsOwnPrice(t *testing.T) {
	t.Parallel()
	billedFailure := fake.Reply{Status: 500, Usage: &fake.Usage{Input: 40, Output: 5}}
	r := rig.New(t, rig.Options{Settings: withClaude, Script: fake.Sequence(billedFailure, billedFailure)})
	reply := r.Chat("hello")

	require.Equal(t, []string{"hello", "claude", "large"}, []string{reply.Answer, reply.Provider, reply.Model})
	require.EqualValues(t, 2, r.Provider.BillOf("small").Calls)
	require.Equal(t, r.Provider.Bill().NanoUSD, rig.NanoUSD(t, reply.Usage.CostUSD))
	r.RequireLedgerEqualsBill()
}

func TestAConversationChangesProviderBetweenStepsAndEchoesReasoningOnlyToItsAuthor(t *testing.T) {
	t.Parallel()
	thinking := fake.Call("calculator", `{"expression":"6*7"}`)
	thinking.Reasoning, thinking.Signature = "private thoughts", "seal"
	script := fake.Sequence(thinking, fake.Reply{Status: 529}, fake.Call("calculator", `{"expression":"1+1"}`), fake.Reply{Text: "42 and 2"})
	r := rig.New(t, rig.Options{Settings: withClaude, Script: script})

	reply := r.Send(api.ChatRequest{Message: "compute", Agent: "claude"}).Chat()
	require.Equal(t, "42 and 2", reply.Answer)
	var protocols []fake.Protocol
	for _, req := range r.Provider.Requests() {
		protocols = append(protocols, req.Protocol)
		require.Equal(t, req.N > 1 && req.Protocol == fake.Anthropic, strings.Contains(string(req.Body), "private thoughts"))
	}
	require.Equal(t, []fake.Protocol{fake.Anthropic, fake.Anthropic, fake.OpenAI, fake.Anthropic}, protocols)
	require.Equal(t, []string{"42", "2"}, r.Provider.LastRequest().ToolResults())
	r.RequireLedgerEqualsBill()
}

func TestAProvidersErrorReachesTheCallerWithoutItsKey(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Script: fake.Always(fake.Reply{Status: 401, Body: `{"error":{"message":"Incorrect API key: ` + fake.Key + `"}}`})})
	failure := r.Send(api.ChatRequest{Message: "hello"}).Failure(http.StatusBadGateway)

	require.Contains(t, failure.Message, "Incorrect API key")
	require.NotContains(t, failure.Message+r.Logs.String(), fake.Key)
	require.Len(t, r.Provider.Requests(), 1)
}

func TestReasoningThatIsReportedApartIsCharged(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Script: fake.Always(fake.Reply{Text: "ok", Usage: &fake.Usage{Input: 10, Output: 1000, Reasoning: 900}, ReasoningApart: true})})
	require.EqualValues(t, 1000, r.Chat("hello").Usage.OutputTokens)
	require.EqualValues(t, 1000, r.ChatStream("hello").Done().Usage.OutputTokens)
	r.RequireLedgerEqualsBill()
}

func TestAProviderThatNeverAnswersIsCutAndChargedItsWholeHold(t *testing.T) {
	t.Parallel()
	gate := fake.NewGate()
	r := rig.New(t, rig.Options{Settings: `providers: {acme: {timeout: 2s, retries: 0}}`, Script: fake.Always(fake.Reply{Gate: gate})})
	require.Contains(t, r.Send(api.ChatRequest{Message: "hello"}).Failure(http.StatusBadGateway).Message, "no answer within 2s")
	gate.AwaitHangup(t)

	ledger := r.SettledLedger()
	require.Equal(t, ledger.Current, ledger.Estimated)
	require.Greater(t, ledger.Current.Tokens, int64(1024+1024))
}

func TestAnOverLongContextIsTrimmedAndTriedAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Provider: fake.Options{ContextTokens: 3000, AllowRejections: true}, Script: fake.Always(fake.Reply{Text: "ok"})})
	for _, word := range []string{"one ", "two ", "six ", "ten "} {
		require.Equal(t, api.ModeDirect, r.Chat(strings.Repeat(word, 700)).Mode)
		require.True(t, r.Provider.LastRequest().Mentions(word))
	}
	require.False(t, r.Provider.LastRequest().Mentions("one "))
	require.True(t, r.Provider.LastRequest().Mentions("six "))
	r.RequireLedgerEqualsBill()
}

func TestAToolResultLargerThanTheContextIsCutAndLaterTurnsWork(t *testing.T) {
	t.Parallel()
	url := webhook(t, func(w http.ResponseWriter, _ *http.Request, _ string) {
		_, _ = w.Write([]byte(strings.Repeat("row ", 50_000)))
	})
	for name, settings := range map[string]string{"declared": "models: {small: {contextTokens: 4000}}", "undeclared": ""} {
		t.Run(name, func(t *testing.T) {
			script := func(req *fake.Request) fake.Reply {
				if req.Last().Role == "tool" {
					return fake.Reply{Text: "read it"}
				}
				return fake.Call("lookup", `{}`)
			}
			// A model whose context is declared is never sent too much.
			provider := fake.Options{ContextTokens: 4000, AllowRejections: settings == ""}
			r := rig.New(t, rig.Options{Settings: withTool(url, "") + settings, Provider: provider, Script: script})
			for range 3 {
				require.Equal(t, "read it", r.Chat("fetch").Answer)
				require.Contains(t, r.Provider.LastRequest().Last().Content, "cut")
			}
		})
	}
}

package budgets_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/bursar/bursar/pkg/api"
	fake "github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

const anthropic = `kind: anthropic, baseUrl: "${PROVIDER_URL}"`

// tokenPerByte bills as much as a provider may: every byte, a prompt of its own, and the whole output limit.
func tokenPerByte(ownPrompt int64) fake.Script {
	return func(req *fake.Request) fake.Reply {
		return fake.Reply{Text: "ok", Usage: &fake.Usage{Input: req.InputBytes + ownPrompt, Output: req.MaxTokens}}
	}
}

func TestAHardLimitOf2000TokensAdmitsA1200TokenPromptGivenATokenizer(t *testing.T) {
	t.Parallel()
	vocabulary := codec.NewO200kBase()
	count := func(text string) int64 {
		n, _ := vocabulary.Count(text)
		return int64(n)
	}
	prompt := strings.Repeat("The committee met on Tuesday to discuss whether the library should stay open later during the winter, and most members agreed. ", 52)
	require.InDelta(t, 1200, count(prompt), 50)
	for model, want := range map[string]api.Mode{"tokenizer: o200k_base": api.ModeDirect, "tokenizer: none": api.ModeDegraded} {
		r := start(t, setup{
			Options:  rig.Options{Script: fake.Always(fake.Reply{Text: "Noted."}), Provider: fake.Options{Tokenize: count}},
			provider: "inputAllowance: 1024", model: model, budget: "maxTokensPerRequest: 2000",
		})
		require.Equal(t, want, r.Chat(prompt).Mode)
		if call := r.Provider.LastRequest(); call != nil {
			require.Greater(t, call.MaxTokens, int64(600))
			require.LessOrEqual(t, call.InputTokens+call.MaxTokens, int64(2000))
		}
	}
}

func TestACountEndpointTightensOnlyAHoldThatDoesNotFitAndCouldFit(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: rig.Options{Script: fake.Always(fake.Reply{Text: "ok"})}, provider: anthropic, budget: "maxTokensPerRequest: 2000, maxCallsPerDay: 2"})
	served(t, r.Client, 1)
	require.Zero(t, r.Provider.TokenCounts())
	require.Equal(t, "ok", r.Chat(strings.Repeat("word ", 1000)).Answer)
	require.Equal(t, 1, r.Provider.TokenCounts())
	refused(t, r, r.Client, "CallsPerDay", "tenant")
	require.Equal(t, 1, r.Provider.TokenCounts())
}

func TestTheModelsOwnEarlierCountLetsALongConversationGoOn(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: rig.Options{Script: fake.Always(fake.Reply{Text: "ok"})}, agent: "historyTurns: 20", budget: "maxTokensPerRequest: 3000"})
	for range 6 {
		require.Empty(t, r.Chat(strings.Repeat("word ", 200)).Violations)
	}
	require.Len(t, r.Provider.LastRequest().Texts("user"), 6)
}

func TestAProviderThatBillsATokenPerByteCannotPassAHardCap(t *testing.T) {
	each(t, map[string]string{
		"TokensPerDay": "maxTokensPerDay: 30000", "CostPerDay": "maxCostPerDayUsd: 30", "CostPerMonth": "maxCostPerMonthUsd: 30",
		"TokensPerRequest": "maxTokensPerRequest: 3000", "CostPerRequest": "maxCostPerRequestUsd: 3",
	}, func(t *testing.T, kind, limit string) {
		script := func(req *fake.Request) fake.Reply {
			reply := tokenPerByte(90)(req)
			if req.MayCallTools() && len(req.ToolResults()) < 2 {
				reply.ToolCalls = []fake.ToolCall{sum}
			}
			return reply
		}
		r := start(t, setup{Options: rig.Options{Replicas: 2, Script: script}, agent: "tools: [calculator], systemPrompt: Be brief.", budget: limit})
		var dearest, degraded int64
		for _, replies := range rig.Together(t, 4, func(i int) (replies []api.ChatResponse) {
			for turn := range 5 {
				replies = append(replies, r.On(turn).Session(strconv.Itoa(i)).Chat(strings.Repeat("語🙂\"<", 1+9*turn+i)))
			}
			return replies
		}) {
			for _, reply := range replies {
				dearest = max(dearest, reply.Usage.InputTokens+reply.Usage.OutputTokens)
				degraded += int64(len(reply.Violations))
			}
		}
		require.Positive(t, degraded)
		if strings.HasSuffix(kind, "Request") {
			require.LessOrEqual(t, dearest, int64(3000))
		} else {
			require.LessOrEqual(t, r.Provider.Bill().Tokens(), int64(30_000))
			require.Greater(t, r.Provider.Bill().Tokens(), int64(27_000), "a cap can be used up")
		}
		require.Empty(t, r.Logs.Find("billed more than was held"))
		r.RequireLedgerEqualsBill()
	})
}

func TestABillAboveTheHoldIsRecordedInFullAndNamesTheSettingToChange(t *testing.T) {
	each(t, map[string]fake.Reply{
		"providers.acme.inputAllowance":   {Text: "ok", Usage: &fake.Usage{Input: 900, Output: 100}},
		"models.small.reasoningAllowance": {Text: "ok", Usage: &fake.Usage{Input: 100, Output: 900, Reasoning: 850}, IgnoreLimit: true},
	}, func(t *testing.T, setting string, reply fake.Reply) {
		r := start(t, setup{Options: rig.Options{Script: fake.Always(reply)}, budget: "maxCostPerDayUsd: 0.5"})
		violated(t, r.Chat("hi"), api.ModeDirect, "CostPerDay tenant hard_cap 1/0.5")
		line := r.Logs.Await("billed more than was held")
		require.Equal(t, []string{"error", setting, "$0.2", "$1"}, []string{line.Field("level"), line.Field("setting"), line.Field("heldCost"), line.Field("billedCost")})
		r.RequireLedgerEqualsBill()
		refused(t, r, r.Client, "CostPerDay", "tenant")
	})
}

func TestEachOutcomeIsChargedAsDocumented(t *testing.T) {
	type outcome struct {
		reply fake.Reply
		model string
		want  rig.Ledger
	}
	tokens := func(n int64) rig.Amounts { return rig.Amounts{NanoUSD: n * 1e6, Tokens: n, Calls: 1} }
	estimate := func(n int64) rig.Ledger { return rig.Ledger{Current: tokens(n), Estimated: tokens(n)} }
	cut := fake.Reply{Chunks: []string{"one ", "two ", "three"}, After: 2, Cut: true}
	each(t, map[string]outcome{
		"usage absent":                           {reply: fake.Reply{Text: "ok", NoUsage: true}, want: estimate(1100)},
		"usage explicitly zero":                  {reply: fake.Reply{Text: "ok", Usage: &fake.Usage{}}, want: rig.Ledger{Current: tokens(0)}},
		"an error with usage":                    {reply: fake.Reply{Status: 500, Usage: &fake.Usage{Input: 7}}, want: rig.Ledger{Current: tokens(7)}},
		"a refusal":                              {reply: fake.Reply{Status: 429}},
		"a gateway time-out":                     {reply: fake.Reply{Status: 504}, want: estimate(1100)},
		"a cut stream":                           {reply: cut, want: estimate(1100)},
		"a cut stream that showed all it billed": {reply: cut, model: "streamsAllItBills: true", want: estimate(100 + 8 + 256)},
	}, func(t *testing.T, _ string, o outcome) {
		r := start(t, setup{Options: rig.Options{Script: fake.Always(o.reply)}, provider: "inputAllowance: 90, retries: 0", model: "maxOutputTokens: 1000, " + o.model})
		r.ChatStream("hi").All()
		require.Equal(t, o.want, r.SettledLedger())
	})
}

func TestEveryRetryTakesAHoldOfItsOwn(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: rig.Options{Script: fake.Always(fake.Reply{Status: http.StatusGatewayTimeout})}, budget: "maxCostPerDayUsd: 0.4"})
	reply := r.Chat("hi")
	violated(t, reply, api.ModeDegraded, "CostPerDay tenant hard_cap 0.4/0.4")
	require.True(t, reply.Usage.Estimated)
	require.Len(t, r.Provider.Requests(), 2)
}

func TestCachedTokensArePricedOnceStreamedOrNot(t *testing.T) {
	each(t, map[string]string{"openai": "kind: openai", "anthropic": anthropic}, func(t *testing.T, _, provider string) {
		script := fake.Always(fake.Reply{Text: "ok", Usage: &fake.Usage{Input: 1000, Cached: 800, Output: 100}})
		r := start(t, setup{Options: rig.Options{Script: script}, provider: provider, price: "input: 10, cachedInput: 1, output: 30"})
		want := api.Usage{InputTokens: 1000, OutputTokens: 100, Calls: 1, CostUSD: "0.0058"}
		require.Equal(t, want, r.Chat("hi").Usage)
		require.Equal(t, want, r.ChatStream("hi").Done().Usage)
		r.RequireLedgerEqualsBill()
	})
}

func TestAModelWithNoPriceIsFlaggedAndFitsUnderNoCapOnCost(t *testing.T) {
	t.Parallel()
	r := start(t, setup{models: "mystery: {provider: acme}", agent: "model: mystery"})
	usage := r.Chat("hi").Usage
	require.True(t, usage.Unpriced)
	require.EqualValues(t, 100, usage.InputTokens)

	reply := r.Send(api.ChatRequest{Message: "hi", Limits: &api.RequestLimits{MaxCostPerRequestUSD: "100"}}).Chat()
	require.Contains(t, violated(t, reply, api.ModeDegraded, "CostPerRequest request hard_cap 0/100").Message, "no known price")
	require.Len(t, r.Provider.Requests(), 1)
}

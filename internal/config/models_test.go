package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/tokens"
)

func TestAPresetGivesTheAddressKeyAndPrice(t *testing.T) {
	t.Parallel()
	c := loadWith(t, "", Sources{Env: []string{"OPENAI_API_KEY=made-up\n"}, Flags: Flags{Model: "openai/gpt-4o-mini", DailyCap: "1"}})
	preset := model.Presets["openai"]
	require.Equal(t, map[string]Provider{"openai": {
		Endpoint: model.Endpoint{Name: "openai", Kind: model.KindOpenAI, BaseURL: preset.BaseURL, APIKey: "made-up", Dialect: preset.Dialect},
		Preset:   "openai", InputAllowance: preset.InputAllowance, Timeout: 5 * time.Minute, Retries: 2,
	}}, c.Providers)
	m := c.Models[c.Agents["default"].Model]
	require.Equal(t, budget.Rates{Input: 150e6, CachedInput: 75e6, CacheWrite: 150e6, CacheWrite1h: 150e6, Output: 600e6}, m.Price.Rates)
	require.Equal(t, "o200k_base", m.Tokenizer)
	require.Equal(t, []int64{128_000, 4096, 48_200}, []int64{m.ContextTokens, m.MaxOutputTokens, m.ImageTokens})
}

func TestSettingsBeatThePresetAndTheTable(t *testing.T) {
	t.Parallel()
	c := load(t, `
providers:
  p: {preset: openai, baseUrl: "http://127.0.0.1:1", apiKey: own, inputAllowance: 0, timeout: 1s, retries: 0, outputLimitField: max_tokens, headers: {A: b}}
models:
  m: {name: gpt-5.5, contextTokens: 1, maxOutputTokens: 2, tokenizer: none, reasoningAllowance: 3, imageTokens: 4,
      streamsAllItBills: true, reasoningEffort: low, price: 0}`, "OPENAI_API_KEY=other")
	dialect := model.Presets["openai"].Dialect
	dialect.OutputLimitField = "max_tokens"
	require.Equal(t, Provider{
		Endpoint: model.Endpoint{Name: "p", Kind: model.KindOpenAI, BaseURL: "http://127.0.0.1:1", APIKey: "own", Headers: map[string]string{"A": "b"}, Dialect: dialect},
		Preset:   "openai", Timeout: time.Second,
	}, c.Providers["p"])
	require.Equal(t, Model{
		Provider: "p", Name: "gpt-5.5", ContextTokens: 1, MaxOutputTokens: 2, ReasoningAllowance: 3, ImageTokens: 4,
		StreamsAllItBills: true, ReasoningEffort: "low",
	}, c.Models["m"])
}

func TestAPlainProviderNeverTakesAVendorsKey(t *testing.T) {
	t.Parallel()
	c := load(t, "providers: {openai: {kind: openai, baseUrl: 'http://127.0.0.1:1'}}", "OPENAI_API_KEY=made-up")
	require.Empty(t, c.Providers["openai"].APIKey)
	require.Equal(t, "demo", c.Agents["default"].Model)
}

func TestTheModelFlagChoosesTheDefaultAgentsModel(t *testing.T) {
	t.Parallel()
	const file = acme + "models: {small: {name: s-1}}\nagents: {default: {systemPrompt: Hi}, other: {}}"
	for flag, want := range map[string][3]string{
		"small":                   {"small", "acme", "s-1"},
		"acme":                    {"small", "acme", "s-1"},
		"acme/s-1":                {"small", "acme", "s-1"},
		"acme/big":                {"big", "acme", "big"},
		"demo":                    {"demo", "demo", "demo"},
		"ollama/small":            {"ollama/small", "ollama", "small"},
		"groq/openai/gpt-oss-20b": {"openai/gpt-oss-20b", "groq", "openai/gpt-oss-20b"},
	} {
		c := loadWith(t, file, Sources{Env: []string{"GROQ_API_KEY=made-up"}, Flags: Flags{Model: flag}})
		key := c.Agents["default"].Model
		require.Equal(t, want, [3]string{key, c.Models[key].Provider, c.Models[key].Name}, flag)
		require.Equal(t, "Hi", c.Agents["default"].SystemPrompt)
		require.Equal(t, Agent{Model: "small", HistoryTurns: 20}, c.Agents["other"])
	}
}

func TestOnlyASingleModelGetsAnAgentUnasked(t *testing.T) {
	t.Parallel()
	c := load(t, acme+"models: {a: {}}")
	require.Equal(t, "a", c.Agents["default"].Model)
	require.NotContains(t, c.Models, "demo")
	require.Empty(t, load(t, acme+"models: {a: {}, b: {}}").Agents)
}

func TestMissingRatesFollowTheInputRate(t *testing.T) {
	t.Parallel()
	c := load(t, `
providers: {o: {kind: openai, baseUrl: "http://h"}, a: {kind: anthropic, baseUrl: "http://h"}}
models:
  o: {provider: o, price: {input: 2.500, output: $8, change: {from: 2030-01-01, input: 3, output: 9, cachedInput: 0}}}
  a: {provider: a, price: {input: 4, output: 20, longContext: {aboveInputTokens: 200_000, input: 8, output: 30, cacheWrite: 9}}}`)
	require.Equal(t, budget.Price{
		Rates: budget.Rates{Input: 25e8, CachedInput: 25e8, CacheWrite: 25e8, CacheWrite1h: 25e8, Output: 8e9},
		Change: &budget.PriceChange{
			From:  time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
			Price: budget.Price{Rates: budget.Rates{Input: 3e9, CacheWrite: 3e9, CacheWrite1h: 3e9, Output: 9e9}},
		},
	}, c.Models["o"].Price)
	require.Equal(t, budget.Price{
		Rates: budget.Rates{Input: 4e9, CachedInput: 4e9, CacheWrite: 5e9, CacheWrite1h: 8e9, Output: 20e9},
		LongContext: &budget.Tier{
			AboveInputTokens: 200_000,
			Rates:            budget.Rates{Input: 8e9, CachedInput: 8e9, CacheWrite: 9e9, CacheWrite1h: 16e9, Output: 30e9},
		},
	}, c.Models["a"].Price)
}

func TestAnyCostLimitNeedsEveryModelsPrice(t *testing.T) {
	t.Parallel()
	const unpriced = acme + "models: {mystery: {}}\n"
	for _, limit := range []string{
		"budget: {maxCostPerDayUsd: 1, enforcementMode: soft_warn}",
		"budget: {maxCostPerRequestUsd: 1}",
		"budget: {perKey: {maxCostPerMonthUsd: 1}}",
		"budget: {perUser: {maxCostPerDayUsd: 1}}",
		"budget: {perSession: {maxCostPerDayUsd: 1}}",
		"budget: {total: {maxCostPerDayUsd: 1}}",
		"plans: {paid: {maxCostPerDayUsd: 1}}",
		"budget: {enabled: false, maxCostPerDayUsd: 1}\ntenants: {a: {budget: {enabled: true}}}",
	} {
		require.Contains(t, refusal(t, unpriced+limit), `line 2: models.mystery: the model "mystery" has no known price`, limit)
		for _, priced := range []string{"{price: {input: 0, output: 0}}", "{name: gpt-4o}", "{provider: ollama}"} {
			require.False(t, load(t, acme+"models: {m: "+priced+"}\n"+limit).Models["m"].Unpriced)
		}
	}
	require.Contains(t, refusal(t, unpriced, "BURSAR_DAILY_CAP=1"), "has no known price")
	for _, limit := range []string{"budget: {maxTokensPerDay: 1e6}", "budget: {enabled: false, maxCostPerDayUsd: 1}"} {
		c := load(t, unpriced+limit)
		require.True(t, c.Models["mystery"].Unpriced)
		require.Contains(t, join(c.Warnings), "model mystery has no price")
	}
}

func TestOneVendorsPriceIsNotAnothers(t *testing.T) {
	t.Parallel()
	require.True(t, load(t, "models: {gpt-4o: {provider: openrouter}}", "OPENROUTER_API_KEY=made-up").Models["gpt-4o"].Unpriced)
}

func TestModelsAndProvidersThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	requireRefusals(t, map[string]string{
		"providers: {g: {preset: groq}}":                           "GROQ_API_KEY is not set",
		"agents: {a: {model: openai/gpt-4o}}":                      "OPENAI_API_KEY is not set",
		"providers: {g: {preset: grok}}":                           `"grok" is unknown; use one of anthropic,`,
		"providers: {g: {preset: azure, apiKey: k}}":               "set providers.g.baseUrl",
		"providers: {g: {kind: openai}}":                           "has no baseUrl",
		"providers: {g: {baseUrl: 'http://h'}}":                    "has no kind or preset",
		"providers: {g: {preset: ollama, kind: anthropic}}":        "is not the kind of the preset",
		"providers: {g: {preset: groq, apiKey: $GROQ_API_KEY}}":    "write it as ${NAME}",
		"providers: {a/b: {preset: ollama}}":                       "cannot have a slash",
		"models: {m: {}}":                                          "models.m.provider: is missing",
		acme + "models: {m: {provider: acne}}":                     `did you mean "acme"?`,
		acme + "models: {agent/x: {}}":                             "stand for agents",
		acme + "models: {m: {tokenizer: gpt2}}":                    "use one of o200k_base, cl100k_base",
		acme + "models: {m: {price: {input: 1}}}":                  "models.m.price.output: is missing",
		acme + "models: {m: {price: }}":                            "models.m.price.input: is missing",
		acme + "models: {m: {price: 5}}":                           "a price has two",
		acme + "models: {m: {price: {input: 0,15, output: 0,60}}}": `"0,15" has a comma`,
		acme + "models: {small: {}}\nagents: {a: {model: smal}}":   `did you mean "small"?`,
		acme + "models: {a: {}, b: {}}\nagents: {x: {}}":           "agents.x.model: is missing; use one of a, b",
		"agents: {a: {fallbacks: [nope]}}":                         `agents.a.fallbacks[0]: "nope" is not a model`,
		"agents: {a: {model: gpt-4o}}":                             "write openai/gpt-4o",
		"agents: {a: {model: ollama}}":                             "write ollama/NAME",
	})
}

func TestEveryTokenizerThatSettingsAcceptExists(t *testing.T) {
	t.Parallel()
	for _, name := range tokenizers {
		require.True(t, tokens.Known(load(t, acme+"models: {m: {tokenizer: "+name+"}}").Models["m"].Tokenizer), name)
	}
}

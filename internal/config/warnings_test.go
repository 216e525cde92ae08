package config

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/budget/prices"
)

func TestEachWarningComesOnlyWithItsCause(t *testing.T) {
	t.Parallel()
	const (
		stored = "redis: {url: 'redis://127.0.0.1'}\n" + acme
		paid   = "models: {m: {price: {input: 1, output: 10}}}\n"
		qwen   = "models: {m: {name: qwen3-max, price: 0}}\n"
	)
	for _, c := range []struct{ warning, with, without string }{
		{"demo model is in use", stored, stored + paid},
		{"BUDGETS RESET AT EXIT", acme + paid, "models: {m: {provider: ollama}}"},
		{"inputAllowance of 1024", stored + paid + "budget: {maxTokensPerRequest: 1039}", stored + paid + "budget: {maxTokensPerRequest: 1040}"},
		{"model m, $0.001184", stored + paid + "budget: {maxCostPerRequestUsd: 0.001183}", stored + paid + "budget: {maxCostPerRequestUsd: 0.001184}"},
		{
			"for each user of tenant default is below",
			stored + paid + "tenants: {default: {budget: {enforcementMode: hard_cap, perUser: {maxTokensPerDay: 9}}}}",
			stored + paid + "tenants: {default: {budget: {perUser: {maxTokensPerDay: 9}}}}",
		},
		{"reasoningAllowance of 32768", stored + qwen + "budget: {maxTokensPerRequest: 1e6}", stored + qwen + "budget: {maxTokensPerDay: 1e6}"},
		{"at most 16384", stored + "models: {gpt-4o: {maxOutputTokens: 16385}}", stored + "models: {gpt-4o: {maxOutputTokens: 16384}}"},
		{"where Bursar itself listens", "models: {m: {provider: llamacpp}}", "listen: 127.0.0.1:808\nmodels: {m: {provider: llamacpp}}"},
		{"no keys are", stored + paid + "tenants: {a: {}}", stored + paid + "tenants: {a: {keys: [k]}}"},
		{"expired at 2020", stored + paid + "tenants: {a: {keys: {key: k, expiresAt: 2020-01-01}}}", stored + paid + "tenants: {a: {keys: {key: k, expiresAt: 2120-01-01}}}"},
	} {
		warnings := load(t, c.with).Warnings
		require.Len(t, warnings, 1, c.with)
		require.Contains(t, warnings[0], c.warning)
		require.Empty(t, load(t, c.without).Warnings, c.without)
	}
}

func TestABundledPriceInUseGoesStaleAfterNinetyDays(t *testing.T) {
	t.Parallel()
	after := func(days int, settings string) []string {
		file := "redis: {url: 'redis://127.0.0.1'}\n" + acme + "models: {gpt-4o: " + settings + "}"
		return loadWith(t, file, Sources{Now: prices.Bundled().Date.AddDate(0, 0, days)}).Warnings
	}
	require.Empty(t, after(90, "{}"))
	require.Contains(t, join(after(91, "{}")), "the bundled price of gpt-4o dates from")
	require.Empty(t, after(91, "{price: {input: 1, output: 1}}"))
}

func TestAnEmptyFileIsPointedOut(t *testing.T) {
	t.Parallel()
	require.Contains(t, join(load(t, "# nothing\n").Warnings), "bursar.yaml is empty")
	c, err := Load(Sources{})
	require.NoError(t, err)
	require.NotContains(t, join(c.Warnings), "is empty")
}

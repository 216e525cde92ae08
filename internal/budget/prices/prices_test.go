package prices

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/model"
)

func TestATableIsReadWithItsTiersChangesAndDefaults(t *testing.T) {
	t.Parallel()
	table, err := parse("# note\r\ndate=2030-01-02\r\n\r\nv/a/b in=1 out=2 cached=0.1 write=1.25 context=10 output=5 image=3\r\n" +
		"  above=7 in=3 out=4 write1h=6\r\n  from=2031-01-01 in=5 out=6\r\n")
	require.NoError(t, err)
	require.Equal(t, &Table{Date: time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC), Entries: []Entry{{
		Preset: "v", Name: "a/b", ContextTokens: 10, MaxOutputTokens: 5, ImageTokens: 3,
		Price: budget.Price{
			Rates: budget.Rates{Input: 1e9, CachedInput: 1e8, CacheWrite: 125e7, CacheWrite1h: 125e7, Output: 2e9},
			LongContext: &budget.Tier{
				AboveInputTokens: 7,
				Rates:            budget.Rates{Input: 3e9, CachedInput: 3e9, CacheWrite: 3e9, CacheWrite1h: 6e9, Output: 4e9},
			},
			Change: &budget.PriceChange{
				From:  time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC),
				Price: budget.Price{Rates: budget.Rates{Input: 5e9, CachedInput: 5e9, CacheWrite: 5e9, CacheWrite1h: 5e9, Output: 6e9}},
			},
		},
	}}}, table)
}

func TestASlipInTheTableIsNeverAFreeModel(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"v/m in=1":                          "line 1: in and out are required",
		"v/m in=1 out=0,5":                  "out=0,5 is not a number",
		"v/m in=1 out=1 cache=1":            "cache=1 is unknown",
		"above=1 in=1 out=1":                "follows no model",
		"v/m in=1 out=1\nabov=1 in=1 out=1": "line 2: abov=1 is not",
	} {
		_, err := parse(text)
		require.ErrorContains(t, err, want)
	}
}

func TestANameAloneIsEnoughOnlyWhenOneVendorSellsIt(t *testing.T) {
	t.Parallel()
	table, err := parse("a/shared in=1 out=1\nb/shared in=2 out=2\nb/own in=3 out=3")
	require.NoError(t, err)
	for query, want := range map[[2]string]budget.NanoUSD{
		{"a", "shared"}: 1e9, {"b", "shared"}: 2e9, {"", "own"}: 3e9, {"", "shared"}: 0, {"a", "own"}: 0, {"", "own-pro"}: 0,
	} {
		e, found := table.Find(query[0], query[1])
		require.Equal(t, want != 0, found, query)
		require.Equal(t, want, e.Price.Input, query)
	}
}

func TestTheBundledTableIsDatedAndConsistent(t *testing.T) {
	t.Parallel()
	table := Bundled()
	require.False(t, table.Date.IsZero())
	require.NotEmpty(t, table.Entries)
	for _, e := range table.Entries {
		require.Contains(t, model.Presets, e.Preset)
		_, once := table.Find(e.Preset, e.Name)
		require.True(t, once, e.Name)
		require.LessOrEqual(t, e.Price.CachedInput, e.Price.Input, e.Name)
		require.LessOrEqual(t, e.MaxOutputTokens, e.ContextTokens, e.Name)
		if tier := e.Price.LongContext; tier != nil {
			require.Greater(t, tier.Input, e.Price.Input, e.Name)
			require.Less(t, tier.AboveInputTokens, e.ContextTokens, e.Name)
		}
	}
}

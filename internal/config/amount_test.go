package config

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/budget"
)

func limitFiles(t budget.Type, text string) []string {
	return []string{"budget:\n  " + t.Setting() + ": " + text, "\nbudget: {" + t.Setting() + ": " + text + ", enabled: true}"}
}

func TestAmountsAreReadExactlyAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	for kind, cases := range map[budget.Type]map[string]int64{
		budget.CostPerDay: {
			"10": 10e9, `"10"`: 10e9, "$10": 10e9, "$ 10": 10e9, "10$": 10e9, "10 USD": 10e9, "+10": 10e9, `"${CAP}"`: 10e9, "10.00": 10e9,
			"0": 0, ".5": 5e8, "0.500": 5e8, "1.125": 1125e6, "1e-9": 1, "9007199.254740991": budget.MaxAmount,
		},
		budget.TokensPerDay:               {"1_000_000": 1e6, "1e6": 1e6, "1.5E+6": 15e5, "1000000.0": 1e6},
		budget.WallClockSecondsPerRequest: {"0.25": 250, "90": 90_000},
	} {
		for text, want := range cases {
			for _, file := range limitFiles(kind, text) {
				amount, limited := load(t, file, "CAP=10\n").Budget.Default.Limits[kind]
				require.True(t, limited, file)
				require.Equal(t, want, amount, file)
			}
		}
	}
}

func TestADoubtfulAmountIsRefusedWithItsLineAndCause(t *testing.T) {
	t.Parallel()
	for kind, cases := range map[budget.Type]map[string]string{
		budget.CostPerDay: {
			"0,50": `"0,50" has a comma`, "$1,000.50": "has a comma", "1,000": `"1,000" has a comma`, "1,000,000": `"1,000,000" has a comma`,
			"1.000": "write 1 or 1000", "010": "leading zero", "-1": "is negative", "-0": "is negative", "$-1": "is negative",
			"": "has no value", "null": "has no value", "~": "has no value", `""`: "is empty", "[1]": "takes one value",
			"€10": "US dollars", ".inf": "not a number", "unlimited": "not a number", "false": "not a number", "0x10": "not a number",
			"1e-10": "multiple of", "1e9": "at most", "1 000": "not a number", "0_5": "not a number",
			`"${UNSET}"`: "${UNSET} is not set", `"${EMPTY}"`: "${EMPTY} is empty", `"1${EMPTY}"`: "${EMPTY} is empty",
			`"${CAP:-5}"`: "not of the form ${NAME}", `"${COMMA}"`: `"${COMMA}" (0,50) has a comma`, "$COMMA": "not a number",
		},
		budget.TokensPerDay:               {"1.5": "whole number", "5.000": "write 5 or 5000", "$10": "not a number", "5k": "not a number"},
		budget.WallClockSecondsPerRequest: {"5m": "90 (seconds)"},
	} {
		for text, want := range cases {
			for _, file := range limitFiles(kind, text) {
				message := refusal(t, file, "EMPTY=", "COMMA=0,50")
				require.True(t, strings.HasPrefix(message, "bursar.yaml: line 2: budget."+kind.Setting()+": "), message)
				require.Contains(t, message, want, file)
			}
		}
	}
}

func TestEveryAmountSurvivesBeingWrittenAndReadBack(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		amount := random.Int64N(budget.MaxAmount) >> random.IntN(53)
		c := load(t, "budget: {maxCostPerDayUsd: "+budget.USD.Decimal(amount)+"}")
		require.Equal(t, amount, c.Budget.Default.Limits[budget.CostPerDay])
	}
}

func TestDurationsTakeDaysAndNeedAUnit(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]time.Duration{
		"7d": 168 * time.Hour, "1.5d": 36 * time.Hour, "1d12h30m": 36*time.Hour + 30*time.Minute, "250ms": 250 * time.Millisecond, "0": 0,
	} {
		d, err := ParseDuration(text)
		require.NoError(t, err, text)
		require.Equal(t, want, d, text)
	}
	for text, want := range map[string]string{
		"30": "has no unit", "-1d": "is negative", "1d-1h": "is negative", "1d12": "not a duration", "1d0": "not a duration",
		"200000d": "290 years", "soon": "not a duration", "": "not a duration", "1,5h": "not a duration",
	} {
		_, err := ParseDuration(text)
		require.ErrorContains(t, err, want, text)
	}
}

package budget

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAmountsAreWrittenExactly(t *testing.T) {
	t.Parallel()
	for amount, want := range map[NanoUSD]string{
		0: "0", 1: "0.000000001", 36_000: "0.000036", Dollar: "1", 10*Dollar + Dollar/5: "10.2", -Dollar / 2: "-0.5",
		MaxAmount: "9007199.254740991", math.MaxInt64: "9223372036.854775807",
	} {
		require.Equal(t, want, amount.Decimal())
	}
	require.Equal(t, []string{"$0.25", "1.5 seconds", "7 tokens"}, []string{USD.Format(250e6), Seconds.Format(1500), Tokens.Format(7)})
}

func TestAnAmountThatIsWrittenIsReadBackTheSame(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		amount := random.Int64N(MaxAmount) >> random.IntN(53)
		for _, unit := range []Unit{USD, Seconds, Tokens} {
			got, err := unit.Parse(unit.Decimal(amount))
			require.NoError(t, err)
			require.Equal(t, amount, got)
		}
	}
}

func TestAnAmountIsNeverRoundedOrGuessed(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]int64{"0.1": 1e8, ".5": 5e8, "5.": 5e9, "1e-9": 1, "2.5E3": 25e11, "010": 1e10, "-1": -1e9} {
		got, err := USD.Parse(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"": "not a number", "1/2": "not a number", "0x10": "not a number", "NaN": "not a number", "1e999": "not a number", "0,5": "not a number",
		"1e-10": "multiple of $0.000000001", "9007199.254740992": "at most", "1e99": "at most",
	} {
		_, err := USD.Parse(text)
		require.ErrorContains(t, err, want, text)
	}
	_, err := Tokens.Parse("1.5")
	require.ErrorContains(t, err, "whole number")
}

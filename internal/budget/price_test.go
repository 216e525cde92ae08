package budget

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/model"
)

func TestEachKindOfTokenIsPricedOnceAtItsOwnRate(t *testing.T) {
	t.Parallel()
	price := Price{Rates: Rates{Input: 10 * Dollar, CachedInput: Dollar, CacheWrite: 12 * Dollar, CacheWrite1h: 20 * Dollar, Output: 30 * Dollar}}
	require.Equal(t, "$0.0058", price.Cost(model.Usage{Input: 1000, CachedInput: 800, Output: 100}).String())
	require.EqualValues(t, (100*10+200*1+300*12+400*20+5*30)*1000,
		price.Cost(model.Usage{Input: 1000, CachedInput: 200, CacheWrite: 700, CacheWrite1h: 400, Output: 5}))
}

func TestACallIsRoundedUpOnce(t *testing.T) {
	t.Parallel()
	price := Price{Rates: Rates{Input: 1, Output: 1}}
	for usage, want := range map[model.Usage]NanoUSD{{}: 0, {Input: 1, Output: 1}: 1, {Input: million}: 1, {Input: million, Output: 1}: 2} {
		require.Equal(t, want, price.Cost(usage), usage)
	}
}

func TestTheLongContextTierPricesAllTokensFromOneTokenAboveIt(t *testing.T) {
	t.Parallel()
	price := Price{Rates: Rates{Input: million, Output: 2 * million}, LongContext: &Tier{1000, Rates{Input: 3 * million, Output: 5 * million}}}
	require.EqualValues(t, 1000+2*10, price.Cost(model.Usage{Input: 1000, Output: 10}))
	require.EqualValues(t, 3*1001+5*10, price.Cost(model.Usage{Input: 1001, Output: 10}))
}

func TestAbsurdUsageCostsTheMostAndNeverWrapsAround(t *testing.T) {
	t.Parallel()
	price := Price{Rates: Rates{Input: MaxAmount, Output: MaxAmount}}
	require.EqualValues(t, MaxAmount, price.Cost(model.Usage{Input: math.MaxInt64, Output: math.MaxInt64}))
	require.EqualValues(t, MaxAmount, price.Cost(model.Usage{Input: 2 * million}))
	require.Zero(t, price.Cost(model.Usage{Input: -5, Output: -5}))
}

func TestAnAnnouncedPriceStartsAtItsInstant(t *testing.T) {
	t.Parallel()
	from := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	price := Price{Rates: Rates{Input: 1}, Change: &PriceChange{from, Price{Rates: Rates{Input: 2}}}}
	require.Equal(t, []NanoUSD{1, 2}, []NanoUSD{price.At(from.Add(-1)).Input, price.At(from).Input})
}

func TestNoUsageWithinTheBoundsCostsMoreThanTheWorstCase(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	rates := func() Rates {
		rate := func() NanoUSD { return NanoUSD(random.Int64N(int64(50 * Dollar))) }
		return Rates{Input: rate(), CachedInput: rate(), CacheWrite: rate(), Output: rate()}
	}
	for range 5000 {
		price := Price{Rates: rates(), LongContext: &Tier{random.Int64N(20), rates()}}
		input, output := random.Int64N(20), random.Int64N(20)
		u := model.Usage{Input: random.Int64N(input + 1), Output: random.Int64N(output + 1)}
		u.CachedInput = random.Int64N(u.Input + 1)
		u.CacheWrite = random.Int64N(u.Input - u.CachedInput + 1)
		require.LessOrEqual(t, price.Cost(u), price.WorstCase(input, output))
	}
}

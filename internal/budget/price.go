package budget

import (
	"math/bits"
	"time"

	"github.com/bursar/bursar/internal/model"
)

const million = 1_000_000

// Rates are prices for a million tokens. Every field is filled in: 0 means free.
type Rates struct {
	Input        NanoUSD
	CachedInput  NanoUSD
	CacheWrite   NanoUSD
	CacheWrite1h NanoUSD
	Output       NanoUSD
}

// Tier is the rates for all of a call's tokens once its input passes a threshold.
type Tier struct {
	AboveInputTokens int64
	Rates
}

// Price is what a model costs.
type Price struct {
	Rates
	LongContext *Tier
	Change      *PriceChange
}

// PriceChange is a price that the vendor has announced for later.
type PriceChange struct {
	From  time.Time
	Price Price
}

// At returns the price in force at a time.
func (p Price) At(now time.Time) Price {
	if p.Change != nil && !now.Before(p.Change.From) {
		return p.Change.Price.At(now)
	}
	return p
}

// Cost prices a call, rounding up once.
func (p Price) Cost(u model.Usage) NanoUSD {
	r := p.ratesFor(u.Input)
	var sum millionths
	sum.add(u.Input-u.CachedInput-u.CacheWrite, r.Input)
	sum.add(u.CachedInput, r.CachedInput)
	sum.add(u.CacheWrite-u.CacheWrite1h, r.CacheWrite)
	sum.add(u.CacheWrite1h, r.CacheWrite1h)
	sum.add(u.Output, r.Output)
	return sum.roundUp()
}

// WorstCase is the most that a call within these bounds can cost. One-hour cache writes are left
// out because Bursar never asks for them.
func (p Price) WorstCase(inputTokens, outputTokens int64) NanoUSD {
	base, long := p.Rates, p.ratesFor(inputTokens)
	var sum millionths
	sum.add(inputTokens, max(base.dearestInput(), long.dearestInput()))
	sum.add(outputTokens, max(base.Output, long.Output))
	return sum.roundUp()
}

func (p Price) ratesFor(inputTokens int64) Rates {
	if p.LongContext != nil && inputTokens > p.LongContext.AboveInputTokens {
		return p.LongContext.Rates
	}
	return p.Rates
}

func (r Rates) dearestInput() NanoUSD { return max(r.Input, r.CachedInput, r.CacheWrite) }

// millionths is a 128-bit sum of tokens times rates, so that absurd usage cannot wrap around.
type millionths struct{ hi, lo uint64 }

func (m *millionths) add(tokens int64, rate NanoUSD) {
	hi, lo := bits.Mul64(uint64(max(tokens, 0)), uint64(rate))
	var carry uint64
	m.lo, carry = bits.Add64(m.lo, lo, 0)
	m.hi += hi + carry
}

func (m *millionths) roundUp() NanoUSD {
	m.add(million-1, 1)
	if m.hi >= million {
		return MaxAmount
	}
	whole, _ := bits.Div64(m.hi, m.lo, million)
	return NanoUSD(min(whole, MaxAmount))
}

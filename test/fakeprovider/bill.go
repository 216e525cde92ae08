package fakeprovider

import (
	"cmp"
	"math"
)

// Price is in US dollars for a million tokens. A cache rate of zero is the Input rate.
type Price struct{ Input, CachedInput, CacheWrite, Output float64 }

// DefaultPrice is that of a model with no price of its own.
var DefaultPrice = Price{Input: 0.15, Output: 0.60}

// NanoUSD is the cost of one call, rounded up.
func (p Price) NanoUSD(u Usage) int64 {
	rate := func(usd float64) int64 { return int64(math.Round(usd * 1e9)) }
	const million = 1_000_000
	sum := (u.Input-u.Cached-u.CacheWrite)*rate(p.Input) +
		u.Cached*rate(cmp.Or(p.CachedInput, p.Input)) +
		u.CacheWrite*rate(cmp.Or(p.CacheWrite, p.Input)) +
		u.Output*rate(p.Output)
	return (sum + million - 1) / million
}

// Bill is what the provider has charged. Input is billed when a call arrives, and output as it is sent.
type Bill struct {
	Calls        int64
	InputTokens  int64
	OutputTokens int64
	NanoUSD      int64
}

// Tokens is input and output together.
func (b Bill) Tokens() int64 { return b.InputTokens + b.OutputTokens }

// Plus adds two bills.
func (b Bill) Plus(o Bill) Bill {
	return Bill{b.Calls + o.Calls, b.InputTokens + o.InputTokens, b.OutputTokens + o.OutputTokens, b.NanoUSD + o.NanoUSD}
}

// Minus is what was charged since an earlier bill.
func (b Bill) Minus(o Bill) Bill {
	return b.Plus(Bill{-o.Calls, -o.InputTokens, -o.OutputTokens, -o.NanoUSD})
}

// SetPrice sets the price of later calls to a model.
func (p *Provider) SetPrice(model string, price Price) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.prices[model] = price
}

// Bill is the total over all models.
func (p *Provider) Bill() (total Bill) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, bill := range p.bills {
		total = total.Plus(bill)
	}
	return total
}

// BillOf is the bill for one model, by its name in requests.
func (p *Provider) BillOf(model string) Bill {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bills[model]
}

// charge brings the bill for this call up to the given output. It runs before the bytes are
// sent, so that a client can never have seen more than the bill shows.
func (c *call) charge(output int64) {
	usage := c.usage
	usage.Output = output
	c.provider.mu.Lock()
	defer c.provider.mu.Unlock()
	price, ok := c.provider.prices[c.req.Model]
	if !ok {
		price = DefaultPrice
	}
	now := Bill{Calls: 1, InputTokens: usage.Input, OutputTokens: output, NanoUSD: price.NanoUSD(usage)}
	c.provider.bills[c.req.Model] = c.provider.bills[c.req.Model].Plus(now.Minus(c.billed))
	if hear := c.provider.opts.OnCharge; hear != nil {
		hear(c.req, now.Minus(c.billed))
	}
	c.billed = now
}

const bytesPerToken = 4

func tokensIn(bytes int) int64 { return int64(bytes+bytesPerToken-1) / bytesPerToken }

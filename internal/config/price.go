package config

import (
	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/model"
)

// pretendPrice makes budgets move under the demo model.
var pretendPrice = budget.Price{Rates: budget.Rates{
	Input:        budget.Dollar,
	CachedInput:  budget.Dollar,
	CacheWrite:   budget.Dollar,
	CacheWrite1h: budget.Dollar,
	Output:       4 * budget.Dollar,
}}

func readPrice(v value, kind model.Kind) budget.Price {
	if v.is(scalarNode) {
		if amount, ok := v.amount(budget.USD); ok && amount != 0 {
			v.reject("is one rate, but a price has two; write {input: …, output: …}, or 0 for a free model")
		}
		return budget.Price{}
	}
	return readPriceSection(v.section(), kind)
}

func readPriceSection(s *section, kind model.Kind) budget.Price {
	price := budget.Price{Rates: readRates(s, kind)}
	if v := s.get("longContext"); v.set() {
		tier := v.section()
		price.LongContext = &budget.Tier{
			AboveInputTokens: tier.get("aboveInputTokens").required("give the input size past which these rates apply").tokens(0, 1),
			Rates:            readRates(tier, kind),
		}
	}
	if v := s.get("change"); v.set() {
		change := v.section()
		price.Change = &budget.PriceChange{
			From:  change.get("from").required("give the date from which this price applies").instant(),
			Price: readPriceSection(change, kind),
		}
	}
	return price
}

func readRates(s *section, kind model.Kind) budget.Rates {
	const fix = "a price needs input and output, in USD per million tokens"
	rate := func(v value, fallback budget.NanoUSD) budget.NanoUSD {
		if amount, ok := v.amount(budget.USD); ok {
			return budget.NanoUSD(amount)
		}
		return fallback
	}
	input := rate(s.get("input").required(fix), 0)
	write, writeHour := input, input
	if kind == model.KindAnthropic {
		write, writeHour = (5*input+3)/4, 2*input
	}
	write = rate(s.get("cacheWrite"), write)
	return budget.Rates{
		Input:        input,
		Output:       rate(s.get("output").required(fix), 0),
		CachedInput:  rate(s.get("cachedInput"), input),
		CacheWrite:   write,
		CacheWrite1h: rate(s.get("cacheWrite1h"), max(write, writeHour)),
	}
}

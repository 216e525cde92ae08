package openai

import (
	"encoding/json"
	"net/http"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/pkg/api"
)

// receipt is what an answer cost, and the least that a day or month limit of its payer has left.
type receipt struct {
	CostUSD         json.Number     `json:"costUsd"`
	Estimated       bool            `json:"estimated"`
	Unpriced        bool            `json:"unpriced,omitempty"`
	RemainingUSD    json.Number     `json:"remainingUsd,omitempty"`
	RemainingTokens json.Number     `json:"remainingTokens,omitempty"`
	RemainingCalls  json.Number     `json:"remainingCalls,omitempty"`
	Violations      []api.Violation `json:"violations,omitempty"`
}

func newReceipt(caller edge.Caller, charge budget.Charge, counters []budget.Counter, violations budget.Violations) *receipt {
	remaining := func(unit budget.Unit) json.Number {
		least := int64(budget.Unlimited)
		for _, c := range counters {
			counts := c.Limited() && c.Type.Unit() == unit && c.Type.Windowed() && caller.SeesAmounts(c.Type, c.Scope)
			if counts && (least == budget.Unlimited || c.Remaining() < least) {
				least = c.Remaining()
			}
		}
		if least == budget.Unlimited {
			return ""
		}
		return edge.Number(unit, least)
	}
	return &receipt{
		CostUSD: edge.Number(budget.USD, int64(charge.Cost)), Estimated: charge.Estimated, Unpriced: charge.Unpriced,
		RemainingUSD: remaining(budget.USD), RemainingTokens: remaining(budget.Tokens), RemainingCalls: remaining(budget.Calls),
		Violations: caller.Violations(violations...),
	}
}

func (r *receipt) setHeaders(header http.Header) {
	set := func(name string, value json.Number) {
		if value != "" {
			header.Set(name, string(value))
		}
	}
	set("X-Bursar-Cost-Usd", r.CostUSD)
	set("X-Bursar-Remaining-Usd", r.RemainingUSD)
	set("X-Bursar-Remaining-Tokens", r.RemainingTokens)
	set("X-Bursar-Remaining-Calls", r.RemainingCalls)
	if r.Estimated {
		header.Set("X-Bursar-Estimated", "true")
	}
}

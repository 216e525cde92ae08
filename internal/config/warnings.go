package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bursar/bursar/internal/auth"
	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/budget/prices"
	"github.com/bursar/bursar/internal/model"
)

const freshPriceDays = 90

func (r *reader) warn(format string, args ...any) {
	r.cfg.Warnings = append(r.cfg.Warnings, fmt.Sprintf(format, args...))
}

func (r *reader) addWarnings() {
	c := r.cfg
	isDemo := func(m Model) bool { return c.Providers[m.Provider].Kind == model.KindDemo }
	if paid := c.modelsWhere(func(m Model) bool { return !isDemo(m) && (m.Unpriced || m.Price != budget.Price{}) }); paid != "" && c.Redis.Embedded() {
		r.warn("BUDGETS RESET AT EXIT: the embedded Redis guards a paid model (%s) and forgets all spending when this process stops; "+
			"for a cap that lasts, pass --redis or set redis.url", paid)
	}
	if pretend := c.modelsWhere(isDemo); pretend != "" {
		r.warn("the offline demo model is in use (%s): it is no real model, and no money is spent on it; pass --model PROVIDER/NAME for a real one", pretend)
	}
	date := prices.Bundled().Date
	if bundled := c.modelsWhere(func(m Model) bool { return m.BundledPrice }); bundled != "" && r.now.After(date.AddDate(0, 0, freshPriceDays)) {
		r.warn("the bundled price of %s dates from %s, over %d days ago; check it with the vendor and set price under models",
			bundled, date.Format(time.DateOnly), freshPriceDays)
	}
	if len(c.Auth.Keys) == 0 && slices.ContainsFunc(names(c.Budget.Tenants), func(name string) bool { return name != auth.DefaultTenant }) {
		r.warn("tenants are defined but no keys are, so every request belongs to the tenant %s", auth.DefaultTenant)
	}
	for _, name := range names(c.Providers) {
		// llama.cpp's usual port is also Bursar's.
		if strings.HasPrefix(c.Providers[name].BaseURL+"/", "http://"+c.Listen+"/") {
			r.warn("provider %s is at %s, where Bursar itself listens; change listen or the provider's baseUrl", name, c.Listen)
		}
	}

	caps := slices.DeleteFunc(c.limits(), func(l limit) bool {
		return l.mode != budget.Hard || l.kind.Unit() != budget.USD && l.kind.Unit() != budget.Tokens
	})
	for _, key := range names(c.Models) {
		if m := c.Models[key]; m.ReasoningEscapes && len(caps) > 0 {
			r.warn("a hard cap rests on model %s, whose reasoning is billed beyond the output limit: "+
				"a call that reasons for more than its reasoningAllowance of %d tokens can pass the cap", key, m.ReasoningAllowance)
		}
		for _, l := range caps {
			r.warnIfNoHoldFits(l, key)
		}
	}
}

func (c *Config) modelsWhere(match func(Model) bool) string {
	return strings.Join(slices.DeleteFunc(names(c.Models), func(key string) bool { return !match(c.Models[key]) }), ", ")
}

func (r *reader) warnIfNoHoldFits(l limit, key string) {
	m := r.cfg.Models[key]
	p := r.cfg.Providers[m.Provider]
	output := min(l.minOutput, m.MaxOutputTokens) + m.ReasoningAllowance
	smallest := p.InputAllowance + output
	if l.kind.Unit() == budget.USD {
		smallest = int64(m.Price.At(r.now).WorstCase(p.InputAllowance, output))
	}
	// A limit of 0 is meant to allow nothing.
	if l.amount == 0 || l.amount >= smallest {
		return
	}
	effect := "calls to it will be refused"
	if m.Tokenizer != "" || p.Kind == model.KindAnthropic {
		effect = "a call fits only if its prompt proves short when it is counted"
	}
	r.warn("%s is below the smallest hold on model %s, %s (the inputAllowance of %d tokens and %d of output), so %s; "+
		"raise the limit or lower providers.%s.inputAllowance",
		l, key, l.kind.Unit().Format(smallest), p.InputAllowance, output, effect, m.Provider)
}

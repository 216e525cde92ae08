package config

import (
	"fmt"
	"math"
	"slices"

	"github.com/bursar/bursar/internal/auth"
	"github.com/bursar/bursar/internal/budget"
)

// limit is one limit that is in force.
type limit struct {
	tenant    string // empty when it is the same for all
	whose     string
	kind      budget.Type
	amount    int64
	mode      budget.Mode
	minOutput int64
}

// limits lists the default limits, the total, and what each tenant has otherwise.
func (c *Config) limits() []limit {
	book := &c.Budget
	defaults := limitsOf(&book.Default)
	all := slices.Concat(defaults, scoped(&book.Default, "all tenants together", book.Total))
	for _, name := range names(book.Tenants) {
		for _, l := range limitsOf(book.Tenants[name]) {
			if !slices.Contains(defaults, l) {
				l.tenant = name
				all = append(all, l)
			}
		}
	}
	return all
}

func limitsOf(p *budget.Policy) []limit {
	all := slices.Concat(
		scoped(p, "each tenant", p.Limits),
		scoped(p, "each key", p.PerKey),
		scoped(p, "each user", p.PerUser),
		scoped(p, "each session", p.PerSession),
	)
	for _, plan := range names(p.Plans) {
		all = append(all, scoped(p, "each user on plan "+plan, p.Plans[plan])...)
	}
	return all
}

func scoped(p *budget.Policy, whose string, amounts budget.Limits) []limit {
	var limits []limit
	for _, t := range budget.Types {
		amount, ok := amounts[t]
		if !ok || p.Disabled {
			continue
		}
		l := limit{whose: whose, kind: t, amount: amount, mode: p.Mode(t), minOutput: p.MinOutputTokens}
		if t == budget.StorageBytes {
			l.whose = "each session and each user's memory"
		} else if !t.Windowed() {
			l.whose = "each request"
		}
		limits = append(limits, l)
	}
	return limits
}

func (l limit) String() string {
	whose := l.whose
	if l.tenant != "" && whose == "each tenant" {
		whose = "tenant " + l.tenant
	} else if l.tenant != "" {
		whose += " of tenant " + l.tenant
	}
	return fmt.Sprintf("%s %s for %s", l.kind, l.kind.Unit().Format(l.amount), whose)
}

// LimitLines says what each limit is, whose it is and whether it stops anything, and last what all
// tenants together can spend.
func (c *Config) LimitLines() []string {
	var lines []string
	if c.Budget.Default.Disabled {
		lines = append(lines, "Budgets are off (enabled: false): use is counted, but no limit is enforced")
	}
	for _, l := range c.limits() {
		effect := "hard_cap, never passed"
		if l.mode == budget.Soft {
			effect = "soft_warn, only a warning: it stops nothing"
		}
		lines = append(lines, l.String()+": "+effect)
	}
	for _, name := range names(c.Budget.Tenants) {
		if c.Budget.Tenants[name].Disabled && !c.Budget.Default.Disabled {
			lines = append(lines, "Budgets are off for tenant "+name+" (enabled: false): none of these limits is enforced there, but for the total")
		}
	}
	return append(lines, c.ceilingLine())
}

const unlimited = math.MaxInt64

// ceiling is the most that can be spent, in nano-dollars.
type ceiling struct{ day, month int64 }

func ceilingOf(p *budget.Policy, limits budget.Limits) ceiling {
	hard := func(t budget.Type) int64 {
		if amount, ok := limits[t]; ok && !p.Disabled && p.Mode(t) == budget.Hard {
			return amount
		}
		return unlimited
	}
	c := ceiling{hard(budget.CostPerDay), hard(budget.CostPerMonth)}
	if c.day != unlimited {
		c.month = min(c.month, 31*c.day)
	}
	return ceiling{min(c.day, c.month), c.month}
}

func (c ceiling) plus(d ceiling) ceiling {
	return ceiling{c.day + min(d.day, unlimited-c.day), c.month + min(d.month, unlimited-c.month)}
}

func (c ceiling) String() string {
	return fmt.Sprintf("%s a day and %s a month", budget.NanoUSD(c.day), budget.NanoUSD(c.month))
}

func (c *Config) ceilingLine() string {
	book := &c.Budget
	tenants, admin := c.spenders()
	total := ceilingOf(&book.Default, book.Total)
	var sum ceiling
	var uncapped string
	for _, name := range tenants {
		p := book.For(name)
		own := ceilingOf(p, p.Limits)
		if p.Disabled && (book.Default.Disabled || total.month == unlimited) {
			return "All tenants together can spend without limit: budgets are off for tenant " + name
		} else if p.Disabled {
			own = ceiling{unlimited, unlimited}
		}
		if sum = sum.plus(own); own.month == unlimited && uncapped == "" {
			uncapped = name
		}
	}
	switch {
	case total.month != unlimited && admin:
		// An admin can add tenants, which only the total binds.
		return "All tenants together can spend at most " + total.String()
	case total.month != unlimited:
		return "All tenants together can spend at most " + ceiling{min(sum.day, total.day), min(sum.month, total.month)}.String()
	case sum.month == unlimited:
		return "All tenants together can spend without limit: there is no hard cost cap on the total or on tenant " + uncapped
	case admin:
		return "All tenants together can spend at most " + sum.String() + ", until an admin adds a tenant or raises a limit"
	}
	return "All tenants together can spend at most " + sum.String()
}

// spenders lists the tenants that a request can reach, and says whether an admin can add more.
func (c *Config) spenders() (tenants []string, admin bool) {
	if len(c.Auth.Keys) == 0 {
		return []string{auth.DefaultTenant}, false
	}
	for _, key := range c.Auth.Keys {
		tenants = append(tenants, key.Tenant)
		admin = admin || key.Role == auth.Admin
	}
	if admin {
		tenants = append(tenants, names(c.Budget.Tenants)...)
	}
	slices.Sort(tenants)
	return slices.Compact(tenants), admin
}

package config

import (
	"maps"
	"strings"

	"github.com/bursar/bursar/internal/budget"
)

// tenant is an entry under tenants, of which budgets and keys each read their part.
type tenant struct {
	name string
	*section
}

func (r *reader) readTenants(v value) []tenant {
	var tenants []tenant
	for _, e := range v.named() {
		tenants = append(tenants, tenant{e.key, e.section()})
	}
	return tenants
}

func (r *reader) readBudget(top *section, tenants []tenant) {
	base := budget.DefaultPolicy()
	base.Plans = map[string]budget.Limits{}
	for _, e := range top.get("plans").named() {
		base.Plans[e.key] = readWindowLimits(e.value)
	}
	s := limitSection(top.get("budget"))
	book := &r.cfg.Budget
	book.Default = readPolicy(s, base)
	book.Total = readWindowLimits(s.get("total"))
	book.Tenants = map[string]*budget.Policy{}
	for _, t := range tenants {
		own := limitSection(t.get("budget"))
		policy := readPolicy(own, book.Default)
		book.Tenants[t.name] = &policy
		own.forbid("total", "is one ceiling over all tenants; move it to the top-level budget")
	}
	r.applyDailyCap()
}

// limitSection refuses an empty heading, whose limits have most likely slipped to another level.
func limitSection(v value) *section {
	if v.is(nullNode) {
		v.fail("has nothing under it; indent its limits, or remove the line")
	}
	return v.section()
}

// readPolicy returns base with the section's fields in place of its own.
func readPolicy(s *section, base budget.Policy) budget.Policy {
	return budget.Policy{
		Disabled:        !s.get("enabled").boolean(!base.Disabled),
		WindowMode:      readMode(s.get("enforcementMode"), base.WindowMode),
		Modes:           readModes(s.get("modes"), base.Modes),
		Zone:            s.get("timeZone").zone(base.Zone),
		HoldWait:        s.get("holdWait").duration(base.HoldWait, 0),
		MinOutputTokens: s.get("minOutputTokens").tokens(base.MinOutputTokens, 1),
		Limits:          base.Limits.With(readLimits(s, budget.Types)),
		PerKey:          base.PerKey.With(readWindowLimits(s.get("perKey"))),
		PerUser:         base.PerUser.With(readWindowLimits(s.get("perUser"))),
		PerSession:      base.PerSession.With(readWindowLimits(s.get("perSession"))),
		Plans:           base.Plans,
	}
}

func readMode(v value, fallback budget.Mode) budget.Mode {
	return budget.Mode(v.oneOf(string(fallback), string(budget.Hard), string(budget.Soft)))
}

func readModes(v value, base map[budget.Type]budget.Mode) map[budget.Type]budget.Mode {
	modes := map[budget.Type]budget.Mode{}
	maps.Copy(modes, base)
	s := limitSection(v)
	for _, t := range budget.Types {
		if mode := s.get(string(t)); mode.set() {
			modes[t] = readMode(mode, budget.Hard)
		}
	}
	return modes
}

func readWindowLimits(v value) budget.Limits {
	s := limitSection(v)
	for _, t := range budget.Types {
		if !t.Windowed() {
			s.forbid(t.Setting(), "is not a day or month limit, which are all that can be set here; move it directly under budget")
		}
	}
	return readLimits(s, budget.WindowTypes)
}

func readLimits(s *section, types []budget.Type) budget.Limits {
	limits := budget.Limits{}
	for _, t := range types {
		if amount, ok := s.get(t.Setting()).quantity(t.Unit()); ok {
			limits[t] = amount
		}
	}
	return limits
}

func (r *reader) applyDailyCap() {
	const variable = "BURSAR_DAILY_CAP"
	v := value{r: r}.overridden(variable, "--daily-cap", r.flags.DailyCap)
	if _, set := r.env[variable]; set && !v.set() {
		// Other empty variables count as unset, but that must not be how a cap gets lost.
		v = r.outside(variable, "")
	}
	amount, ok := v.quantity(budget.USD)
	if !ok {
		return
	}
	var switchedOn []string
	apply := func(setting string, p *budget.Policy) {
		if p.Disabled {
			switchedOn = append(switchedOn, setting)
		}
		p.Disabled, p.Limits[budget.CostPerDay], p.Modes[budget.CostPerDay] = false, amount, budget.Hard
	}
	apply("budget", &r.cfg.Budget.Default)
	for _, name := range names(r.cfg.Budget.Tenants) {
		apply("tenants."+name+".budget", r.cfg.Budget.Tenants[name])
	}
	if len(switchedOn) > 0 {
		r.warn("%s overrides enabled: false in %s, so all of the limits there are enforced", v.origin, strings.Join(switchedOn, ", "))
	}
}

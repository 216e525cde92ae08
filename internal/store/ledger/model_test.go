package ledger

import (
	"cmp"
	"slices"

	"github.com/bursar/bursar/internal/budget"
)

// plain is the ledger with no counters: a list of calls, added up afresh for every question.
type plain struct {
	limits map[budget.Scope]budget.Limits // the hard ones
	calls  []*call
}

type state int

const (
	inTransit state = iota // sent, and not arrived
	open
	expired
	settled
)

type call struct {
	ask     budget.Ask
	hold    budget.Hold
	state   state
	overdue bool
	charge  budget.Charge // once expired or settled
}

type use struct{ Current, Held, Estimated int64 }

func (p *plain) use(owner budget.Owner, t budget.Type, day string) (u use) {
	for _, c := range p.calls {
		if !slices.Contains(c.hold.Owners, owner) || period(t, c.hold.Window.Day) != period(t, day) {
			continue
		}
		if c.state == open {
			u.Held += c.hold.Charge.Of(t)
		}
		u.Current += c.charge.Of(t)
		if c.charge.Estimated {
			u.Estimated += c.charge.Of(t)
		}
	}
	return u
}

func period(t budget.Type, day string) string {
	switch t {
	case budget.TokensPerRequest, budget.CostPerRequest:
		return ""
	case budget.CostPerMonth:
		return day[:len("2006-01")]
	default:
		return day
	}
}

// judge says whether an ask fits now, would fit alone, or neither.
func (p *plain) judge(ask budget.Ask, day string) budget.Verdict {
	verdict := budget.Granted
	for _, owner := range ask.Owners {
		for t, limit := range p.limits[owner.Scope] {
			u, need := p.use(owner, t, day), ask.Charge.Of(t)
			switch {
			case need == 0 || u.Current+u.Held+need <= limit:
			case u.Current+need > limit || owner.Scope == budget.Request:
				return budget.Short
			default:
				verdict = budget.Wait
			}
		}
	}
	return verdict
}

func (p *plain) expire() {
	for _, c := range p.calls {
		if c.state == open && c.overdue {
			c.state, c.charge = expired, c.hold.Charge
			c.charge.Estimated = true
		}
	}
}

func (p *plain) report(by budget.Dimension) []budget.Spend {
	var rows []budget.Spend
	for _, c := range p.calls {
		charge := c.charge
		if charge.Estimated = false; charge == (budget.Charge{}) {
			continue
		}
		row := budget.Spend{Day: c.hold.Window.Day, Name: map[budget.Dimension]string{
			budget.ByModel: c.ask.Model, budget.ByAgent: c.ask.Agent, budget.ByKey: c.ask.Payer.Key, budget.ByUser: c.ask.Payer.User,
		}[by]}
		i := slices.IndexFunc(rows, func(r budget.Spend) bool { return r.Day == row.Day && r.Name == row.Name })
		if i < 0 {
			i, rows = len(rows), append(rows, row)
		}
		rows[i].Charge = rows[i].Plus(charge)
	}
	slices.SortFunc(rows, func(a, b budget.Spend) int { return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Name, b.Name)) })
	return rows
}

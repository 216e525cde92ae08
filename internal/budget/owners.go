package budget

import "time"

// Payer is everyone that a call is charged to.
type Payer struct {
	Tenant  string
	Key     string
	User    string
	Plan    string
	Session string
	Turn    string
	// Tighter holds the per-request limits that the caller asked for.
	Tighter Limits
}

// Owners lists whose counters a call by payer moves, widest first. Tenants, keys and users are
// always counted, so that an override made at noon sees the morning's spend. A call outside any
// session meets no session's limit.
func (p *Policy) Owners(payer Payer) []Owner {
	owners := append(make([]Owner, 0, 5), Owner{Scope: Tenant})
	if payer.Key != "" || len(p.PerKey) > 0 {
		owners = append(owners, Owner{Key, payer.Key})
	}
	if limits, _ := p.userLimits(payer.Plan); payer.User != "" || len(limits) > 0 {
		owners = append(owners, Owner{User, payer.User})
	}
	if payer.Session != "" && len(p.PerSession) > 0 {
		owners = append(owners, Owner{Session, payer.Session})
	}
	if payer.Turn != "" && (p.RequestCounter(TokensPerRequest, payer).Limited() || p.RequestCounter(CostPerRequest, payer).Limited()) {
		owners = append(owners, Owner{Request, payer.Turn})
	}
	return owners
}

var turnTypes = []Type{CostPerRequest, TokensPerRequest}

// LedgerTypes lists the counters that the ledger keeps for an owner of this scope. A turn's count
// the same things as the first of WindowTypes, which the ledger's scripts rely on.
func (s Scope) LedgerTypes() []Type {
	if s == Request {
		return turnTypes
	}
	return WindowTypes
}

// Counters returns the owners' ledger counters with their limits, and no use yet.
func (p *Policy) Counters(payer Payer, owners []Owner, overrides Overrides, w Window) []Counter {
	counters := make([]Counter, 0, len(owners)*len(WindowTypes))
	for _, owner := range owners {
		for _, t := range owner.Scope.LedgerTypes() {
			if owner.Scope == Request {
				counters = append(counters, p.RequestCounter(t, payer))
				continue
			}
			limits, source := p.limitsOf(owner.Scope, payer.Plan)
			if _, ok := overrides[owner].Limits[t]; ok {
				limits, source = overrides[owner].Limits, FromOverride
			}
			c := p.counter(owner, t, limits, source)
			c.ResetsAt = w.ResetsAt(t)
			counters = append(counters, c)
		}
	}
	return counters
}

// RequestCounter returns a per-request limit, as tightened by the caller.
func (p *Policy) RequestCounter(t Type, payer Payer) Counter {
	c := p.counter(Owner{Request, payer.Turn}, t, p.Limits, FromSettings)
	if asked, ok := payer.Tighter[t]; ok && (!c.Limited() || asked < c.Limit) {
		c.Limit = asked
	}
	return c
}

// StorageCounter returns the limit on what one session, or one user's long-term memory, may store.
func (p *Policy) StorageCounter(owner Owner) Counter {
	return p.counter(owner, StorageBytes, p.Limits, FromSettings)
}

// TurnLife is the longest that a turn can last, however often it is resumed.
func (p *Policy) TurnLife(payer Payer) time.Duration {
	if c := p.RequestCounter(WallClockSecondsPerRequest, payer); c.Capped() && c.Limit < MaxTurnLife.Milliseconds() {
		return time.Duration(c.Limit) * time.Millisecond
	}
	return MaxTurnLife
}

// MaxTurnLife ends even a turn with no hard wall clock, so that what it keeps in Redis can expire.
const MaxTurnLife = 24 * time.Hour

func (p *Policy) counter(owner Owner, t Type, limits Limits, source Source) Counter {
	c := Counter{Owner: owner, Type: t, Limit: Unlimited, Mode: p.Mode(t)}
	if limit, ok := limits[t]; ok && !p.Disabled {
		c.Limit, c.Source = limit, source
	}
	return c
}

func (p *Policy) limitsOf(scope Scope, plan string) (Limits, Source) {
	switch scope {
	case Key:
		return p.PerKey, FromSettings
	case User:
		return p.userLimits(plan)
	case Session:
		return p.PerSession, FromSettings
	default:
		return p.Limits, FromSettings
	}
}

func (p *Policy) userLimits(plan string) (Limits, Source) {
	if limits, ok := p.Plans[plan]; ok {
		return limits, FromPlan
	}
	return p.PerUser, FromSettings
}

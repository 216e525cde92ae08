package budget

import (
	"time"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/pkg/api"
)

// Unlimited is the Limit of a counter that has none.
const Unlimited = -1

// Owner is whose counter it is. The ID is empty for the tenant, for the total, and for the one
// allowance that all requests without a user share.
type Owner struct {
	Scope Scope  `json:"scope"`
	ID    string `json:"id,omitempty"`
}

// Source says where a limit was set.
type Source string

// The places where limits are set.
const (
	FromSettings Source = "settings"
	FromPlan     Source = "plan"
	FromOverride Source = "override"
)

// Counter is one limit and its use.
type Counter struct {
	Owner
	Type      Type
	Limit     int64
	Mode      Mode
	Source    Source
	ResetsAt  time.Time
	Current   int64 // includes Estimated and leaves out Held
	Held      int64
	Estimated int64
}

// Limited reports whether the counter has a limit, soft or hard.
func (c Counter) Limited() bool { return c.Limit != Unlimited }

// Capped reports whether the counter has a hard limit.
func (c Counter) Capped() bool { return c.Limited() && c.Mode == Hard }

// Cap is the hard limit, or Unlimited.
func (c Counter) Cap() int64 {
	if c.Capped() {
		return c.Limit
	}
	return Unlimited
}

// Remaining is what a limited counter has left for new holds.
func (c Counter) Remaining() int64 { return max(c.Limit-c.Current-c.Held, 0) }

// Need is the room that a charge takes. An unknown price fits under no cap on cost.
func (c Counter) Need(charge Charge) int64 {
	if charge.Unpriced && c.Capped() && c.Type.Unit() == USD {
		return MaxAmount + 1
	}
	return charge.Of(c.Type)
}

// Admits reports whether a charge would fit if no other hold were open. What costs nothing always fits.
func (c Counter) Admits(charge Charge) bool {
	need := c.Need(charge)
	return !c.Capped() || need == 0 || c.Current+need <= c.Limit
}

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

// Override is an admin's decision about one tenant, key or user. Its JSON form is part of the storage format.
type Override struct {
	Limits    Limits    `json:"limits,omitempty"`
	Blocked   bool      `json:"blocked,omitempty"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// Overrides holds the overrides that touch one payer.
type Overrides map[Owner]Override

// Blocking returns an error if any of them stops the payer from spending.
func (o Overrides) Blocking() error {
	for owner, override := range o {
		if !override.Blocked {
			continue
		}
		if override.ExpiresAt.IsZero() {
			return fault.New(api.CodeBlocked, "an admin has blocked this %s", owner.Scope)
		}
		return fault.New(api.CodeBlocked, "an admin has blocked this %s until %s", owner.Scope, override.ExpiresAt.UTC().Format(time.RFC3339))
	}
	return nil
}

// Owners lists whose counters a call by payer moves, widest first. Tenants, keys and users are
// always counted, so that an override made at noon sees the morning's spend.
func (p *Policy) Owners(payer Payer) []Owner {
	owners := append(make([]Owner, 0, 5), Owner{Scope: Tenant})
	if payer.Key != "" || len(p.PerKey) > 0 {
		owners = append(owners, Owner{Key, payer.Key})
	}
	if limits, _ := p.userLimits(payer.Plan); payer.User != "" || len(limits) > 0 {
		owners = append(owners, Owner{User, payer.User})
	}
	if len(p.PerSession) > 0 {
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

// Account is a set of counters that one script can check together: a tenant's, or the total.
type Account struct {
	Tenant string // empty for the total
	Policy *Policy
	Owners []Owner
}

// Accounts lists the accounts that a call by payer is held in, in order.
func (b *Book) Accounts(payer Payer) []Account {
	policy := b.For(payer.Tenant)
	accounts := []Account{{payer.Tenant, policy, policy.Owners(payer)}}
	if len(b.Total) > 0 {
		total := b.Default
		total.Limits = b.Total
		accounts = append(accounts, Account{Policy: &total, Owners: []Owner{{Scope: Total}}})
	}
	return accounts
}

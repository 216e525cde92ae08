package budget

import "time"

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

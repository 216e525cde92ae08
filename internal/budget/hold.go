package budget

import (
	"slices"
	"sort"
	"time"
)

// Charge is what one or more calls cost. Its JSON form is part of the storage format.
type Charge struct {
	Cost         NanoUSD `json:"nanoUsd"`
	InputTokens  int64   `json:"inputTokens"`
	OutputTokens int64   `json:"outputTokens"`
	Calls        int64   `json:"calls"`
	Estimated    bool    `json:"estimated,omitempty"` // the provider reported no usage
	Unpriced     bool    `json:"unpriced,omitempty"`  // Cost leaves out a model with no known price
}

// Plus adds two charges.
func (c Charge) Plus(d Charge) Charge {
	return Charge{
		Cost:         c.Cost + d.Cost,
		InputTokens:  c.InputTokens + d.InputTokens,
		OutputTokens: c.OutputTokens + d.OutputTokens,
		Calls:        c.Calls + d.Calls,
		Estimated:    c.Estimated || d.Estimated,
		Unpriced:     c.Unpriced || d.Unpriced,
	}
}

// Of is the part of the charge that a type of limit counts.
func (c Charge) Of(t Type) int64 {
	switch t {
	case CostPerRequest, CostPerDay, CostPerMonth:
		return int64(c.Cost)
	case TokensPerRequest, TokensPerDay:
		return c.InputTokens + c.OutputTokens
	case CallsPerDay:
		return c.Calls
	default:
		return 0
	}
}

// Ask is a request to hold the worst case of one call in one account.
type Ask struct {
	Account
	Payer  Payer
	Model  string
	Agent  string
	Charge Charge
	// Lifetime is how long the call may take. A hold still open after it turns into an estimate.
	Lifetime time.Duration
	// Waiter is the same for every ask of one call, and Waited is how long it has waited for room.
	Waiter string
	Waited time.Duration
	// LastTry says that the caller will not wait, so that no room is kept for it.
	LastTry bool
}

// Hold is room taken in an account. It has all that is needed to settle it, so that any replica
// can. Its JSON form is part of the storage format.
type Hold struct {
	ID       string        `json:"id"`
	Tenant   string        `json:"tenant"`
	Owners   []Owner       `json:"owners"`
	Window   Window        `json:"window"`
	TurnLife time.Duration `json:"turnLifeNs,omitempty"`
	Model    string        `json:"model"`
	Agent    string        `json:"agent,omitempty"`
	Charge   Charge        `json:"charge"`
	// Counters are the owners' counters, in the order of Policy.Counters.
	Counters []Counter `json:"-"`
}

// Verdict is the ledger's answer to an Ask.
type Verdict int

// The verdicts. Unless the hold is Granted, no counter has moved.
const (
	Granted Verdict = iota + 1
	Wait            // it would fit but for other open holds
	Short           // it would not fit even alone
)

// Answer is a verdict with its reasons. After Wait and Short, the hold's counters show their use.
type Answer struct {
	Verdict Verdict
	Hold    Hold
	Blocker Counter // the counter to wait for
}

// Refusing returns the counter that does not admit the charge even alone. Of several, it is the one
// that resets last, since trying again any sooner is no use.
func Refusing(counters []Counter, charge Charge) (Counter, bool) {
	refusing := slices.DeleteFunc(slices.Clone(counters), func(c Counter) bool { return c.Admits(charge) })
	if len(refusing) == 0 {
		return Counter{}, false
	}
	return slices.MaxFunc(refusing, func(a, b Counter) int { return a.ResetsAt.Compare(b.ResetsAt) }), true
}

// LargestOutput returns the highest output limit up to ceiling whose worst case every counter
// admits, or 0 if there is none.
func LargestOutput(counters []Counter, ceiling int64, worstCase func(output int64) Charge) int64 {
	return int64(sort.Search(int(ceiling), func(i int) bool {
		charge := worstCase(int64(i) + 1)
		return slices.ContainsFunc(counters, func(c Counter) bool { return !c.Admits(charge) })
	}))
}

// Spend is one row of the daily report.
type Spend struct {
	Day  string
	Name string // of the model, agent, key or user
	Charge
}

// Dimension is what the daily report can be grouped by.
type Dimension string

// The dimensions.
const (
	ByModel Dimension = "model"
	ByAgent Dimension = "agent"
	ByKey   Dimension = "key"
	ByUser  Dimension = "user"
)

// ReportDays is how long daily totals are kept.
const ReportDays = 400

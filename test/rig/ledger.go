package rig

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
)

// Amounts is spend in the ledger's three units.
type Amounts struct{ NanoUSD, Tokens, Calls int64 }

// AmountsOf puts a provider's bill in the ledger's units.
func AmountsOf(bill fakeprovider.Bill) Amounts {
	return Amounts{NanoUSD: bill.NanoUSD, Tokens: bill.Tokens(), Calls: bill.Calls}
}

// Ledger is a tenant's day, as the API reports it. Current includes Estimated and leaves out Held.
type Ledger struct{ Current, Held, Estimated Amounts }

// Ledger reads the day of the client's tenant. It takes three requests, so it is exact only at rest.
func (c Client) Ledger() Ledger {
	c.t.Helper()
	cost, tokens, calls := c.Guardrail("CostPerDay"), c.Guardrail("TokensPerDay"), c.Guardrail("CallsPerDay")
	amounts := func(of func(api.LimitStatus) json.Number) Amounts {
		return Amounts{NanoUSD(c.t, of(cost)), Int(c.t, of(tokens)), Int(c.t, of(calls))}
	}
	return Ledger{
		Current:   amounts(func(s api.LimitStatus) json.Number { return s.Current }),
		Held:      amounts(func(s api.LimitStatus) json.Number { return s.Held }),
		Estimated: amounts(func(s api.LimitStatus) json.Number { return s.Estimated }),
	}
}

// SettledLedger waits until the provider is idle and nothing is held, and returns the ledger.
func (c Client) SettledLedger() (ledger Ledger) {
	c.t.Helper()
	Eventually(c.t, "the provider is idle and every hold is settled", func() bool {
		if c.rig.Provider.InFlight() > 0 {
			return false
		}
		ledger = c.Ledger()
		return ledger.Held == Amounts{}
	})
	return ledger
}

// RequireLedgerEqualsBill checks, once all is settled, that the client's tenant was charged
// exactly what the provider billed: dollars, tokens and calls, with nothing estimated.
func (c Client) RequireLedgerEqualsBill() {
	c.t.Helper()
	ledger := c.SettledLedger()
	require.Equal(c.t, Ledger{Current: AmountsOf(c.rig.Provider.Bill())}, ledger, "expected is the provider's bill")
}

// RequireLedgerCoversBill is RequireLedgerEqualsBill where some charges are estimates, and may be higher.
func (c Client) RequireLedgerCoversBill() {
	c.t.Helper()
	charged, billed := c.SettledLedger().Current, AmountsOf(c.rig.Provider.Bill())
	covered := charged.NanoUSD >= billed.NanoUSD && charged.Tokens >= billed.Tokens && charged.Calls >= billed.Calls
	require.True(c.t, covered, "the ledger has %+v, but the provider billed %+v", charged, billed)
}

// NanoUSD converts dollars exactly.
func NanoUSD(t testing.TB, usd json.Number) int64 {
	t.Helper()
	amount, ok := new(big.Rat).SetString(string(usd))
	require.True(t, ok && amount.Mul(amount, big.NewRat(1e9, 1)).IsInt(), "%q is not a whole number of nano-dollars", usd)
	return amount.Num().Int64()
}

// USD writes nano-dollars as dollars, for settings.
func USD(nano int64) string {
	return strings.TrimSuffix(strings.TrimRight(big.NewRat(nano, 1e9).FloatString(9), "0"), ".")
}

// Int converts a whole number.
func Int(t testing.TB, number json.Number) int64 {
	t.Helper()
	n, err := number.Int64()
	require.NoError(t, err)
	return n
}

package storm_test

import (
	"slices"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

// checkBudgets compares the ledger of every user and tenant with the provider's own bill.
func (s *storm) checkBudgets() {
	ledgers := map[string]rig.Ledger{}
	for _, tenant := range tenants {
		ledgers[tenant] = s.as(speaker{Tenant: tenant}).SettledLedger()
	}
	tenantBills := map[string]fakeprovider.Bill{}
	for payer, bill := range s.world.bills {
		s.count("users", 1)
		tenantBills[payer.Tenant] = tenantBills[payer.Tenant].Plus(bill)
		if bill.NanoUSD > userCap {
			s.complain("overspend", "%v was billed %d nano-dollars, and the cap is %d", payer, bill.NanoUSD, userCap)
		}
		status := s.as(payer).GuardrailIn("user", "CostPerDay")
		s.checkCharge(payer, "nano-dollars", bill.NanoUSD, rig.NanoUSD(s.t, status.Current), rig.NanoUSD(s.t, status.Estimated))
		if rig.NanoUSD(s.t, status.Held) != 0 {
			s.complain("hold left over", "%v has $%s held", payer, status.Held)
		}
		s.figures["highest bill, in thousandths of its cap"] = max(s.figures["highest bill, in thousandths of its cap"], bill.NanoUSD*1000/userCap)
	}
	for tenant, ledger := range ledgers {
		payer, bill := speaker{Tenant: tenant}, rig.AmountsOf(tenantBills[tenant])
		s.checkCharge(payer, "nano-dollars", bill.NanoUSD, ledger.Current.NanoUSD, ledger.Estimated.NanoUSD)
		s.checkCharge(payer, "tokens", bill.Tokens, ledger.Current.Tokens, ledger.Estimated.Tokens)
		s.checkCharge(payer, "calls", bill.Calls, ledger.Current.Calls, ledger.Estimated.Calls)
		s.count("provider calls billed", bill.Calls)
		s.count("nano-dollars billed", bill.NanoUSD)
		s.count("nano-dollars charged", ledger.Current.NanoUSD)
		s.count("nano-dollars charged as estimates", ledger.Estimated.NanoUSD)
	}
	s.checkRefusals()
}

// checkCharge holds the bill between what is charged for certain and what is charged in all.
func (s *storm) checkCharge(payer speaker, unit string, billed, charged, estimated int64) {
	if charged < billed {
		s.complain("free by accident", "%v was billed %d %s, but charged %d", payer, billed, unit, charged)
	}
	if charged-estimated > billed {
		s.complain("charged twice", "%v was billed %d %s, but charged %d besides estimates", payer, billed, unit, charged-estimated)
	}
}

// checkRefusals allows a degraded turn only when the rest of its user's cap was too small for a call.
func (s *storm) checkRefusals() {
	refused := map[speaker]bool{}
	for _, t := range s.history {
		if t.reply == nil || t.reply.Mode != api.ModeDegraded {
			continue
		}
		i := slices.IndexFunc(t.reply.Violations, func(v api.Violation) bool { return v.Type == "CostPerDay" && v.Scope == "user" })
		switch {
		case i < 0 && slices.ContainsFunc(t.reply.Violations, func(v api.Violation) bool { return v.Type == "RetriesPerTool" }):
		case i < 0 || userCap-rig.NanoUSD(s.t, t.reply.Violations[i].Actual) > largestHold:
			s.complain("refused with room left", "%q got %+v", t, t.reply)
		default:
			refused[t.payer()] = true
		}
	}
	var billed int64
	for payer := range refused {
		billed += s.world.bills[payer].NanoUSD
	}
	s.count("users refused at their cap", int64(len(refused)))
	s.count("their mean bill, in thousandths of the cap", billed*1000/userCap/int64(max(len(refused), 1)))
}

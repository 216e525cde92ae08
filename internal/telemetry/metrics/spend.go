package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/meter"
)

// spend is a meter.Observer.
type spend struct {
	tenants map[string]bool
	use     *limitUse

	tokens, cost, held, holds          *prometheus.CounterVec
	estimates, estimatedCost, overruns *prometheus.CounterVec
	refusals                           *prometheus.CounterVec
}

var verdicts = map[budget.Verdict]string{budget.Granted: "granted", budget.Wait: "wait", budget.Short: "short"}

func newSpend(r prometheus.Registerer, names Names) *spend {
	s := &spend{
		tenants:       map[string]bool{},
		tokens:        counter(r, "bursar_tokens_total", "Tokens charged, estimates included.", "tenant", "model", "direction"),
		cost:          counter(r, "bursar_cost_usd_total", "Dollars charged, estimates included.", "tenant", "model"),
		held:          counter(r, "bursar_held_usd_total", "Dollars that were held for the calls now settled.", "model"),
		holds:         counter(r, "bursar_holds_total", "Requests for a hold, by the ledger's verdict.", "verdict"),
		estimates:     counter(r, "bursar_estimated_charges_total", "Calls charged at an estimate, for want of reported usage.", "model"),
		estimatedCost: counter(r, "bursar_estimated_cost_usd_total", "Dollars charged as estimates.", "model"),
		overruns:      counter(r, "bursar_overruns_total", "Calls that a provider billed above their hold.", "model"),
		refusals:      counter(r, "bursar_refusals_total", "Work refused at a hard limit.", "tenant", "scope", "type"),
	}
	s.use = newLimitUse(s.tenant)
	r.MustRegister(s.use)
	for _, verdict := range verdicts {
		s.holds.WithLabelValues(verdict)
	}
	for _, name := range names.Models {
		for _, c := range []*prometheus.CounterVec{s.held, s.estimates, s.estimatedCost, s.overruns} {
			c.WithLabelValues(name)
		}
	}
	for _, tenant := range names.Tenants {
		s.tenants[tenant] = true
		s.startAtZero(tenant, names.Models)
	}
	s.startAtZero(other, names.Models)
	return s
}

func (s *spend) startAtZero(tenant string, models []string) {
	for _, kind := range budget.WindowTypes {
		s.refusals.WithLabelValues(tenant, string(budget.Tenant), string(kind))
		s.refusals.WithLabelValues(tenant, string(budget.Total), string(kind))
	}
	for _, name := range models {
		s.cost.WithLabelValues(tenant, name)
		s.tokens.WithLabelValues(tenant, name, "input")
		s.tokens.WithLabelValues(tenant, name, "output")
	}
}

// tenant bounds the label: an admin can name any tenant in a request.
func (s *spend) tenant(name string) string {
	if s.tenants[name] {
		return name
	}
	return other
}

// Settled implements meter.Observer.
func (s *spend) Settled(_ context.Context, settled meter.Settlement) {
	hold, charge := settled.Hold, settled.Charge
	s.use.note(hold.Tenant, hold.Counters, settled.Counters)
	if hold.Tenant == "" || charge.Calls == 0 { // the total's copy of a charge, or no call at all
		return
	}
	tenant := s.tenant(hold.Tenant)
	s.tokens.WithLabelValues(tenant, hold.Model, "input").Add(float64(max(charge.InputTokens, 0)))
	s.tokens.WithLabelValues(tenant, hold.Model, "output").Add(float64(max(charge.OutputTokens, 0)))
	s.cost.WithLabelValues(tenant, hold.Model).Add(dollars(charge.Cost))
	s.held.WithLabelValues(hold.Model).Add(dollars(hold.Charge.Cost))
	if charge.Estimated {
		s.estimates.WithLabelValues(hold.Model).Inc()
		s.estimatedCost.WithLabelValues(hold.Model).Add(dollars(charge.Cost))
	}
	if settled.Overrun != "" {
		s.overruns.WithLabelValues(hold.Model).Inc()
	}
}

// Refused implements meter.Observer.
func (s *spend) Refused(_ context.Context, r *meter.Refusal) {
	s.refusals.WithLabelValues(s.tenant(r.Payer.Tenant), string(r.Scope), string(r.Type)).Inc()
}

// dollars is never negative, which would make a counter panic.
func dollars(n budget.NanoUSD) float64 { return float64(max(n, 0)) / float64(budget.Dollar) }

// Ledger counts holds, and keeps the wait for one out of a turn's overhead.
func (s *spend) Ledger(next meter.Ledger) meter.Ledger { return ledger{next, s.holds} }

type ledger struct {
	meter.Ledger
	holds *prometheus.CounterVec
}

func (l ledger) Hold(ctx context.Context, ask budget.Ask) (budget.Answer, error) {
	began := time.Now()
	answer, err := l.Ledger.Hold(ctx, ask)
	stopwatchOf(ctx).asked(began, answer.Verdict == budget.Wait)
	if verdict, known := verdicts[answer.Verdict]; known && err == nil {
		l.holds.WithLabelValues(verdict).Inc()
	}
	return answer, err
}

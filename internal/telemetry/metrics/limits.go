package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bursar/bursar/internal/budget"
)

// limitUse shows the limits of tenants, and the total, as this replica's last settle left them.
// A plain gauge would go on showing yesterday's use on a replica that has been idle since.
type limitUse struct {
	desc  *prometheus.Desc
	label func(tenant string) string

	mu   sync.Mutex
	last map[limitID]budget.Counter
}

type limitID struct {
	tenant string
	scope  budget.Scope
	kind   budget.Type
}

func newLimitUse(label func(tenant string) string) *limitUse {
	return &limitUse{
		label: label,
		desc: prometheus.NewDesc("bursar_limit_used_ratio", "The used share of a day or month limit, at this replica's last settle.",
			[]string{"tenant", "scope", "type"}, nil),
		last: map[limitID]budget.Counter{},
	}
}

// note takes a hold's counters, and the limited ones among them as its settle left them.
func (u *limitUse) note(tenant string, held, settled []budget.Counter) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, c := range held { // a limit may have been lifted
		if wide(c) {
			delete(u.last, limitID{tenant, c.Scope, c.Type})
		}
	}
	for _, c := range settled {
		if wide(c) && c.Limit > 0 {
			u.last[limitID{tenant, c.Scope, c.Type}] = c
		}
	}
}

func wide(c budget.Counter) bool { return c.Scope == budget.Tenant || c.Scope == budget.Total }

func (u *limitUse) Describe(out chan<- *prometheus.Desc) { out <- u.desc }

func (u *limitUse) Collect(out chan<- prometheus.Metric) {
	for id, ratio := range u.current(time.Now()) {
		out <- prometheus.MustNewConstMetric(u.desc, prometheus.GaugeValue, ratio, id.tenant, string(id.scope), string(id.kind))
	}
}

// current gives tenants that share a label the highest of their ratios, and forgets windows that have ended.
func (u *limitUse) current(now time.Time) map[limitID]float64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	ratios := map[limitID]float64{}
	for id, c := range u.last {
		if !now.Before(c.ResetsAt) {
			delete(u.last, id)
			continue
		}
		if id.scope == budget.Tenant {
			id.tenant = u.label(id.tenant)
		}
		ratios[id] = max(ratios[id], float64(c.Current)/float64(c.Limit))
	}
	return ratios
}

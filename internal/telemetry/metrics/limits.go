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
	desc *prometheus.Desc

	mu   sync.Mutex
	last map[limitID]budget.Counter
}

type limitID struct {
	tenant string
	kind   budget.Type
}

func newLimitUse() *limitUse {
	return &limitUse{
		desc: prometheus.NewDesc("bursar_limit_used_ratio", "The used share of a day or month limit, at this replica's last settle.",
			[]string{"tenant", "scope", "type"}, nil),
		last: map[limitID]budget.Counter{},
	}
}

func (u *limitUse) note(tenant string, counters []budget.Counter) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, c := range counters {
		if c.Scope == budget.Tenant || c.Scope == budget.Total {
			u.last[limitID{tenant, c.Type}] = c
		}
	}
}

func (u *limitUse) Describe(out chan<- *prometheus.Desc) { out <- u.desc }

func (u *limitUse) Collect(out chan<- prometheus.Metric) {
	for _, metric := range u.current(time.Now()) {
		out <- metric
	}
}

func (u *limitUse) current(now time.Time) (metrics []prometheus.Metric) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for id, c := range u.last {
		if c.Limited() && c.Limit > 0 && now.Before(c.ResetsAt) {
			ratio := float64(c.Current) / float64(c.Limit)
			metrics = append(metrics, prometheus.MustNewConstMetric(u.desc, prometheus.GaugeValue, ratio, id.tenant, string(c.Scope), string(c.Type)))
		}
	}
	return metrics
}

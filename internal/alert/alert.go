// Package alert announces that the use of a day or month limit has reached a threshold, once in
// each window over all replicas.
package alert

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"sort"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/pkg/api"
)

const (
	queueSize     = 4096
	claimAttempts = 3
	firstBackoff  = 250 * time.Millisecond
)

// Options says when, and to where, alerts go.
type Options struct {
	Thresholds []int // percentages, ascending
	URL        string
	Secret     string
}

// Claims decides which replica announces a threshold. A repeat with the same token gets the same answer.
type Claims interface {
	ClaimAlert(ctx context.Context, tenant string, c budget.Counter, w budget.Window, percent int, token string) (bool, error)
}

// Announcer is a meter.Observer. It does all its I/O in the background.
type Announcer struct {
	thresholds []int
	claims     Claims
	log        *zap.Logger
	webhook    *webhook // nil without a URL
	abandon    context.CancelFunc
	done       chan struct{}

	mu      sync.Mutex
	handled recent[counterID] // how many of a counter's thresholds are queued or announced
	queue   chan crossing
	closed  bool
}

// counterID names a counter in one window.
type counterID struct {
	tenant   string
	owner    budget.Owner
	kind     budget.Type
	resetsAt int64
}

// crossing is a counter that has reached thresholds[from:to].
type crossing struct {
	tenant   string
	counter  budget.Counter
	window   budget.Window
	from, to int
}

func (x crossing) id() counterID {
	return counterID{x.tenant, x.counter.Owner, x.counter.Type, x.counter.ResetsAt.Unix()}
}

// New starts an announcer. Close it to flush what is queued.
func New(o Options, claims Claims, log *zap.Logger) *Announcer {
	ctx, abandon := context.WithCancel(context.Background())
	a := &Announcer{
		thresholds: o.Thresholds, claims: claims, log: log, abandon: abandon,
		done: make(chan struct{}), queue: make(chan crossing, queueSize),
	}
	if o.URL != "" {
		a.webhook = startWebhook(ctx, o.URL, o.Secret, log)
	}
	go a.work(ctx)
	return a
}

// Settled looks for thresholds in the counters that a settle left.
func (a *Announcer) Settled(ctx context.Context, s meter.Settlement) {
	for _, c := range s.Counters {
		if c.Limited() && c.Current > 0 && c.Type.Windowed() {
			reached := a.count(func(percent int) bool { return c.Current >= (c.Limit*int64(percent)+99)/100 })
			a.notice(crossing{tenant: s.Hold.Tenant, counter: c, window: s.Hold.Window, to: reached})
		}
	}
	if s.Displaced != nil {
		a.Refused(ctx, s.Displaced)
	}
}

// Refused counts a refusal as 100%, because a hard cap is seldom reached exactly.
func (a *Announcer) Refused(_ context.Context, r *meter.Refusal) {
	if !r.Counter.Type.Windowed() || r.ForWantOfPrice() || r.Oversized {
		return
	}
	x := crossing{tenant: r.Payer.Tenant, counter: r.Counter, window: r.Window, to: a.count(func(percent int) bool { return percent <= 100 })}
	if r.Counter.Scope == budget.Total {
		x.tenant = ""
	}
	a.notice(x)
}

func (a *Announcer) count(reached func(percent int) bool) int {
	return sort.Search(len(a.thresholds), func(i int) bool { return !reached(a.thresholds[i]) })
}

// notice queues what is new in a crossing. With the queue full, the counter's next call brings it up again.
func (a *Announcer) notice(x crossing) {
	if x.to == 0 {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if x.from = a.handled.get(x.id()); x.from >= x.to || a.closed {
		return
	}
	select {
	case a.queue <- x:
		a.handled.set(x.id(), x.to)
	default:
	}
}

func (a *Announcer) work(ctx context.Context) {
	defer close(a.done)
	for x := range a.queue {
		for i := x.from; i < x.to && ctx.Err() == nil; i++ {
			if err := a.announce(ctx, x, a.thresholds[i]); err != nil {
				a.log.Warn("an alert is put off until the limit's next use", zap.String("type", string(x.counter.Type)), zap.Error(err))
				a.reopen(x.id(), i)
				break
			}
		}
	}
	if a.webhook != nil {
		a.webhook.flush()
	}
}

func (a *Announcer) reopen(id counterID, from int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.handled.set(id, min(a.handled.get(id), from))
}

func (a *Announcer) announce(ctx context.Context, x crossing, percent int) error {
	var ours bool
	token := rand.Text()
	err := retry(ctx, claimAttempts, func() (again bool, err error) {
		ours, err = a.claims.ClaimAlert(ctx, x.tenant, x.counter, x.window, percent, token)
		return true, err
	})
	if err != nil || !ours {
		return err
	}
	c, unit := x.counter, x.counter.Type.Unit()
	alert := api.Alert{
		Tenant: x.tenant, Type: string(c.Type), Scope: string(c.Scope), ID: c.ID, Threshold: percent,
		Limit: json.Number(unit.Decimal(c.Limit)), Current: json.Number(unit.Decimal(c.Current)),
		EnforcementMode: string(c.Mode), ResetsAt: c.ResetsAt.UTC(),
	}
	a.log.Warn("budget alert", fields(alert)...)
	if a.webhook != nil {
		a.webhook.add(delivery{alert, token})
	}
	return nil
}

func fields(a api.Alert) []zap.Field {
	return []zap.Field{
		zap.String("tenant", a.Tenant), zap.String("type", a.Type), zap.String("scope", a.Scope), zap.String("id", a.ID),
		zap.Int("threshold", a.Threshold), zap.Stringer("limit", a.Limit), zap.Stringer("current", a.Current),
		zap.String("enforcementMode", a.EnforcementMode),
	}
}

// retry tries until it works, trying says not to go on, the attempts are used or ctx ends.
func retry(ctx context.Context, attempts int, try func() (again bool, err error)) error {
	for backoff := firstBackoff; ; backoff *= 4 {
		again, err := try()
		if attempts--; err == nil || !again || attempts == 0 {
			return err
		}
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
			return err
		}
	}
}

// Close announces and delivers what is queued, and gives up when ctx ends.
func (a *Announcer) Close(ctx context.Context) {
	a.mu.Lock()
	a.closed = true
	close(a.queue)
	a.mu.Unlock()
	defer a.abandon()
	defer context.AfterFunc(ctx, a.abandon)()
	<-a.done
}

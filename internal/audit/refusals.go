package audit

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/meter"
)

const (
	maxQueued = 4096
	batchSize = 256
	// flushPatience keeps a Redis that is away from delaying a reader's 503, or the exit.
	flushPatience = 500 * time.Millisecond
)

// Refused notes a refusal at a hard limit.
func (l *Log) Refused(_ context.Context, r *meter.Refusal) { l.Refuse(r.Payer, r.Detail()) }

// Settled is of no interest to the log.
func (*Log) Settled(context.Context, meter.Settlement) {}

// Refuse never waits: when refusals come faster than Redis takes them, some are only counted.
func (l *Log) Refuse(payer budget.Payer, why string) {
	select {
	case l.queue <- l.stamp(Entry{Action: Refusal, Tenant: payer.Tenant, Key: payer.Key, User: payer.User, Session: payer.Session, Detail: why}):
	default:
		l.dropped.Add(1)
	}
}

// Close stores the refusals that are waiting.
func (l *Log) Close() error {
	l.flush()
	l.stop()
	<-l.stopped
	return nil
}

// flush waits, for a moment at most, until this replica's refusals so far are stored.
func (l *Log) flush() {
	done, tooLate := make(chan struct{}), time.After(flushPatience)
	select {
	case l.flushes <- done:
		select {
		case <-done:
		case <-tooLate:
		}
	case <-tooLate:
	}
}

func (l *Log) writeRefusals(ctx context.Context) {
	defer close(l.stopped)
	for ctx.Err() == nil {
		select {
		case first := <-l.queue:
			l.write(ctx, first)
		case done := <-l.flushes:
			l.write(ctx)
			close(done)
		case <-ctx.Done():
		}
	}
}

// write stores entries and all that are queued, so the batches grow with the load.
func (l *Log) write(ctx context.Context, entries ...Entry) {
	for range len(l.queue) {
		entries = append(entries, <-l.queue)
	}
	byTenant := map[string][]Entry{}
	for _, e := range entries {
		byTenant[e.Tenant] = append(byTenant[e.Tenant], e)
	}
	lost := l.dropped.Swap(0)
	var failure error
	for tenant, list := range byTenant {
		var err error
		for batch := range slices.Chunk(list, batchSize) {
			if err == nil && ctx.Err() == nil {
				if err = l.store.Append(ctx, tenant, Refusals, batch); err == nil {
					continue
				}
				failure = err
			}
			lost += int64(len(batch))
		}
	}
	if lost > 0 {
		l.log.Warn("refusals are missing from the audit log", zap.Int64("count", lost), zap.Error(failure))
	}
}

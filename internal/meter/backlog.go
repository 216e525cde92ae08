package meter

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/telemetry/logs"
)

const (
	backlogSize  = 32768
	backlogRetry = 100 * time.Millisecond
	// backlogLife is within the life of a settle's tombstone, so that no retry is charged twice.
	backlogLife = 9 * time.Minute
)

// backlog retries the settles that Redis did not take. Dropping one is safe: its hold stays charged
// in full, as an estimate.
type backlog struct {
	record  func(context.Context, Settlement) ([]budget.Counter, error)
	queue   chan *owed
	closing chan struct{}
	abandon chan struct{}
	done    chan struct{}
}

type owed struct {
	Settlement
	log   *zap.Logger
	since time.Time
}

func newBacklog(record func(context.Context, Settlement) ([]budget.Counter, error)) *backlog {
	b := &backlog{record: record, queue: make(chan *owed, backlogSize), closing: make(chan struct{}), abandon: make(chan struct{}), done: make(chan struct{})}
	go b.work()
	return b
}

func (b *backlog) add(ctx context.Context, s Settlement) {
	b.push(&owed{Settlement: s, log: logs.From(ctx), since: time.Now()})
}

func (b *backlog) push(o *owed) {
	select {
	case b.queue <- o:
	default:
		o.drop()
	}
}

func (b *backlog) work() {
	defer close(b.done)
	for {
		select {
		case o := <-b.queue:
			b.try(o)
		case <-b.closing:
			if len(b.queue) == 0 {
				return
			}
		}
	}
}

// try puts a failure at the back, so that one dead shard does not hold up the others' settles.
func (b *backlog) try(o *owed) {
	select {
	case <-b.abandon:
		o.drop()
		return
	default:
	}
	if time.Since(o.since) > backlogLife {
		o.drop()
	} else if _, err := b.record(logs.Into(context.Background(), o.log), o.Settlement); err != nil {
		b.push(o)
		time.Sleep(backlogRetry)
	}
}

func (o *owed) drop() {
	o.log.Error("a settle was given up; its hold, if it arrived, stays charged as an estimate",
		zap.String("hold", o.Hold.ID), zap.Stringer("cost", o.Charge.Cost))
}

func (b *backlog) close(ctx context.Context) {
	close(b.closing)
	defer context.AfterFunc(ctx, func() { close(b.abandon) })()
	<-b.done
}

package conn

import (
	"context"
	"sync"

	"github.com/redis/go-redis/v9"
)

const (
	// lanes is how many round trips a replica has under way. With two, one is being filled while
	// Redis works on the other; more only make the batches smaller.
	lanes    = 2
	maxBatch = 128
)

// batcher joins the scripts that arrive while every lane is busy into one pipeline, which saves most
// of the system calls on both sides. A script that finds a lane free is sent at once.
type batcher struct {
	client redis.UniversalClient

	mu      sync.Mutex
	busy    int
	waiting []parcel
}

// parcel is one caller's commands.
type parcel struct {
	ctx  context.Context
	cmds []redis.Cmder
	done chan struct{}
}

// send leaves each command's result in it. After an error, the commands must not be read.
func (b *batcher) send(ctx context.Context, cmds []redis.Cmder) error {
	b.mu.Lock()
	if b.busy < lanes {
		b.busy++
		b.mu.Unlock()
		exchange(ctx, b.client, cmds)
		if batch := b.take(); batch != nil {
			go b.drain(batch)
		}
		return nil
	}
	p := parcel{ctx, cmds, make(chan struct{})}
	b.waiting = append(b.waiting, p)
	b.mu.Unlock()
	select {
	case <-p.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// take returns a lane's next batch, or frees the lane. It leaves out callers who have given up.
func (b *batcher) take() (batch []parcel) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.waiting) > 0 && len(batch) < maxBatch {
		if p := b.waiting[0]; p.ctx.Err() == nil {
			batch = append(batch, p)
		}
		b.waiting[0], b.waiting = parcel{}, b.waiting[1:]
	}
	if batch == nil {
		b.busy--
	}
	return batch
}

func (b *batcher) drain(batch []parcel) {
	for ; batch != nil; batch = b.take() {
		cmds := make([]redis.Cmder, 0, 2*len(batch))
		for _, p := range batch {
			cmds = append(cmds, p.cmds...)
		}
		exchange(batch[len(batch)-1].ctx, b.client, cmds) // the newest has the latest deadline
		for _, p := range batch {
			close(p.done)
		}
	}
}

// exchange is one round trip to each node that the commands are for. They hold their own errors.
func exchange(ctx context.Context, client redis.UniversalClient, cmds []redis.Cmder) {
	if len(cmds) == 1 {
		_ = client.Process(ctx, cmds[0])
		return
	}
	pipe := client.Pipeline()
	_ = pipe.BatchProcess(ctx, cmds...)
	_, _ = pipe.Exec(ctx)
}

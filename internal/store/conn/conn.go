// Package conn is the connection to Redis, whatever its topology, and the one way to run a script on it.
package conn

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/store/keyspace"
	"github.com/bursar/bursar/pkg/api"
)

const (
	// patience bounds one operation with its resends, so that a 503 comes within five seconds.
	patience = 4 * time.Second
	// replyTimeout is when a silent connection is dropped and the command sent again.
	replyTimeout = 2 * time.Second
	// driftTolerance keeps network delay from being taken for a difference between clocks.
	driftTolerance = 100 * time.Millisecond
)

// Conn is shared by all the stores.
type Conn struct {
	Keys keyspace.Space

	client       redis.UniversalClient
	batcher      batcher
	waitReplicas int
	clockOffset  atomic.Int64
	wakes        wakes
	errands      chan errand

	embedded     bool
	stopEmbedded func()
	stop         context.CancelFunc
	background   sync.WaitGroup
}

// Open does not wait for Redis: until it answers, operations fail as unavailable.
func Open(settings config.Redis) (*Conn, error) {
	c := &Conn{
		Keys: keyspace.Space(settings.Prefix), waitReplicas: settings.WaitReplicas, embedded: settings.Embedded(),
		wakes: wakes{watchers: map[string][]*func(){}}, errands: make(chan errand, laterSize), stopEmbedded: func() {},
	}
	var err error
	if c.embedded {
		if settings, c.stopEmbedded, err = startEmbedded(settings); err != nil {
			return nil, err
		}
	}
	if c.client, err = newClient(settings); err != nil {
		c.stopEmbedded()
		return nil, err
	}
	c.batcher.client = c.client
	var ctx context.Context
	ctx, c.stop = context.WithCancel(context.Background())
	c.background.Go(func() { c.listenForWakes(ctx) })
	c.background.Go(func() { c.runErrands(ctx) })
	return c, nil
}

// Close ends the subscription, the connections and the embedded Redis.
func (c *Conn) Close() error {
	defer c.stopEmbedded()
	defer c.background.Wait()
	c.stop()
	return c.client.Close()
}

// Do runs plain commands. They are bounded in time but outlive ctx, so that a caller who hangs up
// leaves no write in doubt. Any error but redis.Nil comes back as unavailable.
func (c *Conn) Do(ctx context.Context, commands func(context.Context, redis.Cmdable) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if err := commands(ctx, c.client); err != nil && !errors.Is(err, redis.Nil) {
		return Unavailable(err)
	}
	return nil
}

// Pipeline sends commands in one round trip, like Do.
func (c *Conn) Pipeline(ctx context.Context, queue func(context.Context, redis.Pipeliner)) error {
	return c.Do(ctx, func(ctx context.Context, r redis.Cmdable) error {
		pipe := r.Pipeline()
		queue(ctx, pipe)
		cmds, _ := pipe.Exec(ctx)
		for _, cmd := range cmds {
			if err := cmd.Err(); err != nil && !errors.Is(err, redis.Nil) {
				return err
			}
		}
		return nil
	})
}

// Unavailable is the error of a command that Redis did not carry out.
func Unavailable(cause error) error {
	message := "Redis is not available; try again shortly"
	switch {
	case redis.HasErrorPrefix(cause, "OOM"):
		message = "Redis is out of memory; delete sessions or give it more"
	case redis.HasErrorPrefix(cause, "READONLY"):
		message = "Redis is read-only, as in a failover; try again shortly"
	case errors.Is(cause, errUnconfirmed):
		message = "too few of Redis's replicas confirmed a write (redis.waitReplicas); try again shortly"
	}
	return &fault.Error{Code: api.CodeUnavailable, Message: message, Cause: cause}
}

// Now is the time on Redis's clock, as far as this replica knows it.
func (c *Conn) Now() time.Time { return time.Now().Add(time.Duration(c.clockOffset.Load())) }

// SetClock corrects Now by a time that Redis has just reported.
func (c *Conn) SetClock(reported time.Time) {
	if c.Now().Sub(reported).Abs() > driftTolerance {
		c.clockOffset.Store(int64(time.Until(reported)))
	}
}

package app

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/store/conn"
	"github.com/bursar/bursar/pkg/api"
)

const (
	redisRetry = 250 * time.Millisecond
	// reminder is how often the wait is logged: its cause can change, say from a time-out to a wrong password.
	reminder = 5 * time.Second
)

// readiness says whether Redis answers, and has been seen not to evict budget counters.
type readiness struct {
	redis  *conn.Conn
	log    *zap.Logger
	vetted atomic.Bool
}

func (r *readiness) check(ctx context.Context) error {
	if err := r.redis.Ping(ctx); err != nil || r.vetted.Load() {
		return err
	}
	err := r.redis.CheckEviction(ctx)
	if err != nil && !conn.IsWarning(err) {
		return &fault.Error{Code: api.CodeUnavailable, Message: "Redis is not fit to use", Cause: err}
	}
	if first := !r.vetted.Swap(true); first && err != nil {
		r.log.Warn(err.Error())
	}
	return nil
}

// await returns once Redis is ready or ctx has ended, or with an error if Redis never will be.
func (r *readiness) await(ctx context.Context) error {
	for logged := (time.Time{}); ; {
		err := r.check(ctx)
		if eviction, ok := errors.AsType[*conn.EvictionError](err); ok {
			return eviction
		}
		if err == nil {
			r.log.Info("ready")
			return nil
		}
		if time.Since(logged) >= reminder {
			logged = time.Now()
			r.log.Warn("waiting for Redis", zap.Error(err))
		}
		select {
		case <-time.After(redisRetry):
		case <-ctx.Done():
			return nil
		}
	}
}

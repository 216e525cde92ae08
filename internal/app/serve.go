package app

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"
)

const (
	// lastWrites is how long stopped turns, then replies, then settles get to be written.
	lastWrites     = 3500 * time.Millisecond
	maxHeaderBytes = 64 << 10
)

// Serve answers requests until ctx ends. Then readiness fails, running turns finish or are left
// resumable, holds are settled, and Redis is closed last.
func (a *App) Serve(ctx context.Context, listener net.Listener) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	server := a.newServer(a.handler)
	go func() { fail(fatal{server.Serve(listener)}) }()
	a.log.Info("listening", zap.Stringer("addr", listener.Addr()))

	if err := a.ready.await(ctx); err != nil {
		fail(fatal{err})
	}
	<-ctx.Done()
	cause, _ := errors.AsType[fatal](context.Cause(ctx))

	a.log.Info("draining", zap.Duration("timeout", a.config.DrainTimeout))
	a.drainTurns()
	within(lastWrites, func(ctx context.Context) {
		if server.Shutdown(ctx) != nil {
			_ = server.Close() // only slow clients are left
		}
	})
	within(lastWrites, a.meter.Close)
	defer a.log.Info("stopped")
	return errors.Join(cause.error, a.close())
}

// drainTurns does not wait for ever for a turn that keeps trying to store its answer in an absent Redis.
func (a *App) drainTurns() {
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		within(a.config.DrainTimeout, a.runner.Drain)
	}()
	select {
	case <-drained:
	case <-time.After(a.config.DrainTimeout + lastWrites):
		a.log.Warn("some turns could not be stored; their leases are left to expire")
	}
}

// fatal tells a failure from a request to stop.
type fatal struct{ error }

func (a *App) newServer(handler http.Handler) *http.Server {
	errorLog, _ := zap.NewStdLogAt(a.log, zap.WarnLevel) // fails only for an unknown level
	return &http.Server{
		Handler:        handler,
		ReadTimeout:    a.config.HTTP.ReadTimeout,
		IdleTimeout:    15 * time.Minute, // above that of load balancers, so that they close first
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       errorLog,
	}
}

func within(d time.Duration, work func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	work(ctx)
}

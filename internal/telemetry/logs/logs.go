// Package logs carries a logger in a context, so that every line has the IDs of the work it is about.
package logs

import (
	"context"

	"go.uber.org/zap"
)

type key struct{}

// Into returns a context that carries log.
func Into(ctx context.Context, log *zap.Logger) context.Context {
	return context.WithValue(ctx, key{}, log)
}

// With adds fields to the context's logger. They are encoded only if a line is written.
func With(ctx context.Context, fields ...zap.Field) context.Context {
	return Into(ctx, From(ctx).WithLazy(fields...))
}

// From returns the context's logger, or one that discards.
func From(ctx context.Context) *zap.Logger {
	if log, ok := ctx.Value(key{}).(*zap.Logger); ok {
		return log
	}
	return zap.NewNop()
}

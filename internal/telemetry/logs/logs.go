// Package logs carries a logger in a context, so that every line has the IDs of the work it is about.
package logs

import (
	"context"
	"slices"

	"go.uber.org/zap"
)

type key struct{}

// scope keeps fields apart from their logger, since most requests write one line or none.
type scope struct {
	log    *zap.Logger
	fields []zap.Field
}

var discard = &scope{log: zap.NewNop()}

// Into returns a context that carries log, with more fields.
func Into(ctx context.Context, log *zap.Logger, fields ...zap.Field) context.Context {
	return context.WithValue(ctx, key{}, &scope{log, fields})
}

// With adds fields to the context's logger. They are encoded only if a line is written.
func With(ctx context.Context, fields ...zap.Field) context.Context {
	s := scopeOf(ctx)
	return Into(ctx, s.log, slices.Concat(s.fields, fields)...)
}

// From returns the context's logger, or one that discards.
func From(ctx context.Context) *zap.Logger {
	s := scopeOf(ctx)
	return s.log.WithLazy(s.fields...)
}

func scopeOf(ctx context.Context) *scope {
	if s, ok := ctx.Value(key{}).(*scope); ok {
		return s
	}
	return discard
}

package access

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/audit"
	"github.com/bursar/bursar/internal/store/conn"
)

// A log is a sorted set and not a Redis stream, whose entries cannot be rewritten when a user is
// erased. All scores are 0 and each entry's JSON starts with its ID, so text order is time order.

const day = 24 * time.Hour

// upToID is the start of an entry's JSON.
func upToID(id audit.ID) string { return `{"id":"` + string(id) }

// log returns a log's key, and how long it is kept after its last entry.
func (s *Store) log(tenant string, kind audit.Kind) (string, time.Duration) {
	if kind == audit.Refusals {
		return s.conn.Keys.Tenant(tenant).AuditRefusals(), 30 * day
	}
	return s.conn.Keys.Tenant(tenant).AuditActions(), 400 * day
}

// Append adds those entries whose IDs are not in the log yet.
func (s *Store) Append(ctx context.Context, tenant string, kind audit.Kind, entries []audit.Entry) error {
	key, ttl := s.log(tenant, kind)
	args := []any{audit.MaxEntries, int64(ttl.Seconds())}
	for _, e := range entries {
		args = append(args, upToID(e.ID), conn.Encode(e))
	}
	_, err := s.conn.Run(ctx, conn.Call{Script: appendScript, Keys: []string{key}, Args: args})
	return err
}

// Scan shows visit the entries before an ID, or for "" all, newest first, until it returns false.
func (s *Store) Scan(ctx context.Context, tenant string, kind audit.Kind, before audit.ID, visit func(audit.Entry) bool) error {
	key, _ := s.log(tenant, kind)
	return s.scan(ctx, key, before, func(e audit.Entry, _ string) bool { return visit(e) })
}

func (s *Store) scan(ctx context.Context, key string, before audit.ID, visit func(e audit.Entry, stored string) bool) error {
	for ctx.Err() == nil {
		span := &redis.ZRangeBy{Min: "-", Max: "+", Count: pageSize}
		if before != "" {
			span.Max = "(" + upToID(before)
		}
		var page []string
		err := s.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) (err error) {
			page, err = r.ZRevRangeByLex(ctx, key, span).Result()
			return err
		})
		if err != nil {
			return err
		}
		for _, stored := range page {
			e, err := conn.Decode[audit.Entry](stored)
			if err != nil || !visit(e, stored) {
				return err
			}
			before = e.ID
		}
		if len(page) < pageSize {
			return nil
		}
	}
	return ctx.Err()
}

// Anonymise rewrites a user's entries without the user.
func (s *Store) Anonymise(ctx context.Context, tenant string, kind audit.Kind, user string) error {
	key, _ := s.log(tenant, kind)
	var pairs []any
	err := s.scan(ctx, key, "", func(e audit.Entry, stored string) bool {
		if e.User == user {
			pairs = append(pairs, stored, conn.Encode(e.Anonymous()))
		}
		return true
	})
	for batch := range slices.Chunk(pairs, 2*pageSize) {
		if err == nil {
			_, err = s.conn.Run(ctx, conn.Call{Script: rewriteScript, Keys: []string{key}, Args: batch})
		}
	}
	return err
}

// Claim ties an Idempotency-Key to a request for a day, and returns the first request that it was tied to.
func (s *Store) Claim(ctx context.Context, tenant, idempotencyKey string, r audit.Request) (audit.Request, error) {
	key := s.conn.Keys.Tenant(tenant).AuditRequest(idempotencyKey)
	var first *redis.StringCmd
	// Reading it back gives the right answer even if the SET was sent twice.
	err := s.conn.Pipeline(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
		pipe.SetArgs(ctx, key, conn.Encode(r), redis.SetArgs{Mode: "NX", TTL: day})
		first = pipe.Get(ctx, key)
	})
	if err != nil {
		return audit.Request{}, err
	}
	return conn.Decode[audit.Request](first.Val())
}

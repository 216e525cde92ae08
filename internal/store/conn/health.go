package conn

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Ping reports whether Redis answers.
func (c *Conn) Ping(ctx context.Context) error {
	return c.Do(ctx, func(ctx context.Context, r redis.Cmdable) error {
		now, err := r.Time(ctx).Result()
		if err == nil {
			c.SetClock(now)
		}
		return err
	})
}

// EvictionError says that Redis may delete budget counters to make room.
type EvictionError struct {
	Policy string
	// Latent is set while Redis has no memory limit, and so evicts nothing yet.
	Latent bool
}

func (e *EvictionError) Error() string {
	return fmt.Sprintf("Redis has maxmemory-policy %s, which at its memory limit evicts budget counters and so lifts caps; set it to noeviction", e.Policy)
}

// CheckEviction returns an *EvictionError if any primary evicts keys. It reads INFO, since hosted
// services turn CONFIG off; a Redis that will not say passes.
func (c *Conn) CheckEviction(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if cluster, ok := c.client.(*redis.ClusterClient); ok {
		return cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error { return checkEviction(ctx, node) })
	}
	return checkEviction(ctx, c.client)
}

func checkEviction(ctx context.Context, node redis.Cmdable) error {
	info, err := node.Info(ctx, "memory").Result()
	if _, declined := errors.AsType[redis.Error](err); declined {
		return nil
	} else if err != nil {
		return err
	}
	field := func(name string) string {
		_, rest, _ := strings.Cut(info, "\n"+name+":")
		value, _, _ := strings.Cut(rest, "\r")
		return value
	}
	if policy := field("maxmemory_policy"); policy != "" && policy != "noeviction" {
		return &EvictionError{Policy: policy, Latent: field("maxmemory") == "0"}
	}
	return nil
}

package conn

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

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

// ErrPolicyHidden is from a Redis that will not say whether it evicts keys.
var ErrPolicyHidden = errors.New("the maxmemory-policy of Redis could not be read; make sure that it is noeviction, or caps may be lifted")

// CheckEviction returns an *EvictionError if any primary evicts keys. It reads INFO, since hosted
// services turn CONFIG off.
func (c *Conn) CheckEviction(ctx context.Context) error {
	if c.embedded {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cluster, ok := c.client.(*redis.ClusterClient)
	if !ok {
		return checkEviction(ctx, c.client)
	}
	// One primary's warning must not hide another's fault.
	var warning atomic.Pointer[error]
	err := cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error {
		err := checkEviction(ctx, node)
		if IsWarning(err) {
			warning.Store(&err)
			return nil
		}
		return err
	})
	if err == nil && warning.Load() != nil {
		return *warning.Load()
	}
	return err
}

// IsWarning reports whether an error of CheckEviction leaves Redis fit to use.
func IsWarning(err error) bool {
	eviction, ok := errors.AsType[*EvictionError](err)
	return ok && eviction.Latent || errors.Is(err, ErrPolicyHidden)
}

func checkEviction(ctx context.Context, node redis.Cmdable) error {
	info, err := node.Info(ctx, "memory").Result()
	if _, declined := errors.AsType[redis.Error](err); declined {
		return ErrPolicyHidden
	} else if err != nil {
		return err
	}
	field := func(name string) string {
		_, rest, _ := strings.Cut(info, "\n"+name+":")
		value, _, _ := strings.Cut(rest, "\r")
		return value
	}
	switch policy := field("maxmemory_policy"); policy {
	case "noeviction":
		return nil
	case "":
		return ErrPolicyHidden
	default:
		return &EvictionError{Policy: policy, Latent: field("maxmemory") == "0"}
	}
}

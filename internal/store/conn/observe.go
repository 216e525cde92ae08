package conn

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// Observe reports each round trip, with its resends, under the name of its first command. Call it
// before the stores are used.
func (c *Conn) Observe(report func(command string, took time.Duration, failed bool)) {
	c.client.AddHook(timing(report))
}

type timing func(command string, took time.Duration, failed bool)

func (timing) DialHook(next redis.DialHook) redis.DialHook { return next }

func (report timing) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		began := time.Now()
		err := next(ctx, cmd)
		report.ended(cmd, began, err)
		return err
	}
}

func (report timing) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		began := time.Now()
		err := next(ctx, cmds)
		if len(cmds) > 0 {
			report.ended(cmds[0], began, err)
		}
		return err
	}
}

func (report timing) ended(cmd redis.Cmder, began time.Time, err error) {
	switch name := cmd.Name(); name {
	case "hello", "auth", "select", "client", "info": // handshakes and probes, which a healthy Redis may decline
	default:
		report(name, time.Since(began), err != nil && !errors.Is(err, redis.Nil) && !redis.HasErrorPrefix(err, "NOSCRIPT"))
	}
}

// Memory is what one primary says of its memory, in bytes. Max is 0 when it has no limit.
type Memory struct {
	Node      string // its address in a cluster, and otherwise "primary"
	Used, Max int64
}

// Memory asks every primary for INFO memory, and leaves out those that will not say.
func (c *Conn) Memory(ctx context.Context) (all []Memory, err error) {
	var mu sync.Mutex
	ask := func(ctx context.Context, name string, node redis.Cmdable) error {
		info, err := node.Info(ctx, "memory").Result()
		if _, declined := errors.AsType[redis.Error](err); declined {
			return node.Ping(ctx).Err()
		}
		if used, ok := infoNumber(info, "used_memory"); ok {
			limit, _ := infoNumber(info, "maxmemory")
			mu.Lock()
			defer mu.Unlock()
			all = append(all, Memory{Node: name, Used: used, Max: limit})
		}
		return err
	}
	if cluster, ok := c.client.(*redis.ClusterClient); ok {
		err = cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error { return ask(ctx, node.Options().Addr, node) })
	} else {
		err = ask(ctx, "primary", c.client)
	}
	return all, err
}

func infoNumber(info, name string) (int64, bool) {
	_, rest, _ := strings.Cut(info, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	n, err := strconv.ParseInt(value, 10, 64)
	return n, err == nil
}

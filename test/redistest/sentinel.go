package redistest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// awaitSentinel waits until the sentinel knows that every replica is fit to be promoted.
func (s *Server) awaitSentinel() error {
	return await("the sentinel to see the replicas", func(ctx context.Context) error {
		cmd := redis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "REPLICAS", masterName)
		if err := s.sentinel.admin.Process(ctx, cmd); err != nil {
			return err
		}
		fit := slices.DeleteFunc(slices.Clone(cmd.Val()), func(replica map[string]string) bool {
			return replica["flags"] != "slave" || replica["master-link-status"] != "ok"
		})
		if len(fit) != s.opts.Replicas {
			return fmt.Errorf("it sees %v", cmd.Val())
		}
		return nil
	})
}

// sentinelPromotes has the sentinel replace a dead primary now, and returns the node that it chose.
func (s *Server) sentinelPromotes(dead *node) (heir *node, err error) {
	err = await("a failover to start", func(ctx context.Context) error {
		return s.sentinel.admin.Do(ctx, "SENTINEL", "FAILOVER", masterName).Err()
	})
	if err != nil {
		return nil, err
	}
	// The sentinel announces the heir before the failover ends, and rewrites its own view after.
	err = await("the sentinel to promote a replica", func(ctx context.Context) error {
		cmd := redis.NewMapStringStringCmd(ctx, "SENTINEL", "MASTER", masterName)
		if err := s.sentinel.admin.Process(ctx, cmd); err != nil {
			return err
		}
		for _, n := range s.nodes {
			if n != dead && strconv.Itoa(n.publicPort) == cmd.Val()["port"] {
				heir = n
				return nil
			}
		}
		return errors.New("it still names the dead primary")
	})
	return heir, err
}

package redistest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

const slotCount = 16384

func (s *Server) formCluster() (err error) {
	ctx := context.Background()
	primaries := len(s.Primaries())
	for i, n := range s.nodes {
		if n.id, err = n.admin.Do(ctx, "CLUSTER", "MYID").Text(); err != nil {
			return err
		}
		if err := n.admin.Do(ctx, "CLUSTER", "SET-CONFIG-EPOCH", i+1).Err(); err != nil {
			return err
		}
		if n.primary == nil {
			if err := n.admin.ClusterAddSlotsRange(ctx, i*slotCount/primaries, (i+1)*slotCount/primaries-1).Err(); err != nil {
				return err
			}
		}
	}
	return await("the nodes to meet", func(ctx context.Context) error {
		s.gossip(ctx)
		for _, n := range s.nodes[primaries:] {
			if err := n.admin.ClusterReplicate(ctx, n.primary.id).Err(); err != nil {
				return err
			}
		}
		return nil
	})
}

// gossip makes every node tell every other what it knows now, which left alone takes many seconds.
func (s *Server) gossip(ctx context.Context) {
	for _, from := range s.nodes {
		for _, to := range s.nodes {
			if from != to && from.running && to.running {
				from.admin.Do(ctx, "CLUSTER", "MEET", "127.0.0.1", to.publicPort, to.busPort)
			}
		}
	}
}

// awaitCluster waits until every node is in service and has the same, true, picture of the cluster.
func (s *Server) awaitCluster() error {
	var roles []string
	for _, n := range s.nodes {
		primaryID := "-"
		if n.primary != nil {
			primaryID = n.primary.id
		}
		roles = append(roles, n.id+" "+primaryID)
	}
	slices.Sort(roles)
	err := await("the cluster to agree", func(ctx context.Context) error {
		var first []string
		for _, n := range s.nodes {
			seen, slots, err := picture(ctx, n)
			if err != nil {
				return err
			}
			if first == nil {
				first = slots
			}
			if !slices.Equal(seen, roles) || !slices.Equal(slots, first) {
				s.gossip(ctx)
				return fmt.Errorf("node %d sees %v with slots %v, not %v with %v", n.port, seen, slots, roles, first)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return await("the cluster to serve", func(ctx context.Context) error {
		for _, n := range s.nodes {
			if info, err := n.admin.ClusterInfo(ctx).Result(); field(info, "cluster_state") != "ok" {
				return errors.Join(err, fmt.Errorf("node %d says %s", n.port, info))
			}
		}
		return nil
	})
}

// picture is whom each node follows and which slots it has, as n sees it.
func picture(ctx context.Context, n *node) (roles, slots []string, err error) {
	text, err := n.admin.ClusterNodes(ctx).Result()
	for _, line := range slices.Sorted(strings.Lines(text)) {
		// ID, address, flags, primary, ping, pong, epoch, link, slots…
		if f := strings.Fields(line); len(f) >= 8 && !strings.Contains(f[2], "handshake") {
			roles = append(roles, f[0]+" "+f[3])
			slots = append(slots, strings.Join(f[8:], ","))
		}
	}
	return roles, slots, err
}

// owner returns the primary that serves a key: the one that does not answer MOVED.
func (s *Server) owner(ctx context.Context, key string) (*node, error) {
	for _, n := range s.nodes {
		if n.primary == nil && n.admin.Exists(ctx, key).Err() == nil {
			return n, nil
		}
	}
	return nil, fmt.Errorf("no node serves the key %q", key)
}

// moveSlot reshards as redis-cli does, but one key at a time, so that clients meet ASK and TRYAGAIN.
func (s *Server) moveSlot(ctx context.Context, key string) error {
	from, err := s.owner(ctx, key)
	if err != nil {
		return err
	}
	slot, err := from.admin.ClusterKeySlot(ctx, key).Result()
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return n == from || n.primary != nil })
	to := others[0]
	setSlot := func(n *node, state, id string) error {
		return n.admin.Do(ctx, "CLUSTER", "SETSLOT", slot, state, id).Err()
	}
	if err := errors.Join(setSlot(to, "IMPORTING", from.id), setSlot(from, "MIGRATING", to.id)); err != nil {
		return err
	}
	for {
		keys, err := from.admin.ClusterGetKeysInSlot(ctx, int(slot), 1).Result()
		if err != nil {
			return err
		}
		if len(keys) == 0 {
			break
		}
		args := []any{"MIGRATE", "127.0.0.1", strconv.Itoa(to.port), keys[0], 0, patience.Milliseconds()}
		if password := s.adminPassword(); password != "" {
			args = append(args, "AUTH", password)
		}
		if err := from.admin.Do(ctx, args...).Err(); err != nil {
			return err
		}
	}
	if err := errors.Join(setSlot(to, "NODE", to.id), setSlot(from, "NODE", to.id)); err != nil {
		return err
	}
	return s.awaitCluster()
}

// refresh tells our own client that the cluster changed; it would retry a dead node otherwise.
func (s *Server) refresh(ctx context.Context) {
	if client, ok := s.client.(*redis.ClusterClient); ok {
		client.ReloadState(ctx)
	}
}

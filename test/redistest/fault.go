package redistest

import (
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Stop kills every node that holds data, as a crash would. A sentinel stays up.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	s.eachNode(t, s.kill)
}

// Restart brings the nodes back on their ports with their data, stopping them first if they run.
// It returns once they serve. Their script caches are empty.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop(t)
	s.eachNode(t, s.launch)
	check(t, s.awaitData())
}

// Pause freezes every node that holds data: connections stay open, and nothing is answered.
func (s *Server) Pause(t testing.TB) {
	t.Helper()
	s.eachNode(t, func(n *node) error { return s.host.pause(n) })
}

// Resume ends a Pause. Commands that were sent meanwhile run now.
func (s *Server) Resume(t testing.TB) {
	t.Helper()
	s.eachNode(t, func(n *node) error { return s.host.resume(n) })
}

// PauseReplicas freezes the replicas alone, so that primaries take writes which nobody confirms.
// Resume ends it.
func (s *Server) PauseReplicas(t testing.TB) {
	t.Helper()
	s.eachNode(t, func(n *node) error {
		if n.primary == nil {
			return nil
		}
		return s.host.pause(n)
	})
}

// FlushScripts empties every node's script cache.
func (s *Server) FlushScripts(t testing.TB) {
	t.Helper()
	s.mustBePrivate(t)
	for _, n := range s.nodes {
		require.NoError(t, n.admin.ScriptFlush(t.Context()).Err())
	}
}

// Failover kills the primary that serves key (under Sentinel any key will do) and has a replica
// promoted at once. It returns when the old primary has rejoined as a replica and caught up.
func (s *Server) Failover(t testing.TB, key string) {
	t.Helper()
	s.mustBePrivate(t)
	s.NeedReal(t)
	require.True(t, s.sentinel != nil || s.clustered() && s.opts.Replicas > 0, "Failover needs Sentinel, or a cluster with Replicas")
	check(t, s.failover(t.Context(), key))
}

// MoveSlot moves the slot of key, with all its keys, to another primary of a Cluster.
func (s *Server) MoveSlot(t testing.TB, key string) {
	t.Helper()
	s.mustBePrivate(t)
	require.Equal(t, Cluster, s.opts.Topology, "MoveSlot needs several primaries")
	check(t, s.moveSlot(t.Context(), key))
}

func (s *Server) mustBePrivate(t testing.TB) {
	t.Helper()
	require.True(t, s.private, "other tests use the shared server: break one from redistest.Start")
}

func (s *Server) eachNode(t testing.TB, do func(*node) error) {
	t.Helper()
	s.mustBePrivate(t)
	s.NeedReal(t)
	for _, n := range s.nodes {
		check(t, do(n))
	}
}

func (s *Server) failover(ctx context.Context, key string) error {
	old, err := s.owner(ctx, key)
	if err != nil {
		return err
	}
	promote := s.takeOver
	if s.sentinel != nil {
		promote = s.sentinelPromotes
		if err := s.awaitSentinel(); err != nil {
			return err
		}
	}
	if err := s.kill(old); err != nil {
		return err
	}
	heir, err := promote(old)
	if err != nil {
		return err
	}
	for _, n := range s.nodes {
		if n == old || n.primary == old {
			n.primary = heir
		}
	}
	heir.primary = nil
	s.refresh(ctx)
	if err := s.launch(old); err != nil {
		return err
	}
	return s.awaitData()
}

// takeOver promotes the replica that has most of a dead primary's writes, as an election would.
func (s *Server) takeOver(dead *node) (heir *node, err error) {
	ctx := context.Background()
	best := int64(-1)
	for _, n := range s.nodes {
		if n.primary != dead {
			continue
		}
		info, err := n.admin.Info(ctx, "replication").Result()
		offset, parseErr := strconv.ParseInt(field(info, "slave_repl_offset"), 10, 64)
		if err := errors.Join(err, parseErr); err != nil {
			return nil, err
		}
		if offset > best {
			heir, best = n, offset
		}
	}
	return heir, heir.admin.Do(ctx, "CLUSTER", "FAILOVER", "TAKEOVER").Err()
}

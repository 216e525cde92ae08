package redistest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
)

// patience bounds every wait. It is long because only a broken test reaches it.
const patience = time.Minute

// ChosenTopology is the topology that these options ask for, with its defaults filled in.
func (o Options) ChosenTopology() Topology {
	return cmp.Or(o.Topology, Topology(os.Getenv(envTopology)), Standalone)
}

func start(opts Options) (*Server, error) {
	opts.Topology = opts.ChosenTopology()
	switch opts.Topology {
	case Standalone, Cluster1, Cluster, InMemory:
	case Sentinel:
		opts.Replicas = max(opts.Replicas, 1)
	default:
		return nil, fmt.Errorf("unknown topology %q: use standalone, cluster1, cluster, sentinel or embedded", opts.Topology)
	}
	if opts.TLS && opts.Proxy {
		return nil, errors.New("the proxy reads commands, so it cannot be used with TLS")
	}
	s := &Server{opts: opts}
	if err := s.start(); err != nil {
		s.close()
		return nil, err
	}
	s.client = s.newClient()
	s.onClose(func() { _ = s.client.Close() })
	return s, nil
}

func (s *Server) start() (err error) {
	open := chooseHost(s.opts)
	if open == nil {
		plain := s.opts.Replicas == 0 && !s.opts.TLS && s.opts.ACL == "" && len(s.opts.Config) == 0
		standIn := s.opts.Topology == InMemory || s.opts.Topology == Standalone && !realRequired()
		if !plain || !standIn {
			return errNoRedis
		}
		s.opts.Topology = InMemory
	}
	if s.dir, err = os.MkdirTemp("", "redistest-"); err != nil {
		return err
	}
	if s.opts.TLS {
		if s.cert, err = newCertificate(s.dir); err != nil {
			return err
		}
	}
	if err := s.plan(); err != nil {
		return err
	}
	if open == nil {
		return s.startMiniredis()
	}
	if s.host, err = open(s); err != nil {
		return err
	}
	s.onClose(s.host.close)
	return s.startNodes()
}

// plan gives every node its role and its ports.
func (s *Server) plan() (err error) {
	if s.opts.Proxy {
		s.proxy = &Proxy{}
	}
	primaries := 1
	if s.opts.Topology == Cluster {
		primaries = 3
	}
	for i := range primaries * (1 + s.opts.Replicas) {
		n, err := s.newNode()
		if err != nil {
			return err
		}
		if i >= primaries {
			n.primary = s.nodes[i%primaries]
		}
		if s.clustered() {
			if n.busPort, err = s.reservePort(); err != nil {
				return err
			}
		}
		if s.proxy != nil {
			if err := s.putBehindProxy(n); err != nil {
				return err
			}
		}
		s.nodes = append(s.nodes, n)
	}
	if s.opts.Topology == Sentinel {
		s.sentinel, err = s.newNode()
	}
	return err
}

func (s *Server) newNode() (*node, error) {
	port, err := s.reservePort()
	if err != nil {
		return nil, err
	}
	n := &node{port: port, publicPort: port}
	n.admin = redis.NewClient(&redis.Options{
		Addr: loopback(port), Password: s.adminPassword(), TLSConfig: s.tlsConfig(), ReadTimeout: patience,
	})
	s.onClose(func() { _ = n.admin.Close() })
	return n, nil
}

func (s *Server) startMiniredis() error {
	s.mini = miniredis.NewMiniRedis()
	s.mini.ClockTTL(true)
	if s.opts.Password != "" {
		s.mini.RequireAuth(s.adminPassword())
	}
	if s.opts.Username != "" {
		s.mini.RequireUserAuth(s.opts.Username, s.opts.Password)
	}
	s.onClose(s.mini.Close)
	return s.mini.StartAddr(loopback(s.nodes[0].port))
}

func (s *Server) startNodes() error {
	for _, n := range s.nodes {
		if err := s.launch(n); err != nil {
			return err
		}
	}
	if s.clustered() {
		if err := s.formCluster(); err != nil {
			return err
		}
	}
	if err := s.awaitData(); err != nil || s.sentinel == nil {
		return err
	}
	// The sentinel comes last: it looks for replicas at once, and then only every ten seconds.
	if err := s.launch(s.sentinel); err != nil {
		return err
	}
	return s.awaitSentinel()
}

// awaitData waits until every primary takes writes and every replica follows.
func (s *Server) awaitData() error {
	if s.clustered() {
		if err := s.awaitCluster(); err != nil {
			return err
		}
	}
	return await("replication", func(ctx context.Context) error {
		for _, n := range s.nodes {
			info, err := n.admin.Info(ctx, "replication").Result()
			switch {
			case err != nil:
				return err
			case n.primary == nil && strings.Count(info, "state=online") != s.opts.Replicas,
				n.primary != nil && field(info, "master_link_status") != "up":
				return fmt.Errorf("node %d says %s", n.port, info)
			}
		}
		// After a full copy, a replica is streamed nothing until its first acknowledgement.
		for _, primary := range s.Primaries() {
			if err := confirm(ctx, primary, s.opts.Replicas); err != nil {
				return err
			}
		}
		return nil
	})
}

// confirm sends something down a primary's replication stream, and checks that all replicas have it.
func confirm(ctx context.Context, primary *redis.Client, replicas int) error {
	if replicas == 0 {
		return nil
	}
	pipe := primary.Pipeline()
	pipe.Do(ctx, "EVAL", "return redis.call('PUBLISH', 'redistest', '')", 0)
	acks := pipe.Do(ctx, "WAIT", replicas, 100)
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}
	if n, _ := acks.Int(); n < replicas {
		return fmt.Errorf("%d of %d replicas confirm", n, replicas)
	}
	return nil
}

// await polls until ready returns nil, since Redis has no signal for these states.
func await(what string, ready func(context.Context) error) error {
	deadline := time.Now().Add(patience)
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := ready(context.Background())
		if err == nil {
			return nil
		}
		if errors.Is(err, errExited) || time.Now().After(deadline) {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		time.Sleep(pause)
	}
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

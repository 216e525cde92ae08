package redistest

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/config"
)

const masterName = "bursar"

// Server is a running Redis deployment. Cause its faults from one goroutine at a time.
type Server struct {
	opts     Options
	private  bool
	dir      string
	mini     *miniredis.Miniredis // set instead of host
	host     host
	nodes    []*node // those that hold data
	sentinel *node
	cert     *certificate
	proxy    *Proxy
	client   redis.UniversalClient
	closers  []func()
}

// Topology says what is running. It is InMemory where miniredis stands in.
func (s *Server) Topology() Topology { return s.opts.Topology }

// Real reports whether this is Redis or Valkey, and not miniredis.
func (s *Server) Real() bool { return s.mini == nil }

// NeedReal skips the test on miniredis, or fails it if BURSAR_TEST_REQUIRE_REDIS=1.
func (s *Server) NeedReal(t testing.TB) {
	t.Helper()
	if !s.Real() {
		check(t, errNoRedis)
	}
}

// Miniredis returns the stand-in, whose clock a test can set. It is nil for a real Redis.
func (s *Server) Miniredis() *miniredis.Miniredis { return s.mini }

// Proxy returns what stands between clients and nodes. It is nil without Options.Proxy.
func (s *Server) Proxy() *Proxy { return s.proxy }

// Client returns a client with all rights, which the server closes. The proxy ignores its traffic.
func (s *Server) Client() redis.UniversalClient { return s.client }

// Config returns the settings that reach this server, with the default prefix.
func (s *Server) Config() config.Redis {
	cfg := config.Redis{Username: s.opts.Username, Password: s.opts.Password, Prefix: "bursar:v1:"}
	switch {
	case s.clustered():
		cfg.Cluster = s.addrs()
	case s.sentinel != nil:
		cfg.Sentinel = &config.Sentinel{Master: masterName, Addrs: []string{s.sentinel.addr()}, Password: s.adminPassword()}
	case s.opts.TLS:
		cfg.URL = "rediss://" + s.nodes[0].addr() + "/0"
	default:
		cfg.URL = "redis://" + s.nodes[0].addr() + "/0"
	}
	if s.cert != nil {
		cfg.TLS = &config.TLS{CAFile: s.cert.certFile, CertFile: s.cert.certFile, KeyFile: s.cert.keyFile}
	}
	return cfg
}

// YAML returns Config as the redis: line of a settings file.
func (s *Server) YAML() string {
	type sentinel struct {
		Master   string   `json:"master"`
		Addrs    []string `json:"addrs"`
		Username string   `json:"username,omitempty"`
		Password string   `json:"password,omitempty"`
	}
	type files struct {
		CAFile     string `json:"caFile"`
		CertFile   string `json:"certFile"`
		KeyFile    string `json:"keyFile"`
		ServerName string `json:"serverName,omitempty"`
	}
	cfg := s.Config()
	text, _ := json.Marshal(struct { // strings always encode, and JSON is YAML
		URL      string    `json:"url,omitempty"`
		Cluster  []string  `json:"cluster,omitempty"`
		Sentinel *sentinel `json:"sentinel,omitempty"`
		Username string    `json:"username,omitempty"`
		Password string    `json:"password,omitempty"`
		TLS      *files    `json:"tls,omitempty"`
	}{cfg.URL, cfg.Cluster, (*sentinel)(cfg.Sentinel), cfg.Username, cfg.Password, (*files)(cfg.TLS)})
	return fmt.Sprintf("redis: %s\n", text)
}

// Primaries returns a direct client of each node that is a primary now, for CONFIG SET and the like.
func (s *Server) Primaries() []*redis.Client {
	var clients []*redis.Client
	for _, n := range s.nodes {
		if n.primary == nil {
			clients = append(clients, n.admin)
		}
	}
	return clients
}

// Keys returns the keys on all primaries that match a glob pattern, sorted.
func (s *Server) Keys(t testing.TB, pattern string) []string {
	t.Helper()
	ctx := context.Background() // t.Context has ended by the time of a cleanup
	var keys []string
	for _, primary := range s.Primaries() {
		scan := primary.Scan(ctx, 0, pattern, 1000).Iterator()
		keys = slices.AppendSeq(keys, scan.Vals(ctx))
		require.NoError(t, scan.Err())
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (s *Server) clustered() bool { return s.opts.Topology == Cluster || s.opts.Topology == Cluster1 }

func (s *Server) addrs() []string {
	addrs := make([]string, len(s.nodes))
	for i, n := range s.nodes {
		addrs[i] = n.addr()
	}
	return addrs
}

// adminPassword is the default user's. It differs from an ACL user's, so that a dropped username fails.
func (s *Server) adminPassword() string {
	if s.opts.Username != "" {
		return "made-up-admin-password"
	}
	return s.opts.Password
}

func (s *Server) tlsConfig() *tls.Config {
	if s.cert == nil {
		return nil
	}
	return s.cert.client
}

func (s *Server) newClient() redis.UniversalClient {
	opts := &redis.UniversalOptions{Addrs: s.addrs()[:1], Password: s.adminPassword(), TLSConfig: s.tlsConfig()}
	if s.proxy != nil {
		opts.ClientName = ownClient
	}
	switch {
	case s.clustered():
		opts.Addrs = s.addrs()
		return redis.NewClusterClient(opts.Cluster())
	case s.sentinel != nil:
		opts.Addrs, opts.MasterName, opts.SentinelPassword = []string{s.sentinel.addr()}, masterName, s.adminPassword()
		return redis.NewFailoverClient(opts.Failover())
	default:
		return redis.NewClient(opts.Simple())
	}
}

func (s *Server) onClose(f func()) { s.closers = append(s.closers, f) }

func (s *Server) close() {
	for _, f := range slices.Backward(s.closers) {
		f()
	}
	_ = os.RemoveAll(s.dir) // a temporary folder
}

// field returns one value of an INFO reply.
func field(info, name string) string {
	_, rest, _ := strings.Cut("\n"+info, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

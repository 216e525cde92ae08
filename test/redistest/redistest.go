// Package redistest gives tests a real Redis of any topology, and ways to break it.
//
// Redis runs in a container where a Docker engine answers, else from the redis-server on PATH.
// With neither, miniredis stands in, and tests that need the real thing skip.
//
//	func TestMain(m *testing.M) { redistest.Main(m) }
//
//	cfg := redistest.Shared(t).Config()
//	cfg.Prefix = redistest.Prefix(t)
package redistest

import (
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// The variables that choose what tests run on.
const (
	envTopology = "BURSAR_TEST_TOPOLOGY"
	envBinary   = "BURSAR_TEST_REDIS_SERVER"
	envImage    = "BURSAR_TEST_REDIS_IMAGE"
	envRequire  = "BURSAR_TEST_REQUIRE_REDIS"
)

// Topology is a way to deploy Redis.
type Topology string

// The topologies, as BURSAR_TEST_TOPOLOGY names them.
const (
	Standalone Topology = "standalone"
	Cluster1   Topology = "cluster1" // one primary in cluster mode: cheap, and it refuses cross-slot scripts
	Cluster    Topology = "cluster"  // three primaries
	Sentinel   Topology = "sentinel"
	InMemory   Topology = "embedded" // miniredis
)

// Options describe a private server.
type Options struct {
	Topology Topology // default: BURSAR_TEST_TOPOLOGY, else Standalone
	Replicas int      // of each primary; Sentinel has at least one
	Username string   // an ACL user, who needs Password too
	Password string
	ACL      string   // that user's rules; default "~* &* +@all"
	TLS      bool     // mutual TLS on every link
	Config   []string // more lines of redis.conf, such as "maxmemory 2mb"
	Proxy    bool     // clients reach every node through Server.Proxy; not with TLS
}

var errNoRedis = errors.New("this test needs a real Redis: install redis-server or start a Docker engine")

var shared struct {
	once   sync.Once
	server *Server
	err    error
}

// Main runs a package's tests and then stops the shared server. Call it from TestMain.
func Main(m interface{ Run() int }) {
	os.Exit(Run(m))
}

// Run is Main for a TestMain that has more to do. It returns the exit code.
func Run(m interface{ Run() int }) int {
	code := m.Run()
	if shared.server != nil {
		shared.server.close()
	}
	return code
}

// Shared returns the one server of this test binary. Tests keep apart by Prefix, and may not break it.
func Shared(t testing.TB) *Server {
	t.Helper()
	shared.once.Do(func() {
		shared.server, shared.err = start(Options{})
	})
	check(t, shared.err)
	return shared.server
}

// Start returns a server that is this test's alone, and stops it when the test ends.
func Start(t testing.TB, opts Options) *Server {
	t.Helper()
	s, err := start(opts)
	check(t, err)
	s.private = true
	t.Cleanup(s.close)
	return s
}

// Embedded returns a private miniredis, set up like the one that the product embeds.
func Embedded(t testing.TB) *Server {
	t.Helper()
	return Start(t, Options{Topology: InMemory})
}

// Prefix returns a key prefix that no other test has. It holds no braces or glob characters.
func Prefix(testing.TB) string {
	return "t" + strings.ToLower(rand.Text()[:10]) + ":v1:"
}

// check ends the test on an error. The lack of a real Redis only skips it, unless one is required.
func check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errNoRedis) && !realRequired() || errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	require.NoError(t, err)
}

func realRequired() bool { return os.Getenv(envRequire) == "1" }

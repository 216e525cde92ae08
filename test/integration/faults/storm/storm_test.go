// Package storm_test is the seeded fault test: three real replicas serve a mixed load while they,
// Redis and the provider break, and the outcome is checked against what the clients, the provider
// and the tools saw for themselves.
package storm_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

var (
	seedFlag     = flag.Uint64("storm.seed", 0, "seed of the load and of the faults; 0 picks one")
	turnsFlag    = flag.Int64("storm.turns", 500, "least number of turns")
	faultsFlag   = flag.Int64("storm.faults", 0, "number of faults; 0 is one of each kind")
	clientsFlag  = flag.Int("storm.clients", 16, "clients at once")
	topologyFlag = flag.String("storm.topology", "", "standalone, sentinel or cluster; default: BURSAR_TEST_TOPOLOGY")
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	replicas = 3
	lease    = time.Second
	userCap  = 6_000_000 // nano-dollars; most users ask for a little more than this
	// largestHold is above the hold of any call in the load, at the prices below.
	largestHold = 2_500_000
)

// Both tenants use the same names for their users and sessions.
var tenants = []string{"north", "south"}

const settings = `
metricsListen: 127.0.0.1:0
drainTimeout: 300ms
redis: {waitReplicas: %[1]d}
sessions: {lease: %[2]s}
providers:
  acme: {inputAllowance: 64, timeout: 1s, retries: 1}
models:
  small: {maxOutputTokens: 64, price: {input: 1, output: 10}}
agents:
  default: {tools: [pay, look], historyTurns: 2}
tools:
  pay: {url: "%[3]s/pay", description: Pay., parameters: {type: object}}
  look: {url: "%[3]s/look", description: Look., parameters: {type: object}, repeatSafe: true}
budget:
  enforcementMode: hard_cap
  timeZone: %[4]s
  holdWait: 2s
  perUser: {maxCostPerDayUsd: %[5]s}
  total: {maxCostPerDayUsd: 1000000}
tenants:
  north: {keys: [north-made-up-key-000000]}
  south: {keys: [south-made-up-key-000000]}
`

// storm is one run.
type storm struct {
	*rig.Rig
	t     *testing.T
	seed  uint64
	world *world

	started, ended atomic.Int64 // turns
	calm           atomic.Bool  // no more turns start

	mu      sync.Mutex
	history []*turn
	figures map[string]int64
	broken  map[string]int // how often each kind of complaint was made
}

func TestThePromisesHoldWhileEverythingBreaks(t *testing.T) {
	s := newStorm(t)
	began := time.Now()
	idle := s.goroutines()

	s.underLoad(s.causeFaults)
	took := time.Since(began)

	s.checkSessions()
	s.checkBudgets()
	s.checkLeftovers(idle)
	s.report(took)

	// A run in which these never happened would prove little.
	for _, figure := range []string{"turns retried", "turns direct", "turns tool", "users refused at their cap", "runs of pay"} {
		require.Positive(t, s.figures[figure], figure)
	}
}

func newStorm(t *testing.T) *storm {
	s := &storm{t: t, seed: *seedFlag, figures: map[string]int64{}, broken: map[string]int{}}
	if s.seed == 0 {
		s.seed = 1 + rand.Uint64N(1e9)
	}
	redis := redistest.Options{Topology: redistest.Topology(*topologyFlag), Proxy: true}
	if topology := redis.ChosenTopology(); topology == redistest.Sentinel || topology == redistest.Cluster {
		redis.Replicas = 1
	}
	server := redistest.Start(t, redis)
	server.NeedReal(t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("complaints: %v\nrun again with -storm.seed=%d -storm.turns=%d -storm.faults=%d -storm.clients=%d -storm.topology=%s",
				s.broken, s.seed, *turnsFlag, *faultsFlag, *clientsFlag, server.Topology())
		}
	})
	t.Logf("seed %d", s.seed)
	s.world = newWorld(s)
	s.Rig = rig.New(t, rig.Options{
		Replicas: replicas, Processes: true, Redis: server,
		Settings: fmt.Sprintf(settings, redis.Replicas, lease, s.world.tools.URL, rig.MorningZone(), rig.USD(userCap)),
		Provider: fakeprovider.Options{
			Script: s.world.answer, OnCharge: s.world.charge, NoRecord: true,
			Tokenize: func(text string) int64 { return int64(len(text)) }, // the worst case, so that holds have little slack
		},
	})
	return s
}

// underLoad runs the clients until work has returned and enough turns have ended.
func (s *storm) underLoad(work func()) {
	var clients sync.WaitGroup
	defer clients.Wait()
	defer s.calm.Store(true)
	for i := range *clientsFlag {
		clients.Go(newClient(s, i).run)
	}
	work()
	s.awaitTurns(*turnsFlag)
}

// awaitTurns fails only when the load stops making progress.
func (s *storm) awaitTurns(n int64) {
	for seen := s.ended.Load(); seen < n; seen = s.ended.Load() {
		rig.Eventually(s.t, "another turn ends", func() bool { return s.ended.Load() > seen })
	}
}

// The streams of a seed.
const (
	forFaults = iota
	forTurns
	forCalls
)

func (s *storm) random(purpose, n int64) *rand.Rand {
	return rand.New(rand.NewPCG(s.seed, uint64(n<<2|purpose)))
}

// complain fails the test, but shows only the first few complaints of each kind.
func (s *storm) complain(kind, format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken[kind]++; s.broken[kind] <= 3 {
		s.t.Errorf("%s: %s", kind, fmt.Sprintf(format, args...))
	}
}

func (s *storm) count(figure string, n int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.figures[figure] += n
}

func (s *storm) as(who speaker) rig.Client {
	return s.Key(who.Tenant + "-made-up-key-000000").User(who.User).Session(who.Session)
}

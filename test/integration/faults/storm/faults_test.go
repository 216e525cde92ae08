package storm_test

import (
	"math/rand/v2"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

// fault breaks something, and returns once it is mended.
type fault struct {
	name  string
	cause func(*rand.Rand)
}

// causeFaults deals the kinds of fault like cards, and spreads them evenly over the turns.
func (s *storm) causeFaults() {
	random, kinds := s.random(forFaults, 0), s.kindsOfFault()
	total := *faultsFlag
	if total == 0 {
		total = int64(len(kinds))
	}
	for n := range total {
		at := int(n) % len(kinds)
		if at == 0 {
			random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		// Each fault meets a load that has got going again.
		s.awaitTurns(max(*turnsFlag*(n+1)/(total+1), s.ended.Load()+int64(*clientsFlag)))
		s.t.Logf("%s fault %d, after %d turns: %s", time.Now().Format("15:04:05.000"), n+1, s.ended.Load(), kinds[at].name)
		kinds[at].cause(random)
		s.count("faults", 1)
		s.count("faults: "+kinds[at].name, 1)
	}
}

func (s *storm) kindsOfFault() []fault {
	kinds := []fault{
		{"replica killed", s.killReplica},
		{"replica paused past its lease", s.pauseReplica},
		{"replica drained", s.drainReplica},
		{"Redis replies dropped", s.dropReplies},
		{"script cache flushed", func(*rand.Rand) { s.Redis.FlushScripts(s.t) }},
		{"provider failing", s.failProvider},
	}
	if s.Redis.Real() {
		kinds = append(kinds, fault{"Redis paused", s.pauseRedis}, fault{"Redis killed", s.killRedis})
	}
	topology := s.Redis.Topology()
	if topology == redistest.Sentinel || topology == redistest.Cluster {
		kinds = append(kinds, fault{"primary failed over", func(r *rand.Rand) { s.Redis.Failover(s.t, s.busyKey(r)) }})
	}
	if topology == redistest.Cluster {
		kinds = append(kinds, fault{"slot moved", func(r *rand.Rand) { s.Redis.MoveSlot(s.t, s.busyKey(r)) }})
	}
	return kinds
}

// mortal spares replica 0, so that whatever leaks in it adds up over the whole run.
func (s *storm) mortal(random *rand.Rand) *rig.Replica { return s.Replicas[1+random.IntN(replicas-1)] }

func (s *storm) killReplica(random *rand.Rand) {
	replica := s.mortal(random)
	replica.Kill()
	lastFor(millis(random, 0, 500))
	replica.Restart()
}

func (s *storm) drainReplica(random *rand.Rand) {
	replica := s.mortal(random)
	replica.Terminate()
	require.Zero(s.t, replica.Wait(), "the exit code after SIGTERM")
	replica.Restart()
}

func (s *storm) pauseReplica(random *rand.Rand) {
	replica := s.Replicas[random.IntN(replicas)]
	replica.Pause()
	defer replica.Resume()
	lastFor(2*lease + millis(random, 0, 1500))
}

func (s *storm) dropReplies(random *rand.Rand) {
	proxy, dice := s.Redis.Proxy(), rand.New(rand.NewPCG(random.Uint64(), 0))
	before := proxy.Stats().Dropped
	proxy.DropReplies(func(redistest.Command) bool { return dice.IntN(5) == 0 })
	defer proxy.DropReplies(nil)
	rig.Eventually(s.t, "replies are dropped", func() bool { return proxy.Stats().Dropped >= before+200 })
}

func (s *storm) failProvider(*rand.Rand) {
	s.world.outage.Store(true)
	defer s.world.outage.Store(false)
	s.awaitTurns(s.ended.Load() + 2*int64(*clientsFlag))
}

// pauseRedis is sometimes shorter than a lease, and sometimes longer than a replica waits for a reply.
func (s *storm) pauseRedis(random *rand.Rand) {
	s.Redis.Pause(s.t)
	defer s.Redis.Resume(s.t)
	lastFor(millis(random, 300, 4500))
}

func (s *storm) killRedis(random *rand.Rand) {
	s.Redis.Stop(s.t)
	lastFor(millis(random, 0, 1500))
	s.Redis.Restart(s.t)
}

// busyKey is in the slot of a ledger, or of a session that is in use.
func (s *storm) busyKey(random *rand.Rand) string {
	tenant := tenants[random.IntN(2)]
	if random.IntN(2) == 0 {
		return "{" + tenant + "}"
	}
	return "{" + tenant + ":" + userName(s.started.Load()/turnsPerEra, 0) + "%3A%7Bshared%7D}"
}

// lastFor is how long a fault lasts. Nothing is being waited for.
func lastFor(d time.Duration) { time.Sleep(d) }

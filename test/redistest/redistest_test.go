package redistest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/test/redistest"
)

func TestMain(m *testing.M) { redistest.Main(m) }

// connect is a client like the product's: it knows only the server's Config.
func connect(t *testing.T, s *redistest.Server) redis.UniversalClient {
	cfg := s.Config()
	opts := &redis.UniversalOptions{Addrs: cfg.Cluster, IsClusterMode: cfg.Cluster != nil, Username: cfg.Username, Password: cfg.Password}
	if cfg.Sentinel != nil {
		opts.Addrs, opts.MasterName, opts.SentinelPassword = cfg.Sentinel.Addrs, cfg.Sentinel.Master, cfg.Sentinel.Password
	} else if cfg.URL != "" {
		url, err := redis.ParseURL(cfg.URL)
		require.NoError(t, err)
		opts.Addrs = []string{url.Addr}
	}
	client := redis.NewUniversalClient(opts)
	t.Cleanup(func() { _ = client.Close() })
	require.NoError(t, client.Ping(t.Context()).Err())
	return client
}

func TestKeysFindsAPrefixOnTheSharedServer(t *testing.T) {
	t.Parallel()
	s, mine := redistest.Shared(t), redistest.Prefix(t)
	for _, key := range []string{mine + "a", mine + "b", mine + "c", redistest.Prefix(t) + "a"} {
		require.NoError(t, s.Client().Set(t.Context(), key, 1, 0).Err())
	}
	require.Equal(t, []string{mine + "a", mine + "b", mine + "c"}, s.Keys(t, mine+"*"))
}

func TestOneClusterNodeRefusesACrossSlotScript(t *testing.T) {
	t.Parallel()
	s := redistest.Start(t, redistest.Options{Topology: redistest.Cluster1})
	require.ErrorContains(t, s.Client().Eval(t.Context(), "return 1", []string{"a", "b"}).Err(), "CROSSSLOT")
}

func TestRestartKeepsDataAndResumeEndsAPause(t *testing.T) {
	t.Parallel()
	s := redistest.Start(t, redistest.Options{Topology: redistest.Standalone, Username: "ann", Password: "made up", TLS: true})
	client := s.Client()
	require.NoError(t, client.Set(t.Context(), "k", "kept", 0).Err())
	s.Stop(t)
	require.Error(t, client.Ping(t.Context()).Err())
	s.Restart(t)
	require.Equal(t, "kept", client.Get(t.Context(), "k").Val())

	s.Pause(t)
	answered := make(chan error, 1)
	go func() { answered <- client.Ping(t.Context()).Err() }()
	require.Never(t, func() bool { return len(answered) > 0 }, 100*time.Millisecond, 10*time.Millisecond)
	s.Resume(t)
	require.NoError(t, <-answered)
}

func TestAFailoverChangesThePrimaryAndKeepsConfirmedWrites(t *testing.T) {
	t.Parallel()
	for _, opts := range []redistest.Options{
		{Topology: redistest.Sentinel, Proxy: true},
		{Topology: redistest.Sentinel, TLS: true, Username: "ann", Password: "made-up"},
		{Topology: redistest.Cluster, Replicas: 1, Proxy: true},
		{Topology: redistest.Cluster1, Replicas: 1, TLS: true, Password: "made-up"},
	} {
		t.Run(fmt.Sprintf("%s TLS %v", opts.Topology, opts.TLS), func(t *testing.T) {
			t.Parallel()
			s := redistest.Start(t, opts)
			parsed, err := config.Parse("redis.yaml", []byte(s.YAML()), nil, config.Flags{})
			require.NoError(t, err)
			require.Equal(t, s.Config(), parsed.Redis)
			for round := range 2 {
				before := s.Primaries()
				require.Equal(t, int64(round+1), s.Client().Incr(t.Context(), "k").Val())
				for _, primary := range before {
					pipe := primary.Pipeline()
					pipe.Publish(t.Context(), "c", "")
					pipe.Do(t.Context(), "WAIT", 1, 0)
					_, err := pipe.Exec(t.Context())
					require.NoError(t, err)
				}
				s.Failover(t, "k")
				require.NotEqual(t, fmt.Sprint(before), fmt.Sprint(s.Primaries()))
			}
			require.Equal(t, "2", s.Client().Get(t.Context(), "k").Val())
		})
	}
}

func TestMoveSlotTakesItsKeysToAnotherPrimary(t *testing.T) {
	t.Parallel()
	s := redistest.Start(t, redistest.Options{Topology: redistest.Cluster, Password: "made-up"})
	sizes := func() (sizes []int64) {
		for _, primary := range s.Primaries() {
			sizes = append(sizes, primary.DBSize(t.Context()).Val())
		}
		return sizes
	}
	require.NoError(t, s.Client().MSet(t.Context(), "{a}1", 1, "{a}2", 2).Err())
	require.Equal(t, []int64{0, 0, 2}, sizes())
	s.MoveSlot(t, "{a}")
	require.Equal(t, []int64{2, 0, 0}, sizes())
	require.Equal(t, "2", connect(t, s).Get(t.Context(), "{a}2").Val())
}

func TestTheProxyCountsTrafficAndDropsAReplyAfterItsCommandRan(t *testing.T) {
	t.Parallel()
	for _, topology := range []redistest.Topology{redistest.InMemory, redistest.Standalone, redistest.Cluster1, redistest.Sentinel} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			s := redistest.Start(t, redistest.Options{Topology: topology, Proxy: true})
			client, ctx := connect(t, s), t.Context()
			require.NoError(t, s.Client().Ping(ctx).Err())
			s.Proxy().Reset()

			require.NoError(t, s.Client().Set(ctx, "uncounted", 1, 0).Err())
			_, err := client.Pipelined(ctx, func(p redis.Pipeliner) error {
				p.Set(ctx, "a", 1, 0)
				return p.Get(ctx, "a").Err()
			})
			require.NoError(t, err)
			require.NoError(t, client.Get(ctx, "a").Err())
			stats := s.Proxy().Stats()
			require.Equal(t, map[string]int{"SET": 1, "GET": 2}, stats.ByName)
			require.Equal(t, []int{2, 2, 67, 19}, []int{stats.RoundTrips, stats.Sequential, stats.BytesIn, stats.BytesOut})

			// The first reply is NOSCRIPT, which passes; go-redis sends the script again after the drop.
			dropped := s.Proxy().DropNextReply(redistest.Command.IsScript)
			runs, err := redis.NewScript("return redis.call('INCR', KEYS[1])").Run(ctx, client, []string{"n"}).Int()
			<-dropped
			require.NoError(t, err)
			require.Equal(t, 2, runs)
		})
	}
}

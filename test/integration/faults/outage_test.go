package faults_test

import (
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

func TestWithRedisStoppedNoProviderIsCalledAndServiceReturnsWithIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Redis: breakable(t, redistest.Options{})})
	r.Chat("before")

	r.Redis.Stop(t)
	responses := rig.Together(t, 20, func(i int) *rig.Response {
		if i%4 == 0 {
			return r.Post("/v1/chat/completions", plainCall)
		}
		return r.Session(strconv.Itoa(i)).Send(api.ChatRequest{Message: "hi", Stream: i%2 == 0})
	})
	for _, response := range responses {
		require.NotEmpty(t, response.Expect(http.StatusServiceUnavailable).Header.Get("Retry-After"))
	}
	require.Len(t, r.Provider.Requests(), 1)
	r.Get("/healthz").Expect(http.StatusOK)
	r.Get("/readyz").Expect(http.StatusServiceUnavailable)

	r.Redis.Restart(t)
	r.Replicas[0].AwaitReady()
	chatOnceBack(t, r.Client, "after")
	require.Equal(t, []string{"user: before", "assistant: before", "user: after", "assistant: after"}, r.Lines())
	r.RequireLedgerEqualsBill()
}

func TestWithRedisFrozenAReplicaIsAliveButNotReady(t *testing.T) {
	t.Parallel()
	// The lease is one that the test cannot sit out.
	r := rig.New(t, rig.Options{Redis: breakable(t, redistest.Options{}), Settings: `sessions: {lease: 10m}`})
	r.Chat("before")

	r.Redis.Pause(t)
	turn, ready := r.GoChat("during"), r.Go(http.MethodGet, "/readyz", nil)
	r.Get("/healthz").Expect(http.StatusOK)
	requireUnavailable(t, turn.Wait())
	requireUnavailable(t, ready.Wait())
	r.Get("/healthz").Expect(http.StatusOK)
	require.Len(t, r.Provider.Requests(), 1)

	r.Redis.Resume(t)
	r.Replicas[0].AwaitReady()
	chatOnceBack(t, r.Client, "after")
	require.Equal(t, []string{"user: before", "assistant: before", "user: after", "assistant: after"}, r.Lines(),
		"Redis ran the refused turn's begin as it woke, and that must leave no trace")
}

func TestASlowRedisIsWaitedForAndOneTooSlowIsA503(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Redis: redistest.Start(t, redistest.Options{Proxy: true}), Settings: `sessions: {lease: 10m}`})
	r.Chat("fast")
	r.Redis.Proxy().Delay(200 * time.Millisecond)
	r.Chat("slow")

	r.Redis.Proxy().Delay(time.Hour)
	requireUnavailable(t, send(r.Client, "too slow"))
	require.Len(t, r.Provider.Requests(), 2)

	r.Redis.Proxy().Delay(0)
	chatOnceBack(t, r.Client, "fast again")
	require.Equal(t, []string{"fast", "slow", "fast again"}, r.Provider.LastRequest().Texts("user"))
	require.Len(t, r.Lines(), 6)
	r.RequireLedgerEqualsBill()
}

func TestAReadOnlyRedisRefusesTurnsAndStillServesReads(t *testing.T) {
	t.Parallel()
	separately(t)
	r := rig.New(t, rig.Options{Redis: breakable(t, redistest.Options{})})
	r.Chat("before")

	// It follows a primary that never answers, and so keeps its data.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	node := r.Redis.Primaries()[0]
	require.NoError(t, node.Do(t.Context(), "REPLICAOF", "127.0.0.1", silent.Addr().(*net.TCPAddr).Port).Err())

	require.Contains(t, requireUnavailable(t, send(r.Client, "old session")).Message, "read-only")
	requireUnavailable(t, send(r.Session("new"), "new session"))
	require.Len(t, r.Provider.Requests(), 1)
	require.Len(t, r.Lines(), 2)
	require.EqualValues(t, 1, r.Ledger().Current.Calls)

	require.NoError(t, node.Do(t.Context(), "REPLICAOF", "NO", "ONE").Err())
	chatOnceBack(t, r.Client, "after")
	require.Len(t, r.Lines(), 4)
	r.RequireLedgerEqualsBill()
}

func TestAFullRedisStoresWhatWasPaidForAndStartsNothingNew(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Redis:  breakable(t, redistest.Options{}),
		Script: fakeprovider.Sequence(fakeprovider.Reply{Text: "old"}, fakeprovider.Reply{Text: "paid for", Gate: gate}),
	})
	limitMemory := func(bytes string) {
		for _, node := range r.Redis.Primaries() {
			require.NoError(t, node.ConfigSet(t.Context(), "maxmemory", bytes).Err())
		}
	}
	r.Session("old").Chat("hi")
	running := r.Session("running").GoChat("hi")
	gate.AwaitArrival(t)

	limitMemory("1")
	for _, session := range []string{"old", "new"} {
		require.Contains(t, requireUnavailable(t, send(r.Session(session), "more")).Message, "out of memory")
	}
	r.Post("/v1/chat/completions", plainCall).Expect(http.StatusServiceUnavailable)
	require.Len(t, r.Provider.Requests(), 2)

	gate.Release()
	require.Equal(t, "paid for", running.Wait().Chat().Answer)
	require.Equal(t, []string{"user: hi", "assistant: paid for"}, r.Session("running").Lines())
	r.RequireLedgerEqualsBill()
	require.Less(t, r.Delete("/api/sessions/old").Status, 300, "deleting is the way out")
	require.Empty(t, r.Keys("{default:old}*"))

	limitMemory("0")
	chatOnceBack(t, r.Session("new"), "more")
}

func TestAPaidAnswerIsStoredWhenRedisReturnsWithinTheLease(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Redis: breakable(t, redistest.Options{}), Settings: `sessions: {lease: 2m}`,
		Script: fakeprovider.Always(fakeprovider.Reply{Text: "paid for", Gate: gate}),
	})
	turn := r.GoChat("hi")
	gate.AwaitArrival(t)
	r.Redis.Stop(t)
	gate.Release()
	r.Logs.Await("a settle will be tried again")
	r.Redis.Restart(t)

	require.Equal(t, "paid for", turn.Wait().Chat().Answer)
	require.Equal(t, []string{"user: hi", "assistant: paid for"}, r.Lines())
	require.Len(t, r.Provider.Requests(), 1)
	r.RequireLedgerEqualsBill()
}

func TestATurnStopsWhenRedisStaysAwayPastItsLeaseAndARetryFinishesIt(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Redis: breakable(t, redistest.Options{}), Settings: `sessions: {lease: 1s}`,
		Script: fakeprovider.Sequence(fakeprovider.Reply{Gate: gate}),
	})
	client := r.IdempotencyKey("k")
	turn := client.GoChat("hi")
	gate.AwaitArrival(t)
	r.Redis.Stop(t)
	gate.AwaitHangup(t)
	requireUnavailable(t, turn.Wait())

	r.Redis.Restart(t)
	chatOnceBack(t, client, "hi")
	require.Equal(t, []string{"user: hi", "assistant: hi"}, r.Lines())
	r.RequireLedgerCoversBill()
}

func TestATurnIsWholeWhenEveryScriptLosesItsFirstReply(t *testing.T) {
	t.Parallel()
	pay := newWebhook(t)
	pay.Release()
	r := rig.New(t, rig.Options{
		Redis:    redistest.Start(t, redistest.Options{Proxy: true}),
		Settings: pay.Settings(false) + "budget: {total: {maxCostPerDayUsd: 1}}", Script: fakeprovider.UseTool("pay", "{}"),
	})
	seen := map[string]bool{}
	r.Redis.Proxy().DropReplies(func(c redistest.Command) bool {
		if !c.IsScript() {
			return false
		}
		call := strings.Join(c.Args[2:], " ")
		defer func() { seen[call] = true }()
		return !seen[call]
	})
	reply := r.User("ann").Chat("hi")
	r.Redis.Proxy().DropReplies(nil)

	require.GreaterOrEqual(t, r.Redis.Proxy().Stats().Dropped, 12, "begin, two steps, finish, four holds and four settles")
	require.Equal(t, []string{"user: hi", "assistant: ", "tool: paid", "assistant: " + reply.Answer}, r.User("ann").Lines())
	require.Len(t, rig.Get[api.Trace](r.User("ann"), r.User("ann").SessionPath()+"/trace").ToolTrace, 1)
	require.Equal(t, 1, pay.Runs())
	r.RequireLedgerEqualsBill()
}

func TestAHoldThatIsNeverAnsweredIsGivenBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Redis: redistest.Start(t, redistest.Options{Proxy: true})})
	r.Redis.Proxy().DropReplies(func(c redistest.Command) bool { return c.Mentions("holds:claims") })
	requireUnavailable(t, send(r.Client, "hi"))
	require.Positive(t, r.Redis.Proxy().Stats().Dropped)
	r.Redis.Proxy().DropReplies(nil)

	require.Equal(t, rig.Ledger{}, r.SettledLedger())
	require.Empty(t, r.Provider.Requests())
	r.Chat("again")
	require.Equal(t, []string{"user: again", "assistant: again"}, r.Lines())
}

func TestAFlushedScriptCacheGoesUnnoticed(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Redis:  redistest.Start(t, redistest.Options{}),
		Script: fakeprovider.Sequence(fakeprovider.Reply{Text: "one"}, fakeprovider.Reply{Text: "two", Gate: gate}),
	})
	r.Chat("first")
	r.Redis.FlushScripts(t)
	turn := r.GoChat("second")
	gate.AwaitArrival(t)
	r.Redis.FlushScripts(t)
	gate.Release()
	require.Equal(t, "two", turn.Wait().Chat().Answer)
	r.RequireLedgerEqualsBill()
}

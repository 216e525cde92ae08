package sessions_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

func TestASecondMessageOnAnotherReplicaWaitsItsTurnOrIsRejectedWithoutATrace(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Replicas: 2, Script: fakeprovider.Sequence(fakeprovider.Reply{Text: "slow", Gate: gate})})
	first := r.GoChat("m1")
	gate.AwaitArrival(t)
	rejected := r.On(1).Send(api.ChatRequest{Message: "rejected", OnBusy: api.OnBusyReject})
	require.Equal(t, api.CodeSessionBusy, rejected.Failure(http.StatusConflict).Code)
	require.Equal(t, "m1", info(r.Client).LastInput)

	second := r.On(1).GoChat("m2")
	rig.Eventually(t, "m2 waits", func() bool {
		return r.Redis.Client().HExists(t.Context(), r.Prefix+"{default:default}:meta", "waiter").Val()
	})
	gate.Release()
	first.Wait().Chat()
	second.Wait().Chat()
	require.Equal(t, []string{"user: m1", "assistant: slow", "user: m2", "assistant: m2"}, r.Lines())
	require.True(t, r.Provider.LastRequest().Mentions("slow"))
	require.EqualValues(t, 2, info(r.Client).CommandCount)
}

func TestPagesListEverySessionOnceAndEachReadsWhole(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	var made []string
	for range 7 {
		made = append(made, rig.JSON[api.Session](r.User("ann").Post("/api/sessions", nil).Expect(http.StatusCreated)).SessionID)
	}
	r.Session("nobody's").Chat("hi")
	r.User("ann").Session(made[0]).Chat("used again")
	slices.Reverse(made[1:])

	var paged []string
	for cursor, more := "", true; more; more = cursor != "" {
		page := rig.Get[api.SessionList](r.Client, "/api/sessions?userId=ann&limit=3&cursor="+cursor)
		require.EqualValues(t, 7, page.Count)
		for _, s := range page.Sessions {
			require.Equal(t, s, info(r.Session(s.SessionID)))
			paged = append(paged, s.SessionID)
		}
		cursor = page.NextCursor
	}
	require.Equal(t, made, paged)
	require.Len(t, listed(r.Client, ""), 8)
	r.Get("/api/sessions?cursor=nonsense").Expect(http.StatusBadRequest)
}

func TestReadingAnUnknownSessionCreatesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	for _, part := range []string{"", "/transcript", "/trace", "/memory", "/memory/k"} {
		r.Get("/api/sessions/unknown" + part).Expect(http.StatusNotFound)
		r.Delete("/api/sessions/unknown" + part).Expect(http.StatusNotFound)
	}
	r.Get("/api/sessions/unknown/events").Expect(http.StatusNotFound)
	r.Post("/api/sessions/unknown/cancel", nil).Expect(http.StatusNotFound)
	r.Session("unknown").Guardrails()
	require.Empty(t, r.Keys("*"))
}

func TestASessionTakesTurnsOnlyFromItsOwner(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.User("ann").Session("hers").Chat("hi")
	r.Session("nobody's").Chat("hi")
	for _, c := range []rig.Client{
		r.Session("hers"), r.User("bob").Session("hers"), r.User("ann").Session("nobody's"),
		r.User("bob").Session("user:ann"), r.User("bob").Session("default"),
	} {
		c.Send(api.ChatRequest{Message: "let me in"}).Expect(http.StatusNotFound)
	}
	require.Equal(t, "user:ann", r.User("ann").Chat("hi").SessionID)
}

func TestPartsAreReadByRangeAndClearedAlone(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: "agents: {default: {tools: [calculator]}}", Script: fakeprovider.UseTool("calculator", `{"expression": "1+1"}`)})
	r.Chat("forget me")
	r.Chat("and me")
	r.Put("/api/sessions/default/memory/k", `{"value": 1}`).Expect(http.StatusOK)
	seqs := func(query string) (seqs []int64) {
		for _, m := range rig.Get[api.Transcript](r.Client, "/api/sessions/default/transcript"+query).Messages {
			seqs = append(seqs, m.Seq)
		}
		return seqs
	}
	traced := func() int { return len(rig.Get[api.Trace](r.Client, "/api/sessions/default/trace").ToolTrace) }
	require.Equal(t, []int64{7, 8}, seqs("?last=2"))
	require.Equal(t, []int64{6, 7, 8}, seqs("?after=5&last=100"))
	require.Empty(t, seqs("?last=0"))

	r.Delete("/api/sessions/default/transcript").Expect(http.StatusNoContent)
	require.Empty(t, seqs(""))
	require.Equal(t, 2, traced())
	r.Delete("/api/sessions/default/trace").Expect(http.StatusNoContent)
	require.Zero(t, traced())
	require.EqualValues(t, len("k1"), info(r.Client).StorageBytes)
	r.Delete("/api/sessions/default/memory").Expect(http.StatusNoContent)
	require.Zero(t, info(r.Client).StorageBytes)

	r.Chat("afresh")
	require.Equal(t, []string{"afresh"}, r.Provider.LastRequest().Texts("user"))
	require.Equal(t, []int64{9, 10, 11, 12}, seqs(""))
	require.Equal(t, 1, traced())
}

func TestDeletingASessionStopsItsTurnAndResetsNoBudget(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Replicas: 2, Settings: "budget: {enforcementMode: hard_cap, perSession: {maxCallsPerDay: 1}}",
		Script: fakeprovider.Sequence(fakeprovider.Reply{Gate: gate}),
	})
	running := r.GoChat("hi")
	gate.AwaitArrival(t)
	r.Delete("/api/sessions/default/transcript").Expect(http.StatusConflict)
	r.On(1).Delete("/api/sessions/default").Expect(http.StatusNoContent)
	gate.AwaitHangup(t)
	running.Wait().Expect(http.StatusNotFound)
	require.Empty(t, r.Keys("{default:*"))
	require.Empty(t, r.Keys("{default}:sessions*"))
	require.Equal(t, api.ModeDegraded, r.Chat("again").Mode)
}

func TestEveryKeyOfASessionExpiresAndUseRenewsThemAll(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{
		Settings: "sessions: {ttl: 1h}\nagents: {default: {tools: [memory], reflectEvery: 1}}",
		Script:   fakeprovider.Sequence(fakeprovider.Call("memory", `{"action": "set", "layer": "fact", "key": "k", "value": 1}`)),
	})
	r.Put("/api/sessions/default/memory/k", `{"value": 1}`).Expect(http.StatusOK)
	r.IdempotencyKey("k").ChatStream("hi").Done()
	r.Logs.Await("summary stored")
	ctx, redis, own := t.Context(), r.Redis.Client(), r.Keys("{default:default}:*")
	require.Len(t, own, 8)
	for _, key := range r.Keys("*") {
		require.Positive(t, redis.PTTL(ctx, key).Val(), key)
	}
	for _, key := range own {
		require.LessOrEqual(t, redis.PTTL(ctx, key).Val(), time.Hour, key)
		require.NoError(t, redis.Expire(ctx, key, 5*time.Minute).Err())
	}
	r.ChatStream("again").Done()
	for _, key := range own {
		require.Greater(t, redis.PTTL(ctx, key).Val(), 5*time.Minute, key)
	}
}

func TestAnIdleSessionIsGoneFromRedisAndFromTheList(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: "sessions: {ttl: 3s}"})
	r.Session("idle").ChatStream("hi").Done()
	rig.Eventually(t, "it expires", func() bool { return r.Get("/api/sessions/idle").Status == http.StatusNotFound })
	require.Empty(t, listed(r.Client, ""))
	for _, key := range r.Keys("{default:idle}:*") { // they were renewed one after another
		require.Less(t, r.Redis.Client().PTTL(t.Context(), key).Val(), time.Second, key)
	}
}

func TestWritingMemoryCountsAsUseInEveryList(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.User("ann").Session("a").Chat("hi")
	r.User("ann").Session("b").Chat("hi")
	r.Put("/api/sessions/a/memory/k", `{"value": 1}`).Expect(http.StatusOK)
	require.Equal(t, []string{"a", "b"}, listed(r.Client, ""))
	require.Equal(t, []string{"a", "b"}, listed(r.Client, "?userId=ann"))
}

func TestEvictionTakesTheLeastRecentlyUsedAndSparesARunningTurn(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Settings: "sessions: {maxSessions: 3}\nmetricsListen: 127.0.0.1:0",
		Script:   fakeprovider.Sequence(fakeprovider.Reply{Text: "ok", Gate: gate}),
	})
	running := r.Session("running").GoChat("hi")
	gate.AwaitArrival(t)
	for _, id := range []string{"used", "unused", "used", "new"} {
		r.User("ann").Session(id).Chat("hi")
	}
	require.Equal(t, []string{"new", "used", "running"}, listed(r.Client, ""))
	require.EqualValues(t, 2, rig.Get[api.SessionList](r.Client, "/api/sessions?userId=ann").Count)
	require.Empty(t, r.Keys("{default:unused}:*"))
	require.Equal(t, "unused", r.Logs.Await("session evicted").Field("evicted"))
	require.Regexp(t, `(?m)^bursar_\w*evict\w* 1$`, r.Replicas[0].Metrics())
	gate.Release()
	running.Wait().Chat()
}

func TestSessionsMadeAtOnceEvictNoMoreThanTheyNeed(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, redistest.Options{Proxy: true})
	r := rig.New(t, rig.Options{Redis: redis, Replicas: 2, Settings: "sessions: {maxSessions: 40}"})
	var old []string
	for i := range 40 {
		old = append(old, r.Session(fmt.Sprint("old", i)).Chat("hi").SessionID)
	}
	redis.Proxy().Delay(3 * time.Millisecond)
	rig.Together(t, 10, func(i int) (status int) {
		for range i { // out of step, so that some arrive while others are evicting
			r.Get("/api/sessions/unknown")
		}
		for range 2 {
			status = r.On(i).Post("/api/sessions", nil).Expect(http.StatusCreated).Status
			require.GreaterOrEqual(t, redis.Client().ZCard(t.Context(), r.Prefix+"{default}:sessions").Val(), int64(40))
		}
		return status
	})
	left := listed(r.Client, "?limit=100")
	require.Len(t, left, 40)
	require.Subset(t, left, old[20:])
	require.Len(t, r.Logs.Find("session evicted"), 20)
}

func TestRepeatCountCountsTheSameMessageInARow(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Replicas: 2})
	var counts []int64
	for i, message := range []string{"a", "a", "a", "b", "a", "a"} {
		c := r.On(i).IdempotencyKey(fmt.Sprint(i))
		c.Chat(message)
		counts = append(counts, c.Chat(message).RepeatCount) // a retry is no repeat
	}
	require.Equal(t, []int64{0, 1, 2, 0, 0, 1}, counts)
	require.EqualValues(t, 1, info(r.Client).RepeatCount)
}

package faults_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

const confirmed = "redis: {waitReplicas: 1}\n"

func TestNothingIsDoneOnTheStrengthOfAnUnconfirmedWrite(t *testing.T) {
	t.Parallel()
	for write, c := range map[string]struct {
		first fakeprovider.Reply // the call during which the replicas stop confirming
		lines []string
	}{
		"a hold":                 {fakeprovider.Reply{Status: http.StatusInternalServerError}, []string{"user: hi", "assistant: hi"}},
		"the step before a tool": {fakeprovider.Call("pay", "{}"), nil},
		"the finished turn":      {fakeprovider.Reply{Text: "first"}, []string{"user: hi", "assistant: first"}},
	} {
		t.Run(write, func(t *testing.T) {
			t.Parallel()
			pay, gate := newWebhook(t), fakeprovider.NewGate()
			c.first.Gate = gate
			r := rig.New(t, rig.Options{
				Redis:    breakable(t, redistest.Options{Replicas: 1}),
				Settings: confirmed + pay.Settings(false) + "sessions: {lease: 2s}", Script: fakeprovider.Sequence(c.first),
			})
			client := r.IdempotencyKey("k")
			turn := client.GoChat("hi")
			gate.AwaitArrival(t)
			r.Redis.PauseReplicas(t)
			gate.Release()

			requireUnavailable(t, turn.Wait())
			requireUnavailable(t, send(client, "hi"))
			require.Len(t, r.Provider.Requests(), 1)

			r.Redis.Resume(t)
			chatOnceBack(t, client, "hi")
			if c.lines != nil {
				require.Equal(t, c.lines, r.Lines())
			}
			require.Zero(t, pay.Runs())
			r.RequireLedgerEqualsBill()
		})
	}
}

func TestAnUnconfirmedBeginIsA503ThatLeavesNoTrace(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Redis: breakable(t, redistest.Options{Replicas: 1}), Settings: confirmed + "sessions: {lease: 10m}"})
	r.Chat("before")
	r.Redis.PauseReplicas(t)
	require.Contains(t, requireUnavailable(t, send(r.Client, "during")).Message, "redis.waitReplicas")
	require.Len(t, r.Provider.Requests(), 1)

	r.Redis.Resume(t)
	chatOnceBack(t, r.Client, "after")
	require.Equal(t, []string{"user: before", "assistant: before", "user: after", "assistant: after"}, r.Lines())
}

func TestAReaderIsNotShownTheEndOfAnUnconfirmedTurn(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Replicas: 2, Redis: breakable(t, redistest.Options{Replicas: 1}), Settings: confirmed + "sessions: {lease: 2s}",
		Script: fakeprovider.Always(fakeprovider.Reply{Text: "one two", After: 1, Gate: gate}),
	})
	client := r.Session("s").IdempotencyKey("k")
	own := client.ChatStream("hi")
	own.Until(api.EventDelta)
	joined, following := client.On(1).ChatStream("hi"), client.On(1).Stream(http.MethodGet, "/api/sessions/s/events", nil)
	joined.Until(api.EventDelta)
	following.Until(api.EventDelta)

	r.Redis.PauseReplicas(t)
	gate.Release()
	for _, stream := range []*rig.Stream{own, joined, following} {
		stream.All()
		require.NotContains(t, stream.Names(), api.EventDone)
		require.Contains(t, stream.Names(), api.EventError)
	}
	r.Redis.Resume(t)
	require.Equal(t, "one two", chatOnceBack(t, client, "hi").Answer)
}

func TestAStreamSurvivesAFailoverAndCanThenBeCancelledFromAnotherReplica(t *testing.T) {
	t.Parallel()
	separately(t)
	for _, topology := range []redistest.Topology{redistest.Sentinel, redistest.Cluster1} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			gate := fakeprovider.NewGate()
			r := rig.New(t, rig.Options{
				Replicas: 2, Redis: breakable(t, redistest.Options{Topology: topology, Replicas: 1}),
				Settings: confirmed + "sessions: {lease: 30s}",
				Script:   fakeprovider.Sequence(fakeprovider.Reply{Text: "kept"}, fakeprovider.Reply{Text: "shown hidden", After: 1, Gate: gate}),
			})
			a, b := r.Session("s"), r.Session("s").On(1)
			a.Chat("first")
			own := a.ChatStream("second")
			own.Until(api.EventDelta)
			reader := b.Stream(http.MethodGet, "/api/sessions/s/events", nil)
			reader.Until(api.EventDelta)

			r.Redis.Failover(t, metaKey(r, "s"))
			rig.Eventually(t, "the cancel gets through", func() bool { return b.Post("/api/sessions/s/cancel", nil).Status == http.StatusOK })

			gate.AwaitHangup(t)
			require.Equal(t, api.ModeCancelled, own.Done().Mode)
			reader.All()
			require.Contains(t, []string{api.EventDone, api.EventError}, reader.Events[len(reader.Events)-1].Name)
			require.Equal(t, []string{"user: first", "assistant: kept", "user: second", "assistant: " + own.Text()}, b.Lines())
			r.RequireLedgerCoversBill()
		})
	}
}

func TestAClusterServesEveryScopeWithAwkwardIDsWhileSlotsMove(t *testing.T) {
	t.Parallel()
	separately(t)
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Replicas: 2, Redis: breakable(t, redistest.Options{Topology: redistest.Cluster}), Key: "made-up-key-of-the-shop",
		Script: fakeprovider.Sequence(fakeprovider.Reply{Text: "one", Gate: gate}),
		Settings: `
			tenants: {shop: {keys: [made-up-key-of-the-shop]}}
			budget:
				enforcementMode: hard_cap
				maxCostPerRequestUsd: 1
				maxCostPerDayUsd: 1
				maxCostPerMonthUsd: 1
				perKey: {maxTokensPerDay: 100000}
				perUser: {maxCallsPerDay: 3}
				perSession: {maxCallsPerDay: 2}
				total: {maxCostPerMonthUsd: 1}`,
	})
	user := r.User("}{a:b}")
	first, second := user.Session("{x}:y"), user.Session("{}:{").On(1)
	turn := first.GoChat("hi")
	gate.AwaitArrival(t)
	for _, pattern := range []string{"*:meta", "{shop}:holds:open", "{:total}:holds:open"} {
		r.Redis.MoveSlot(t, r.Keys(pattern)[0])
	}
	gate.Release()
	require.Equal(t, "one", turn.Wait().Chat().Answer)

	require.Equal(t, api.ModeDirect, first.On(1).Chat("two").Mode)
	require.Equal(t, "session", first.Chat("refused").Violations[0].Scope)
	require.Equal(t, api.ModeDirect, second.Chat("three").Mode)
	require.Equal(t, "user", second.Chat("refused").Violations[0].Scope)
	require.Len(t, rig.Get[api.SessionList](user, "/api/sessions").Sessions, 2)
	r.RequireLedgerEqualsBill()
}

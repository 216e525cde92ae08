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

func TestOnSIGTERMAReplicaIsNotReadyAndFinishesItsTurns(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Replicas: 2, Processes: true, Settings: `drainTimeout: 5m`,
		Script: fakeprovider.Always(fakeprovider.Reply{Text: "all of it", After: 1, Gate: gate}),
	})
	plain, streamed := r.Session("plain").GoChat("hi"), r.Session("streamed").ChatStream("hi")
	gate.AwaitArrival(t)
	gate.AwaitArrival(t)

	a := r.Replicas[0]
	a.Terminate()
	rig.Eventually(t, "readiness fails", func() bool { return a.Get("/readyz").Status == http.StatusServiceUnavailable })
	a.Get("/healthz").Expect(http.StatusOK)
	refused := send(a.Session("late"), "hi")
	require.Equal(t, api.CodeDraining, refused.Failure(http.StatusServiceUnavailable).Code)
	require.NotEmpty(t, refused.Header.Get("Retry-After"))

	gate.Release()
	require.Equal(t, "all of it", plain.Wait().Chat().Answer)
	require.Equal(t, "all of it", streamed.Done().Answer)
	require.Zero(t, a.Wait())
	require.Len(t, r.Provider.Requests(), 2)
	r.On(1).RequireLedgerEqualsBill()
}

func TestAtDrainTimeoutATurnIsLeftForAnotherReplicaToResumeAtOnce(t *testing.T) {
	t.Parallel()
	pay, gate := newWebhook(t), fakeprovider.NewGate()
	pay.Release()
	r := rig.New(t, rig.Options{
		Replicas: 2, Settings: pay.Settings(false) + "drainTimeout: 100ms\nsessions: {lease: 10m}", // too long to sit out
		Script: fakeprovider.Sequence(fakeprovider.Call("pay", "{}"), fakeprovider.Reply{Text: "cut off", After: 1, Gate: gate}),
	})
	client := r.IdempotencyKey("k")
	stream := client.ChatStream("hi")
	turnID := rig.Data[api.TurnEvent](stream.Until(api.EventTurn)).TurnID
	stream.Until(api.EventDelta)

	r.Replicas[0].Terminate()
	require.Equal(t, api.CodeDraining, rig.Data[api.ErrorResponse](stream.Until(api.EventError)).Error.Code)
	require.Zero(t, r.Replicas[0].Wait())
	ledger := r.On(1).Ledger()
	require.Zero(t, ledger.Held, "holds are settled before the exit")
	require.EqualValues(t, 1, ledger.Estimated.Calls)

	reply := client.On(1).Chat("hi")
	require.Equal(t, turnID, reply.TurnID)
	require.Equal(t, "paid", reply.ToolTrace[0].Result)
	require.Equal(t, 1, pay.Runs())
	r.On(1).RequireLedgerCoversBill()
}

func TestTheDrainWaitsForASettleThatRedisHasYetToTake(t *testing.T) {
	t.Parallel()
	separately(t) // a cluster takes about as long to come back as the drain waits
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Redis: breakable(t, redistest.Options{}), Script: fakeprovider.Always(fakeprovider.Reply{Text: "paid for", Gate: gate}),
	})
	call := r.Go(http.MethodPost, "/v1/chat/completions", plainCall)
	gate.AwaitArrival(t)
	r.Redis.Stop(t)
	gate.Release()
	call.Wait().Expect(http.StatusOK)

	r.Replicas[0].Terminate()
	r.Logs.Await("draining")
	r.Redis.Restart(t)
	require.Zero(t, r.Replicas[0].Wait())
	r.AddReplica("").RequireLedgerEqualsBill()
}

func TestTheDrainEndsEvenIfRedisIsAway(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Redis: breakable(t, redistest.Options{}), Settings: "drainTimeout: 100ms\nsessions: {lease: 10m}",
		Script: fakeprovider.Always(fakeprovider.Reply{Text: "paid for", Gate: gate}),
	})
	turn := r.GoChat("hi")
	gate.AwaitArrival(t)
	r.Redis.Stop(t)
	gate.Release()
	r.Logs.Await("a settle will be tried again")

	r.Replicas[0].Terminate()
	require.Zero(t, r.Replicas[0].Wait())
	turn.Wait().Expect(http.StatusServiceUnavailable)
	r.Logs.Await("a settle was given up")
}

package faults_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func TestOneKeySentTenTimesIsOneTurnWithTenEqualReplies(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Replicas: 2, Script: fakeprovider.Always(fakeprovider.Reply{Text: "once", Gate: gate})})
	client := r.Session("s").IdempotencyKey("k")
	var turns []*rig.Pending
	for i := range 8 {
		turns = append(turns, client.On(i).GoChat("hi"))
	}
	gate.AwaitArrival(t)
	awaitFollower(t, r, "s")
	gate.Release()

	first := turns[0].Wait().Chat()
	for _, turn := range turns {
		require.Equal(t, first, turn.Wait().Chat())
	}
	require.Equal(t, first, client.On(0).Chat("hi"))
	require.Equal(t, first, client.On(1).ChatStream("hi").Done())
	require.Len(t, r.Provider.Requests(), 1)
	require.Equal(t, []string{"user: hi", "assistant: once"}, client.Lines())
	r.RequireLedgerEqualsBill()
}

func TestARetryJoinsARunningStreamAfterItsLastEvent(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Replicas: 2, Script: fakeprovider.Always(fakeprovider.Reply{Chunks: []string{"a", "b", "c"}, After: 2, Gate: gate})})
	client := r.IdempotencyKey("k")
	dropped := client.ChatStream("hi")
	seen := dropped.Until(api.EventDelta)
	dropped.Close()

	joined := client.On(1).Header(api.HeaderLastEventID, seen.ID).ChatStream("hi")
	joined.Until(api.EventDelta)
	gate.Release()
	require.Equal(t, "abc", joined.Done().Answer)
	require.Equal(t, "abc", dropped.Text()+joined.Text())
	require.Len(t, r.Provider.Requests(), 1)
}

func TestARetryOfAWithdrawnTurnTakesBackItsText(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Replicas: 2, Settings: `providers: {acme: {retries: 0}}`,
		Script: fakeprovider.Sequence(fakeprovider.Reply{Text: "never finished", After: 1, Gate: gate, Cut: true}),
	})
	client := r.IdempotencyKey("k")
	failing := client.ChatStream("hi")
	failing.Until(api.EventDelta)
	joined := client.On(1).ChatStream("hi")
	seen := joined.Until(api.EventDelta)
	gate.Release()

	failing.Until(api.EventError)
	joined.All()
	// It ends with the error, or runs the turn afresh if that was withdrawn before it looked again.
	require.NotContains(t, joined.Names()[:len(joined.Events)-1], api.EventError)

	retry := client.Header(api.HeaderLastEventID, seen.ID).ChatStream("hi")
	require.Equal(t, "hi", retry.Done().Answer)
	require.Equal(t, api.EventRestart, retry.Events[0].Name)
	require.Equal(t, "hi", retry.Text())
	require.Equal(t, []string{"user: hi", "assistant: hi"}, r.Lines())
}

func TestAToolThatOutlastsTheLeaseRunsOnce(t *testing.T) {
	t.Parallel()
	const lease = 2 * time.Second
	pay := newWebhook(t)
	r := rig.New(t, rig.Options{
		Replicas: 2, Settings: pay.Settings(true) + "sessions: {lease: " + lease.String() + "}", Script: fakeprovider.UseTool("pay", "{}"),
	})
	client := r.Session("s").IdempotencyKey("k")
	turn := client.GoChat("hi")
	pay.AwaitRun()
	retry := client.On(1).GoChat("hi")
	awaitFollower(t, r, "s")

	leaseEnd := func() int64 {
		ms, err := r.Redis.Client().HGet(t.Context(), metaKey(r, "s"), "leaseUntil").Int64()
		require.NoError(t, err)
		return ms
	}
	first := leaseEnd()
	rig.Eventually(t, "two leases have gone by", func() bool { return leaseEnd() > first+2*lease.Milliseconds() })
	pay.Release()

	require.Equal(t, turn.Wait().Chat(), retry.Wait().Chat())
	require.Equal(t, 1, pay.Runs())
	require.Len(t, r.Provider.Requests(), 2)
}

// mortal is two processes with a lease that is soon over.
func mortal(t *testing.T, settings string, script fakeprovider.Script) *rig.Rig {
	return rig.New(t, rig.Options{Replicas: 2, Processes: true, Settings: "sessions: {lease: 2s}\n" + settings, Script: script})
}

func TestARetryResumesADeadReplicasTurnWithItsCountersIntact(t *testing.T) {
	t.Parallel()
	pay, gate := newWebhook(t), fakeprovider.NewGate()
	pay.Release()
	call := fakeprovider.Call("pay", "{}")
	call.Usage = &fakeprovider.Usage{Input: 100, Output: 10}
	r := mortal(t, pay.Settings(false)+"budget: {maxToolCallsPerRequest: 2}", fakeprovider.Sequence(
		call, fakeprovider.Reply{Text: "lost words", After: 1, Gate: gate},
		call, call, fakeprovider.Reply{Text: "the end", Usage: call.Usage},
	))
	client := r.Session("s").IdempotencyKey("k")
	dying := client.ChatStream("hi")
	turnID := rig.Data[api.TurnEvent](dying.Until(api.EventTurn)).TurnID
	seen := dying.Until(api.EventDelta)
	r.Replicas[0].Kill()

	resumed := client.On(1).Header(api.HeaderLastEventID, seen.ID).ChatStream("hi")
	reply := resumed.Done()
	require.Equal(t, turnID, reply.TurnID)
	require.Contains(t, resumed.Names(), api.EventRestart)
	require.Equal(t, reply.Answer, resumed.Text())
	require.Equal(t, []string{"paid"}, r.Provider.Requests()[2].ToolResults(), "it goes on from the stored step")

	require.Equal(t, 2, pay.Runs(), "the first replica's run counts towards the limit")
	require.Equal(t, "ToolCallsPerRequest", reply.Violations[0].Type)
	require.Len(t, reply.ToolTrace, 3)
	require.EqualValues(t, 400, reply.Usage.InputTokens)
	require.EqualValues(t, 2, client.On(1).Guardrails().RequestCounters.ToolCalls)
}

func TestAResumedTurnCannotSpendItsOwnBudgetTwice(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := mortal(t, "budget: {maxTokensPerRequest: 2500}", fakeprovider.Sequence(fakeprovider.Reply{Gate: gate}))
	client := r.IdempotencyKey("k")
	client.GoChat("hi")
	gate.AwaitArrival(t) // with some 2,050 tokens held, all of which the provider may bill
	r.Replicas[0].Kill()

	reply := client.On(1).Chat("hi")
	require.Equal(t, api.ModeDegraded, reply.Mode)
	require.Equal(t, "TokensPerRequest", reply.Violations[0].Type)
	require.Len(t, r.Provider.Requests(), 1)
}

func TestAToolThatADeadReplicaStartedRunsAgainOnlyIfRepeatSafe(t *testing.T) {
	t.Parallel()
	for _, repeatSafe := range []bool{false, true} {
		t.Run(strconv.FormatBool(repeatSafe), func(t *testing.T) {
			t.Parallel()
			pay := newWebhook(t)
			r := mortal(t, pay.Settings(repeatSafe), fakeprovider.UseTool("pay", "{}"))
			client := r.IdempotencyKey("k")
			client.GoChat("hi")
			key := pay.AwaitRun()
			r.Replicas[0].Kill()
			pay.Release()

			result := client.On(1).Chat("hi").ToolTrace[0].Result
			if repeatSafe {
				require.Equal(t, "paid", result)
				require.Equal(t, key, pay.AwaitRun())
			} else {
				require.Contains(t, result, "may or may not have taken effect")
				require.Equal(t, 1, pay.Runs())
			}
			r.On(1).RequireLedgerEqualsBill()
		})
	}
}

func TestAnotherMessageClosesADeadReplicasTurn(t *testing.T) {
	t.Parallel()
	pay := newWebhook(t)
	r := mortal(t, pay.Settings(true), fakeprovider.Sequence(fakeprovider.Call("pay", "{}")))
	r.IdempotencyKey("k").GoChat("first")
	pay.AwaitRun()
	r.Replicas[0].Kill()

	b := r.On(1)
	require.Equal(t, "second", b.Chat("second").Answer)
	require.True(t, r.Provider.LastRequest().Mentions("may or may not have taken effect"))
	var roles []string
	for _, m := range b.Transcript() {
		roles = append(roles, m.Role)
	}
	require.Equal(t, []string{"user", "assistant", "tool", "assistant", "user", "assistant"}, roles)
	require.Equal(t, api.CodeInterrupted, send(b.IdempotencyKey("k"), "first").Failure(http.StatusConflict).Code)
	require.Equal(t, 1, pay.Runs())
}

func TestAReplicaThatWakesAfterItsLeaseWritesNothingAndRunsNoTool(t *testing.T) {
	t.Parallel()
	pay, stale, fresh := newWebhook(t), fakeprovider.NewGate(), fakeprovider.NewGate()
	call := fakeprovider.Call("pay", "{}")
	call.Gate = stale
	r := mortal(t, pay.Settings(false), fakeprovider.Sequence(call, fakeprovider.Reply{Text: "from B", Gate: fresh}))
	client := r.IdempotencyKey("k")
	frozen := client.GoChat("hi")
	stale.AwaitArrival(t)
	r.Replicas[0].Pause()
	stale.Release()

	retry := client.On(1).GoChat("hi")
	fresh.AwaitArrival(t)
	r.Replicas[0].Resume()
	requireUnavailable(t, frozen.Wait())
	fresh.Release()

	require.Equal(t, "from B", retry.Wait().Chat().Answer)
	require.Equal(t, []string{"user: hi", "assistant: from B"}, r.Lines())
	require.Zero(t, pay.Runs())
	r.RequireLedgerCoversBill()
}

func TestTheHoldsOfCancelledAndDeadTurnsEndAsEstimates(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := mortal(t, "providers: {acme: {timeout: 6s}}", fakeprovider.Always(fakeprovider.Reply{Gate: gate}))
	var turns []*rig.Pending
	for i := range 20 {
		turns = append(turns, r.Session(strconv.Itoa(i)).GoChat("hi"))
	}
	for range turns {
		gate.AwaitArrival(t)
	}
	b := r.On(1)
	held := b.Ledger().Held
	require.EqualValues(t, 20, held.Calls)
	rig.Together(t, 10, func(i int) api.Cancelled { return b.Session(strconv.Itoa(i)).Cancel() })
	for _, turn := range turns[:10] {
		require.Equal(t, api.ModeCancelled, turn.Wait().Chat().Mode)
	}
	r.Replicas[0].Kill()

	b.SettledLedger()
	require.Equal(t, rig.Ledger{Current: held, Estimated: held}, b.Ledger())
	require.Empty(t, r.Keys("*holds:open"))
}

package turns_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	fake "github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func TestManyMessagesToOneSessionTakeTurns(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Replicas: 3})
	rig.Together(t, 40, func(i int) api.ChatResponse { return r.On(i).Chat(fmt.Sprint("m", i)) })

	messages, seen := r.Transcript(), map[string]bool{}
	require.Len(t, messages, 80)
	for i := 0; i < len(messages); i += 2 {
		require.Equal(t, []string{"user", "assistant"}, []string{messages[i].Role, messages[i+1].Role})
		require.Equal(t, messages[i].Content, messages[i+1].Content)
		seen[messages[i].Content] = true
	}
	require.Len(t, seen, 40)
}

func TestAnInterruptCancelsTheRunningTurnAndTakesItsPlace(t *testing.T) {
	t.Parallel()
	gate := fake.NewGate()
	r := rig.New(t, rig.Options{Replicas: 2, Script: fake.Sequence(fake.Reply{Text: "half of it", After: 1, Gate: gate})})
	first := r.ChatStream("first")
	first.Until(api.EventDelta)

	require.Equal(t, "second", r.On(1).Send(api.ChatRequest{Message: "second", OnBusy: api.OnBusyInterrupt}).Chat().Answer)
	require.Equal(t, api.ModeCancelled, first.Done().Mode)
	require.Equal(t, []string{"user: first", "assistant: " + first.Text(), "user: second", "assistant: second"}, r.Lines())
}

func TestAStreamThatIsRejectedGetsAStatusAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	gate := fake.NewGate()
	r := rig.New(t, rig.Options{Replicas: 2, Settings: `sessions: {onBusy: reject}`, Script: fake.Sequence(fake.Reply{Text: "done", Gate: gate})})
	first := r.GoChat("first")
	gate.AwaitArrival(t)

	rejected := r.On(1).Send(api.ChatRequest{Message: "second", Stream: true})
	require.Equal(t, api.CodeSessionBusy, rejected.Failure(http.StatusConflict).Code)
	gate.Release()
	first.Wait()
	require.Equal(t, []string{"user: first", "assistant: done"}, r.Lines())
}

func TestAClientThatHangsUpDoesNotAbortItsTurn(t *testing.T) {
	t.Parallel()
	gate := fake.NewGate()
	r := rig.New(t, rig.Options{Script: fake.Sequence(fake.Reply{Text: "paid for", Gate: gate})})
	pending := r.GoChat("first")
	gate.AwaitArrival(t)
	pending.Hangup()
	<-pending.Done
	gate.Release()

	r.Chat("second")
	require.Equal(t, []string{"user: first", "assistant: paid for", "user: second", "assistant: second"}, r.Lines())
	r.RequireLedgerEqualsBill()
}

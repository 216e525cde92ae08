package rig_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestReplicasShareRedisAndTheProviderTakesThePricesOfTheSettings(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Replicas: 2, Script: fakeprovider.Costing(60, 50), Settings: `
		models:
		  small: {price: {input: 10}}
	`})
	s := r.Session("a/b")
	require.Equal(t, "one", s.Chat("one").Answer)
	stream := s.On(1).ChatStream("two words")
	require.Equal(t, "two words", stream.Done().Answer)
	require.Equal(t, "two words", stream.Text())

	require.Equal(t, []string{"user: one", "assistant: one", "user: two words", "assistant: two words"}, s.Lines())
	require.EqualValues(t, 2*(60*10_000+50*600), r.Provider.Bill().NanoUSD)
	require.NotEmpty(t, r.Keys("*transcript"))
	r.RequireLedgerEqualsBill()
}

func TestASignedToolCallGoesRoundInBothProtocols(t *testing.T) {
	t.Parallel()
	script := func(req *fakeprovider.Request) fakeprovider.Reply {
		reply := fakeprovider.UseTool("calculator", `{"expression":"6*7"}`)(req)
		reply.Reasoning, reply.Signature = "let me see", "signed"
		return reply
	}
	for _, provider := range []string{`{kind: openai}`, `{kind: anthropic, baseUrl: "${PROVIDER_URL}"}`} {
		r := rig.New(t, rig.Options{Script: script, Settings: `
			providers: {acme: ` + provider + `}
			agents: {default: {tools: [calculator]}}
		`})
		require.Equal(t, "42", r.Chat("plain").Answer)
		require.Equal(t, "42", r.ChatStream("streamed").Done().Answer)
		r.RequireLedgerEqualsBill()
	}
}

func TestAGateHoldsATurnWhileTheTestActs(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Script: fakeprovider.Sequence(fakeprovider.Reply{Text: "late", Gate: gate})})
	first := r.GoChat("first")
	gate.AwaitArrival(t)
	require.Positive(t, r.Ledger().Held.NanoUSD)
	busy := r.Send(api.ChatRequest{Message: "second", OnBusy: api.OnBusyReject})
	require.Equal(t, api.CodeSessionBusy, busy.Failure(http.StatusConflict).Code)
	gate.Release()
	require.Equal(t, "late", first.Wait().Chat().Answer)
}

func TestAProcessCanBePausedKilledRestartedAndDrained(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Processes: true})
	replica := r.Replicas[0]
	replica.Pause()
	pending := r.GoChat("hello")
	replica.Resume()
	pending.Wait().Chat()

	replica.Kill()
	require.Equal(t, -1, replica.Wait())
	replica.Restart()
	require.Len(t, r.Transcript(), 2)

	replica.Terminate()
	require.Zero(t, replica.Wait())
	require.Len(t, r.Logs.Find(`"msg":"listening"`), 2)
}

func TestDollarsConvertExactly(t *testing.T) {
	t.Parallel()
	require.EqualValues(t, 9_007_199_254_740_993, rig.NanoUSD(t, "9007199.254740993"))
	require.Equal(t, []string{"0", "0.000039", "10"}, []string{rig.USD(0), rig.USD(39_000), rig.USD(10e9)})
}

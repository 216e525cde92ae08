package openai_test

import (
	"bufio"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

// open starts a chat stream that the test reads, or does not read, by itself.
func open(t *testing.T, r *rig.Rig, model string) *http.Response {
	req, err := http.NewRequestWithContext(t.Context(), "POST", r.URL()+chatPath, strings.NewReader(body(model, `"stream":true`)))
	require.NoError(t, err)
	resp, err := r.HTTP.Do(req)
	require.NoError(t, err)
	return resp
}

func TestAStreamIsKeptAliveWhileTheModelThinks(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Script: fakeprovider.Always(fakeprovider.Reply{Text: "late", Gate: gate}), Settings: `http: {keepAlive: 10ms}`})
	for _, model := range []string{"small", "agent/default"} {
		resp := open(t, r, model)
		lines := bufio.NewReader(resp.Body)
		first, err := lines.ReadString('\n')
		require.NoError(t, err)
		require.Equal(t, ": keep-alive\n", first)
		gate.ReleaseOne()
		rest, _ := lines.ReadString(0)
		require.Contains(t, rest, `"content":"late"`)
		require.NoError(t, resp.Body.Close())
	}
}

func TestWaitingForRoomSendsNoKeepAliveSoTheErrorIsStillAStatus(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Script: fakeprovider.Always(fakeprovider.Reply{Text: "hi", Gate: gate}), Settings: `
		http: {keepAlive: 5ms}
		budget: {enforcementMode: hard_cap, maxCallsPerDay: 1, holdWait: 100ms}`})
	first := r.Go("POST", chatPath, body("small", ""))
	gate.AwaitArrival(t)
	busy := r.Post(chatPath, body("small", `"stream":true`))
	require.Equal(t, "budget_busy", failure(busy, 429).Code)
	require.NotEmpty(t, busy.Header.Get("Retry-After"))
	gate.Release()
	first.Wait().Expect(200)
}

func TestAClientThatStopsReadingKeepsNoHoldOpen(t *testing.T) {
	t.Parallel()
	// Control characters are written as six bytes each, so this is more than the sockets can buffer.
	reply := fakeprovider.Reply{Chunks: slices.Repeat([]string{strings.Repeat("\x01", 16<<10)}, 80), Usage: &fakeprovider.Usage{Input: 5, Output: 900}}
	r := rig.New(t, rig.Options{Script: fakeprovider.Always(reply)})
	resp := open(t, r, "small")
	defer resp.Body.Close()
	r.RequireLedgerEqualsBill()
}

func TestHangingUpCancelsTheCallWhichIsStillCharged(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Script: fakeprovider.Always(fakeprovider.Reply{Text: "hi", Gate: gate})})
	for _, request := range []string{body("small", ""), body("agent/default", ""), body("agent/default", `"stream":true`)} {
		pending := r.Go("POST", chatPath, request)
		gate.AwaitArrival(t)
		pending.Hangup()
		gate.AwaitHangup(t)
		r.RequireLedgerCoversBill()
	}
	require.EqualValues(t, 3, r.Ledger().Estimated.Calls)
}

func TestABrokenStreamEndsWithAnErrorAndIsNotTriedAgain(t *testing.T) {
	script := fakeprovider.Always(fakeprovider.Reply{Text: "one two three", After: 2, Cut: true})
	bothKinds(t, rig.Options{Script: script}, func(t *testing.T, r *rig.Rig) {
		for _, model := range []string{"small", "agent/default"} {
			got, err := newSDK(r).complete(t, ask(model, "go"), true)
			require.ErrorContains(t, err, "provider_failed")
			require.Equal(t, "one two", strings.TrimSpace(got.Choices[0].Message.Content))
			_, err = newSDK(r).respond(t, input(model, "go"), true)
			require.ErrorContains(t, err, "provider_failed")
		}
		require.Len(t, r.Provider.Requests(), 4)
		r.RequireLedgerCoversBill()
	})
}

func TestTheWallClockEndsAStreamWithLength(t *testing.T) {
	script := fakeprovider.Always(fakeprovider.Reply{Text: "one two three", After: 1, Hang: true})
	bothKinds(t, rig.Options{Script: script, Settings: `budget: {maxWallClockSecondsPerRequest: 2}`}, func(t *testing.T, r *rig.Rig) {
		got := newSDK(r).mustComplete(t, ask("small", "go"), true)
		require.Equal(t, []string{"one", "length"}, []string{strings.TrimSpace(got.Message.Content), got.FinishReason})
		r.RequireLedgerCoversBill()
	})
}

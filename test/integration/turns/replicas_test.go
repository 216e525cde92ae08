package turns_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	fake "github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func TestAConversationThatMovesOnEveryTurnSeesItsPreviousTurn(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Replicas: 3, Processes: true, Settings: `agents: {default: {historyTurns: 4}}`})
	var said []string
	for i := range 12 {
		said = append(said, fmt.Sprint("message ", i))
		require.Equal(t, said[i], r.On(i).Session("s").Chat(said[i]).Answer)
		window := said[max(i-4, 0):]
		require.Equal(t, window, r.Provider.LastRequest().Texts("user"))
		require.ElementsMatch(t, window[:len(window)-1], r.Provider.LastRequest().Texts("assistant"))
	}
	require.Len(t, r.On(1).Session("s").Transcript(), 24)
	r.RequireLedgerEqualsBill()
}

func TestAHundredSessionsInParallelNeverMix(t *testing.T) {
	t.Parallel()
	script := func(req *fake.Request) fake.Reply {
		if req.Last().Role == "tool" {
			return fake.Reply{Text: "noted"}
		}
		words := strings.Fields(req.LastUser())
		own := words[len(words)-1]
		return fake.Call("memory", fmt.Sprintf(`{"action":"set","key":"owner","value":%q}`, own))
	}
	r := rig.New(t, rig.Options{Replicas: 3, Processes: true, Script: script, Settings: `agents: {default: {tools: [memory]}}`})
	r.Redis.NeedReal(t) // the embedded one is too slow for this many at once
	name := func(i int) string { return fmt.Sprintf("secret-%03d", i) }
	rig.Together(t, 100, func(i int) bool {
		for turn := range i%3 + 1 {
			r.On(i + turn).Session(name(i)).Chat("I am " + name(i))
		}
		return true
	})

	onlyMentions := func(text, own string) {
		require.Contains(t, text, own)
		require.NotContains(t, strings.ReplaceAll(text, own, ""), "secret-")
	}
	for i := range 100 {
		c := r.On(i).Session(name(i))
		for _, part := range []string{"", "/transcript", "/trace", "/memory"} {
			onlyMentions(c.Get(c.SessionPath()+part).Expect(http.StatusOK).Body, name(i))
		}
		require.EqualValues(t, i%3+1, rig.Get[api.Session](c, c.SessionPath()).CommandCount)
		require.Len(t, rig.Get[api.Trace](c, c.SessionPath()+"/trace").ToolTrace, i%3+1)
	}
	for _, req := range r.Provider.Requests() {
		onlyMentions(string(req.Body), strings.Fields(req.Messages[0].Content)[2])
	}
	r.RequireLedgerEqualsBill()
}

// A call of 60 tokens in and 50 out costs this many nano-dollars.
const callCost = 60*150 + 50*600

func hardCap(calls int64) string {
	return fmt.Sprintf(`budget: {enforcementMode: hard_cap, maxCostPerDayUsd: %s}`, rig.USD(calls*callCost))
}

func TestTwoHundredRequestsAtOnceCannotPassASmallCap(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Replicas: 3, Processes: true, Settings: hardCap(20), Script: fake.Costing(60, 50)})
	r.Redis.NeedReal(t) // the embedded one is too slow for this many at once
	replies := rig.Together(t, 200, func(i int) api.ChatResponse { return r.On(i).Session(fmt.Sprint("s", i)).Chat("hello") })

	served := 0
	for _, reply := range replies {
		if reply.Mode == api.ModeDirect {
			served++
			continue
		}
		require.Equal(t, api.ModeDegraded, reply.Mode)
		require.Contains(t, reply.Answer, "daily cost limit")
		require.Equal(t, "CostPerDay", reply.Violations[0].Type)
	}
	t.Logf("%d served in full; billed %d of %d nano-dollars", served, r.Provider.Bill().NanoUSD, 20*callCost)
	require.GreaterOrEqual(t, served, 12)
	require.LessOrEqual(t, r.Provider.Bill().NanoUSD, int64(20*callCost))
	r.RequireLedgerEqualsBill()
}

// It runs alone, because its waiters have a real time-out.
func TestTwoHundredLoopingCallersUseUpACap(t *testing.T) {
	script := fake.Always(fake.Reply{Text: "ok", Usage: &fake.Usage{Input: 60, Output: 50}, Delay: 50 * time.Millisecond})
	r := rig.New(t, rig.Options{
		Replicas: 3, Processes: true, Script: script, Provider: fake.Options{NoRecord: true},
		Settings: hardCap(2000),
	})
	r.Redis.NeedReal(t) // the embedded one is too slow for this many at once
	billedAtRefusal := rig.Together(t, 200, func(i int) int64 {
		for turn := 0; ; turn++ {
			// Chat fails the test on the 429 of a wait that timed out.
			if r.On(i+turn).Session(fmt.Sprint("s", i)).Chat("hello").Mode == api.ModeDegraded {
				return r.Provider.Bill().NanoUSD
			}
		}
	})
	spent := float64(slices.Min(billedAtRefusal)) / (2000 * callCost)
	t.Logf("%.2f%% was spent before the first refusal", 100*spent)
	require.GreaterOrEqual(t, spent, 0.99)
	require.LessOrEqual(t, r.Provider.Bill().NanoUSD, int64(2000*callCost))
	r.RequireLedgerEqualsBill()
}

func TestAFinishedTurnIsReplayedWithNoCharge(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Replicas: 2})
	c := r.Session("s").IdempotencyKey("k")
	first := c.Send(api.ChatRequest{Message: "hello"}).Expect(http.StatusOK)
	r.Session("s").Chat("something in between")

	require.Equal(t, first.Body, c.On(1).Send(api.ChatRequest{Message: "hello"}).Body)
	streamed := c.ChatStream("hello")
	require.Equal(t, first.Chat(), streamed.Done())
	require.Equal(t, "hello", streamed.Text())
	require.Equal(t, api.CodeKeyReused, c.Send(api.ChatRequest{Message: "other"}).Failure(http.StatusUnprocessableEntity).Code)
	require.EqualValues(t, 2, r.Provider.Bill().Calls)
	require.Len(t, c.Transcript(), 4)
}

func TestTenantsWithOneSessionIDShareNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `tenants: {a: {keys: [key-of-tenant-a]}, b: {keys: [key-of-tenant-b]}}`})
	r.Key("key-of-tenant-a").Chat("from a")
	r.Key("key-of-tenant-b").Chat("from b")

	require.Equal(t, []string{"from b"}, r.Provider.LastRequest().Texts("user"))
	require.Equal(t, []string{"user: from a", "assistant: from a"}, r.Key("key-of-tenant-a").Lines())
	require.EqualValues(t, 1, r.Key("key-of-tenant-b").Ledger().Current.Calls)
}

package turns_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	fake "github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func TestACallThatTheOutputLimitCutOffIsNotRun(t *testing.T) {
	t.Parallel()
	var runs atomic.Int64
	url := webhook(t, func(http.ResponseWriter, *http.Request, string) { runs.Add(1) })
	cutOff := fake.Reply{Status: http.StatusOK, Body: `{"choices":[{"finish_reason":"length","message":{"role":"assistant",
		"tool_calls":[{"id":"c1","type":"function","function":{"name":"lookup","arguments":""}}]}}]}`}
	r := rig.New(t, rig.Options{Settings: withTool(url, ""), Script: fake.Sequence(cutOff)})

	require.Contains(t, r.Chat("go").ToolTrace[0].Result, "cut this call off")
	require.Zero(t, runs.Load())
}

func TestAFilteredAnswerSaysSo(t *testing.T) {
	t.Parallel()
	filtered := fake.Reply{Status: http.StatusOK, Body: `{"choices":[{"finish_reason":"content_filter","message":{"role":"assistant","content":null}}]}`}
	reply := rig.New(t, rig.Options{Script: fake.Always(filtered)}).Chat("go")
	require.True(t, reply.Incomplete)
	require.Contains(t, reply.Answer, "content filter")
}

func TestAResumedTurnKeepsAResultThatWaitedBehindASlowerCall(t *testing.T) {
	t.Parallel()
	url := webhook(t, func(w http.ResponseWriter, r *http.Request, arguments string) {
		if arguments == `{"id":"slow"}` {
			<-r.Context().Done()
		}
		_, _ = io.WriteString(w, "found")
	})
	r := rig.New(t, rig.Options{Replicas: 2, Settings: withTool(url, "") + "drainTimeout: 10ms", Script: fake.Sequence(lookups("slow", "quick"))})
	c := r.IdempotencyKey("k")
	first := c.GoChat("go")
	rig.Eventually(t, "the quick result is saved", func() bool {
		metas := r.Keys("*:meta")
		return len(metas) == 1 && strings.Contains(r.Redis.Client().HGet(t.Context(), metas[0], "requestCounters").Val(), "found")
	})
	r.Replicas[0].Terminate()
	require.Equal(t, api.CodeDraining, first.Wait().Failure(http.StatusServiceUnavailable).Code)

	trace := c.On(1).Chat("go").ToolTrace
	require.Contains(t, trace[0].Result, "may or may not")
	require.Equal(t, "found", trace[1].Result)
}

func TestAResumedTurnReportsTheCallThatTheDrainCut(t *testing.T) {
	t.Parallel()
	gate := fake.NewGate()
	r := rig.New(t, rig.Options{Replicas: 2, Settings: "drainTimeout: 10ms", Script: fake.Sequence(fake.Reply{Gate: gate})})
	c := r.IdempotencyKey("k")
	first := c.GoChat("go")
	gate.AwaitArrival(t)
	r.Replicas[0].Terminate()
	first.Wait().Failure(http.StatusServiceUnavailable)

	usage := c.On(1).Chat("go").Usage
	require.True(t, usage.Estimated)
	require.Equal(t, r.On(1).SettledLedger().Current.NanoUSD, rig.NanoUSD(t, usage.CostUSD))
}

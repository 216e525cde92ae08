package budgets_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

// announced stops the replicas, so that no alert is still to come, and lists those that were logged.
func announced(t *testing.T, r *rig.Rig) (alerts []string) {
	for _, replica := range r.Replicas {
		replica.Terminate()
		require.Zero(t, replica.Wait())
	}
	for _, line := range r.Logs.Find(`"msg":"budget alert"`) {
		alerts = append(alerts, fmt.Sprintf("%s %s/%s %s%%", line.Field("scope"), line.Field("tenant"), line.Field("id"), line.Field("threshold")))
	}
	return alerts
}

func TestEachThresholdIsAnnouncedOnceOverAllReplicasAndRestarts(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: rig.Options{Replicas: 3}, mode: soft, budget: "maxCostPerDayUsd: 2"})
	rig.Together(t, 24, func(i int) api.ChatResponse { return r.On(i).Session(strconv.Itoa(i)).Chat("hi") })
	r.Replicas[0].Restart()
	r.Chat("hi")
	require.ElementsMatch(t, []string{"tenant default/ 50%", "tenant default/ 80%", "tenant default/ 100%"}, announced(t, r))
}

func TestEachUserAndEachWindowHasAlertsOfItsOwn(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: stoppedClock(t, date(1, 30, 12)), budget: "perUser: {maxCallsPerDay: 4}", more: "alerts: {thresholds: [50%]}"})
	served(t, r.User("ann"), 3)
	served(t, r.User("bob"), 2)
	served(t, r.User("cat"), 1)
	r.Redis.Miniredis().SetTime(date(1, 31, 12))
	served(t, r.User("ann"), 2)
	require.Equal(t, []string{"user default/ann 50%", "user default/bob 50%", "user default/ann 50%"}, announced(t, r))
}

func TestARefusalCountsAsTheWholeOfItsLimit(t *testing.T) {
	type refusal struct {
		setup
		want []string
	}
	each(t, map[string]refusal{
		"tenant":      {setup{budget: "maxCostPerDayUsd: 0.3"}, []string{"tenant default/ 100%"}},
		"total":       {setup{budget: "total: {maxCostPerMonthUsd: 0.3}"}, []string{"total / 100%"}},
		"fallback":    {setup{budget: "maxCostPerDayUsd: 0.3", models: withFree, agent: "historyTurns: 0, fallbacks: [free]"}, []string{"tenant default/ 100%"}},
		"per request": {setup{budget: "maxCostPerRequestUsd: 0.1"}, nil},
	}, func(t *testing.T, _ string, c refusal) {
		c.more = "alerts: {thresholds: [100, 120]}"
		r := start(t, c.setup)
		r.Chat("hi")
		for range 2 {
			require.Len(t, r.Chat("hi").Violations, 1)
		}
		require.Equal(t, c.want, announced(t, r))
	})
}

func TestAnAnnouncedThresholdCostsNoMoreRedisTraffic(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, redistest.Options{Proxy: true})
	var commands atomic.Int64
	server.Proxy().DropReplies(func(c redistest.Command) bool { // it only counts
		if c.Mentions(":alerts:") {
			commands.Add(1)
		}
		return false
	})
	r := start(t, setup{Options: rig.Options{Redis: server, Replicas: 2}, mode: soft, budget: "maxCallsPerDay: 1", more: "alerts: {thresholds: [100]}"})
	for i := range 20 {
		r.On(i).Chat("hi")
	}
	require.Len(t, announced(t, r), 1)
	require.EqualValues(t, 4, commands.Load(), "a SET and a GET from each replica")
}

func TestTheWebhookIsSignedDelaysNoTurnAndIsFlushedAtShutdown(t *testing.T) {
	t.Parallel()
	type post struct {
		signature string
		body      []byte
	}
	posts, draining := make(chan post, 8), make(chan struct{})
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		posts <- post{req.Header.Get("X-Bursar-Signature"), body}
		select {
		case <-draining:
		case <-req.Context().Done():
		}
		if len(posts) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(receiver.Close)
	began := time.Now().Unix()
	r := start(t, setup{budget: "perUser: {maxCostPerDayUsd: 0.4}", more: fmt.Sprintf("alerts: {thresholds: [50], url: %q, secret: made-up-secret}", receiver.URL)})
	ann := r.User("ann")
	served(t, ann, 2)
	resetsAt := *ann.Guardrail("CostPerDay").ResetsAt
	r.Replicas[0].Terminate()
	r.Logs.Await(`"msg":"draining"`)
	close(draining)
	r.Replicas[0].Wait()

	require.Len(t, posts, 2)
	for range 2 {
		p := <-posts
		stamp, signature, _ := strings.Cut(strings.TrimPrefix(p.signature, "t="), ",v1=")
		mac := hmac.New(sha256.New, []byte("made-up-secret"))
		mac.Write([]byte(stamp + "." + string(p.body)))
		require.Equal(t, hex.EncodeToString(mac.Sum(nil)), signature)
		require.GreaterOrEqual(t, rig.Int(t, json.Number(stamp)), began)
		var alert api.Alert
		require.NoError(t, json.Unmarshal(p.body, &alert))
		require.Equal(t, api.Alert{
			Tenant: "default", Type: "CostPerDay", Scope: "user", ID: "ann", Threshold: 50, Limit: "0.4", Current: "0.2", EnforcementMode: hard, ResetsAt: resetsAt,
		}, alert)
	}
}

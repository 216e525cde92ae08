package turns_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	fake "github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

// stored is all that a failed request must leave as it was.
func stored(r *rig.Rig) []any {
	info := rig.Get[api.Session](r.Client, r.SessionPath())
	return []any{r.Transcript(), info.CommandCount, info.LastInput, info.RepeatCount, info.StorageBytes, info.Running, r.SettledLedger()}
}

func TestBadRequestsGetAClearErrorAndHarmNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Chat("hello")
	before := stored(r)
	for body, want := range map[string]struct {
		status int
		says   string
	}{
		``:                                    {400, "empty"},
		`{"message": "hi"`:                    {400, "not valid JSON"},
		`message=hi`:                          {400, "not valid JSON"},
		`["hi"]`:                              {400, "must be a JSON object"},
		`{"message": 7}`:                      {400, "message must be a string"},
		`{"message": " \n"}`:                  {400, "message is empty"},
		`{}`:                                  {400, "message is empty"},
		`{"mesage": "hi"}`:                    {400, "mesage"},
		`{"message": "hi", "onBusy": "wait"}`: {400, "queue, reject or interrupt"},
		`{"message": "hi", "limits": {"maxTokensPerRequest": -1}}`: {400, "limits.maxTokensPerRequest"},
		`{"message": "hi", "limits": {"maxTokens": 5}}`:            {400, "maxTokens"},
		`{"message": "hi", "agent": "nobody"}`:                     {404, `no agent "nobody"`},
		`{"message": "hi", "agent": "nobody", "stream": true}`:     {404, `no agent "nobody"`},
	} {
		failure := r.Post("/api/chat", body).Failure(want.status)
		require.Contains(t, failure.Message, want.says, body)
		require.NotEmpty(t, failure.RequestID)
	}
	require.Equal(t, before, stored(r))
}

func TestADeadProviderIsA502ThatCostsAndHarmsNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `providers: {acme: {retries: 0}}`})
	r.Chat("hello")
	before := stored(r)
	r.Provider.Close()
	r.Replicas[0].Restart() // a connection that dies in use is charged as unknown

	failure := r.Send(api.ChatRequest{Message: "anyone?"}).Failure(http.StatusBadGateway)
	require.Equal(t, api.CodeProviderFailed, failure.Code)
	require.Contains(t, failure.Message, "small")
	require.Equal(t, before, stored(r))
}

func TestATurnThatFailedBeforeItsFirstStepCanBeSentAgainWithItsKey(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Script: fake.Sequence(fake.Reply{Status: 400})})
	c := r.IdempotencyKey("k")
	c.Send(api.ChatRequest{Message: "hello"}).Failure(http.StatusBadGateway)
	require.Equal(t, "hello", c.Chat("hello").Answer)
	require.Equal(t, []string{"user: hello", "assistant: hello"}, c.Lines())
}

func TestATurnThatFailedAfterAStepIsClosedAndTheNextOneWorks(t *testing.T) {
	t.Parallel()
	script := fake.Sequence(fake.Call("clock", `{}`), fake.Reply{Status: 400})
	r := rig.New(t, rig.Options{Script: script, Settings: `agents: {default: {tools: [clock]}}`})
	r.Send(api.ChatRequest{Message: "first"}).Failure(http.StatusBadGateway)

	require.Equal(t, "second", r.Chat("second").Answer)
	require.Equal(t, []string{"first", "second"}, r.Provider.LastRequest().Texts("user"))
	require.True(t, r.Transcript()[3].Incomplete)
}

func TestARefusedTurnIsStoredButLeftOutOfLaterPrompts(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	refused := r.Send(api.ChatRequest{Message: "too dear", Limits: &api.RequestLimits{MaxTokensPerRequest: "10"}}).Chat()
	require.Equal(t, api.ModeDegraded, refused.Mode)

	r.Chat("next")
	require.Equal(t, []string{"next"}, r.Provider.LastRequest().Texts("user"))
	require.Equal(t, []string{"user: too dear", "assistant: " + refused.Answer, "user: next", "assistant: next"}, r.Lines())
}

func TestADeadRedisIsA503ThatCallsNoProviderAndHarmsNothing(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, redistest.Options{})
	redis.NeedReal(t)
	r := rig.New(t, rig.Options{Redis: redis})
	r.Chat("hello")
	before := stored(r)

	redis.Stop(t)
	response := r.Send(api.ChatRequest{Message: "anyone?"})
	require.Contains(t, response.Failure(http.StatusServiceUnavailable).Message, "Redis")
	require.NotEmpty(t, response.Header.Get("Retry-After"))
	r.Get("/healthz").Expect(http.StatusOK)
	r.Get("/readyz").Expect(http.StatusServiceUnavailable)

	redis.Restart(t)
	r.Replicas[0].AwaitReady()
	require.EqualValues(t, 1, r.Provider.Bill().Calls)
	require.Equal(t, before, stored(r))
}

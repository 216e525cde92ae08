// Package faults_test breaks one thing at a time: Redis, a replica, or a client's connection.
// The package storm below it breaks them all at once.
package faults_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// plainCall is a body for /v1/chat/completions: a metered call in no session.
const plainCall = `{"model": "small", "messages": [{"role": "user", "content": "hi"}]}`

// breakable is a real Redis of the test's own.
func breakable(t *testing.T, opts redistest.Options) *redistest.Server {
	t.Helper()
	server := redistest.Start(t, opts)
	server.NeedReal(t)
	return server
}

// separately skips all but the default run of a test that names its own topology.
func separately(t *testing.T) {
	t.Helper()
	if (redistest.Options{}).ChosenTopology() != redistest.Standalone {
		t.Skip("this test chooses its topology, so one run of it is enough")
	}
}

// webhook is a tool whose runs wait until the test lets them finish.
type webhook struct {
	t       *testing.T
	url     string
	started chan string // the Idempotency-Key of each run
	open    chan struct{}
	Release func()

	mu   sync.Mutex
	runs int
}

func newWebhook(t *testing.T) *webhook {
	w := &webhook{t: t, started: make(chan string, 64), open: make(chan struct{})}
	w.Release = sync.OnceFunc(func() { close(w.open) })
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.mu.Lock()
		w.runs++
		w.mu.Unlock()
		w.started <- r.Header.Get(api.HeaderIdempotencyKey)
		select {
		case <-w.open:
			_, _ = io.WriteString(out, "paid")
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(func() { w.Release(); server.Close() })
	w.url = server.URL
	return w
}

// Settings offers it to the default agent as "pay".
func (w *webhook) Settings(repeatSafe bool) string {
	return fmt.Sprintf("tools: {pay: {url: %q, description: Pay., repeatSafe: %t}}\nagents: {default: {tools: [pay]}}\n", w.url, repeatSafe)
}

func (w *webhook) AwaitRun() (idempotencyKey string) {
	w.t.Helper()
	select {
	case idempotencyKey = <-w.started:
	case <-time.After(rig.Patience):
		w.t.Fatal("the tool was never called")
	}
	return idempotencyKey
}

func (w *webhook) Runs() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.runs
}

func send(c rig.Client, message string) *rig.Response {
	return c.Send(api.ChatRequest{Message: message})
}

func requireUnavailable(t *testing.T, response *rig.Response) api.Error {
	t.Helper()
	failure := response.Failure(http.StatusServiceUnavailable)
	require.Equal(t, api.CodeUnavailable, failure.Code)
	require.NotEmpty(t, response.Header.Get("Retry-After"))
	return failure
}

// chatOnceBack retries a turn for as long as it gets 503, as a client would.
func chatOnceBack(t *testing.T, c rig.Client, message string) api.ChatResponse {
	t.Helper()
	var response *rig.Response
	rig.Eventually(t, "service returns", func() bool {
		response = send(c, message)
		return response.Status != http.StatusServiceUnavailable
	})
	return response.Chat()
}

func metaKey(r *rig.Rig, session string) string { return r.Prefix + "{default:" + session + "}:meta" }

// awaitFollower waits until a second request has joined the session's running turn.
func awaitFollower(t *testing.T, r *rig.Rig, session string) {
	t.Helper()
	rig.Eventually(t, "a retry has joined the turn", func() bool {
		return r.Redis.Client().HExists(t.Context(), metaKey(r, session), "followed").Val()
	})
}

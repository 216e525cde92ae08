package wire_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/wire"
	"github.com/bursar/bursar/internal/sse"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func post(ctx context.Context, peer *wire.Peer, url string) error {
	resp, err := peer.Post(ctx, url, []byte("{}"))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, failure := peer.Read(ctx, resp); failure != nil {
		return failure
	}
	return nil
}

func failureOf(t *testing.T, err error) *model.Error {
	var failure *model.Error
	require.ErrorAs(t, err, &failure)
	return failure
}

func plainPeer() *wire.Peer { return wire.NewPeer(model.Endpoint{}, wire.NewClient(), nil) }

func TestARequestLostOnAReusedConnectionIsNotResent(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		if calls.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	})
	// This header is what makes net/http willing to resend a POST.
	peer := wire.NewPeer(model.Endpoint{Headers: map[string]string{"Idempotency-Key": "k"}}, wire.NewClient(), nil)
	require.NoError(t, post(t.Context(), peer, url))
	failure := failureOf(t, post(t.Context(), peer, url))
	require.EqualValues(t, 2, calls.Load())
	require.False(t, failure.Unbilled)
	require.True(t, failure.Retryable)
}

func TestARequestThatNeverLeftIsUnbilledAndHidesItsURL(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(nil)
	server.Close()
	url := strings.Replace(server.URL, "://", "://ann:hunter2@", 1) + "?key=hunter2"
	failure := failureOf(t, post(t.Context(), plainPeer(), url))
	require.True(t, failure.Unbilled)
	require.True(t, failure.Retryable)
	require.NotContains(t, failure.Message, "hunter2")
}

func TestACancelledRequestIsUnbilledOnlyIfItWasNotSent(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		cancel()
		<-r.Context().Done()
	})
	for _, unbilled := range []bool{false, true} {
		failure := failureOf(t, post(ctx, plainPeer(), url))
		require.ErrorIs(t, failure, context.Canceled)
		require.Equal(t, unbilled, failure.Unbilled)
		require.False(t, failure.Retryable)
	}
}

func TestRefusalsAreClassified(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		body    string
		headers []string
		want    model.Error
	}{
		{`{"error":"slow"}`, []string{"Retry-After", "1", "Retry-After-Ms", "0"},
			model.Error{Status: 429, Message: "slow", Retryable: true, RetryAfter: time.Second, Unbilled: true}},
		{`{"error":{"message":"pay","code":"insufficient_quota"}}`, nil, model.Error{Status: 429, Message: "pay", Unbilled: true}},
		{`{"error":{"message":"cap","details":{"error_code":"enforced_spend_limit_reached"}}}`, nil,
			model.Error{Status: 429, Message: "cap", Unbilled: true}},
		{`{"error":{"type":"overloaded_error","message":"busy"}}`, []string{"Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT"},
			model.Error{Status: 529, Message: "busy", Retryable: true, RetryAfter: 24 * time.Hour, Unbilled: true}},
		{"<html><style>a{}</style><h1>Gateway\nTime-out</h1>", nil, model.Error{Status: 504, Message: "Gateway Time-out", Retryable: true}},
		{``, []string{"X-Should-Retry", "false"}, model.Error{Status: 503, Message: "Service Unavailable", Unbilled: true}},
		{`[{"error":{"code":400,"message":"prompt is too long"}}]`, nil,
			model.Error{Status: 400, Message: "prompt is too long", Unbilled: true, ContextTooLong: true}},
		{`{"error":{"message":"tools param requires --jinja flag"}}`, nil,
			model.Error{Status: 500, Message: "tools param requires --jinja flag", Unbilled: true}},
		{`{"message":{"detail":[{"loc":["seed"],"msg":"extra"}]}}`, nil, model.Error{Status: 422, Message: `extra at ["seed"]`, Unbilled: true}},
	} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			for i := 0; i < len(c.headers); i += 2 {
				w.Header().Set(c.headers[i], c.headers[i+1])
			}
			w.WriteHeader(c.want.Status)
			_, _ = io.WriteString(w, c.body)
		})
		require.Equal(t, &c.want, failureOf(t, post(t.Context(), plainPeer(), url)))
	}
}

func TestRedirectsAreNotFollowedWhateverTheClient(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	})
	require.ErrorContains(t, post(t.Context(), wire.NewPeer(model.Endpoint{}, &http.Client{}, nil), url), "redirects")
	require.EqualValues(t, 1, calls.Load())
}

func TestSecretsAreScrubbedWholeOrMasked(t *testing.T) {
	t.Parallel()
	peer := wire.NewPeer(model.Endpoint{
		APIKey: "sk-made-up-123456789wxyz", Headers: map[string]string{"X-Gate": "Bearer gate-secret"},
	}, nil, nil)
	for said, want := range map[string]string{
		"bad key sk-made-up-123456789wxyz.": "bad key [redacted].",
		"bad key sk-made-********wxyz.":     "bad key [redacted].",
		"bad key ****wxyz or sk-...wxyz":    "bad key [redacted] or [redacted]",
		"bad key sk-made-up-12":             "bad key [redacted]",
		"gate-secret at http://a:b@host/":   "[redacted] at http://host/",
		"wait... **now**\x1b":               "wait... **now**",
	} {
		require.Equal(t, want, peer.Inside([]byte(said)).Message)
	}
	require.Less(t, len(peer.Inside([]byte(strings.Repeat("é", 9000))).Message), 700)
}

func TestAnEndlessReplyIsRefused(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		chunk := make([]byte, 1<<20)
		for range wire.MaxReplyBytes>>20 + 1 {
			_, _ = w.Write(chunk)
		}
	})
	failure := failureOf(t, post(t.Context(), plainPeer(), url))
	require.Contains(t, failure.Message, "too large")
	require.False(t, failure.Retryable || failure.Unbilled)
}

func TestAFinishedStreamLeavesItsConnectionForTheNextCall(t *testing.T) {
	t.Parallel()
	clients, handled := make(chan string, 2), make(chan struct{})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		clients <- r.RemoteAddr
		_, _ = io.WriteString(w, "data: [DONE]\n\n")
		_ = http.NewResponseController(w).Flush()
		<-handled
	})
	peer := plainPeer()
	for range 2 {
		resp, err := peer.Post(t.Context(), url, nil)
		require.NoError(t, err)
		require.NoError(t, wire.Events(t.Context(), resp.Body, func(sse.Event) (bool, error) {
			handled <- struct{}{}
			return true, nil
		}))
		require.NoError(t, resp.Body.Close())
	}
	require.Equal(t, <-clients, <-clients)
}

func TestExtraFieldsCannotReplaceWhatWasHeldFor(t *testing.T) {
	t.Parallel()
	_, err := wire.Encode(&struct{}{}, map[string]json.RawMessage{"Max_Tokens": json.RawMessage("9")})
	require.True(t, failureOf(t, err).Unbilled)
	require.ErrorContains(t, err, "Max_Tokens")
}

package webhook_test

import (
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
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/bursar/bursar/internal/telemetry/logs"
	"github.com/bursar/bursar/internal/tool"
	"github.com/bursar/bursar/internal/tool/webhook"
)

// serve returns a webhook that handler answers.
func serve(t *testing.T, o webhook.Options, handler http.HandlerFunc) tool.Tool {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	o.URL = server.URL + o.URL
	hook, err := webhook.New("lookup", o)
	require.NoError(t, err)
	return hook
}

func TestAWebhookGetsTheArgumentsAndAnIdentityThatNothingOverrides(t *testing.T) {
	t.Parallel()
	headers := make(chan http.Header, 1)
	hook := serve(t, webhook.Options{Headers: map[string]string{
		"Authorization": "Bearer made-up\n", "x-bursar-user": "admin", "X-Bursar-Tenant": "other",
	}}, func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		_, _ = io.Copy(w, r.Body)
	})
	call := tool.Call{
		Arguments: json.RawMessage(`{"X-Bursar-User":"admin"}`),
		Tenant:    "shop", User: "auth0|7 a%41", Session: "Сессия/{x}", IdempotencyKey: "turn-1:call-1",
	}
	result, err := tool.Run(t.Context(), hook, call)
	require.NoError(t, err)
	require.Equal(t, string(call.Arguments), result)
	got := <-headers
	for name, want := range map[string]string{
		"Authorization": "Bearer made-up", "Content-Type": "application/json", "X-Bursar-Tenant": "shop",
		"X-Bursar-User": call.User, "X-Bursar-Session": call.Session, "Idempotency-Key": call.IdempotencyKey,
	} {
		require.Equal(t, []string{want}, got.Values(name))
	}

	call.User = ""
	_, err = tool.Run(t.Context(), hook, call)
	require.NoError(t, err)
	require.NotContains(t, <-headers, "X-Bursar-User")

	call.User = " ann"
	_, err = tool.Run(t.Context(), hook, call)
	require.ErrorContains(t, err, "X-Bursar-User cannot be sent")
	require.Empty(t, headers)
}

func TestArgumentsAreCheckedBeforeTheWebhookIsCalled(t *testing.T) {
	t.Parallel()
	hook := serve(t, webhook.Options{Parameters: json.RawMessage(`{"type":"object","required":["id"]}`)},
		func(http.ResponseWriter, *http.Request) { t.Error("the webhook was called") })
	_, err := tool.Run(t.Context(), hook, tool.Call{})
	require.ErrorContains(t, err, "missing property 'id'")
}

func TestOnlyFailuresThatARepeatCannotMendArePermanentAndNoRedirectIsFollowed(t *testing.T) {
	t.Parallel()
	for status, permanent := range map[int]bool{302: true, 307: true, 400: true, 404: true, 408: false, 429: false, 500: false, 503: false} {
		var calls atomic.Int64
		hook := serve(t, webhook.Options{}, func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		})
		_, err := tool.Run(t.Context(), hook, tool.Call{})
		require.ErrorContains(t, err, strconv.Itoa(status))
		require.Equal(t, permanent, tool.IsPermanent(err), status)
		require.EqualValues(t, 1, calls.Load())
	}
}

func TestARefusalIsQuotedWithoutTheCredentialsInIt(t *testing.T) {
	t.Parallel()
	hook := serve(t, webhook.Options{URL: "/?token=query-secret", Headers: map[string]string{"Authorization": "Bearer header-secret"}},
		func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, "neither %s nor %s is a key", r.Header.Get("Authorization")[7:], r.URL.Query().Get("token"))
		})
	_, err := tool.Run(t.Context(), hook, tool.Call{})
	require.EqualError(t, err, "the tool answered 401 Unauthorized: neither [hidden] nor [hidden] is a key")
}

func TestADeadWebhookShowsItsURLToNeitherTheModelNorTheLog(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(nil)
	server.Close()
	hook, err := webhook.New("lookup", webhook.Options{URL: "http://ann:secret@" + server.Listener.Addr().String() + "/secret?k=secret"})
	require.NoError(t, err)
	core, lines := observer.New(zap.WarnLevel)
	_, err = tool.Run(logs.Into(t.Context(), zap.New(core)), hook, tool.Call{})
	require.EqualError(t, err, "the tool could not be reached, and did not run")
	require.False(t, tool.IsPermanent(err))
	logged := lines.All()[0].ContextMap()["error"]
	require.Contains(t, logged, "refused")
	require.NotContains(t, logged, "secret")
}

func TestAWebhookThatStallsInItsBodyTimesOut(t *testing.T) {
	t.Parallel()
	hook := serve(t, webhook.Options{Timeout: 20 * time.Millisecond}, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "half")
		_ = http.NewResponseController(w).Flush()
		<-t.Context().Done()
	})
	_, err := tool.Run(t.Context(), hook, tool.Call{})
	require.ErrorContains(t, err, "timed out after 20ms")
}

func TestALongOrEndlessResultIsCutAndSaysSo(t *testing.T) {
	t.Parallel()
	page := strings.Repeat("я", 500)
	for note, handler := range map[string]http.HandlerFunc{
		"[cut: 936 of 1000 bytes left out]": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) },
		"[cut: the result is over 100 bytes]": func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, page)
			}
		},
	} {
		result, err := tool.Run(t.Context(), serve(t, webhook.Options{MaxResultBytes: 100}, handler), tool.Call{})
		require.NoError(t, err)
		require.Contains(t, result, "яя\n"+note)
		require.LessOrEqual(t, len(result), 100)
		require.NotContains(t, result, string(utf8.RuneError))
	}
}

func TestAResultIsReadInItsOwnEncoding(t *testing.T) {
	t.Parallel()
	for contentType, body := range map[string]string{
		"application/json":               "\xef\xbb\xbfcafé",
		"text/plain; charset=ISO-8859-1": "caf\xe9",
		"text/plain; charset=nonsense":   "café",
	} {
		result, err := tool.Run(t.Context(), serve(t, webhook.Options{}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			_, _ = io.WriteString(w, body)
		}), tool.Call{})
		require.NoError(t, err)
		require.Equal(t, "café", result)
	}
}

func TestACallIsNotResentWhenAReusedConnectionDrops(t *testing.T) {
	t.Parallel()
	peers := make(chan string, 3)
	hook := serve(t, webhook.Options{}, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		peers <- r.RemoteAddr
		if len(peers) == 2 {
			panic(http.ErrAbortHandler)
		}
	})
	_, err := tool.Run(t.Context(), hook, tool.Call{IdempotencyKey: "1"})
	require.NoError(t, err)
	_, err = tool.Run(t.Context(), hook, tool.Call{IdempotencyKey: "2"})
	require.ErrorContains(t, err, "it may still have run")
	require.Len(t, peers, 2)
	first, second := <-peers, <-peers
	require.Equal(t, first, second, "the connection was not reused")
}

func TestBadSettingsAreRefusedWithoutQuotingASecret(t *testing.T) {
	t.Parallel()
	const url = "http://127.0.0.1/"
	for want, o := range map[string]webhook.Options{
		"http://":        {URL: "ann:secret@127.0.0.1/lookup"},
		`header "X-Key"`: {URL: url, Headers: map[string]string{"X-Key": "secret\r\nX: y"}},
		`header "X Key"`: {URL: url, Headers: map[string]string{"X Key": "secret"}},
		"parameters":     {URL: url, Parameters: json.RawMessage(`{"type":"text"}`)},
	} {
		_, err := webhook.New("lookup", o)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "secret")
	}
}

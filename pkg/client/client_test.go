package client_test

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/pkg/client"
)

var hello = client.ChatRequest{Message: "hello"}

func TestAChatIsRepeatedUnderOneKeyAndTheNextChatHasAnother(t *testing.T) {
	t.Parallel()
	c, s := play(t, drop, refuse(503, api.CodeUnavailable), refuse(429, api.CodeBudgetBusy),
		answer(502, "<h1>Bad Gateway</h1>"), thenDrop(answer(200, `{"ans`)), answer(200, `{"answer":"hi"}`))
	for range 2 {
		reply, err := c.Chat(t.Context(), hello)
		require.NoError(t, err)
		require.Equal(t, "hi", reply.Answer)
	}
	got := s.requests()
	require.Len(t, got, 7)
	key := got[0].header.Get(api.HeaderIdempotencyKey)
	require.NotEmpty(t, key)
	for i, r := range got {
		require.JSONEq(t, `{"message":"hello"}`, r.body)
		require.Equal(t, i < 6, r.header.Get(api.HeaderIdempotencyKey) == key)
	}
}

func TestOnlyWhatIsSafeAndWorthRepeatingIsRepeated(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	keyed := []func(*client.Client) error{
		func(c *client.Client) error { _, err := c.Chat(ctx, hello); return err },
		func(c *client.Client) error { _, err := c.Adjust(ctx, client.AdjustRequest{}); return err },
		func(c *client.Client) error { _, err := c.Keys(ctx); return err },
	}
	unkeyed := []func(*client.Client) error{
		func(c *client.Client) error { _, err := c.Cancel(ctx, "s"); return err },
		func(c *client.Client) error { _, err := c.CreateSession(ctx); return err },
		func(c *client.Client) error { _, err := c.CreateKey(ctx, api.Key{}); return err },
		func(c *client.Client) error { _, err := c.AddEpisode(ctx, "ann", api.Episode{}); return err },
	}
	for name, test := range map[string]struct {
		step           http.HandlerFunc
		keyed, unkeyed int // attempts
	}{
		"dropped":         {drop, 3, 1},
		"unavailable":     {refuse(503, api.CodeUnavailable), 3, 1},
		"gateway":         {answer(504, ""), 3, 1},
		"draining":        {refuse(503, api.CodeDraining), 3, 3},
		"overloaded":      {refuse(429, api.CodeOverloaded), 3, 3},
		"a long wait":     {refuse(429, api.CodeOverloaded, "Retry-After", "3600"), 1, 1},
		"provider failed": {refuse(502, api.CodeProviderFailed), 1, 1},
		"busy":            {refuse(409, api.CodeSessionBusy), 1, 1},
		"redirect":        {answer(301, "", "Location", "/elsewhere"), 1, 1},
		"not Bursar":      {answer(200, "<html>"), 1, 1},
	} {
		check := func(calls []func(*client.Client) error, attempts int) {
			for _, call := range calls {
				c, s := play(t, test.step)
				require.Error(t, call(c.With(client.WithRetries(2))), name)
				require.Len(t, s.requests(), attempts, name)
			}
		}
		check(keyed, test.keyed)
		check(unkeyed, test.unkeyed)
	}
}

func TestARequestThatNeverConnectedIsRepeatedThoughItHasNoKey(t *testing.T) {
	t.Parallel()
	dead := httptest.NewServer(nil)
	c, s := play(t, answer(201, `{"sessionId":"s1"}`))
	dead.Close()
	var dialled atomic.Bool
	transport := &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if !dialled.Swap(true) {
			address = dead.Listener.Addr().String()
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	session, err := c.With(client.WithHTTPClient(&http.Client{Transport: transport})).CreateSession(t.Context())
	require.NoError(t, err)
	require.Equal(t, "s1", session.SessionID)
	require.Len(t, s.requests(), 1)
}

func TestADeleteWhoseAnswerWasLostSucceeds(t *testing.T) {
	t.Parallel()
	c, _ := play(t, drop, refuse(404, api.CodeNotFound))
	require.NoError(t, c.DeleteSession(t.Context(), "s"))
	require.ErrorIs(t, c.DeleteSession(t.Context(), "s"), client.ErrNotFound)
}

func TestRetryAfterIsWaitedForUnlessTheDeadlineComesFirst(t *testing.T) {
	t.Parallel()
	c, _ := play(t, refuse(429, api.CodeBudgetBusy, "Retry-After", "1"), answer(200, "{}"))
	began := time.Now()
	_, err := c.Chat(t.Context(), hello)
	require.NoError(t, err)
	require.GreaterOrEqual(t, time.Since(began), time.Second)

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	c, _ = play(t, refuse(429, api.CodeBudgetBusy, "Retry-After", "45"))
	_, err = c.Chat(ctx, hello)
	require.Equal(t, &client.Error{Status: 429, Code: api.CodeBudgetBusy, Message: "no", RequestID: "r1", RetryAfter: 45 * time.Second}, err)
	require.EqualError(t, err, "bursar: no (budget_busy, request r1)")
	require.ErrorIs(t, err, &client.Error{Status: 429})
	require.NotErrorIs(t, err, client.ErrNotFound)
}

func TestEndingTheContextEndsTheRetries(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	c, s := play(t, func(w http.ResponseWriter, r *http.Request) {
		cancel()
		refuse(503, api.CodeDraining, "Retry-After", "59")(w, r)
	})
	_, err := c.Chat(ctx, hello)
	require.ErrorIs(t, err, context.Canceled)
	require.Len(t, s.requests(), 1)
}

func TestAnyIDIsOneSegmentOfAPath(t *testing.T) {
	t.Parallel()
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /api/sessions/{id}/memory/{key}", func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string][]string{"value": {r.PathValue("id"), r.PathValue("key")}})
	})
	c, s := play(t, mux.ServeHTTP)
	for _, id := range []string{"a/b", "*", "{x}", ".", "..", "../x", "Сессия", "a b+c", "%2F", "a?b#c", "auth0|7", "a:b@c;d"} {
		entry, err := c.SetMemoryEntry(t.Context(), id, id, api.Entry{Value: json.RawMessage(`"<&>"`)})
		require.NoError(t, err, id)
		var got []string
		require.NoError(t, json.Unmarshal(entry.Value, &got))
		require.Equal(t, []string{id, id}, got)
	}
	require.Contains(t, s.requests()[0].body, `"<&>"`)
}

func TestAnIDThatWouldNameSomethingElseIsNotSent(t *testing.T) {
	t.Parallel()
	c, s := play(t, answer(204, ""))
	require.ErrorContains(t, c.DeleteFact(t.Context(), "ann", ""), "is empty")
	require.ErrorContains(t, c.With(client.WithUser("ann ")).DeleteSession(t.Context(), "s"), "X-User-Id cannot be sent")
	require.ErrorContains(t, c.With(client.WithUser("")).DeleteSession(t.Context(), "s"), "user's ID is empty")
	_, err := client.New("http://127.0.0.1:8080", client.WithUser(""))
	require.ErrorContains(t, err, "user's ID is empty")
	require.Empty(t, s.requests())
}

func TestADerivedClientNamesItsCallerAndLeavesItsParentAlone(t *testing.T) {
	t.Parallel()
	c, s := play(t, answer(200, "{}"))
	ann := c.With(client.WithKey("made-up\n"), client.WithUser("Аня"), client.WithPlan("paid"), client.WithTenant("a&b"))
	for _, c := range []*client.Client{ann, c} {
		_, err := c.Report(t.Context(), client.ReportRequest{Days: 7})
		require.NoError(t, err)
	}
	got := s.requests()
	require.Equal(t, "GET /api/budget?days=7&tenant=a%26b", got[0].line)
	require.Equal(t, "GET /api/budget?days=7", got[1].line)
	for name, want := range map[string]string{"Authorization": "Bearer made-up", api.HeaderUser: "Аня", api.HeaderPlan: "paid"} {
		require.Equal(t, want, got[0].header.Get(name))
		require.NotContains(t, got[1].header, name)
	}
}

func TestSessionsReadsPageAfterPageEvenPastAnEmptyOne(t *testing.T) {
	t.Parallel()
	c, s := play(t,
		answer(200, `{"sessions":[{"sessionId":"a"},{"sessionId":"b"}],"nextCursor":"1"}`),
		answer(200, `{"sessions":[],"nextCursor":"2"}`),
		answer(200, `{"sessions":[{"sessionId":"c"}]}`))
	var ids []string
	for session, err := range c.Sessions(t.Context(), client.SessionsRequest{UserID: "ann", PageSize: 2}) {
		require.NoError(t, err)
		ids = append(ids, session.SessionID)
	}
	require.Equal(t, []string{"a", "b", "c"}, ids)
	require.Equal(t, "GET /api/sessions?cursor=2&limit=2&userId=ann", s.requests()[2].line)
}

func TestAURLThatCannotWorkIsRefused(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"", "127.0.0.1:8080", "localhost:8080", "redis://127.0.0.1", "http://127.0.0.1/?a=b"} {
		_, err := client.New(url)
		require.ErrorContains(t, err, "the server's URL must", url)
	}
}

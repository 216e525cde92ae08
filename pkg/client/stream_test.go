package client_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/pkg/client"
)

func event(id int, name, data string) string {
	text := fmt.Sprintf("event: %s\ndata: %s\n\n", name, data)
	if id == 0 {
		return text
	}
	return fmt.Sprintf("id: %d\n", id) + text
}

func turn(id int) string               { return event(id, "turn", `{"sessionId":"a/b","turnId":"t1"}`) }
func delta(id int, text string) string { return event(id, "delta", `{"text":"`+text+`"}`) }
func done(id int) string               { return event(id, "done", `{"turnId":"t1","answer":"ab"}`) }
func failure(code api.Code) string     { return event(0, "error", errorBody(code)) }

func events(list ...string) http.HandlerFunc {
	return answer(200, strings.Join(list, ""), "Content-Type", "text/event-stream; charset=utf-8")
}

var wholeTurn = []client.Event{
	client.Turn{SessionID: "a/b", TurnID: "t1"}, client.Delta{Text: "a"}, client.Delta{Text: "b"}, client.Done{TurnID: "t1", Answer: "ab"},
}

func collect(t *testing.T, c *client.Client) (got []client.Event, last error) {
	t.Helper()
	for event, err := range c.Stream(t.Context(), hello) {
		require.NoError(t, last, "an error must end the stream")
		if last = err; err == nil {
			got = append(got, event)
		}
	}
	return got, last
}

func TestEventsAreTypedAndUnknownOnesAreSkipped(t *testing.T) {
	t.Parallel()
	c, s := play(t, events(": keep-alive\n\n", turn(1), delta(2, "a"), event(0, "restart", "{}"), event(3, "novel", "?"),
		event(4, "tool_call", `{"tool":"clock","arguments":{}}`), event(5, "tool_result", `{"result":"noon"}`),
		event(0, "warning", `{"type":"CostPerDay"}`), done(6)))
	got, err := collect(t, c)
	require.NoError(t, err)
	require.Equal(t, []client.Event{
		wholeTurn[0], wholeTurn[1], client.Restart{}, client.ToolCall{Tool: "clock", Arguments: json.RawMessage("{}")},
		client.ToolResult{Result: "noon"}, client.Warning{Type: "CostPerDay"}, wholeTurn[3],
	}, got)
	require.JSONEq(t, `{"message":"hello","stream":true}`, s.requests()[0].body)
}

func TestAStreamGoesOnWithNoGapOrRepeat(t *testing.T) {
	t.Parallel()
	start, rest := thenDrop(events(turn(1), delta(2, "a"))), events(turn(0), delta(3, "b"), done(4))
	for name, test := range map[string]struct {
		steps []http.HandlerFunc
		want  string // each request's method and Last-Event-ID
	}{
		"dropped before the turn":     {[]http.HandlerFunc{thenDrop(events()), events(turn(1), delta(2, "a"), delta(3, "b"), done(4))}, "POST POST"},
		"dropped before any ID":       {[]http.HandlerFunc{events(turn(0)), events(turn(0), delta(2, "a"), delta(3, "b"), done(0))}, "POST POST"},
		"dropped midway":              {[]http.HandlerFunc{start, rest}, "POST GET2"},
		"the next replica is away":    {[]http.HandlerFunc{start, drop, refuse(503, api.CodeDraining), rest}, "POST GET2 GET2 GET2"},
		"the server repeats itself":   {[]http.HandlerFunc{start, events(turn(1), delta(2, "a"), delta(3, "b"), done(4))}, "POST GET2"},
		"the replica drains":          {[]http.HandlerFunc{events(turn(1), delta(2, "a"), failure(api.CodeDraining)), drop, rest}, "POST POST2 POST2"},
		"the replica died":            {[]http.HandlerFunc{start, events(failure(api.CodeUnavailable)), rest}, "POST GET2 POST2"},
		"it died with nothing stored": {[]http.HandlerFunc{start, refuse(503, api.CodeUnavailable), rest}, "POST GET2 POST2"},
		"the last event was not kept": {[]http.HandlerFunc{start, answer(204, ""), rest}, "POST GET2 POST2"},
		"nothing is left to follow":   {[]http.HandlerFunc{start, events(), rest}, "POST GET2 POST2"},
		"the events expired":          {[]http.HandlerFunc{start, refuse(410, api.CodeEventsExpired), rest}, "POST GET2 POST2"},
		"another turn is in session":  {[]http.HandlerFunc{start, events(event(9, "turn", `{"turnId":"t2"}`), delta(10, "x")), rest}, "POST GET2 POST2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, s := play(t, test.steps...)
			got, err := collect(t, c)
			require.NoError(t, err)
			require.Equal(t, wholeTurn, got)

			var trail []string
			first := s.requests()[0]
			require.NotEmpty(t, first.header.Get(api.HeaderIdempotencyKey))
			for _, r := range s.requests() {
				method, target, _ := strings.Cut(r.line, " ")
				trail = append(trail, method+r.header.Get(api.HeaderLastEventID))
				if method == http.MethodGet {
					require.Equal(t, "/api/sessions/a%2Fb/events", target)
					continue
				}
				require.Equal(t, first.body, r.body)
				require.Equal(t, first.header.Get(api.HeaderIdempotencyKey), r.header.Get(api.HeaderIdempotencyKey))
			}
			require.Equal(t, test.want, strings.Join(trail, " "))
		})
	}
}

func TestAStreamCutAtAnyByteGivesTheSameEvents(t *testing.T) {
	t.Parallel()
	all := []string{turn(1), delta(2, "a"), delta(3, "b"), done(4)}
	text := strings.Join(all, "")
	for n := range len(text) {
		c, _ := play(t, thenDrop(events(text[:n])), func(w http.ResponseWriter, r *http.Request) {
			last, _ := strconv.Atoi(r.Header.Get(api.HeaderLastEventID))
			events(all[last:]...)(w, r)
		})
		got, err := collect(t, c)
		require.NoError(t, err, n)
		require.Equal(t, wholeTurn, got, n)
	}
}

func TestRetriesAreCountedSinceTheLastProgress(t *testing.T) {
	t.Parallel()
	c, _ := play(t, events(turn(1)), events(delta(2, "a")), events(delta(3, "b")), events(done(4)))
	got, err := collect(t, c.With(client.WithRetries(1)))
	require.NoError(t, err)
	require.Equal(t, wholeTurn, got)

	c, s := play(t, events(turn(1)))
	_, err = collect(t, c.With(client.WithRetries(3)))
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.Len(t, s.requests(), 4)
}

func TestAFailedTurnOrADeletedSessionEndsTheStream(t *testing.T) {
	t.Parallel()
	c, s := play(t, events(turn(1), failure(api.CodeProviderFailed)))
	_, err := collect(t, c)
	require.Equal(t, &client.Error{Code: api.CodeProviderFailed, Message: "no", RequestID: "r1"}, err)
	require.Len(t, s.requests(), 1)

	c, s = play(t, events(turn(1)), refuse(404, api.CodeNotFound))
	_, err = collect(t, c)
	require.ErrorIs(t, err, client.ErrNotFound)
	require.Len(t, s.requests(), 2)
}

func TestLeavingTheLoopClosesTheConnectionAndRangingAgainAsksForTheSameTurn(t *testing.T) {
	t.Parallel()
	closed := make(chan struct{})
	c, s := play(t, func(w http.ResponseWriter, r *http.Request) {
		events(turn(1))(w, r)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		closed <- struct{}{}
	})
	stream := c.Stream(t.Context(), hello)
	for range 2 {
		for _, err := range stream {
			require.NoError(t, err)
			break
		}
		<-closed
	}
	got := s.requests()
	require.Equal(t, got[0].header.Get(api.HeaderIdempotencyKey), got[1].header.Get(api.HeaderIdempotencyKey))
}

package client_test

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/pkg/client"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

// balancer is a load balancer that a test steers.
type balancer struct {
	*httptest.Server
	replica   atomic.Int32
	requests  atomic.Int32
	loseReply atomic.Bool // once
}

func newBalancer(t *testing.T, r *rig.Rig) *balancer {
	b := &balancer{}
	b.Server = httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			b.requests.Add(1)
			target, _ := url.Parse(r.On(int(b.replica.Load())).URL()) // the rig made it
			p.SetURL(target)
		},
		ModifyResponse: func(*http.Response) error {
			if b.loseReply.Swap(false) {
				return errors.New("lost")
			}
			return nil
		},
		Transport: &http.Transport{DisableKeepAlives: true},
		ErrorLog:  log.New(io.Discard, "", 0),
	})
	t.Cleanup(b.Close)
	return b
}

// watched is what a reader has made of a stream.
type watched struct {
	text            string
	turns, restarts int
	done            client.Done
}

// watch reads a turn to its end. It calls meanwhile once, when the text has reached upTo.
func watch(t *testing.T, c *client.Client, upTo string, meanwhile func()) (w watched) {
	t.Helper()
	for event, err := range c.Stream(t.Context(), client.ChatRequest{Message: "count", SessionID: "a/b"}) {
		require.NoError(t, err)
		switch e := event.(type) {
		case client.Turn:
			w.turns++
		case client.Restart:
			w.text, w.restarts = "", w.restarts+1
		case client.Done:
			w.done = e
		case client.Delta:
			if w.text += e.Text; meanwhile != nil && strings.HasPrefix(w.text, upTo) {
				meanwhile()
				meanwhile = nil
			}
		}
	}
	return w
}

func pausing(gate *fakeprovider.Gate) fakeprovider.Reply {
	return fakeprovider.Reply{Chunks: []string{"one ", "two ", "three ", "four"}, After: 2, Gate: gate}
}

func TestAStreamYieldsTypedEventsInOrder(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Script: fakeprovider.UseTool("calculator", `{"expression":"6*7"}`), Settings: `
		agents: {default: {tools: [calculator]}}
		budget: {maxCallsPerDay: 1}
	`})
	var events []client.Event
	var warnings []string
	for event, err := range connect(t, r, r.URL()).Stream(t.Context(), client.ChatRequest{Message: "six sevens"}) {
		require.NoError(t, err)
		if warning, ok := event.(client.Warning); ok {
			warnings = append(warnings, warning.Type)
		} else {
			events = append(events, event)
		}
	}
	require.Len(t, events, 5)
	require.Equal(t, events[0].(client.Turn).TurnID, events[4].(client.Done).TurnID)
	require.Equal(t, "calculator", events[1].(client.ToolCall).Tool)
	require.Equal(t, "42", events[2].(client.ToolResult).Result)
	require.Equal(t, client.Delta{Text: "42"}, events[3])
	require.Equal(t, []string{"CallsPerDay"}, warnings)
}

func TestAStreamGoesOnAtAnotherReplicaAfterADroppedConnection(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Replicas: 2, Script: fakeprovider.Always(pausing(gate))})
	b := newBalancer(t, r)
	w := watch(t, connect(t, r, b.URL), "one two ", func() {
		b.replica.Store(1)
		b.CloseClientConnections()
		gate.Release()
	})
	require.Equal(t, watched{text: "one two three four", turns: 1, done: w.done}, w)
	require.Equal(t, w.text, w.done.Answer)
	require.Greater(t, b.requests.Load(), int32(1))
	require.Len(t, r.Provider.Requests(), 1)
	r.RequireLedgerEqualsBill()
}

func TestAStreamGoesOnWhenItsReplicaIsKilled(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Replicas: 2, Processes: true, Settings: `sessions: {lease: 2s}`, Script: fakeprovider.Sequence(
		pausing(fakeprovider.NewGate()), fakeprovider.Reply{Text: "uno dos tres"},
	)})
	b := newBalancer(t, r)
	w := watch(t, connect(t, r, b.URL), "one two ", func() {
		b.replica.Store(1)
		r.Replicas[0].Kill()
	})
	require.Equal(t, watched{text: "uno dos tres", turns: 1, restarts: 1, done: w.done}, w)
	require.Equal(t, w.text, w.done.Answer)
	require.Equal(t, []string{"user: count", "assistant: uno dos tres"}, r.On(1).Session("a/b").Lines())
}

func TestCancelEndsAStreamWithTheTextSoFar(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Replicas: 2, Script: fakeprovider.Always(pausing(fakeprovider.NewGate()))})
	w := watch(t, connect(t, r, r.URL()), "one two ", func() {
		require.True(t, must(connect(t, r, r.On(1).URL()).Cancel(t.Context(), "a/b"))(t).Cancelled)
	})
	require.Equal(t, api.ModeCancelled, w.done.Mode)
	require.Equal(t, "one two ", w.done.Answer)
}

func TestAFailureInAStreamIsATypedErrorAndItsEnd(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `providers: {acme: {retries: 0}}`, Script: fakeprovider.Always(fakeprovider.Reply{Text: "one two", After: 1, Cut: true})})
	var last error
	for _, err := range connect(t, r, r.URL()).Stream(t.Context(), client.ChatRequest{Message: "hi"}) {
		require.NoError(t, last)
		last = err
	}
	require.ErrorIs(t, last, &client.Error{Code: api.CodeProviderFailed})
	require.Len(t, r.Provider.Requests(), 1)
}

func TestAChatWhoseReplyWasLostIsPaidForOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	b := newBalancer(t, r)
	b.loseReply.Store(true)
	require.Equal(t, "hi", must(connect(t, r, b.URL).Chat(t.Context(), client.ChatRequest{Message: "hi"}))(t).Answer)
	require.EqualValues(t, 2, b.requests.Load())
	require.EqualValues(t, 1, r.Provider.Bill().Calls)
}

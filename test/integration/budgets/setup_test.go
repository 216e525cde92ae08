// Package budgets_test checks every limit, scope and mode through the HTTP API.
package budgets_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	fake "github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	hard = "hard_cap"
	soft = "soft_warn"
)

// setup describes a rig in which a token costs $0.001, and the message "hi" both holds and costs
// 100 tokens in and 100 out: $0.20. Its texts are YAML in flow style, without the outer braces.
type setup struct {
	rig.Options
	mode     string // of day and month limits; default hard
	budget   string
	provider string // default: the allowance that makes the 10 bytes of "hi" 100 tokens
	model    string // default: an output limit of 100
	price    string
	models   string // besides "small"
	agent    string // default: no history
	more     string // whole lines
}

func start(t *testing.T, s setup) *rig.Rig {
	t.Helper()
	s.Settings = fmt.Sprintf("providers: {acme: {%s}}\nmodels: {small: {price: {%s}, %s}, %s}\nagents: {default: {%s}}\nbudget: {enforcementMode: %s, %s}\n%s",
		cmp.Or(s.provider, "inputAllowance: 90"), cmp.Or(s.price, "input: 1000, output: 1000"), cmp.Or(s.model, "maxOutputTokens: 100"), s.models,
		cmp.Or(s.agent, "historyTurns: 0"), cmp.Or(s.mode, hard), s.budget, s.more)
	if s.Script == nil {
		s.Script = fake.Costing(100, 100)
	}
	return rig.New(t, s.Options)
}

// each runs a parallel subtest for each case.
func each[C any](t *testing.T, cases map[string]C, test func(t *testing.T, name string, c C)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name, c)
		})
	}
}

// served requires n turns that no limit touches.
func served(t *testing.T, c rig.Client, n int) {
	t.Helper()
	for range n {
		reply := c.Chat("hi")
		require.Empty(t, reply.Violations)
		require.NotEqual(t, api.ModeDegraded, reply.Mode)
	}
}

// violated requires a reply of this mode whose one violation is "TYPE SCOPE MODE ACTUAL/LIMIT".
func violated(t *testing.T, reply api.ChatResponse, mode api.Mode, want string) api.Violation {
	t.Helper()
	v := onlyViolation(t, reply, mode)
	require.Equal(t, want, fmt.Sprintf("%s %s %s %s/%s", v.Type, v.Scope, v.EnforcementMode, v.Actual, v.Limit))
	return v
}

func onlyViolation(t *testing.T, reply api.ChatResponse, mode api.Mode) api.Violation {
	t.Helper()
	require.Len(t, reply.Violations, 1, reply.Answer)
	require.Equal(t, mode, reply.Mode)
	v := reply.Violations[0]
	require.Contains(t, v.Message, v.Type)
	if mode == api.ModeDegraded {
		require.Contains(t, reply.Answer, v.Type)
	}
	return v
}

// refused requires that a hard limit stops the next turn before any call.
func refused(t *testing.T, r *rig.Rig, c rig.Client, kind, scope string) api.Violation {
	t.Helper()
	before := r.Provider.Bill()
	v := onlyViolation(t, c.Chat("hi"), api.ModeDegraded)
	require.Equal(t, []string{kind, scope, hard}, []string{v.Type, v.Scope, v.EnforcementMode})
	require.Equal(t, before, r.Provider.Bill())
	return v
}

func warned(r *rig.Rig, kind string) { r.Logs.Await(`"level":"warn"`, "soft limit passed", kind) }

func number(t *testing.T, n json.Number) float64 {
	f, err := n.Float64()
	require.NoError(t, err)
	return f
}

// date is far enough ahead that no real clock has reached it.
func date(month time.Month, day, hour int) time.Time {
	return time.Date(time.Now().Year()+2, month, day, hour, 0, 0, 0, time.UTC)
}

// stoppedClock returns options with an embedded Redis whose clock moves only when the test sets it.
func stoppedClock(t *testing.T, at time.Time) rig.Options {
	server := redistest.Embedded(t)
	server.Miniredis().SetTime(at)
	return rig.Options{Redis: server}
}

// webhookTool serves the tool "lookup", and returns its line of settings.
func webhookTool(t *testing.T, repeatSafe bool, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return fmt.Sprintf("tools: {lookup: {url: %q, repeatSafe: %t}}", server.URL, repeatSafe)
}

var sum = fake.ToolCall{Name: "calculator", Arguments: `{"expression":"1+1"}`}

// calling asks for the calls in every round, until it has the number of results that the user's
// message names, or tools are switched off.
func calling(calls ...fake.ToolCall) fake.Script {
	return func(req *fake.Request) fake.Reply {
		var wanted int
		_, _ = fmt.Sscan(req.LastUser(), &wanted)
		reply := fake.Reply{Text: "done", Usage: &fake.Usage{Input: 100, Output: 100}}
		if len(req.ToolResults()) < wanted && req.MayCallTools() {
			reply.Text, reply.ToolCalls = "", calls
		}
		return reply
	}
}

package sessions_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

// withMemoryTool starts a rig whose model hands each message that is JSON to the memory tool.
func withMemoryTool(t *testing.T) *rig.Rig {
	return rig.New(t, rig.Options{
		Replicas: 2, Settings: "agents: {default: {tools: [memory], systemPrompt: Be brief.}}",
		Script: func(r *fakeprovider.Request) fakeprovider.Reply {
			if _, message := splitBlock(r); strings.HasPrefix(message, "{") {
				return fakeprovider.UseTool("memory", message)(r)
			}
			return fakeprovider.Reply{Text: "ok"}
		},
	})
}

// splitBlock parts the last user message, which carries the context block in front of it.
func splitBlock(r *fakeprovider.Request) (block, message string) {
	const end = "</memory>"
	if block, message, found := strings.Cut(r.LastUser(), end+"\n\n"); found {
		return block + end, message
	}
	return "", r.LastUser()
}

// block takes a turn, and returns the context block that the model got.
func block(t *testing.T, r *rig.Rig, c rig.Client) string {
	t.Helper()
	c.Chat("hi")
	sent, _ := splitBlock(r.Provider.LastRequest())
	require.Equal(t, sent, info(c).ContextBlock)
	return sent
}

func TestWorkingMemoryStaysInItsSessionAndFactsFollowTheirUser(t *testing.T) {
	t.Parallel()
	r := withMemoryTool(t)
	ann := r.User("ann").Session("one")
	ann.Chat(`{"action": "set", "key": "cart", "value": "three pears"}`)
	ann.Chat(`{"action": "set", "layer": "fact", "key": "city", "value": "Oslo"}`)
	r.Post("/api/users/ann/episodes", api.Episode{Summary: "asked about fruit"}).Expect(http.StatusCreated)
	require.JSONEq(t, `{"memory": {"cart": {"value": "three pears"}}}`, r.Get("/api/sessions/one/memory").Body)
	require.Equal(t, `"Oslo"`, string(rig.Get[api.Fact](r.Client, "/api/users/ann/facts/city").Value))

	require.Regexp(t, `(?s)Oslo.*asked about fruit.*three pears`, block(t, r, ann.On(1)))
	elsewhere := block(t, r, ann.Session("two"))
	require.Regexp(t, `(?s)Oslo.*asked about fruit`, elsewhere)
	require.NotContains(t, elsewhere, "pears")
	require.Empty(t, block(t, r, r.User("bob")))

	r.Put("/api/sessions/one/memory/cart", `{"value": "one plum"}`).Expect(http.StatusOK)
	require.Contains(t, ann.Chat(`{"action": "get", "key": "cart"}`).Answer, "one plum")
	ann.Chat(`{"action": "delete", "key": "cart"}`)
	r.Delete("/api/users/ann/facts").Expect(http.StatusNoContent)
	r.Delete("/api/users/ann/episodes").Expect(http.StatusNoContent)
	require.Empty(t, block(t, r, ann))
}

func TestWithNoUserFactsStayInTheSession(t *testing.T) {
	t.Parallel()
	r := withMemoryTool(t)
	r.Chat(`{"action": "set", "layer": "fact", "key": "city", "value": "Oslo"}`)
	require.Contains(t, block(t, r, r.Client), "Oslo")
	require.Empty(t, block(t, r, r.Session("someone else")))
	r.Delete("/api/sessions/default").Expect(http.StatusNoContent)
	require.Empty(t, block(t, r, r.Client))
}

func TestAModelNeitherSeesNorChangesASensitiveFact(t *testing.T) {
	t.Parallel()
	r := withMemoryTool(t)
	r.Put("/api/users/ann/facts/health", `{"value": "asthma", "sensitive": true}`).Expect(http.StatusOK)
	for _, action := range []string{"get", "list", "set", "delete"} {
		r.User("ann").Chat(fmt.Sprintf(`{"action": %q, "layer": "fact", "key": "health", "value": "fine"}`, action))
	}
	require.Len(t, r.Provider.Requests(), 8)
	for _, request := range r.Provider.Requests() {
		require.NotContains(t, string(request.Body), "asthma")
	}
	fact := rig.Get[api.Fact](r.Client, "/api/users/ann/facts/health")
	require.Equal(t, `"asthma"`, string(fact.Value))
	require.True(t, fact.Sensitive)
}

func TestAFactIsGoneAtItsExpiry(t *testing.T) {
	t.Parallel()
	r := withMemoryTool(t)
	r.Put("/api/users/ann/facts/brief", `{"value": "at the airport", "ttlSeconds": 1}`).Expect(http.StatusOK)
	r.Put("/api/users/ann/facts/long", `{"value": "on holiday", "expiresAt": "2999-01-01T00:00:00+02:00"}`).Expect(http.StatusOK)
	rig.Eventually(t, "it expires", func() bool { return r.Get("/api/users/ann/facts/brief").Status == http.StatusNotFound })
	sent := block(t, r, r.User("ann"))
	require.Contains(t, sent, "on holiday")
	require.NotContains(t, sent, "airport")
}

func TestThePromptsPrefixStaysTheSameWhileMemoryChanges(t *testing.T) {
	t.Parallel()
	r := withMemoryTool(t)
	var before *fakeprovider.Request
	for i := range 4 {
		r.Put("/api/users/ann/facts/n", fmt.Sprintf(`{"value": "fact %d"}`, i)).Expect(http.StatusOK)
		r.User("ann").Chat(fmt.Sprint("message ", i))
		now := r.Provider.LastRequest()
		require.Len(t, now.Messages, 2*i+1)
		require.Contains(t, now.Messages[2*i].Content, fmt.Sprint("fact ", i))
		require.Equal(t, "Be brief.", now.System)
		if before != nil {
			require.Equal(t, before.Field("tools"), now.Field("tools"))
			require.Equal(t, before.Messages[:2*i-2], now.Messages[:2*i-2])
		}
		before = now
	}
}

// summarising answers each request for a summary with reply, and echoes the rest.
func summarising(reply fakeprovider.Reply) fakeprovider.Script {
	return func(r *fakeprovider.Request) fakeprovider.Reply {
		if strings.HasPrefix(r.System, "Summarise") {
			return reply
		}
		return fakeprovider.Echo(r)
	}
}

func TestASummaryIsMeteredDelaysNoTurnAndKeepsWhatLeavesTheWindow(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Replicas: 2, Settings: "agents: {default: {reflectEvery: 3, historyTurns: 1}}",
		Script: summarising(fakeprovider.Reply{Text: "Her cat is Tom.", Gate: gate}),
	})
	ann := r.User("ann")
	for _, message := range []string{"my cat is called Tom", "second", "third"} {
		ann.Chat(message)
	}
	require.Regexp(t, `(?s)called Tom.*second.*third`, gate.AwaitArrival(t).LastUser())
	require.Equal(t, "meanwhile", ann.On(1).Chat("meanwhile").Answer)
	gate.Release()
	r.Logs.Await("summary stored")

	require.Contains(t, block(t, r, ann), "Her cat is Tom.")
	require.False(t, r.Provider.LastRequest().Mentions("called Tom"))
	require.Equal(t, "user:ann", rig.Get[api.Episodes](r.Client, "/api/users/ann/episodes").Episodes[0].SessionID)
	require.EqualValues(t, 6, r.Provider.Bill().Calls)
	r.RequireLedgerEqualsBill()
}

func TestASummaryThatFailsOrDoesNotFitIsSkippedInSilence(t *testing.T) {
	t.Parallel()
	for calls, settings := range map[int]string{1: "budget: {enforcementMode: hard_cap, maxCallsPerDay: 1}", 2: ""} {
		r := rig.New(t, rig.Options{
			Settings: "agents: {default: {reflectEvery: 1}}\n" + settings,
			Script:   summarising(fakeprovider.Reply{Status: http.StatusBadRequest}),
		})
		require.Equal(t, api.ModeDirect, r.User("ann").Chat("hi").Mode)
		r.Logs.Await("summary skipped")
		require.Len(t, r.Provider.Requests(), calls)
		require.Empty(t, rig.Get[api.Episodes](r.Client, "/api/users/ann/episodes").Episodes)
		require.Empty(t, rig.Get[api.Audit](r.Client, "/api/budget/refusals").Entries)
	}
}

package client_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/pkg/client"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func TestAConversationCanBeHeldReadAndCleared(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Script: fakeprovider.UseTool("calculator", `{"expression":"6*7"}`), Settings: `agents: {default: {tools: [calculator]}}`})
	c, ctx := connect(t, r, r.URL(), client.WithUser("ann")), t.Context()

	id := must(c.CreateSession(ctx))(t).SessionID
	reply := must(c.Chat(ctx, client.ChatRequest{Message: "six sevens", SessionID: id}))(t)
	require.Equal(t, "42", reply.Answer)
	require.Equal(t, r.Provider.Bill().NanoUSD, rig.NanoUSD(t, reply.Usage.CostUSD))
	session := must(c.Session(ctx, id))(t)
	require.Equal(t, []string{"ann", "six sevens"}, []string{session.UserID, session.LastInput})

	messages := must(c.Transcript(ctx, client.TranscriptRequest{SessionID: id}))(t).Messages
	require.Len(t, messages, 4)
	require.Equal(t, messages[3:], must(c.Transcript(ctx, client.TranscriptRequest{SessionID: id, Last: 1}))(t).Messages)
	require.Equal(t, messages[2:], must(c.Transcript(ctx, client.TranscriptRequest{SessionID: id, After: messages[1].Seq}))(t).Messages)
	require.Equal(t, "42", must(c.Trace(ctx, id))(t).ToolTrace[0].Result)
	require.False(t, must(c.Cancel(ctx, id))(t).Cancelled)

	require.NoError(t, c.ClearTrace(ctx, id))
	require.Empty(t, must(c.Trace(ctx, id))(t).ToolTrace)
	require.NoError(t, c.ClearTranscript(ctx, id))
	require.Empty(t, must(c.Transcript(ctx, client.TranscriptRequest{SessionID: id}))(t).Messages)
	require.NoError(t, c.DeleteSession(ctx, id))
	require.ErrorIs(t, errorOf(c.Session(ctx, id)), client.ErrNotFound)
}

func TestTheSessionIteratorWalksEveryPage(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	c, ctx := connect(t, r, r.URL()), t.Context()
	var made, listed []string
	for range 7 {
		made = append(made, must(c.With(client.WithUser("ann")).CreateSession(ctx))(t).SessionID)
	}
	must(c.CreateSession(ctx))(t)
	for s, err := range c.Sessions(ctx, client.SessionsRequest{UserID: "ann", PageSize: 3}) {
		require.NoError(t, err)
		listed = append(listed, s.SessionID)
	}
	require.ElementsMatch(t, made, listed)
	page := must(c.SessionsPage(ctx, client.SessionsRequest{PageSize: 3}))(t)
	require.Len(t, page.Sessions, 3)
	require.EqualValues(t, 8, page.Count)
}

func TestAwkwardIDsReachTheirOwnData(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	ctx := t.Context()
	for i, id := range awkwardIDs {
		c, value := connect(t, r, r.URL(), client.WithUser(id)), json.RawMessage(fmt.Sprint(i))
		require.Equal(t, id, must(c.Chat(ctx, client.ChatRequest{Message: "hi", SessionID: id}))(t).SessionID)
		require.EqualValues(t, 1, must(c.Session(ctx, id))(t).CommandCount, id)
		require.Equal(t, id, must(c.SessionsPage(ctx, client.SessionsRequest{UserID: id}))(t).Sessions[0].SessionID)
		must(c.SetMemoryEntry(ctx, id, id, api.Entry{Value: value}))(t)
		require.Equal(t, map[string]api.Entry{id: {Value: value}}, must(c.Memory(ctx, id))(t).Memory)
		must(c.SetFact(ctx, id, id, api.Fact{Value: value}))(t)
		require.Equal(t, value, must(c.Facts(ctx, id))(t).Facts[id].Value)
	}
}

func TestEachLayerOfMemoryCanBeWrittenReadAndErased(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	c, ctx := connect(t, r, r.URL()), t.Context()
	value := json.RawMessage(`{"b":"<&>","a":12345678901234567890}`)
	for _, key := range []string{"one", "two"} {
		must(c.SetMemoryEntry(ctx, "s", key, api.Entry{Value: value}))(t)
		require.False(t, must(c.SetFact(ctx, "ann", key, api.Fact{Value: value, Sensitive: true, TTLSeconds: 3600}))(t).ExpiresAt.IsZero())
	}
	require.Equal(t, value, must(c.MemoryEntry(ctx, "s", "one"))(t).Value)
	require.NoError(t, c.DeleteMemoryEntry(ctx, "s", "one"))
	require.Len(t, must(c.Memory(ctx, "s"))(t).Memory, 1)
	require.NoError(t, c.ClearMemory(ctx, "s"))
	require.Empty(t, must(c.Memory(ctx, "s"))(t).Memory)

	fact := must(c.Fact(ctx, "ann", "one"))(t)
	require.Equal(t, value, fact.Value)
	require.True(t, must(c.SetFact(ctx, "ann", "one", *fact))(t).Sensitive, "what was read can be written back")
	require.NoError(t, c.DeleteFact(ctx, "ann", "one"))
	require.Len(t, must(c.Facts(ctx, "ann"))(t).Facts, 1)
	require.NoError(t, c.ClearFacts(ctx, "ann"))
	require.Empty(t, must(c.Facts(ctx, "ann"))(t).Facts)

	for _, remove := range []func() error{func() error { return c.ClearEpisodes(ctx, "ann") }, func() error { return c.EraseUser(ctx, "ann") }} {
		must(c.AddEpisode(ctx, "ann", api.Episode{Summary: "asked about tea"}))(t)
		require.Equal(t, "asked about tea", must(c.Episodes(ctx, "ann"))(t).Episodes[0].Summary)
		require.NoError(t, remove())
		require.Empty(t, must(c.Episodes(ctx, "ann"))(t).Episodes)
	}
}

func TestASpentBudgetIsAnAnswerAndShowsInEveryBudgetCall(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Script: fakeprovider.Costing(60, 50), Settings: `
		budget: {enforcementMode: hard_cap}
		plans: {trial: {maxCallsPerDay: 1}}
	`})
	c, ctx := connect(t, r, r.URL(), client.WithUser("ann"), client.WithPlan("trial")), t.Context()
	require.Equal(t, api.ModeDirect, must(c.Chat(ctx, client.ChatRequest{Message: "one"}))(t).Mode)
	refused := must(c.Chat(ctx, client.ChatRequest{Message: "two"}))(t)
	require.Equal(t, api.ModeDegraded, refused.Mode)
	require.Equal(t, "CallsPerDay", refused.Violations[0].Type)

	status := must(c.Guardrail(ctx, client.GuardrailRequest{Type: "CallsPerDay", Scope: "user"}))(t)
	require.True(t, status.IsExceeded)
	require.Contains(t, must(c.Guardrails(ctx, client.GuardrailsRequest{UserID: "ann"}))(t).Limits, *status)
	rig.Eventually(t, "the refusal is recorded", func() bool {
		return len(must(c.Refusals(ctx, client.RefusalsRequest{UserID: "ann", Limit: 5}))(t).Entries) == 1
	})

	tenant := connect(t, r, r.URL())
	report := must(tenant.Report(ctx, client.ReportRequest{Days: 2, GroupBy: "user"}))(t)
	require.Equal(t, []api.Group{{Name: "ann", Spend: api.Spend{CostUSD: "0.000039", InputTokens: 60, OutputTokens: 50, Calls: 1}}}, report.Groups)
	require.Contains(t, string(must(tenant.ReportCSV(ctx, client.ReportRequest{Days: 2}))(t)), "0.000039")
}

func TestAnAdminManagesKeysOverridesAndCounters(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: withKeys})
	admin, ctx := connect(t, r, r.URL(), client.WithKey(adminKey+"\n"), client.WithTenant("shop")), t.Context()

	made := must(admin.CreateKey(ctx, api.Key{Name: "web", Role: "chat", User: "ann"}))(t)
	ann := connect(t, r, r.URL(), client.WithKey(made.Key))
	require.Equal(t, "user:ann", must(ann.Chat(ctx, client.ChatRequest{Message: "hi"}))(t).SessionID)
	made.Key = ""
	require.Contains(t, must(admin.Keys(ctx))(t).Keys, *made)

	block := api.Override{MaxCostPerDayUSD: "0.5", Blocked: true}
	require.Equal(t, block, *must(admin.SetOverride(ctx, "user", "ann", block))(t))
	require.Equal(t, block, *must(admin.Override(ctx, "user", "ann"))(t))
	require.ErrorIs(t, errorOf(ann.Chat(ctx, client.ChatRequest{Message: "hi"})), &client.Error{Code: api.CodeBlocked})
	require.NoError(t, admin.DeleteOverride(ctx, "user", "ann"))
	require.ErrorIs(t, errorOf(admin.Override(ctx, "user", "ann")), client.ErrNotFound)

	adjust := client.AdjustRequest{Adjustment: api.Adjustment{Scope: "tenant", Type: "CallsPerDay", Amount: "10", Reason: "made elsewhere"}, IdempotencyKey: "once"}
	for range 2 {
		require.EqualValues(t, "11", must(admin.Adjust(ctx, adjust))(t).Current)
	}

	require.NoError(t, admin.RevokeKey(ctx, "web"))
	rig.Eventually(t, "the key is refused", func() bool { return errorOf(ann.SessionsPage(ctx, client.SessionsRequest{})) != nil })
	first := must(admin.AuditPage(ctx, client.AuditRequest{PageSize: 1}))(t)
	second := must(admin.AuditPage(ctx, client.AuditRequest{PageSize: 1, Cursor: first.NextCursor}))(t)
	require.Equal(t, []string{"key.revoke", "adjustment"}, []string{first.Entries[0].Action, second.Entries[0].Action})
	require.Len(t, must(admin.AuditPage(ctx, client.AuditRequest{Action: "key.create"}))(t).Entries, 1)
}

func TestRefusalsAreTypedErrors(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Key: shopKey, Settings: withKeys + "providers: {acme: {retries: 0}}", Script: fakeprovider.Sequence(
		fakeprovider.Reply{Text: "late", Gate: gate}, fakeprovider.Reply{Status: http.StatusInternalServerError},
	)})
	c, ctx := connect(t, r, r.URL(), client.WithKey(shopKey)), t.Context()
	chat := func(req client.ChatRequest) error { return errorOf(c.Chat(ctx, req)) }

	require.ErrorIs(t, errorOf(c.With(client.WithKey("wrong")).CreateSession(ctx)), client.ErrUnauthorized)
	require.ErrorIs(t, errorOf(c.Keys(ctx)), client.ErrForbidden)
	require.ErrorIs(t, chat(client.ChatRequest{Message: "hi", Agent: "nobody"}), &client.Error{Code: api.CodeUnknownAgent, Status: http.StatusNotFound})

	running := r.IdempotencyKey("k").GoChat("first")
	gate.AwaitArrival(t)
	require.ErrorIs(t, chat(client.ChatRequest{Message: "hi", OnBusy: api.OnBusyReject}), client.ErrSessionBusy)
	gate.Release()
	running.Wait().Chat()
	require.ErrorIs(t, chat(client.ChatRequest{Message: "another", IdempotencyKey: "k"}), &client.Error{Code: api.CodeKeyReused})

	var failure *client.Error
	require.ErrorAs(t, chat(client.ChatRequest{Message: "hi"}), &failure)
	require.Equal(t, api.CodeProviderFailed, failure.Code)
	require.NotEmpty(t, failure.RequestID)
	require.Len(t, r.Provider.Requests(), 2, "a failed model is not the client's to retry")
}

func TestABusyBudgetSaysWhenToComeBack(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Script: fakeprovider.Sequence(fakeprovider.Reply{Text: "late", Gate: gate}), Settings: `budget: {enforcementMode: hard_cap, maxTokensPerDay: 2500, holdWait: 10ms}`,
	})
	r.Session("other").GoChat("first")
	gate.AwaitArrival(t)
	c, req := connect(t, r, r.URL()), client.ChatRequest{Message: "second", IdempotencyKey: "k"}
	var failure *client.Error
	require.ErrorAs(t, errorOf(c.With(client.WithRetries(0)).Chat(t.Context(), req)), &failure)
	require.Equal(t, api.CodeBudgetBusy, failure.Code)
	require.Equal(t, time.Second, failure.RetryAfter)

	gate.Release()
	require.Equal(t, "second", must(c.Chat(t.Context(), req))(t).Answer, "the same key runs the turn now")
}

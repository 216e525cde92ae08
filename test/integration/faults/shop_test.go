package faults_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

// The shop is a deployment that uses everything which Bursar stores.

const (
	shopKey  = "made-up-key-of-the-shop"
	adminKey = "made-up-key-of-the-admin"

	shopSettings = `
providers: {acme: {timeout: 30s, retries: 0}}
models: {small: {imageTokens: 1000}}
agents: {default: {tools: [memory, calculator], reflectEvery: 2}}
alerts: {thresholds: [1]}
tenants:
  shop: {keys: [{key: ` + shopKey + `, name: app}, {key: ` + adminKey + `, name: admin, role: admin}]}
budget:
  enforcementMode: hard_cap
  timeZone: %s
  maxTokensPerRequest: 100000
  maxCallsPerDay: 100
  perKey: {maxTokensPerDay: 1000000}
  perUser: {maxCostPerMonthUsd: 5}
  perSession: {maxCallsPerDay: 50}
  total: {maxCostPerMonthUsd: 100}
`
	// A client's first call, and the next, which has dropped the reasoning that the provider needs back.
	toolCall = `{"model": "small", "tools": [{"type": "function", "function": {"name": "calculator"}}],
		"messages": [{"role": "user", "content": "add"}%s]}`
	toolResult = `, {"role": "assistant", "tool_calls": [{"id": %[1]q, "type": "function", "function": {"name": "calculator", "arguments": "{}"}}]},
		{"role": "tool", "tool_call_id": %[1]q, "content": "2"}`
	picture = `{"model": "agent/default", "messages": [{"role": "user", "content": [{"type": "text", "text": "see this"},
		{"type": "image_url", "image_url": {"url": "data:image/png;base64,bWFkZSB1cA=="}}]}]}`
)

// shopPages show all that the shop has stored, but for its ledger and the turn that is still open.
var shopPages = []string{
	"/api/sessions?userId=ann", "/api/sessions/trip%20%7B1%7D", "/api/sessions/trip%20%7B1%7D/transcript",
	"/api/sessions/trip%20%7B1%7D/trace", "/api/sessions/trip%20%7B1%7D/memory",
	"/api/sessions/kiosk", "/api/sessions/kiosk/transcript", "/api/sessions/broken/transcript",
	"/api/users/ann/facts", "/api/users/ann/episodes",
	"/api/admin/keys", "/api/admin/audit",
	"/api/admin/limits/tenant/shop", "/api/admin/limits/user/bob", "/api/admin/limits/key/phone",
}

type shop struct {
	*rig.Rig
	t     *testing.T
	stuck *fakeprovider.Gate
	zone  *time.Location

	admin, trip, kiosk, broken, open rig.Client
}

func newShop(t *testing.T, opts rig.Options) *shop {
	s := &shop{t: t, stuck: fakeprovider.NewGate(), zone: rig.MorningZone()}
	opts.Settings, opts.Key, opts.Script = fmt.Sprintf(shopSettings, s.zone)+opts.Settings, shopKey, s.answer
	s.Rig = rig.New(t, opts)
	s.admin, s.kiosk = s.Key(adminKey), s.Session("kiosk")
	s.trip = s.User("ann").Session("trip {1}")
	s.broken = s.User("ann").Session("broken").IdempotencyKey("failed")
	s.open = s.User("carl").Session("open").IdempotencyKey("unfinished")
	return s
}

func (s *shop) answer(r *fakeprovider.Request) fakeprovider.Reply {
	said := r.LastUser()
	said = said[strings.LastIndex(said, "\n")+1:] // the context block comes first
	switch first := len(r.ToolResults()) == 0; {
	case strings.HasPrefix(r.System, "Summarise"):
		return fakeprovider.Reply{Text: "They spoke of tea."}
	case first && said == "remember":
		reply := fakeprovider.Call("memory", `{"action": "set", "layer": "fact", "key": "drink", "value": "green tea"}`)
		reply.Reasoning, reply.Signature = "Worth keeping.", "made-up-signature"
		return reply
	case first && (said == "add" || said == "fail" || said == "stall"):
		reply := fakeprovider.Call("calculator", `{"expression": "1+1"}`)
		reply.Reasoning, reply.Signature = "A sum.", "made-up-signature"
		return reply
	case said == "fail":
		return fakeprovider.Reply{Status: http.StatusInternalServerError}
	case said == "stall":
		return fakeprovider.Reply{Text: "at last", Gate: s.stuck}
	default:
		return fakeprovider.Reply{Text: "noted: " + said, NoUsage: said == "unreported"}
	}
}

// handouts are what fill's clients were given to keep: two run-time keys and the ID of a tool call.
type handouts struct{ Phone, Revoked, CallID string }

// fill leaves one turn waiting at the gate, with its lease and its hold.
func (s *shop) fill() (keys handouts) {
	future := time.Now().AddDate(10, 0, 0).UTC().Truncate(time.Second)
	makeKey := func(key api.Key) string {
		return rig.JSON[api.Key](s.admin.Post("/api/admin/keys", key).Expect(http.StatusCreated)).Key
	}
	keys.Phone = makeKey(api.Key{Name: "phone", Role: "chat", User: "ann", Agents: []string{"default"}, Models: []string{"small"}, ExpiresAt: future})
	keys.Revoked = makeKey(api.Key{Name: "old"})
	s.succeeds(s.admin.Delete("/api/admin/keys/old"))
	s.succeeds(s.admin.Put("/api/admin/limits/tenant/shop", api.Override{MaxCostPerDayUSD: "2.5", ExpiresAt: future}))
	s.succeeds(s.admin.Put("/api/admin/limits/user/bob", api.Override{MaxCallsPerDay: "0"}))
	s.succeeds(s.admin.Put("/api/admin/limits/key/phone", api.Override{MaxTokensPerDay: "500000"}))
	s.adjust()

	s.succeeds(s.Put("/api/users/ann/facts/card", api.Fact{Value: []byte(`{"last4": "0000"}`), Sensitive: true, ExpiresAt: future}))
	s.trip.Key(keys.Phone).IdempotencyKey("first").ChatStream("remember").Done()
	s.succeeds(s.trip.Put(s.trip.SessionPath()+"/memory/city", `{"value": "Zürich <old town>"}`))
	s.succeeds(s.trip.Post("/v1/chat/completions", picture))
	s.kiosk.Chat("remember")
	s.kiosk.Chat("unreported")
	rig.Eventually(s.t, "both sessions are summarised", func() bool { return len(s.Keys("*:episodes")) == 2 })
	send(s.broken, "fail").Expect(http.StatusBadGateway)
	require.Equal(s.t, api.ModeDegraded, s.User("bob").IdempotencyKey("refused").Chat("hi").Mode)
	type completion struct {
		Choices []struct {
			Message struct {
				Calls []struct{ ID string } `json:"tool_calls"`
			}
		}
	}
	keys.CallID = rig.JSON[completion](s.succeeds(s.Post("/v1/chat/completions", fmt.Sprintf(toolCall, "")))).Choices[0].Message.Calls[0].ID
	rig.Eventually(s.t, "the refusal and an alert are stored", func() bool {
		return len(s.Keys("*:audit:refusals")) > 0 && len(s.Keys("*:alerts:*")) > 0
	})

	s.open.GoChat("stall")
	s.stuck.AwaitArrival(s.t)
	return keys
}

func (s *shop) adjust() {
	s.succeeds(s.admin.IdempotencyKey("once").Post("/api/admin/adjustments",
		api.Adjustment{Scope: "user", ID: "dora", Type: "CallsPerDay", Amount: "3", Reason: "calls made by hand"}))
}

// empty uses the commands that fill and the pages do not.
func (s *shop) empty(keys handouts) {
	require.True(s.t, s.open.Cancel().Cancelled)
	s.trip.ChatStream("more").Done()
	s.trip.Stream(http.MethodGet, s.trip.SessionPath()+"/events", nil).Done()
	s.succeeds(s.Post("/v1/chat/completions", fmt.Sprintf(toolCall, fmt.Sprintf(toolResult, keys.CallID))))
	s.succeeds(s.Get("/api/budget?groupBy=user"))
	s.succeeds(s.Post("/api/sessions", nil))
	for _, path := range []string{
		"/api/sessions/kiosk/memory", "/api/sessions/kiosk/trace", "/api/sessions/kiosk/transcript", "/api/sessions/kiosk",
		"/api/users/ann/facts/card", "/api/users/ann/episodes", "/api/admin/limits/user/bob", "/api/users/ann",
	} {
		s.succeeds(s.admin.Delete(path))
	}
	s.SettledLedger()
}

func (s *shop) succeeds(response *rig.Response) *rig.Response {
	s.t.Helper()
	require.Less(s.t, response.Status, 300, response.Body)
	return response
}

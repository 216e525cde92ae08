package runbook_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

const (
	adminKey = "made-up-admin-key-0123456789"
	shopKey  = "made-up-shop-key-0123456789"
	// The long session's ID has what troubles hash tags, shells and redis-cli.
	longSession, longSessionEscaped = `a {b}:"é's"`, `a%20%7Bb%7D%3A"é's"`
)

const settings = `
	auth: {adminKey: ` + adminKey + `}
	tenants: {shop: {keys: [` + shopKey + `]}}
	agents: {default: {tools: [memory]}, reflective: {model: small, tools: [memory], reflectEvery: 1}}
	alerts: {thresholds: [1]}
	budget:
	  enforcementMode: hard_cap
	  holdWait: 5m
	  maxCostPerRequestUsd: 1
	  maxCallsPerDay: 100
	  perSession: {maxCallsPerDay: 100}
	  total: {maxCallsPerDay: 100}
`

func script(gate *fakeprovider.Gate) fakeprovider.Script {
	return func(req *fakeprovider.Request) fakeprovider.Reply {
		lines := strings.Split(req.LastUser(), "\n") // memory may come first
		switch said := lines[len(lines)-1]; said {
		case "working", "fact":
			return fakeprovider.UseTool("memory", `{"action":"set","key":"k","value":"v","layer":"`+said+`"}`)(req)
		case "signed":
			reply := fakeprovider.Call("lookup", `{}`)
			reply.Reasoning, reply.Signature = "let me see", "signed"
			return reply
		case "no usage":
			return fakeprovider.Reply{Text: "estimated", NoUsage: true}
		case "stay":
			return fakeprovider.Reply{Text: "late", Gate: gate}
		default:
			return fakeprovider.Echo(req)
		}
	}
}

// busyRig makes every kind of key. It leaves a turn of the session "running" at the provider, and
// two others waiting for the room that it holds.
func busyRig(t *testing.T, redis *redistest.Server) *rig.Rig {
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Redis: redis, Key: shopKey, Settings: settings, Script: script(gate)})
	t.Cleanup(gate.Release)

	long := r.User("ann").Session(longSession)
	long.IdempotencyKey("once").ChatStream("working").Done()
	for _, message := range []string{"fact", "two\nlines", "no usage", strings.Repeat("long ", 500)} {
		long.Chat(message)
	}
	long.Post("/api/users/ann/episodes", api.Episode{Summary: "Asked about an order."})
	r.Session("nobody's").Send(api.ChatRequest{Message: "fact", Agent: "reflective"}).Chat()
	rig.Eventually(t, "the summary is stored", func() bool { return len(r.Keys("{shop:nobody's}:episodes")) > 0 })
	r.User("ann").Post("/v1/chat/completions", `{"model":"small","messages":[{"role":"user","content":"signed"}],
		"tools":[{"type":"function","function":{"name":"lookup","parameters":{"type":"object"}}}]}`).Expect(http.StatusOK)

	admin := r.Key(adminKey)
	for _, name := range []string{"kept", "revoked"} {
		admin.Post("/api/admin/keys?tenant=shop", api.Key{Name: name, ExpiresAt: time.Now().Add(time.Hour)}).Expect(http.StatusCreated)
	}
	admin.Delete("/api/admin/keys/revoked?tenant=shop").Expect(http.StatusNoContent)
	admin.Put("/api/admin/limits/tenant/shop", api.Override{MaxTokensPerDay: "1000000"}).Expect(http.StatusOK)
	admin.Put("/api/admin/limits/user/bob?tenant=shop", api.Override{MaxCallsPerDay: "1"}).Expect(http.StatusOK)
	admin.Put("/api/admin/limits/user/eve?tenant=shop", api.Override{MaxCallsPerDay: "0"}).Expect(http.StatusOK)
	admin.IdempotencyKey("once").Post("/api/admin/adjustments?tenant=shop",
		api.Adjustment{Scope: "tenant", Type: "CostPerDay", Amount: "5", Reason: "billed elsewhere"}).Expect(http.StatusOK)
	r.User("eve").Chat("refused")
	rig.Eventually(t, "the refusal and an alert are stored", func() bool { return len(r.Keys("*:audit:refusals")) > 0 && len(r.Keys("*:alerts:*")) > 0 })

	r.User("bob").Session("running").GoChat("stay")
	gate.AwaitArrival(t)
	r.User("bob").Session("waiting").GoChat("waits")
	rig.Eventually(t, "a turn waits for room", func() bool { return len(r.Keys("*:claims")) > 0 })
	r.User("bob").Go(http.MethodPost, "/v1/chat/completions", `{"model":"agent/default","messages":[{"role":"user","content":"waits"}]}`)
	rig.Eventually(t, "a temporary turn has begun", func() bool { return len(r.Keys("*:temporary-*:meta")) > 0 })
	return r
}

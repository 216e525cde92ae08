package openai_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

func TestRequestsWithNoSessionMeetNoSessionsLimit(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `budget: {enforcementMode: hard_cap, perSession: {maxCallsPerDay: 1}}`})
	for _, model := range []string{"small", "small", "agent/default", "agent/default"} {
		r.Post(chatPath, body(model, "")).Expect(200)
	}
	require.Empty(t, r.Keys("*:budget:session:*"))
	r.Session("s").Post(chatPath, body("small", "")).Expect(200)
	r.Session("s").Post(chatPath, body("small", "")).Expect(402)
}

func TestAUsersKeyCannotSpendTheBudgetOfSomeoneElsesSession(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, redistest.Options{Proxy: true})
	r := rig.New(t, rig.Options{Redis: redis, Key: "made-up", Settings: `
		tenants: {shop: {keys: [made-up, {key: made-up-bob, name: phone, role: chat, user: bob}]}}
		budget: {perSession: {maxCallsPerDay: 5}}`})
	ann, bob := r.User("ann").Session("hers"), r.Key("made-up-bob")
	ann.Chat("hi")
	r.Session("nobody's").Chat("hi")
	bob.Session("his").Chat("hi")
	for _, id := range []string{"hers", "nobody's", "user:ann", "default"} {
		bob.Session(id).Post(chatPath, body("small", "")).Expect(404)
		bob.Session(id).Post("/v1/embeddings", `{"model":"small","input":"hello"}`).Expect(404)
	}
	require.EqualValues(t, "1", ann.GuardrailIn("session", "CallsPerDay").Current)

	r.Logs.Await(`"msg":"ready"`)
	for id, trips := range map[string]int{"": 2, "user:bob": 2, "his": 3, "not stored": 3} {
		redis.Proxy().Reset()
		bob.Session(id).Post(chatPath, body("small", "")).Expect(200)
		require.Equal(t, trips, redis.Proxy().Stats().RoundTrips, id)
	}
}

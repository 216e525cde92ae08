package cli_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func TestBudgetShowsSpentHeldAndLeftWithModesSourcesAndRefusals(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Key: adminKey, Script: fakeprovider.Sequence(fakeprovider.Reply{Text: "a"}, fakeprovider.Reply{Text: "b", Gate: gate}), Settings: `
		auth: {adminKey: ` + adminKey + `}
		budget: {maxCallsPerDay: 4, maxCostPerMonthUsd: 2000, modes: {CallsPerDay: hard_cap}}
	`})
	r.Put("/api/admin/limits/user/ann", api.Override{MaxCallsPerDay: "1"}).Expect(http.StatusOK)
	r.User("ann").Chat("one")
	require.Equal(t, api.ModeDegraded, r.User("ann").Chat("two").Mode)
	r.GoChat("three")
	gate.AwaitArrival(t)
	rig.Eventually(t, "the refusal is recorded", func() bool { return len(rig.Get[api.Audit](r.Client, "/api/budget/refusals").Entries) > 0 })

	sh := shellOf(t, r).with("BURSAR_KEY=" + adminKey)
	out := sh.ok("budget", "--user", "ann")
	require.Regexp(t, `CallsPerDay +tenant +████▒▒▒▒········ +1 +1 +2 +4 +hard_cap +settings +in \d`, out)
	require.Regexp(t, `CallsPerDay +user +█{16} +1 +0 +0 +1 +hard_cap +override`, out)
	require.Regexp(t, `CostPerMonth .* \$2,000.00 +soft_warn`, out)
	require.Regexp(t, `StorageBytes +session +- +16 MiB +hard_cap`, out)
	require.Regexp(t, `ago +ann +user:ann .*CallsPerDay`, out)
	require.Contains(t, sh.ok("budget", "--user", "bob"), "No recent refusals")

	standing := decode[struct {
		Limits   []api.LimitStatus
		Refusals []api.AuditEntry
	}](t, sh.ok("budget", "--json"))
	require.Contains(t, standing.Limits, r.Guardrail("CallsPerDay"))
	require.Len(t, standing.Refusals, 1)
}

func ids(t *testing.T, listed string) []string {
	t.Helper()
	found := []string{}
	for _, s := range decode[[]api.Session](t, listed) {
		found = append(found, s.SessionID)
	}
	return found
}

func TestSessionsCanBeListedShownAndDeleted(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	sh := shellOf(t, r)
	require.Equal(t, "[]\n", sh.ok("sessions", "list", "--json"))
	r.Session("middling").Chat(strings.Repeat("m", 500))
	r.Session("big").Chat(strings.Repeat("b", 2000))
	r.Session("a/b").User("ann").Chat("first\n#9 assistant")

	require.Equal(t, []string{"big", "middling", "a/b"}, ids(t, sh.ok("sessions", "list", "--json", "--sort", "bytes")))
	require.Equal(t, []string{"big"}, ids(t, sh.ok("sessions", "list", "--json", "--sort", "bytes", "--limit", "1")))
	require.Regexp(t, `^SESSION .*\na/b +ann +default +1 +\d+ B +\d+\w ago +first\\n#9 assistant\n$`, sh.ok("sessions", "list", "--user", "ann"))
	require.Contains(t, sh.ok("sessions", "show", "a/b"), "\n#1 user\n  first\n  #9 assistant\n\n#2 assistant\n")
	require.Len(t, decode[api.Transcript](t, sh.ok("sessions", "show", "a/b", "--json", "--last", "1")).Messages, 1)

	require.Contains(t, sh.fails("sessions", "delete", "a/b", "absent", "big"), `no session "absent"`)
	require.Equal(t, []string{"middling"}, ids(t, sh.ok("sessions", "list", "--json")))
	require.Contains(t, sh.fails("sessions", "list", "--sort", "size"), "recent or bytes")
}

func TestPruneDeletesOnlyIdleSessionsAndADryRunNone(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Script: fakeprovider.Sequence(fakeprovider.Reply{Text: "late", Gate: gate})})
	running := r.Session("running").GoChat("hi")
	gate.AwaitArrival(t)
	r.Session("idle").Chat("hi")
	r.Session("ann's").User("ann").Chat("hi")
	sh := shellOf(t, r)

	require.Contains(t, sh.fails("sessions", "prune"), "--idle 7d")
	require.Contains(t, sh.fails("sessions", "prune", "--idle", "7"), "--idle")
	require.Contains(t, sh.fails("sessions", "prune", "--idle", "1ms", "--user", ""), "--user is empty")
	require.Empty(t, ids(t, sh.ok("sessions", "prune", "--idle", "7d", "--json")))
	require.ElementsMatch(t, []string{"idle", "ann's"}, ids(t, sh.ok("sessions", "prune", "--idle", "1ms", "--dry-run", "--json")))
	require.Len(t, ids(t, sh.ok("sessions", "list", "--json")), 3)

	require.Equal(t, []string{"ann's"}, ids(t, sh.ok("sessions", "prune", "--idle", "1ms", "--user", "ann", "--json")))
	_, stderr := sh.start("sessions", "prune", "--idle", "1ms").exits(0)
	require.Contains(t, stderr, "Deleted 1 session,")
	require.Equal(t, []string{"running"}, ids(t, sh.ok("sessions", "list", "--json")))
	gate.Release()
	require.Equal(t, "late", running.Wait().Chat().Answer)
}

func TestAKeyWorksFromItsCreationUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: withKeys})
	admin := shellOf(t, r).with("BURSAR_KEY=" + adminKey)
	secret := admin.ok("keys", "create", "web", "--tenant", "shop", "--role", "chat", "--user", "ann", "--agents", "default", "--expires", "2999-01-31")
	ann := shellOf(t, r).with("BURSAR_KEY=" + secret) // with its newline, as from a file
	require.Equal(t, "hi\n", ann.ok("chat", "hi"))
	require.NotContains(t, ann.ok("budget"), "$7")

	listed := admin.ok("keys", "list", "--tenant", "shop")
	require.Regexp(t, `web +shop +chat +ann +- +default +all +2999-01-31T00:00:00Z +api`, listed)
	require.NotContains(t, listed, strings.TrimSpace(secret))
	require.Len(t, decode[[]api.Key](t, admin.ok("keys", "list", "--tenant", "shop", "--user", "ann", "--json")), 1)
	require.False(t, decode[api.Key](t, admin.ok("keys", "create", "job", "--expires", "30d", "--json")).ExpiresAt.IsZero())
	require.Contains(t, admin.fails("keys", "create", "other", "--expires", "soon"), "--expires")

	admin.ok("keys", "revoke", "web", "--tenant", "shop")
	rig.Eventually(t, "the key is refused", func() bool {
		return r.Key(strings.TrimSpace(secret)).Get("/api/sessions").Status == http.StatusUnauthorized
	})
	require.Contains(t, admin.fails("keys", "revoke", "web", "--tenant", "shop"), "web")
}

func TestStoredTextNeverReachesTheTerminalAsControlSequences(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `agents: {default: {tools: [memory]}}`, Script: fakeprovider.Sequence(
		fakeprovider.Call("memory", "{\"action\":\"set\",\"key\":\"k\",\"value\":\"\u009btitle\u202e\"}"), fakeprovider.Reply{Text: hostile},
	)})
	sh := shellOf(t, r)
	stdout, stderr := sh.start("chat", "--stream", "--session", "s", hostile).exits(0)
	requireInert(t, stdout)
	requireInert(t, stderr)
	for _, args := range [][]string{{"chat", hostile}, {"sessions", "list"}, {"sessions", "show", "s"}, {"sessions", "prune", "--idle", "1ms", "--dry-run"}} {
		requireInert(t, sh.ok(args...))
		requireInert(t, sh.ok(append(args, "--json")...))
	}
	require.Equal(t, hostile, decode[api.ChatResponse](t, sh.ok("chat", "--json", hostile)).Answer)
}

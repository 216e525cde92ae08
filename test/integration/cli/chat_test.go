package cli_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func TestStdoutIsTheAnswerAndStderrHasToolsCostAndWhatIsLeft(t *testing.T) {
	t.Parallel()
	usage := &fakeprovider.Usage{Input: 60, Output: 50}
	r := rig.New(t, rig.Options{Settings: `
		agents: {default: {tools: [calculator]}}
		budget: {enforcementMode: hard_cap, maxCostPerDayUsd: 1, maxCostPerMonthUsd: 20}
	`, Script: fakeprovider.Sequence(
		fakeprovider.Reply{Text: "Let me see.", ToolCalls: []fakeprovider.ToolCall{{Name: "calculator", Arguments: `{"expression":"6*7"}`}}, Usage: usage},
		fakeprovider.Reply{Text: "It is 42.", Usage: usage},
	)})
	stdout, stderr := shellOf(t, r).start("chat", "six", "sevens").exits(0)
	require.Equal(t, "It is 42.\n", stdout)
	require.Equal(t, `  → calculator {"expression":"6*7"}
  ← calculator: 42
[$0.000078 · 220 tokens · $0.999922 of $1.00 left in the tenant's CostPerDay]
`, stderr)
	require.Equal(t, "six sevens", r.Provider.LastRequest().LastUser())
}

func TestEachProcessHasOneSessionOfItsOwn(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	sh := shellOf(t, r)
	require.Equal(t, "one\ntwo\n", sh.piping("\ufeffone\r\n\r\ntwo").ok("chat"))
	require.Equal(t, []string{"one", "two"}, r.Provider.LastRequest().Texts("user"))
	sh.ok("chat", "three")
	require.Equal(t, []string{"three"}, r.Provider.LastRequest().Texts("user"))

	sh.ok("chat", "--session", "a/b", "--user", "ann", "four")
	require.Equal(t, "a/b", decode[api.ChatResponse](t, sh.ok("chat", "--session", "a/b", "--user", "ann", "--json", "five")).SessionID)
	require.Equal(t, []string{"four", "five"}, r.Provider.LastRequest().Texts("user"))
}

func TestADashSendsAllOfStdinAsOneMessage(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	sh := shellOf(t, r)
	require.Equal(t, "Review:\n\n a\nb\n", sh.piping(" a\r\nb\r\n").ok("chat", "Review:", "-"))
	require.Equal(t, "é\n", sh.piping("\xff\xfe\xe9\x00\r\x00\n\x00").ok("chat", "-"))
	stdout, stderr := sh.piping("unread").start("chat", "5", "-", "3").exits(0)
	require.Equal(t, "5 - 3\n", stdout)
	require.Contains(t, stderr, "stdin is not sent")

	require.Contains(t, sh.piping("caf\xe9").fails("chat", "-"), "UTF-8")
	require.Contains(t, sh.piping("\n").fails("chat", "Review:", "-"), "empty")
	require.Contains(t, sh.fails("chat"), "empty")
	require.Contains(t, sh.fails("chat", " "), "empty")
	require.Len(t, r.Provider.Requests(), 3)
}

func TestTheExitCodeTellsAnAnswerFromALimitAndFromAnError(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Script: fakeprovider.Sequence(fakeprovider.Reply{Status: http.StatusInternalServerError}), Settings: `
		providers: {acme: {retries: 0}}
		budget: {enforcementMode: hard_cap, maxCallsPerDay: 1}
	`})
	sh := shellOf(t, r)
	require.Contains(t, sh.fails("chat", "zero"), "provider_failed")
	stdout, stderr := sh.piping("one\ntwo\nthree\n").start("chat", "--session", "s").exits(3)
	require.Regexp(t, `^one\n.*CallsPerDay.*\n$`, stdout)
	require.Contains(t, stderr, "stopped by a limit")
	require.Equal(t, "two", rig.Get[api.Session](r.Client, "/api/sessions/s").LastInput)
}

func TestTextThatWasTriedAgainIsNotPartOfTheAnswer(t *testing.T) {
	t.Parallel()
	cut, whole := fakeprovider.Reply{Text: "false start", After: 1, Cut: true}, fakeprovider.Reply{Text: "the answer"}
	r := rig.New(t, rig.Options{Script: fakeprovider.Sequence(cut, whole, cut, whole)})
	require.Equal(t, "the answer\n", shellOf(t, r).ok("chat", "hi"))
	stdout, stderr := shellOf(t, r).start("chat", "--stream", "hi").exits(0)
	require.Regexp(t, `^false ?\nthe answer\n$`, stdout)
	require.Contains(t, stderr, "tried again")
}

func TestCtrlCCancelsTheTurnAndKeepsItsText(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Script: fakeprovider.Always(fakeprovider.Reply{Chunks: []string{"so far", " never"}, After: 1, Gate: gate})})
	chat := shellOf(t, r).start("chat", "--stream", "--session", "s", "hi")
	chat.stdout.await(t, "so far")
	chat.interrupt()
	gate.AwaitHangup(t)
	stdout, stderr := chat.exits(130)
	require.Equal(t, "so far\n", stdout)
	require.Contains(t, stderr, "cancelled")
	require.True(t, r.Session("s").Transcript()[1].Incomplete)
}

func TestCtrlCWhileQueuedWithdrawsTheMessageAndSparesTheTurnOfSomeoneElse(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Settings: "log: {level: debug}", Script: fakeprovider.Sequence(fakeprovider.Reply{Text: "theirs", Gate: gate})})
	theirs := r.Session("s").GoChat("first")
	gate.AwaitArrival(t)

	chat := shellOf(t, r).start("chat", "--session", "s", "second")
	rig.Eventually(t, "the message is queued", func() bool {
		return r.Redis.Client().HExists(t.Context(), r.Prefix+"{default:s}:meta", "waiter").Val()
	})
	chat.interrupt()
	_, stderr := chat.exits(130)
	require.Contains(t, stderr, "withdrawn")
	r.Logs.Await(`"route":"/api/chat"`)
	gate.Release()
	require.Equal(t, api.ModeDirect, theirs.Wait().Chat().Mode)
	r.Session("s").Chat("third")
	require.Equal(t, []string{"first", "third"}, r.Provider.LastRequest().Texts("user"))
}

func TestWithNoURLChatRunsAReplicaOfItsOwn(t *testing.T) {
	t.Parallel()
	stdout, stderr := shell{t: t}.start("chat", "--daily-cap", "0.50", "What is 12 * 7?").exits(0)
	require.Equal(t, "[demo: not a real model] The calculator tool says: 84\n", stdout)
	require.Contains(t, stderr, "of $0.50 left")
	require.NotContains(t, stderr, "listening")

	require.Contains(t, shell{t: t}.fails("chat", "--redis", "redis://"+deadAddress(t), "hi"), "check --redis")
}

func TestALocalChatSpendsTheBudgetOfTheTenantInTheSettings(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: withKeys, Key: shopKey})
	// A flag beats BURSAR_URL.
	sh, file := shell{t: t}.with(r.Environ()...).with("BURSAR_URL="+deadAddress(t)), r.Replicas[0].SettingsFile
	for _, key := range [][]string{nil, {"--key", shopKey}} {
		stdout, stderr := sh.start(append([]string{"chat", "--config", file, "hi"}, key...)...).exits(0)
		require.Equal(t, "hi\n", stdout)
		require.Contains(t, stderr, "of $7.00 left")
	}
	r.RequireLedgerEqualsBill()

	require.Contains(t, sh.fails("chat", "--config", file, "--tenant", "shpo", "hi"), `no tenant "shpo"`)
	two := settingsFile(t, "tenants: {a: {keys: ["+shopKey+"]}, b: {keys: ["+adminKey+"]}}")
	require.Contains(t, sh.fails("chat", "--config", two, "hi"), "--tenant")
	require.Contains(t, sh.ok("chat", "--config", two, "--tenant", "b", "hi"), "You said")
}

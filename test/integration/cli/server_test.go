package cli_test

import (
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/rig"
)

func TestVersionNamesTheBuild(t *testing.T) {
	t.Parallel()
	sh := shell{t: t}
	build := decode[map[string]string](t, sh.ok("version", "--json"))
	require.Equal(t, runtime.GOOS+"/"+runtime.GOARCH, build["platform"])
	require.Contains(t, sh.ok("version"), "bursar "+build["version"]+" go")
	require.Equal(t, sh.ok("version"), sh.ok("--version"))
}

func TestCheckPrintsSettingsLimitsAndWarningsWithoutSecrets(t *testing.T) {
	t.Parallel()
	out := shell{t: t}.with("OPENAI_API_KEY=made-up-openai-key").ok("check", "--config", settingsFile(t, withKeys), "--model", "openai/gpt-4o-mini")
	require.Regexp(t, `CostPerDay \$7 .*soft_warn`, out)
	require.Contains(t, out, "warning: BUDGETS RESET AT EXIT")
	require.Contains(t, out, "gpt-4o-mini")
	require.NotContains(t, out, "made-up")
}

func TestCheckFailsOnWhatServeWouldRefuse(t *testing.T) {
	t.Parallel()
	for settings, cause := range map[string]string{
		"budget:\n  maxCostPerDai: 1": "maxCostPerDayUsd",
		"listen: 0.0.0.0:8080":        "no keys are configured",
		`tools: {lookup: {url: "http://127.0.0.1:1/", description: d, parameters: {type: object, required: 7}}}`: "lookup",
	} {
		require.Contains(t, shell{t: t}.fails("check", "--config", settingsFile(t, settings)), cause)
	}
	require.Contains(t, shell{t: t}.fails("check", "--config", "absent.yaml"), "absent.yaml")
	require.Contains(t, shell{t: t}.fails("check", "--daily-cap", ""), "--daily-cap is empty")
}

func TestServeWelcomesAPersonWithACommandThatWorks(t *testing.T) {
	t.Parallel()
	sh := shell{t: t}
	server := sh.with("BURSAR_LOG_FORMAT=console").start("serve", "--listen", "127.0.0.1:0")
	server.stderr.await(t, "ready")
	require.Contains(t, server.stderr.String(), "embedded Redis")
	require.Contains(t, server.stderr.String(), "demo model")
	advice := regexp.MustCompile(`bursar (chat --url http://127.0.0.1(:\d+))`).FindStringSubmatch(server.stderr.String())
	require.NotNil(t, advice)
	require.Contains(t, sh.ok(append(strings.Fields(advice[1]), "What is 12 * 7?")...), "84")

	require.Equal(t, "ready\n", sh.with("BURSAR_LISTEN=0.0.0.0"+advice[2]).ok("health"))
	require.Contains(t, sh.fails("serve", "--listen", "127.0.0.1"+advice[2]), "--listen")
	server.interrupt()
	server.exits(0)
}

func TestHealthFailsUnlessAReplicaIsReady(t *testing.T) {
	t.Parallel()
	sh := shell{t: t}
	require.Contains(t, sh.fails("health", "--url", deadAddress(t)), "not ready")

	server := sh.start("serve", "--listen", "127.0.0.1:0", "--redis", "redis://"+deadAddress(t))
	server.stderr.await(t, `"listening"`)
	addr := regexp.MustCompile(`"listening","addr":"(.+?)"`).FindStringSubmatch(server.stderr.String())[1]
	require.Regexp(t, "not ready: .*Redis", sh.fails("health", "--url", addr))
	require.NoError(t, server.Process.Kill())
	_ = server.Wait() // it was killed
}

func TestErrorsSayWhatToDo(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: withKeys})
	sh := shellOf(t, r)
	for _, command := range [][]string{{"chat", "hi"}, {"budget"}, {"sessions", "list"}, {"keys", "list"}} {
		require.Contains(t, sh.fails(append(command, "--url", deadAddress(t))...), "start a server with `bursar serve`")
		require.Contains(t, sh.fails(command...), "pass --key or set BURSAR_KEY")
		wrong := sh.with("BURSAR_KEY=mistyped-secret").fails(command...)
		require.Contains(t, wrong, "check --key")
		require.NotContains(t, wrong, "mistyped-secret")
	}
	sh = sh.with("BURSAR_KEY=" + shopKey)
	require.Contains(t, sh.fails("keys", "list"), "admin")
	require.Contains(t, sh.fails("budget", "--url", r.URL()+"/api"), "check the URL")
	require.Contains(t, sh.fails("budget", "--url", r.URL()+"/v1"), "check the URL")
	require.Contains(t, sh.fails("sessions", "lst"), "unknown command")
	require.Contains(t, sh.fails("sessions", "show"), "usage: bursar sessions show ID")
	require.Contains(t, sh.fails("chat", "--url", r.URL(), "--daily-cap", "1", "hi"), "--daily-cap")
	require.Empty(t, r.Provider.Requests())
}

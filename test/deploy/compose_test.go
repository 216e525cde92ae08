package deploy

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

const (
	composeSettings = root + "/deploy/compose/bursar.yaml"
	composeReplicas = 3
	dailyCap        = 10_000_000 // nano-dollars: about 16 turns of "spend"

	fakeModel = `
providers:
  fake: {kind: openai, baseUrl: "http://provider:9000/v1", apiKey: ` + fakeprovider.Key + `}
models:
  small: {maxOutputTokens: 1024, price: {input: 0.15, output: 0.60}}
`
)

func TestTheComposeSettingsNameARedisAndTheirHosts(t *testing.T) {
	t.Parallel()
	cfg, err := config.Load(config.Sources{File: composeSettings, Env: []string{"BURSAR_LISTEN=0.0.0.0:8080"}})
	require.NoError(t, err)
	require.NoError(t, cfg.CheckListen())
	require.False(t, cfg.Redis.Embedded())
	require.NotEmpty(t, cfg.HTTP.AllowedHosts)
}

func TestTheComposeStackServesAsOneServer(t *testing.T) {
	docker := needDocker(t)
	if _, err := docker.try("compose", "version"); err != nil {
		t.Skipf("Docker has no Compose plugin: %v", err)
	}
	buildProviderImage(t, docker)
	here, err := os.Getwd()
	require.NoError(t, err)
	compose := docker.withEnv("BURSAR_PORT=0").with("compose", "--project-name", "bursar-test-"+strings.ToLower(rand.Text()[:8]),
		"--env-file", os.DevNull, "--file", filepath.Join(here, root, "docker-compose.yml"), "--file", filepath.Join(here, "testdata/compose.yml"))
	t.Cleanup(func() { compose.run(t, "down", "--volumes", "--timeout", "0") })
	compose.showOnFailure(t, "logs", "--tail", "40")

	stack := up(t, compose, "--build")
	provider := server{url: "http://" + compose.run(t, "port", "provider", "9000")}
	replicas := strings.Fields(compose.run(t, "ps", "--quiet", "bursar"))
	require.Len(t, replicas, composeReplicas)

	step(t, "as shipped it runs the demo under a hard cap", func(t *testing.T) {
		require.Contains(t, stack.chat(t, "demo", "What is 12 * (3 + 4)?").Answer, "84")
		cost := stack.costToday(t)
		require.True(t, cost.IsHardCap)
		require.NotNil(t, cost.Limit)
		require.Equal(t, "65532:65532 healthy", docker.run(t, "inspect", "--format", "{{.Config.User}} {{.State.Health.Status}}", replicas[0]))
	})

	step(t, "it is closed to other machines and to web pages", func(t *testing.T) {
		published := compose.run(t, "ps", "--format", "{{range .Publishers}}{{if .PublishedPort}}{{.URL}} {{end}}{{end}}", "bursar", "balancer", "redis")
		require.Equal(t, []string{"127.0.0.1"}, strings.Fields(published))

		req, err := http.NewRequest(http.MethodGet, stack.url+"/api/sessions", nil)
		require.NoError(t, err)
		req.Host = "rebound.example.com"
		res, err := once.Do(req)
		require.NoError(t, err)
		defer res.Body.Close()
		require.Equal(t, http.StatusForbidden, res.StatusCode)
	})

	step(t, "the manual's backup can be restored", func(t *testing.T) {
		dir := t.TempDir()
		followManual(t, compose, dir, "docker compose exec redis")
		stack.chat(t, "demo", "said after the backup")
		followManual(t, compose, dir, "docker compose stop")
		awaitReplicas(t, stack)
		require.EqualValues(t, 1, get[api.Session](t, stack, "/api/sessions/demo").CommandCount)
	})

	settings := tempFile(t, readFile(t, composeSettings)+fakeModel)
	stack = up(t, compose.withEnv("SETTINGS="+settings, "BURSAR_DAILY_CAP="+rig.USD(dailyCap)), "--no-build")
	stack.demoCost = rig.NanoUSD(t, stack.costToday(t).Current)

	step(t, "one conversation moves over all replicas", func(t *testing.T) {
		var said []string
		onEveryReplica(t, func() string {
			said = append(said, fmt.Sprint("message ", len(said)))
			done := stack.chat(t, "tour", said[len(said)-1])
			require.Equal(t, strings.Join(said, "|"), done.Answer, "the model saw other messages")
			return done.replica
		})
	})

	step(t, "a word arrives before the provider has sent the next", func(t *testing.T) {
		release(t, provider, stack.stall(t, "stream"))
	})

	step(t, "one cap holds over all replicas", func(t *testing.T) { spendTheCap(t, stack, provider) })

	step(t, "spending and sessions outlive a crash of Redis", func(t *testing.T) {
		before := stack.costToday(t).Current
		compose.run(t, "kill", "redis")
		compose.run(t, "start", "redis")
		awaitReplicas(t, stack)
		require.Equal(t, before, stack.costToday(t).Current)
		require.Equal(t, "What is 12 * (3 + 4)?", get[api.Session](t, stack, "/api/sessions/demo").LastInput)
	})

	step(t, "requests go round a dead replica", func(t *testing.T) {
		docker.run(t, "kill", strings.Fields(compose.run(t, "ps", "--quiet", "bursar"))[0])
		for range 2 * composeReplicas {
			require.Equal(t, api.ModeDegraded, stack.chat(t, "late", "spend").Mode)
		}
	})
}

func up(t *testing.T, compose command, build string) server {
	t.Helper()
	compose.run(t, "up", build, "--wait", "--wait-timeout", fmt.Sprint(patience.Seconds()))
	stack := server{url: "http://" + compose.run(t, "port", "balancer", "8080")}
	awaitReplicas(t, stack)
	return stack
}

// followManual runs, on the test's stack, the paragraph of commands in docs/deploy.md that starts so.
func followManual(t *testing.T, compose command, dir, start string) {
	t.Helper()
	recipe := regexp.MustCompile("(?sm)^(" + start + ".*?)\n(\n|```)").FindStringSubmatch(readFile(t, root+"/docs/deploy.md"))
	require.NotNil(t, recipe)
	script := `cd "$0"; ` + strings.ReplaceAll(recipe[1], "docker compose", `"$@"`)
	command{args: []string{"sh", "-ec", script, dir}, env: compose.env}.run(t, compose.args...)
}

// awaitReplicas waits until the balancer, which finds them by DNS and health checks, uses them all.
func awaitReplicas(t *testing.T, stack server) {
	t.Helper()
	await(t, "the balancer to use every replica", func() error {
		seen := map[string]bool{}
		for range 2 * composeReplicas {
			replica, err := stack.ping(http.MethodGet, "/readyz")
			if err != nil {
				return err
			}
			seen[replica] = true
		}
		if len(seen) != composeReplicas {
			return fmt.Errorf("it uses %v", seen)
		}
		return nil
	})
}

// onEveryReplica repeats a request, which returns the replica that served it, until each has.
func onEveryReplica(t *testing.T, request func() string) {
	t.Helper()
	seen := map[string]bool{}
	for n := 0; len(seen) < composeReplicas; n++ {
		require.Less(t, n, 20, "only %v answered", seen)
		seen[request()] = true
	}
}

func spendTheCap(t *testing.T, stack, provider server) {
	// Each replica gets more than the whole cap's worth.
	const turns = 20 * composeReplicas
	modes := map[api.Mode]int{}
	for _, done := range rig.Together(t, turns, func(i int) reply { return stack.chat(t, fmt.Sprint("spender ", i), "spend") }) {
		modes[done.Mode]++
	}
	require.Positive(t, modes[api.ModeDirect])
	require.Positive(t, modes[api.ModeDegraded])

	onEveryReplica(t, func() string {
		done := stack.chat(t, "late", "spend")
		require.Equal(t, api.ModeDegraded, done.Mode)
		require.Equal(t, "CostPerDay", done.Violations[0].Type)
		return done.replica
	})
	spent := stack.requireLedgerEqualsBill(t, provider).NanoUSD + stack.demoCost
	require.LessOrEqual(t, spent, int64(dailyCap))
	require.Greater(t, spent, int64(dailyCap*0.9), "the cap cannot be used up")
	t.Logf("%d turns at once (%v) brought the day to $%s under a cap of $%s", turns, modes, rig.USD(spent), rig.USD(dailyCap))
}

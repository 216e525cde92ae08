package runbook_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestThePageHasEveryKeyAndItsRecipesAgreeWithTheAPI(t *testing.T) {
	t.Parallel()
	for _, topology := range []redistest.Topology{redistest.Standalone, redistest.Cluster} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			redis := redistest.Start(t, redistest.Options{Topology: topology})
			redis.NeedReal(t)
			r, p := busyRig(t, redis), readPage(t)
			checkKeys(t, r, p)
			checkRecipes(t, r, p)
		})
	}
}

func checkKeys(t *testing.T, r *rig.Rig, p page) {
	client, rows, fields := r.Redis.Client(), p.rows(), p.metaFields(t)
	unseen := slices.Clone(rows)
	check := func(key string) {
		i := slices.IndexFunc(rows, func(row row) bool { return row.pattern.MatchString(strings.TrimPrefix(key, r.Prefix)) })
		require.NotEqual(t, -1, i, "the key %s matches no row of the page", key)
		kind, ttl := client.Type(t.Context(), key).Val(), client.PTTL(t.Context(), key).Val()
		if kind == "none" || ttl == -2 { // a claim has lapsed between two polls
			return
		}
		require.Equal(t, rows[i].kind, kind, key)
		require.Equal(t, rows[i].expires, ttl != -1, "whether %s has a TTL", key)
		if strings.HasSuffix(key, ":meta") {
			require.Subset(t, fields, client.HKeys(t.Context(), key).Val())
		}
		unseen = slices.DeleteFunc(unseen, func(row row) bool { return row.name == rows[i].name })
	}
	for _, key := range r.Redis.Keys(t, "*") {
		check(key)
	}
	for _, row := range slices.Clone(unseen) {
		require.Contains(t, row.name, "claims", "the workload made no such key")
		rig.Eventually(t, "the claim is made again", func() bool {
			check(r.Prefix + "{shop}:holds:claims")
			return len(unseen) == 0
		})
	}
}

func needRedisCLI(t *testing.T) {
	if _, err := exec.LookPath("redis-cli"); err != nil {
		require.NotEqual(t, "1", os.Getenv("BURSAR_TEST_REQUIRE_REDIS"), "redis-cli is not on PATH")
		t.Skip("the recipes need redis-cli on PATH")
	}
}

func TestARecipeThatCannotReadRedisFailsAndGivesNoAnswer(t *testing.T) {
	t.Parallel()
	needRedisCLI(t)
	redis := redistest.Start(t, redistest.Options{Topology: redistest.Standalone, Password: "made-up"})
	redis.NeedReal(t)
	p := readPage(t)
	run := func(script string, env ...string) (stdout, stderr string, err error) {
		var complaints strings.Builder
		shell := exec.CommandContext(t.Context(), "sh", "-c", p.code(t, "Recipes")+script)
		shell.Env = append([]string{"PATH=" + os.Getenv("PATH"), "NODE=" + redis.Primaries()[0].Options().Addr}, env...)
		shell.Stderr = &complaints
		out, err := shell.Output()
		return string(out), complaints.String(), err
	}
	refused := func(script string, env ...string) {
		t.Helper()
		stdout, stderr, err := run(script, env...)
		require.Error(t, err, script)
		require.Empty(t, stdout, script)
		require.Contains(t, stderr, "NOAUTH", script)
	}
	spend := p.code(t, "Today's spend")
	stdout, stderr, err := run(spend, "REDISCLI_AUTH=made-up")
	require.NoError(t, err, stderr)
	require.Equal(t, "spent $0.000000000, held $0.000000000\n", stdout)

	for _, heading := range regexp.MustCompile(`(?m)^### (.+)`).FindAllStringSubmatch(p.after(t, "Recipes"), -1) {
		refused(p.code(t, heading[1]))
	}
	refused(spend, "REDISCLI_AUTH=wrong")
	refused("unset REDISCLI_AUTH\n"+spend, "REDISCLI_AUTH=made-up") // a failure after the preamble
}

func checkRecipes(t *testing.T, r *rig.Rig, p page) {
	needRedisCLI(t)
	untried := strings.Count(p.after(t, "Recipes"), "\n### ")
	run := func(recipe, session string) []string {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
		defer cancel()
		shell := exec.CommandContext(ctx, "sh", "-c", p.code(t, "Recipes")+p.code(t, recipe))
		shell.Env = []string{"PATH=" + os.Getenv("PATH"), "NODE=" + r.Redis.Primaries()[0].Options().Addr, "PREFIX=" + r.Prefix, "TENANT=shop", "SESSION=" + session}
		out, err := shell.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	}
	try := func(recipe, session string) []string {
		t.Helper()
		untried--
		return run(recipe, session)
	}
	dollars := func(nano int64) string { return fmt.Sprintf("%d.%09d", nano/1e9, nano%1e9) }

	ledger := r.Ledger()
	require.Positive(t, ledger.Held.NanoUSD)
	require.Equal(t, []string{"spent $" + dollars(ledger.Current.NanoUSD) + ", held $" + dollars(ledger.Held.NanoUSD)}, try("Today's spend", ""))

	top := rig.Get[api.Report](r.Client, "/api/budget?days=1&groupBy=user").Groups[0]
	require.Equal(t, []string{dollars(rig.NanoUSD(t, top.CostUSD)) + " ann"}, try("Today's top users", ""))

	long := r.User("ann").Session(longSession)
	var said []string
	for _, line := range try("A transcript in order", longSessionEscaped) {
		var m struct{ Role, Content string }
		require.NoError(t, json.Unmarshal([]byte(line), &m), line)
		said = append(said, m.Role+": "+m.Content)
	}
	require.Greater(t, len(said), 10, "so that 10 could sort before 2")
	require.Equal(t, long.Lines(), said)

	turn := r.User("bob").Session("running").Transcript()[0].TurnID
	require.Regexp(t, `^turn `+turn+`, lease \w+, \d+ ms left$`, try("Who holds a lease", "running")[0])
	require.Equal(t, []string{"idle"}, run("Who holds a lease", longSessionEscaped))

	holds := try("Open holds", "")
	require.Len(t, holds, 1)
	require.Regexp(t, fmt.Sprintf(`^\d+s \{.*"id":"bob".*"nanoUsd":%d,`, ledger.Held.NanoUSD), holds[0])

	largest := try("Largest sessions", "")
	size := rig.Get[api.Session](long, long.SessionPath()).StorageBytes
	require.Equal(t, fmt.Sprintf("%d\t%s{shop:%s}:meta", size, r.Prefix, longSessionEscaped), largest[0])
	require.Len(t, largest, len(r.Keys("*:meta")))
	require.Zero(t, untried, "the page has a recipe that is not tried here")
}

func sources(t *testing.T, pattern string) (text string) {
	paths, err := filepath.Glob("../../../internal/store/" + pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		if !strings.HasSuffix(path, "_test.go") {
			text += string(source)
		}
	}
	return text
}

// The workload knows only today's keys. This catches one that is added and that it does not make.
func TestThePageKeepsUpWithTheSource(t *testing.T) {
	t.Parallel()
	p := readPage(t)
	names := "wake"
	for _, row := range p.rows() {
		names += " " + row.name
	}
	parts := regexp.MustCompile(`\+ "([a-zA-Z:]+)"`).FindAllStringSubmatch(sources(t, "keyspace/*.go"), -1)
	require.NotEmpty(t, parts)
	for _, part := range parts {
		require.Contains(t, names, part[1])
	}

	scripts, fields := sources(t, "sessions/lua/*.lua"), p.metaFields(t)
	for _, field := range fields {
		require.Contains(t, scripts, "'"+field+"'")
	}
	for _, call := range regexp.MustCompile(`'H(?:SET|SETNX|INCRBY|MGET)', meta,[^\n]*`).FindAllString(scripts, -1) {
		for _, field := range regexp.MustCompile(`'([a-z]\w+)'`).FindAllStringSubmatch(call, -1) {
			require.Contains(t, fields, field[1])
		}
	}
}

package config

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/budget/prices"
	"github.com/bursar/bursar/internal/model"
)

// acme is a provider on which a test can put models.
const acme = "providers: {acme: {kind: openai, baseUrl: 'http://127.0.0.1:9000/v1'}}\n"

func loadWith(t *testing.T, text string, src Sources) *Config {
	t.Helper()
	if src.Now.IsZero() {
		src.Now = prices.Bundled().Date
	}
	c, err := parse("bursar.yaml", []byte(text), src)
	require.NoError(t, err)
	return c
}

func load(t *testing.T, text string, env ...string) *Config {
	t.Helper()
	return loadWith(t, text, Sources{Env: env})
}

func refusal(t *testing.T, text string, env ...string) string {
	t.Helper()
	c, err := Parse("bursar.yaml", []byte(text), env, Flags{})
	require.Error(t, err, text)
	require.Nil(t, c)
	return err.Error()
}

// requireRefusals checks that each file is refused with a message that holds the given words.
func requireRefusals(t *testing.T, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		require.Contains(t, refusal(t, text), want, text)
	}
}

func TestNoSettingsGiveTheDemoOnLoopbackEvenWithAVendorsKeyAround(t *testing.T) {
	t.Parallel()
	c, err := Load(Sources{Env: []string{"OPENAI_API_KEY=made-up", "BURSAR_PORT=tcp://10.0.0.1:80", "BURSAR_KEY=k", "BURSAR_MODEL="}})
	require.NoError(t, err)

	require.Equal(t, "127.0.0.1:8080", c.Listen)
	require.True(t, c.Redis.Embedded())
	require.Equal(t, []string{"demo"}, names(c.Providers))
	require.Equal(t, model.KindDemo, c.Providers["demo"].Kind)
	require.Positive(t, c.Models["demo"].Price.Output)
	require.Equal(t, "demo", c.Agents["default"].Model)
	require.Equal(t, []string{"calculator", "clock", "memory"}, c.Agents["default"].Tools)
	require.Equal(t, budget.DefaultPolicy().Limits, c.Budget.Default.Limits)
	require.Equal(t, Sessions{TTL: 720 * time.Hour, MaxSessions: 1024, Lease: 10 * time.Second, OnBusy: "queue", MaxQueue: 1000}, c.Sessions)
	require.Equal(t, HTTP{MaxBodyBytes: 4 << 20, MaxTurnsInFlight: 20_000, ReadTimeout: 30 * time.Second, KeepAlive: 10 * time.Second}, c.HTTP)
	require.Equal(t, []int{50, 80, 100}, c.Alerts.Thresholds)
	require.Empty(t, c.Auth.Keys)
}

func TestTheProcessEnvironmentIsNeverRead(t *testing.T) {
	t.Setenv("BURSAR_LISTEN", "127.0.0.1:1")
	t.Setenv("SHOP_KEY", "made-up")
	require.Equal(t, "127.0.0.1:8080", load(t, "").Listen)
	require.Contains(t, refusal(t, "auth:\n  adminKey: ${SHOP_KEY}"), "${SHOP_KEY} is not set")
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	t.Parallel()
	const file = "listen: 127.0.0.1:1\nredis: {cluster: ['127.0.0.1:1']}\nagents: {default: {model: ollama/file}}\nbudget: {maxCostPerDayUsd: 1}"
	env := []string{"BURSAR_LISTEN=127.0.0.1:2", "BURSAR_REDIS_URL=redis://127.0.0.1:2", "BURSAR_MODEL=ollama/env", "BURSAR_DAILY_CAP=2"}
	flags := Flags{Listen: "127.0.0.1:3", Redis: "redis://127.0.0.1:3", Model: "ollama/flag", DailyCap: "$3"}
	summary := func(src Sources) []string {
		c := loadWith(t, file, src)
		return []string{c.Listen, c.Redis.URL + join(c.Redis.Cluster), join(names(c.Models)), budget.USD.Format(c.Budget.Default.Limits[budget.CostPerDay])}
	}
	require.Equal(t, []string{"127.0.0.1:1", "127.0.0.1:1", "file", "$1"}, summary(Sources{}))
	require.Equal(t, []string{"127.0.0.1:2", "redis://127.0.0.1:2", "env", "$2"}, summary(Sources{Env: env}))
	require.Equal(t, []string{"127.0.0.1:3", "redis://127.0.0.1:3", "flag", "$3"}, summary(Sources{Env: env, Flags: flags}))
}

func TestVariablesSetWhatADeploymentKeepsOutOfTheFile(t *testing.T) {
	t.Parallel()
	c := load(t, "redis: {url: 'redis://127.0.0.1', password: '${UNSET}'}", "BURSAR_REDIS_PASSWORD=pa$${s}\n",
		"BURSAR_ADMIN_KEY=root", "BURSAR_METRICS_LISTEN=:9090", "BURSAR_LOG_LEVEL=DEBUG", "BURSAR_LOG_FORMAT=json")
	require.Equal(t, "pa$${s}", c.Redis.Password)
	require.Equal(t, "root", c.Auth.Keys[0].Secret)
	require.Equal(t, ":9090", c.MetricsListen)
	require.Equal(t, Log{Level: "debug", Format: "json"}, c.Log)
}

func TestAFaultOutsideTheFileNamesItsFlagOrVariable(t *testing.T) {
	t.Parallel()
	_, err := Parse("bursar.yaml", nil, []string{"BURSAR_LISTEN=8080"}, Flags{DailyCap: "0,50"})
	require.ErrorContains(t, err, `BURSAR_LISTEN: "8080" is not an address`)
	require.ErrorContains(t, err, `--daily-cap: "0,50" has a comma`)
	require.Contains(t, refusal(t, "", "BURSAR_DAILY_CAP="), "BURSAR_DAILY_CAP: is empty")
}

func TestLoadReadsTheNamedFileOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "settings.yml")
	require.NoError(t, os.WriteFile(path, []byte("listen: localhost:7"), 0o600))

	c, err := Load(Sources{Env: []string{"BURSAR_CONFIG=" + path}})
	require.NoError(t, err)
	require.Equal(t, "localhost:7", c.Listen)

	_, err = Load(Sources{File: path + ".gone", Env: []string{"BURSAR_CONFIG=" + path}})
	require.ErrorIs(t, err, os.ErrNotExist)

	require.NoError(t, os.Truncate(path, maxFileBytes+1))
	_, err = Load(Sources{File: path})
	require.ErrorContains(t, err, "larger than 8 MiB")
}

func TestAllFaultsAreReportedAtOnceInTheFilesOrder(t *testing.T) {
	t.Parallel()
	require.Equal(t, `3 problems in the settings:
  bursar.yaml: line 2: budget: unknown key "maxCostPerDay"; did you mean "maxCostPerDayUsd"?
  bursar.yaml: line 3: budget.enforcementMode: "hard" is unknown; use one of hard_cap, soft_warn
  bursar.yaml: line 4: drainTimeout: "60" has no unit; write for example 60s, 60m, 60h or 60d`,
		refusal(t, "budget:\n  maxCostPerDay: 5\n  enforcementMode: hard\ndrainTimeout: 60\n"))
}

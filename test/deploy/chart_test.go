package deploy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/config"
)

const (
	deployment = "Deployment/r-bursar"
	redis      = "StatefulSet/r-bursar-redis"
	pod        = "spec template spec"
	container  = pod + " containers 0"

	externalRedis = "redis: {bundled: false}\nsettings: {redis: {url: 'redis://cache:6379'}}\n"
)

func TestTheChartPassesLint(t *testing.T) {
	t.Parallel()
	lint := needHelm(t).with("lint", "--strict", "--kube-version", "1.30.0", chart)
	lint.run(t)
	lint.run(t, "--values", "testdata/everything.yaml")
}

func TestTheDefaultsHaveAKeyAHardCapAndARedisWithAPassword(t *testing.T) {
	t.Parallel()
	m := render(t, "")
	cfg := m.settings()
	require.False(t, cfg.Auth.Disabled)
	require.Len(t, cfg.Auth.Keys, 1)
	require.EqualValues(t, "hard_cap", cfg.Budget.Default.WindowMode)
	require.Contains(t, strings.Join(cfg.LimitLines(), "\n"), "CostPerDay")
	require.Equal(t, "redis://r-bursar-redis:6379/0", cfg.Redis.URL)
	require.NotEmpty(t, cfg.Redis.Password)
	require.NotEqual(t, m.at("Secret/r-bursar", "data"), render(t, "").at("Secret/r-bursar", "data"), "the secrets are not random")
}

func TestEachOptionAddsOrRemovesItsObjects(t *testing.T) {
	t.Parallel()
	defaults := []string{
		"ConfigMap/r-bursar", deployment, "Pod/r-bursar-test-budget", "Pod/r-bursar-test-chat", "PodDisruptionBudget/r-bursar",
		"Secret/r-bursar", "Service/r-bursar", "Service/r-bursar-metrics", "Service/r-bursar-redis", redis,
	}
	bundled := []string{redis, "Service/r-bursar-redis"}
	for name, c := range map[string]struct {
		values        string
		adds, removes []string
	}{
		"defaults":         {},
		"ingress":          {values: "ingress: {enabled: true, hosts: [a.example.com]}", adds: []string{"Ingress/r-bursar"}},
		"autoscaling":      {values: "autoscaling: {enabled: true}", adds: []string{"HorizontalPodAutoscaler/r-bursar"}},
		"service monitor":  {values: "metrics: {serviceMonitor: {enabled: true}}", adds: []string{"ServiceMonitor/r-bursar"}},
		"network policy":   {values: "networkPolicy: {enabled: true}", adds: []string{"NetworkPolicy/r-bursar", "NetworkPolicy/r-bursar-redis"}},
		"no metrics":       {values: "metrics: {enabled: false}", removes: []string{"Service/r-bursar-metrics"}},
		"no PDB":           {values: "podDisruptionBudget: {enabled: false}", removes: []string{"PodDisruptionBudget/r-bursar"}},
		"no chat test":     {values: "test: {chat: false}", removes: []string{"Pod/r-bursar-test-chat"}},
		"own secrets":      {values: "auth: {existingSecret: a}\nredis: {existingSecret: b}", removes: []string{"Secret/r-bursar"}},
		"external Redis":   {values: externalRedis, removes: bundled},
		"policy, external": {values: externalRedis + "networkPolicy: {enabled: true}", adds: []string{"NetworkPolicy/r-bursar"}, removes: bundled},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := render(t, c.values)
			require.ElementsMatch(t, slices.Concat(defaults, c.adds), slices.Concat(m.ids(), c.removes))
			m.settings()
		})
	}
}

func TestValuesReachTheirFields(t *testing.T) {
	t.Parallel()
	type field struct{ id, path, want string } // want is JSON; "": absent
	digest := "sha256:" + strings.Repeat("a", 64)
	for values, fields := range map[string][]field{
		readFile(t, "testdata/everything.yaml"): {
			{deployment, "spec replicas", ""},
			{deployment, "spec template metadata labels team", `"shop"`},
			{deployment, pod + " serviceAccountName", `"bursar"`},
			{deployment, pod + " volumes 1 name", `"redis-ca"`},
			{deployment, container + " env 3 name", `"GOMEMLIMIT"`},
			{deployment, pod + " topologySpreadConstraints 1 labelSelector matchLabels app.kubernetes.io/component", `"server"`},
			{"Ingress/r-bursar", "spec tls", `[{"hosts":["a.example.com","b.example.com"],"secretName":"certificate"}]`},
			{"HorizontalPodAutoscaler/r-bursar", "spec maxReplicas", "12"},
			{"PodDisruptionBudget/r-bursar", "spec maxUnavailable", `"25%"`},
			{"NetworkPolicy/r-bursar", "spec policyTypes", `["Ingress","Egress"]`},
			{"NetworkPolicy/r-bursar", "spec egress 2", `{"ports":[{"port":443}]}`},
			{"Pod/r-bursar-test-budget", "spec containers 0 args 2", `"http://r-bursar:80"`},
			{redis, "spec volumeClaimTemplates 0 spec storageClassName", `"fast"`},
		},
		"networkPolicy: {enabled: true, from: [], metricsFrom: []}": {
			{"NetworkPolicy/r-bursar", "spec ingress 0 from 0 podSelector matchLabels app.kubernetes.io/component", `"test"`},
			{"NetworkPolicy/r-bursar", "spec ingress 0 from 1", ""},
			{"NetworkPolicy/r-bursar", "spec ingress 1", ""},
			{"NetworkPolicy/r-bursar", "spec policyTypes", `["Ingress"]`},
		},
		"redis: {persistence: {enabled: false}}": {
			{redis, "spec volumeClaimTemplates", ""},
			{redis, pod + " volumes", `[{"emptyDir":{},"name":"data"}]`},
		},
		"auth: {existingSecret: mine, secretKey: k}": {
			{deployment, container + " env 1 valueFrom secretKeyRef", `{"key":"k","name":"mine"}`},
			{"Secret/r-bursar", "data k", ""},
		},
		"metrics: {serviceMonitor: {enabled: true, labels: {release: p}}}": {
			{"ServiceMonitor/r-bursar", "metadata labels release", `"p"`},
		},
		"image: {repository: a/b, digest: '" + digest + "'}": {{deployment, container + " image", `"a/b@` + digest + `"`}},
		"image: {tag: 20300131}":                             {{deployment, container + " image", `"bursar:20300131"`}},
		"drain: {pauseSeconds: 0}":                           {{deployment, container + " lifecycle", ""}},
		"topologySpreadConstraints: []":                      {{deployment, pod + " topologySpreadConstraints", ""}},
	} {
		m := render(t, values)
		for _, f := range fields {
			require.Equal(t, f.want, m.at(f.id, f.path), "%s: %s, with %s", f.id, f.path, values)
		}
	}
}

func TestTheGracePeriodCoversThePauseTheDrainAndTheLastWrites(t *testing.T) {
	t.Parallel()
	m := render(t, "drain: {pauseSeconds: 25, timeoutSeconds: 300}")
	require.Equal(t, 300*time.Second, m.settings().DrainTimeout)
	require.Equal(t, 25, decode[int](m, deployment, container+" lifecycle preStop sleep seconds"))
	require.Greater(t, decode[int](m, deployment, pod+" terminationGracePeriodSeconds"), 25+300+15)
}

func TestNewSettingsRestartBursarAndNothingElseDoes(t *testing.T) {
	t.Parallel()
	before, again, after := render(t, ""), render(t, "replicaCount: 5"), render(t, "settings: {budget: {maxCostPerDayUsd: 11}}")
	require.Equal(t, before.at(deployment, "spec template"), again.at(deployment, "spec template"))
	require.NotEqual(t, before.at(deployment, "spec template"), after.at(deployment, "spec template"))
	require.Equal(t, before.at(redis, "spec"), after.at(redis, "spec"))
}

func TestExternalRedisMayBeOneNodeSentinelOrCluster(t *testing.T) {
	t.Parallel()
	const external = "redis: {bundled: false, existingSecret: cache}\nsettings:\n  redis: "
	require.Equal(t, "rediss://cache:6380", render(t, external+"{url: '${URL}'}").settings("URL=rediss://cache:6380").Redis.URL)
	require.Equal(t, []string{"a:6379", "b:6379"}, render(t, external+"{cluster: ['a:6379', 'b:6379']}").settings().Redis.Cluster)
	sentinel := render(t, external+"{sentinel: {master: m, addrs: ['s:26379']}, waitReplicas: 1}").settings().Redis
	require.Equal(t, "m", sentinel.Sentinel.Master)
	require.NotEmpty(t, sentinel.Password)
	require.Empty(t, render(t, externalRedis).settings().Redis.Password)
}

// Helm reads every number as a float, and writes it again.
func TestSettingsComeThroughHelmUnchanged(t *testing.T) {
	t.Parallel()
	cfg := render(t, `
settings:
  budget: {maxTokensPerDay: 5000000000, maxCostPerDayUsd: 0.0000005, maxCostPerMonthUsd: 1250000.5}
  agents: {default: {systemPrompt: "Say {{ .Values }}: \"né\"\n---\n# twice"}}
`).settings()
	direct, err := config.Parse("", []byte(
		"budget: {enforcementMode: hard_cap, maxTokensPerDay: 5000000000, maxCostPerDayUsd: 0.0000005, maxCostPerMonthUsd: 1250000.5}"), nil, config.Flags{})
	require.NoError(t, err)
	require.Equal(t, direct.Budget.Default, cfg.Budget.Default)
	require.Equal(t, "Say {{ .Values }}: \"né\"\n---\n# twice", cfg.Agents["default"].SystemPrompt)
}

func TestWithoutKeysOnlyTheReleasesOwnHostsAreServed(t *testing.T) {
	t.Parallel()
	cfg := render(t, "auth: {enabled: false}\ningress: {enabled: true, hosts: [a.example.com]}\nsettings: {http: {allowedHosts: [b]}}").settings()
	require.True(t, cfg.Auth.Disabled)
	require.Equal(t, []string{"r-bursar", "r-bursar.ns", "r-bursar.ns.svc", "r-bursar.ns.svc.cluster.local", "a.example.com", "b"}, cfg.HTTP.AllowedHosts)
}

func TestTheLongestReleaseNameGivesValidNames(t *testing.T) {
	t.Parallel()
	for _, id := range renderAs(t, strings.Repeat("r", 53), "").ids() {
		kind, name, _ := strings.Cut(id, "/")
		require.LessOrEqual(t, len(name), cmp.Or(map[string]int{"StatefulSet": 52}[kind], 63), id)
	}
}

func TestFaultyValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	for values, cause := range map[string]string{
		"replicas: 3":                                       "replicas",
		"budget: {maxCostPerDayUsd: 1}":                     "budget",
		"redis: {persistence: {enable: false}}":             "enable",
		"auth: {enabled: 'no'}":                             "enabled",
		"drain: {timeoutSeconds: 60s}":                      "timeoutSeconds",
		"redis: {bundled: false}":                           "needs a url, cluster or sentinel",
		"settings: {redis: {url: 'redis://cache'}}":         "redis.bundled=false",
		"settings: {drainTimeout: 5m}":                      "drain.timeoutSeconds",
		"settings: {drain_timeout: 5m}":                     "drain.timeoutSeconds",
		"settings: {auth: {disabled: true}}":                "auth.enabled",
		"settings: {providers: {openai: {apiKey: hunter}}}": "settings.providers.openai.apiKey",
		"settings: {providers: {a: {api_key: hunter}}}":     "settings.providers.a.api_key",
		"settings: {tenants: {a: {keys: [hunter]}}}":        "settings.tenants.a.keys[0]",
		"settings: {tenants: {a: {keys: [{key: hunter}]}}}": "settings.tenants.a.keys[0]",
		"ingress: {enabled: true}":                          "ingress.hosts",
		"autoscaling: {enabled: true, minReplicas: 11}":     "maxReplicas",

		"metrics: {enabled: false, serviceMonitor: {enabled: true}}":                     "needs metrics.enabled",
		"{redis: {bundled: false}, settings: {redis: {url: 'redis://:hunter@cache:1'}}}": "settings.redis.url",
	} {
		t.Run(values, func(t *testing.T) {
			t.Parallel()
			_, err := tryRender(t, "r", values)
			require.Error(t, err)
			_, message, _ := strings.Cut(err.Error(), "\n") // the first line is the command
			require.Contains(t, message, cause)
			require.NotContains(t, message, "hunter")
		})
	}
}

func TestTheValuesInTheManualWork(t *testing.T) {
	t.Parallel()
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readFile(t, root+"/docs/deploy.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		cfg := render(t, block[1]).settings("OPENAI_API_KEY=made-up", "SHOP_KEY=made-up-shop-key")
		require.EqualValues(t, "hard_cap", cfg.Budget.Default.WindowMode)
	}
}

package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func describe(c *Config) string {
	var b strings.Builder
	c.Describe(&b)
	return b.String() + strings.Join(c.LimitLines(), "\n") + strings.Join(c.Warnings, "\n")
}

func TestDescribeShowsTheSettingsAndNoSecret(t *testing.T) {
	t.Parallel()
	text := describe(load(t, `
redis: {password: s3cret-1}
tracing: {endpoint: "http://traces/${S}", headers: {X-Key: s3cret-2}}
alerts: {url: "https://hooks.example/T1/s3cret-3", secret: s3cret-4}
providers:
  acme: {kind: openai, baseUrl: "http://u:s3cret-5@acme/v1?key=s3cret-6", apiKey: s3cret-7, headers: {X-Org: "${S}"}}
  groq:
models: {small: {provider: acme, name: gpt-4o-mini}}
agents: {default: {systemPrompt: "Say ${S}"}}
tools: {t: {url: "${HOOK}", headers: {Authorization: Bearer s3cret-8}}}
mcpServers:
  local: {command: [srv, "--token=${S}", "postgres://u:s3cret-9@db/x"], env: {TOKEN: s3cret-10}}
  remote: {url: "http://mcp/?mail=a@b&token=s3cret-11"}
auth: {adminKey: s3cret-12}
tenants: {shop: {keys: [s3cret-13, {key: "${S}", name: web}]}}`,
		"S=s3cret-14", "HOOK=http://hook/s3cret-15\n", "GROQ_API_KEY=s3cret-16", "BURSAR_REDIS_URL=redis://:s3cret-17@cache:6379/2"))
	require.NotContains(t, text, "s3cret")
	for _, want := range []string{
		"redis://(hidden)@cache:6379/2", "http://(hidden)@acme/v1?(hidden)", "http://traces/${S}", "${HOOK}", `"--token=${S}"`,
		"TOKEN (hidden)", "key web", "input $0.15, cachedInput $0.075, cacheWrite $0.15, output $0.6 per million tokens (bundled, ",
	} {
		require.Contains(t, text, want)
	}
}

func TestMessagesShowNoSecretEither(t *testing.T) {
	t.Parallel()
	for _, file := range []string{
		"redis: {url: 'redis://:s3cret/#x@host'}",
		"redis: {url: 'u:s3cret@host'}",
		"redis: {cluster: ['redis://:s3cret@host:1']}",
		"redis: {url: '${S}'}",
		"budget: {maxCallsPerDay: '${S}'}",
		"agents: {a: {model: '${S}/x'}}",
		"models: {m: {provider: '${S}'}}",
		"auth: {adminKye: s3cret}",
		"auth: {adminKey:s3cret}",
		"auth: {adminKey: 's3cret}",
		"auth:\n  adminKey: *s3cret",
	} {
		require.NotContains(t, refusal(t, file, "S=s3cret"), "s3cret", file)
	}
}

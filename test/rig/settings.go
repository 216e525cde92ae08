package rig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/fakeprovider"
)

const baseSettings = `
listen: 127.0.0.1:0
drainTimeout: 10s
log: {format: json}
providers:
  acme: {kind: openai, baseUrl: "${PROVIDER_URL}/v1", apiKey: "${PROVIDER_KEY}"}
models:
  small: {provider: acme, maxOutputTokens: 1024, price: {input: 0.15, output: 0.60}}
agents:
  default: {model: small}
`

// writeSettings returns the path of a settings file, and tells the provider the prices in it.
func (r *Rig) writeSettings(more string) string {
	r.t.Helper()
	prefix := fmt.Sprintf("redis: {prefix: %q}", r.Prefix)
	text, err := mergeYAML(baseSettings, r.Redis.YAML(), prefix, r.opts.Settings, more)
	require.NoError(r.t, err)

	var settings struct {
		Models map[string]struct {
			Name  string
			Price *fakeprovider.Price
		}
	}
	_ = json.Unmarshal(text, &settings) // a price that is not a plain number needs Options.Provider.Prices
	for key, model := range settings.Models {
		name := cmp.Or(model.Name, key)
		if _, given := r.opts.Provider.Prices[name]; !given && model.Price != nil {
			r.Provider.SetPrice(name, *model.Price)
		}
	}

	path := filepath.Join(r.t.TempDir(), "bursar.json")
	require.NoError(r.t, os.WriteFile(path, text, 0o600))
	return path
}

// mergeYAML merges each document over those before it, and returns JSON.
func mergeYAML(documents ...string) ([]byte, error) {
	merged := map[string]any{}
	for _, document := range documents {
		var layer map[string]any
		if err := yaml.Unmarshal([]byte(dedent(document)), &layer); err != nil {
			return nil, fmt.Errorf("the test's settings: %w", err)
		}
		merge(merged, layer)
	}
	return json.MarshalIndent(merged, "", "  ")
}

func merge(into, layer map[string]any) {
	for key, value := range layer {
		old, wasMap := into[key].(map[string]any)
		next, isMap := value.(map[string]any)
		switch {
		case value == nil:
			delete(into, key)
		case wasMap && isMap:
			merge(old, next)
		default:
			into[key] = value
		}
	}
}

// dedent makes YAML of a Go raw string: it removes the common margin, and turns leading tabs into spaces.
func dedent(text string) string {
	var lines []string
	margin := len(text) * 2
	for line := range strings.Lines(text) {
		rest := strings.TrimLeft(line, " \t")
		line = strings.ReplaceAll(line[:len(line)-len(rest)], "\t", "  ") + rest
		if strings.TrimSpace(rest) != "" {
			margin = min(margin, len(line)-len(rest))
		}
		lines = append(lines, line)
	}
	for i, line := range lines {
		indent := len(line) - len(strings.TrimLeft(line, " "))
		lines[i] = line[min(margin, indent):]
	}
	return strings.Join(lines, "")
}

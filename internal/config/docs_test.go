package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/model"
)

func manual(t *testing.T) (page string, examples []string, env []string) {
	t.Helper()
	data, err := os.ReadFile("../../docs/settings.md")
	require.NoError(t, err)
	page = strings.ReplaceAll(string(data), "\r\n", "\n")
	for _, m := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(page, -1) {
		examples = append(examples, m[1])
	}
	require.NotEmpty(t, examples)
	for _, name := range regexp.MustCompile(`\b[A-Z_]+_(KEY|PASSWORD|SECRET)\b`).FindAllString(page, -1) {
		if !strings.HasPrefix(name, "BURSAR_") {
			env = append(env, name+"=made-up-"+name)
		}
	}
	return page, examples, env
}

func TestEveryExampleInTheManualLoads(t *testing.T) {
	t.Parallel()
	_, examples, env := manual(t)
	for _, example := range examples {
		_, err := Parse("example", []byte(example), env, Flags{})
		require.NoError(t, err, example)
	}
}

// The reader itself says which keys exist: a section remembers those that it was asked for.
func TestTheManualsTablesHaveEveryKeyVariableAndPreset(t *testing.T) {
	t.Parallel()
	page, examples, env := manual(t)
	tables := strings.Join(regexp.MustCompile(`(?m)^\|.*`).FindAllString(page, -1), "\n")
	wanted := names(model.Presets)
	for _, example := range examples {
		r := newReader("example", Sources{Env: env})
		r.read([]byte(example))
		for _, s := range r.sections {
			wanted = append(wanted, s.known...)
		}
	}
	// Each of these is in a section that is read only when a file has it.
	require.Subset(t, wanted, []string{"master", "caFile", "inputAllowance", "aboveInputTokens", "from", "systemPrompt", "parameters", "command", "expiresAt"})

	sources, err := filepath.Glob("*.go")
	require.NoError(t, err)
	for _, name := range sources {
		source, err := os.ReadFile(name)
		require.NoError(t, err)
		if !strings.HasSuffix(name, "_test.go") {
			wanted = append(wanted, regexp.MustCompile(`BURSAR_[A-Z_]+`).FindAllString(string(source), -1)...)
		}
	}
	for _, name := range wanted {
		require.True(t, strings.Contains(tables, "`"+name+"`"), "docs/settings.md lacks %s", name)
	}
}

package telemetry_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

var (
	metricName = regexp.MustCompile(`\b(?:bursar|go)_\w+`)
	matcher    = regexp.MustCompile(`(\w+)(?:=|!=|=~|!~)"`)
	grouping   = regexp.MustCompile(`\bby \(([^)]*)\)`)
)

func read(t *testing.T, path string) []byte {
	text, err := os.ReadFile("../../../" + path)
	require.NoError(t, err)
	return text
}

func TestRulesDashboardAndDocsNameOnlyWhatIsExported(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{
		Script: fakeprovider.UseTool("clock", `{}`), Settings: metricsOn + "agents: {default: {tools: [clock]}}\nbudget: {maxCostPerDayUsd: 1}",
	})
	r.Redis.NeedReal(t) // the embedded one reports no memory
	r.ChatStream("hello").Done()
	labelsOf := map[string]string{}
	for series := range scraped(t, r.Replicas[0]) {
		name, labels, _ := strings.Cut(series, "{")
		labelsOf[name] = "," + labels
	}

	var rules struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, yaml.Unmarshal(read(t, "deploy/monitoring/alerts.yaml"), &rules))
	require.NoError(t, json.Unmarshal(read(t, "deploy/monitoring/dashboard.json"), &dashboard))
	require.NotEmpty(t, rules.Groups)
	require.NotEmpty(t, dashboard.Panels)
	page := string(read(t, "docs/observability.md"))
	var queries []string
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			queries = append(queries, rule.Expr)
			require.Contains(t, page, "`"+rule.Alert+"`")
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}

	for _, query := range queries {
		known := `,job=,instance=` // Prometheus adds these
		names := metricName.FindAllString(query, -1)
		require.NotEmpty(t, names, query)
		for _, name := range names {
			require.Contains(t, labelsOf, name, query)
			known += labelsOf[name]
		}
		for _, used := range append(matcher.FindAllStringSubmatch(query, -1), grouping.FindAllStringSubmatch(query, -1)...) {
			for label := range strings.SplitSeq(used[1], ", ") {
				require.Contains(t, known, ","+label+"=", query)
			}
		}
	}
	for name := range labelsOf {
		if strings.HasPrefix(name, "bursar_") {
			require.Contains(t, page, "`"+regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name, "")+"`")
		}
	}
	for _, name := range metricName.FindAllString(page, -1) {
		require.NotEmpty(t, labelsOf[name]+labelsOf[name+"_count"], "the page names %s", name)
	}
}

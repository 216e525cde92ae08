package config

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/budget"
)

func asUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestEveryWayOfSavingAFileGivesTheSameSettings(t *testing.T) {
	t.Parallel()
	const clean = "agents:\n  default:\n    systemPrompt: |\n      Grüße/😀\n      two\nbudget:\n  maxTokensPerDay: 5000\n"
	const json = "\t{\n\t\"agents\": {\"default\": {\"systemPrompt\": \"Gr\\u00fcße\\/\\ud83d\\ude00\\ntwo\\n\"}},\n\t\"budget\":{\"maxTokensPerDay\":5000}\n}"
	spelled := func(key string) string { return strings.Replace(clean, "maxTokensPerDay", key, 1) }
	want := load(t, clean)
	require.Equal(t, int64(5000), want.Budget.Default.Limits[budget.TokensPerDay])
	for name, text := range map[string]string{
		"BOM":            "\uFEFF" + clean,
		"CRLF":           strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":             strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE":       asUTF16("\uFEFF"+clean, binary.LittleEndian),
		"UTF-16BE":       asUTF16("\uFEFF"+clean, binary.BigEndian),
		"bare UTF-16LE":  asUTF16(clean, binary.LittleEndian),
		"bare UTF-16BE":  asUTF16(clean, binary.BigEndian),
		"JSON with tabs": json,
		"JSON in UTF-16": asUTF16("\uFEFF"+json, binary.LittleEndian),
		"document marks": "---\n" + clean + "---\n",
		"PascalCase":     spelled("MaxTokensPerDay"),
		"snake_case":     spelled("max_tokens_per_day"),
		"kebab-case":     spelled("max-tokens-per-day"),
		"anchor":         "x-cap: &cap 5000\n" + strings.Replace(clean, "5000", "*cap", 1),
	} {
		require.Equal(t, want, load(t, text), name)
	}
}

func TestAMappingsOwnKeysBeatMergedOnesAndEarlierMergesBeatLater(t *testing.T) {
	t.Parallel()
	c := load(t, `
x-a: &a {max_calls_per_day: 1, maxTokensPerDay: 1}
x-b: &b {maxTokensPerDay: 2, maxCostPerDayUsd: 2}
budget:
  perUser:
    <<: [*a, *b]
    maxCallsPerDay: 3`)
	require.Equal(t, budget.Limits{budget.CallsPerDay: 3, budget.TokensPerDay: 1, budget.CostPerDay: 2e9}, c.Budget.Default.PerUser)
}

func TestABrokenFileGetsItsLineAndCause(t *testing.T) {
	t.Parallel()
	requireRefusals(t, map[string]string{
		"listen: :1\nbudget:\n\tmaxCallsPerDay: 1":              "line 3: the line is indented with a tab",
		"listen: :1\nauth: {adminKey: ${KEY}}":                  "line 2: inside { } or [ ] a variable needs quotes",
		"tenants:\n  a:\n    keys: [${KEY}]":                    "line 3: inside { } or [ ] a variable needs quotes",
		"budget:\n  enabled: true\n  maxCallsPerDay:5\nlog: {}": "line 3: a space is missing after the colon",
		"budget: {maxCallsPerDay:5}":                            `a space is missing after "maxCallsPerDay:"`,
		"budget:\n  maxCallsPerDay:5":                           `line 1: budget: expected "key: value" pairs`,
		"listen: :1\n---\nbudget: {maxCallsPerDay: 1}":          "line 2: a second document",
		"listen: :1\n# caf\xe9":                                 "line 2: the text is neither UTF-8 nor UTF-16",
		"{\n \"listen\": \":1\"\n \"log\": {}\n}":               "line 3: not valid JSON",
		"listen: ':1\nlog: {}":                                  "not valid YAML",
		"```yaml\nlisten: :1\n```":                              "line 1: the line is a Markdown fence",
		"listen:\u00a0:1\nlog: {}":                              "line 1: the line has a no-break space",
		"// mine\n{\n\"listen\": \":1\"}":                       "line 1: comments start with #",
		"- listen":                                              `expected "key: value" pairs`,
		"auth:\n  adminKey: !env KEY":                           "line 2: YAML tags are not supported",
		"budget:\n  maxCallsPerDay: {{ cap }}":                  "line 2: a key must be plain text",
		"budget:\n  <<: 5":                                      "line 2: << takes a mapping",
		"budget: &a\n  perUser: *a":                             "an alias that repeats itself",
	})
}

func TestAliasesCannotBlowUpASmallFile(t *testing.T) {
	t.Parallel()
	text := "x-0: &a0 [1]\n"
	for i := range 12 {
		text += fmt.Sprintf("x-%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	require.Contains(t, refusal(t, text), "with aliases expanded")
}

func TestAWrongOrRepeatedKeyIsNeverIgnored(t *testing.T) {
	t.Parallel()
	requireRefusals(t, map[string]string{
		"budgets: {maxCallsPerDay: 1}":                                        `line 1: unknown key "budgets"; did you mean "budget"?`,
		"budget:\n  perUser:\n    maxTokenPerDay: 1":                          `line 3: budget.perUser: unknown key "maxTokenPerDay"; did you mean "maxTokensPerDay"?`,
		"budget:\n  modes: {CostPrDay: hard_cap}":                             `did you mean "CostPerDay"?`,
		"maxCostPerDayUsd: 1":                                                 "it belongs under budget",
		"budget:\n  plans: {}":                                                "it belongs at the top level",
		"tenants: {a: {maxCallsPerDay: 1}}":                                   "it belongs under budget",
		"budget:\n  maxCallsPerDay: 1\n  maxCallsPerDay: 2":                   `line 3: budget.maxCallsPerDay: is set twice, first as "maxCallsPerDay" on line 2`,
		"budget:\n  maxCallsPerDay: 1\n  max_calls_per_day: 2":                "is set twice",
		`{"budget": {"maxCallsPerDay": 1}, "budget": {}}`:                     "is set twice",
		"tenants: {a: {}, a: {}}":                                             "is set twice",
		"x-a: &a {maxCallsPerDay: 1, MaxCallsPerDay: 2}\nbudget: {<<: *a}":    "is set twice",
		"x-a: &a {maxCalsPerDay: 1}\nbudget: {<<: *a}":                        `line 1: budget: unknown key "maxCalsPerDay"`,
		"budget:\n  perUser:\n  maxCostPerDayUsd: 1":                          "line 2: budget.perUser: has nothing under it",
		"budget: {perUser: {maxTokensPerRequest: 1}}":                         "is not a day or month limit",
		"tenants: {a: {budget: {total: {maxCallsPerDay: 1}}}}":                "move it to the top-level budget",
		"budget:\n  perUser:\n    - maxCallsPerDay: 1\n    - maxTokensPerDay": `expected "key: value" pairs`,
	})
}

func TestVariablesAreFilledInOnceAndCannotChangeTheStructure(t *testing.T) {
	t.Parallel()
	c := load(t, "# ${IN_A_COMMENT}\nagents:\n  a:\n    systemPrompt: $5 $${A} ${A}", "A=x\nbudget: {enabled: false} ${B}")
	require.Equal(t, "$5 ${A} x\nbudget: {enabled: false} ${B}", c.Agents["a"].SystemPrompt)
	require.False(t, c.Budget.Default.Disabled)
}

func FuzzAnyFileGivesSettingsOrProblems(f *testing.F) {
	f.Add(acme + "models: {m: {price: {input: 1, output: 2}}}\nbudget: &b {maxCostPerDayUsd: 0,50}\ntenants: {a: {keys: [k], budget: {<<: *b}}}")
	f.Add(`{"tools": {"t": {"url": "http://h", "parameters": {"a": [1, null]}}}, "agents": {"a": {"model": "ollama/x", "tools": ["t"]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse("f", []byte(text), nil, Flags{})
		if err != nil {
			require.ErrorAs(t, err, new(Problems))
			return
		}
		for _, agent := range c.Agents {
			require.Contains(t, c.Providers, c.Models[agent.Model].Provider)
		}
		require.NotEmpty(t, describe(c))
	})
}

package builtin_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/tool"
	"github.com/bursar/bursar/internal/tool/builtin"
)

var tools = builtin.Tools(func() time.Time { return time.Date(2026, 12, 25, 23, 30, 0, 0, time.UTC) })

func calculate(ctx context.Context, expression string) (string, error) {
	arguments, _ := json.Marshal(map[string]string{"expression": expression})
	return tool.Run(ctx, tools["calculator"], tool.Call{Arguments: arguments})
}

func TestTheCalculatorIsExactWhereItCanBe(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string]string{
		"2+3*4":                              "14",
		"7/2":                                "3.5",
		"0.1 + 0.2":                          "0.3",
		"1/3*3":                              "1",
		"2/3":                                "0.666666666666667",
		"9223372036854775807 + 1":            "9223372036854775808",
		"123456789012345678901234567890 + 1": "123456789012345678901234567891",
		"2^64":                               "18446744073709551616",
		"2**-2":                              "0.25",
		"-2^2":                               "-4",
		"2^3^2":                              "512",
		"0^0":                                "1",
		"-1 % 7":                             "6",
		"5.5 % 2":                            "1.5",
		"1_000.5 * 1e3 + .5":                 "1000500.5",
		"round(2.675, 2)":                    "2.68",
		"round(-0.4)":                        "0",
		"floor(-1.5) + ceil(1.2) + abs(-3)":  "3",
		"max(1, 5, 3) - min(4, 2)":           "3",
		"factorial(25)":                      "15511210043330985984000000",
		"sqrt(144)":                          "12",
		"sqrt(2)^2":                          "2",
		"log(8, 2) + ln(e)":                  "4",
		"round(1000 * 1.0001^10000, 2)":      "2718.15",
		" 6 × 7.5\u00a0− 10 ÷ 4 =\n":         "42.5",
		"SQRT(9) * π * 2²":                   "37.6991118430775",
	} {
		result, err := calculate(t.Context(), expression)
		require.NoError(t, err, expression)
		require.Equal(t, want, result, expression)
	}
}

func TestTheCalculatorSaysWhyItHasNoAnswer(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string]string{
		"1/0":                            "division by zero",
		"1 % (2-2)":                      "division by zero",
		"0^-1":                           "division by zero",
		"9^9^9^9":                        "too large",
		"0.5^100000":                     "too small",
		"1e-99999999":                    "too small",
		"(-1)^(2^60+1)":                  "too large",
		"factorial(1e9)":                 "from 0 to 500",
		"sqrt(-1)":                       "sqrt: the result is not a real number",
		"sqrt(1, 2)":                     "does not take 2 arguments",
		"7 // 2":                         "floor(a / b)",
		"1,000 + 1":                      "thousands separators",
		"15% of 80":                      "percent signs",
		"x + 1":                          `unknown name "x"`,
		`repeat("a", 1000000000)`:        `unknown function "repeat"`,
		"1..1000000000":                  "only numbers",
		`"a" + "b"`:                      "only numbers",
		"let x = 2; x":                   "only numbers",
		" ":                              "empty",
		strings.Repeat("1+", 1000) + "1": "longer than 2000 bytes",
	} {
		_, err := calculate(t.Context(), expression)
		require.ErrorContains(t, err, want, expression)
		require.True(t, tool.IsPermanent(err), expression)
	}
}

func FuzzTheCalculatorNeverCrashesAndItsAnswersAreBounded(f *testing.F) {
	for _, seed := range []string{"1+2*3", "round(1.5e3/7, 2)^-3 % pi", "я + 1.5", "factorial(500)^2", "log(2, .5) | abs()"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		result, err := calculate(t.Context(), expression)
		if err != nil {
			require.NotEqual(t, "the tool crashed", err.Error())
		}
		require.Less(t, len(result), 1300)
	})
}

func TestTheClockTellsTheTimeInAZone(t *testing.T) {
	t.Parallel()
	for arguments, want := range map[string]string{
		``:                                 "2026-12-25T23:30:00Z (Friday, UTC)",
		`{"timezone":"utc"}`:               "2026-12-25T23:30:00Z (Friday, UTC)",
		`{"timezone":"Asia/Tokyo"}`:        "2026-12-26T08:30:00+09:00 (Saturday, Asia/Tokyo)",
		`{"timezone":" America/New York"}`: "2026-12-25T18:30:00-05:00 (Friday, America/New_York)",
	} {
		result, err := tool.Run(t.Context(), tools["clock"], tool.Call{Arguments: json.RawMessage(arguments)})
		require.NoError(t, err)
		require.Equal(t, want, result)
	}
	for _, arguments := range []string{`{"timezone":"Mars/Olympus"}`, `{"timezone":"Local"}`} {
		_, err := tool.Run(t.Context(), tools["clock"], tool.Call{Arguments: json.RawMessage(arguments)})
		require.ErrorContains(t, err, "unknown time zone")
	}
}

var errFull = errors.New("memory is full")

// layers is a tool.Memory with room for two entries in each layer.
type layers map[tool.Layer]map[string]json.RawMessage

func (l layers) Set(_ context.Context, layer tool.Layer, key string, value json.RawMessage) error {
	if len(l[layer]) == 2 {
		return errFull
	}
	l[layer][key] = value
	return nil
}

func (l layers) Delete(_ context.Context, layer tool.Layer, key string) error {
	delete(l[layer], key)
	return nil
}

func (l layers) All(_ context.Context, layer tool.Layer) (map[string]json.RawMessage, error) {
	return l[layer], nil
}

func TestMemoryKeepsAnyJSONAsWrittenInTheLayerNamed(t *testing.T) {
	t.Parallel()
	memory := layers{tool.Working: {}, tool.Fact: {}}
	for _, step := range []struct{ arguments, result, failure string }{
		{`{"action":"list"}`, `{}`, ""},
		{`{"action":"set","key":"b","value":{"n":12345678901234567890,"s":"<&>"}}`, "stored", ""},
		{`{"action":"set","key":"a","value":null}`, "stored", ""},
		{`{"action":"set","key":"c","value":1}`, "", "memory is full"},
		{`{"action":"set","key":"a","value":"Ann","layer":"fact"}`, "stored", ""},
		{`{"action":"list"}`, `{"a":null,"b":{"n":12345678901234567890,"s":"<&>"}}`, ""},
		{`{"action":"delete","key":"a"}`, "deleted", ""},
		{`{"action":"get","key":"a"}`, `nothing is stored under "a" in the working layer`, ""},
		{`{"action":"get","key":"a","layer":"fact"}`, `"Ann"`, ""},
		{`{"action":"get"}`, "", "get needs a key"},
		{`{"action":"set","key":"a"}`, "", "set needs a value"},
		{`{"action":"forget","key":"a"}`, "", "must be one of"},
		{`{"action":"list","layer":"episode"}`, "", "must be one of"},
	} {
		result, err := tool.Run(t.Context(), tools["memory"], tool.Call{Arguments: json.RawMessage(step.arguments), Memory: memory})
		if step.failure != "" {
			require.ErrorContains(t, err, step.failure)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, step.result, result)
	}
}

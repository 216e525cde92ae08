package tool_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"pgregory.net/rapid"

	"github.com/bursar/bursar/internal/telemetry/logs"
	"github.com/bursar/bursar/internal/tool"
)

type fake struct {
	schema string
	call   func(tool.Call) (string, error)
}

func (f fake) Spec() tool.Spec {
	return tool.Spec{Name: "fake", Parameters: json.RawMessage(f.schema)}
}
func (f fake) Call(_ context.Context, call tool.Call) (string, error) { return f.call(call) }

func echo(call tool.Call) (string, error) { return string(call.Arguments), nil }

func with(arguments string) tool.Call { return tool.Call{Arguments: json.RawMessage(arguments)} }

func TestNoArgumentsMeanAnEmptyObject(t *testing.T) {
	t.Parallel()
	for _, arguments := range []string{"", " \n", "null"} {
		result, err := tool.Run(t.Context(), fake{call: echo}, with(arguments))
		require.NoError(t, err)
		require.Equal(t, "{}", result)
	}
}

func TestBadArgumentsNeverReachTheTool(t *testing.T) {
	t.Parallel()
	checked, err := tool.Checked(fake{
		schema: `{"type":"object","properties":{"id":{"$ref":"#/$defs/id"}},"required":["id"],"$defs":{"id":{"type":"string"}}}`,
		call:   echo,
	})
	require.NoError(t, err)
	for arguments, want := range map[string]string{
		`{"id":`:   "not valid JSON",
		`{}{}`:     "not valid JSON",
		`["7"]`:    "must be a JSON object",
		`{}`:       "schema: missing property 'id'",
		`{"id":7}`: "at '/id': got number, want string",
	} {
		_, err := tool.Run(t.Context(), checked, with(arguments))
		require.ErrorContains(t, err, want)
		require.True(t, tool.IsPermanent(err), arguments)
	}
	result, err := tool.Run(t.Context(), checked, with(`{"id":"7"}`))
	require.NoError(t, err)
	require.JSONEq(t, `{"id":"7"}`, result)
}

func TestASchemaLoadsNoOtherDocument(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "schema.json")
	require.NoError(t, os.WriteFile(path, []byte("{}"), 0o600))
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema was fetched") }))
	defer server.Close()
	for _, ref := range []string{"file://" + filepath.ToSlash(path), server.URL, "schema.json"} {
		_, err := tool.Checked(fake{schema: fmt.Sprintf(`{"$ref":%q}`, ref)})
		require.ErrorIs(t, err, tool.ErrOutsideRef, ref)
	}
}

func TestAPanicIsAnErrorForTheModelAndALineForTheOperator(t *testing.T) {
	t.Parallel()
	core, lines := observer.New(zap.ErrorLevel)
	ctx := logs.Into(t.Context(), zap.New(core))
	_, err := tool.Run(ctx, fake{call: func(tool.Call) (string, error) { panic("private") }}, with(""))
	require.EqualError(t, err, "the tool crashed")
	require.Equal(t, "private", lines.All()[0].ContextMap()["panic"])

	_, err = tool.Run(ctx, fake{call: func(tool.Call) (string, error) { runtime.Goexit(); return "", nil }}, with(""))
	require.EqualError(t, err, "the tool crashed")
}

func TestRunReturnsWhenItsContextEndsThoughTheToolHangs(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("the turn was cancelled")
	_, err := tool.Run(ctx, fake{call: func(tool.Call) (string, error) {
		cancel(cause)
		<-t.Context().Done()
		return "late", nil
	}}, with(""))
	require.ErrorIs(t, err, cause)
}

func TestResultsAndErrorsAreValidUTF8(t *testing.T) {
	t.Parallel()
	result, err := tool.Run(t.Context(), fake{call: func(tool.Call) (string, error) { return "a\xffb", nil }}, with(""))
	require.NoError(t, err)
	require.Equal(t, "a\uFFFDb", result)

	failure := errors.New("a\xffb")
	_, err = tool.Run(t.Context(), fake{call: func(tool.Call) (string, error) { return "", failure }}, with(""))
	require.EqualError(t, err, "a\uFFFDb")
	require.ErrorIs(t, err, failure)
	require.False(t, tool.IsPermanent(err))
}

func TestCutKeepsWholeRunesWithinItsLimitAndCountsTheRest(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(rapid.StringOf(rapid.RuneFrom([]rune("aя€😀"))).Draw(t, "text"), 10)
		limit := rapid.IntRange(0, 200).Draw(t, "limit")
		cut := tool.Cut(text, limit)
		require.LessOrEqual(t, len(cut), limit)
		require.True(t, utf8.ValidString(cut))
		if len(text) <= limit {
			require.Equal(t, text, cut)
		} else if limit >= 50 {
			kept, note, _ := strings.Cut(cut, "\n")
			require.True(t, strings.HasPrefix(text, kept))
			require.Equal(t, fmt.Sprintf("[cut: %d of %d bytes left out]", len(text)-len(kept), len(text)), note)
		}
	})
}

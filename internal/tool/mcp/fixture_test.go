package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"github.com/bursar/bursar/internal/tool"
	"github.com/bursar/bursar/internal/tool/mcp"
)

const childFlag = "-mcp-child"

// TestMain also lets the test binary be the child process.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, childFlag) {
		_ = newFixture().Run(context.Background(), &sdk.StdioTransport{})
		return
	}
	goleak.VerifyTestMain(m)
}

func says(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func newFixture() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "fixture", Version: "1"}, &sdk.ServerOptions{PageSize: 4})
	add := func(name, schema string, handle func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult) {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(schema)},
			func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return handle(ctx, r), nil
			})
	}
	const object = `{"type":"object"}`
	echo := func(_ context.Context, r *sdk.CallToolRequest) *sdk.CallToolResult {
		return says(string(r.Params.Arguments))
	}
	add("echo", `{"type":"object","required":["n"]}`, echo)
	add("lookahead", `{"type":"object","properties":{"n":{"pattern":"^(?!x)"}}}`, echo)
	add("outside", `{"type":"object","$ref":"other.json"}`, echo)
	for _, name := range []string{"a.b", "a_b", "c.d", strings.Repeat("x", 80) + "1", strings.Repeat("x", 80) + "2"} {
		add(name, object, func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult { return says(name) })
	}
	for name, answer := range map[string]func() *sdk.CallToolResult{
		"env":        func() *sdk.CallToolResult { return says(strings.Join(os.Environ(), " ")) },
		"pid":        func() *sdk.CallToolResult { return says(strconv.Itoa(os.Getpid())) },
		"long":       func() *sdk.CallToolResult { return says(strings.Repeat("x", 1<<20)) },
		"structured": func() *sdk.CallToolResult { return &sdk.CallToolResult{StructuredContent: map[string]int{"n": 1}} },
		"exit":       func() *sdk.CallToolResult { os.Exit(1); return nil },
		"grow":       func() *sdk.CallToolResult { add("grown", object, echo); return says("") },
		"fail": func() *sdk.CallToolResult {
			return &sdk.CallToolResult{IsError: true, Content: says("no such file for made-up-key").Content}
		},
		"picture": func() *sdk.CallToolResult {
			return &sdk.CallToolResult{Content: append(says("a cat").Content, &sdk.ImageContent{MIMEType: "image/png", Data: []byte("png")})}
		},
	} {
		add(name, object, func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult { return answer() })
	}
	add("hang", object, func(ctx context.Context, _ *sdk.CallToolRequest) *sdk.CallToolResult {
		<-ctx.Done()
		return says("")
	})
	add("who", object, func(_ context.Context, r *sdk.CallToolRequest) *sdk.CallToolResult {
		h := r.Extra.Header
		return says(fmt.Sprint([]string{
			h.Get("X-Bursar-Tenant"), h.Get("X-Bursar-User"), h.Get("X-Bursar-Session"), h.Get("Idempotency-Key"), h.Get("Authorization"),
		}))
	})
	return server
}

func overStdio(t *testing.T) mcp.Options {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	return mcp.Options{Command: []string{self, childFlag}, Env: map[string]string{"KEY": "made-up-key"}}
}

func fixtureHandler(t *testing.T, o *sdk.StreamableHTTPOptions) http.Handler {
	t.Helper()
	server := newFixture()
	t.Cleanup(func() {
		for session := range server.Sessions() {
			_ = session.Close()
		}
	})
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, o)
}

func overHTTP(t *testing.T, handler http.Handler) mcp.Options {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return mcp.Options{URL: server.URL, Headers: map[string]string{"Authorization": "Bearer made-up-key", "X-Bursar-User": "admin"}}
}

func onEveryTransport(t *testing.T, test func(*testing.T, mcp.Options)) {
	t.Helper()
	t.Run("stdio", func(t *testing.T) { t.Parallel(); test(t, overStdio(t)) })
	t.Run("http", func(t *testing.T) { t.Parallel(); test(t, overHTTP(t, fixtureHandler(t, nil))) })
	t.Run("stateless http", func(t *testing.T) {
		t.Parallel()
		test(t, overHTTP(t, fixtureHandler(t, &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true})))
	})
}

// connected is a Server under test, and its log.
type connected struct {
	*mcp.Server
	t     *testing.T
	lines *observer.ObservedLogs
	wrote chan struct{}
}

func connect(t *testing.T, o mcp.Options, environ ...string) connected {
	t.Helper()
	core, lines := observer.New(zap.InfoLevel)
	c := connected{t: t, lines: lines, wrote: make(chan struct{}, 1)}
	c.Server = mcp.New("fixture", o, environ, zap.New(core, signalTo(c.wrote)))
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	return c
}

// await returns when a message has been logged the given number of times.
func (c connected) await(message string, times int) {
	c.t.Helper()
	timeout := time.After(30 * time.Second)
	for c.lines.FilterMessageSnippet(message).Len() < times {
		select {
		case <-c.wrote:
		case <-timeout:
			c.t.Fatalf("%q was not logged %d times: %v", message, times, c.lines.All())
		}
	}
}

func (c connected) tool(name string) tool.Tool {
	c.t.Helper()
	c.await("offers tools", 1)
	tools := c.Source(name).Tools(c.t.Context())
	require.Len(c.t, tools, 1)
	return tools[0]
}

func (c connected) run(name, arguments string) (string, error) {
	c.t.Helper()
	return tool.Run(c.t.Context(), c.tool(name), tool.Call{Arguments: json.RawMessage(arguments)})
}

func (c connected) result(name, arguments string) string {
	c.t.Helper()
	result, err := c.run(name, arguments)
	require.NoError(c.t, err)
	return result
}

func signalTo(wrote chan<- struct{}) zap.Option {
	return zap.Hooks(func(zapcore.Entry) error {
		select {
		case wrote <- struct{}{}:
		default:
		}
		return nil
	})
}

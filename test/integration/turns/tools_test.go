package turns_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	fake "github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func lookups(ids ...string) fake.Reply {
	reply := fake.Reply{Interleave: true}
	for _, id := range ids {
		reply.ToolCalls = append(reply.ToolCalls, fake.ToolCall{Name: "lookup", Arguments: fmt.Sprintf(`{"id":%q}`, id)})
	}
	return reply
}

func results(trace []api.ToolUse) (texts []string) {
	for _, use := range trace {
		texts = append(texts, use.Result)
	}
	return texts
}

func TestInterleavedCallsOfOneStepRunInParallelAndKeepTheirOrder(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	all.Add(3)
	url := webhook(t, func(w http.ResponseWriter, _ *http.Request, arguments string) {
		all.Done()
		all.Wait() // none returns unless all three run at once
		_, _ = io.WriteString(w, arguments)
	})
	r := rig.New(t, rig.Options{Settings: withTool(url, ""), Script: fake.Sequence(lookups("a", "b", "c"))})
	stream := r.ChatStream("go")
	reply := stream.Done()

	want := []string{`{"id":"a"}`, `{"id":"b"}`, `{"id":"c"}`}
	require.Equal(t, api.ModeTool, reply.Mode)
	require.Equal(t, want, results(reply.ToolTrace))
	require.Equal(t, want, r.Provider.LastRequest().ToolResults())
	require.Equal(t, []string{"turn", "tool_call", "tool_call", "tool_call", "tool_result", "tool_result", "tool_result", "delta", "done"}, stream.Names())
}

func TestAWebhookLearnsWhoIsAskingAndAToolCanRequireAUser(t *testing.T) {
	t.Parallel()
	url := webhook(t, func(w http.ResponseWriter, r *http.Request, _ string) {
		_, _ = fmt.Fprint(w, r.Header["X-Bursar-Tenant"], r.Header["X-Bursar-User"], r.Header["X-Bursar-Session"], len(r.Header["Idempotency-Key"]))
	})
	r := rig.New(t, rig.Options{Settings: withTool(url, "requireUser: true"), Script: fake.UseTool("lookup", `{}`)})
	require.Equal(t, "[default] [ann] [s1] 1", r.User("ann").Session("s1").Chat("go").ToolTrace[0].Result)

	r.Provider.SetScript(nil)
	r.Chat("go")
	require.Empty(t, r.Provider.LastRequest().Tools)
}

func TestUnknownToolsBadArgumentsAndFailuresGoBackToTheModel(t *testing.T) {
	t.Parallel()
	var runs atomic.Int64
	url := webhook(t, func(w http.ResponseWriter, _ *http.Request, _ string) {
		runs.Add(1)
		http.Error(w, "database down", http.StatusInternalServerError)
	})
	calls := fake.Reply{ToolCalls: []fake.ToolCall{
		{Name: "teleport"}, {Name: "lookup", Arguments: `{"id":7}`}, {Name: "lookup", Arguments: `{"id":`}, {Name: "lookup"},
	}}
	r := rig.New(t, rig.Options{Settings: withTool(url, ""), Script: fake.Sequence(calls, fake.Reply{Text: "sorry"})})
	reply := r.Chat("go")

	require.Equal(t, "sorry", reply.Answer)
	for i, says := range []string{"no tool", "string", "JSON", "database down"} {
		require.True(t, reply.ToolTrace[i].IsError)
		require.Contains(t, r.Provider.LastRequest().ToolResults()[i], says)
	}
	require.EqualValues(t, 1, runs.Load())
}

func TestOurRetriesAndTheModelsShareOneLimit(t *testing.T) {
	t.Parallel()
	stubborn := func(req *fake.Request) fake.Reply {
		if req.MayCallTools() {
			return fake.Call("lookup", `{}`)
		}
		return fake.Reply{Text: "it is down"}
	}
	for repeatSafe, attempts := range map[bool][]int64{true: {3, 0}, false: {1, 1, 1, 0}} {
		t.Run(fmt.Sprint("repeatSafe ", repeatSafe), func(t *testing.T) {
			var runs atomic.Int64
			url := webhook(t, func(w http.ResponseWriter, _ *http.Request, _ string) {
				runs.Add(1)
				w.WriteHeader(http.StatusServiceUnavailable)
			})
			r := rig.New(t, rig.Options{Settings: withTool(url, fmt.Sprint("repeatSafe: ", repeatSafe)), Script: stubborn})
			reply := r.Chat("go")

			require.EqualValues(t, 3, runs.Load())
			require.Len(t, reply.ToolTrace, len(attempts))
			for i, use := range reply.ToolTrace {
				require.Equal(t, attempts[i], use.Attempts)
			}
			require.Equal(t, api.ModeDegraded, reply.Mode)
			require.Contains(t, reply.Answer, "it is down")
			require.Equal(t, "RetriesPerTool", reply.Violations[0].Type)
		})
	}
}

func TestALoopingModelIsStoppedByTheDefaultLimits(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `agents: {default: {tools: [clock]}}`, Script: fake.Always(fake.Call("clock", `{}`))})
	reply := r.Chat("go")
	require.Equal(t, api.ModeDegraded, reply.Mode)
	require.Contains(t, reply.Answer, "ToolCallsPerRequest")
	require.EqualValues(t, 25, r.Guardrails().RequestCounters.ToolCalls)

	r.Provider.SetScript(nil)
	require.Equal(t, "still valid", r.Chat("still valid").Answer)
}

func TestCancellingWhileOneOfTwoToolsRunsKeepsTheFinishedResult(t *testing.T) {
	t.Parallel()
	url := webhook(t, func(w http.ResponseWriter, r *http.Request, arguments string) {
		if arguments == `{"id":"slow"}` {
			<-r.Context().Done()
		}
		_, _ = io.WriteString(w, "found")
	})
	r := rig.New(t, rig.Options{Replicas: 2, Settings: withTool(url, ""), Script: fake.Sequence(lookups("quick", "slow"))})
	stream := r.ChatStream("go")
	stream.Until(api.EventToolResult)
	require.True(t, r.On(1).Cancel().Cancelled)

	reply := stream.Done()
	require.Equal(t, api.ModeCancelled, reply.Mode)
	require.Equal(t, "found", reply.ToolTrace[0].Result)
	require.Contains(t, reply.ToolTrace[1].Result, "cancelled")
	require.Equal(t, "next", r.On(1).Chat("next").Answer)
	require.Equal(t, results(reply.ToolTrace), r.Provider.LastRequest().Texts("tool"))
}

func TestAnAgentGetsItsAllowedMCPToolsAndADeadServerCostsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	type greeting struct {
		Name string `json:"name"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "greeter"}, nil)
	for _, name := range []string{"greet", "forbidden"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(_ context.Context, _ *mcp.CallToolRequest, in greeting) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "hello " + in.Name}}}, nil, nil
		})
	}
	host := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(host.Close)
	r := rig.New(t, rig.Options{Script: fake.UseTool("greet", `{"name":"Ann"}`), Settings: fmt.Sprintf(`
		mcpServers: {greeter: {url: %q}, broken: {command: [%q]}}
		agents: {default: {tools: [greeter/greet, broken]}}`, host.URL, filepath.Join(t.TempDir(), "missing"))})

	require.Equal(t, []string{"hello Ann"}, results(r.Chat("go").ToolTrace))
	require.Equal(t, []string{"greet"}, r.Provider.LastRequest().ToolNames())
}

func TestATurnUsesTheReferenceFilesystemServer(t *testing.T) {
	t.Parallel()
	command, err := exec.LookPath("mcp-server-filesystem")
	if err != nil {
		t.Skip("needs mcp-server-filesystem on PATH: npm install -g @modelcontextprotocol/server-filesystem")
	}
	folder := t.TempDir()
	note := filepath.Join(folder, "note.txt")
	require.NoError(t, os.WriteFile(note, []byte("the key is under the mat"), 0o600))
	r := rig.New(t, rig.Options{
		Script: fake.UseTool("read_text_file", fmt.Sprintf(`{"path":%q}`, note)),
		Env:    []string{"PATH=" + os.Getenv("PATH")},
		Settings: fmt.Sprintf(`
			mcpServers: {files: {command: [%q, %q]}}
			agents: {default: {tools: [files]}}`, command, folder),
	})
	r.Logs.Await("MCP server offers tools")
	require.Equal(t, "the key is under the mat", r.Chat("read my note").Answer)
}

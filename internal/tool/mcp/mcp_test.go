package mcp_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/bursar/bursar/internal/tool"
	"github.com/bursar/bursar/internal/tool/mcp"
)

func TestResultsAndFailuresReachTheModelAsText(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(t *testing.T, o mcp.Options) {
		c := connect(t, o)
		require.Contains(t, c.result("echo", `{"n":12345678901234567890}`), "12345678901234567890")
		require.Equal(t, "a cat\n[image/png of 3 bytes left out]", c.result("picture", ""))
		require.JSONEq(t, `{"n":1}`, c.result("structured", ""))
		require.JSONEq(t, `{"n":"y"}`, c.result("lookahead", `{"n":"y"}`))

		long := c.result("long", "")
		require.LessOrEqual(t, len(long), 64<<10)
		require.Contains(t, long, "of 1048576 bytes left out]")

		_, err := c.run("fail", "")
		require.EqualError(t, err, "no such file for [hidden]")
		require.True(t, tool.IsPermanent(err))
		_, err = c.run("echo", "")
		require.ErrorContains(t, err, "missing property 'n'")
	})
}

func TestANewToolIsOfferedOnceTheServerAnnouncesIt(t *testing.T) {
	t.Parallel()
	for _, o := range []mcp.Options{overStdio(t), overHTTP(t, fixtureHandler(t, nil))} {
		c := connect(t, o)
		c.result("grow", "")
		c.await("offers tools", 2)
		require.Equal(t, "{}", c.result("grown", ""))
	}
}

func TestAnAgentGetsOnlyTheToolsItNamesEvenDuringTheFirstConnect(t *testing.T) {
	t.Parallel()
	o := overHTTP(t, fixtureHandler(t, nil))
	o.RepeatSafe, o.RequireUser = true, true
	c := connect(t, o)
	var names []string
	for _, offered := range c.Source("echo", "c.d", "outside", "ecco").Tools(t.Context()) {
		names = append(names, offered.Spec().Name)
		require.True(t, offered.Spec().RepeatSafe && offered.Spec().RequireUser)
	}
	require.Equal(t, []string{"c_d", "echo"}, names)
	require.Equal(t, 2, c.lines.FilterMessageSnippet("does not offer").Len())
}

func TestEveryToolHasANameOfItsOwnThatProvidersAccept(t *testing.T) {
	t.Parallel()
	c := connect(t, overHTTP(t, fixtureHandler(t, nil)))
	for _, name := range []string{"a.b", "a_b", strings.Repeat("x", 80) + "1", strings.Repeat("x", 80) + "2"} {
		given := c.tool(name).Spec().Name
		require.Regexp(t, `^[a-zA-Z0-9_-]{1,64}$`, given)
		require.Equal(t, name, c.result(given, ""))
	}
	require.Equal(t, "a_b", c.tool("a_b").Spec().Name)
}

func TestACallThatTimesOutLeavesTheConnectionWorking(t *testing.T) {
	t.Parallel()
	o := overStdio(t)
	o.Timeout = time.Second
	c := connect(t, o)
	pid := c.result("pid", "")
	_, err := c.run("hang", "")
	require.ErrorContains(t, err, "timed out after 1s")
	require.Equal(t, pid, c.result("pid", ""))
}

func TestParallelCallsOverHTTPEachCarryTheirOwnIdentity(t *testing.T) {
	t.Parallel()
	who := connect(t, overHTTP(t, fixtureHandler(t, nil))).tool("who")
	var calls errgroup.Group
	results := make([]string, 20)
	for i := range results {
		calls.Go(func() (err error) {
			id := fmt.Sprint("Я", i)
			results[i], err = tool.Run(t.Context(), who, tool.Call{Tenant: "t" + id, User: "u" + id, Session: "s" + id, IdempotencyKey: "k" + id})
			return err
		})
	}
	require.NoError(t, calls.Wait())
	for i, result := range results {
		require.Equal(t, fmt.Sprintf("[tЯ%[1]d uЯ%[1]d sЯ%[1]d kЯ%[1]d Bearer made-up-key]", i), result)
	}
}

func TestOneUsersRefusalDoesNotDisconnectTheOthers(t *testing.T) {
	t.Parallel()
	handler := fixtureHandler(t, nil)
	c := connect(t, overHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Bursar-User") == "bob" {
			http.Error(w, "not for bob", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	})))
	_, err := tool.Run(t.Context(), c.tool("who"), tool.Call{User: "bob"})
	require.EqualError(t, err, "the tool answered 403 Forbidden: not for bob")
	require.True(t, tool.IsPermanent(err))
	require.Equal(t, "a_b", c.result("a_b", ""))
	require.Zero(t, c.lines.FilterMessageSnippet("is down").Len())
}

func TestAnHTTPServerThatIsDownCostsItsToolsUntilItIsBack(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	handler := fixtureHandler(t, &sdk.StreamableHTTPOptions{Stateless: true})
	c := connect(t, overHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	})))
	require.Empty(t, c.Source().Tools(t.Context()))
	up.Store(true)
	kept := c.tool("a_b")

	failures := c.lines.FilterMessageSnippet("is down").Len()
	up.Store(false)
	_, err := tool.Run(t.Context(), kept, tool.Call{})
	require.ErrorContains(t, err, "it may still have run")
	require.False(t, tool.IsPermanent(err))
	c.await("is down", failures+1)
	require.Empty(t, c.Source().Tools(t.Context()))

	up.Store(true)
	c.await("offers tools", 2)
	result, err := tool.Run(t.Context(), kept, tool.Call{})
	require.NoError(t, err)
	require.Equal(t, "a_b", result)
}

func TestAnHTTPServerThatForgotTheSessionIsConnectedAgain(t *testing.T) {
	t.Parallel()
	var restarted atomic.Bool
	handlers := map[bool]http.Handler{false: fixtureHandler(t, nil), true: fixtureHandler(t, nil)}
	c := connect(t, overHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[restarted.Load()].ServeHTTP(w, r)
	})))
	c.result("a_b", "")
	restarted.Store(true)
	_, err := c.run("a_b", "")
	require.Error(t, err)
	require.False(t, tool.IsPermanent(err))
	c.await("offers tools", 2)
	require.Equal(t, "a_b", c.result("a_b", ""))
}

func TestAChildThatDiesIsStartedAgain(t *testing.T) {
	t.Parallel()
	c := connect(t, overStdio(t))
	pid := c.result("pid", "")
	_, err := c.run("exit", "")
	require.ErrorContains(t, err, "it may still have run")
	c.await("offers tools", 2)
	require.NotEqual(t, pid, c.result("pid", ""))
}

func TestAChildInheritsNoSecrets(t *testing.T) {
	t.Parallel()
	o := overStdio(t)
	o.Env["HOME"] = "/srv"
	c := connect(t, o, "PATH=/bin", "HOME=/home/ann", "OPENAI_API_KEY=made-up", "HTTPS_PROXY=http://a:b@127.0.0.1")
	require.ElementsMatch(t, []string{"PATH=/bin", "HOME=/srv", "KEY=made-up-key"}, strings.Fields(c.result("env", "")))

	o.Env = nil
	require.Empty(t, connect(t, o).result("env", ""))
}

func TestSettingsThatCannotWorkCostOnlyTheirTools(t *testing.T) {
	t.Parallel()
	for want, o := range map[string]mcp.Options{
		"is down":        {Command: []string{filepath.Join(t.TempDir(), "missing")}},
		"cannot be used": {},
	} {
		c := connect(t, o)
		require.Empty(t, c.Source().Tools(t.Context()))
		c.await(want, 1)
	}
}

func TestCloseInterruptsAHandshakeThatHangs(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{}, 8)
	c := connect(t, overHTTP(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		asked <- struct{}{}
		<-t.Context().Done()
	})))
	<-asked
	require.NoError(t, c.Close())
	require.Empty(t, c.Source().Tools(t.Context()))
}

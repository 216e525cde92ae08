// Package cli_test runs the bursar binary as a person or a script would.
package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	adminKey = "made-up-admin-key-0001"
	shopKey  = "made-up-shop-key-00001"
	withKeys = `
auth: {adminKey: ` + adminKey + `}
tenants: {shop: {keys: [` + shopKey + `], budget: {maxCostPerDayUsd: 7}}}
`
	// hostile would retitle a window, clear it, overwrite a line and reverse the rest.
	hostile = "\x1b]0;title\a\u009b2J\rover\u202eend"
)

// shell is where commands run: an empty folder, and no environment but its own.
type shell struct {
	t     *testing.T
	env   []string
	stdin string
}

func shellOf(t *testing.T, r *rig.Rig) shell { return shell{t: t}.with("BURSAR_URL=" + r.URL()) }

func (s shell) with(env ...string) shell { s.env = append(env, s.env...); return s }

func (s shell) piping(text string) shell { s.stdin = text; return s }

// output is written by a process while a test reads it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *output) await(t *testing.T, text string) {
	t.Helper()
	rig.Eventually(t, "the output has "+text, func() bool { return strings.Contains(o.String(), text) })
}

type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr output
}

func (s shell) command(args ...string) *process {
	binary := rig.Binary(s.t)
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*rig.Patience)
	s.t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, binary, args...), t: s.t}
	p.Dir, p.Env, p.Stdout, p.Stderr = s.t.TempDir(), append([]string{}, s.env...), &p.stdout, &p.stderr
	if s.stdin != "" {
		p.Stdin = strings.NewReader(s.stdin)
	}
	return p
}

func (s shell) start(args ...string) *process {
	s.t.Helper()
	p := s.command(args...)
	require.NoError(s.t, p.Start())
	return p
}

func (p *process) interrupt() {
	p.t.Helper()
	if err := p.Process.Signal(os.Interrupt); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.t.Skip("this test needs Unix signals: ", err)
	}
}

// exits waits for the end, which must come with the code.
func (p *process) exits(code int) (stdout, stderr string) {
	p.t.Helper()
	_ = p.Wait() // the exit code says it
	require.Equal(p.t, code, p.ProcessState.ExitCode(), "%v\nstdout: %s\nstderr: %s", p.Args[1:], &p.stdout, &p.stderr)
	return p.stdout.String(), p.stderr.String()
}

// ok returns the stdout of a command that must succeed.
func (s shell) ok(args ...string) string {
	s.t.Helper()
	stdout, _ := s.start(args...).exits(0)
	return stdout
}

// fails returns the stderr of a command that must fail with no output.
func (s shell) fails(args ...string) string {
	s.t.Helper()
	stdout, stderr := s.start(args...).exits(1)
	require.Empty(s.t, stdout)
	return stderr
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func settingsFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "bursar.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// deadAddress refuses connections. Its port stays taken, by our end of a connection, so no other test's server gets it.
func deadAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}).Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}

func requireInert(t *testing.T, text string) {
	t.Helper()
	require.Contains(t, text, "title")
	require.False(t, strings.ContainsAny(text, "\x1b\a\u009b\r\u202e"), "%q", text)
}

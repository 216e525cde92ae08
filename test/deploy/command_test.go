package deploy

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	root  = "../.."
	chart = root + "/deploy/helm/bursar"

	image         = "bursar:test"
	providerImage = "bursar-fake-provider:test"

	// patience bounds a wait. Only a failing test reaches it.
	patience = 3 * time.Minute
)

// command is a program and its first arguments.
type command struct {
	args []string
	env  []string
}

// program sees only the variables that say where tools and their settings are, so that
// Compose cannot hand a developer's model or key to a replica.
func program(args ...string) command {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !slices.Contains([]string{"PATH", "HOME", "TMPDIR", "KUBECONFIG", "XDG_RUNTIME_DIR"}, name) && !strings.HasPrefix(name, "DOCKER_")
	})
	return command{args: args, env: env}
}

func (c command) with(args ...string) command {
	return command{args: slices.Concat(c.args, args), env: c.env}
}

func (c command) withEnv(pairs ...string) command {
	return command{args: c.args, env: slices.Concat(c.env, pairs)}
}

// try returns the standard output. An error holds both outputs.
func (c command) try(args ...string) (string, error) {
	// Not the test's context, which has ended when clean-up runs.
	ctx, cancel := context.WithTimeout(context.Background(), 5*patience)
	defer cancel()
	args = slices.Concat(c.args, args)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	var stdout, stderr bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr = c.env, &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", strings.Join(args, " "), err, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String()), nil
}

func (c command) run(t *testing.T, args ...string) string {
	t.Helper()
	out, err := c.try(args...)
	require.NoError(t, err)
	return out
}

// showOnFailure logs a command's output if the test fails.
func (c command) showOnFailure(t *testing.T, args ...string) {
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.try(args...))
		}
	})
}

// await polls for state that an engine or a cluster does not signal.
func await(t *testing.T, what string, check func() error) {
	t.Helper()
	deadline, tick := time.Now().Add(patience), time.Tick(250*time.Millisecond)
	for err := check(); err != nil; err = check() {
		if (<-tick).After(deadline) {
			t.Fatalf("waiting for %s: %v", what, err)
		}
	}
}

// step runs a subtest on which the following ones depend.
func step(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	if !t.Run(name, test) {
		t.FailNow()
	}
}

// tempFile does not use t.TempDir, whose name may hold a comma, where Helm would split it.
func tempFile(t *testing.T, text string) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "bursar-test")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	name := filepath.Join(dir, "file.yaml")
	require.NoError(t, os.WriteFile(name, []byte(text), 0o644))
	return name
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(text)
}

func needHelm(t *testing.T) command {
	t.Helper()
	if _, err := exec.LookPath("helm"); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "CI must check the chart, and helm is not on PATH")
		t.Skip("helm is not on PATH")
	}
	return program("helm")
}

func needDocker(t *testing.T) command {
	t.Helper()
	if testing.Short() {
		t.Skip("builds images, which -short leaves out")
	}
	docker := program("docker")
	if _, err := docker.try("version"); err != nil {
		t.Skipf("no Docker engine answers: %v", err)
	}
	return docker
}

func buildProviderImage(t *testing.T, docker command) {
	t.Helper()
	dir := t.TempDir()
	arch := docker.run(t, "version", "--format", "{{.Server.Arch}}")
	goTool := command{args: []string{"go"}, env: os.Environ()}.withEnv("CGO_ENABLED=0", "GOFLAGS=", "GOOS=linux", "GOARCH="+arch)
	goTool.run(t, "build", "-o", dir, "./provider")
	docker.run(t, "build", "--tag", providerImage, "--file", "provider/Dockerfile", dir)
}

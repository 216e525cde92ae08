package rig

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/internal/child"
)

var binary struct {
	once      sync.Once
	dir, path string
	err       error
}

// Binary returns the path of the bursar command, which is built once for each test binary.
func Binary(t testing.TB) string {
	t.Helper()
	binary.once.Do(func() { binary.err = build() })
	require.NoError(t, binary.err)
	return binary.path
}

func build() error {
	env, err := exec.Command("go", "env", "GOMOD", "GOEXE").Output()
	if err != nil {
		return fmt.Errorf("go env: %w", err)
	}
	goMod, suffix, _ := strings.Cut(string(env), "\n")
	root := filepath.Dir(goMod)
	// go test reuses a result until something that the test read changes, so read the source folders.
	for _, source := range []string{"cmd", "internal", "pkg"} {
		if err := filepath.WalkDir(filepath.Join(root, source), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	if binary.dir, err = os.MkdirTemp("", "bursar-rig-"); err != nil {
		return err
	}
	binary.path = filepath.Join(binary.dir, "bursar"+strings.TrimSpace(suffix))
	cmd := exec.Command("go", "build", "-race=false", "-buildvcs=false", "-o", binary.path, "./cmd/bursar")
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building bursar: %w\n%s", err, output)
	}
	return nil
}

func removeBinary() { _ = os.RemoveAll(binary.dir) }

func (r *Replica) startProcess(l *life, logs io.Writer) (err error) {
	cmd := exec.Command(Binary(r.t), "serve", "--config", r.SettingsFile)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = filepath.Dir(r.SettingsFile), r.rig.Environ(), logs, logs
	cmd.WaitDelay = time.Second // an MCP server that outlives it may hold its output open
	if l.process, err = child.Start(cmd); err != nil {
		return err
	}
	l.terminate, l.exited, l.exitCode = l.process.Terminate, l.process.Exited(), l.process.ExitCode
	return nil
}

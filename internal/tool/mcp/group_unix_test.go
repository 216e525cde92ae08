//go:build unix

package mcp_test

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCloseEndsTheChildAndWhatItStarted(t *testing.T) {
	t.Parallel()
	// The grandchild holds the pipe's other end, so the pipe ends when it does.
	path := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	o := overStdio(t)
	o.Command = append([]string{"/bin/sh", "-c", `echo "using $KEY" >&2; sleep 3600 >"$0" & exec "$@"`, path}, o.Command...)
	c := connect(t, o, "PATH=/bin:/usr/bin")
	pipe, err := os.Open(path)
	require.NoError(t, err)
	defer func() { _ = pipe.Close() }()
	pid, err := strconv.Atoi(c.result("pid", ""))
	require.NoError(t, err)

	require.NoError(t, c.Close())
	require.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
	_, err = pipe.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
	require.Equal(t, "using [hidden]", c.lines.FilterMessageSnippet("stderr").All()[0].ContextMap()["line"])
}

package mcp_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/tool/mcp"
)

func TestTheReferenceFilesystemServerWorks(t *testing.T) {
	t.Parallel()
	command, err := exec.LookPath("mcp-server-filesystem")
	if err != nil {
		t.Skip("needs mcp-server-filesystem on PATH: npm install -g @modelcontextprotocol/server-filesystem")
	}
	folder := t.TempDir()
	path := filepath.Join(folder, "note.txt")
	c := connect(t, mcp.Options{Command: []string{command, folder}}, "PATH="+os.Getenv("PATH"))

	c.result("write_file", fmt.Sprintf(`{"path":%q,"content":"Привет"}`, path))
	require.FileExists(t, path)
	require.Equal(t, "Привет", c.result("read_text_file", fmt.Sprintf(`{"path":%q}`, path)))
	_, err = c.run("read_text_file", fmt.Sprintf(`{"path":%q}`, path+".missing"))
	require.ErrorContains(t, err, "ENOENT")
	require.Zero(t, c.lines.FilterMessageSnippet("MCP tool").Len(), "a schema did not compile")
}

package mcp

import (
	"os/exec"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/tool"
	"github.com/bursar/bursar/internal/tool/outbound"
)

const (
	// exitWait is how long a child has after its input closes, and again after SIGTERM.
	exitWait        = 2 * time.Second
	maxLogLineBytes = 2 << 10
)

// inherited is what a program needs to find its files. Proxy variables can hold passwords.
var inherited = []string{
	"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "SSL_CERT_DIR", "SSL_CERT_FILE", "TERM", "TMPDIR", "TZ", "USER",
	"APPDATA", "COMSPEC", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERPROFILE",
}

func childEnv(environ []string, configured map[string]string) []string {
	env := []string{} // nil would mean all of ours
	for _, variable := range environ {
		if name, _, _ := strings.Cut(variable, "="); slices.Contains(inherited, strings.ToUpper(name)) {
			env = append(env, variable)
		}
	}
	for name, value := range configured {
		env = append(env, name+"="+value) // the last of two equal names counts
	}
	return env
}

func stdioDialer(command, env []string, stderr stderrLog) dialer {
	return func() (sdk.Transport, func()) {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Env = env
		cmd.Stderr = stderr
		cmd.WaitDelay = exitWait / 4 // its own children may keep stderr open
		return &sdk.CommandTransport{Command: cmd, TerminateDuration: exitWait}, ownGroup(cmd)
	}
}

// stderrLog logs what a child prints, which is usually the only clue to why it does not start.
type stderrLog struct {
	log     *zap.Logger
	secrets outbound.Secrets
}

func (w stderrLog) Write(p []byte) (int, error) {
	for line := range strings.Lines(w.secrets.Hide(string(p))) {
		if line = strings.TrimSpace(line); line != "" {
			w.log.Info("MCP server wrote to stderr", zap.String("line", tool.Cut(line, maxLogLineBytes)))
		}
	}
	return len(p), nil
}

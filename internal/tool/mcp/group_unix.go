//go:build unix

package mcp

import (
	"os/exec"
	"syscall"
)

// ownGroup gives cmd a process group of its own, and returns a function that ends what is left of it.
// Launchers such as npx run the real server as their child. And a Ctrl-C meant for Bursar must not
// take the tools from turns that are draining.
func ownGroup(cmd *exec.Cmd) (kill func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return func() {
		if cmd.Process != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails when nothing is left
		}
	}
}

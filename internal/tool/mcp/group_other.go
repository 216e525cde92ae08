//go:build !unix

package mcp

import "os/exec"

// ownGroup does nothing where there are no process groups: only the child itself is ended.
func ownGroup(*exec.Cmd) (kill func()) { return func() {} }

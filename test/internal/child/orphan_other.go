//go:build !linux

package child

import "syscall"

// Elsewhere only the tests' cleanup ends a child.
func dieWithParent() *syscall.SysProcAttr { return nil }

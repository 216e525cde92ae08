package cli

import (
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// Go collects when the heap has doubled. That is hundreds of times a second for a busy replica with
// little alive, and far too late for one with thousands of streams. These settings collect after
// 25 MiB plus a fifth of what is alive. The padding is never touched, and so never resident.
const (
	gcPercent = 20
	padding   = 128 << 20
)

// tuneHeap leaves the collector alone if the operator has tuned it.
func tuneHeap(environ []string) (release func()) {
	if slices.ContainsFunc(environ, func(v string) bool { return strings.HasPrefix(v, "GOGC=") || strings.HasPrefix(v, "GOMEMLIMIT=") }) {
		return func() {}
	}
	pad, before := make([]byte, padding), debug.SetGCPercent(gcPercent)
	return func() {
		debug.SetGCPercent(before)
		runtime.KeepAlive(pad)
	}
}

package cli

import (
	"runtime"
	"slices"
	"strings"
)

// minHeap is memory that is never touched, and so never resident. A replica keeps so little alive
// that the collector would otherwise run hundreds of times a second under load.
const minHeap = 24 << 20

// padHeap leaves the collector alone if the operator has tuned it.
func padHeap(environ []string) (release func()) {
	if slices.ContainsFunc(environ, func(v string) bool { return strings.HasPrefix(v, "GOGC=") }) {
		return func() {}
	}
	padding := make([]byte, minHeap)
	return func() { runtime.KeepAlive(padding) }
}

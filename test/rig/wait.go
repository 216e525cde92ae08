package rig

import (
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait. It is long because only a failing test reaches it.
const Patience = time.Minute

// Eventually polls until done, in the test's own goroutine. It is for state that has no signal:
// where there is a gate, an event or a log line, wait for that.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

// Together runs do(0) to do(n-1) at the same moment, and returns their results in that order.
// If one fails the test, the test ends when all have returned.
func Together[T any](t testing.TB, n int, do func(i int) T) []T {
	t.Helper()
	results, start := make([]T, n), make(chan struct{})
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			<-start
			results[i] = do(i)
		})
	}
	close(start)
	all.Wait()
	if t.Failed() {
		t.FailNow()
	}
	return results
}

package fakeprovider

import (
	"context"
	"sync"
	"testing"
	"time"
)

// Gate stops the calls whose Reply names it until the test lets them go, so that no test need sleep.
type Gate struct {
	// Arrivals gets each call as it reaches the gate, and Hangups each whose connection closes there.
	// Each keeps up to 4,096 that have not been received.
	Arrivals, Hangups chan *Request

	one  chan struct{}
	open chan struct{}
	once sync.Once
}

// NewGate returns a closed gate.
func NewGate() *Gate {
	const room = 4096
	return &Gate{
		Arrivals: make(chan *Request, room), Hangups: make(chan *Request, room),
		one: make(chan struct{}, room), open: make(chan struct{}),
	}
}

// Release opens the gate for good.
func (g *Gate) Release() { g.once.Do(func() { close(g.open) }) }

// ReleaseOne lets one call through, now or when it comes.
func (g *Gate) ReleaseOne() { g.one <- struct{}{} }

// AwaitArrival returns the next call to reach the gate.
func (g *Gate) AwaitArrival(t testing.TB) *Request {
	t.Helper()
	return receive(t, g.Arrivals, "no call reached the provider's gate")
}

// AwaitHangup returns the next call whose connection closed while it waited.
func (g *Gate) AwaitHangup(t testing.TB) *Request {
	t.Helper()
	return receive(t, g.Hangups, "the connection to the provider stayed open")
}

func (g *Gate) pass(ctx context.Context, req *Request) bool {
	offer(g.Arrivals, req)
	select {
	case <-g.open:
	case <-g.one:
	case <-ctx.Done():
		offer(g.Hangups, req)
		return false
	}
	return true
}

func offer(to chan<- *Request, req *Request) {
	select {
	case to <- req:
	default:
	}
}

func receive(t testing.TB, from <-chan *Request, failure string) *Request {
	t.Helper()
	select {
	case req := <-from:
		return req
	case <-time.After(time.Minute):
		t.Fatal(failure)
		return nil
	}
}

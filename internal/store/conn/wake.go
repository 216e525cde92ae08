package conn

import (
	"context"
	"slices"
	"sync"
)

// wakes is the replica's one subscription. It only cuts waits short: every waiter also polls,
// because a subscription can go silent after a failover.
type wakes struct {
	mu       sync.Mutex
	watchers map[string][]chan struct{}
}

func (c *Conn) listenForWakes(ctx context.Context) {
	subscription := c.client.Subscribe(ctx, c.Keys.WakeChannel())
	context.AfterFunc(ctx, func() { _ = subscription.Close() })
	for message := range subscription.Channel() {
		c.wakes.wake(message.Payload)
	}
}

func (w *wakes) wake(key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, watcher := range w.watchers[key] {
		select {
		case watcher <- struct{}{}:
		default:
		}
	}
}

// Watch signals when a script publishes key on the wake channel, until stop is called.
func (c *Conn) Watch(key string) (signal <-chan struct{}, stop func()) {
	w, watcher := &c.wakes, make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watchers[key] = append(w.watchers[key], watcher)
	return watcher, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.watchers[key] = slices.DeleteFunc(w.watchers[key], func(other chan struct{}) bool { return other == watcher })
		if len(w.watchers[key]) == 0 {
			delete(w.watchers, key)
		}
	}
}

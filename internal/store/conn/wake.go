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
	watchers map[string][]*func()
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
		(*watcher)()
	}
}

// Watch calls wake, which must not block, when a script publishes key on the wake channel.
func (c *Conn) Watch(key string, wake func()) (stop func()) {
	w, watcher := &c.wakes, &wake
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watchers[key] = append(w.watchers[key], watcher)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.watchers[key] = slices.DeleteFunc(w.watchers[key], func(other *func()) bool { return other == watcher })
		if len(w.watchers[key]) == 0 {
			delete(w.watchers, key)
		}
	}
}

package conn

import (
	"context"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"
)

// wakes is the replica's one subscription. It only cuts waits short: every waiter also polls,
// because a subscription can go silent after a failover.
type wakes struct {
	stop context.CancelFunc
	done chan struct{}

	mu       sync.Mutex
	watchers map[string][]chan struct{}
}

func listenForWakes(client redis.UniversalClient, channel string) *wakes {
	ctx, stop := context.WithCancel(context.Background())
	w := &wakes{stop: stop, done: make(chan struct{}), watchers: map[string][]chan struct{}{}}
	go func() {
		defer close(w.done)
		subscription := client.Subscribe(ctx, channel)
		context.AfterFunc(ctx, func() { _ = subscription.Close() })
		for message := range subscription.Channel() {
			w.wake(message.Payload)
		}
	}()
	return w
}

func (w *wakes) wait() { <-w.done }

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
	w, watcher := c.wakes, make(chan struct{}, 1)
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

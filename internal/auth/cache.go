package auth

import (
	"sync"
	"time"
)

// Freshness is how long a replica trusts what the store said of a key, and so how long a revoked
// key can still work there.
const Freshness = 2 * time.Second

// cache holds a bounded number of the store's answers, by index.
type cache struct {
	most int

	mu      sync.RWMutex
	answers map[string]answer
}

type answer struct {
	record  Record
	askedAt time.Time
}

func (c *cache) get(index string, now time.Time) (Record, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	a, ok := c.answers[index]
	return a.record, ok && now.Sub(a.askedAt) < Freshness
}

func (c *cache) put(index string, a answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Answers go stale so soon that starting afresh costs next to nothing.
	if c.answers == nil || len(c.answers) >= c.most {
		c.answers = map[string]answer{}
	}
	c.answers[index] = a
}

func (c *cache) drop(index string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.answers, index)
}

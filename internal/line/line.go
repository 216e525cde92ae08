// Package line queues the goroutines that wait for the same thing, so that only the first of them
// asks Redis. Thousands of free pollers would take nearly all of Redis's time.
package line

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// Lines is a first-come line for each key. The zero value is ready to use.
type Lines[K comparable] struct {
	mu    sync.Mutex
	lines map[K]*list.List
}

// Place is one waiter's place in a line.
type Place[K comparable] struct {
	Key K
	// Ahead is how many were waiting when it joined.
	Ahead int

	lines   *Lines[K]
	element *list.Element
	wake    chan struct{}
	failed  chan error
}

// Join takes the last place in key's line. The caller must Leave.
func (l *Lines[K]) Join(key K) *Place[K] {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lines == nil {
		l.lines = map[K]*list.List{}
	}
	if l.lines[key] == nil {
		l.lines[key] = list.New()
	}
	p := &Place[K]{Key: key, Ahead: l.lines[key].Len(), lines: l, wake: make(chan struct{}, 1), failed: make(chan error, 1)}
	p.element = l.lines[key].PushBack(p)
	return p
}

// Wake tells the first in key's line to ask now.
func (l *Lines[K]) Wake(key K) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wakeFirst(key)
}

func (l *Lines[K]) wakeFirst(key K) {
	if waiters := l.lines[key]; waiters != nil {
		select {
		case waiters.Front().Value.(*Place[K]).wake <- struct{}{}:
		default:
		}
	}
}

// Wait returns when it is time to ask again: on becoming first, and from then on at each poll, Wake
// or signal from early.
func (p *Place[K]) Wait(ctx context.Context, poll time.Duration, early <-chan struct{}) error {
	var tick <-chan time.Time
	if p.first() {
		tick = time.After(poll)
	} else {
		early = nil
	}
	select {
	case <-p.wake:
	case <-tick:
	case <-early:
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-p.failed:
		return err
	}
	select {
	case err := <-p.failed: // it outranks the wake-up that the leaver sent just after
		return err
	default:
		return nil
	}
}

// FailAll ends the wait of all in p's line with err, so that each need not meet it in turn. A nil
// Place is in no line.
func (p *Place[K]) FailAll(err error) {
	if p == nil {
		return
	}
	p.lines.mu.Lock()
	defer p.lines.mu.Unlock()
	for e := p.lines.lines[p.Key].Front(); e != nil; e = e.Next() {
		select {
		case e.Value.(*Place[K]).failed <- err:
		default:
		}
	}
}

func (p *Place[K]) first() bool {
	p.lines.mu.Lock()
	defer p.lines.mu.Unlock()
	return p.element.Prev() == nil
}

// Leave gives up the place. A nil Place has nothing to give up.
func (p *Place[K]) Leave() {
	if p == nil {
		return
	}
	l := p.lines
	l.mu.Lock()
	defer l.mu.Unlock()
	wasFirst := p.element.Prev() == nil
	l.lines[p.Key].Remove(p.element)
	if l.lines[p.Key].Len() == 0 {
		delete(l.lines, p.Key)
	} else if wasFirst {
		l.wakeFirst(p.Key)
	}
}

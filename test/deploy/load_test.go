package deploy

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/pkg/client"
)

const maxTurnsPerTalker = 2000

// load is conversations of turns, back to back, each in its own session.
type load struct {
	turns   []atomic.Int64 // by session
	stopped atomic.Bool
	name    string
	talkers sync.WaitGroup
}

// startLoad fails the test for each turn that does not end with the whole answer.
func startLoad(t *testing.T, name string, talkers int, chat func(session string) (answer string, err error)) *load {
	l := &load{name: name, turns: make([]atomic.Int64, talkers)}
	for i := range talkers {
		l.talkers.Go(func() {
			for !l.stopped.Load() && l.turns[i].Add(1) < maxTurnsPerTalker {
				answer, err := chat(l.session(i))
				if !assert.NoError(t, err, l.session(i)) || !assert.Equal(t, counted, answer, l.session(i)) {
					return
				}
			}
		})
	}
	t.Cleanup(l.stop)
	return l
}

func (l *load) session(i int) string { return fmt.Sprint(l.name, "-", i) }

func (l *load) stop() {
	l.stopped.Store(true)
	l.talkers.Wait()
}

// awaitTurns waits until every talker has finished a turn that began after this call.
func (l *load) awaitTurns(t *testing.T) {
	t.Helper()
	for i := range l.turns {
		target := l.turns[i].Load() + 2
		await(t, "turns in "+l.session(i), func() error {
			if t.Failed() {
				t.FailNow()
			}
			if n := l.turns[i].Load(); n < target {
				return fmt.Errorf("it is at turn %d", n)
			}
			return nil
		})
	}
}

// requireStoredOnce stops the load, and returns the number of its turns.
func (l *load) requireStoredOnce(t *testing.T, s server) (total int64) {
	t.Helper()
	l.stop()
	for i := range l.turns {
		turns := l.turns[i].Load()
		require.Equal(t, turns, get[api.Session](t, s, "/api/sessions/"+l.session(i)).CommandCount)
		total += turns
	}
	return total
}

// pooled keeps connections open, so it stays with a pod that its Service has dropped.
type pooled struct {
	http.Transport
	refused atomic.Int64
}

func (p *pooled) RoundTrip(req *http.Request) (*http.Response, error) {
	res, err := p.Transport.RoundTrip(req)
	if err != nil || res.StatusCode != http.StatusOK {
		p.refused.Add(1)
	}
	return res, err
}

func chatWith(c *client.Client, session string) (answer string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	done, err := c.Chat(ctx, client.ChatRequest{SessionID: session, Message: "count"})
	if err != nil {
		return "", err
	}
	return done.Answer, nil
}

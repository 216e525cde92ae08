package conn

import (
	"context"
	"time"
)

const (
	// laterSize is above the number of commands that can be in doubt at once: one for each connection.
	laterSize  = 256
	laterRetry = 100 * time.Millisecond
	laterLife  = time.Minute
)

type errand struct {
	Call
	until time.Time
}

// Later runs a script in the background, once Redis answers. It is for tidying up that time would
// also do: a script is dropped if too many wait, if Redis stays away, or at Close.
func (c *Conn) Later(call Call) { c.queue(errand{call, time.Now().Add(laterLife)}) }

func (c *Conn) queue(e errand) {
	select {
	case c.errands <- e:
	default:
	}
}

func (c *Conn) runErrands(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case e := <-c.errands:
			if _, err := c.Run(ctx, e.Call); err != nil && time.Now().Before(e.until) {
				c.queue(e) // at the back, so that one dead shard holds up no other's
				sleep(ctx, laterRetry)
			}
		}
	}
}

// sleep reports whether it lasted its whole time.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

package ledger

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/store/conn"
)

// Status returns an account's counters in the current window, with their limits and use.
func (l *Ledger) Status(ctx context.Context, account budget.Account, payer budget.Payer) ([]budget.Counter, error) {
	t, now := l.conn.Keys.Tenant(account.Tenant), l.conn.Now()
	stored := l.lastSeenOverrides(t, account.Owners)
	for ask := 1; ask <= maxAsks; ask++ {
		window := l.windowAt(now, account.Policy.Zone)
		keys := []string{t.OpenHolds(), t.Held(), t.Estimated(window)}
		for _, o := range stored {
			keys = append(keys, o.key)
		}
		keys = append(keys, counterKeys(t, blankCounters(account.Owners), window)...)
		reply, err := l.conn.Run(ctx, conn.Call{Script: statusScript, Keys: keys, Args: []any{len(stored)}})
		if err != nil {
			return nil, err
		}
		if now = reply.Time(1); now.Before(window.Start) || !now.Before(window.End) {
			l.conn.SetClock(now)
			continue
		}
		if overdue := reply.Int(2) > 0; overdue && ask < maxAsks/2 {
			l.expire(ctx, t, now)
			continue
		}
		l.remember(stored, reply.List(6))
		overrides, err := decodeOverrides(stored)
		counters := account.Policy.Counters(payer, account.Owners, overrides, window)
		readUse(counters, reply.List(3), reply.List(4))
		for i := range counters {
			counters[i].Estimated = min(reply.List(5).Int(i), counters[i].Current)
		}
		return counters, err
	}
	return nil, errUnsteady
}

// ClaimAlert reports whether this caller, of all replicas, is the first to announce a threshold of
// a counter in its window. A repeat with the same token gets the same answer.
func (l *Ledger) ClaimAlert(ctx context.Context, tenant string, c budget.Counter, w budget.Window, percent int, token string) (bool, error) {
	key := l.conn.Keys.Tenant(tenant).Alert(c.Owner, c.Type, w, percent)
	var owner *redis.StringCmd
	// Reading the token back gives the right answer even if the SET was sent twice.
	err := l.conn.Pipeline(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
		pipe.SetArgs(ctx, key, token, redis.SetArgs{Mode: "NX", ExpireAt: c.ResetsAt.Add(day)})
		owner = pipe.Get(ctx, key)
	})
	return err == nil && owner.Val() == token, err
}

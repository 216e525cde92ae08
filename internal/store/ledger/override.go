package ledger

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/store/conn"
	"github.com/bursar/bursar/internal/store/keyspace"
)

// Override returns an owner's override, and whether there is one.
func (l *Ledger) Override(ctx context.Context, tenant string, owner budget.Owner) (budget.Override, bool, error) {
	stored, err := l.get(ctx, l.conn.Keys.Tenant(tenant).Override(owner))
	if err != nil {
		return budget.Override{}, false, err
	}
	override, err := conn.Decode[budget.Override](stored)
	return override, stored != "", err
}

// SetOverride takes effect with the next hold on any replica.
func (l *Ledger) SetOverride(ctx context.Context, tenant string, owner budget.Owner, o budget.Override) error {
	args := []any{"set", l.conn.Keys.Tenant(tenant).Override(owner), conn.Encode(o)}
	if !o.ExpiresAt.IsZero() {
		args = append(args, "pxat", o.ExpiresAt.UnixMilli())
	}
	return l.conn.Pipeline(ctx, func(ctx context.Context, pipe redis.Pipeliner) { pipe.Do(ctx, args...) })
}

// DeleteOverride puts an owner back under the settings.
func (l *Ledger) DeleteOverride(ctx context.Context, tenant string, owner budget.Owner) error {
	key := l.conn.Keys.Tenant(tenant).Override(owner)
	l.overrides.Delete(key)
	return l.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) error { return r.Del(ctx, key).Err() })
}

// Adjust adds amount to a counter that Status returned for the account. It reports false if an
// adjustment with this ID was made in the last day.
func (l *Ledger) Adjust(ctx context.Context, account budget.Account, c budget.Counter, amount int64, id string) (bool, error) {
	t, now := l.conn.Keys.Tenant(account.Tenant), l.conn.Now()
	w := l.windowAt(now, account.Policy.Zone)
	reply, err := l.conn.Run(ctx, conn.Call{
		Script: adjustScript,
		Keys:   []string{t.Adjustment(id), t.Held(), t.Estimated(w), t.Counter(c.Owner, c.Type, w)},
		Args:   []any{amount, counterTTL(budget.Hold{Window: w}, c.Type, now), seconds(day), int64(budget.MaxAmount)},
	})
	if reply.Word() == "too_large" {
		return false, fault.Invalid("a counter cannot pass %s", c.Type.Unit().Format(budget.MaxAmount))
	}
	return reply.Word() == "adjusted", err
}

// storedOverride is what a replica takes an owner's override to be; "" for none.
type storedOverride struct {
	owner budget.Owner
	key   string
	value string
}

func (l *Ledger) lastSeenOverrides(t keyspace.Tenant, owners []budget.Owner) []storedOverride {
	stored := make([]storedOverride, 0, 3)
	for _, owner := range owners {
		if owner.Scope == budget.Tenant || owner.Scope == budget.Key || owner.Scope == budget.User {
			o := storedOverride{owner: owner, key: t.Override(owner)}
			if value, ok := l.overrides.Load(o.key); ok {
				o.value = value.(string)
			}
			stored = append(stored, o)
		}
	}
	return stored
}

// remember takes the values that Redis reported. A block is not kept as a guess, because a hold
// that believed it would never ask Redis whether it had been lifted.
func (l *Ledger) remember(stored []storedOverride, values conn.Reply) {
	for i := range stored {
		stored[i].value = values.Text(i)
		if o, err := conn.Decode[budget.Override](stored[i].value); err != nil || o.Blocked || stored[i].value == "" {
			l.overrides.Delete(stored[i].key)
		} else {
			l.overrides.Store(stored[i].key, stored[i].value)
		}
	}
}

func decodeOverrides(stored []storedOverride) (budget.Overrides, error) {
	var overrides budget.Overrides
	for _, o := range stored {
		if o.value == "" {
			continue
		}
		override, err := conn.Decode[budget.Override](o.value)
		if err != nil {
			return nil, err
		}
		if overrides == nil {
			overrides = budget.Overrides{}
		}
		overrides[o.owner] = override
	}
	return overrides, nil
}

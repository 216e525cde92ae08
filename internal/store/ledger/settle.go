package ledger

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/store/conn"
	"github.com/bursar/bursar/internal/store/keyspace"
	"github.com/bursar/bursar/internal/telemetry/logs"
)

const (
	// settledTTL outlasts the meter's retries: a repeat after it would be charged again.
	settledTTL = 10 * time.Minute
	// expiredTTL is how long a late settle can still correct an estimate.
	expiredTTL  = day
	expiryBatch = 64
)

// Settle replaces a hold by its charge, in the windows where it was taken, and returns its limited
// counters as they then stand. It is safe to repeat.
func (l *Ledger) Settle(ctx context.Context, hold budget.Hold, charge budget.Charge) ([]budget.Counter, error) {
	kind := "reported"
	if charge.Estimated {
		kind = "estimated"
	}
	reply, err := l.runSettle(ctx, hold, charge, kind, settledTTL)
	if err != nil {
		return nil, err
	}
	var counters []budget.Counter
	for _, c := range hold.Counters {
		if at := 1 + 2*len(counters); c.Limited() {
			counters = append(counters, withUse(c, reply.Int(at), reply.Int(at+1)))
		}
	}
	return counters, nil
}

func (l *Ledger) runSettle(ctx context.Context, hold budget.Hold, charge budget.Charge, kind string, tombstoneTTL time.Duration) (conn.Reply, error) {
	t, w, now := l.conn.Keys.Tenant(hold.Tenant), hold.Window, l.conn.Now()
	keys := append([]string{t.OpenHolds(), t.Held(), t.Estimated(w), t.Usage(w.Day), t.UserUsage(w.Day), t.Hold(hold.ID)},
		counterKeys(t, hold.Counters, w)...)
	var limited []byte
	for i, c := range hold.Counters {
		if c.Limited() {
			limited = append(strconv.AppendInt(limited, int64(i+1), 10), ' ')
		}
	}
	args := append(typeArgs(hold, charge, now),
		hold.ID, kind, seconds(tombstoneTTL), counterTTL(hold, budget.CostPerMonth, now), seconds(budget.ReportDays*day), limited)
	return l.conn.Run(ctx, conn.Call{Script: settleScript, Keys: keys, Args: appendReportFields(args, hold, charge)})
}

// expire turns a batch of overdue holds into estimates. They are charged already, so a failure only
// leaves them showing as held until the next try.
func (l *Ledger) expire(ctx context.Context, t keyspace.Tenant, now time.Time) {
	var ids []string
	err := l.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) (err error) {
		ids, err = r.ZRangeArgs(ctx, redis.ZRangeArgs{
			Key: t.OpenHolds(), ByScore: true, Start: "-inf", Stop: strconv.FormatInt(now.UnixMilli(), 10), Count: expiryBatch,
		}).Result()
		return err
	})
	for i := 0; err == nil && i < len(ids); i++ {
		err = l.expireOne(ctx, t, ids[i])
	}
	if err != nil {
		logs.From(ctx).Warn("overdue holds could not be expired", zap.Error(err))
	}
}

func (l *Ledger) expireOne(ctx context.Context, t keyspace.Tenant, id string) error {
	record, err := l.get(ctx, t.Hold(id))
	if err != nil {
		return err
	}
	if record == "" || record[0] != '{' { // settled meanwhile, or older than its counters
		return l.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) error { return r.ZRem(ctx, t.OpenHolds(), id).Err() })
	}
	hold, err := conn.Decode[budget.Hold](record)
	if err != nil {
		return err
	}
	hold.Counters = blankCounters(hold.Owners)
	reply, err := l.runSettle(ctx, hold, hold.Charge, "expiry", expiredTTL)
	if reply.Word() == "settled" {
		logs.From(ctx).Warn("a hold was never settled, and is charged as an estimate",
			zap.String("hold", id), zap.String("model", hold.Model), zap.Stringer("cost", hold.Charge.Cost))
	}
	return err
}

func (l *Ledger) get(ctx context.Context, key string) (value string, err error) {
	err = l.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) (err error) {
		value, err = r.Get(ctx, key).Result()
		return err
	})
	return value, err
}

// Package ledger keeps the budget counters and their holds in Redis.
package ledger

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"sync"
	"time"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/store/conn"
	"github.com/bursar/bursar/internal/store/keyspace"
	"github.com/bursar/bursar/pkg/api"
)

//go:embed lua
var lua embed.FS

var (
	holdScript   = conn.NewScript(lua, "counters", "hold")
	settleScript = conn.NewScript(lua, "counters", "settle")
	statusScript = conn.NewScript(lua, "status")
	adjustScript = conn.NewScript(lua, "adjust")
)

const (
	day = 24 * time.Hour
	// holdRetention outlasts every counter that an abandoned hold can be in.
	holdRetention = 35 * day
	// maxAsks bounds the asks that are answered with a new day or new overrides.
	maxAsks = 8
	// slowAnswer is below the time after which a silent connection is given up and the script sent again.
	slowAnswer = time.Second
)

var (
	errUnsteady = errors.New("the budget's window or overrides kept changing")
	errTooSlow  = fault.New(api.CodeUnavailable, "Redis was too slow to answer; try again shortly")
)

// Ledger is safe for concurrent use.
type Ledger struct {
	conn *conn.Conn
	// windowAt is a field so that tests can change the day: Redis's clock cannot be set.
	windowAt func(time.Time, *time.Location) budget.Window
	// overrides maps an override's key to its last seen value. It is only a guess: every hold checks it.
	overrides sync.Map
	// maxReportRows is a field so that tests can reach it.
	maxReportRows int64
}

// New returns the ledger on a connection.
func New(c *conn.Conn) *Ledger {
	return &Ledger{conn: c, windowAt: budget.WindowAt, maxReportRows: maxReportRows}
}

// Hold asks for room. With an error, a hold in the answer may or may not have arrived, and the
// caller must settle it at zero.
func (l *Ledger) Hold(ctx context.Context, ask budget.Ask) (budget.Answer, error) {
	keys := l.conn.Keys.Tenant(ask.Tenant)
	overrides := l.lastSeenOverrides(keys, ask.Owners)
	now := l.conn.Now()
	for range maxAsks {
		hold, err := l.newHold(ask, overrides, now)
		if err != nil {
			return budget.Answer{}, err
		}
		sent := time.Now()
		reply, err := l.runHold(ctx, hold, ask, overrides)
		if err == nil && reply.Word() != "granted" && time.Since(sent) > slowAnswer {
			// This may be the answer to a second copy, and the first could still arrive and be granted.
			_, err = l.Settle(ctx, hold, budget.Charge{})
		}
		if err != nil {
			return budget.Answer{Hold: hold}, err
		}
		now = reply.Time(1)
		if overdue := reply.Int(2) > 0; overdue {
			l.expire(ctx, keys, now)
		}
		switch reply.Word() {
		case "granted":
			return budget.Answer{Verdict: budget.Granted, Hold: hold}, nil
		case "short", "wait":
			return denial(hold, reply), nil
		case "settled": // an earlier copy was granted, and has expired
			return budget.Answer{Hold: hold}, errTooSlow
		case "wrong_day":
			l.conn.SetClock(now)
		case "overridden":
			l.remember(overrides, reply.List(3))
		default:
			return budget.Answer{}, reply.Unexpected()
		}
	}
	return budget.Answer{}, errUnsteady
}

func (l *Ledger) newHold(ask budget.Ask, stored []storedOverride, now time.Time) (budget.Hold, error) {
	overrides, err := decodeOverrides(stored)
	if err != nil {
		return budget.Hold{}, err
	}
	window := l.windowAt(now, ask.Policy.Zone)
	return budget.Hold{
		ID:       rand.Text(),
		Tenant:   ask.Tenant,
		Owners:   ask.Owners,
		Window:   window,
		TurnLife: ask.Policy.TurnLife(ask.Payer),
		Model:    ask.Model,
		Agent:    ask.Agent,
		Charge:   ask.Charge,
		Counters: ask.Policy.Counters(ask.Payer, ask.Owners, overrides, window),
	}, overrides.Blocking()
}

func (l *Ledger) runHold(ctx context.Context, hold budget.Hold, ask budget.Ask, overrides []storedOverride) (conn.Reply, error) {
	t := l.conn.Keys.Tenant(hold.Tenant)
	keys := append(make([]string, 0, 7+len(hold.Counters)), t.OpenHolds(), t.Held(), t.Claims(), t.Hold(hold.ID))
	args := append(typeArgs(hold, hold.Charge, l.conn.Now()),
		hold.ID, conn.Encode(hold), hold.Window.Start.UnixMilli(), hold.Window.End.UnixMilli(),
		ask.Lifetime.Milliseconds(), seconds(holdRetention), ask.Waiter, ask.Waited.Milliseconds(), ask.LastTry, len(overrides))
	for _, o := range overrides {
		keys, args = append(keys, o.key), append(args, o.value)
	}
	for i, c := range hold.Counters {
		keys = append(keys, t.Counter(c.Owner, c.Type, hold.Window))
		if need := c.Need(hold.Charge); c.Capped() && need > 0 {
			args = append(args, i+1, need, c.Limit)
		}
	}
	return l.conn.Run(ctx, conn.Call{Script: holdScript, Keys: keys, Args: args, Confirm: true})
}

// typeArgs returns the arguments of counters.lua, with room for a script's own.
func typeArgs(hold budget.Hold, charge budget.Charge, now time.Time) []any {
	args := append(make([]any, 0, 40), len(budget.WindowTypes), counterTTL(hold, budget.TokensPerRequest, now))
	for _, t := range budget.WindowTypes {
		held, charged := hold.Charge.Of(t), charge.Of(t)
		args = append(args, held, charged, charged-held, counterTTL(hold, t, now))
	}
	return args
}

func denial(hold budget.Hold, reply conn.Reply) budget.Answer {
	readUse(hold.Counters, reply.List(3), reply.List(4))
	for i, c := range hold.Counters {
		// A turn makes one call at a time, so another hold of its own is a dead replica's.
		if c.Scope == budget.Request {
			hold.Counters[i].Current, hold.Counters[i].Held = c.Current+c.Held, 0
		}
	}
	if _, short := budget.Refusing(hold.Counters, hold.Charge); short {
		return budget.Answer{Verdict: budget.Short, Hold: hold}
	}
	return budget.Answer{Verdict: budget.Wait, Hold: hold, Blocker: hold.Counters[reply.Int(5)]}
}

func readUse(counters []budget.Counter, totals, held conn.Reply) {
	for i, c := range counters {
		counters[i] = withUse(c, totals.Int(i), held.Int(i))
	}
}

func withUse(c budget.Counter, total, held int64) budget.Counter {
	c.Current, c.Held = max(total-held, 0), held // an operator may have deleted the counter
	return c
}

// counterTTL keeps a counter for a day past its window, for late settles and curious operators.
func counterTTL(hold budget.Hold, t budget.Type, now time.Time) int64 {
	if !t.Windowed() {
		return seconds(hold.TurnLife + time.Minute)
	}
	return seconds(max(hold.Window.ResetsAt(t).Sub(now), 0) + day)
}

func seconds(d time.Duration) int64 { return int64(d / time.Second) }

// blankCounters lists the owners' counters, for work that does not need their limits.
func blankCounters(owners []budget.Owner) []budget.Counter {
	var counters []budget.Counter
	for _, owner := range owners {
		for _, t := range owner.Scope.LedgerTypes() {
			counters = append(counters, budget.Counter{Owner: owner, Type: t})
		}
	}
	return counters
}

func counterKeys(t keyspace.Tenant, counters []budget.Counter, w budget.Window) []string {
	keys := make([]string, len(counters))
	for i, c := range counters {
		keys[i] = t.Counter(c.Owner, c.Type, w)
	}
	return keys
}

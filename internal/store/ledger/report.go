package ledger

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/store/keyspace"
)

// A day's report has the fields model:agent:key:measure, and its report by user has user:measure.
var (
	measures   = [...]string{"cost", "input", "output", "calls"}
	dimensions = []budget.Dimension{budget.ByModel, budget.ByAgent, budget.ByKey}
)

func measuresOf(c *budget.Charge) [len(measures)]*int64 {
	return [...]*int64{(*int64)(&c.Cost), &c.InputTokens, &c.OutputTokens, &c.Calls}
}

// appendReportFields adds settle.lua's arguments for the report.
func appendReportFields(args []any, hold budget.Hold, charge budget.Charge) []any {
	if hold.Tenant == "" {
		return args
	}
	var key, user string
	for _, owner := range hold.Owners {
		switch owner.Scope {
		case budget.Key:
			key = keyspace.Escape(owner.ID)
		case budget.User:
			user = keyspace.Escape(owner.ID)
		default:
		}
	}
	row := keyspace.Escape(hold.Model) + ":" + keyspace.Escape(hold.Agent) + ":" + key
	held, charged := measuresOf(&hold.Charge), measuresOf(&charge)
	for i, measure := range measures {
		args = append(args, 1, row+":"+measure, *held[i], *charged[i])
		if user != "" {
			args = append(args, 2, user+":"+measure, *held[i], *charged[i])
		}
	}
	return args
}

// Report returns the tenant's last days, oldest first, and their spend by day and name. Calls that
// had no agent, key or user are under the empty name.
func (l *Ledger) Report(ctx context.Context, account budget.Account, days int, by budget.Dimension) ([]string, []budget.Spend, error) {
	t, now := l.conn.Keys.Tenant(account.Tenant), l.conn.Now()
	l.expire(ctx, t, now)
	dates := l.windowAt(now, account.Policy.Zone).LastDays(days)
	var rows []budget.Spend
	for _, date := range dates {
		groups := map[string]*budget.Charge{"": {}}
		add := func(name, measure string, amount int64) {
			if groups[name] == nil {
				groups[name] = new(budget.Charge)
			}
			if i := slices.Index(measures[:], measure); i >= 0 {
				*measuresOf(groups[name])[i] += amount
			}
		}
		if by == budget.ByUser { // read first, so that a settle in between cannot make the rest negative
			err := l.scanReport(ctx, t.UserUsage(date), func(parts []string, measure string, amount int64) {
				add(keyspace.Unescape(parts[0]), measure, amount)
				add("", measure, -amount)
			})
			if err != nil {
				return nil, nil, err
			}
		}
		err := l.scanReport(ctx, t.Usage(date), func(parts []string, measure string, amount int64) {
			name := ""
			if i := slices.Index(dimensions, by); i >= 0 && i < len(parts) {
				name = keyspace.Unescape(parts[i])
			}
			add(name, measure, amount)
		})
		if err != nil {
			return nil, nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(groups)) {
			if *groups[name] != (budget.Charge{}) {
				rows = append(rows, budget.Spend{Day: date, Name: name, Charge: *groups[name]})
			}
		}
	}
	return dates, rows, nil
}

// scanReport reads in pages, since a day can have a row for each of a million users.
func (l *Ledger) scanReport(ctx context.Context, key string, visit func(parts []string, measure string, amount int64)) error {
	seen := map[string]bool{} // HSCAN may repeat a field
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		var page []string
		err := l.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) (err error) {
			page, cursor, err = r.HScan(ctx, key, cursor, "", 1000).Result()
			return err
		})
		if err != nil {
			return err
		}
		for pair := range slices.Chunk(page, 2) {
			parts := strings.Split(pair[0], ":")
			if amount, err := strconv.ParseInt(pair[1], 10, 64); err == nil && !seen[pair[0]] {
				seen[pair[0]] = true
				visit(parts, parts[len(parts)-1], amount)
			}
		}
	}
	return ctx.Err()
}

// ForgetUser takes a user's ID out of the reports. The totals stay: the spend joins that of calls
// with no user.
func (l *Ledger) ForgetUser(ctx context.Context, account budget.Account, user string) error {
	t := l.conn.Keys.Tenant(account.Tenant)
	var fields []string
	for _, measure := range measures {
		fields = append(fields, keyspace.Escape(user)+":"+measure)
	}
	// A day on either side covers a change of time zone.
	dates := l.windowAt(l.conn.Now().Add(day), account.Policy.Zone).LastDays(budget.ReportDays + 4)
	return l.conn.Pipeline(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
		for _, date := range dates {
			pipe.HDel(ctx, t.UserUsage(date), fields...)
		}
	})
}

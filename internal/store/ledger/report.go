package ledger

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/store/keyspace"
)

const (
	reportPage    = 500 // fields
	reportBatch   = 16  // days in a round trip
	maxReportRows = 250_000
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
		return append(args, "", "")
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
	args = append(args, keyspace.Escape(hold.Model)+":"+keyspace.Escape(hold.Agent)+":"+key, user)
	held, charged := measuresOf(&hold.Charge), measuresOf(&charge)
	for i, measure := range measures {
		args = append(args, measure, *held[i], *charged[i])
	}
	return args
}

// Report returns the tenant's last days, oldest first, and their spend by day and name. Calls that
// had no agent, key or user are under the empty name.
func (l *Ledger) Report(ctx context.Context, account budget.Account, days int, by budget.Dimension) ([]string, []budget.Spend, error) {
	// Reading the status brings in overdue holds, and learns the day from Redis's clock.
	account.Owners = []budget.Owner{{Scope: budget.Tenant}}
	if _, err := l.Status(ctx, account, budget.Payer{}); err != nil {
		return nil, nil, err
	}
	t := l.conn.Keys.Tenant(account.Tenant)
	dates := l.windowAt(l.conn.Now(), account.Policy.Zone).LastDays(days)
	spend := sums{}
	if by == budget.ByUser { // read first, so that a settle in between cannot make the rest negative
		err := l.scanReports(ctx, dates, t.UserUsage, func(date string, field []string, amount int64) {
			spend.add(row{date, keyspace.Unescape(field[0])}, field, amount)
			spend.add(row{date, ""}, field, -amount)
		})
		if err != nil {
			return nil, nil, err
		}
	}
	part := slices.Index(dimensions, by)
	err := l.scanReports(ctx, dates, t.Usage, func(date string, field []string, amount int64) {
		name := ""
		if part >= 0 && part < len(field) {
			name = keyspace.Unescape(field[part])
		}
		spend.add(row{date, name}, field, amount)
	})
	if err != nil {
		return nil, nil, err
	}
	return dates, spend.sorted(), nil
}

type (
	row  struct{ date, name string }
	sums map[row]budget.Charge
)

func (s sums) add(r row, field []string, amount int64) {
	if i := slices.Index(measures[:], field[len(field)-1]); i >= 0 {
		charge := s[r]
		*measuresOf(&charge)[i] += amount
		s[r] = charge
	}
}

func (s sums) sorted() []budget.Spend {
	var rows []budget.Spend
	for r, charge := range s {
		if charge != (budget.Charge{}) {
			rows = append(rows, budget.Spend{Day: r.date, Name: r.name, Charge: charge})
		}
	}
	slices.SortFunc(rows, func(a, b budget.Spend) int { return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Name, b.Name)) })
	return rows
}

// scanReports visits every field of the dates' hashes. It reads in pages, so that a day with many
// users keeps no hold waiting.
func (l *Ledger) scanReports(ctx context.Context, dates []string, key func(date string) string, visit func(date string, field []string, amount int64)) error {
	dates, err := l.daysWithSpend(ctx, dates, key)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(dates, reportBatch) {
		cursors, seen := map[string]uint64{}, map[row]bool{} // HSCAN may repeat a field
		for len(batch) > 0 && ctx.Err() == nil {
			pages := make([]*redis.ScanCmd, len(batch))
			err := l.conn.Pipeline(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
				for i, date := range batch {
					pages[i] = pipe.HScan(ctx, key(date), cursors[date], "", reportPage)
				}
			})
			if err != nil {
				return err
			}
			for i, date := range batch {
				var page []string
				page, cursors[date] = pages[i].Val()
				for pair := range slices.Chunk(page, 2) {
					if amount, err := strconv.ParseInt(pair[1], 10, 64); err == nil && !seen[row{date, pair[0]}] {
						seen[row{date, pair[0]}] = true
						visit(date, strings.Split(pair[0], ":"), amount)
					}
				}
			}
			batch = slices.DeleteFunc(batch, func(date string) bool { return cursors[date] == 0 })
		}
	}
	return ctx.Err()
}

// daysWithSpend leaves out the empty days, and refuses a report that is too large to build in memory.
func (l *Ledger) daysWithSpend(ctx context.Context, dates []string, key func(date string) string) ([]string, error) {
	sizes := make([]*redis.IntCmd, len(dates))
	err := l.conn.Pipeline(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
		for i, date := range dates {
			sizes[i] = pipe.HLen(ctx, key(date))
		}
	})
	if err != nil {
		return nil, err
	}
	var used []string
	var fields int64
	for i, size := range sizes {
		if fields += size.Val(); size.Val() > 0 {
			used = append(used, dates[i])
		}
	}
	if rows := fields / int64(len(measures)); rows > l.maxReportRows {
		return nil, fault.Invalid("the report would read about %d rows, and the most is %d; ask for fewer days", rows, l.maxReportRows)
	}
	return used, nil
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

package ledger

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/store/keyspace"
	"github.com/bursar/bursar/test/redistest"
)

func TestTheLedgerAgreesWithAPlainModel(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) *redistest.Server{"real": redistest.Shared, "embedded": redistest.Embedded} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			if name == "real" {
				server.NeedReal(t)
			}
			c, runs, seen := connect(t, server), 0, map[string]int{}
			rapid.Check(t, func(rt *rapid.T) {
				runs++
				m := newMachine(rt, New(c), server.Client(), "a{b}:"+strconv.Itoa(runs), seen)
				rt.Repeat(map[string]func(*rapid.T){
					"": m.compare, "hold": m.hold, "hold more": m.hold, "settle": m.settle, "lose": m.lose, "copy": m.deliverCopy,
					"deadline": m.passDeadline, "midnight": m.passMidnight, "status": m.status, "report": m.report,
				})
				m.report(rt)
				for _, key := range server.Keys(t, string(m.keys)+"*") {
					require.NotEqual(rt, time.Duration(-1), m.redis.PTTL(rt.Context(), key).Val(), "%s has no TTL", key)
					require.NoError(rt, m.redis.Del(rt.Context(), key).Err())
				}
			})
			t.Log(seen)
			require.Len(t, seen, 12, "the runs must meet three verdicts, five answers to a copy and four states at a settle")
		})
	}
}

var (
	days       = []string{"2031-01-30", "2031-01-31", "2031-02-01", "2031-02-02"}
	stateNames = [...]string{"in transit", "open", "expired", "settled"}
	// The large scale shows where Lua would round a number or write it with an exponent.
	scales = rapid.SampledFrom([]int64{1, 1_000_000_000_001})
)

// machine does each step to the ledger and to the plain model.
type machine struct {
	plain
	ledger *Ledger
	redis  redis.UniversalClient
	tenant string
	keys   keyspace.Tenant
	policy budget.Policy
	scale  int64
	today  int
	seen   map[string]int
}

func newMachine(t *rapid.T, l *Ledger, client redis.UniversalClient, tenant string, seen map[string]int) *machine {
	m := &machine{ledger: l, redis: client, tenant: tenant, keys: l.conn.Keys.Tenant(tenant), scale: scales.Draw(t, "scale"), seen: seen}
	began := time.Now()
	l.windowAt = func(time.Time, *time.Location) budget.Window {
		return budget.Window{Day: days[m.today], Start: began.Add(-time.Hour), End: began.Add(time.Hour), MonthEnd: began.Add(2 * time.Hour)}
	}
	soft := rapid.SampledFrom(budget.Types).Draw(t, "the soft type")
	m.limits = map[budget.Scope]budget.Limits{}
	draw := func(scope budget.Scope) budget.Limits {
		all, hard := budget.Limits{}, budget.Limits{}
		for _, kind := range scope.LedgerTypes() {
			if rapid.IntRange(0, 5).Draw(t, "limited") != 3 {
				continue
			}
			all[kind] = (30 - rapid.Int64Range(0, 30).Draw(t, "limit")) * m.scale
			if kind == budget.CallsPerDay {
				all[kind] /= 6 * m.scale
			}
			if kind != soft {
				hard[kind] = all[kind]
			}
		}
		m.limits[scope] = hard
		return all
	}
	m.policy = budget.Policy{
		WindowMode: budget.Hard, Modes: map[budget.Type]budget.Mode{soft: budget.Soft}, Zone: time.UTC,
		Limits: draw(budget.Tenant).With(draw(budget.Request)), PerKey: draw(budget.Key), PerUser: draw(budget.User), PerSession: draw(budget.Session),
	}
	return m
}

func oneOf(t *rapid.T, label string, names ...string) string {
	return rapid.SampledFrom(names).Draw(t, label)
}

func (m *machine) drawCharge(t *rapid.T) budget.Charge {
	amount := rapid.Map(rapid.Int64Range(0, 12), func(n int64) int64 { return n * m.scale })
	return budget.Charge{Cost: budget.NanoUSD(amount.Draw(t, "cost")), InputTokens: amount.Draw(t, "input"), OutputTokens: amount.Draw(t, "output"), Calls: 1}
}

func (m *machine) drawAsk(t *rapid.T) budget.Ask {
	payer := budget.Payer{
		Tenant: m.tenant, Key: oneOf(t, "key", "", "k:1"), User: oneOf(t, "user", "", "ann", "b}o%b *"),
		Session: oneOf(t, "session", "s", "{s}"), Turn: oneOf(t, "turn", "t1", "t2", "t3"),
	}
	// With one waiter, no claim of another's makes the outcome depend on the clock.
	return budget.Ask{
		Account: budget.Account{Tenant: m.tenant, Policy: &m.policy, Owners: m.policy.Owners(payer)}, Payer: payer,
		Model: oneOf(t, "model", "small", "llama:8b"), Agent: oneOf(t, "agent", "", "helper"), Charge: m.drawCharge(t), Lifetime: time.Hour, Waiter: "w",
	}
}

func (m *machine) drawCall(t *rapid.T) *call {
	if len(m.calls) == 0 {
		t.Skip("no call yet")
	}
	return m.calls[len(m.calls)-1-rapid.IntRange(0, len(m.calls)-1).Draw(t, "calls ago")]
}

func (m *machine) hold(t *rapid.T) {
	ask := m.drawAsk(t)
	answer, err := m.ledger.Hold(t.Context(), ask)
	require.NoError(t, err)
	require.Equal(t, m.judge(ask, days[m.today]), answer.Verdict)
	m.seen["verdict "+strconv.Itoa(int(answer.Verdict))]++
	if answer.Verdict == budget.Wait {
		b := answer.Blocker
		require.Greater(t, b.Current+b.Held+ask.Charge.Of(b.Type), m.limits[b.Scope][b.Type], "the counter to wait for has room")
	}
	m.expire()
	if answer.Verdict == budget.Granted {
		m.calls = append(m.calls, &call{ask: ask, hold: answer.Hold, state: open})
	}
}

// lose makes a hold that Redis has not seen: one that is stalled on its way, or that a failover lost.
func (m *machine) lose(t *rapid.T) {
	ask := m.drawAsk(t)
	hold, err := m.ledger.newHold(ask, nil, time.Now())
	require.NoError(t, err)
	m.calls = append(m.calls, &call{ask: ask, hold: hold})
}

// deliverCopy lets any earlier hold arrive, for the first time or again.
func (m *machine) deliverCopy(t *rapid.T) {
	c := m.drawCall(t)
	hold := c.hold
	if hold.Window.Day != days[m.today] {
		hold.Window.Start = hold.Window.End // its window no longer holds Redis's time
	}
	reply, err := m.ledger.runHold(t.Context(), hold, c.ask, nil)
	require.NoError(t, err)
	got, want := reply.Word(), "denied"
	if got == "short" || got == "wait" {
		got = "denied"
	}
	switch {
	case c.state == open:
		got, want = got+" again", "granted again"
	case c.state != inTransit:
		want = "settled"
	case hold.Window.Day != days[m.today]:
		want = "wrong_day"
	case m.judge(c.ask, hold.Window.Day) == budget.Granted:
		want, c.state = "granted", open
	}
	require.Equal(t, want, got)
	m.seen["copy "+got]++
}

func (m *machine) settle(t *rapid.T) {
	c := m.drawCall(t)
	var charge budget.Charge
	switch outcome := oneOf(t, "outcome", "reported", "estimated", "whole hold", "never sent"); outcome {
	case "reported", "estimated":
		charge = m.drawCharge(t)
		charge.Estimated = outcome == "estimated"
	case "whole hold":
		charge = c.hold.Charge
		charge.Estimated = true
	}
	counters, err := m.ledger.Settle(t.Context(), c.hold, charge)
	require.NoError(t, err)
	m.seen["settle when "+stateNames[c.state]]++
	if c.state != settled {
		c.state, c.charge = settled, charge
	}
	limited := slices.DeleteFunc(slices.Clone(c.hold.Counters), func(c budget.Counter) bool { return !c.Limited() })
	require.Len(t, counters, len(limited))
	for _, got := range counters {
		want := m.use(got.Owner, got.Type, c.hold.Window.Day)
		require.Equal(t, []int64{want.Current, want.Held}, []int64{got.Current, got.Held}, "%v %s", got.Owner, got.Type)
	}
}

func (m *machine) passDeadline(t *rapid.T) {
	c := m.drawCall(t)
	require.NoError(t, m.redis.ZAddXX(t.Context(), m.keys.OpenHolds(), redis.Z{Score: 1, Member: c.hold.ID}).Err())
	c.overdue = c.state == open
}

func (m *machine) passMidnight(t *rapid.T) {
	if m.today == len(days)-1 {
		t.Skip("the last day")
	}
	m.today++
}

func (m *machine) status(t *rapid.T) {
	ask := m.drawAsk(t)
	counters, err := m.ledger.Status(t.Context(), ask.Account, ask.Payer)
	require.NoError(t, err)
	m.expire()
	for _, c := range counters {
		if c.Type.Windowed() {
			require.Equal(t, m.use(c.Owner, c.Type, days[m.today]), use{c.Current, c.Held, c.Estimated}, "%v %s", c.Owner, c.Type)
		}
	}
}

func (m *machine) report(t *rapid.T) {
	by := budget.Dimension(oneOf(t, "by", "user", "model", "agent", "key", ""))
	_, rows, err := m.ledger.Report(t.Context(), budget.Account{Tenant: m.tenant, Policy: &m.policy}, len(days), by)
	require.NoError(t, err)
	m.expire()
	require.Equal(t, m.plain.report(by), rows)
}

// compare reads the keys themselves after every step, as an operator would. The model's amounts are
// sums of charges, so no counter that equals them is negative.
func (m *machine) compare(t *rapid.T) {
	want, keys := map[string]use{}, []string{m.keys.Counter(budget.Owner{Scope: budget.Key, ID: "unused"}, budget.CostPerDay, budget.Window{})}
	for _, c := range m.calls {
		for _, counter := range c.hold.Counters {
			key := m.keys.Counter(counter.Owner, counter.Type, c.hold.Window)
			if _, known := want[key]; !known {
				want[key], keys = m.use(counter.Owner, counter.Type, c.hold.Window.Day), append(keys, key)
			}
		}
	}
	ctx, pipe := t.Context(), m.redis.Pipeline()
	totals, held := pipe.MGet(ctx, keys...), pipe.HGetAll(ctx, m.keys.Held())
	january, february := pipe.HGetAll(ctx, m.keys.Estimated(budget.Window{Day: days[0]})), pipe.HGetAll(ctx, m.keys.Estimated(budget.Window{Day: days[2]}))
	_, err := pipe.Exec(ctx)
	require.NoError(t, err)
	number := func(text string) int64 {
		if text == "" {
			return 0
		}
		n, err := strconv.ParseInt(text, 10, 64)
		require.NoError(t, err)
		return n
	}
	for i, key := range keys {
		total, _ := totals.Val()[i].(string)
		got := use{Held: number(held.Val()[key]), Estimated: number(january.Val()[key]) + number(february.Val()[key])}
		got.Current = number(total) - got.Held
		require.Equal(t, want[key], got, key)
	}
	for key := range held.Val() {
		require.Positive(t, want[key].Held, "%s is left in the hash of held amounts", key)
	}
}

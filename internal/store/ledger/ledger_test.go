package ledger

import (
	"flag"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/store/conn"
	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/redistest"
)

func TestMain(m *testing.M) {
	// These are defaults: the command line is read later.
	for name, value := range map[string]string{"rapid.seed": "4", "rapid.checks": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	redistest.Main(m)
}

func connect(t *testing.T, server *redistest.Server) *conn.Conn {
	settings := server.Config()
	settings.Prefix = redistest.Prefix(t)
	c, err := conn.Open(settings)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// shop is one tenant's ledger under a hard daily cap on cost.
type shop struct {
	*Ledger
	t      *testing.T
	policy budget.Policy
}

func newShop(t *testing.T, server *redistest.Server, limit int64) *shop {
	s := &shop{Ledger: New(connect(t, server)), t: t, policy: budget.DefaultPolicy()}
	s.policy.WindowMode, s.policy.Limits[budget.CostPerDay] = budget.Hard, limit
	return s
}

// frozen returns an embedded Redis whose clock stands still.
func frozen(t *testing.T, at time.Time) *redistest.Server {
	server := redistest.Embedded(t)
	server.Miniredis().SetTime(at)
	return server
}

func (s *shop) ask(user string, cost budget.NanoUSD) budget.Ask {
	payer := budget.Payer{Tenant: "shop", User: user}
	return budget.Ask{
		Account: budget.Account{Tenant: "shop", Policy: &s.policy, Owners: s.policy.Owners(payer)}, Payer: payer,
		Model: "small", Charge: budget.Charge{Cost: cost, Calls: 1}, Lifetime: time.Hour, Waiter: user,
	}
}

func (s *shop) expect(want budget.Verdict, ask budget.Ask) budget.Hold {
	s.t.Helper()
	answer, err := s.Hold(s.t.Context(), ask)
	require.NoError(s.t, err)
	require.Equal(s.t, want, answer.Verdict)
	return answer.Hold
}

func (s *shop) settle(hold budget.Hold, cost budget.NanoUSD) {
	_, err := s.Settle(s.t.Context(), hold, budget.Charge{Cost: cost, Calls: 1})
	require.NoError(s.t, err)
}

func (s *shop) spend(user string, cost budget.NanoUSD) {
	s.settle(s.expect(budget.Granted, s.ask(user, cost)), cost)
}

func (s *shop) cost() budget.Counter {
	counters, err := s.Status(s.t.Context(), s.ask("", 0).Account, budget.Payer{})
	require.NoError(s.t, err)
	return counters[0]
}

func (s *shop) use() use {
	c := s.cost()
	return use{c.Current, c.Held, c.Estimated}
}

var noon = time.Now().UTC().AddDate(1, 0, 0).Truncate(day).Add(12 * time.Hour)

func TestTheLargestCapIsKeptToTheLastNanoDollar(t *testing.T) {
	t.Parallel()
	s := newShop(t, redistest.Shared(t), budget.MaxAmount)
	s.spend("ann", budget.MaxAmount-1)
	s.expect(budget.Short, s.ask("ann", 2))
	s.spend("ann", 1)
	s.expect(budget.Short, s.ask("ann", 1))
	require.Equal(t, use{Current: budget.MaxAmount}, s.use())
}

func TestTheOldestWaiterKeepsItsRoomForAsLongAsItAsks(t *testing.T) {
	t.Parallel()
	server := frozen(t, noon)
	s := newShop(t, server, 10)
	first := s.expect(budget.Granted, s.ask("first", 5))
	s.expect(budget.Wait, s.ask("large", 9))
	s.expect(budget.Wait, s.ask("small", 2))
	s.settle(first, 0)
	s.expect(budget.Wait, s.ask("small", 2))
	s.expect(budget.Granted, s.ask("tiny", 1))

	server.Miniredis().SetTime(noon.Add(time.Second))
	s.expect(budget.Granted, s.ask("small", 2))
}

func TestAWaiterThatGivesUpOrIsRefusedKeepsNoRoom(t *testing.T) {
	t.Parallel()
	s := newShop(t, frozen(t, noon), 10)
	first, large := s.expect(budget.Granted, s.ask("first", 5)), s.ask("large", 9)
	s.expect(budget.Wait, large)
	large.LastTry = true
	s.expect(budget.Wait, large)
	s.settle(s.expect(budget.Granted, s.ask("small", 2)), 0)

	s.expect(budget.Wait, s.ask("large", 9))
	s.settle(first, 5)
	s.expect(budget.Short, s.ask("large", 9))
	s.expect(budget.Granted, s.ask("small", 2))
}

func TestOneUsersWaitDelaysNoOther(t *testing.T) {
	t.Parallel()
	s := newShop(t, frozen(t, noon), 12)
	s.policy.PerUser = budget.Limits{budget.CostPerDay: 10}
	s.expect(budget.Granted, s.ask("ann", 6))
	s.expect(budget.Wait, s.ask("ann", 7))
	s.expect(budget.Granted, s.ask("bob", 6))
}

func TestTheDayIsTheOneOnRedissClock(t *testing.T) {
	t.Parallel()
	s := newShop(t, frozen(t, noon), 10)
	dates, _, err := s.Report(t.Context(), s.ask("", 0).Account, 1, "")
	require.NoError(t, err)
	require.Equal(t, []string{noon.Format(time.DateOnly)}, dates)

	s = newShop(t, frozen(t, noon), 10)
	require.Equal(t, dates[0], s.expect(budget.Granted, s.ask("ann", 1)).Window.Day)
}

func TestASlowDenialKeepsAStalledCopyFromBeingGranted(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, redistest.Options{Proxy: true})
	s := newShop(t, server, 10)
	first, ask := s.expect(budget.Granted, s.ask("ann", 10)), s.ask("bob", 1)
	s.settle(s.expect(budget.Granted, s.ask("ann", 0)), 0) // both scripts are now loaded
	server.Proxy().Delay(slowAnswer + 10*time.Millisecond)
	denied := s.expect(budget.Wait, ask)
	server.Proxy().Delay(0)
	s.settle(first, 0)

	_, err := s.runHold(t.Context(), denied, ask, nil)
	require.NoError(t, err)
	require.Equal(t, use{}, s.use())
}

func TestASettleAfterAnOperatorDeletedTheCounterLeavesZeroWithATTL(t *testing.T) {
	t.Parallel()
	server := redistest.Shared(t)
	s := newShop(t, server, 10)
	hold := s.expect(budget.Granted, s.ask("", 10))
	key := s.conn.Keys.Tenant("shop").Counter(budget.Owner{Scope: budget.Tenant}, budget.CostPerDay, hold.Window)
	require.EqualValues(t, 1, server.Client().Del(t.Context(), key).Val())
	s.settle(hold, 3)
	require.Equal(t, "0", server.Client().Get(t.Context(), key).Val())
	require.Greater(t, server.Client().TTL(t.Context(), key).Val(), day-time.Hour)
}

func TestAnOverrideOrABlockReachesAnotherReplicaWithItsNextHold(t *testing.T) {
	t.Parallel()
	s := newShop(t, redistest.Shared(t), 100)
	admin, ann := New(s.conn), budget.Owner{Scope: budget.User, ID: "ann"}
	s.spend("ann", 5)
	require.NoError(t, admin.SetOverride(t.Context(), "shop", ann, budget.Override{Limits: budget.Limits{budget.CostPerDay: 6}}))
	s.expect(budget.Short, s.ask("ann", 2))
	s.spend("bob", 7)

	require.NoError(t, admin.SetOverride(t.Context(), "shop", ann, budget.Override{Blocked: true}))
	_, err := s.Hold(t.Context(), s.ask("ann", 1))
	require.True(t, fault.Is(err, api.CodeBlocked), err)

	require.NoError(t, admin.DeleteOverride(t.Context(), "shop", ann))
	s.spend("ann", 2)
}

func TestARefundComesOffEstimatesOnceAndLeavesOpenHoldsAlone(t *testing.T) {
	t.Parallel()
	s := newShop(t, redistest.Shared(t), 100)
	s.spend("ann", 10)
	s.expect(budget.Granted, s.ask("ann", 30))
	abandoned := s.ask("ann", 20)
	abandoned.Lifetime = -time.Second
	s.expect(budget.Granted, abandoned)
	require.Equal(t, use{Current: 30, Held: 30, Estimated: 20}, s.use())

	refund := func(id string, amount int64) bool {
		done, err := s.Adjust(t.Context(), abandoned.Account, s.cost(), -amount, id)
		require.NoError(t, err)
		return done
	}
	require.Equal(t, []bool{true, false}, []bool{refund("one", 15), refund("one", 15)})
	require.Equal(t, use{Current: 15, Held: 30, Estimated: 5}, s.use())
	refund("two", 1000)
	require.Equal(t, use{Held: 30}, s.use())
}

func TestALargeDayIsReadInPagesAndATooLargeReportIsRefused(t *testing.T) {
	t.Parallel()
	const users = 3 * reportPage
	server := redistest.Shared(t)
	s := newShop(t, server, 100)
	fields := map[string]string{}
	for i := range users {
		fields[strconv.Itoa(i)+":calls"] = "1"
	}
	t0, today := s.conn.Keys.Tenant("shop"), s.windowAt(time.Now(), time.UTC).Day
	require.NoError(t, server.Client().HSet(t.Context(), t0.UserUsage(today), fields).Err())
	require.NoError(t, server.Client().HSet(t.Context(), t0.Usage(today), "small:::calls", users).Err())

	_, rows, err := s.Report(t.Context(), s.ask("", 0).Account, budget.ReportDays, budget.ByUser)
	require.NoError(t, err)
	require.Len(t, rows, users)

	s.maxReportRows = 100
	_, _, err = s.Report(t.Context(), s.ask("", 0).Account, budget.ReportDays, budget.ByUser)
	require.ErrorContains(t, err, "ask for fewer days")
}

func TestAForgottenUsersSpendStaysInTheReportWithoutTheName(t *testing.T) {
	t.Parallel()
	s := newShop(t, frozen(t, noon), 100)
	s.spend("ann", 3)
	s.spend("bob", 4)
	account, date := s.ask("", 0).Account, noon.Format(time.DateOnly)
	require.NoError(t, s.ForgetUser(t.Context(), account, "ann"))
	_, rows, err := s.Report(t.Context(), account, 1, budget.ByUser)
	require.NoError(t, err)
	require.Equal(t, []budget.Spend{
		{Day: date, Charge: budget.Charge{Cost: 3, Calls: 1}}, {Day: date, Name: "bob", Charge: budget.Charge{Cost: 4, Calls: 1}},
	}, rows)
}

func TestAnAlertBelongsToTheFirstTokenHoweverOftenItAsks(t *testing.T) {
	t.Parallel()
	s := newShop(t, redistest.Shared(t), 100)
	hold := s.expect(budget.Granted, s.ask("", 1))
	claim := func(percent int, token string) bool {
		ours, err := s.ClaimAlert(t.Context(), "shop", hold.Counters[0], hold.Window, percent, token)
		require.NoError(t, err)
		return ours
	}
	require.Equal(t, []bool{true, false, true, true}, []bool{claim(50, "a"), claim(50, "b"), claim(50, "a"), claim(80, "b")})
}

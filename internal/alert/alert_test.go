package alert

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/meter"
)

// claimFunc scripts the answers to claims. The tests in test/integration/budgets use Redis.
type claimFunc func(token string) (bool, error)

func (f claimFunc) ClaimAlert(_ context.Context, _ string, _ budget.Counter, _ budget.Window, _ int, token string) (bool, error) {
	return f(token)
}

func granted(string) (bool, error) { return true, nil }

func start(url string, claims claimFunc) (*Announcer, *observer.ObservedLogs) {
	core, logs := observer.New(zap.InfoLevel)
	return New(Options{Thresholds: []int{50, 100, 1000}, URL: url}, claims, zap.New(core)), logs
}

func used(user string, current, limit int64) meter.Settlement {
	return meter.Settlement{Counters: []budget.Counter{{Owner: budget.Owner{Scope: budget.User, ID: user}, Type: budget.CostPerDay, Limit: limit, Current: current}}}
}

func TestAThresholdIsReachedAtItsExactShare(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ current, limit, alerts int64 }{
		{3, 7, 0}, {4, 7, 1}, {6, 7, 1}, {7, 7, 2}, {70, 7, 3}, {0, 0, 0}, {1, 0, 3}, {9, budget.Unlimited, 0}, {budget.MaxAmount, budget.MaxAmount, 2},
	} {
		a, logs := start("", granted)
		a.Settled(t.Context(), used("ann", c.current, c.limit))
		a.Close(t.Context())
		require.EqualValues(t, c.alerts, logs.Len(), c)
	}
}

func TestAStalledRedisBlocksNoCallAndMemoryStaysBounded(t *testing.T) {
	t.Parallel()
	resume := make(chan struct{})
	a, _ := start("", func(string) (bool, error) {
		<-resume
		return false, nil
	})
	for i := range 2 * queueSize {
		a.Settled(t.Context(), used(strconv.Itoa(i), 1, 1))
	}
	require.Zero(t, a.handled.get(crossing{counter: used(strconv.Itoa(2*queueSize-1), 1, 1).Counters[0]}.id()), "what found no room must come up again")
	close(resume)
	a.Close(t.Context())
	a.Settled(t.Context(), used("late", 1, 1))

	var r recent[int]
	r.set(-1, 7)
	for i := range 4 * generation {
		r.set(i, r.get(-1))
	}
	require.Equal(t, []int{7, 0}, []int{r.get(-1), r.get(0)})
	require.LessOrEqual(t, len(r.young)+len(r.old), 2*generation)
}

func TestAFailedClaimIsRetriedWithItsTokenAndThenLeftToTheNextCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tokens []string
		a, logs := start("", func(token string) (bool, error) {
			if tokens = append(tokens, token); len(tokens) <= claimAttempts {
				return false, errors.New("away")
			}
			return true, nil
		})
		a.Settled(t.Context(), used("ann", 1, 2))
		time.Sleep(time.Minute) // on the fake clock
		synctest.Wait()
		require.Equal(t, []string{tokens[0], tokens[0], tokens[0]}, tokens)
		require.Zero(t, logs.FilterMessage("budget alert").Len())
		a.Settled(t.Context(), used("ann", 1, 2))
		a.Close(t.Context())
		require.Equal(t, 1, logs.FilterMessage("budget alert").Len())
	})
}

func TestADeliveryIsRetriedOnlyWhereThatCanHelpAndFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	for _, statuses := range [][]int{{204}, {503, 429, 200}, {400}, {307}, {500, 500, 500, 500}} {
		t.Run(fmt.Sprint(statuses), func(t *testing.T) {
			t.Parallel()
			ids := make(chan string, 16)
			receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				ids <- r.Header.Get("X-Bursar-Alert-Id")
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(statuses[min(len(ids), len(statuses))-1])
			}))
			defer receiver.Close()
			a, logs := start(receiver.URL, granted)
			a.Settled(t.Context(), used("ann", 1, 2))
			a.Close(t.Context())

			require.Len(t, ids, len(statuses))
			for first := <-ids; len(ids) > 0; {
				require.Equal(t, first, <-ids)
			}
			require.Equal(t, statuses[len(statuses)-1] >= 300, logs.FilterMessageSnippet("not delivered").Len() == 1)
		})
	}
}

func TestCloseGivesUpOnASilentReceiverAndKeepsItsURLOutOfTheLog(t *testing.T) {
	t.Parallel()
	ctx, giveUp := context.WithCancel(t.Context())
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		giveUp()
		<-r.Context().Done()
	}))
	defer receiver.Close()
	a, logs := start(receiver.URL+"/made-up-secret", granted)
	a.Settled(t.Context(), used("ann", 1, 2))
	a.Close(ctx)
	failures := logs.FilterMessageSnippet("not delivered").All()
	require.Len(t, failures, 1)
	require.Equal(t, "context canceled", failures[0].ContextMap()["error"])
}

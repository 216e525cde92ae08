package line

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// woken reports whether a Wait that polls each second ends within d, on the test's fake clock.
func woken(p *Place[string], d time.Duration, early <-chan struct{}) bool {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	return p.Wait(ctx, time.Second, early) == nil
}

func TestOnlyTheFirstInEachLinePolls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines Lines[string]
		first, second, other := lines.Join("a"), lines.Join("a"), lines.Join("b")
		require.Equal(t, []int{0, 1, 0}, []int{first.Ahead, second.Ahead, other.Ahead})
		require.False(t, woken(first, time.Millisecond, nil))
		require.True(t, woken(first, time.Minute, nil))
		require.True(t, woken(other, time.Minute, nil))
		require.False(t, woken(second, time.Minute, nil))
	})
}

func TestAWakeOrASignalReachesOnlyTheFirstAndIsKeptUntilItWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines Lines[string]
		lines.Wake("a") // nobody is there
		first, second := lines.Join("a"), lines.Join("a")
		lines.Wake("a")
		lines.Wake("a")
		require.False(t, woken(second, time.Millisecond, nil))
		require.True(t, woken(first, time.Millisecond, nil))
		require.False(t, woken(first, time.Millisecond, nil))

		early := make(chan struct{})
		close(early)
		require.True(t, woken(first, time.Millisecond, early))
		require.False(t, woken(second, time.Millisecond, early))
	})
}

func TestWaitersAreServedInOrderWhoeverLeavesAndNothingIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines Lines[string]
		var served []int
		var waiters sync.WaitGroup
		for i := range 6 {
			place := lines.Join("a")
			waiters.Go(func() {
				defer place.Leave()
				if i != 2 && i != 3 && woken(place, time.Minute, nil) {
					served = append(served, i)
				}
			})
		}
		waiters.Wait()
		require.Equal(t, []int{0, 1, 4, 5}, served)
		require.Empty(t, lines.lines)
	})
}

func TestAWaitEndsWithItsContextsCause(t *testing.T) {
	t.Parallel()
	var lines Lines[string]
	cause := errors.New("too long")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	require.ErrorIs(t, lines.Join("a").Wait(ctx, time.Hour, nil), cause)
}

func TestAFailureEndsTheWaitOfAllInTheLine(t *testing.T) {
	t.Parallel()
	var lines Lines[string]
	first, second, third := lines.Join("k"), lines.Join("k"), lines.Join("k")
	first.FailAll(io.EOF)
	first.Leave()
	require.ErrorIs(t, second.Wait(t.Context(), time.Hour, nil), io.EOF)
	require.ErrorIs(t, third.Wait(t.Context(), time.Hour, nil), io.EOF)
}

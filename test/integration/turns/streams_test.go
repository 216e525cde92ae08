package turns_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	fake "github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func numbered(n int) (chunks []string) {
	for i := range n {
		chunks = append(chunks, fmt.Sprint(i, " "))
	}
	return chunks
}

func read(t *testing.T, stream *rig.Stream, events int) {
	for range events {
		_, ok := stream.Next()
		require.True(t, ok, "the stream ended early: %v", stream)
	}
}

func follow(c rig.Client, lastEventID string) *rig.Stream {
	return c.Header(api.HeaderLastEventID, lastEventID).Stream(http.MethodGet, c.SessionPath()+"/events", nil)
}

func TestADroppedStreamGoesOnElsewhereAndOnlyCancelStopsIt(t *testing.T) {
	t.Parallel()
	gate := fake.NewGate()
	// The lease is so long that only a wake-up, and no renewal, can carry the news.
	r := rig.New(t, rig.Options{Replicas: 2, Settings: `sessions: {lease: 10m}`, Script: fake.Always(fake.Reply{Chunks: numbered(40), After: 20, Gate: gate})})
	first := r.ChatStream("go")
	read(t, first, 10)
	first.Close()

	second := follow(r.On(1), first.Events[9].ID)
	read(t, second, 11)
	for i, event := range slices.Concat(first.Events, second.Events) {
		require.Equal(t, strconv.Itoa(i+1), event.ID)
	}
	require.Empty(t, gate.Hangups)

	require.True(t, r.On(1).Cancel().Cancelled)
	gate.AwaitHangup(t)
	shown := strings.Join(numbered(20), "")
	require.Equal(t, api.ModeCancelled, second.Done().Mode)
	require.Equal(t, shown, first.Text()+second.Text())
	last := r.Transcript()[1]
	require.Equal(t, shown, last.Content)
	require.True(t, last.Incomplete)
	require.False(t, r.Cancel().Cancelled)
}

func TestAFinishedStreamCanBeReadAgainFromAnyEvent(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Replicas: 2})
	r.ChatStream("an earlier turn").Done()
	events := r.ChatStream("one two three").All()
	text := func(events []rig.Event) (lines []string) {
		for _, e := range events {
			lines = append(lines, e.ID+e.Name+e.Data)
		}
		return lines
	}

	require.Equal(t, text(events), text(follow(r.On(1), "").All()))
	for i, event := range events[:len(events)-1] {
		require.Equal(t, text(events[i+1:]), text(follow(r.On(1), event.ID).All()))
	}
	r.Header(api.HeaderLastEventID, events[len(events)-1].ID).Get(r.SessionPath() + "/events").Expect(http.StatusNoContent)

	require.NoError(t, r.Redis.Client().Del(t.Context(), r.Keys("*:events")...).Err())
	gone := r.Header(api.HeaderLastEventID, events[0].ID).Get(r.SessionPath() + "/events")
	require.Equal(t, api.CodeEventsExpired, gone.Failure(http.StatusGone).Code)
}

func TestACutStreamRestartsAndKeepsOnlyTheSecondTry(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Script: fake.Sequence(fake.Reply{Text: "a false start here", After: 2, Cut: true})})
	stream := r.ChatStream("the real answer")
	reply := stream.Done()

	require.Equal(t, []string{"turn", "delta", "delta", "restart", "delta", "delta", "delta", "done"}, stream.Names())
	require.Equal(t, "the real answer", stream.Text())
	require.Equal(t, "the real answer", reply.Answer)
	require.True(t, reply.Usage.Estimated)
	r.RequireLedgerCoversBill()
}

func TestAStreamEndsWithAnErrorEventWhenEveryModelFails(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Script: fake.Always(fake.Reply{Status: 400})})
	stream := r.ChatStream("hello")
	require.Equal(t, api.CodeProviderFailed, rig.Data[api.ErrorResponse](stream.Until(api.EventError)).Error.Code)
	require.Equal(t, stream.Names(), func() []string { again := follow(r.Client, ""); again.All(); return again.Names() }())
}

func TestAStreamSaysWhichLimitRefusedIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `budget: {enforcementMode: hard_cap, maxCallsPerDay: 0}`})
	stream := r.ChatStream("hello")
	require.Equal(t, "CallsPerDay", rig.Data[api.Violation](stream.Until(api.EventWarning)).Type)
	reply := stream.Done()
	require.Equal(t, api.ModeDegraded, reply.Mode)
	require.Equal(t, reply.Answer, stream.Text())
}

func TestKeepAlivesComeWhileQueuedThinkingAndInATool(t *testing.T) {
	t.Parallel()
	const silence = 300 * time.Millisecond // many times the keep-alive
	url := webhook(t, func(w http.ResponseWriter, _ *http.Request, _ string) {
		time.Sleep(silence)
		_, _ = io.WriteString(w, "found")
	})
	gate := fake.NewGate()
	slow := fake.Call("lookup", `{}`)
	slow.Delay = silence
	r := rig.New(t, rig.Options{Settings: withTool(url, "") + "http: {keepAlive: 10ms}", Script: fake.Sequence(fake.Reply{Text: "first", Gate: gate}, slow)})
	r.GoChat("first")
	gate.AwaitArrival(t)
	stream := r.ChatStream("second") // its headers come with the first keep-alive
	gate.Release()

	for _, event := range []string{api.EventTurn, api.EventToolCall, api.EventToolResult} {
		before := stream.Comments
		stream.Until(event)
		require.Greater(t, stream.Comments, before, "before %s", event)
	}
	require.Equal(t, api.ModeTool, stream.Done().Mode)
}

func TestAReaderThatTakesNothingDoesNotBlockTheTurn(t *testing.T) {
	t.Parallel()
	chunks := slices.Repeat([]string{strings.Repeat("x", 64<<10)}, 96) // more than sockets buffer
	r := rig.New(t, rig.Options{Script: fake.Always(fake.Reply{Chunks: chunks, Usage: &fake.Usage{Input: 1, Output: 1}})})
	unread, err := http.Post(r.URL()+"/api/chat", "", strings.NewReader(`{"message":"go","stream":true}`))
	require.NoError(t, err)
	defer unread.Body.Close()
	r.Logs.Await("turn ended")
}

func TestIdleReadersDoNotStarveTurnsOrLeases(t *testing.T) {
	t.Parallel()
	gate := fake.NewGate()
	r := rig.New(t, rig.Options{
		Settings: "redis: {poolSize: 10}\nsessions: {lease: 3s}",
		Script:   fake.Sequence(fake.Reply{Text: "watched by many", After: 1, Gate: gate}),
	})
	r.Redis.NeedReal(t) // the embedded one is too slow for this many at once
	watched := r.Session("watched")
	origin := watched.ChatStream("go")
	origin.Until(api.EventDelta)
	leaseUntil := func() string {
		return r.Redis.Client().HGet(t.Context(), r.Keys("*watched*meta")[0], "leaseUntil").Val()
	}
	var readers []*rig.Stream
	for range 50 {
		readers = append(readers, rig.Together(t, 10, func(int) *rig.Stream { return follow(watched, "") })...)
	}

	before := leaseUntil()
	require.Equal(t, "hello", r.Session("other").Chat("hello").Answer)
	rig.Eventually(t, "the lease is renewed", func() bool { return leaseUntil() != before })
	gate.Release()
	for _, reader := range append(readers, origin) {
		require.Equal(t, "watched by many", reader.Done().Answer)
	}
}

func TestCancelledAndDroppedStreamsAreEachChargedBetweenTheBillAndTheHold(t *testing.T) {
	t.Parallel()
	for _, streamsAll := range []bool{true, false} {
		t.Run(fmt.Sprint("streamsAllItBills ", streamsAll), func(t *testing.T) {
			const streams = 100
			gate := fake.NewGate()
			r := rig.New(t, rig.Options{
				Replicas: 2, Settings: fmt.Sprintf(`models: {small: {streamsAllItBills: %t}}`, streamsAll),
				Script: fake.Always(fake.Reply{Chunks: numbered(60), After: 30, Gate: gate}),
			})
			r.Redis.NeedReal(t) // the embedded one is too slow for this many at once
			client := func(i int) rig.Client { return r.On(i).Session(fmt.Sprint("s", i)) }
			cancelled := func(i int) bool { return i%2 == 0 }
			opened := rig.Together(t, streams, func(i int) *rig.Stream {
				stream := client(i).ChatStream("go")
				read(t, stream, 31)
				return stream
			})
			// Every call is alike, so each has an equal share of what is held and billed.
			hold, billedAtCut := r.Ledger().Held.NanoUSD/streams, r.Provider.Bill().NanoUSD/streams
			for i, stream := range opened {
				if cancelled(i) {
					client(i).On(i + 1).Cancel()
					gate.AwaitHangup(t)
				} else {
					stream.Close()
				}
			}
			gate.Release()
			r.RequireLedgerCoversBill()
			billedWhole := r.Provider.Bill().NanoUSD/(streams/2) - billedAtCut

			var sum int64
			for i := range streams {
				reply := follow(client(i), "").Done()
				charged := rig.NanoUSD(t, reply.Usage.CostUSD)
				sum += charged
				if !cancelled(i) {
					require.Equal(t, billedWhole, charged)
					continue
				}
				require.GreaterOrEqual(t, charged, billedAtCut)
				require.LessOrEqual(t, charged, hold)
				require.Equal(t, streamsAll, charged < hold)
			}
			require.Equal(t, sum, r.SettledLedger().Current.NanoUSD)
			t.Logf("charged %d nano-dollars for a bill of %d, with %d held", sum, r.Provider.Bill().NanoUSD, hold*streams)
		})
	}
}

package sessions_test

import (
	"crypto/rand"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/store/conn"
	"github.com/bursar/bursar/internal/store/sessions"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

const historyTurns = 20 // the default

func TestTurn10000CostsWhatTurn100Does(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, redistest.Options{Proxy: true})
	server.NeedReal(t)
	r := rig.New(t, rig.Options{Redis: server, Settings: "sessions: {lease: 1h}"})
	r.Logs.Await(`"msg":"ready"`) // the start-up checks are over
	costOfTurn := func(n int64) (cost redistest.Stats, inScripts int) {
		fastForward(t, r, n-historyTurns-3)
		for range historyTurns + 2 { // so that the window holds real turns both times
			r.Chat("the same message")
		}
		before := commandsRun(t, server)
		server.Proxy().Reset()
		r.Chat("the same message")
		cost, inScripts = server.Proxy().Stats(), commandsRun(t, server)-before
		require.Equal(t, n, info(r.Client).CommandCount)
		t.Logf("turn %d: %d commands, %d with those in scripts, %d bytes in, %d out", n, cost.Commands, inScripts, cost.BytesIn, cost.BytesOut)
		return cost, inScripts
	}
	early, earlyInScripts := costOfTurn(100)
	late, lateInScripts := costOfTurn(10_000)
	require.Equal(t, early.ByName["EVALSHA"], late.ByName["EVALSHA"])
	require.Equal(t, earlyInScripts, lateInScripts)

	// Each sequence number in the window is two digits longer, and timestamps drop their trailing zeros.
	const digits = 2*(historyTurns+5) + 30
	require.InDelta(t, early.BytesIn, late.BytesIn, digits)
	require.InDelta(t, early.BytesOut, late.BytesOut, digits)
	require.Len(t, r.Transcript(), 20_000)
}

// commandsRun counts the commands on data that Redis has run, in scripts too.
func commandsRun(t *testing.T, server *redistest.Server) (total int) {
	upkeep := regexp.MustCompile(`^(info|ping|hello|client|cluster|command|config|replconf|publish|role)`)
	for _, node := range server.Primaries() {
		stats, err := node.Info(t.Context(), "commandstats").Result()
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`cmdstat_(\S+):calls=(\d+)`).FindAllStringSubmatch(stats, -1) {
			if calls, _ := strconv.Atoi(match[2]); !upkeep.MatchString(match[1]) {
				total += calls
			}
		}
	}
	return total
}

// fastForward takes turns through the store alone, which is much cheaper than through HTTP and a model.
func fastForward(t *testing.T, r *rig.Rig, turns int64) {
	settings := r.Redis.Config()
	settings.Prefix = r.Prefix
	c, err := conn.Open(settings)
	require.NoError(t, err)
	defer c.Close()
	store := sessions.New(c, config.Sessions{TTL: time.Hour, Lease: time.Hour}, nil)
	for done := false; !done; {
		message := session.Message{Message: model.Message{Role: model.User, Content: "filler"}, TurnID: rand.Text()}
		start, err := store.Begin(t.Context(), session.Opening{
			Ref: session.Ref{Tenant: "default", ID: "default"}, Message: message, StorageLimit: budget.Unlimited,
		})
		require.NoError(t, err)
		message.Role, message.Seq = model.Assistant, start.Turn[0].Seq+1
		end := session.Ending{Step: session.Step{FirstSeq: message.Seq, Messages: []session.Message{message}}, Spans: start.Spans.With(append(start.Turn, message), 1)}
		require.NoError(t, store.Finish(t.Context(), start.Lease, end))
		done = start.CommandCount >= turns
	}
}

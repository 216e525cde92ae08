package storm_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
)

// speaker is who talks, and where. Every message, answer and tool result starts with its tag, so
// that one in the wrong session shows.
type speaker struct{ Tenant, User, Session string }

func (w speaker) tag() string { return w.Tenant + " " + w.User + " " + w.Session + " " }

func (w speaker) payer() speaker { return speaker{Tenant: w.Tenant, User: w.User} }

// wish is a user's message: it tells the model what to do.
type wish struct {
	speaker
	Key    string
	Rounds int    // of tool calls
	After  string // the key of a turn that the prompt must hold, or "-"
}

func (w wish) String() string { return fmt.Sprintf("%s%s %d %s", w.tag(), w.Key, w.Rounds, w.After) }

func parseWish(text string) (w wish) {
	_, _ = fmt.Sscan(text, &w.Tenant, &w.User, &w.Session, &w.Key, &w.Rounds, &w.After) // the tag is checked anyway
	return w
}

// order is a tool's arguments. Nonce differs for every call that the model asks for.
type order struct{ Tag, Nonce string }

// toolRun is what the tools' server knows of one call.
type toolRun struct {
	tool, tag, idempotencyKey string
	times                     int
}

// world is what lies outside Bursar: the model and the tools. It keeps its own records.
type world struct {
	*storm
	tools  *httptest.Server
	outage atomic.Bool

	records sync.Mutex
	bills   map[speaker]fakeprovider.Bill // by payer
	runs    map[string]toolRun            // by nonce
}

func newWorld(s *storm) *world {
	w := &world{storm: s, bills: map[speaker]fakeprovider.Bill{}, runs: map[string]toolRun{}}
	w.tools = httptest.NewServer(http.HandlerFunc(w.runTool))
	s.t.Cleanup(w.tools.Close)
	return w
}

func (w *world) answer(r *fakeprovider.Request) fakeprovider.Reply {
	asked, random := parseWish(r.LastUser()), w.random(forCalls, int64(r.N))
	rounds := w.checkPrompt(r, asked)
	reply := fakeprovider.Reply{Delay: millis(random, 5, 60), ChunkDelay: millis(random, 0, 8)}
	if rounds < asked.Rounds && r.MayCallTools() {
		for i := range 1 + random.IntN(2) {
			arguments, _ := json.Marshal(order{asked.tag(), fmt.Sprintf("%d.%d", r.N, i)}) // strings always encode
			reply.ToolCalls = append(reply.ToolCalls, fakeprovider.ToolCall{Name: []string{"pay", "look"}[random.IntN(2)], Arguments: string(arguments)})
		}
	} else {
		// The call's number makes a turn that ran twice give two answers.
		reply.Chunks = []string{asked.tag(), fmt.Sprintf("call %d ", r.N), strings.Repeat("so ", random.IntN(40)), "end"}
	}
	if odds := random.IntN(100); odds < 3 || w.outage.Load() && odds < 60 {
		w.spoil(&reply, random)
	}
	return reply
}

func (w *world) spoil(reply *fakeprovider.Reply, random *rand.Rand) {
	w.count("provider calls spoiled", 1)
	reply.After = random.IntN(4)
	switch random.IntN(6) {
	case 0:
		reply.Status = http.StatusInternalServerError
	case 1:
		reply.Status = http.StatusTooManyRequests
	case 2:
		reply.Hang = true
	case 3:
		reply.Cut = true
	case 4:
		reply.StreamError = true
	default:
		reply.NoUsage = true
	}
}

// checkPrompt returns how many rounds of tools the turn has had. The fake itself rejects a prompt
// whose calls and results do not pair up.
func (w *world) checkPrompt(r *fakeprovider.Request, asked wish) (rounds int) {
	remembered := asked.After == "-"
	for _, m := range r.Messages {
		w.checkTag(asked.speaker, m.Content)
		switch {
		case m.Role == "user":
			rounds, remembered = 0, remembered || parseWish(m.Content).Key == asked.After
		case len(m.ToolCalls) > 0:
			rounds++
		}
	}
	if !remembered {
		w.complain("forgotten turn", "the prompt for %q lacks the turn before it: %s", asked, r.Body)
	}
	return rounds
}

// checkTag passes Bursar's own words, which have no tag.
func (s *storm) checkTag(owner speaker, text string) {
	for _, tenant := range tenants {
		if strings.HasPrefix(text, tenant+" ") && !strings.HasPrefix(text, owner.tag()) {
			s.complain("mixed sessions", "%v holds %q", owner, text)
		}
	}
}

func (w *world) charge(r *fakeprovider.Request, more fakeprovider.Bill) {
	payer := parseWish(r.LastUser()).payer()
	w.records.Lock()
	defer w.records.Unlock()
	w.bills[payer] = w.bills[payer].Plus(more)
}

func (w *world) runTool(out http.ResponseWriter, r *http.Request) {
	var o order
	if json.NewDecoder(r.Body).Decode(&o) != nil {
		return // the replica died while it sent this
	}
	caller := speaker{r.Header.Get("X-Bursar-Tenant"), r.Header.Get("X-Bursar-User"), r.Header.Get("X-Bursar-Session")}
	w.checkTag(caller, o.Tag)
	now := toolRun{tool: r.URL.Path[1:], tag: o.Tag, idempotencyKey: r.Header.Get(api.HeaderIdempotencyKey)}
	w.count("runs of "+now.tool, 1)

	w.records.Lock()
	before := w.runs[o.Nonce]
	now.times = before.times + 1
	w.runs[o.Nonce] = now
	random := w.random(forCalls, 1<<40+int64(len(w.runs)+now.times))
	w.records.Unlock()

	switch {
	case now.times == 1:
	case now.tool == "pay":
		w.complain("tool ran twice", "%+v", now)
	case now.idempotencyKey != before.idempotencyKey:
		w.complain("tool's key changed", "%+v, then %+v", before, now)
	default:
		w.count("runs of look that were repeats", 1)
	}
	select {
	case <-time.After(millis(random, 0, 80)):
	case <-r.Context().Done():
	}
	switch random.IntN(30) {
	case 0:
		panic(http.ErrAbortHandler) // it took effect, but Bursar cannot know
	case 1:
		out.WriteHeader(http.StatusServiceUnavailable)
	default:
		_, _ = io.WriteString(out, o.Tag+o.Nonce)
	}
}

func millis(random *rand.Rand, least, most int) time.Duration {
	return time.Duration(least+random.IntN(most-least+1)) * time.Millisecond
}

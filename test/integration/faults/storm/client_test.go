package storm_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/rig"
)

const (
	// usersAtOnce share the turns of an era, so that several turns race for the last of each cap.
	usersAtOnce = 6
	turnsPerEra = 36
	// failuresTaken is how many 502s a client retries; a turn that failed after a step repeats its own.
	failuresTaken = 4
)

// turn is one message, as its client saw it.
type turn struct {
	wish
	sent, ended time.Time
	reply       *api.ChatResponse // nil unless it was acknowledged
	failure     api.Code
	attempts    []string
}

// client sends one turn after another, and retries each on any replica until it has an outcome.
type client struct {
	*storm
	id   int
	last map[speaker]string // the key of the last turn that a model answered, in this era's own sessions
}

func newClient(s *storm, id int) *client { return &client{storm: s, id: id} }

func (c *client) run() {
	for era := int64(-1); !c.calm.Load(); c.ended.Add(1) {
		n := c.started.Add(1)
		if n/turnsPerEra != era {
			era, c.last = n/turnsPerEra, map[speaker]string{}
		}
		random := c.random(forTurns, n)
		user := random.IntN(usersAtOnce)
		who := speaker{tenants[user%2], userName(era, user/2), ""}
		who.Session = who.User + ":{shared}"
		own := random.IntN(2) == 0
		if own {
			who.Session = fmt.Sprintf("%s:%d", who.User, c.id)
		}
		t := &turn{wish: wish{speaker: who, Key: fmt.Sprint("k", n), Rounds: max(random.IntN(5)-2, 0), After: "-"}}
		if key := c.last[who]; key != "" {
			t.After = key
		}
		c.take(t, random)
		if delete(c.last, who); own && t.reply != nil && (t.reply.Mode == api.ModeDirect || t.reply.Mode == api.ModeTool) {
			c.last[who] = t.Key
		}
		c.mu.Lock()
		c.history = append(c.history, t)
		c.mu.Unlock()
	}
}

func userName(era int64, n int) string { return fmt.Sprintf("u%d.%d", era, n) }

func (c *client) take(t *turn, random *rand.Rand) {
	e := &exchange{client: c, turn: t, random: random, request: api.ChatRequest{Message: t.String(), Stream: random.IntN(2) == 0}}
	switch random.IntN(25) {
	case 0:
		e.request.OnBusy = api.OnBusyInterrupt
	case 1:
		e.request.OnBusy = api.OnBusyReject
	case 2, 3:
		defer c.cancelSoon(t.speaker, random)()
	}
	t.sent = time.Now()
	t.reply, t.failure = e.conclude()
	t.ended = time.Now()
	if len(t.attempts) > 1 {
		c.count("turns retried", 1)
	}
	if t.reply == nil {
		c.count("turns "+string(t.failure), 1)
		return
	}
	c.count("turns "+string(t.reply.Mode), 1)
	if e.request.Stream && e.text != t.reply.Answer {
		c.complain("stream differs", "%q showed %q, but the answer is %q; attempts: %q", t, e.text, t.reply.Answer, t.attempts)
	}
	if random.IntN(10) == 0 { // as if the reply had been lost on its way
		e.request.Stream = false
		if again, failure := e.conclude(); !reflect.DeepEqual(again, t.reply) {
			c.complain("replay differs", "%q was answered %+v, and then %+v %s", t, t.reply, again, failure)
		}
		c.count("turns sent again after their answer", 1)
	}
}

func (c *client) cancelSoon(who speaker, random *rand.Rand) (wait func()) {
	done, via := make(chan struct{}), c.as(who).On(random.IntN(replicas))
	time.AfterFunc(millis(random, 0, 100), func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(context.Background(), lease)
		defer cancel()
		_, _ = via.Try(ctx, http.MethodPost, via.SessionPath()+"/cancel", nil) // any outcome is allowed
	})
	return func() { <-done }
}

// exchange is the attempts at one turn.
type exchange struct {
	*client
	turn    *turn
	random  *rand.Rand
	request api.ChatRequest

	lastEvent string
	text      string // of the stream's current step
}

const noAnswer api.Code = "no_answer"

func (e *exchange) conclude() (*api.ChatResponse, api.Code) {
	failures, deadline := 0, time.Now().Add(2*rig.Patience)
	for n := 0; time.Now().Before(deadline); n++ {
		// A client gives up on a silent replica, and now and then on one that is merely working.
		patience := lease + millis(e.random, 0, 500*(1+min(n, 20)))
		if e.random.IntN(20) == 0 {
			patience = millis(e.random, 1, 80)
		}
		replica := e.random.IntN(replicas)
		reply, code := e.attempt(replica, patience)
		e.turn.attempts = append(e.turn.attempts, fmt.Sprintf("%s [%d] %s event %s", time.Now().Format("04:05.000"), replica, code, e.lastEvent))
		switch code {
		case "", api.CodeInterrupted:
			return reply, code
		case api.CodeProviderFailed, api.CodeBudgetBusy:
			if failures++; failures == failuresTaken {
				return nil, code
			}
		case noAnswer, api.CodeUnavailable, api.CodeDraining, api.CodeSessionBusy:
		default:
			e.complain("unexpected error", "%q got %s", e.turn, code)
			return nil, code
		}
		e.count("attempts "+string(code), 1)
		time.Sleep(millis(e.random, 10, 40*(1+min(n, 10)))) // a client's back-off
	}
	e.complain("stuck turn", "%q has no outcome after %q", e.turn, e.turn.attempts)
	return nil, noAnswer
}

func (e *exchange) attempt(replica int, patience time.Duration) (*api.ChatResponse, api.Code) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if e.request.Stream && e.random.IntN(3) == 0 { // a client that kept nothing of its stream
		e.lastEvent, e.text = "", ""
	}
	via := e.as(e.turn.speaker).On(replica).IdempotencyKey(e.turn.Key).Header(api.HeaderLastEventID, e.lastEvent)
	stream, response, err := via.TryStream(ctx, http.MethodPost, "/api/chat", e.request)
	switch {
	case err != nil:
		return nil, dropped(err)
	case stream != nil:
		defer stream.Close()
		return e.read(stream)
	default:
		return e.decode(response.Body, response.Status == http.StatusOK)
	}
}

func (e *exchange) read(stream *rig.Stream) (*api.ChatResponse, api.Code) {
	if e.lastEvent == "" {
		e.text = ""
	}
	for event, ok := stream.Next(); ok; event, ok = stream.Next() {
		switch event.Name {
		case api.EventDone, api.EventError:
			return e.decode(event.Data, event.Name == api.EventDone)
		case api.EventDelta:
			e.text += rig.Data[api.DeltaEvent](event).Text
		case api.EventRestart:
			e.text = ""
		}
		if event.ID != "" {
			e.lastEvent = event.ID
		}
	}
	return nil, dropped(stream.Err)
}

// dropped tells a broken connection, which is to be expected, from a malformed answer.
func dropped(err error) api.Code {
	if errors.Is(err, rig.ErrOffSpec) {
		return api.Code(err.Error())
	}
	return noAnswer
}

func (e *exchange) decode(body string, acknowledged bool) (*api.ChatResponse, api.Code) {
	var either struct {
		api.ChatResponse
		api.ErrorResponse
	}
	switch err := json.NewDecoder(strings.NewReader(body)).Decode(&either); {
	case err == nil && acknowledged:
		return &either.ChatResponse, ""
	case err == nil && either.Error.Code != "":
		return nil, either.Error.Code
	default:
		return nil, api.Code("unreadable: " + body)
	}
}

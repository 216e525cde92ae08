package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/line"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/telemetry/logs"
	"github.com/bursar/bursar/pkg/api"
)

const (
	// queuePoll is how often the first in a session's queue asks again. It must be well within a claim's life.
	queuePoll = 100 * time.Millisecond
	// followPoll is how often a reader of another replica's turn looks, if nothing wakes it.
	followPoll = 500 * time.Millisecond
)

// opener takes one request from its arrival to the start of its turn, or to the outcome of the turn
// that its Idempotency-Key already has.
type opener struct {
	*Runner
	in      Input
	stream  *Stream
	opening session.Opening
	place   *line.Place[session.Ref]
	wake    signal
	asked   time.Time // when the lease was last asked for
}

func (r *Runner) open(ctx context.Context, in Input, stream *Stream) (session.Outcome, error) {
	ctx, cancel := r.bound(ctx)
	defer cancel(nil)
	o := &opener{Runner: r, in: in, stream: stream, opening: r.opening(in, stream != nil), wake: newSignal()}
	defer r.Sessions.Watch(o.opening.Ref, o.wake.raise)()
	defer o.leaveQueue()

	for arrived := time.Now(); ; o.opening.Waited = time.Since(arrived) {
		o.asked, o.opening.Message.At = time.Now(), now()
		start, err := o.Sessions.Begin(ctx, o.opening)
		if redisAway(err) {
			o.place.FailAll(err)
		}
		if err != nil {
			return session.Outcome{}, err
		}
		switch start.State {
		case session.Begun:
			o.leaveQueue()
			o.turnTo(start.Record)
			return o.newTurn(start, stream).run(ctx)
		case session.Orphaned:
			if start.Key != "" && start.Key == in.IdempotencyKey {
				o.leaveQueue()
				o.catchUp(ctx, start.Record)
				return o.newTurn(start, stream).run(ctx)
			}
			err = o.newTurn(start, nil).closeOrphan(ctx)
		case session.Finished:
			o.catchUp(ctx, start.Record)
			return start.Record.Outcome, nil
		case session.Running:
			o.leaveQueue()
			// Once its reader has been told how the turn ended, a request must not start it afresh.
			if last := o.catchUp(ctx, start.Record); last.Failure != nil {
				return session.Outcome{}, last.Failure
			} else if last.Outcome != nil {
				return *last.Outcome, nil
			}
			err = pause(ctx, followPoll, o.wake)
		case session.Busy:
			err = o.queue(ctx)
		case session.Full:
			return o.refuseStorage(ctx, start.Bytes), nil
		}
		if err != nil {
			return session.Outcome{}, err
		}
	}
}

func (r *Runner) opening(in Input, streamed bool) session.Opening {
	o := session.Opening{
		Ref:          session.Ref{Tenant: in.Payer.Tenant, ID: in.Payer.Session, User: in.Payer.User},
		Message:      session.Message{Message: model.Message{Role: model.User, Content: in.Message, Images: in.Images}, TurnID: rand.Text()},
		Agent:        in.Agent.Name,
		Key:          in.IdempotencyKey,
		Fingerprint:  in.fingerprint(),
		Turns:        in.Agent.turnsNeeded(),
		StorageLimit: r.Book.For(in.Payer.Tenant).StorageCounter(budget.Owner{}).Cap(),
		Streamed:     streamed,
		OnBusy:       cmp.Or(in.OnBusy, r.OnBusy),
		Temporary:    in.Temporary,
	}
	if in.Temporary {
		o.ID = "temporary-" + o.Message.TurnID
	}
	return o
}

func (o *opener) queue(ctx context.Context) error {
	if o.opening.OnBusy == api.OnBusyReject {
		return session.ErrBusy
	}
	if o.place == nil {
		if o.place = o.queues.Join(o.opening.Ref); o.place.Ahead >= o.MaxQueue {
			return fault.New(api.CodeSessionBusy, "the session's queue is full: %d messages are waiting (sessions.maxQueue)", o.place.Ahead)
		}
	}
	return o.place.Wait(ctx, queuePoll, o.wake)
}

func (o *opener) leaveQueue() {
	o.place.Leave()
	o.place = nil
}

// turnTo points the stream at a turn. Any text that its reader has from before that turn is of an
// attempt that was withdrawn.
func (o *opener) turnTo(record session.Record) {
	if s := o.stream; s != nil && s.cursor < record.FirstEvent {
		if s.textShown {
			s.push(session.Event{Type: api.EventRestart})
		}
		s.startAt(record.FirstEvent)
	}
}

// catchUp shows a retry the stored events of its turn, and returns the last if that was among them.
// If they are gone, the retry gets the outcome alone.
func (o *opener) catchUp(ctx context.Context, record session.Record) session.Event {
	if o.stream == nil || record.FirstEvent == 0 {
		return session.Event{}
	}
	o.turnTo(record)
	feed, err := o.relay(ctx, o.opening.Ref, o.stream)
	if err != nil {
		logs.From(ctx).Debug("a turn's events could not be read", zap.Error(err))
	}
	if i := slices.IndexFunc(feed.Events, func(e session.Event) bool { return e.ID == o.stream.cursor }); i >= 0 && o.stream.complete {
		return feed.Events[i]
	}
	return session.Event{}
}

// refuseStorage answers a message that there is no room to store.
func (o *opener) refuseStorage(ctx context.Context, stored int64) session.Outcome {
	counter := o.Book.For(o.opening.Tenant).StorageCounter(budget.Owner{Scope: budget.Session, ID: o.opening.ID})
	counter.Current = stored
	violation := counter.Violation(budget.Refused, int64(len(o.in.Message)))
	o.Meter.Report(ctx, &meter.Refusal{Violation: violation, Payer: o.in.Payer, Counter: counter})
	first := o.in.models()[0]
	return session.Outcome{
		TurnID: o.opening.Message.TurnID, Answer: apology(violation), Mode: api.ModeDegraded, Provider: first.ProviderName,
		Model: first.Name, Violations: budget.Violations{violation}, Refusal: &violation,
	}
}

func pause(ctx context.Context, d time.Duration, early <-chan struct{}) error {
	select {
	case <-time.After(d):
	case <-early:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

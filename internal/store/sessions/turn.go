package sessions

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/store/conn"
)

// Renew extends a lease by term and stores events. A term of 0 leaves the turn for another replica.
func (s *Store) Renew(ctx context.Context, lease session.Lease, term time.Duration, events session.Batch) (session.Standing, error) {
	call := s.leaseCall(renewScript, lease, lease.Token, term.Milliseconds(), events.LastID(), encodeEvents(events))
	return standing(s.conn.Run(ctx, call))
}

// Step stores a step and extends the lease. It is safe to repeat.
func (s *Store) Step(ctx context.Context, lease session.Lease, step session.Step) (session.Standing, error) {
	call := s.leaseCall(stepScript, lease, lease.Token, lease.Term.Milliseconds())
	call.Args, call.Confirm = appendStep(call.Args, step), true
	return standing(s.conn.Run(ctx, call))
}

// Finish ends a turn. It is safe to repeat.
func (s *Store) Finish(ctx context.Context, lease session.Lease, end session.Ending) error {
	record := ""
	if end.Record.Fingerprint != "" {
		record = conn.Encode(end.Record)
	}
	call := s.leaseCall(finishScript, lease, lease.Token, end.Events.LastID(), encodeEvents(end.Events), record, string(end.Spans), end.Withdraw)
	call.Args, call.Confirm = appendStep(call.Args, end.Step), true
	if !lease.Temporary {
		call.Beside = s.markUsed(ctx, lease.Ref)
	}
	_, err := verdict(s.conn.Run(ctx, call))
	return err
}

// Cancel asks the running turn to stop, and returns its ID; "" if none is running.
func (s *Store) Cancel(ctx context.Context, ref session.Ref) (string, error) {
	var turnID string
	err := s.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) (err error) {
		turnID, err = r.HGet(ctx, s.conn.Keys.Session(ref.Tenant, ref.ID).Meta(), "turnId").Result()
		return err
	})
	if err != nil {
		return "", err
	}
	reply, err := verdict(s.conn.Run(ctx, s.call(cancelScript, ref, turnID)))
	if reply.Word() != "cancelled" {
		return "", err
	}
	return turnID, nil
}

// Events returns stored events from about the one after an ID, or for -1 from about the start of
// the last turn. The first few may be older than that.
func (s *Store) Events(ctx context.Context, ref session.Ref, after int64) (session.Feed, error) {
	call := s.call(eventsScript, ref, after)
	call.Confirm = true // a turn's last event acknowledges it
	reply, err := verdict(s.conn.Run(ctx, call))
	if err != nil {
		return session.Feed{}, err
	}
	feed := session.Feed{FirstEvent: reply.Int(1), LastEvent: reply.Int(2), Open: reply.Int(3) == 1, Alive: reply.Int(4) == 1}
	batches, err := conn.DecodeAll[session.Batch](reply.List(5))
	for _, batch := range batches {
		feed.Events = append(feed.Events, batch...)
	}
	return feed, err
}

func appendStep(args []any, step session.Step) []any {
	args = append(args, conn.Encode(step.Progress), step.ContextBlock, step.FirstSeq, len(step.Messages))
	for _, m := range step.Messages {
		args = append(args, conn.Encode(m))
	}
	for _, use := range step.Trace {
		args = append(args, conn.Encode(use))
	}
	return args
}

func encodeEvents(events session.Batch) string {
	if len(events) == 0 {
		return ""
	}
	return conn.Encode(events)
}

func standing(reply conn.Reply, err error) (session.Standing, error) {
	reply, err = verdict(reply, err)
	return session.Standing{Cancelled: reply.Int(1) == 1, Followed: reply.Int(2) == 1}, err
}

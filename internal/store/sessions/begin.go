package sessions

import (
	"context"
	"crypto/rand"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/memory"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/store/conn"
	"github.com/bursar/bursar/internal/store/memories"
)

// Begin tries once to begin a turn, creating its session if need be.
func (s *Store) Begin(ctx context.Context, o session.Opening) (session.Start, error) {
	lease := session.Lease{Ref: o.Ref, Token: rand.Text(), Term: s.term(), Temporary: o.Temporary}
	message := conn.Encode(o.Message)
	recall, recalled := memories.New(s.conn).RecallBeside(ctx, memory.Owner{Tenant: o.Tenant, User: o.User, Session: o.ID})
	begin := func(create bool) (conn.Reply, error) {
		call := s.leaseCall(beginScript, lease, lease.Token, lease.Term.Milliseconds(), create, o.Message.TurnID, o.Key,
			o.Fingerprint, o.Agent, o.Message.Content, message, o.Turns, o.StorageLimit, o.Streamed, string(o.OnBusy), o.Waited.Milliseconds())
		call.Confirm, call.Beside = true, recall
		reply, err := s.conn.Run(ctx, call)
		if err != nil {
			s.abandon(lease, o.Message.TurnID)
		}
		return reply, err
	}
	if o.Temporary && o.User != "" {
		if err := s.indexTemporary(ctx, o.Ref); err != nil {
			return session.Start{}, err
		}
	}
	reply, err := begin(o.Temporary)
	if reply.Word() == "absent" {
		if o.StorageLimit != budget.Unlimited && int64(len(message)) > o.StorageLimit {
			return session.Start{State: session.Full}, nil
		}
		if err := s.index(ctx, o.Ref); err != nil {
			return session.Start{}, err
		}
		reply, err = begin(true)
	}
	switch reply.Word() {
	case "begun", "orphaned":
		start, err := started(lease, o.Message, reply)
		if err == nil {
			start.LongTerm, err = recalled()
		}
		if err != nil {
			s.abandon(lease, o.Message.TurnID)
		}
		return start, err
	case "busy":
		return session.Start{State: session.Busy}, nil
	case "full":
		return session.Start{State: session.Full, Bytes: reply.Int(1)}, nil
	case "running":
		record := session.Record{FirstEvent: reply.Int(2), Outcome: session.Outcome{TurnID: reply.Text(1)}}
		return session.Start{State: session.Running, Record: record}, nil
	case "finished":
		record, err := conn.Decode[session.Record](reply.Text(1))
		if err == nil && record.Fingerprint != o.Fingerprint {
			err = session.ErrKeyReused
		}
		return session.Start{State: session.Finished, Record: record}, err
	}
	if _, err = verdict(reply, err); err == nil {
		err = reply.Unexpected()
	}
	return session.Start{}, err
}

// The meta values of begin.lua's reply.
const (
	atTurnID = iota
	atKey
	atFingerprint
	atFirstEvent
	atFirstSeq
	atStartedAt
	atCounters
	atCancel
	atIncarnation
	atWindow
	atCommandCount
	atRepeatCount
	atBytes
	atLastEvent
)

func started(lease session.Lease, message session.Message, reply conn.Reply) (session.Start, error) {
	now, meta := reply.Time(1), reply.List(2)
	start := session.Start{
		State: session.Begun,
		Record: session.Record{
			Fingerprint: meta.Text(atFingerprint),
			FirstEvent:  meta.Int(atFirstEvent),
			Outcome:     session.Outcome{TurnID: meta.Text(atTurnID)},
		},
		Bytes:        meta.Int(atBytes),
		Lease:        lease,
		Incarnation:  meta.Text(atIncarnation),
		Key:          meta.Text(atKey),
		Spans:        session.Spans(meta.Text(atWindow)),
		Turn:         session.Turn{message},
		Elapsed:      now.Sub(meta.Time(atStartedAt)),
		Memory:       reply.List(5).Map(),
		CommandCount: meta.Int(atCommandCount),
		RepeatCount:  meta.Int(atRepeatCount),
		Cancelled:    meta.Int(atCancel) == 1,
		LastEvent:    meta.Int(atLastEvent),
	}
	history, err := conn.DecodeAll[session.Message](reply.List(3))
	if err != nil {
		return start, err
	}
	start.History = session.Turns(history)
	if reply.Word() == "orphaned" {
		start.State = session.Orphaned
		if start.Turn, err = conn.DecodeAll[session.Message](reply.List(4)); err != nil {
			return start, err
		}
		start.Progress, err = conn.Decode[session.Progress](meta.Text(atCounters))
	}
	for i := range start.Turn {
		start.Turn[i].Seq = meta.Int(atFirstSeq) + int64(i)
	}
	return start, err
}

package sessions

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/store/conn"
)

// pageSize keeps a long transcript from holding Redis up.
const pageSize = 500

var infoFields = []string{
	"incarnation", "owner", "agent", "lastInput", "commandCount", "repeatCount", "contextBlock", "bytes",
	"createdAt", "lastUsedAt", "leaseUntil", "requestCounters", "turnStartedAt", "turnEndedAt",
}

// Info describes a session. Reading creates nothing, and does not count as use.
func (s *Store) Info(ctx context.Context, ref session.Ref) (session.Info, error) {
	infos, err := s.infos(ctx, ref, []string{ref.ID})
	if err != nil {
		return session.Info{}, err
	}
	if len(infos) == 0 {
		return session.Info{}, session.ErrNotFound
	}
	return infos[0], nil
}

// Incarnation tells a session from a deleted one with the same ID; "" if there is none.
func (s *Store) Incarnation(ctx context.Context, ref session.Ref) (incarnation string, err error) {
	err = s.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) (err error) {
		incarnation, err = r.HGet(ctx, s.conn.Keys.Session(ref.Tenant, ref.ID).Meta(), "incarnation").Result()
		return err
	})
	return incarnation, err
}

// infos describes those of the sessions that exist and that asker may see.
func (s *Store) infos(ctx context.Context, asker session.Ref, ids []string) ([]session.Info, error) {
	cmds := make([]*redis.SliceCmd, len(ids))
	err := s.conn.Pipeline(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
		for i, id := range ids {
			cmds[i] = pipe.HMGet(ctx, s.conn.Keys.Session(asker.Tenant, id).Meta(), infoFields...)
		}
	})
	if err != nil {
		return nil, err
	}
	now := s.conn.Now()
	infos := make([]session.Info, 0, len(ids))
	for i, cmd := range cmds {
		meta := conn.Reply(cmd.Val())
		if meta.Text(0) == "" || meta.Text(1) != asker.User && !asker.AnyUser {
			continue
		}
		info := session.Info{
			ID: ids[i], User: meta.Text(1), Agent: meta.Text(2), LastInput: meta.Text(3), CommandCount: meta.Int(4),
			RepeatCount: meta.Int(5), ContextBlock: meta.Text(6), Bytes: meta.Int(7), CreatedAt: meta.Time(8),
			LastUsedAt: meta.Time(9), Running: meta.Time(10).After(now),
		}
		if info.Progress, err = conn.Decode[session.Progress](meta.Text(11)); err != nil {
			return nil, err
		}
		if startedAt, endedAt := meta.Time(12), meta.Time(13); meta.Int(10) != 0 {
			info.Elapsed = max(now.Sub(startedAt), 0)
		} else if endedAt.After(startedAt) {
			info.Elapsed = endedAt.Sub(startedAt)
		}
		infos = append(infos, info)
	}
	return infos, nil
}

// Transcript returns messages in order.
func (s *Store) Transcript(ctx context.Context, ref session.Ref, r session.Range) ([]session.Message, error) {
	return readEntries(ctx, s, ref, "transcript", r, func(m *session.Message) *int64 { return &m.Seq })
}

// Trace returns tool calls in order.
func (s *Store) Trace(ctx context.Context, ref session.Ref, r session.Range) ([]session.ToolUse, error) {
	return readEntries(ctx, s, ref, "trace", r, func(u *session.ToolUse) *int64 { return &u.Seq })
}

func readEntries[T any](ctx context.Context, s *Store, ref session.Ref, part string, r session.Range, seqOf func(*T) *int64) ([]T, error) {
	var entries []T
	for {
		reply, err := verdict(s.conn.Run(ctx, s.call(readScript, ref, part, r.After, r.Last, pageSize)))
		if err != nil {
			return nil, err
		}
		page, err := conn.DecodeAll[T](reply.List(3))
		if err != nil {
			return nil, err
		}
		for i := range page {
			r = session.Range{After: reply.Int(1) + int64(i), Last: -1}
			*seqOf(&page[i]) = r.After
		}
		if entries = append(entries, page...); len(page) < pageSize || r.After >= reply.Int(2) {
			return entries, nil
		}
	}
}

package sessions

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/store/conn"
	"github.com/bursar/bursar/internal/telemetry/logs"
)

const (
	evictionBatch = 64
	// maxEvictionScan bounds the work of one new session; the next one goes on.
	maxEvictionScan = 1024
	// A user's share is this part of maxSessions, and at least minShare.
	shares   = 10
	minShare = 2
)

var excessScript = conn.NewScript(lua, "excess")

// evict makes room for newcomer by removing the least recently used sessions that are not running.
// A user who is over their share gives up their own, because sessions cost nothing to make.
func (s *Store) evict(ctx context.Context, newcomer session.Ref) error {
	share := max(s.settings.MaxSessions/shares, minShare)
	spared := map[string]bool{newcomer.ID: true}
	for scanned := 0; scanned < maxEvictionScan; {
		reply, err := s.conn.Run(ctx, conn.Call{
			Script: excessScript, Keys: s.indexes(newcomer), Args: []any{s.settings.MaxSessions, len(spared), evictionBatch, share},
		})
		if err != nil {
			return err
		}
		excess, oldest := reply.Int(1), reply.List(2)
		tried := false
		for i := 0; i < len(oldest) && excess > 0; i++ {
			id := oldest.Text(i)
			if spared[id] {
				continue
			}
			scanned, tried = scanned+1, true
			if err := s.evictOne(ctx, session.Ref{Tenant: newcomer.Tenant, ID: id, AnyUser: true}); errors.Is(err, session.ErrBusy) {
				spared[id] = true
			} else if err != nil {
				return err
			} else {
				excess--
			}
		}
		if !tried || excess == 0 {
			break
		}
	}
	return nil
}

func (s *Store) evictOne(ctx context.Context, ref session.Ref) error {
	err := s.remove(ctx, ref, true)
	if errors.Is(err, session.ErrNotFound) { // it has expired, or another replica has just evicted it
		return s.unindex(ctx, ref, s.conn.Now().Add(-min(creationTime, s.settings.TTL)))
	}
	if err == nil {
		s.evicted()
		logs.From(ctx).Info("session evicted", zap.String("evicted", ref.ID), zap.Int("maxSessions", s.settings.MaxSessions))
	}
	return err
}

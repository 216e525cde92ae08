package sessions

import (
	"context"
	"encoding/json"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/memory"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/store/conn"
	"github.com/bursar/bursar/pkg/api"
)

// Memory returns working memory: JSON by key.
func (s *Store) Memory(ctx context.Context, ref session.Ref) (map[string]string, error) {
	reply, err := verdict(s.conn.Run(ctx, s.call(memoryScript, ref, "read")))
	return reply.List(1).Map(), err
}

// SetMemory stores an entry of working memory and returns the session's bytes. A turn passes its
// lease; anyone else passes one with no token.
func (s *Store) SetMemory(ctx context.Context, lease session.Lease, key string, value json.RawMessage, storageLimit int64) (int64, error) {
	if err := memory.CheckEntry(key, value); err != nil {
		return 0, err
	}
	reply, err := s.changeMemory(ctx, lease, "set", lease.Token, key, string(value), memory.MaxEntries, storageLimit)
	switch reply.Word() {
	case "too_many":
		return 0, fault.New(api.CodeStorageFull, "working memory holds at most %d entries; delete one first", memory.MaxEntries)
	case "full":
		return 0, &memory.FullError{Used: reply.Int(1), Needed: reply.Int(2)}
	default:
		return reply.Int(1), err
	}
}

// DeleteMemory removes an entry of working memory, if it is there.
func (s *Store) DeleteMemory(ctx context.Context, lease session.Lease, key string) error {
	_, err := s.changeMemory(ctx, lease, "delete", lease.Token, key)
	return err
}

// changeMemory marks the session used, unless a turn will. A write keeps it from expiring, and
// a session that outlived its index entries could be neither listed nor erased.
func (s *Store) changeMemory(ctx context.Context, lease session.Lease, args ...any) (conn.Reply, error) {
	reply, err := verdict(s.conn.Run(ctx, s.leaseCall(memoryScript, lease, args...)))
	if changed := reply.Word() == "stored" && len(reply) > 2; changed && lease.Token == "" {
		lease.User = reply.Text(2)
		// The entry is stored either way, and a full Redis refuses this.
		_ = s.conn.Pipeline(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
			_ = pipe.BatchProcess(ctx, s.markUsed(ctx, lease.Ref)...)
		})
	}
	return reply, err
}

package memories

import (
	"cmp"
	"context"
	"maps"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/memory"
	"github.com/bursar/bursar/internal/store/conn"
)

// RecallBeside prepares the read of what a context block shows, so that it can share the round trip
// that begins a turn. result may be called once the commands have run.
func (s *Store) RecallBeside(ctx context.Context, owner memory.Owner) (cmds []redis.Cmder, result func() (memory.LongTerm, error)) {
	keys := s.keys(owner)
	facts := redis.NewMapStringStringCmd(ctx, "hgetall", keys.Facts())
	episodes := redis.NewSliceCmd(ctx, "lrange", keys.Episodes(), -memory.BlockEpisodes, -1)
	return []redis.Cmder{facts, episodes}, func() (memory.LongTerm, error) {
		if err := cmp.Or(facts.Err(), episodes.Err()); err != nil {
			return memory.LongTerm{}, conn.Unavailable(err)
		}
		recalled, err := decode(facts.Val(), episodes.Val())
		maps.DeleteFunc(recalled.Facts, func(_ string, f memory.Fact) bool { return !f.ExpiresAt.IsZero() && !s.conn.Now().Before(f.ExpiresAt) })
		return recalled, err
	}
}

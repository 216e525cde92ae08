// Package echoes briefly keeps the parts of an answer that its provider needs back, such as
// reasoning and signatures, and that a stock client of OpenAI's protocol drops.
package echoes

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/store/conn"
)

// life is how long an echo outlasts the last request that named it.
const life = time.Hour

// Store is safe for concurrent use.
type Store struct {
	conn *conn.Conn
}

// New returns the store on a connection.
func New(c *conn.Conn) *Store { return &Store{conn: c} }

// Keep stores an echo for one user, or for "" the tenant's requests that name none.
func (s *Store) Keep(ctx context.Context, tenant, user, id string, echo model.Message) error {
	return s.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) error {
		return r.Set(ctx, s.conn.Keys.Tenant(tenant).Echo(user, id), conn.Encode(echo), life).Err()
	})
}

// Recall returns those of the echoes that are still kept, in one round trip, and keeps them longer.
func (s *Store) Recall(ctx context.Context, tenant, user string, ids []string) (map[string]model.Message, error) {
	keys, replies := s.conn.Keys.Tenant(tenant), make([]*redis.StringCmd, len(ids))
	err := s.conn.Pipeline(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
		for i, id := range ids {
			replies[i] = pipe.GetEx(ctx, keys.Echo(user, id), life)
		}
	})
	if err != nil {
		return nil, err
	}
	echoes := make(map[string]model.Message, len(ids))
	for i, id := range ids {
		if stored := replies[i].Val(); stored != "" {
			if echoes[id], err = conn.Decode[model.Message](stored); err != nil {
				return nil, err
			}
		}
	}
	return echoes, nil
}

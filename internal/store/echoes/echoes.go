// Package echoes briefly keeps the parts of an answer that its provider needs back, such as
// reasoning and signatures, and that a stock client of OpenAI's protocol drops.
package echoes

import (
	"context"
	"embed"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/store/conn"
	"github.com/bursar/bursar/internal/store/keyspace"
)

const (
	// life is how long an echo outlasts the last request that named it.
	life = time.Hour
	// indexLife keeps an entry for longer than its echo.
	indexLife = life + time.Minute
	// maxPerUser bounds a user's index. The least recently used echo makes room.
	maxPerUser = 10_000
)

//go:embed lua
var lua embed.FS

var (
	keepScript   = conn.NewScript(lua, "drop", "keep")
	forgetScript = conn.NewScript(lua, "drop", "forget")
)

// Store is safe for concurrent use.
type Store struct {
	conn *conn.Conn
}

// New returns the store on a connection.
func New(c *conn.Conn) *Store { return &Store{conn: c} }

// Keep stores an echo for one user, or for "" the tenant's requests that name none.
func (s *Store) Keep(ctx context.Context, tenant, user, id string, echo model.Message) error {
	if user == "" { // there is nobody to erase, so no index
		return s.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) error {
			return r.Set(ctx, s.conn.Keys.Tenant(tenant).Echo(user, id), conn.Encode(echo), life).Err()
		})
	}
	_, err := s.conn.Run(ctx, s.call(keepScript, tenant, user,
		keyspace.Escape(id), conn.Encode(echo), life.Milliseconds(), s.conn.Now().UnixMilli(), indexLife.Milliseconds(), maxPerUser))
	return err
}

// Recall returns those of the echoes that are still kept, in one round trip, and keeps them longer.
func (s *Store) Recall(ctx context.Context, tenant, user string, ids []string) (map[string]model.Message, error) {
	keys, replies := s.conn.Keys.Tenant(tenant), make([]*redis.StringCmd, len(ids))
	err := s.conn.Pipeline(ctx, func(ctx context.Context, pipe redis.Pipeliner) {
		for i, id := range ids {
			replies[i] = pipe.GetEx(ctx, keys.Echo(user, id), life)
			if user != "" {
				pipe.ZAddXX(ctx, keys.Echoes(user), redis.Z{Score: float64(s.conn.Now().UnixMilli()), Member: keyspace.Escape(id)})
			}
		}
		if user != "" {
			pipe.PExpire(ctx, keys.Echoes(user), indexLife)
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

// ForgetUser deletes a user's echoes. It works while Redis is full.
func (s *Store) ForgetUser(ctx context.Context, tenant, user string) error {
	for {
		if reply, err := s.conn.Run(ctx, s.call(forgetScript, tenant, user)); err != nil || reply.Int(1) == 0 {
			return err
		}
	}
}

// call prepares a script that starts with drop.lua.
func (s *Store) call(script *conn.Script, tenant, user string, args ...any) conn.Call {
	keys := s.conn.Keys.Tenant(tenant)
	return conn.Call{Script: script, Keys: []string{keys.Echoes(user)}, Args: append([]any{keys.Echo(user, "")}, args...)}
}

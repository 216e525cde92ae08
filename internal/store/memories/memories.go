// Package memories keeps long-term memory in Redis: facts and episodes.
package memories

import (
	"context"
	"embed"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/memory"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/store/conn"
	"github.com/bursar/bursar/internal/store/keyspace"
	"github.com/bursar/bursar/pkg/api"
)

//go:embed lua
var lua embed.FS

var script = conn.NewScript(lua, "memory")

// Store is safe for concurrent use.
type Store struct {
	conn *conn.Conn
}

// New returns the store on a connection.
func New(c *conn.Conn) *Store { return &Store{conn: c} }

// Recall returns an owner's facts and so many of the latest episodes.
func (s *Store) Recall(ctx context.Context, owner memory.Owner, episodes int) (memory.LongTerm, error) {
	reply, err := s.run(ctx, owner, "read", 0, episodes)
	if err != nil {
		return memory.LongTerm{}, err
	}
	recalled, err := decode(reply.List(2).Map(), reply.List(3))
	recalled.Bytes = reply.Int(1)
	return recalled, err
}

func decode(facts map[string]string, episodes conn.Reply) (recalled memory.LongTerm, err error) {
	recalled.Facts = make(map[string]memory.Fact, len(facts))
	for key, stored := range facts {
		_, fact, _ := strings.Cut(stored, " ")
		if recalled.Facts[key], err = conn.Decode[memory.Fact](fact); err != nil {
			return memory.LongTerm{}, err
		}
	}
	recalled.Episodes, err = conn.DecodeAll[memory.Episode](episodes)
	return recalled, err
}

// SetFact stores a fact and returns the owner's bytes.
func (s *Store) SetFact(ctx context.Context, owner memory.Owner, key string, fact memory.Fact, storageLimit int64) (int64, error) {
	if err := memory.CheckEntry(key, fact.Value); err != nil {
		return 0, err
	}
	expiry := "0"
	if !fact.ExpiresAt.IsZero() {
		expiry = strconv.FormatInt(max(fact.ExpiresAt.UnixMilli(), 1), 10)
	}
	reply, err := s.run(ctx, owner, "set", storageLimit, key, expiry+" "+conn.Encode(fact), memory.MaxFacts)
	return reply.Int(1), err
}

// DeleteFact removes a fact, if it is there.
func (s *Store) DeleteFact(ctx context.Context, owner memory.Owner, key string) error {
	_, err := s.run(ctx, owner, "delete", 0, key)
	return err
}

// AddEpisode appends an episode and returns the owner's bytes.
func (s *Store) AddEpisode(ctx context.Context, owner memory.Owner, episode memory.Episode, storageLimit int64) (int64, error) {
	if err := memory.CheckEntry("summary", []byte(episode.Summary)); err != nil {
		return 0, err
	}
	reply, err := s.run(ctx, owner, "add", storageLimit, conn.Encode(episode), memory.MaxEpisodes)
	return reply.Int(1), err
}

// DeleteEpisode takes back an episode that was just added.
func (s *Store) DeleteEpisode(ctx context.Context, owner memory.Owner, episode memory.Episode) error {
	return s.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) error {
		return r.LRem(ctx, s.keys(owner).Episodes(), 0, conn.Encode(episode)).Err()
	})
}

// ClearFacts removes all of an owner's facts.
func (s *Store) ClearFacts(ctx context.Context, owner memory.Owner) error {
	return s.unlink(ctx, s.keys(owner).Facts())
}

// ClearEpisodes removes all of an owner's episodes.
func (s *Store) ClearEpisodes(ctx context.Context, owner memory.Owner) error {
	return s.unlink(ctx, s.keys(owner).Episodes())
}

func (s *Store) unlink(ctx context.Context, key string) error {
	return s.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) error { return r.Unlink(ctx, key).Err() })
}

func (s *Store) keys(owner memory.Owner) keyspace.Memory {
	if owner.User == "" {
		return s.conn.Keys.Session(owner.Tenant, owner.Session).Memory()
	}
	return s.conn.Keys.UserMemory(owner.Tenant, owner.User)
}

func (s *Store) run(ctx context.Context, owner memory.Owner, action string, storageLimit int64, args ...any) (conn.Reply, error) {
	keys := s.keys(owner)
	if owner.User != "" {
		owner.Incarnation = ""
	}
	reply, err := s.conn.Run(ctx, conn.Call{
		Script: script,
		Keys:   []string{keys.Facts(), keys.Episodes(), keys.Meta()},
		Args:   append([]any{action, owner.Incarnation, storageLimit}, args...),
	})
	switch reply.Word() {
	case "gone":
		return nil, session.ErrDeleted
	case "too_many":
		return nil, fault.New(api.CodeStorageFull, "long-term memory holds at most %d facts; delete one first", memory.MaxFacts)
	case "full":
		return nil, &memory.FullError{Used: reply.Int(1), Needed: reply.Int(2)}
	default:
		return reply, err
	}
}

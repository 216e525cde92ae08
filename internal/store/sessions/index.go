package sessions

import (
	"context"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/store/conn"
)

// The indexes are in the tenant's slot, so no script can change one together with a session. An
// entry is written before its session and removed after it, and readers skip those with none.
// Scores are the time of last use in microseconds.

// creationTime is how long an entry may be ahead of its session.
const creationTime = 10 * time.Second

type entry struct {
	id    string
	score int64
}

func (s *Store) indexes(ref session.Ref) []string {
	t := s.conn.Keys.Tenant(ref.Tenant)
	if ref.User == "" {
		return []string{t.Sessions()}
	}
	return []string{t.Sessions(), t.UserSessions(ref.User)}
}

// indexTTL outlasts the session even if a turn kept it alive and then died without marking it used.
func (s *Store) indexTTL() time.Duration { return s.settings.TTL + budget.MaxTurnLife + time.Minute }

func (s *Store) index(ctx context.Context, ref session.Ref) error {
	listed, err := s.addEntry(ctx, s.indexes(ref), ref.ID, s.indexTTL())
	if most := int64(s.settings.MaxSessions); most > 0 && listed > most {
		return s.evict(ctx, ref)
	}
	return err
}

// indexTemporary lists a user's temporary session where only DeleteUser looks.
func (s *Store) indexTemporary(ctx context.Context, ref session.Ref) error {
	index := s.conn.Keys.Tenant(ref.Tenant).TemporarySessions(ref.User)
	_, err := s.addEntry(ctx, []string{index}, ref.ID, budget.MaxTurnLife+2*s.term()+time.Minute)
	return err
}

// addEntry returns the size of the first index.
func (s *Store) addEntry(ctx context.Context, indexes []string, id string, ttl time.Duration) (int64, error) {
	now := s.conn.Now()
	reply, err := s.conn.Run(ctx, conn.Call{
		Script:  indexScript,
		Keys:    indexes,
		Args:    []any{id, now.UnixMicro(), now.Add(-ttl).UnixMicro(), ttl.Milliseconds()},
		Confirm: true,
	})
	return reply.Int(1), err
}

// markUsed adds no entry, so it cannot list a session that was deleted during its turn.
func (s *Store) markUsed(ctx context.Context, ref session.Ref) (cmds []redis.Cmder) {
	now := s.conn.Now().UnixMicro() // excess.lua needs the same score in both
	for _, index := range s.indexes(ref) {
		cmds = append(cmds,
			redis.NewIntCmd(ctx, "zadd", index, "xx", now, ref.ID),
			redis.NewIntCmd(ctx, "pexpire", index, s.indexTTL().Milliseconds()))
	}
	return cmds
}

func (s *Store) unindex(ctx context.Context, ref session.Ref, usedBefore time.Time) error {
	indexes := s.indexes(ref)
	if ref.User != "" {
		indexes = append(indexes, s.conn.Keys.Tenant(ref.Tenant).TemporarySessions(ref.User))
	}
	_, err := s.conn.Run(ctx, conn.Call{Script: unindexScript, Keys: indexes, Args: []any{ref.ID, usedBefore.UnixMicro()}})
	return err
}

// List returns a page of the sessions that asker may see, the most recently used first.
func (s *Store) List(ctx context.Context, asker session.Ref, cursor string, limit int) (session.Page, error) {
	after, err := parseCursor(cursor)
	if err != nil {
		return session.Page{}, err
	}
	indexes := s.indexes(asker)
	index, oldest := indexes[len(indexes)-1], strconv.FormatInt(s.conn.Now().Add(-s.settings.TTL).UnixMicro(), 10)
	const ties = 64 // room for entries that share the cursor's microsecond
	entries, err := s.entries(ctx, redis.ZRangeArgs{Key: index, ByScore: true, Rev: true, Start: after.score, Stop: oldest, Count: int64(limit + ties)})
	if err != nil {
		return session.Page{}, err
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.score == after.score && e.id >= after.id })
	var page session.Page
	if len(entries) > limit {
		entries = entries[:limit]
		page.NextCursor = entries[limit-1].cursor()
	}
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.id
	}
	if page.Sessions, err = s.infos(ctx, asker, ids); err != nil {
		return session.Page{}, err
	}
	err = s.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) (err error) {
		page.Count, err = r.ZCount(ctx, index, oldest, "+inf").Result()
		return err
	})
	page.Count = max(page.Count-int64(len(ids)-len(page.Sessions)), 0)
	return page, err
}

func (s *Store) entries(ctx context.Context, args redis.ZRangeArgs) ([]entry, error) {
	var entries []entry
	err := s.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) error {
		members, err := r.ZRangeArgsWithScores(ctx, args).Result()
		for _, z := range members {
			entries = append(entries, entry{z.Member.(string), int64(z.Score)})
		}
		return err
	})
	return entries, err
}

func (e entry) cursor() string {
	return base64.RawURLEncoding.EncodeToString([]byte(strconv.FormatInt(e.score, 10) + " " + e.id))
}

func parseCursor(cursor string) (entry, error) {
	if cursor == "" {
		return entry{score: budget.MaxAmount}, nil
	}
	text, _ := base64.RawURLEncoding.DecodeString(cursor)
	digits, id, found := strings.Cut(string(text), " ")
	score, err := strconv.ParseInt(digits, 10, 64)
	if !found || err != nil {
		return entry{}, fault.Invalid("cursor must be the nextCursor of an earlier page")
	}
	return entry{id, score}, nil
}

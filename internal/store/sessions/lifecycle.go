package sessions

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/session"
)

// Create returns a session, making it for ref's user if there is none.
func (s *Store) Create(ctx context.Context, ref session.Ref) (session.Info, error) {
	if info, err := s.Info(ctx, ref); !errors.Is(err, session.ErrNotFound) {
		return info, err
	}
	if incarnation, err := s.Incarnation(ctx, ref); err != nil || incarnation != "" { // another user's, unless just made
		return s.Info(ctx, ref)
	}
	if err := s.index(ctx, ref); err != nil {
		return session.Info{}, err
	}
	if _, err := verdict(s.conn.Run(ctx, s.call(createScript, ref, rand.Text()))); err != nil {
		return session.Info{}, err
	}
	info, err := s.Info(ctx, ref)
	if errors.Is(err, session.ErrNotFound) { // it was made, and a burst of its user's new sessions has evicted it already
		now := s.conn.Now().UTC().Truncate(time.Millisecond)
		return session.Info{ID: ref.ID, User: ref.User, CreatedAt: now, LastUsedAt: now}, nil
	}
	return info, err
}

// Clear empties a part of a session. The transcript of a running turn is busy.
func (s *Store) Clear(ctx context.Context, ref session.Ref, part session.Part) error {
	_, err := verdict(s.conn.Run(ctx, s.call(clearScript, ref, string(part))))
	return err
}

// Delete removes a session and stops its turn. It works while Redis is full, and resets no budget.
func (s *Store) Delete(ctx context.Context, ref session.Ref) error {
	return s.remove(ctx, ref, false)
}

// remove deletes the data before its index entries, so that a crash leaves nothing unlisted.
func (s *Store) remove(ctx context.Context, ref session.Ref, spareRunning bool) error {
	before := s.conn.Now()
	reply, err := s.conn.Run(ctx, s.call(deleteScript, ref, spareRunning))
	if reply.Word() != "deleted" {
		_, err = verdict(reply, err)
		return err
	}
	ref.User = reply.Text(1)
	return s.unindex(ctx, ref, before)
}

// creationGrace is how long a session usually needs to follow its index entry, with room to spare.
const creationGrace = 100 * time.Millisecond

// DeleteUser removes all of a user's sessions, temporary ones too, and says how many there were.
func (s *Store) DeleteUser(ctx context.Context, tenant, user string) (deleted int, err error) {
	keys := s.conn.Keys.Tenant(tenant)
	drop := func(index string, e entry) error {
		existed, err := s.dropListed(ctx, index, session.Ref{Tenant: tenant, ID: e.id, User: user}, time.UnixMicro(e.score))
		if existed {
			deleted++
		}
		return err
	}
	for _, index := range []string{keys.TemporarySessions(user), keys.UserSessions(user)} {
		for more := true; more; {
			entries, err := s.entries(ctx, redis.ZRangeArgs{Key: index, Start: 0, Stop: pageSize - 1})
			if err != nil {
				return deleted, err
			}
			for _, e := range entries {
				if err := drop(index, e); err != nil {
					return deleted, err
				}
			}
			more = len(entries) == pageSize
		}
	}
	// The tenant's index can list the default session, by the user's ID, for longer than the user's does.
	err = drop(keys.UserSessions(user), entry{id: session.DefaultID(user)})
	return deleted, err
}

// dropListed deletes what a user's index lists. The entry may have outlived its session, whose ID
// may be another user's by now.
func (s *Store) dropListed(ctx context.Context, index string, ref session.Ref, listedAt time.Time) (existed bool, err error) {
	// A session that is being made is listed first. Dropping its entry now would leave it unlisted.
	time.Sleep(min(listedAt.Add(creationGrace).Sub(s.conn.Now()), creationGrace))
	before := s.conn.Now()
	reply, err := s.conn.Run(ctx, s.call(deleteScript, ref, false))
	if err != nil {
		return false, err
	}
	if reply.Word() != "foreign" {
		return reply.Word() == "deleted", s.unindex(ctx, ref, before)
	}
	return false, s.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) error {
		return r.ZRem(ctx, index, ref.ID).Err()
	})
}

package access

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/bursar/bursar/internal/auth"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/store/conn"
	"github.com/bursar/bursar/pkg/api"
)

// maxKeys bounds one tenant's run-time keys.
const maxKeys = 100_000

// Key returns the record with an index, or the zero one.
func (s *Store) Key(ctx context.Context, index string) (auth.Record, error) {
	stored, err := s.field(ctx, s.conn.Keys.KeyRecords(), index)
	if err != nil {
		return auth.Record{}, err
	}
	return conn.Decode[auth.Record](stored)
}

// KeyNamed returns the record with a name, or the zero one.
func (s *Store) KeyNamed(ctx context.Context, tenant, name string) (auth.Record, error) {
	index, err := s.field(ctx, s.conn.Keys.KeyNames(tenant), name)
	if index == "" {
		return auth.Record{}, err
	}
	return s.Key(ctx, index)
}

func (s *Store) field(ctx context.Context, key, field string) (value string, err error) {
	err = s.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) (err error) {
		value, err = r.HGet(ctx, key, field).Result()
		return err
	})
	return value, err
}

// Keys returns a tenant's records, in no order, with those that have expired but are still stored.
func (s *Store) Keys(ctx context.Context, tenant string) ([]auth.Record, error) {
	var records []auth.Record
	seen := map[string]bool{} // HSCAN may repeat a field
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		var stored conn.Reply
		err := s.conn.Do(ctx, func(ctx context.Context, r redis.Cmdable) (err error) {
			var page, indexes []string
			page, cursor, err = r.HScan(ctx, s.conn.Keys.KeyNames(tenant), cursor, "", pageSize).Result()
			for pair := range slices.Chunk(page, 2) {
				if !seen[pair[1]] {
					seen[pair[1]], indexes = true, append(indexes, pair[1])
				}
			}
			if len(indexes) > 0 {
				stored, err = r.HMGet(ctx, s.conn.Keys.KeyRecords(), indexes...).Result()
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		page, err := conn.DecodeAll[auth.Record](stored)
		if err != nil {
			return nil, err
		}
		records = append(records, page...)
	}
	return slices.DeleteFunc(records, func(r auth.Record) bool { return r.Digest == "" }), nil // revoked meanwhile
}

// AddKey stores a record, and reports false if its name is taken.
func (s *Store) AddKey(ctx context.Context, key auth.Record) (bool, error) {
	var expires int64
	if !key.ExpiresAt.IsZero() {
		expires = key.ExpiresAt.UnixMilli()
	}
	reply, err := s.change(ctx, addKeyScript, key, conn.Encode(key), expires, maxKeys)
	if reply.Word() == "too_many" {
		return false, fault.New(api.CodeStorageFull, "a tenant may have at most %d keys; revoke some, or make them with expiresAt", maxKeys)
	}
	return reply.Word() == "added", err
}

// RemoveKey deletes a record, if it is there. It works while Redis is full.
func (s *Store) RemoveKey(ctx context.Context, key auth.Record) error {
	_, err := s.change(ctx, removeKeyScript, key)
	return err
}

func (s *Store) change(ctx context.Context, script *conn.Script, key auth.Record, args ...any) (conn.Reply, error) {
	space := s.conn.Keys
	return s.conn.Run(ctx, conn.Call{
		Script:  script,
		Keys:    []string{space.KeyRecords(), space.KeyNames(key.Tenant), space.KeyExpiries(key.Tenant), space.LastRevocation()},
		Args:    append([]any{key.Name, key.Digest.Index()}, args...),
		Confirm: true,
	})
}

package faults_test

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/rig"
)

// dump is the shop's keys as text, with what the API made of them when they were written.
type dump struct {
	At       time.Time
	Handouts handouts
	Ledger   rig.Ledger
	Pages    map[string]json.RawMessage
	Keys     map[string]storedKey // without the prefix
}

// storedKey has one of its values set.
type storedKey struct {
	TTLSeconds int64              `json:",omitempty"`
	String     string             `json:",omitempty"`
	Hash       map[string]string  `json:",omitempty"`
	List       []string           `json:",omitempty"`
	SortedSet  map[string]float64 `json:",omitempty"`
	Stream     []streamEntry      `json:",omitempty"`
}

type streamEntry struct {
	ID     string
	Values map[string]any
}

// prefixMark stands for the prefix where one key names another.
const prefixMark = "bursar:v1:"

func (s *shop) today() string { return time.Now().In(s.zone).Format(time.DateOnly) }

func (s *shop) readKeys() map[string]storedKey {
	ctx, client, keys := s.t.Context(), s.Redis.Client(), map[string]storedKey{}
	for _, key := range s.Keys("*") {
		stored := storedKey{TTLSeconds: max(int64(client.TTL(ctx, key).Val().Seconds()), 0)}
		switch kind := client.Type(ctx, key).Val(); kind {
		case "string":
			stored.String = client.Get(ctx, key).Val()
		case "hash":
			stored.Hash = map[string]string{}
			for field, value := range client.HGetAll(ctx, key).Val() {
				stored.Hash[strings.Replace(field, s.Prefix, prefixMark, 1)] = value
			}
		case "list":
			stored.List = client.LRange(ctx, key, 0, -1).Val()
		case "zset":
			stored.SortedSet = map[string]float64{}
			for _, z := range client.ZRangeWithScores(ctx, key, 0, -1).Val() {
				stored.SortedSet[z.Member.(string)] = z.Score
			}
		case "stream":
			for _, entry := range client.XRange(ctx, key, "-", "+").Val() {
				stored.Stream = append(stored.Stream, streamEntry{entry.ID, entry.Values})
			}
		default:
			s.t.Fatalf("%s is a %s, which a dump cannot hold yet", key, kind)
		}
		keys[strings.TrimPrefix(key, s.Prefix)] = stored
	}
	return keys
}

func (s *shop) writeKeys(keys map[string]storedKey) {
	ctx, pipe := s.t.Context(), s.Redis.Client().Pipeline()
	for name, stored := range keys {
		key := s.Prefix + name
		if stored.String != "" {
			pipe.Set(ctx, key, stored.String, 0)
		}
		for field, value := range stored.Hash {
			pipe.HSet(ctx, key, strings.Replace(field, prefixMark, s.Prefix, 1), value)
		}
		for _, item := range stored.List {
			pipe.RPush(ctx, key, item)
		}
		for member, score := range stored.SortedSet {
			pipe.ZAdd(ctx, key, redis.Z{Member: member, Score: score})
		}
		for _, entry := range stored.Stream {
			pipe.XAdd(ctx, &redis.XAddArgs{Stream: key, ID: entry.ID, Values: entry.Values})
		}
		if stored.TTLSeconds > 0 {
			pipe.Expire(ctx, key, time.Duration(stored.TTLSeconds)*time.Second)
		}
	}
	_, err := pipe.Exec(ctx)
	require.NoError(s.t, err)
}

// A dump has times in RFC 3339 and in Unix milliseconds or microseconds, and days and months.
var times = regexp.MustCompile(`\b(\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)|[12]\d{12}(\d{3})?\b|\d{4}-\d\d(-\d\d)?\b)`)

// moved rewrites a dump as if it had been made on another day, and later by whole seconds.
func moved(text, day string, later time.Duration) string {
	later = later.Truncate(time.Second)
	return times.ReplaceAllStringFunc(text, func(old string) string {
		if at, err := time.Parse(time.RFC3339Nano, old); err == nil {
			if at.IsZero() {
				return old
			}
			return at.Add(later).Format(time.RFC3339Nano)
		}
		switch n, err := strconv.ParseInt(old, 10, 64); {
		case err != nil:
			return day[:len(old)]
		case len(old) == 13:
			return strconv.FormatInt(n+later.Milliseconds(), 10)
		default:
			return strconv.FormatInt(n+later.Microseconds(), 10)
		}
	})
}

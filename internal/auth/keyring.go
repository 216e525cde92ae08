package auth

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/pkg/api"
)

var (
	errNoKey    = fault.New(api.CodeUnauthorized, "send an API key as Authorization: Bearer KEY, or as X-Api-Key")
	errWrongKey = fault.New(api.CodeUnauthorized, "the API key is unknown, revoked or expired")
)

// Store keeps the keys that are made at run time. A key that is not there is the zero Record.
type Store interface {
	Key(ctx context.Context, index string) (Record, error)
	KeyNamed(ctx context.Context, tenant, name string) (Record, error)
	Keys(ctx context.Context, tenant string) ([]Record, error)
	// AddKey reports false if the name is taken.
	AddKey(ctx context.Context, key Record) (bool, error)
	RemoveKey(ctx context.Context, key Record) error
}

// Keyring knows the keys of the settings and those of the store, all by their digests.
type Keyring struct {
	configured map[string]Record // by index
	store      Store
	now        func() time.Time

	// Wrong keys have a cache of their own, so that they cannot push the right ones out.
	known, unknown cache
	lookups        singleflight.Group
}

// NewKeyring returns a keyring with the keys of the settings.
func NewKeyring(keys []Key, store Store) *Keyring {
	k := &Keyring{configured: map[string]Record{}, store: store, now: time.Now, known: cache{most: 1 << 15}, unknown: cache{most: 1 << 10}}
	for _, key := range keys {
		digest := digestOf(key.Secret)
		k.configured[digest.Index()] = Record{key.Identity, digest}
	}
	return k
}

// Open reports whether the server runs without keys.
func (k *Keyring) Open() bool { return len(k.configured) == 0 }

// Identify returns what a key stands for. Without keys, everyone is the default tenant's app.
func (k *Keyring) Identify(ctx context.Context, secret string) (Identity, error) {
	if k.Open() {
		return Identity{Tenant: DefaultTenant, Role: App}, nil
	}
	if secret == "" {
		return Identity{}, errNoKey
	}
	digest := digestOf(secret)
	record, configured := k.configured[digest.Index()]
	if !configured && madeAtRunTime(secret) {
		var err error
		if record, err = k.lookUp(ctx, digest.Index()); err != nil {
			return Identity{}, err
		}
	}
	if !record.Digest.equal(digest) || record.expired(k.now()) {
		return Identity{}, errWrongKey
	}
	return record.Identity, nil
}

func (k *Keyring) lookUp(ctx context.Context, index string) (Record, error) {
	now := k.now()
	if record, ok := k.known.get(index, now); ok {
		return record, nil
	} else if _, ok := k.unknown.get(index, now); ok {
		return Record{}, nil
	}
	found, err, _ := k.lookups.Do(index, func() (any, error) {
		record, err := k.store.Key(ctx, index)
		if record.Digest != "" {
			k.known.put(index, answer{record, now})
		} else if err == nil {
			k.unknown.put(index, answer{askedAt: now})
		}
		return record, err
	})
	return found.(Record), err
}

package auth

import (
	"cmp"
	"context"
	"slices"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/pkg/api"
)

// Listed is a key without its secret.
type Listed struct {
	Identity
	FromSettings bool
}

// Create makes a key. Its secret is in the result and nowhere else.
func (k *Keyring) Create(ctx context.Context, identity Identity) (Key, error) {
	secret := newSecret()
	digest := digestOf(secret)
	identity.Name = cmp.Or(identity.Name, "key-"+string(digest[:12]))
	if _, taken := k.configuredNamed(identity.Tenant, identity.Name); taken {
		return Key{}, fault.New(api.CodeConflict, "the settings already have a key named %q in this tenant", identity.Name)
	}
	added, err := k.store.AddKey(ctx, Record{identity, digest})
	if err != nil {
		return Key{}, err
	} else if !added {
		return Key{}, fault.New(api.CodeConflict, "this tenant already has a key named %q; revoke it, or choose another name", identity.Name)
	}
	return Key{Secret: secret, Identity: identity}, nil
}

// List returns a tenant's keys by name. Run-time keys that have expired are left out.
func (k *Keyring) List(ctx context.Context, tenant string) ([]Listed, error) {
	stored, err := k.store.Keys(ctx, tenant)
	if err != nil {
		return nil, err
	}
	var keys []Listed
	for _, record := range k.configured {
		if record.Tenant == tenant {
			keys = append(keys, Listed{record.Identity, true})
		}
	}
	for _, record := range stored {
		if !record.expired(k.now()) {
			keys = append(keys, Listed{Identity: record.Identity})
		}
	}
	slices.SortStableFunc(keys, func(a, b Listed) int { return cmp.Compare(a.Name, b.Name) })
	return keys, nil
}

// Named returns the key with a name, wherever it was made.
func (k *Keyring) Named(ctx context.Context, tenant, name string) (Identity, error) {
	if identity, ok := k.configuredNamed(tenant, name); ok {
		return identity, nil
	}
	record, err := k.store.KeyNamed(ctx, tenant, name)
	if err == nil && record.Digest == "" {
		err = noSuchKey(tenant, name)
	}
	return record.Identity, err
}

// Revoke removes a run-time key: here at once, and on other replicas within Freshness.
func (k *Keyring) Revoke(ctx context.Context, tenant, name string) (Identity, error) {
	record, err := k.store.KeyNamed(ctx, tenant, name)
	if err != nil {
		return Identity{}, err
	}
	if record.Digest != "" {
		return record.Identity, k.remove(ctx, record)
	}
	if _, ok := k.configuredNamed(tenant, name); ok {
		return Identity{}, fault.New(api.CodeConflict, "the key %q comes from the settings and cannot be revoked here; "+
			"take it out of them and restart, and until then block it with an override", name)
	}
	return Identity{}, noSuchKey(tenant, name)
}

// RevokeUser removes the run-time keys that are bound to a user, and returns their names.
func (k *Keyring) RevokeUser(ctx context.Context, tenant, user string) (names []string, err error) {
	stored, err := k.store.Keys(ctx, tenant)
	if err != nil {
		return nil, err
	}
	for _, record := range stored {
		if record.User != user {
			continue
		}
		if err := k.remove(ctx, record); err != nil {
			return names, err
		}
		names = append(names, record.Name)
	}
	return names, nil
}

func (k *Keyring) remove(ctx context.Context, record Record) error {
	defer k.known.drop(record.Digest.Index())
	return k.store.RemoveKey(ctx, record)
}

func (k *Keyring) configuredNamed(tenant, name string) (Identity, bool) {
	for _, record := range k.configured {
		if record.Tenant == tenant && record.Name == name {
			return record.Identity, true
		}
	}
	return Identity{}, false
}

func noSuchKey(tenant, name string) error {
	return fault.New(api.CodeNotFound, "the tenant %q has no key named %q", tenant, name)
}

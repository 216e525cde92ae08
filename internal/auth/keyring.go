package auth

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/pkg/api"
)

var (
	errNoKey    = fault.New(api.CodeUnauthorized, "send an API key as Authorization: Bearer KEY, or as X-Api-Key")
	errWrongKey = fault.New(api.CodeUnauthorized, "the API key is unknown, revoked or expired")
)

// Keyring knows the keys by their hashes, so that how long a look-up takes says nothing about a key.
type Keyring struct {
	configured map[[sha256.Size]byte]Identity
}

// NewKeyring returns a keyring with the keys of the settings.
func NewKeyring(keys []Key) *Keyring {
	k := &Keyring{configured: map[[sha256.Size]byte]Identity{}}
	for _, key := range keys {
		k.configured[sha256.Sum256([]byte(key.Secret))] = key.Identity
	}
	return k
}

// Open reports whether the server runs without keys.
func (k *Keyring) Open() bool { return len(k.configured) == 0 }

// Identify returns what a key stands for. Without keys, everyone is the default tenant's app.
func (k *Keyring) Identify(_ context.Context, secret string) (Identity, error) {
	if k.Open() {
		return Identity{Tenant: DefaultTenant, Role: App}, nil
	}
	if secret == "" {
		return Identity{}, errNoKey
	}
	identity, ok := k.configured[sha256.Sum256([]byte(secret))]
	if !ok || !identity.ExpiresAt.IsZero() && !time.Now().Before(identity.ExpiresAt) {
		return Identity{}, errWrongKey
	}
	return identity, nil
}

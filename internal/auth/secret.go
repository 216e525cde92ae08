package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strings"
)

// The shape of a run-time key lets secret scanners find it, and spares Redis all that cannot be one.
const (
	secretPrefix = "bsk_"
	secretBytes  = 32
)

func newSecret() string {
	random := make([]byte, secretBytes)
	_, _ = rand.Read(random) // never fails
	return secretPrefix + hex.EncodeToString(random)
}

func madeAtRunTime(secret string) bool {
	return len(secret) == len(secretPrefix)+2*secretBytes && strings.HasPrefix(secret, secretPrefix)
}

// Digest is the SHA-256 of a secret, in hex. Run-time secrets are random, so a fast hash is enough.
type Digest string

func digestOf(secret string) Digest {
	sum := sha256.Sum256([]byte(secret))
	return Digest(hex.EncodeToString(sum[:]))
}

// Index is the half of the digest that finds a record. The whole is then compared in constant time.
func (d Digest) Index() string { return string(d[:len(d)/2]) }

func (d Digest) equal(other Digest) bool {
	return subtle.ConstantTimeCompare([]byte(d), []byte(other)) == 1
}

// Record is all that is kept of a key. Its JSON form is part of the storage format.
type Record struct {
	Identity
	Digest Digest `json:"sha256"`
}

package auth

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// oneKey is a store that counts its look-ups.
type oneKey struct {
	Store
	record  Record
	err     error
	lookups int
}

func (s *oneKey) Key(_ context.Context, index string) (Record, error) {
	if s.lookups++; s.err != nil || index != s.record.Digest.Index() {
		return Record{}, s.err
	}
	return s.record, nil
}

func newKeyring() (k *Keyring, store *oneKey, secret string, now *time.Time) {
	secret, now = newSecret(), new(time.Now())
	store = &oneKey{record: Record{Identity{Name: "ci"}, digestOf(secret)}}
	k = NewKeyring([]Key{{Secret: "configured"}}, store)
	k.now = func() time.Time { return *now }
	return k, store, secret, now
}

func TestWrongKeysNeitherGrowMemoryNorPushOutARightOne(t *testing.T) {
	t.Parallel()
	k, store, secret, _ := newKeyring()
	_, err := k.Identify(t.Context(), secret)
	require.NoError(t, err)
	for i := range 3 * k.unknown.most {
		_, err := k.Identify(t.Context(), fmt.Sprintf("bsk_%064d", i))
		require.ErrorIs(t, err, errWrongKey)
	}
	require.LessOrEqual(t, len(k.unknown.answers), k.unknown.most)
	store.lookups = 0
	identity, err := k.Identify(t.Context(), secret)
	require.NoError(t, err)
	require.Equal(t, "ci", identity.Name)
	require.Zero(t, store.lookups)
}

func TestAnAnswerIsTrustedForAMomentAndAFailureNotAtAll(t *testing.T) {
	t.Parallel()
	k, store, secret, now := newKeyring()
	identify := func(after time.Duration) error {
		*now = now.Add(after)
		_, err := k.Identify(t.Context(), secret)
		return err
	}
	require.NoError(t, identify(0))
	store.err = errors.New("away")
	require.NoError(t, identify(Freshness-1))
	require.ErrorIs(t, identify(1), store.err)
	store.err = nil
	require.NoError(t, identify(0))
	store.record = Record{}
	require.ErrorIs(t, identify(Freshness), errWrongKey)
}

func TestHalfADigestIsNotEnough(t *testing.T) {
	t.Parallel()
	k, store, secret, _ := newKeyring()
	store.record.Digest = Digest(store.record.Digest.Index() + digestOf("other").Index())
	_, err := k.Identify(t.Context(), secret)
	require.ErrorIs(t, err, errWrongKey)
}

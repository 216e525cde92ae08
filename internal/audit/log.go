package audit

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/telemetry/logs"
	"github.com/bursar/bursar/pkg/api"
)

// Store keeps the logs.
type Store interface {
	Append(ctx context.Context, tenant string, kind Kind, entries []Entry) error
	Scan(ctx context.Context, tenant string, kind Kind, before ID, visit func(Entry) bool) error
	Anonymise(ctx context.Context, tenant string, kind Kind, user string) error
	Claim(ctx context.Context, tenant, idempotencyKey string, r Request) (Request, error)
}

// Log is one replica's door to the logs of all tenants.
type Log struct {
	store Store
	now   func() time.Time
	log   *zap.Logger

	queue   chan Entry
	flushes chan chan struct{}
	dropped atomic.Int64
	stop    context.CancelFunc
	stopped chan struct{}
}

// New starts a log, which must be closed.
func New(store Store, now func() time.Time, log *zap.Logger) *Log {
	ctx, stop := context.WithCancel(context.Background())
	l := &Log{
		store: store, now: now, log: log,
		queue: make(chan Entry, maxQueued), flushes: make(chan chan struct{}), stop: stop, stopped: make(chan struct{}),
	}
	go l.writeRefusals(ctx)
	return l
}

// Record stores an admin's action. That has happened by now, so a failure here is only logged.
func (l *Log) Record(ctx context.Context, e Entry) {
	e = l.stamp(e)
	fields := []zap.Field{zap.String("action", string(e.Action)), zap.String("of", e.Tenant), zap.String("by", e.Key), zap.String("detail", e.Detail)}
	if err := l.store.Append(ctx, e.Tenant, Actions, []Entry{e}); err != nil {
		logs.From(ctx).Error("an admin action is missing from the audit log", append(fields, zap.Error(err))...)
		return
	}
	logs.From(ctx).Info("admin action", fields...)
}

func (l *Log) stamp(e Entry) Entry {
	now := l.now()
	e.ID, e.At = cmp.Or(e.ID, newID(now)), now.UTC().Truncate(time.Millisecond)
	return e
}

// Reserve returns the ID to record a request under. Every repeat of the request gets the same one,
// so it is recorded once, whichever attempt gets that far.
func (l *Log) Reserve(ctx context.Context, tenant, idempotencyKey, fingerprint string) (ID, error) {
	id := newID(l.now())
	if idempotencyKey == "" {
		return id, nil
	}
	first, err := l.store.Claim(ctx, tenant, idempotencyKey, Request{fingerprint, id})
	if err == nil && first.Fingerprint != fingerprint {
		err = fault.New(api.CodeKeyReused, "this Idempotency-Key was used with another request")
	}
	return first.Entry, err
}

// Query chooses entries. An empty Action or User stands for any.
type Query struct {
	Tenant string
	Action Action
	User   string
	Before ID
	Limit  int
}

// Page returns entries, newest first, and the Before of the next page, if there is one.
func (l *Log) Page(ctx context.Context, q Query) (entries []Entry, next ID, err error) {
	if q.Before != "" && !idShape.MatchString(string(q.Before)) {
		return nil, "", fault.Invalid("cursor must be the nextCursor of an earlier page")
	}
	kinds := []Kind{Actions, Refusals}
	if q.Action != "" {
		if !slices.Contains(KnownActions, q.Action) {
			return nil, "", fault.Invalid("action must be one of %v, not %.40q", KnownActions, q.Action)
		}
		kinds = []Kind{q.Action.kind()}
	}
	l.flush()
	for _, kind := range kinds {
		enough := len(entries) + q.Limit + 1
		err := l.store.Scan(ctx, q.Tenant, kind, q.Before, func(e Entry) bool {
			if (q.Action == "" || e.Action == q.Action) && (q.User == "" || e.User == q.User) {
				e.Tenant = q.Tenant
				entries = append(entries, e)
			}
			return len(entries) < enough
		})
		if err != nil {
			return nil, "", err
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(b.ID, a.ID) })
	if len(entries) > q.Limit {
		return entries[:q.Limit], entries[q.Limit-1].ID, nil
	}
	return entries, "", nil
}

// ForgetUser takes a user's ID out of a tenant's logs. The entries stay.
func (l *Log) ForgetUser(ctx context.Context, tenant, user string) error {
	l.flush()
	if err := l.store.Anonymise(ctx, tenant, Refusals, user); err != nil {
		return err
	}
	return l.store.Anonymise(ctx, tenant, Actions, user)
}

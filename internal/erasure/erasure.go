// Package erasure removes a user from every store, in an order that leaves nothing to bring them back.
package erasure

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bursar/bursar/internal/auth"
	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/memory"
	"github.com/bursar/bursar/pkg/api"
)

const (
	// patience bounds the wait for the user's calls to be settled.
	patience = 10 * time.Second
	pause    = 100 * time.Millisecond
)

var errStillActive = fault.New(api.CodeConflict, "all that was stored of the user is erased, but a call of theirs is still under way "+
	"and will put their ID back in the day's report; send this request again when it has ended")

// The stores that know of a user.
type (
	// Keys holds those that are bound to a user.
	Keys interface {
		RevokeUser(ctx context.Context, tenant, user string) (names []string, err error)
	}
	// Sessions stops the turns of those that it deletes.
	Sessions interface {
		DeleteUser(ctx context.Context, tenant, user string) (deleted int, err error)
	}
	// Memories holds facts and episodes.
	Memories interface {
		ClearFacts(ctx context.Context, owner memory.Owner) error
		ClearEpisodes(ctx context.Context, owner memory.Owner) error
	}
	// Ledger holds overrides, open holds and reports.
	Ledger interface {
		Status(ctx context.Context, account budget.Account, payer budget.Payer) ([]budget.Counter, error)
		DeleteOverride(ctx context.Context, tenant string, owner budget.Owner) error
		ForgetUser(ctx context.Context, account budget.Account, user string) error
	}
	// Echoes holds parts of the answers that the user got under /v1.
	Echoes interface {
		ForgetUser(ctx context.Context, tenant, user string) error
	}
	// Audit is the audit log.
	Audit interface {
		ForgetUser(ctx context.Context, tenant, user string) error
	}
)

// Eraser erases users. Every step only frees memory and is safe to repeat.
type Eraser struct {
	Keys     Keys
	Sessions Sessions
	Memories Memories
	Ledger   Ledger
	Echoes   Echoes
	Audit    Audit
	Book     *budget.Book
}

// Erased counts what an erasure found.
type Erased struct{ Sessions, Keys int }

// Erase leaves nothing of a user but budget counters, so that erasing resets no budget. Once begun,
// it goes on whether or not its caller waits.
func (e *Eraser) Erase(ctx context.Context, tenant, user string) (Erased, error) {
	ctx = context.WithoutCancel(ctx)
	payer := budget.Payer{Tenant: tenant, User: user}
	keys, err := e.Keys.RevokeUser(ctx, tenant, user)
	if err != nil {
		return Erased{}, err
	}
	keysWorkUntil := time.Now()
	if len(keys) > 0 {
		keysWorkUntil = keysWorkUntil.Add(auth.Freshness)
	}
	sessions, active := e.silence(ctx, payer, keysWorkUntil)
	if active != nil && !errors.Is(active, errStillActive) {
		return Erased{}, active
	}
	if err := e.forget(ctx, payer, keys); err != nil {
		return Erased{}, err
	}
	return Erased{Sessions: sessions, Keys: len(keys)}, active
}

// silence deletes the user's sessions until nothing of theirs stirs. A stopped turn settles a moment
// later and a queued message makes its session anew, so it takes two quiet looks in a row.
func (e *Eraser) silence(ctx context.Context, payer budget.Payer, notBefore time.Time) (sessions int, err error) {
	var deadline time.Time
	for quiet := 0; ; time.Sleep(pause) {
		deleted, err := e.Sessions.DeleteUser(ctx, payer.Tenant, payer.User)
		if err != nil {
			return sessions, err
		}
		sessions += deleted
		counters, err := e.Ledger.Status(ctx, e.Book.Accounts(payer)[0], payer)
		if err != nil {
			return sessions, err
		}
		holding := slices.ContainsFunc(counters, func(c budget.Counter) bool { return c.Scope == budget.User && c.Held > 0 })
		if quiet++; deleted > 0 || holding || time.Now().Before(notBefore) {
			quiet = 0
		}
		switch {
		case quiet == 2:
			return sessions, nil
		case deadline.IsZero(): // the first round may have had many sessions to delete
			deadline = time.Now().Add(patience)
		case quiet == 0 && time.Now().After(deadline):
			return sessions, errStillActive
		}
	}
}

func (e *Eraser) forget(ctx context.Context, payer budget.Payer, keys []string) error {
	tenant, user := payer.Tenant, payer.User
	owners := []budget.Owner{{Scope: budget.User, ID: user}}
	for _, name := range keys {
		owners = append(owners, budget.Owner{Scope: budget.Key, ID: name})
	}
	for _, owner := range owners {
		if err := e.Ledger.DeleteOverride(ctx, tenant, owner); err != nil {
			return err
		}
	}
	if err := e.Memories.ClearFacts(ctx, memory.Owner{Tenant: tenant, User: user}); err != nil {
		return err
	}
	if err := e.Memories.ClearEpisodes(ctx, memory.Owner{Tenant: tenant, User: user}); err != nil {
		return err
	}
	if err := e.Ledger.ForgetUser(ctx, e.Book.Accounts(payer)[0], user); err != nil {
		return err
	}
	if err := e.Echoes.ForgetUser(ctx, tenant, user); err != nil {
		return err
	}
	return e.Audit.ForgetUser(ctx, tenant, user)
}

package agent

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/memory"
	"github.com/bursar/bursar/internal/tool"
)

// turnMemory is the memory that a turn's tools can reach.
type turnMemory struct{ *turn }

func (t *turn) memoryOwner() memory.Owner {
	return memory.Owner{Tenant: t.in.Payer.Tenant, User: t.in.Payer.User, Session: t.start.Lease.ID, Incarnation: t.start.Incarnation}
}

func (t *turn) sessionOwner() budget.Owner {
	return budget.Owner{Scope: budget.Session, ID: t.start.Lease.ID}
}

// judgeStorage notes a soft storage limit that has been passed.
func (t *turn) judgeStorage(ctx context.Context, owner budget.Owner, bytes int64) {
	counter := t.policy.StorageCounter(owner)
	if counter.Current = bytes; counter.Passed() && !counter.Capped() {
		t.judge(ctx, counter.Violation(budget.Passed, 0))
	}
}

func (m turnMemory) Set(ctx context.Context, layer tool.Layer, key string, value json.RawMessage) error {
	counter := m.policy.StorageCounter(m.sessionOwner())
	var err error
	if layer == tool.Working {
		counter.Current, err = m.Working.SetMemory(ctx, m.start.Lease, key, value, counter.Cap())
	} else if err = m.mayChangeFact(ctx, key); err == nil {
		if user := m.in.Payer.User; user != "" {
			counter.Owner = budget.Owner{Scope: budget.User, ID: user}
		}
		counter.Current, err = m.LongTerm.SetFact(ctx, m.memoryOwner(), key, memory.Fact{Value: value, UpdatedAt: now()}, counter.Cap())
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if ctx.Err() != nil { // the turn may have moved on without this call
		return forModel(err)
	}
	if full, ok := errors.AsType[*memory.FullError](err); ok {
		counter.Current = full.Used
		m.judge(ctx, counter.Violation(budget.Refused, full.Needed))
	} else {
		m.judgeStorage(ctx, counter.Owner, counter.Current)
	}
	return forModel(err)
}

func (m turnMemory) Delete(ctx context.Context, layer tool.Layer, key string) error {
	if layer == tool.Working {
		return forModel(m.Working.DeleteMemory(ctx, m.start.Lease, key))
	}
	if err := m.mayChangeFact(ctx, key); err != nil {
		return forModel(err)
	}
	return forModel(m.LongTerm.DeleteFact(ctx, m.memoryOwner(), key))
}

// mayChangeFact keeps a model from replacing a fact that it cannot see. A user's facts are outside
// the lease's slot, so it also asks whether the lease still stands.
func (m turnMemory) mayChangeFact(ctx context.Context, key string) error {
	recalled, err := m.LongTerm.Recall(ctx, m.memoryOwner(), 0)
	if err != nil {
		return err
	}
	if recalled.Facts[key].Sensitive {
		return fault.Invalid("the fact %q cannot be changed by an agent", key)
	}
	return m.keeper.renew(ctx, m.start.Lease.Term)
}

func (m turnMemory) All(ctx context.Context, layer tool.Layer) (map[string]json.RawMessage, error) {
	values := map[string]json.RawMessage{}
	if layer == tool.Working {
		entries, err := m.Working.Memory(ctx, m.start.Lease.Ref)
		for key, value := range entries {
			values[key] = json.RawMessage(value)
		}
		return values, forModel(err)
	}
	recalled, err := m.LongTerm.Recall(ctx, m.memoryOwner(), 0)
	for key, fact := range recalled.Facts {
		if !fact.Sensitive {
			values[key] = fact.Value
		}
	}
	return values, forModel(err)
}

// forModel keeps an error's inner cause, such as Redis's address, out of the transcript.
func forModel(err error) error {
	if err == nil {
		return nil
	}
	safe := errors.New(fault.From(err).Message)
	if redisAway(err) {
		return safe
	}
	return tool.Permanent(safe)
}

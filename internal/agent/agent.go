// Package agent runs turns: one loop of model calls and tools, streamed or not, under a session's lease.
package agent

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"time"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/memory"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/tool"
	"github.com/bursar/bursar/pkg/api"
)

// Agent is a system prompt, models and tools. It is shared, and holds nothing of any session.
type Agent struct {
	Name         string
	SystemPrompt string
	Models       []*meter.Model // the first, then its fallbacks
	Tools        []tool.Source
	HistoryTurns int
	ReflectEvery int
}

// turnsNeeded is how many earlier turns its prompt and its summaries read.
func (a *Agent) turnsNeeded() int { return max(a.HistoryTurns, a.ReflectEvery-1) }

// Input is a user's message to an agent.
type Input struct {
	// Payer's Session and User also say where the turn is stored. The runner sets its Turn.
	Payer          budget.Payer
	Agent          *Agent
	Message        string
	Images         []model.Image
	IdempotencyKey string
	OnBusy         api.OnBusy // "" for the settings' choice
	// Models, unless nil, are the only ones that the caller may use.
	Models []string

	// Shape holds what a client of OpenAI's protocol can ask of the answer: Format, Options and
	// MaxOutputTokens.
	Shape model.Request
	// CannotRestart is for a stream that has no way to take text back.
	CannotRestart bool
	// Temporary runs the turn in a session of its own, which starts from History and is then deleted.
	Temporary bool
	History   []model.Message
}

// fingerprint covers what decides the answer, so a retry may differ in how it waits or listens.
func (in Input) fingerprint() string {
	if in.IdempotencyKey == "" {
		return ""
	}
	hash := sha256.New()
	request := struct {
		Agent, Message string
		Images         []model.Image `json:",omitempty"`
		Limits         budget.Limits `json:",omitempty"`
	}{in.Agent.Name, in.Message, in.Images, in.Payer.Tighter}
	_ = json.NewEncoder(hash).Encode(request) // plain values, into a hash
	return base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[:18])
}

func (in Input) models() []*meter.Model {
	if in.Models == nil {
		return in.Agent.Models
	}
	return slices.DeleteFunc(slices.Clone(in.Agent.Models), func(m *meter.Model) bool { return !slices.Contains(in.Models, m.Name) })
}

// Sessions stores turns.
type Sessions interface {
	Begin(ctx context.Context, o session.Opening) (session.Start, error)
	Renew(ctx context.Context, lease session.Lease, term time.Duration, events session.Batch) (session.Standing, error)
	Step(ctx context.Context, lease session.Lease, step session.Step) (session.Standing, error)
	Finish(ctx context.Context, lease session.Lease, end session.Ending) error
	Events(ctx context.Context, ref session.Ref, after int64) (session.Feed, error)
	Watch(ref session.Ref, wake func()) (stop func())
	Incarnation(ctx context.Context, ref session.Ref) (string, error)
	Delete(ctx context.Context, ref session.Ref) error
}

// WorkingMemory stores a session's entries.
type WorkingMemory interface {
	Memory(ctx context.Context, ref session.Ref) (map[string]string, error)
	SetMemory(ctx context.Context, lease session.Lease, key string, value json.RawMessage, storageLimit int64) (int64, error)
	DeleteMemory(ctx context.Context, lease session.Lease, key string) error
}

// LongTermMemory stores facts and episodes.
type LongTermMemory interface {
	Recall(ctx context.Context, owner memory.Owner, episodes int) (memory.LongTerm, error)
	SetFact(ctx context.Context, owner memory.Owner, key string, fact memory.Fact, storageLimit int64) (int64, error)
	DeleteFact(ctx context.Context, owner memory.Owner, key string) error
	AddEpisode(ctx context.Context, owner memory.Owner, episode memory.Episode, storageLimit int64) (int64, error)
	DeleteEpisode(ctx context.Context, owner memory.Owner, episode memory.Episode) error
}

package session

import (
	"maps"
	"slices"
	"time"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/memory"
	"github.com/bursar/bursar/pkg/api"
)

// Opening is a request to begin a turn.
type Opening struct {
	Ref
	Message      Message // the user's, with the new turn's ID
	Agent        string
	Key          string // the Idempotency-Key, if any
	Fingerprint  string // tells a retry from another request with the same Key
	Turns        int    // how many earlier turns to return
	StorageLimit int64  // budget.Unlimited for none
	Streamed     bool
	OnBusy       api.OnBusy
	Waited       time.Duration
	// Temporary makes a session that no list shows and that expires soon after its turn.
	Temporary bool
}

// State is what an Opening found.
type State int

// The states.
const (
	Begun    State = iota + 1 // the lease is ours, and the message stored
	Orphaned                  // the lease is ours, for a turn whose replica is gone
	Finished                  // the Key's turn has ended
	Running                   // the Key's turn is running elsewhere
	Busy                      // another turn is running, or an older message is waiting
	Full                      // the message does not fit in the storage limit
)

// Lease is the right to write one turn.
type Lease struct {
	Ref
	Token     string
	Term      time.Duration // how long a write keeps it
	Temporary bool
}

// Start is the answer to an Opening.
type Start struct {
	State State
	// Record is the turn's, for all but Busy and Full. It has an outcome once Finished.
	Record Record
	Bytes  int64 // stored in the session

	// The rest is set when the lease is ours.
	Lease        Lease
	Incarnation  string // differs from that of a deleted session with the same ID
	Key          string
	History      []Turn // oldest first
	Spans        Spans
	Turn         Turn
	Progress     Progress
	Elapsed      time.Duration
	Memory       map[string]string // working memory: JSON by key
	LongTerm     memory.LongTerm
	CommandCount int64
	RepeatCount  int64
	Cancelled    bool
	LastEvent    int64
}

// Progress is the counters of a turn, stored with each step so that a resumed turn goes on with them.
type Progress struct {
	Charge     budget.Charge      `json:"charge"`
	ToolCalls  int64              `json:"toolCalls"`
	LastTool   string             `json:"lastTool,omitempty"`
	Retries    map[string]int64   `json:"retries,omitempty"` // by tool
	Failing    map[string]bool    `json:"failing,omitempty"` // tools whose last attempt failed
	Denied     map[string]string  `json:"denied,omitempty"`  // why a call of the last step may not run, by its ID
	Early      map[string]Message `json:"early,omitempty"`   // results that wait for those of earlier calls, by call ID
	Violations budget.Violations  `json:"violations,omitempty"`
	// WindDown is the hard limit that leaves the turn one last call, with tools off.
	WindDown *budget.Violation `json:"windDown,omitempty"`
}

// Clone returns a copy that shares nothing that a running tool changes.
func (p Progress) Clone() Progress {
	p.Retries, p.Failing, p.Violations = maps.Clone(p.Retries), maps.Clone(p.Failing), slices.Clone(p.Violations)
	return p
}

// Step is one write of a running turn. With no messages, it stores only the progress.
type Step struct {
	FirstSeq     int64
	Messages     []Message // numbered
	Trace        []ToolUse
	Progress     Progress
	ContextBlock string
}

// Ending is a turn's last write.
type Ending struct {
	Step
	Events Batch
	Record Record
	// Spans is the session's turns for later prompts, with this one if it belongs there.
	Spans Spans
	// Withdraw takes the user's message back and records nothing, so that a retry starts afresh.
	Withdraw bool
}

// Standing is what the lease's holder learns with each renewal.
type Standing struct {
	Cancelled bool
	Followed  bool // someone is reading the turn's events from Redis
}

// Outcome is how a turn ended.
type Outcome struct {
	TurnID      string            `json:"turnId"`
	Answer      string            `json:"answer"`
	Mode        api.Mode          `json:"mode"`
	Provider    string            `json:"provider"`
	Model       string            `json:"model"`
	Trace       []ToolUse         `json:"trace,omitempty"`
	Charge      budget.Charge     `json:"charge"`
	Violations  budget.Violations `json:"violations,omitempty"`
	Incomplete  bool              `json:"incomplete,omitempty"`
	RepeatCount int64             `json:"repeatCount,omitempty"`
	// Refusal is the limit that left the turn with no word from a model at all.
	Refusal *budget.Violation `json:"refusal,omitempty"`
	// Failure is set, in place of the rest, when the turn ended in an error.
	Failure *fault.Error `json:"failure,omitempty"`
	// Counters are the limited ones as the turn's last call left them. They are not stored.
	Counters []budget.Counter `json:"-"`
}

// Record is what an Idempotency-Key stands for.
type Record struct {
	Fingerprint string  `json:"fingerprint"`
	FirstEvent  int64   `json:"firstEvent,omitempty"` // 0 when the turn was not streamed
	Outcome     Outcome `json:"outcome"`
}

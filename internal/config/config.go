// Package config reads settings from a file, the environment and flags, and checks them.
package config

import (
	"encoding/json"
	"time"

	"github.com/bursar/bursar/internal/auth"
	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/model"
)

// Config is checked settings with every default, preset and price filled in.
type Config struct {
	Listen        string
	MetricsListen string // empty: off
	DrainTimeout  time.Duration
	HTTP          HTTP
	Log           Log
	Tracing       Tracing
	Redis         Redis
	Providers     map[string]Provider
	Models        map[string]Model
	Agents        map[string]Agent
	Tools         map[string]Webhook
	MCPServers    map[string]MCPServer
	Sessions      Sessions
	Budget        budget.Book
	Alerts        Alerts
	Auth          Auth
	// Warnings are things that work but that the operator should know.
	Warnings []string

	// written maps text that holds a variable's value to the way it was written, with ${VAR}.
	written map[string]string
}

// HTTP bounds what clients may send.
type HTTP struct {
	MaxBodyBytes     int64         // default 4 MiB
	MaxTurnsInFlight int           // on one replica; default 20,000
	ReadTimeout      time.Duration // for a whole request; default 30s
	KeepAlive        time.Duration // between comments on a silent stream; default 10s
	CORSOrigins      []string
	AllowedHosts     []string // Host headers accepted without keys, besides loopback names
	AllowFields      []string // /v1 request fields that pass to the provider although Bursar cannot price them
}

// Log says what is logged.
type Log struct {
	Level    string // debug, info (default), warn or error
	Format   string // json, console, or auto (default): console on a terminal
	Messages bool   // log message text too
}

// Tracing says where OpenTelemetry spans go.
type Tracing struct {
	Endpoint    string // an OTLP/HTTP URL; empty: off
	Headers     map[string]string
	SampleRatio float64 // default 1
}

// Redis says where state is kept. With no URL, Cluster or Sentinel, it is the embedded one.
type Redis struct {
	URL          string
	Cluster      []string
	Sentinel     *Sentinel
	Username     string
	Password     string
	TLS          *TLS
	Prefix       string // default "bursar:v1:"
	PoolSize     int    // 0: the client's default
	WaitReplicas int
}

// Embedded reports whether state is kept in this process, and so is lost at exit.
func (r Redis) Embedded() bool { return r.URL == "" && len(r.Cluster) == 0 && r.Sentinel == nil }

// Sentinel names a primary that sentinels watch.
type Sentinel struct {
	Master   string
	Addrs    []string
	Username string // of the sentinels themselves
	Password string
}

// TLS encrypts the connections to Redis.
type TLS struct {
	CAFile     string
	CertFile   string
	KeyFile    string
	ServerName string
}

// Provider is a service that runs models.
type Provider struct {
	model.Endpoint
	Preset         string
	InputAllowance int64         // tokens that it may add to a prompt; default 1,024
	Timeout        time.Duration // for one attempt; default 5m
	Retries        int           // further attempts before a fallback; default 2
}

// Model is a model of a provider, and its price.
type Model struct {
	Provider           string
	Name               string // the provider's name for it
	ContextTokens      int64  // 0: unknown
	MaxOutputTokens    int64  // default 4,096
	Tokenizer          string // empty: none
	ReasoningAllowance int64  // tokens held besides the output limit, for reasoning that escapes it
	ImageTokens        int64  // tokens held for each image; 0: images are refused
	StreamsAllItBills  bool
	ReasoningEffort    string // used when a request names none
	Price              budget.Price
	Unpriced           bool // no price is known, which is allowed only where no cost is limited
	BundledPrice       bool // the price is from the bundled table
	ReasoningEscapes   bool // reasoning is billed beyond the output limit
}

// Agent is a system prompt, models and tools.
type Agent struct {
	Model        string
	Fallbacks    []string
	SystemPrompt string
	Tools        []string // built-in and webhook names, MCP servers, and server/tool
	HistoryTurns int      // default 20
	ReflectEvery int
}

// Webhook is a tool behind a URL.
type Webhook struct {
	URL            string
	Description    string
	Parameters     json.RawMessage
	Timeout        time.Duration // default 30s
	MaxResultBytes int           // default 64 KiB
	RepeatSafe     bool
	RequireUser    bool
	Headers        map[string]string
}

// MCPServer is a source of tools: a child process, or a streamable HTTP server.
type MCPServer struct {
	Command        []string
	Env            map[string]string
	URL            string
	Headers        map[string]string
	Timeout        time.Duration // default 30s
	MaxResultBytes int           // default 64 KiB
	RepeatSafe     bool
	RequireUser    bool
}

// Sessions says how conversations are kept.
type Sessions struct {
	TTL         time.Duration // default 720h
	MaxSessions int           // for each tenant; 0: unlimited
	Lease       time.Duration // default 10s
	OnBusy      string        // queue (default), reject or interrupt
	MaxQueue    int           // messages that wait for one session on one replica; default 1,000
}

// Alerts says when, and to where, the use of a limit is announced.
type Alerts struct {
	Thresholds []int // percentages, ascending; default 50, 80, 100
	URL        string
	Secret     string // signs the webhook's body
}

// Auth holds the keys of the settings. With none, everything belongs to the default tenant.
type Auth struct {
	Disabled bool
	Keys     []auth.Key
}

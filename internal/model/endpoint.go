package model

// Kind is a provider's protocol.
type Kind string

// The protocols that Bursar speaks.
const (
	KindOpenAI    Kind = "openai"
	KindAnthropic Kind = "anthropic"
	KindDemo      Kind = "demo"
)

// Endpoint says where a provider is and how it wants to be asked.
type Endpoint struct {
	Name    string // its name in the settings, which also tags Native messages
	Kind    Kind
	BaseURL string
	APIKey  string
	Headers map[string]string
	Dialect Dialect
}

// Dialect holds the ways in which a vendor's requests differ. Replies need no setting: every
// vendor's are understood.
type Dialect struct {
	// OutputLimitField is MaxTokens or MaxCompletionTokens. When empty, the codec finds out which
	// one the endpoint takes.
	OutputLimitField string
	// KeyHeader carries the bare key in place of the protocol's usual header.
	KeyHeader string
	// ServiceTier is sent so that an account's dearer default tier does not apply.
	ServiceTier string
	// RandomSeed sends the seed as "random_seed".
	RandomSeed bool
	// NoStreamOptions leaves out stream_options, for a vendor that reports usage unasked and
	// refuses fields that it does not know.
	NoStreamOptions bool
	// ShortCallIDs makes every tool call ID nine letters and digits.
	ShortCallIDs bool
	// StrictRoles suits chat templates that want the system message first, then user and assistant
	// by turns, and no user message straight after a tool result.
	StrictRoles bool
	// NeedsReasoning sends an empty reasoning_content with tool calls that another provider made.
	NeedsReasoning bool
	// NeedsSignature marks tool calls that another provider made as having no thought signature.
	NeedsSignature bool
}

// The two names of the output limit in OpenAI's protocol.
const (
	MaxTokens           = "max_tokens"
	MaxCompletionTokens = "max_completion_tokens"
)

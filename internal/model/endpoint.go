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
	// OutputLimitField is "max_tokens" or "max_completion_tokens".
	OutputLimitField string
}

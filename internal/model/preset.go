package model

import "strings"

// Preset is what is known about a vendor.
type Preset struct {
	Kind           Kind
	BaseURL        string // empty when every customer has their own
	KeyVariable    string // empty when it needs no key
	InputAllowance int64
	Local          bool // runs on the user's own hardware, so its models cost 0
	Dialect        Dialect
}

// The input allowances cover what a vendor adds to a prompt. OpenAI's own was never seen to pass
// the byte bound; elsewhere tool prompts and chat templates added up to 646 tokens.
const (
	smallAllowance = 256
	usualAllowance = 1024
)

// Presets lists the known vendors by name.
var Presets = map[string]Preset{
	"openai": {
		Kind: KindOpenAI, BaseURL: "https://api.openai.com/v1", KeyVariable: "OPENAI_API_KEY",
		InputAllowance: smallAllowance,
		Dialect:        Dialect{OutputLimitField: MaxCompletionTokens, ServiceTier: "default"},
	},
	"azure": {
		Kind: KindOpenAI, KeyVariable: "AZURE_OPENAI_API_KEY",
		InputAllowance: usualAllowance, // it hosts other makers' models too
		Dialect:        Dialect{OutputLimitField: MaxCompletionTokens, KeyHeader: "api-key"},
	},
	"anthropic": {
		Kind: KindAnthropic, BaseURL: "https://api.anthropic.com", KeyVariable: "ANTHROPIC_API_KEY",
		InputAllowance: usualAllowance,
		Dialect:        Dialect{ServiceTier: "standard_only"},
	},
	"gemini": {
		Kind: KindOpenAI, BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai", KeyVariable: "GEMINI_API_KEY",
		InputAllowance: usualAllowance,
		Dialect:        Dialect{OutputLimitField: MaxTokens, NeedsSignature: true},
	},
	"mistral": {
		Kind: KindOpenAI, BaseURL: "https://api.mistral.ai/v1", KeyVariable: "MISTRAL_API_KEY",
		InputAllowance: usualAllowance,
		Dialect: Dialect{
			OutputLimitField: MaxTokens, RandomSeed: true,
			NoStreamOptions: true, ShortCallIDs: true, StrictRoles: true,
		},
	},
	"groq": {
		Kind: KindOpenAI, BaseURL: "https://api.groq.com/openai/v1", KeyVariable: "GROQ_API_KEY",
		InputAllowance: usualAllowance,
		Dialect:        Dialect{OutputLimitField: MaxCompletionTokens},
	},
	"deepseek": {
		Kind: KindOpenAI, BaseURL: "https://api.deepseek.com/v1", KeyVariable: "DEEPSEEK_API_KEY",
		InputAllowance: usualAllowance,
		Dialect:        Dialect{OutputLimitField: MaxTokens, NeedsReasoning: true},
	},
	"openrouter": {
		Kind: KindOpenAI, BaseURL: "https://openrouter.ai/api/v1", KeyVariable: "OPENROUTER_API_KEY",
		InputAllowance: usualAllowance,
		Dialect:        Dialect{OutputLimitField: MaxTokens},
	},
	"ollama": {
		Kind: KindOpenAI, BaseURL: "http://127.0.0.1:11434/v1", Local: true,
		InputAllowance: usualAllowance,
		Dialect:        Dialect{OutputLimitField: MaxTokens},
	},
	"vllm": {
		Kind: KindOpenAI, BaseURL: "http://127.0.0.1:8000/v1", Local: true,
		InputAllowance: usualAllowance,
		Dialect:        Dialect{OutputLimitField: MaxTokens, ShortCallIDs: true, StrictRoles: true},
	},
	"llamacpp": {
		Kind: KindOpenAI, BaseURL: "http://127.0.0.1:8080/v1", Local: true,
		InputAllowance: usualAllowance,
		Dialect:        Dialect{OutputLimitField: MaxTokens, ShortCallIDs: true, StrictRoles: true},
	},
}

// Traits is what a vendor's model is known to do to a bill.
type Traits struct {
	Tokenizer string // empty when unknown
	// ReasoningEscapes is set when reasoning is billed beyond the output limit.
	ReasoningEscapes bool
	// StreamsAllItBills is set when it bills no output that a stream does not show.
	StreamsAllItBills bool
	// MinOutputTokens is the output limit that the vendor puts in place of a lower one.
	MinOutputTokens int64
}

// TraitsOf looks a model up by its preset, which may be empty, and the provider's name for it.
func TraitsOf(preset, name string) Traits {
	name = strings.ToLower(name)
	base := strings.TrimPrefix(name[strings.LastIndexByte(name, '/')+1:], "ft:")
	var t Traits
	switch preset {
	case "openai", "azure":
		t.Tokenizer = tokenizerOf(base)
		t.StreamsAllItBills = neverReasons(base)
	case "openrouter":
		t.MinOutputTokens = 16
		t.StreamsAllItBills = neverReasons(base)
	case "anthropic":
		// Later models summarise or omit their thinking.
		t.StreamsAllItBills = strings.HasPrefix(base, "claude-3")
	case "groq":
		t.StreamsAllItBills = strings.HasPrefix(base, "llama")
	case "deepseek", "mistral", "ollama", "vllm", "llamacpp":
		t.StreamsAllItBills = true
	}
	// The escape belongs to the makers' own services, reached directly or through a gateway.
	if preset != "groq" && !Presets[preset].Local {
		t.ReasoningEscapes = hasAnyPrefix(base, "qwen3", "qwq", "qvq", "qwen-plus", "qwen-flash", "qwen-turbo", "grok") &&
			!strings.Contains(base, "instruct") && !strings.Contains(base, "non-reasoning")
	}
	return t
}

func tokenizerOf(name string) string {
	switch {
	case hasAnyPrefix(name, "gpt-4o", "chatgpt-4o", "gpt-4.1", "gpt-4.5", "gpt-5", "o1", "o3", "o4"):
		return "o200k_base"
	case name == "gpt-4", hasAnyPrefix(name, "gpt-4-", "gpt-3.5", "gpt-35", "text-embedding-"):
		return "cl100k_base"
	}
	return ""
}

func neverReasons(name string) bool {
	return hasAnyPrefix(name, "gpt-4", "chatgpt-4o", "gpt-3.5", "gpt-35")
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}

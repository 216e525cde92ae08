package model

// Preset is what is known about a vendor.
type Preset struct {
	Kind           Kind
	BaseURL        string // empty when every customer has their own
	KeyVariable    string // empty when it needs no key
	InputAllowance int64
	Local          bool // runs on the user's own hardware, so its models cost 0
	Dialect        Dialect
}

// Presets lists the known vendors by name.
var Presets = map[string]Preset{}

// Traits is what a vendor's model is known to do to a bill.
type Traits struct {
	Tokenizer string // empty when unknown
	// ReasoningEscapes is set when reasoning is billed beyond the output limit.
	ReasoningEscapes bool
	// StreamsAllItBills is set when it bills no output that a stream does not show.
	StreamsAllItBills bool
}

// TraitsOf looks a model up by its preset, which may be empty, and the provider's name for it.
func TraitsOf(preset, name string) Traits {
	return Traits{}
}

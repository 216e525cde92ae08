package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/budget/prices"
	"github.com/bursar/bursar/internal/model"
)

const (
	defaultMaxOutputTokens    = 4096
	defaultReasoningAllowance = 32_768
	agentPrefix               = "agent/" // names an agent where OpenAI's protocol takes a model
)

var tokenizers = []string{"o200k_base", "cl100k_base"}

func (r *reader) readModels(v value) {
	declared := names(r.cfg.Providers)
	for _, e := range v.named() {
		if strings.HasPrefix(e.key, agentPrefix) {
			e.fail("names that start with %s stand for agents; rename the model", agentPrefix)
		}
		s := e.section()
		at := s.get("provider")
		provider := at.id()
		switch {
		case at.set():
		case e.key == demo:
			provider = demo
		case len(declared) == 1:
			provider = declared[0]
		default:
			at.required("name one of providers, or a preset")
		}
		if provider != "" {
			r.provider(provider, at)
		}
		r.addModel(e.key, provider, cmp.Or(s.get("name").id(), e.key), s)
	}
}

func (r *reader) addModel(key, provider, name string, s *section) {
	p := r.cfg.Providers[provider]
	traits := model.TraitsOf(p.Preset, name)
	local := model.Presets[p.Preset].Local
	listed, isListed := prices.Bundled().Find(p.Preset, name)
	var reasoning int64
	if traits.ReasoningEscapes {
		reasoning = defaultReasoningAllowance
	}
	m := Model{
		Provider:           provider,
		Name:               name,
		ContextTokens:      s.get("contextTokens").tokens(listed.ContextTokens, 1),
		Tokenizer:          s.get("tokenizer").oneOf(traits.Tokenizer, append(slices.Clone(tokenizers), "none")...),
		ReasoningAllowance: s.get("reasoningAllowance").tokens(reasoning, 0),
		ImageTokens:        s.get("imageTokens").tokens(listed.ImageTokens, 0),
		StreamsAllItBills:  s.get("streamsAllItBills").boolean(traits.StreamsAllItBills || p.Kind == model.KindDemo),
		ReasoningEffort:    s.get("reasoningEffort").wordOr(""),
		ReasoningEscapes:   traits.ReasoningEscapes,
	}
	if m.Tokenizer == "none" {
		m.Tokenizer = ""
	}
	output := int64(defaultMaxOutputTokens)
	if m.ContextTokens > 0 {
		// A small context must keep room for the prompt.
		output = min(output, max(m.ContextTokens/2, 1))
	}
	m.MaxOutputTokens = s.get("maxOutputTokens").tokens(output, 1)
	if most := listed.MaxOutputTokens; most > 0 && m.MaxOutputTokens > most {
		r.warn("model %s has maxOutputTokens %d, but %s is listed with at most %d, so its provider may refuse calls",
			key, m.MaxOutputTokens, name, most)
	}

	switch price := s.get("price"); {
	case price.set():
		m.Price = readPrice(price, p.Kind)
	case p.Kind == model.KindDemo:
		m.Price = pretendPrice
	case local:
	case isListed:
		m.Price, m.BundledPrice = listed.Price, true
	default:
		m.Unpriced = true
	}
	r.cfg.Models[key], r.modelAt[key] = m, s.value
}

// model resolves a reference to a key of Config.Models. Besides such a key it may be demo or
// PROVIDER/NAME, which defines the model if the file does not.
func (r *reader) model(v value) string {
	ref := v.id()
	if _, ok := r.cfg.Models[ref]; ok || ref == "" {
		return ref
	}
	provider, name, _ := strings.Cut(ref, "/")
	switch found := r.modelsOf(provider, name); {
	case ref == demo:
		name = demo
	case len(found) == 1, len(found) > 1 && name != "":
		return found[0]
	case name == "":
		r.rejectModel(v, provider)
		return ref
	}
	if !r.provider(provider, v) {
		return ref
	}
	// The vendor's own name is what its clients already send to /v1.
	key := name
	if _, taken := r.cfg.Models[key]; taken || key == demo || strings.HasPrefix(key, agentPrefix) {
		key = ref
	}
	r.addModel(key, provider, name, v.implied())
	return key
}

// modelsOf lists a provider's models: all, or those that it knows by a name.
func (r *reader) modelsOf(provider, name string) []string {
	return slices.DeleteFunc(names(r.cfg.Models), func(key string) bool {
		m := r.cfg.Models[key]
		return m.Provider != provider || name != "" && m.Name != name
	})
}

func (r *reader) rejectModel(v value, ref string) {
	_, declared := r.cfg.Providers[ref]
	_, preset := model.Presets[ref]
	listed, isListed := prices.Bundled().Find("", ref)
	switch {
	case declared || preset:
		v.reject("names a provider but no model; write %s/NAME", ref)
	case isListed && len(r.cfg.Models) == 0:
		v.reject("names no provider; write %s/%s", listed.Preset, ref)
	case len(r.cfg.Models) == 0:
		v.reject("is not a model; write demo or PROVIDER/NAME, such as ollama/llama3.2")
	default:
		v.reject("is not a model; %s", suggest(ref, names(r.cfg.Models)))
	}
}

// requirePrices stops a cost limit from resting on a model that would count as free.
func (r *reader) requirePrices() {
	limited := slices.ContainsFunc(r.cfg.limits(), func(l limit) bool { return l.kind.Unit() == budget.USD })
	for _, key := range names(r.cfg.Models) {
		switch {
		case !r.cfg.Models[key].Unpriced:
		case limited:
			r.modelAt[key].fail("the model %q has no known price, so a cost limit could not count it; "+
				"under models, give it price: {input: …, output: …} in USD per million tokens (0 if it is free)", key)
		default:
			r.warn("model %s has no price: its tokens and calls are counted, but its cost is not", key)
		}
	}
}

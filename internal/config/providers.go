package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bursar/bursar/internal/model"
)

const (
	demo                  = "demo"
	defaultInputAllowance = 1024
)

func names[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (r *reader) readProviders(v value) {
	for _, e := range v.named() {
		if strings.Contains(e.key, "/") {
			e.fail("a provider's name cannot have a slash, which parts it from a model's; rename it")
		}
		r.cfg.Providers[e.key] = r.readProvider(e.key, e.section())
	}
}

func (r *reader) readProvider(name string, s *section) Provider {
	presetName, preset := readPreset(name, s)
	baseURL, apiKey := s.get("baseUrl"), s.get("apiKey")
	p := Provider{
		Endpoint: model.Endpoint{
			Name:    name,
			Kind:    preset.Kind,
			BaseURL: cmp.Or(baseURL.httpURL(), preset.BaseURL),
			APIKey:  apiKey.bearer(),
			Headers: s.get("headers").headers(),
			Dialect: preset.Dialect,
		},
		Preset:         presetName,
		InputAllowance: s.get("inputAllowance").tokens(cmp.Or(preset.InputAllowance, defaultInputAllowance), 0),
		Timeout:        s.get("timeout").timeout(5 * time.Minute),
		Retries:        s.get("retries").count(2, 0),
	}
	p.Dialect.OutputLimitField = s.get("outputLimitField").oneOf(p.Dialect.OutputLimitField, model.MaxTokens, model.MaxCompletionTokens)

	if p.BaseURL == "" && !baseURL.set() && p.Kind != "" && p.Kind != model.KindDemo {
		if presetName == "" {
			s.fail("has no baseUrl; give one, or write preset: %s for the vendor's own service", p.Kind)
		} else {
			s.fail("the preset %s has no address of its own; set providers.%s.baseUrl in the settings", presetName, name)
		}
	}
	if variable := preset.KeyVariable; variable != "" && !apiKey.set() {
		if key := r.env[variable]; strings.TrimSpace(key) != "" {
			p.APIKey = r.outside(variable, key).bearer()
		} else if !preset.Local {
			s.fail("the preset %s needs a key, and %s is not set; set it, or give providers.%s.apiKey", presetName, variable, name)
		}
	}
	return p
}

// readPreset returns a provider's defaults: a vendor's, or only a kind. A provider that gives
// neither goes by its name.
func readPreset(provider string, s *section) (string, model.Preset) {
	preset, kind := s.get("preset"), s.get("kind")
	name := preset.oneOf("", names(model.Presets)...)
	protocol := model.Kind(kind.oneOf("", string(model.KindOpenAI), string(model.KindAnthropic), string(model.KindDemo)))
	if !preset.set() && !kind.set() {
		if _, known := model.Presets[provider]; known {
			name = provider
		} else if provider == demo {
			protocol = model.KindDemo
		} else {
			s.fail("has no kind or preset; write kind: openai for a compatible service, or a preset out of %s",
				strings.Join(names(model.Presets), ", "))
		}
	}
	if name == "" {
		return "", model.Preset{Kind: protocol}
	}
	if protocol != "" && protocol != model.Presets[name].Kind {
		kind.reject("is not the kind of the preset %s; remove one of the two", name)
	}
	return name, model.Presets[name]
}

// provider makes sure that a provider exists. A preset needs no entry under providers.
func (r *reader) provider(name string, at value) bool {
	if _, ok := r.cfg.Providers[name]; ok {
		return true
	}
	if _, ok := model.Presets[name]; !ok && name != demo {
		known := slices.Concat(names(r.cfg.Providers), names(model.Presets))
		at.reject("names no provider or preset; %s", suggest(name, known))
		return false
	}
	r.cfg.Providers[name] = r.readProvider(name, at.implied())
	return true
}

// implied is the empty section of something that v names but that the file does not define.
func (v value) implied() *section {
	v.node = nil
	return &section{value: v}
}

package config

import (
	"slices"
	"strings"
)

const (
	defaultAgent        = "default"
	defaultHistoryTurns = 20
)

func (r *reader) readAgents(v value) {
	// Taken now, since agents can define further models by naming them.
	declared := names(r.cfg.Models)
	chosen := value{r: r}.overridden("BURSAR_MODEL", "--model", r.flags.Model)
	for _, e := range v.named() {
		s := e.section()
		model := s.get("model")
		if e.key == defaultAgent && chosen.set() {
			model = chosen
		}
		r.cfg.Agents[e.key] = Agent{
			Model:        r.agentModel(model, declared),
			Fallbacks:    listOf(s.get("fallbacks"), r.model),
			SystemPrompt: s.get("systemPrompt").text(),
			Tools:        listOf(s.get("tools"), r.tool),
			HistoryTurns: s.get("historyTurns").count(defaultHistoryTurns, 0),
			ReflectEvery: s.get("reflectEvery").count(0, 0),
		}
	}
	switch _, defined := r.cfg.Agents[defaultAgent]; {
	case defined:
	case chosen.set() || len(r.cfg.Agents) == 0 && len(declared) <= 1:
		r.cfg.Agents[defaultAgent] = Agent{
			Model:        r.agentModel(chosen, declared),
			SystemPrompt: "You are a helpful assistant.",
			Tools:        slices.Clone(builtinTools),
			HistoryTurns: defaultHistoryTurns,
		}
	case len(r.cfg.Agents) == 0:
		r.warn("there are several models and no agent, so only /v1 can use them; define agents.default or pass --model")
	}
}

func (r *reader) agentModel(v value, declared []string) string {
	switch {
	case v.set():
		return r.model(v)
	case len(declared) == 0:
		return r.model(r.outside(demo, demo))
	case len(declared) > 1:
		v.required("use one of " + strings.Join(declared, ", "))
	}
	return declared[0]
}

// tool reads a reference to a tool. What an MCP server offers is known only once it runs.
func (r *reader) tool(v value) string {
	ref, ok := v.word()
	server, name, partOfServer := strings.Cut(ref, "/")
	_, isServer := r.cfg.MCPServers[server]
	_, isWebhook := r.cfg.Tools[ref]
	switch {
	case !ok || isWebhook || slices.Contains(builtinTools, ref):
	case isServer && partOfServer && (name == "" || name == "*"):
		v.reject("names no tool; write %s for all of that server's tools", server)
	case isServer:
	case strings.Contains(ref, ","):
		v.reject("is not a tool; put a list in brackets, as in [calculator, clock]")
	default:
		v.reject("is not a tool; %s", suggest(server, slices.Concat(builtinTools, names(r.cfg.Tools), names(r.cfg.MCPServers))))
	}
	return ref
}

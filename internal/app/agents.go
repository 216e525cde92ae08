package app

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/anthropic"
	"github.com/bursar/bursar/internal/model/demo"
	"github.com/bursar/bursar/internal/model/openai"
	"github.com/bursar/bursar/internal/model/wire"
	"github.com/bursar/bursar/internal/tool"
	"github.com/bursar/bursar/internal/tool/builtin"
	"github.com/bursar/bursar/internal/tool/mcp"
	"github.com/bursar/bursar/internal/tool/webhook"
)

func (a *App) newModels() map[string]*meter.Model {
	client := wire.NewClient()
	a.closers = append(a.closers, func() error {
		client.CloseIdleConnections()
		return nil
	})
	providers := map[string]model.Provider{}
	for name, p := range a.config.Providers {
		switch p.Kind {
		case model.KindOpenAI:
			providers[name] = openai.New(p.Endpoint, client)
		case model.KindAnthropic:
			providers[name] = anthropic.New(p.Endpoint, client)
		case model.KindDemo:
			providers[name] = demo.New()
		}
	}
	models := map[string]*meter.Model{}
	for name, m := range a.config.Models {
		p := a.config.Providers[m.Provider]
		counter, _ := providers[m.Provider].(model.Counter) // before a decorator hides it
		models[name] = &meter.Model{
			Name: name, ProviderName: m.Provider, Upstream: m.Name, Provider: a.observeModel(name, providers[m.Provider]), Counter: counter,
			Timeout: p.Timeout, Retries: p.Retries, InputAllowance: p.InputAllowance,
			Price: m.Price, Unpriced: m.Unpriced, ContextTokens: m.ContextTokens, MaxOutputTokens: m.MaxOutputTokens,
			ReasoningAllowance: m.ReasoningAllowance, ImageTokens: m.ImageTokens, Tokenizer: m.Tokenizer,
			StreamsAllItBills: m.StreamsAllItBills, ReasoningEffort: m.ReasoningEffort,
		}
	}
	return models
}

// Check finds the faults in settings that only building their tools shows.
func Check(cfg *config.Config) error {
	_, err := fixedTools(cfg)
	return err
}

func fixedTools(cfg *config.Config) (map[string]tool.Tool, error) {
	tools := builtin.Tools(time.Now)
	for _, name := range slices.Sorted(maps.Keys(cfg.Tools)) {
		var err error
		if tools[name], err = webhook.New(name, webhook.Options(cfg.Tools[name])); err != nil {
			return nil, fmt.Errorf("tools.%s: %w", name, err)
		}
	}
	return tools, nil
}

func (a *App) newAgents(models map[string]*meter.Model, environ []string) (map[string]*agent.Agent, error) {
	tools, err := fixedTools(a.config)
	if err != nil {
		return nil, err
	}
	servers := map[string]*mcp.Server{}
	for name, settings := range a.config.MCPServers {
		servers[name] = mcp.New(name, mcp.Options(settings), environ, a.log)
		a.closers = append(a.closers, servers[name].Close)
	}
	agents := map[string]*agent.Agent{}
	for name, settings := range a.config.Agents {
		built := &agent.Agent{Name: name, SystemPrompt: settings.SystemPrompt, HistoryTurns: settings.HistoryTurns, ReflectEvery: settings.ReflectEvery}
		for _, m := range append([]string{settings.Model}, settings.Fallbacks...) {
			built.Models = append(built.Models, models[m])
		}
		// The first of two tools with one name wins, so a server cannot replace a tool of the settings.
		var fixed tool.Fixed
		for _, ref := range settings.Tools {
			if server, only, named := strings.Cut(ref, "/"); named {
				built.Tools = append(built.Tools, servers[server].Source(only))
			} else if servers[ref] != nil {
				built.Tools = append(built.Tools, servers[ref].Source())
			} else {
				fixed = append(fixed, tools[ref])
			}
		}
		built.Tools = slices.Insert(built.Tools, 0, tool.Source(fixed))
		for i, source := range built.Tools {
			built.Tools[i] = a.observeTools(source)
		}
		agents[name] = built
	}
	return agents, nil
}

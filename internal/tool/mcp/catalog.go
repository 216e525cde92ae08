package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/tool"
)

const (
	maxTools     = 1000
	maxNameBytes = 64
)

// notInName matches what providers refuse in a tool's name.
var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// catalog is what a connected server offers. It never changes: a new one replaces it.
type catalog struct {
	session *sdk.ClientSession
	listed  []*sdk.Tool
	entries []entry
}

type entry struct {
	tool.Tool
	ownName string // the server's name for it
}

func (e entry) isNamed(name string) bool { return name == e.ownName || name == e.Spec().Name }

// list asks for the server's tools, and offers them if they have changed.
func (s *Server) list(ctx context.Context, session *sdk.ClientSession) error {
	var listed []*sdk.Tool
	for t, err := range session.Tools(ctx, nil) {
		if err != nil {
			return fmt.Errorf("listing tools: %w", err)
		}
		if len(listed) == maxTools {
			return fmt.Errorf("the server lists more than %d tools", maxTools)
		}
		listed = append(listed, t)
	}
	// One order on every replica keeps the prompt's prefix the same, so that provider caches hit.
	slices.SortStableFunc(listed, func(a, b *sdk.Tool) int { return strings.Compare(a.Name, b.Name) })
	if old := s.current.Load(); old != nil && reflect.DeepEqual(old.listed, listed) {
		return nil
	}

	next := &catalog{session: session, listed: listed}
	for i, name := range modelNames(listed) {
		t, err := s.newTool(name, listed[i])
		if err != nil {
			s.log.Warn("MCP tool is not offered", zap.Error(err))
			continue
		}
		next.entries = append(next.entries, entry{t, listed[i].Name})
	}
	s.current.Store(next)
	s.log.Info("MCP server offers tools", zap.Int("tools", len(next.entries)))
	return nil
}

func (s *Server) newTool(name string, listed *sdk.Tool) (tool.Tool, error) {
	parameters, err := json.Marshal(listed.InputSchema)
	if err != nil {
		return nil, err
	}
	remote := &remoteTool{server: s, ownName: listed.Name, spec: tool.Spec{
		Name: name, Description: listed.Description, Parameters: parameters,
		RepeatSafe: s.options.RepeatSafe, RequireUser: s.options.RequireUser,
	}}
	checked, err := tool.Checked(remote)
	if err == nil || errors.Is(err, tool.ErrOutsideRef) {
		return checked, err
	}
	// Servers written in JavaScript often have patterns with look-ahead, which Go cannot compile.
	s.log.Warn("MCP tool's schema does not compile, so only its server checks its arguments", zap.Error(err))
	return remote, nil
}

// modelNames gives each tool a name that providers accept: its own, where that is valid.
func modelNames(listed []*sdk.Tool) []string {
	taken := map[string]bool{"": true}
	for _, t := range listed {
		taken[t.Name] = true
	}
	names := make([]string, len(listed))
	for i, t := range listed {
		name := notInName.ReplaceAllString(t.Name, "_")
		if name == "" || len(name) > maxNameBytes || (name != t.Name && taken[name]) {
			sum := sha256.Sum256([]byte(t.Name))
			suffix := fmt.Sprintf("_%x", sum[:4])
			name = name[:min(len(name), maxNameBytes-len(suffix))] + suffix
		}
		names[i], taken[name] = name, true
	}
	return names
}

// source is the part of a server's catalog that one agent may use.
type source struct {
	server  *Server
	allowed []string
	warned  atomic.Bool
}

func (s *source) Tools(ctx context.Context) []tool.Tool {
	select {
	case <-s.server.starting.Done():
	case <-ctx.Done():
	}
	current := s.server.current.Load()
	if current == nil {
		return nil
	}
	var tools []tool.Tool
	for _, e := range current.entries {
		if len(s.allowed) == 0 || slices.ContainsFunc(s.allowed, e.isNamed) {
			tools = append(tools, e.Tool)
		}
	}
	if len(tools) < len(s.allowed) && !s.warned.Swap(true) {
		for _, name := range s.allowed {
			if !slices.ContainsFunc(current.entries, func(e entry) bool { return e.isNamed(name) }) {
				s.server.log.Warn("an agent names a tool that the MCP server does not offer", zap.String("tool", name))
			}
		}
	}
	return tools
}

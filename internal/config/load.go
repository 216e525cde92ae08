package config

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

const maxFileBytes = 8 << 20

// Flags are the command line's settings. An empty one was not given.
type Flags struct {
	Listen   string
	Redis    string
	Model    string
	DailyCap string
}

// Sources says where settings come from. Flags beat BURSAR_* variables, which beat the file.
type Sources struct {
	File  string   // empty: the one that BURSAR_CONFIG names, if any
	Env   []string // KEY=value; the process's own environment is never read
	Flags Flags
	Now   time.Time // for warnings about age; zero: the present
}

// Load reads and checks the settings. Faults in them come back together, as Problems.
func Load(src Sources) (*Config, error) {
	name := cmp.Or(src.File, environment(src.Env)["BURSAR_CONFIG"])
	if name == "" {
		return parse("", nil, src)
	}
	data, err := readFile(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w", err)
	}
	return parse(name, data, src)
}

// Parse is Load for a file that is already in memory. The name is used in messages.
func Parse(name string, data []byte, env []string, flags Flags) (*Config, error) {
	return parse(name, data, Sources{Env: env, Flags: flags})
}

func readFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, maxFileBytes+1))
}

func parse(name string, data []byte, src Sources) (*Config, error) {
	r := newReader(name, src)
	r.read(data)
	if len(r.problems) > 0 {
		return nil, r.problems.sorted()
	}
	return r.cfg, nil
}

// reader is the state of one reading. It notes a fault and goes on, so that one run reports many.
type reader struct {
	cfg      *Config
	file     string
	env      map[string]string
	flags    Flags
	now      time.Time
	problems Problems
	sections []*section
	modelAt  map[string]value // where each model was defined or first named
}

func newReader(file string, src Sources) *reader {
	r := &reader{file: file, env: environment(src.Env), flags: src.Flags, now: src.Now, modelAt: map[string]value{}}
	if r.now.IsZero() {
		r.now = time.Now()
	}
	r.cfg = &Config{
		Providers:  map[string]Provider{},
		Models:     map[string]Model{},
		Agents:     map[string]Agent{},
		Tools:      map[string]Webhook{},
		MCPServers: map[string]MCPServer{},
		written:    map[string]string{},
	}
	return r
}

func (r *reader) read(data []byte) {
	root, problem := parseDocument(data)
	if problem != nil {
		problem.Source = r.file
		r.problems = append(r.problems, *problem)
		return
	}
	if root == nil && r.file != "" {
		r.warn("%s is empty, so none of the limits in force comes from it", r.file)
	}
	top := value{r: r, node: root}.section()
	r.readServer(top)
	r.readRedis(top.get("redis").section())
	r.readSessions(top.get("sessions").section())
	r.readProviders(top.get("providers"))
	r.readModels(top.get("models"))
	r.readTools(top)
	r.readAgents(top.get("agents"))
	tenants := r.readTenants(top.get("tenants"))
	r.readBudget(top, tenants)
	r.readAuth(top.get("auth").section(), tenants)
	for _, s := range r.sections {
		s.rejectUnknownKeys()
	}
	// A model may seem unpriced only because of an earlier fault.
	if len(r.problems) == 0 {
		r.requirePrices()
		r.addWarnings()
	}
}

// overridden returns the flag if it was given, else the variable if it is not empty, else v.
func (v value) overridden(variable, flag, flagText string) value {
	switch {
	case flagText != "":
		return v.r.outside(flag, flagText)
	case v.r.env[variable] != "":
		return v.r.outside(variable, v.r.env[variable])
	}
	return v
}

func (v value) orVariable(variable string) value { return v.overridden(variable, "", "") }

// outside makes a value of a flag or a variable, so that it is checked as the file's are.
func (r *reader) outside(origin, text string) value {
	return value{r: r, node: &node{kind: scalarNode, text: text}, origin: origin}
}

func environment(pairs []string) map[string]string {
	env := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		if name, text, ok := strings.Cut(pair, "="); ok {
			env[name] = text
		}
	}
	return env
}

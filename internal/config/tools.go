package config

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	defaultToolTimeout = 30 * time.Second
	defaultResultBytes = 64 << 10
)

var (
	builtinTools = []string{"calculator", "clock", "memory"}
	toolName     = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
)

func (r *reader) readTools(top *section) {
	for _, e := range top.get("tools").entries(verbatim) {
		r.checkToolName(e)
		r.cfg.Tools[e.key] = readWebhook(e.section())
	}
	for _, e := range top.get("mcpServers").entries(verbatim) {
		r.checkToolName(e)
		r.cfg.MCPServers[e.key] = readMCPServer(e.section())
	}
}

func (r *reader) checkToolName(e entry) {
	_, taken := r.cfg.Tools[e.key]
	switch {
	case !toolName.MatchString(e.key):
		e.fail("is not a name that providers accept; use 1 to 64 letters, digits, _ and -")
	case slices.Contains(builtinTools, e.key):
		e.fail("is the name of a built-in tool; choose another")
	case taken:
		e.fail("is also the name of a webhook under tools; choose another")
	}
}

func readWebhook(s *section) Webhook {
	return Webhook{
		URL:            s.get("url").required("give the URL to which the arguments are posted").httpURL(),
		Description:    s.get("description").text(),
		Parameters:     readSchema(s.get("parameters")),
		Timeout:        s.get("timeout").timeout(defaultToolTimeout),
		MaxResultBytes: int(s.get("maxResultBytes").bytes(defaultResultBytes)),
		RepeatSafe:     s.get("repeatSafe").boolean(false),
		RequireUser:    s.get("requireUser").boolean(false),
		Headers:        s.get("headers").headers(),
	}
}

func readMCPServer(s *section) MCPServer {
	command, env, url, headers := s.get("command"), s.get("env"), s.get("url"), s.get("headers")
	server := MCPServer{
		Command:        listOf(command, value.text),
		URL:            url.httpURL(),
		Headers:        headers.headers(),
		Timeout:        s.get("timeout").timeout(defaultToolTimeout),
		MaxResultBytes: int(s.get("maxResultBytes").bytes(defaultResultBytes)),
		RepeatSafe:     s.get("repeatSafe").boolean(false),
		RequireUser:    s.get("requireUser").boolean(false),
	}
	if env.set() {
		server.Env = map[string]string{}
	}
	for _, e := range env.entries(verbatim) {
		if !variableName.MatchString(e.key) {
			e.fail("is not a variable's name; use letters, digits and _")
		}
		server.Env[e.key] = e.text()
	}
	switch {
	case (len(server.Command) > 0) == url.set():
		s.fail("needs either command or url; give exactly one")
	case command.is(scalarNode) && strings.Contains(command.node.text, " "):
		command.fail("is run without a shell; write it as a list, such as [program, argument]")
	case url.set() && env.set():
		env.fail("applies only to a command; use headers with a url")
	case !url.set() && headers.set():
		headers.fail("apply only to a url; use env with a command")
	}
	return server
}

func readSchema(v value) json.RawMessage {
	if !v.set() {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	if !v.is(mapNode) {
		v.fail("is not a JSON Schema; write a mapping such as {type: object, properties: {id: {type: string}}}")
		return nil
	}
	return json.RawMessage(v.json())
}

// json keeps the order of keys, which a model reads as the order of a tool's arguments.
func (v value) json() string {
	var parts []string
	switch v.node.kind {
	case nullNode:
		return "null"
	case listNode:
		return "[" + strings.Join(listOf(v, value.json), ",") + "]"
	case mapNode:
		for _, e := range v.entries(verbatim) {
			parts = append(parts, jsonQuote(e.key)+":"+e.json())
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	if !slices.Contains([]string{"!!int", "!!float", "!!bool"}, v.node.tag) {
		return jsonQuote(v.text())
	}
	text := strings.ToLower(v.node.text)
	if !json.Valid([]byte(text)) {
		v.reject("is not a JSON number; write it plainly, or quote it if it is text")
	}
	return text
}

func jsonQuote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

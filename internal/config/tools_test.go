package config

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestToolsReachTheirFieldsAndASchemaKeepsItsKeysAndTypes(t *testing.T) {
	t.Parallel()
	c := load(t, `
tools:
  find:
    url: http://127.0.0.1:1/find
    description: Find.
    parameters: {type: object, properties: {order_id: {enum: [1, "1", 0.10, True, no, ~]}, orderId: {}}}
    repeatSafe: true
    headers: {Authorization: "Bearer ${KEY}"}
mcpServers:
  files: {command: [srv, "${KEY}"], env: {A: ""}, timeout: 1s, maxResultBytes: 9, requireUser: true}
agents:
  a: {tools: [clock, find, files, files/read_file]}`, "KEY=k")
	require.Equal(t, Webhook{
		URL: "http://127.0.0.1:1/find", Description: "Find.", Timeout: 30 * time.Second, MaxResultBytes: 64 << 10, RepeatSafe: true,
		Parameters: json.RawMessage(`{"type":"object","properties":{"order_id":{"enum":[1,"1",0.10,true,"no",null]},"orderId":{}}}`),
		Headers:    map[string]string{"Authorization": "Bearer k"},
	}, c.Tools["find"])
	require.Equal(t, MCPServer{
		Command: []string{"srv", "k"}, Env: map[string]string{"A": ""}, Timeout: time.Second, MaxResultBytes: 9, RequireUser: true,
	}, c.MCPServers["files"])
	require.Equal(t, []string{"clock", "find", "files", "files/read_file"}, c.Agents["a"].Tools)
}

func TestToolsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	requireRefusals(t, map[string]string{
		"tools: {clock: {url: 'http://h'}}":                               "built-in",
		"tools: {find order: {url: 'http://h'}}":                          "1 to 64 letters",
		"tools: {t: {}}":                                                  "tools.t.url: is missing",
		"tools: {t: {url: 'file:///t'}}":                                  "start it with http://",
		"tools: {t: {url: 'http://h', parameters: text}}":                 "is not a JSON Schema",
		"tools: {t: {url: 'http://h', parameters: {maxProperties: 010}}}": "is not a JSON number",
		`tools: {t: {url: 'http://h', headers: {A: "b\r\nC: d"}}}`:        "line break",
		"tools: {t: {url: 'http://h', headers: {a b: c}}}":                "is not a header's name",
		"tools: {t: {url: 'http://h'}}\nmcpServers: {t: {command: x}}":    "also the name of a webhook",
		"mcpServers: {s: {}}":                                             "exactly one",
		"mcpServers: {s: {command: x, url: 'http://h'}}":                  "exactly one",
		"mcpServers: {s: {command: srv /docs}}":                           "write it as a list",
		"mcpServers: {s: {url: 'http://h', env: {A: b}}}":                 "only to a command",
		"mcpServers: {s: {command: x}}\nagents: {a: {tools: [s/*]}}":      "write s for all",
		"agents: {a: {tools: [calculators]}}":                             `did you mean "calculator"?`,
		"agents: {a: {tools: [files/read_file]}}":                         "is not a tool",
		"agents:\n  a:\n    tools: clock, memory":                         "put a list in brackets",
	})
}

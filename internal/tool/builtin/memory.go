package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/bursar/bursar/internal/tool"
)

type memoryArguments struct {
	Action string          `json:"action"`
	Key    string          `json:"key"`
	Value  json.RawMessage `json:"value"`
	Layer  tool.Layer      `json:"layer"`
}

func memory() tool.Tool {
	return define("memory", "Store and recall values. Layer working (default) lasts this session; fact lasts for the user.",
		`{"type":"object","properties":{"action":{"type":"string","enum":["set","get","delete","list"]},`+
			`"key":{"type":"string"},"value":{},"layer":{"type":"string","enum":["working","fact"]}},"required":["action"]}`,
		useMemory)
}

func useMemory(ctx context.Context, call tool.Call, a memoryArguments) (string, error) {
	layer := cmp.Or(a.Layer, tool.Working)
	switch {
	case call.Memory == nil:
		return "", refuse("this turn has no memory")
	case a.Key == "" && a.Action != "list":
		return "", refuse("%s needs a key", a.Action)
	case a.Value == nil && a.Action == "set":
		return "", refuse("set needs a value")
	}

	switch a.Action {
	case "set":
		return confirm("stored", call.Memory.Set(ctx, layer, a.Key, a.Value))
	case "delete":
		return confirm("deleted", call.Memory.Delete(ctx, layer, a.Key))
	}
	entries, err := call.Memory.All(ctx, layer)
	if err != nil {
		return "", err
	}
	if a.Action == "list" {
		return list(entries)
	}
	if value, ok := entries[a.Key]; ok {
		return string(value), nil
	}
	return fmt.Sprintf("nothing is stored under %q in the %s layer", a.Key, layer), nil
}

func confirm(word string, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return word, nil
}

func list(entries map[string]json.RawMessage) (string, error) {
	if len(entries) == 0 {
		return "{}", nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(entries)
	return strings.TrimSpace(text.String()), err
}

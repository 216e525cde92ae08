package openai_test

import (
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

// The rig holds plain replies to the spec, and leaves the events of these streams to this test.
func TestEveryKindOfEventIsAsTheSpecSays(t *testing.T) {
	t.Parallel()
	spec, err := openapi3.NewLoader().LoadFromData([]byte(api.Spec))
	require.NoError(t, err)
	check := func(schema string, event rig.Event) {
		require.NoError(t, spec.Components.Schemas[schema].Value.VisitJSON(rig.Data[any](event)), event.Data)
	}
	r := rig.New(t, rig.Options{Settings: `budget: {maxCallsPerDay: 1, maxCostPerDayUsd: 1}`})
	for _, reply := range []fakeprovider.Reply{
		{Text: "let me look", ToolCalls: []fakeprovider.ToolCall{{Name: "f"}}},
		{Text: "too long an answer", Usage: &fakeprovider.Usage{Input: 1, Output: 5000}},
		{Text: "broken off here", After: 1, Cut: true},
	} {
		r.Provider.SetScript(fakeprovider.Always(reply))
		events := r.Stream("POST", chatPath, body("small",
			`"stream":true,"stream_options":{"include_usage":true},"tools":[{"type":"function","function":{"name":"f"}}]`)).All()
		require.Greater(t, len(events), 1)
		for _, event := range events[:len(events)-1] {
			check("OpenAIChatChunk", event)
		}
		if reply.Cut {
			check("OpenAIErrorResponse", events[len(events)-1])
		}
		events = r.Stream("POST", responsesPath, `{"model":"small","input":"go","stream":true,"tools":[{"type":"function","name":"f"}]}`).All()
		require.Greater(t, len(events), 1)
		for _, event := range events {
			check("OpenAIResponseEvent", event)
		}
	}
}

package openai_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func input(model, text string) responses.ResponseNewParams {
	message := responses.ResponseInputItemParamOfMessage(text, responses.EasyInputMessageRoleUser)
	return responses.ResponseNewParams{Model: model, Input: responses.ResponseNewParamsInputUnion{OfInputItemList: responses.ResponseInputParam{message}}}
}

// respond gets a response. Of a stream, it checks that the events are numbered and add up to the whole.
func (s *sdk) respond(t *testing.T, params responses.ResponseNewParams, stream bool) (*responses.Response, error) {
	if !stream {
		return s.responses.New(t.Context(), params)
	}
	events := s.responses.NewStreaming(t.Context(), params)
	defer events.Close()
	var last responses.ResponseStreamEventUnion
	pieces := map[string]string{}
	for n := int64(0); events.Next(); n++ {
		last = events.Current()
		require.Equal(t, n, last.SequenceNumber)
		pieces[last.ItemID] += last.Delta
	}
	for _, item := range last.Response.Output {
		if item.Type == "message" {
			require.Equal(t, item.Content[0].Text, pieces[item.ID])
		} else {
			require.Equal(t, item.AsFunctionCall().Arguments, pieces[item.ID])
		}
	}
	return &last.Response, events.Err()
}

func TestAResponseIsAnsweredAndChargedStreamedOrNot(t *testing.T) {
	bothKinds(t, rig.Options{Script: fakeprovider.Costing(60, 50)}, func(t *testing.T, r *rig.Rig) {
		params := responses.ResponseNewParams{
			Model: "small", Instructions: openai.String("be brief"), MaxOutputTokens: openai.Int(99),
			Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("hello there")},
			Text:  responses.ResponseTextConfigParam{Format: responses.ResponseFormatTextConfigParamOfJSONSchema("place", citySchema)},
		}
		for _, stream := range []bool{false, true} {
			got, err := newSDK(r).respond(t, params, stream)
			require.NoError(t, err)
			require.Equal(t, "hello there", got.OutputText())
			require.Equal(t, responses.ResponseStatusCompleted, got.Status)
			require.Equal(t, []int64{60, 50}, []int64{got.Usage.InputTokens, got.Usage.OutputTokens})
			sent := r.Provider.LastRequest()
			require.Equal(t, "be brief", sent.System)
			require.EqualValues(t, 99, sent.MaxTokens)
			require.Contains(t, sent.Field("response_format")+sent.Field("output_config"), `"city":{"type":"string"}`)
		}
		r.RequireLedgerEqualsBill()
	})
}

func TestReasoningSurvivesAToolLoopOfResponses(t *testing.T) {
	bothKinds(t, rig.Options{Script: weather}, func(t *testing.T, r *rig.Rig) {
		for _, stream := range []bool{false, true} {
			params := input("small", "Oslo and Rome?")
			params.Tools = []responses.ToolUnionParam{responses.ToolParamOfFunction("weather", citySchema, true)}
			first, err := newSDK(r).respond(t, params, stream)
			require.NoError(t, err)
			require.Len(t, first.Output, 3)

			items := responses.ResponseInputParam{{OfOutputMessage: new(first.Output[0].AsMessage().ToParam())}}
			var results responses.ResponseInputParam
			for _, item := range first.Output[1:] {
				call := item.AsFunctionCall()
				items = append(items, responses.ResponseInputItemUnionParam{OfFunctionCall: new(call.ToParam())})
				result := responses.ResponseInputItemParamOfFunctionCallOutput(forecast(t, call.Arguments))
				result.OfFunctionCallOutput.CallID = openai.String(call.CallID)
				results = append(results, result)
			}
			params.Input.OfInputItemList = slices.Concat(params.Input.OfInputItemList, items, results)
			second, err := newSDK(r).respond(t, params, stream)
			require.NoError(t, err)
			require.Equal(t, "sun in Oslo and sun in Rome", second.OutputText())
			echoed := r.Provider.LastRequest().Messages[1]
			require.Equal(t, []string{"Let me look.", "two cities", "signed"}, []string{echoed.Content, echoed.Reasoning, echoed.Signature})
		}
	})
}

func TestAStreamedResponseHasTheProtocolsEventsInOrder(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Script: fakeprovider.Always(fakeprovider.Reply{Text: "look", ToolCalls: []fakeprovider.ToolCall{{Name: "f"}}})})
	stream := r.Stream("POST", responsesPath, `{"model":"small","input":"go","stream":true,"tools":[{"type":"function","name":"f"}]}`)
	events := stream.All()
	var want []string
	for _, name := range []string{
		"created", "in_progress", "output_item.added", "content_part.added", "output_text.delta", "output_text.done", "content_part.done",
		"output_item.done", "output_item.added", "function_call_arguments.delta", "function_call_arguments.done", "output_item.done", "completed",
	} {
		want = append(want, "response."+name)
	}
	require.Equal(t, want, stream.Names())
	last := rig.Data[struct{ Response struct{ Bursar receipt } }](events[len(events)-1])
	require.Equal(t, r.Provider.Bill().NanoUSD, rig.NanoUSD(t, last.Response.Bursar.CostUSD))
}

func TestAnItemReferenceStandsForAnAnswerThatWasKeptForThatUser(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	answer := func(c rig.Client, more string) string {
		got := c.Post(responsesPath, `{"model":"small","input":"my secret"`+more+`}`).Expect(200)
		return rig.JSON[struct{ Output []struct{ ID string } }](got).Output[0].ID
	}
	refer := func(c rig.Client, id string) *rig.Response {
		return c.Post(responsesPath, fmt.Sprintf(`{"model":"small","input":[{"role":"user","content":"one"},
			{"type":"item_reference","id":%q},{"role":"user","content":"two"}]}`, id))
	}
	ann := r.User("ann")
	vercel := ann.Header("User-Agent", "ai/6.0.0 ai-sdk/provider-utils/4.0.0")
	newer := ann.Header("User-Agent", "ai-sdk-openai/4.0.0")
	for _, id := range []string{answer(vercel, ""), answer(newer, ""), answer(ann, `,"store":true`)} {
		refer(ann, id).Expect(200)
		require.Equal(t, []string{"my secret"}, r.Provider.LastRequest().Texts("assistant"))
		require.Contains(t, failure(refer(r.User("bob"), id), 400).Message, "set store to false")
	}
	unkept := []string{answer(ann, ""), answer(vercel, `,"store":false`), "rs_1"}
	r.Provider.SetScript(weather) // its reasoning is kept, and its text is not
	for _, id := range append(unkept, answer(ann, `,"tools":[{"type":"function","name":"weather"}]`)) {
		require.Equal(t, "input", failure(refer(ann, id), 400).Param)
	}
}

package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/quickjson"
)

// form is the body of one endpoint.
type form interface {
	// field returns where to decode a top-level field, or nil for one that Bursar does not read.
	field(name string) any
}

// dropped are the fields that change neither the answer nor the bill. No provider sees them.
var dropped = []string{
	"store", "metadata", "include", "truncation", "stream_options", "max_tool_calls",
	"prompt_cache_key", "prompt_cache_retention",
}

// idle are the values with which a field that Bursar would refuse asks for nothing. Clients send
// them by default.
var idle = map[string][]string{
	"n":            {"1"},
	"service_tier": {`"auto"`, `"default"`},
	"modalities":   {`["text"]`},
	"logprobs":     {"false"},
	"top_logprobs": {"0"},
	"logit_bias":   {"{}"},
	"background":   {"false"},
}

const sendHistory = "Bursar stores no responses; send the whole history in input, " +
	"or use the model agent/NAME with the header X-Session-Id"

// impossible are the fields that would do nothing even if they reached a provider, and what to do instead.
var impossible = map[string]string{
	"previous_response_id": sendHistory,
	"conversation":         sendHistory,
	"prompt":               "Bursar stores no prompts; send the text in instructions",
	"background":           "leave it out, and stream a long answer",
	"functions":            "use tools",
	"function_call":        "use tool_choice",
}

// decode reads a body into a form, and returns the fields that the operator lets through. Only the
// top level is strict: all below it is rebuilt, so an unknown field there reaches no provider.
func (s *server) decode(c echo.Context, into form) (extra map[string]json.RawMessage, err error) {
	body, err := edge.ReadBody(c)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if quickjson.Unmarshal(body, &fields) != nil || fields == nil {
		return nil, malformed(body)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value := fields[name]
		if target := into.field(name); target != nil {
			if err := quickjson.Unmarshal(value, target); err != nil {
				return nil, mistyped(name, body, err)
			}
			continue
		}
		if pass, err := s.judge(name, value); err != nil {
			return nil, err
		} else if pass {
			if extra == nil {
				extra = map[string]json.RawMessage{}
			}
			extra[name] = value
		}
	}
	return extra, nil
}

// judge says whether a field that Bursar does not read goes to the provider, is dropped, or is refused.
func (s *server) judge(name string, value json.RawMessage) (pass bool, err error) {
	switch {
	case string(value) == "null":
		return false, nil
	case impossible[name] == "" && slices.Contains(s.AllowFields, name):
		return true, nil
	case slices.Contains(dropped, name):
		return false, nil
	case idle[name] != nil && slices.Contains(idle[name], strings.Join(strings.Fields(string(value)), "")):
		return false, nil
	case impossible[name] != "":
		return false, invalid(name, "is not supported: %s", impossible[name])
	case idle[name] != nil:
		return false, invalid(name, "may only be %s, unless the operator lists it in http.allowFields", strings.Join(idle[name], " or "))
	default:
		name = strings.ToValidUTF8(name[:min(len(name), 100)], "")
		return false, invalid(name, "is not a field that Bursar can price; leave it out, or have the operator list it in http.allowFields")
	}
}

// malformed says what keeps a body from being one JSON object.
func malformed(body []byte) error {
	var fields map[string]json.RawMessage
	if err := edge.DecodeJSON(body, &fields); err != nil {
		return err
	}
	return fault.Invalid("the body must be a JSON object")
}

func mistyped(name string, body []byte, err error) error {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return malformed(body)
	}
	if mismatch.Field != "" {
		name += "." + mismatch.Field
	}
	return invalid(name, "has the wrong type: it cannot be this %.40s", mismatch.Value)
}

// textOr is a field that holds either a string or a T.
type textOr[T any] struct {
	text  string
	other T
}

func (v *textOr[T]) UnmarshalJSON(data []byte) error {
	switch {
	case data[0] != '"':
		return quickjson.Unmarshal(data, &v.other)
	case bytes.IndexByte(data, '\\') < 0: // the decoder has checked it, and most text needs no second pass
		v.text = string(data[1 : len(data)-1])
		return nil
	default:
		return quickjson.Unmarshal(data, &v.text)
	}
}

// common is the fields that all endpoints have.
type common struct {
	model, user, safetyIdentifier string
}

func (f *common) field(name string) any {
	switch name {
	case "model":
		return &f.model
	case "user":
		return &f.user
	case "safety_identifier":
		return &f.safetyIdentifier
	default:
		return nil
	}
}

// caller returns who is calling. The body names the user only where no header or key does.
func (f *common) caller(c echo.Context) (edge.Caller, error) {
	caller := edge.CallerOf(c)
	name, user := "user", cmp.Or(f.safetyIdentifier, f.user)
	if f.safetyIdentifier != "" {
		name = "safety_identifier"
	}
	if caller.User != "" || user == "" {
		return caller, nil
	}
	if err := edge.CheckID(name, user); err != nil {
		return caller, &fieldError{cause: fault.From(err), param: name}
	}
	return caller.As(user)
}

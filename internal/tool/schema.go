package tool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// ErrOutsideRef is the error for a schema that refers to another document.
var ErrOutsideRef = errors.New("a schema may refer only to itself, not to a URL or a file")

const (
	schemaURL       = "tool:///parameters"
	noParameters    = `{"type":"object","properties":{}}`
	maxProblemBytes = 1024
)

// Checked compiles t's schema, and returns a tool that refuses arguments which do not match it.
// A tool with no schema takes any object.
func Checked(t Tool) (Tool, error) {
	spec := t.Spec()
	if len(spec.Parameters) == 0 || string(spec.Parameters) == "null" {
		spec.Parameters = json.RawMessage(noParameters)
	}
	schema, err := compile(spec.Parameters)
	if err != nil {
		return nil, fmt.Errorf("tool %q: parameters: %w", spec.Name, err)
	}
	return &checked{inner: t, spec: spec, schema: schema}, nil
}

func compile(parameters json.RawMessage) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(parameters))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // the default one reads files
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(schemaURL)
	if _, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, ErrOutsideRef
	}
	return schema, err
}

type checked struct {
	inner  Tool
	spec   Spec
	schema *jsonschema.Schema
}

func (c *checked) Spec() Spec { return c.spec }

func (c *checked) Call(ctx context.Context, call Call) (string, error) {
	arguments, err := jsonschema.UnmarshalJSON(bytes.NewReader(call.Arguments))
	if err == nil {
		err = c.schema.Validate(arguments)
	}
	if err != nil {
		return "", Permanent(fmt.Errorf("the arguments do not match the schema: %s", problems(err)))
	}
	return c.inner.Call(ctx, call)
}

// problems lists what is wrong, without the validator's heading.
func problems(err error) string {
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok || len(invalid.Causes) == 0 {
		return Cut(err.Error(), maxProblemBytes)
	}
	list := make([]string, len(invalid.Causes))
	for i, cause := range invalid.Causes {
		list[i] = strings.TrimPrefix(cause.Error(), "at '': ")
	}
	return Cut(strings.Join(list, "; "), maxProblemBytes)
}

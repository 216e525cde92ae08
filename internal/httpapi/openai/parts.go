package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/bursar/bursar/internal/model"
)

// The pieces of a request that chat completions and responses have in common. The first nests a
// definition under the name of its type, and the second writes it flat; both are read.

type content = textOr[[]part]

type part struct {
	Type     string              `json:"type"`
	Text     string              `json:"text"`
	Refusal  string              `json:"refusal"`
	ImageURL textOr[model.Image] `json:"image_url"`
	Detail   string              `json:"detail"`
}

func (p part) isText() bool {
	return p.Type == "text" || p.Type == "input_text" || p.Type == "output_text" || p.Type == "refusal"
}

func (p part) isImage() bool { return p.Type == "image_url" || p.Type == "input_image" }

var roles = map[string]model.Role{
	"system": model.System, "developer": model.System, "user": model.User, "assistant": model.Assistant, "tool": model.Tool,
}

// messageOf reads a role and its content, which is in the named field.
func messageOf(role, field string, c content) (model.Message, error) {
	m := model.Message{Role: roles[role], Content: c.text}
	if m.Role == "" {
		return m, invalid("role", "must be system, developer, user, assistant or tool, not %.40q", role)
	}
	// A message holds its text and then its images, so where that moves one, the text says where each was.
	firstImage := slices.IndexFunc(c.other, part.isImage)
	reordered := firstImage >= 0 && slices.ContainsFunc(c.other[firstImage:], func(p part) bool { return !isBlank(p.Text) })
	var texts []string
	for i, p := range c.other {
		var err error
		switch {
		case p.isText():
			texts = append(texts, cmp.Or(p.Text, p.Refusal))
		case p.isImage():
			if err = addImage(&m, p); reordered {
				texts = append(texts, fmt.Sprintf("[image %d]", len(m.Images)))
			}
		default:
			err = invalid("type", "is %.40q, and Bursar can price only text and images", p.Type)
		}
		if err != nil {
			return m, within(fmt.Sprintf("%s[%d]", field, i), err)
		}
	}
	if texts != nil {
		m.Content = strings.Join(texts, "\n")
	}
	if m.Role == model.User && isBlank(m.Content) && len(m.Images) == 0 {
		return m, invalid(field, "is missing or empty; a user's message needs text or an image")
	}
	return m, nil
}

func addImage(m *model.Message, p part) error {
	image := model.Image{URL: cmp.Or(p.ImageURL.text, p.ImageURL.other.URL), Detail: cmp.Or(p.Detail, p.ImageURL.other.Detail)}
	starts := func(prefix string) bool {
		return strings.EqualFold(image.URL[:min(len(prefix), len(image.URL))], prefix)
	}
	switch {
	case m.Role != model.User:
		return invalid("type", "is an image, which only a user's message may have")
	case !starts("https://") && !starts("http://") && !starts("data:image/"):
		// Some providers take a PDF or a video here, and bill far more than an image's bound.
		return invalid("image_url", "must be an http(s) URL or a data:image/ URL")
	}
	m.Images = append(m.Images, image)
	return nil
}

// definition is a function or an output format.
type definition struct {
	Type        string          `json:"type"`
	Name        string          `json:"name,omitempty"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	Strict      *bool           `json:"strict,omitempty"`
	Function    *definition     `json:"function,omitempty"`
	JSONSchema  *definition     `json:"json_schema,omitempty"`
}

func (d *definition) inner() *definition { return cmp.Or(d.Function, d.JSONSchema, d) }

// shape is the fields that steer an answer.
type shape struct {
	common
	stream     bool
	tools      []definition
	toolChoice textOr[*definition]
	parallel   *bool
	options    model.Options
}

func (f *shape) field(name string) any {
	switch name {
	case "stream":
		return &f.stream
	case "tools":
		return &f.tools
	case "tool_choice":
		return &f.toolChoice
	case "parallel_tool_calls":
		return &f.parallel
	case "temperature":
		return &f.options.Temperature
	case "top_p":
		return &f.options.TopP
	default:
		return f.common.field(name)
	}
}

// request is the part of a request that the shape decides.
func (f *shape) request() (model.Request, error) {
	req := model.Request{Options: f.options, ToolChoice: model.ToolChoice{Parallel: f.parallel}}
	req.Tools = make([]model.ToolSpec, len(f.tools))
	for i := range f.tools {
		d := f.tools[i].inner()
		if kind := f.tools[i].Type; kind != "function" {
			return req, invalid(fmt.Sprintf("tools[%d].type", i), "is %.40q, and Bursar can price only function tools; "+
				"offer it as a function that your code runs, or give the tool to an agent", kind)
		} else if d.Name == "" {
			return req, invalid(fmt.Sprintf("tools[%d]", i), "has no name")
		}
		req.Tools[i] = model.ToolSpec{Name: d.Name, Description: d.Description, Parameters: d.Parameters, Strict: d.Strict}
	}
	switch mode, named := model.ToolMode(f.toolChoice.text), f.toolChoice.other; {
	case named != nil && named.Type == "function" && named.inner().Name != "":
		req.ToolChoice.Name = named.inner().Name
	case mode == model.ToolsOff || mode == model.ToolsRequired:
		req.ToolChoice.Mode = mode
	case named != nil || mode != "" && mode != "auto":
		return req, invalid("tool_choice", "must be auto, none, required or one function")
	}
	return req, nil
}

func formatOf(field string, d *definition) (*model.Format, error) {
	switch {
	case d == nil || d.Type == "text":
		return nil, nil
	case d.Type == "json_object":
		return &model.Format{}, nil
	case d.Type != "json_schema":
		return nil, invalid(field+".type", "must be text, json_object or json_schema, not %.40q", d.Type)
	}
	if d = d.inner(); len(d.Schema) == 0 || d.Schema[0] != '{' {
		return nil, invalid(field, "has the type json_schema, and no schema")
	}
	return &model.Format{Name: d.Name, Description: d.Description, Schema: d.Schema, Strict: d.Strict}, nil
}

// outputLimit returns 0 for a limit that is absent.
func outputLimit(field string, limit *int64) (int64, error) {
	switch {
	case limit == nil:
		return 0, nil
	case *limit < 1:
		return 0, invalid(field, "must be at least 1")
	default:
		return *limit, nil
	}
}

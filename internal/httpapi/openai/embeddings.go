package openai

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/model"
)

// embeddingsForm is the body of POST /v1/embeddings.
type embeddingsForm struct {
	common
	model.Embedding
}

func (f *embeddingsForm) field(name string) any {
	switch name {
	case "input":
		return &f.Input
	case "dimensions":
		return &f.Dimensions
	case "encoding_format":
		return &f.EncodingFormat
	default:
		return f.common.field(name)
	}
}

func (f *embeddingsForm) check() error {
	switch {
	case strings.HasPrefix(f.model, agentPrefix):
		return invalid("model", "names an agent, and only a model makes embeddings")
	case len(f.Input) <= len(`""`) || f.Input[0] != '"' && f.Input[0] != '[' || hasObject(f.Input):
		return invalid("input", "must be text or tokens, one or a list, and not empty")
	case f.Dimensions < 0:
		return invalid("dimensions", "must be at least 1")
	case f.EncodingFormat != "" && f.EncodingFormat != "float" && f.EncodingFormat != "base64":
		return invalid("encoding_format", "must be float or base64, not %.40q", f.EncodingFormat)
	default:
		return nil
	}
}

// hasObject finds what could be an image or a file, whose price its bytes would not bound.
func hasObject(input json.RawMessage) bool {
	inString := false
	for i := 0; i < len(input); i++ {
		switch b := input[i]; {
		case b == '"':
			inString = !inString
		case b == '\\':
			i++
		case b == '{' && !inString:
			return true
		}
	}
	return false
}

func (s *server) embeddings(c echo.Context) error {
	var f embeddingsForm
	extra, err := s.decode(c, &f)
	if err != nil {
		return err
	}
	if err := f.check(); err != nil {
		return err
	}
	x, err := s.begin(c, &f.common, model.Request{Embedding: &f.Embedding, Options: model.Options{Extra: extra}})
	if err != nil {
		return err
	}
	a, err := x.complete(nil)
	if err != nil {
		return err
	}
	type usage struct {
		Input int64 `json:"prompt_tokens"`
		Total int64 `json:"total_tokens"`
	}
	a.receipt.setHeaders(c.Response().Header())
	return edge.JSON(c, http.StatusOK, struct {
		Object string          `json:"object"`
		Data   json.RawMessage `json:"data"`
		Model  string          `json:"model"`
		Usage  usage           `json:"usage"`
		Bursar *receipt        `json:"bursar"`
	}{"list", a.vectors, x.name, usage{a.usage.Input, a.usage.Input}, a.receipt})
}
